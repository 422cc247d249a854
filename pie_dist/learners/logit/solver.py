"""Penalised maximum likelihood for the logit with lapses, by preconditioned L-BFGS.

The Hessian is near `curvature[a] · XᵀX / steps + ridge` for action a, whose `curvature` is its mean p(1 − p).
Starting each L-BFGS step from its inverse makes the solver indifferent to scaled or collinear features.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pie_dist.arrays import Flags, Floats, Ints, kernel, read_only
from pie_dist.learners.base import Solution
from pie_dist.learners.logit.design import Spectrum, design_of, spectrum_of, typical_size
from pie_dist.learners.logit.loss import Problem, objective
from pie_dist.learners.vectors import add, dot

_MAX_ITERATIONS = 3000
_MEMORY = 20
_ROUGH, _TOLERANCE = 1e-2, 1e-7
_FIRST_LAPSE, _MIN_FIRST_LAPSE = 0.25, 0.01
_THINNING = 11
"""A prime, so that a sample of the steps does not keep time with episodes or seasons."""


class Memory(NamedTuple):
    """L-BFGS's ring of its latest moves, the changes of gradient over them, and the products of the two."""

    moves: Floats
    changes: Floats
    products: Floats
    stored: Ints


def fit_logit(
    X: Floats, Y: Flags, simultaneous: bool, C: float, lapse: float | None
) -> tuple[Solution, float]:
    """The payoffs and the lapse rate, which is fitted if it is `None`."""
    X, Y = read_only(X), read_only(Y)
    constant, ridge, size = typical_size(X), 1 / (C * len(X)), Y.shape[1] * (X.shape[1] + 1) + 1
    stages = [Problem(design_of(X, constant), Y, simultaneous, ridge)]
    # A sample of a long history has almost the same optimum and curvature, at a fraction of the cost.
    while len(X) > _THINNING * max(10 * size, 500):
        X, Y = read_only(X[::_THINNING].copy()), read_only(Y[::_THINNING].copy())
        stages.insert(0, Problem(design_of(X, constant), Y, simultaneous, ridge))
    spectrum, theta = spectrum_of(stages[-1].design), np.zeros(size)
    memory = Memory(np.empty((_MEMORY, size)), np.empty((_MEMORY, size)), np.empty(_MEMORY), np.zeros(1, int))

    theta[-1] = _angle(_FIRST_LAPSE if lapse is None else lapse)
    if lapse is None:
        # While payoffs are still small no move looks like a lapse, and a free rate would stick at 0.
        _minimise(stages[0], spectrum, memory, theta, False, _ROUGH)
    for stage in stages:
        if lapse is None:
            theta[-1] = _angle(max(math.sin(theta[-1]) ** 2, _MIN_FIRST_LAPSE))
        converged = _minimise(stage, spectrum, memory, theta, lapse is None, _TOLERANCE)
    weights, fitted_lapse = theta[:-1].reshape(Y.shape[1], -1), math.sin(theta[-1]) ** 2
    solution = Solution(weights[:, :-1], constant * weights[:, -1])
    if not converged:
        reason = "The likelihood was still rising when the solver stopped. Lower C, or scale the features."
        solution = replace(solution, status="unconverged", message=reason)
    return solution, fitted_lapse if lapse is None else lapse


def _angle(lapse: float) -> float:
    return math.asin(math.sqrt(lapse))


@kernel
def _minimise(
    problem: Problem, spectrum: Spectrum, memory: Memory, theta: Floats, fit_lapse: bool, tolerance: float
) -> bool:
    """Move `theta` to a minimum. True if a further step would gain less than `tolerance` of the objective."""
    size = len(theta)
    gradient, trial, trial_gradient = np.empty(size), np.empty(size), np.empty(size)
    direction, descent, curvature = np.empty(size), np.empty(size), np.empty(problem.Y.shape[1] + 1)
    (moves, changes, products, stored), shares = memory, np.empty(_MEMORY)
    value = objective(problem, theta, fit_lapse, gradient, curvature)
    for _ in range(_MAX_ITERATIONS):
        for j in range(size):
            descent[j] = -gradient[j]
        oldest = max(stored[0] - _MEMORY, 0)
        for age in range(stored[0] - 1, oldest - 1, -1):
            k = age % _MEMORY
            shares[k] = dot(moves[k], descent) / products[k]
            add(descent, -shares[k], changes[k])
        _precondition(problem, spectrum, curvature, descent, direction)
        if stored[0] and len(problem.design.starts):
            # A diagonal misjudges the curvature's size, which the latest move has measured.
            k = (stored[0] - 1) % _MEMORY
            _precondition(problem, spectrum, curvature, changes[k], trial)
            add(direction, products[k] / dot(changes[k], trial) - 1, direction)
        for age in range(oldest, stored[0]):
            k = age % _MEMORY
            add(direction, shares[k] - dot(changes[k], direction) / products[k], moves[k])
        slope = dot(gradient, direction)
        if -slope <= tolerance * value:
            return True

        # Bisection for the weak Wolfe conditions, which keep the update valid where the loss is concave.
        short, long, step = 0.0, math.inf, 1.0
        for _ in range(60):
            for j in range(size):
                trial[j] = theta[j] + step * direction[j]
            reached = objective(problem, trial, fit_lapse, trial_gradient, curvature)
            if not reached <= value + 1e-4 * step * slope:
                long = step
            elif dot(trial_gradient, direction) < 0.9 * slope:
                short = step
            else:
                break
            step = 4 * step if long == math.inf else 0.7 * short + 0.3 * long
        else:
            return False

        k = stored[0] % _MEMORY
        for j in range(size):
            moves[k, j], changes[k, j] = trial[j] - theta[j], trial_gradient[j] - gradient[j]
            theta[j], gradient[j] = trial[j], trial_gradient[j]
        products[k], value = dot(moves[k], changes[k]), reached
        stored[0] += 1
    return False


@kernel
def _precondition(
    problem: Problem, spectrum: Spectrum, curvature: Floats, vector: Floats, out: Floats
) -> None:
    """Write to `out` the inverse of the approximate Hessian times `vector`."""
    (axes, values, rest), ridge = spectrum, problem.ridge
    n_actions, (width, n_axes) = len(curvature) - 1, axes.shape
    along = np.empty(n_axes)
    for a in range(n_actions):
        for k in range(n_axes):
            along[k] = 0.0
        for j in range(width):
            out[a * width + j] = vector[a * width + j] / (curvature[a] * rest[j] + ridge)
        if not n_axes:
            continue
        for j in range(width):
            add(along, vector[a * width + j], axes[j])
        for k in range(n_axes):
            along[k] *= 1 / (curvature[a] * values[k] + ridge) - 1 / (curvature[a] * rest[0] + ridge)
        for j in range(width):
            out[a * width + j] += dot(axes[j], along)
    out[-1] = vector[-1] / curvature[-1]
    if not problem.simultaneous:
        # Only the penalty feels what all actions share, so the optimum has none of it.
        for j in range(width):
            shared = 0.0
            for a in range(n_actions):
                shared += out[a * width + j] / n_actions
            for a in range(n_actions):
                out[a * width + j] -= shared
