"""Solving the Newton system of `elimination.System`. Symmetric matrices are held by their lower triangle."""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np

from pie_dist.arrays import Floats, Ints, kernel
from pie_dist.learners.kernels import symmetric
from pie_dist.learners.rationalisation.elimination import System, mixed, regrets
from pie_dist.learners.rationalisation.one_hot import Rows, covariance_times, woodbury_matrix
from pie_dist.learners.rationalisation.problem import Problem

Solve = Callable[[Floats], Floats]

_BLOCK_ROWS = 1024
_REFINE_ABOVE = 1e8
"""Woodbury's formula loses about as many digits as the largest entry of its matrix has."""
_NEGLIGIBLE = 1e-12
"""A joint action less likely than this adds no curvature worth its cost."""


def factorise(problem: Problem, play: Floats, mean_gain: Floats, system: System, rough: bool) -> Solve:
    """The inverse of the Newton matrix, which may be in single precision if `rough`.

    Raises `LinAlgError` if rounding errors have left the matrix indefinite.
    """
    gains = problem.gains
    if problem.one_hot:
        return _by_rivals((gains.indptr, gains.indices, gains.data), play, system)
    # With outcome features θ is short, and the matrix is factorised as it is.
    likely = np.flatnonzero(play > _NEGLIGIBLE)

    def covariance_from(start: int) -> Floats:
        rows = _deviations(gains, play, mean_gain, likely[start : start + _BLOCK_ROWS])
        rows = rows.astype(np.float32) if rough else rows
        return rows.T @ rows

    matrix = reduce(np.add, map(covariance_from, range(0, len(likely), _BLOCK_ROWS))).astype(np.float64)
    _add_barrier(matrix, 1e-6 if rough else 0.0, system.rivals, system.diagonal, system.budget)
    return _cholesky(matrix)


def _by_rivals(gains: Rows, play: Floats, system: System) -> Solve:
    """Without features θ is long, and Woodbury's formula leaves a matrix with a row for each rival.

    No coordinate of θ enters two joint actions, so the diagonal plus the covariance has a plain inverse.
    """
    rivals, budget, diagonal = system.rivals, system.budget, system.diagonal
    inverse = 1 / diagonal
    small, damped = woodbury_matrix(gains, play, inverse, rivals, budget)
    well_conditioned = small.diagonal().max() < _REFINE_ABOVE
    solve_small = _cholesky(small)

    def forward(vector: Floats) -> Floats:
        return np.concatenate((regrets(rivals, vector).ravel(), [budget @ vector]))

    def back(vector: Floats) -> Floats:
        return mixed(rivals, vector) + vector[-1] * budget

    def solve_plain(vector: Floats) -> Floats:
        return (vector - covariance_times(gains, damped, vector * inverse)) * inverse

    def solve_roughly(vector: Floats) -> Floats:
        return solve_plain(vector - back(solve_small(forward(solve_plain(vector)))))

    def solve_and_refine(vector: Floats) -> Floats:
        step = solve_roughly(vector)
        residual = vector - diagonal * step - covariance_times(gains, play, step) - back(forward(step))
        return step + solve_roughly(residual)

    return solve_roughly if well_conditioned else solve_and_refine


def _cholesky(matrix: Floats) -> Solve:
    """It overwrites the matrix, and its result overwrites the vector."""
    if not symmetric.factorise(matrix):
        raise np.linalg.LinAlgError

    def solve(vector: Floats) -> Floats:
        symmetric.solve(matrix, vector)
        return vector

    return solve


@kernel
def _add_barrier(matrix: Floats, error: float, rivals: Floats, diagonal: Floats, budget: Floats) -> None:
    """Complete the Newton matrix from a covariance, first raising its diagonal by its relative `error`."""
    n_switches, n_features, n_rivals = rivals.shape
    for i in range(len(matrix)):
        matrix[i, i] += error * matrix[i, i] + diagonal[i]
        factor = budget[i]
        for j in range(i + 1):
            matrix[i, j] += factor * budget[j]
    for f in range(n_switches):
        for k in range(n_features):
            for other in range(k + 1):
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
