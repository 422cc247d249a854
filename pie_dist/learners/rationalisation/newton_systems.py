"""Solving the Newton system of `elimination.System`, with outcome features and without.

Symmetric matrices are held by their upper triangle. BLAS and LAPACK are called directly, because on small
games the wrappers take longer than the work.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg.blas import dsyrk, dtrsv
from scipy.linalg.lapack import dpotrf

from pie_dist.arrays import Floats, Ints, kernel
from pie_dist.learners.rationalisation.elimination import System
from pie_dist.learners.rationalisation.problem import Problem

Solve = Callable[[Floats], Floats]

_BLOCK_ROWS = 512
_NEGLIGIBLE = 1e-12
"""A joint action less likely than this adds no curvature worth its cost."""


def factorise(problem: Problem, play: Floats, mean_gain: Floats, system: System) -> Solve:
    """The inverse of the Newton matrix. Raises `LinAlgError` if rounding errors have left it indefinite."""
    if problem.switched is None:
        return _by_coordinates(problem.gains, play, mean_gain, system)
    return _by_rivals(problem.gains, problem.switched, play, system)


def _by_coordinates(gains: Floats, play: Floats, mean_gain: Floats, system: System) -> Solve:
    """With outcome features θ is short, and the matrix is factorised as it is."""
    matrix = _block_diagonal(system.rivals @ system.rivals.transpose(0, 2, 1), system.diagonal)
    matrix = _add_gram(matrix, 1.0, system.budget[None])
    likely = np.flatnonzero(play > _NEGLIGIBLE)
    for start in range(0, len(likely), _BLOCK_ROWS):
        matrix = _add_gram(
            matrix, 1.0, _deviations(gains, play, mean_gain, likely[start : start + _BLOCK_ROWS])
        )
    return _cholesky(matrix)


def _by_rivals(gains: Any, switched: Ints, play: Floats, system: System) -> Solve:
    """Without features θ is long, and Woodbury's formula leaves a matrix with a row for each rival.

    No coordinate of θ enters two joint actions, so the diagonal plus the covariance has a plain inverse.
    """
    rivals, budget, diagonal = system.rivals.transpose(0, 2, 1).copy(), system.budget, system.diagonal
    (n_switches, n_rivals, size), spread = rivals.shape, gains.T
    damped = 1 / (1 / play + abs(gains) @ (1 / diagonal))

    def covariance_times(weights: Floats, vector: Floats) -> Floats:
        values = gains @ vector
        return spread @ (weights * (values - weights @ values / weights.sum()))

    def solve_plain(vector: Floats) -> Floats:
        return (vector - covariance_times(damped, vector / diagonal)) / diagonal

    def forward(vector: Floats) -> Floats:
        return np.append(rivals @ vector.reshape(n_switches, size, 1), budget @ vector)

    def back(vector: Floats) -> Floats:
        return (vector[:-1].reshape(n_switches, 1, n_rivals) @ rivals).ravel() + vector[-1] * budget

    scaled = rivals / diagonal.reshape(n_switches, 1, size)
    cross = np.empty((n_switches * n_rivals + 1, size))
    for block, rows, after in zip(cross[:-1].reshape(rivals.shape), scaled, switched, strict=True):
        np.subtract(rows[:, after], rows, out=block)
    cross[-1] = gains @ (budget / diagonal)
    cross -= (cross @ damped / damped.sum())[:, None]
    cross *= np.sqrt(damped)
    small = _block_diagonal(scaled @ rivals.transpose(0, 2, 1), np.ones(len(cross)))
    small[:, -1] += forward(budget / diagonal)
    solve_small = _cholesky(_add_gram(small, -1.0, cross.T))

    def solve_roughly(vector: Floats) -> Floats:
        return solve_plain(vector - back(solve_small(forward(solve_plain(vector)))))

    def solve(vector: Floats) -> Floats:
        # Woodbury's formula loses digits as the diagonal spreads; refinement wins them back.
        step = solve_roughly(vector)
        residual = vector - diagonal * step - covariance_times(play, step) - back(forward(step))
        return step + solve_roughly(residual)

    return solve


def _add_gram(matrix: Floats, factor: float, rows: Floats) -> Floats:
    """`matrix + factor · rowsᵀ·rows`, in place."""
    return dsyrk(factor, rows.T, 1.0, matrix.T, lower=True, overwrite_c=True).T


def _cholesky(matrix: Floats) -> Solve:
    matrix.ravel()[:: len(matrix) + 1] *= 1 + 1e-14
    factor, failed = dpotrf(matrix.T, lower=True, overwrite_a=True, clean=False)
    if failed:
        raise np.linalg.LinAlgError
    return lambda vector: dtrsv(factor, dtrsv(factor, vector, lower=True), lower=True, trans=1)


@kernel
def _block_diagonal(blocks: Floats, diagonal: Floats) -> Floats:
    """`diag(diagonal)`, plus `blocks` down the diagonal from the top."""
    matrix, width = np.zeros((len(diagonal), len(diagonal))), blocks.shape[1]
    for f in range(len(blocks)):
        for row in range(width):
            for column in range(width):
                matrix[f * width + row, f * width + column] = blocks[f, row, column]
    for j in range(len(diagonal)):
        matrix[j, j] += diagonal[j]
    return matrix


@kernel
def _deviations(gains: Floats, play: Floats, mean_gain: Floats, joint_actions: Ints) -> Floats:
    """Rows whose Gram matrix is these joint actions' share of the covariance of the gains."""
    rows = np.empty((len(joint_actions), len(mean_gain)))
    for row, a in enumerate(joint_actions):
        root = math.sqrt(play[a])
        for j in range(len(mean_gain)):
            rows[row, j] = root * (gains[a, j] - mean_gain[j])
    return rows
