"""Solving the Newton system of `elimination.System`, with outcome features and without.

Symmetric matrices are held by their upper triangle. BLAS and LAPACK are called directly, because on small
games the wrappers take longer than the work.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg.blas import dsyrk, dtrsv, ssyrk
from scipy.linalg.lapack import dpotrf

from pie_dist.arrays import Floats, Ints, kernel
from pie_dist.learners.rationalisation.elimination import System
from pie_dist.learners.rationalisation.problem import Problem

Solve = Callable[[Floats], Floats]

_BLOCK_ROWS = 512
_NEGLIGIBLE = 1e-12
"""A joint action less likely than this adds no curvature worth its cost."""


def factorise(problem: Problem, play: Floats, mean_gain: Floats, system: System, rough: bool) -> Solve:
    """The inverse of the Newton matrix, which may be in single precision if `rough`.

    Raises `LinAlgError` if rounding errors have left the matrix indefinite.
    """
    if problem.switched is not None:
        return _by_rivals(problem.switched, play, system)
    # With outcome features θ is short, and the matrix is factorised as it is.
    precision, add_gram = (np.float32, ssyrk) if rough else (np.float64, dsyrk)
    covariance = np.zeros((len(mean_gain), len(mean_gain)), precision, order="F")
    likely = np.flatnonzero(play > _NEGLIGIBLE)
    for start in range(0, len(likely), _BLOCK_ROWS):
        rows = _deviations(problem.gains, play, mean_gain, likely[start : start + _BLOCK_ROWS])
        covariance = add_gram(1.0, rows.T, 1.0, covariance, lower=True, overwrite_c=True)
    matrix = covariance.T.astype(np.float64)
    _add_barrier(matrix, 1e-6 if rough else 0.0, system.rivals, system.diagonal, system.budget)
    return _cholesky(matrix)


def _by_rivals(switched: Ints, play: Floats, system: System) -> Solve:
    """Without features θ is long, and Woodbury's formula leaves a matrix with a row for each rival.

    No coordinate of θ enters two joint actions, so the diagonal plus the covariance has a plain inverse.
    """
    rivals, budget, diagonal = system.rivals, system.budget, system.diagonal
    (n_switches, size, n_rivals), inverse = rivals.shape, 1 / diagonal

    def forward(vector: Floats) -> Floats:
        return np.append(vector.reshape(n_switches, 1, size) @ rivals, budget @ vector)

    def back(vector: Floats) -> Floats:
        return (rivals @ vector[:-1].reshape(n_switches, n_rivals, 1)).ravel() + vector[-1] * budget

    scaled = rivals * inverse.reshape(n_switches, size, 1)
    cross, damped = _cross_terms(switched, play, inverse, scaled, budget * inverse)
    small, index = np.eye(cross.shape[1]), np.arange(n_switches * n_rivals).reshape(n_switches, n_rivals)
    small[index[:, :, None], index[:, None]] += scaled.transpose(0, 2, 1) @ rivals
    small[:, -1] += forward(budget * inverse)
    solve_small = _cholesky(dsyrk(-1.0, cross.T, 1.0, small.T, lower=True, overwrite_c=True).T)

    def solve_plain(vector: Floats) -> Floats:
        return (vector - _covariance_times(switched, damped, vector * inverse)) * inverse

    def solve_roughly(vector: Floats) -> Floats:
        return solve_plain(vector - back(solve_small(forward(solve_plain(vector)))))

    def solve(vector: Floats) -> Floats:
        # Woodbury's formula loses digits as the diagonal spreads; refinement wins them back.
        step = solve_roughly(vector)
        residual = vector - diagonal * step - _covariance_times(switched, play, step) - back(forward(step))
        return step + solve_roughly(residual)

    return solve


@kernel
def _covariance_times(switched: Ints, weights: Floats, vector: Floats) -> Floats:
    """The sum over joint actions of `weights · (r − r̄)(r − r̄)ᵀ`, times `vector`, for one-hot features."""
    n_switches, size = switched.shape
    values, out = np.zeros(size), np.zeros(len(vector))
    for f in range(n_switches):
        for a in range(size):
            values[a] += vector[f * size + switched[f, a]] - vector[f * size + a]
    total, weighted = 0.0, 0.0
    for a in range(size):
        total, weighted = total + weights[a], weighted + weights[a] * values[a]
    for f in range(n_switches):
        for a in range(size):
            if switched[f, a] != a:
                out[f * size + a] = weights[a] * (weighted / total - values[a])
                out[f * size + switched[f, a]] = -out[f * size + a]
    return out


@kernel
def _cross_terms(
    switched: Ints, play: Floats, inverse: Floats, rivals: Floats, budget: Floats
) -> tuple[Floats, Floats]:
    """What the gains share with `rivals` and `budget`, as centred and weighted rows; and the weights."""
    n_switches, size, n_rivals = rivals.shape
    width = n_switches * n_rivals + 1
    cross, damped, mean, total = np.zeros((size, width)), np.empty(size), np.zeros(width), 0.0
    for a in range(size):
        looseness = 1 / play[a]
        for f in range(n_switches):
            after = switched[f, a]
            if after != a:
                looseness += inverse[f * size + after] + inverse[f * size + a]
                cross[a, -1] += budget[f * size + after] - budget[f * size + a]
                for g in range(n_rivals):
                    cross[a, f * n_rivals + g] = rivals[f, after, g] - rivals[f, a, g]
        damped[a], total = 1 / looseness, total + 1 / looseness
        for j in range(width):
            mean[j] += cross[a, j] / looseness
    for a in range(size):
        root = math.sqrt(damped[a])
        for j in range(width):
            cross[a, j] = root * (cross[a, j] - mean[j] * (1 / total))
    return cross, damped


def _cholesky(matrix: Floats) -> Solve:
    matrix.ravel()[:: len(matrix) + 1] *= 1 + 1e-14
    factor, failed = dpotrf(matrix.T, lower=True, overwrite_a=True, clean=False)
    if failed:
        raise np.linalg.LinAlgError
    return lambda vector: dtrsv(factor, dtrsv(factor, vector, lower=True), lower=True, trans=1)


@kernel
def _add_barrier(matrix: Floats, error: float, rivals: Floats, diagonal: Floats, budget: Floats) -> None:
    """Complete the Newton matrix from a covariance, first raising its diagonal by its relative `error`."""
    n_switches, n_features, n_rivals = rivals.shape
    for i in range(len(matrix)):
        matrix[i, i] += error * matrix[i, i] + diagonal[i]
        factor = budget[i]
        for j in range(len(matrix)):
            matrix[i, j] += factor * budget[j]
    for f in range(n_switches):
        for k in range(n_features):
            for other in range(k, n_features):
                total = 0.0
                for g in range(n_rivals):
                    total += rivals[f, k, g] * rivals[f, other, g]
                matrix[f * n_features + k, f * n_features + other] += total


@kernel
def _deviations(gains: Floats, play: Floats, mean_gain: Floats, joint_actions: Ints) -> Floats:
    """Rows whose Gram matrix is these joint actions' share of the covariance of the gains."""
    rows = np.empty((len(joint_actions), len(mean_gain)))
    for row, a in enumerate(joint_actions):
        root = math.sqrt(play[a])
        for j in range(len(mean_gain)):
            rows[row, j] = root * (gains[a, j] - mean_gain[j])
    return rows
