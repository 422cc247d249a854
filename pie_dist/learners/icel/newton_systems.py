"""Solving the Newton system of `elimination.System`. Symmetric matrices are held by their lower triangle."""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from pie_dist.arrays import Floats, Ints, kernel
from pie_dist.learners import symmetric
from pie_dist.learners.icel.elimination import System, mixed, regrets
from pie_dist.learners.icel.one_hot import Rows, covariance_times, woodbury_matrix
from pie_dist.learners.icel.problem import Problem

_BLOCK_ROWS = 1024
_REFINE_ABOVE = 1e8
"""Woodbury's formula loses about as many digits as the largest entry of its matrix has."""
_NEGLIGIBLE = 1e-12
"""A joint action less likely than this adds no curvature worth its cost."""


class Woodbury(NamedTuple):
    """Without features θ is long, and Woodbury's formula leaves a matrix with a row for each rival.

    No coordinate of θ enters two joint actions, so the diagonal plus the covariance has a plain inverse.
    `woodbury_matrix` defines `damped` and `inverse`.
    """

    gains: Rows
    play: Floats
    damped: Floats
    inverse: Floats
    refine: bool


def factorise(
    problem: Problem, play: Floats, mean_gain: Floats, system: System, rough: bool
) -> tuple[Floats, Woodbury | None]:
    """A Cholesky factor of the Newton matrix, or of Woodbury's. It may be in single precision if `rough`.

    Raises `LinAlgError` if rounding errors have left the matrix indefinite.
    """
    gains = problem.gains
    if problem.one_hot:
        rows, inverse = (gains.indptr, gains.indices, gains.data), 1 / system.diagonal
        small, damped = woodbury_matrix(rows, play, inverse, system.rivals, system.budget)
        woodbury = Woodbury(rows, play, damped, inverse, bool(small.diagonal().max() > _REFINE_ABOVE))
        return _cholesky(small), woodbury
    # With outcome features θ is short, and the matrix is factorised as it is.
    likely = np.flatnonzero(play > _NEGLIGIBLE)

    def covariance_from(start: int) -> Floats:
        rows = _deviations(gains, play, mean_gain, likely[start : start + _BLOCK_ROWS])
        rows = rows.astype(np.float32) if rough else rows
        return rows.T @ rows

    matrix = reduce(np.add, map(covariance_from, range(0, len(likely), _BLOCK_ROWS))).astype(np.float64)
    _add_barrier(matrix, 1e-6 if rough else 0.0, system.rivals, system.diagonal, system.budget)
    return _cholesky(matrix), None


@kernel
def solve(system: System, factor: Floats, woodbury: Woodbury | None, vector: Floats) -> Floats:
    """The Newton step, from what `factorise` gave. It may overwrite `vector`."""
    if woodbury is None:
        symmetric.solve(factor, vector)
        return vector
    step = _solve_roughly(system, factor, woodbury, vector)
    if woodbury.refine:
        barrier = _back(system, _forward(system, step))
        curvature = covariance_times(woodbury.gains, woodbury.play, step)
        for j in range(len(step)):
            vector[j] -= system.diagonal[j] * step[j] + barrier[j] + curvature[j]
        for j, correction in enumerate(_solve_roughly(system, factor, woodbury, vector)):
            step[j] += correction
    return step


@kernel
def _solve_roughly(system: System, factor: Floats, woodbury: Woodbury, vector: Floats) -> Floats:
    shares = _forward(system, _solve_plain(woodbury, vector))
    symmetric.solve(factor, shares)
    return _solve_plain(woodbury, vector - _back(system, shares))


@kernel
def _solve_plain(woodbury: Woodbury, vector: Floats) -> Floats:
    inverse = woodbury.inverse
    return (vector - covariance_times(woodbury.gains, woodbury.damped, vector * inverse)) * inverse


@kernel
def _forward(system: System, vector: Floats) -> Floats:
    """The products of `vector` with each rival and with the budget. `_back` is the transpose."""
    each = regrets(system.rivals, vector).ravel()
    out = np.zeros(len(each) + 1)
    for i in range(len(each)):
        out[i] = each[i]
    for j in range(len(vector)):
        out[-1] += system.budget[j] * vector[j]
    return out


@kernel
def _back(system: System, shares: Floats) -> Floats:
    return mixed(system.rivals, shares) + shares[-1] * system.budget


def _cholesky(matrix: Floats) -> Floats:
    if not symmetric.factorise(matrix):
        raise np.linalg.LinAlgError
    return matrix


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
