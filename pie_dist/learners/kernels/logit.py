"""Penalised maximum likelihood for the logit with lapses, by preconditioned L-BFGS.

`theta` holds (actions, features + 1) coefficients, where the last feature is a constant, and then an angle
whose squared sine is the lapse rate. In that angle a rate of 0 is an ordinary minimum, and needs no bound.

The Hessian is near `curvature[a] · XᵀX / steps + ridge` for action a, whose `curvature` is its mean p(1 − p).
Starting each L-BFGS step from its inverse makes the solver indifferent to scaled or collinear features.
"""

import math
from typing import NamedTuple

import numpy as np

from pie_dist.arrays import Flags, Floats, Ints, kernel

_MOST_ITERATIONS = 3000
_MEMORY = 20
_ROUGH, _TOLERANCE = 1e-2, 1e-7
_FIRST_LAPSE, _LEAST_FIRST_LAPSE = 0.25, 0.01
_THINNING = 11
"""A prime, so that a sample of the steps does not keep time with episodes or seasons."""
_BLOCK_VALUES = 32_768
"""Rows are taken in blocks of this many numbers, which stay in the cache between their two uses."""
_MOST_EXACT_AXES = 128
_SKETCHED_AXES = 32
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(11, -1, -1))


class Problem(NamedTuple):
    """`constant` is the value of the feature that carries the intercept, and `ridge` is 1 / (C·steps)."""

    X: Floats
    Y: Flags
    simultaneous: bool
    constant: float
    ridge: float


class Spectrum(NamedTuple):
    """XᵀX / steps, constant included, as `axes · diag(values) · axesᵀ` and `rest` in other directions."""

    axes: Floats
    values: Floats
    rest: float


class Memory(NamedTuple):
    """L-BFGS's ring of its latest moves, the changes of gradient over them, and the products of the two."""

    moves: Floats
    changes: Floats
    products: Floats
    stored: Ints


def fit_logit(problem: Problem, lapse: float | None) -> tuple[Floats, float, bool]:
    """(actions, features + 1) weights, the lapse rate (fitted if `None`), and whether the fit converged."""
    spectrum, size = (
        _spectrum_of(problem.X, problem.constant),
        problem.Y.shape[1] * (problem.X.shape[1] + 1) + 1,
    )
    theta = np.zeros(size)
    memory = Memory(np.empty((_MEMORY, size)), np.empty((_MEMORY, size)), np.empty(_MEMORY), np.zeros(1, int))
    # A sample of a long history has almost the same optimum and curvature, at a fraction of the cost.
    stages = [problem]
    while len(stages[0].X) > _THINNING * max(10 * size, 500):
        stages.insert(
            0, problem._replace(X=stages[0].X[::_THINNING].copy(), Y=stages[0].Y[::_THINNING].copy())
        )

    theta[-1] = _angle(_FIRST_LAPSE if lapse is None else lapse)
    if lapse is None:
        # While payoffs are still small no move looks like a lapse, and a free rate would stick at 0.
        _minimise(stages[0], spectrum, memory, theta, False, _ROUGH)
    for stage in stages:
        if lapse is None:
            theta[-1] = _angle(max(math.sin(theta[-1]) ** 2, _LEAST_FIRST_LAPSE))
        converged = _minimise(stage, spectrum, memory, theta, lapse is None, _TOLERANCE)
    weights = theta[:-1].reshape(problem.Y.shape[1], -1)
    return weights, math.sin(theta[-1]) ** 2 if lapse is None else lapse, converged


def _angle(lapse: float) -> float:
    return math.asin(math.sqrt(lapse))


@kernel
def typical_size(X: Floats) -> float:
    """The mean of |x| weighted by |x|, which zeros do not dilute; 1 if there is nothing else."""
    squares, sizes = 0.0, 0.0
    for t in range(X.shape[0]):
        for j in range(X.shape[1]):
            squares, sizes = squares + X[t, j] ** 2, sizes + abs(X[t, j])
    return squares / sizes if squares > 0 else 1.0


def _spectrum_of(X: Floats, constant: float) -> Spectrum:
    """Exact for few features. For many, the leading axes from two steps of subspace iteration."""
    n_steps, width = X.shape[0], X.shape[1] + 1
    if width <= _MOST_EXACT_AXES:
        gram = np.empty((width, width))
        gram[:-1, :-1], gram[-1, -1] = X.T @ X, n_steps * constant**2
        gram[-1, :-1] = np.full(n_steps, constant) @ X
        values, axes = np.linalg.eigh(gram / n_steps)
        return Spectrum(np.ascontiguousarray(axes), np.abs(values), float(values[-1]))
    projected = np.random.default_rng(0).standard_normal((n_steps, _SKETCHED_AXES))
    for _ in range(2):
        basis = np.linalg.qr(np.vstack([X.T @ projected, constant * projected.sum(axis=0)])).Q
        projected = X @ basis[:-1] + constant * basis[-1]
    values, rotation = np.linalg.eigh(projected.T @ projected / n_steps)
    rest = (np.vdot(X, X) / n_steps + constant**2 - values.sum()) / (width - _SKETCHED_AXES)
    return Spectrum(basis @ rotation, np.abs(values), abs(float(rest)))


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
    for _ in range(_MOST_ITERATIONS):
        for j in range(size):
            descent[j] = -gradient[j]
        oldest = max(stored[0] - _MEMORY, 0)
        for age in range(stored[0] - 1, oldest - 1, -1):
            k = age % _MEMORY
            shares[k] = _dot(moves[k], descent) / products[k]
            _add(descent, -shares[k], changes[k])
        _precondition(problem, spectrum, curvature, descent, direction)
        for age in range(oldest, stored[0]):
            k = age % _MEMORY
            _add(direction, shares[k] - _dot(changes[k], direction) / products[k], moves[k])
        slope = _dot(gradient, direction)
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
            elif _dot(trial_gradient, direction) < 0.9 * slope:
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
        products[k], value = _dot(moves[k], changes[k]), reached
        stored[0] += 1
    return False


@kernel
def objective(problem: Problem, theta: Floats, fit_lapse: bool, gradient: Floats, curvature: Floats) -> float:
    """The penalised loss for each step. Fills `gradient`, and `curvature` with an entry for each action and the angle."""
    X, Y, simultaneous, constant, ridge = problem
    (n_steps, n_features), n_actions = X.shape, Y.shape[1]
    width, lapse = n_features + 1, math.sin(theta[-1]) ** 2
    coef, intercept = np.empty((n_actions, n_features)), np.empty(n_actions)
    for a in range(n_actions):
        intercept[a], curvature[a] = constant * theta[a * width + n_features], 0.0
        for j in range(n_features):
            coef[a, j] = theta[a * width + j]
    value = 0.0
    for j in range(len(theta) - 1):
        value += 0.5 * ridge * theta[j] ** 2
        gradient[j] = ridge * theta[j]

    lapse_slope, block = 0.0, min(max(_BLOCK_VALUES // (width + n_actions), 64), 1024)
    for start in range(0, n_steps, block):
        rows, choices = X[start : start + block], Y[start : start + block]
        payoffs, taken = np.dot(coef, rows.T), np.empty((n_actions, len(rows)))
        for a in range(n_actions):
            for t in range(len(rows)):
                payoffs[a, t] += intercept[a]
            for t in range(len(rows)):
                taken[a, t] = choices[t, a]
        if simultaneous:
            loss, slope = _binary_losses(payoffs, taken, lapse, curvature)
        else:
            loss, slope = _softmax_losses(payoffs, taken, lapse, curvature)
        value, lapse_slope = value + loss / n_steps, lapse_slope + slope / n_steps
        pulled = np.dot(payoffs, rows)
        for a in range(n_actions):
            for j in range(n_features):
                gradient[a * width + j] += pulled[a, j] / n_steps
            total = 0.0
            for t in range(len(rows)):
                total += payoffs[a, t]
            gradient[a * width + n_features] += constant * total / n_steps

    for a in range(n_actions):
        curvature[a] /= n_steps
    gradient[-1] = lapse_slope * math.sin(2 * theta[-1]) if fit_lapse and lapse > 0 else 0.0
    curvature[-1] = n_actions if simultaneous else 1
    return value


@kernel
def _softmax_losses(payoffs: Floats, taken: Floats, lapse: float, curvature: Floats) -> tuple[float, float]:
    """The loss and its slope in the lapse rate. (actions, steps) `payoffs` are replaced by their slopes."""
    n_actions, n_steps = payoffs.shape
    best, total, chosen, deliberate = (
        np.empty(n_steps),
        np.empty(n_steps),
        np.empty(n_steps),
        np.empty(n_steps),
    )
    for t in range(n_steps):
        best[t], total[t], chosen[t], deliberate[t] = -math.inf, 0.0, 0.0, 1.0
    for a in range(n_actions):
        for t in range(n_steps):
            best[t] = payoffs[a, t] if payoffs[a, t] > best[t] else best[t]
    shortfall = 0.0
    for a in range(n_actions):
        for t in range(n_steps):
            shortfall += (best[t] - payoffs[a, t]) * taken[a, t]
            payoffs[a, t] = _exp(payoffs[a, t] - best[t])
            total[t] += payoffs[a, t]
            chosen[t] += payoffs[a, t] * taken[a, t]
    slope = 0.0
    if lapse == 0:
        loss = shortfall + _sum_of_logs(total)
    else:
        for t in range(n_steps):
            chance = chosen[t] / total[t]
            chosen[t] = (1 - lapse) * chance + lapse / n_actions
            slope += (chance - 1 / n_actions) / chosen[t]
            deliberate[t] = (1 - lapse) * chance / chosen[t]
        loss = -_sum_of_logs(chosen)
    for a in range(n_actions):
        bend = 0.0
        for t in range(n_steps):
            chance = payoffs[a, t] / total[t]
            payoffs[a, t] = deliberate[t] * (chance - taken[a, t])
            bend += deliberate[t] * chance * (1 - chance)
        curvature[a] += bend
    return loss, slope


@kernel
def _binary_losses(payoffs: Floats, taken: Floats, lapse: float, curvature: Floats) -> tuple[float, float]:
    """As `_softmax_losses`, where each action is weighed against leaving it, which pays 0."""
    n_actions, n_steps = payoffs.shape
    pair, answers, bends = np.empty((2, n_steps)), np.empty((2, n_steps)), np.empty(2)
    loss, slope = 0.0, 0.0
    for a in range(n_actions):
        for t in range(n_steps):
            pair[0, t], pair[1, t] = payoffs[a, t], 0.0
            answers[0, t], answers[1, t] = taken[a, t], 1 - taken[a, t]
        bends[0], bends[1] = curvature[a], 0.0
        action_loss, action_slope = _softmax_losses(pair, answers, lapse, bends)
        loss, slope, curvature[a] = loss + action_loss, slope + action_slope, bends[0]
        for t in range(n_steps):
            payoffs[a, t] = pair[0, t]
    return loss, slope


@kernel
def _exp(x: float) -> float:
    """exp(max(x, −100)) for x ≤ 0, to 14 digits. Unlike the C library's, it vectorises."""
    x = x if x > -100.0 else -100.0
    halvings = np.int32(0.5 - x / math.log(2))
    rest, series = x + halvings * math.log(2), 0.0
    for term in _EXP_SERIES:
        series = series * rest + term
    return series * np.int64((1023 - halvings) << 52).view(np.float64)


@kernel
def _sum_of_logs(values: Floats) -> float:
    """With one logarithm for each long run of factors."""
    total, product = 0.0, 1.0
    for t in range(len(values)):
        product *= values[t]
        if not 1e-200 < product < 1e200:
            total, product = total + math.log(product), 1.0
    return total + math.log(product)


@kernel
def _precondition(
    problem: Problem, spectrum: Spectrum, curvature: Floats, vector: Floats, out: Floats
) -> None:
    """Write to `out` the inverse of the approximate Hessian times `vector`."""
    (axes, values, rest), ridge = spectrum, problem.ridge
    n_actions, (width, n_axes) = len(curvature) - 1, axes.shape
    along = np.empty(n_axes)
    for a in range(n_actions):
        elsewhere = 1 / (curvature[a] * rest + ridge)
        for k in range(n_axes):
            along[k] = 0.0
        for j in range(width):
            _add(along, vector[a * width + j], axes[j])
        for k in range(n_axes):
            along[k] *= 1 / (curvature[a] * values[k] + ridge) - elsewhere
        for j in range(width):
            out[a * width + j] = vector[a * width + j] * elsewhere + _dot(axes[j], along)
    out[-1] = vector[-1] / curvature[-1]
    if not problem.simultaneous:
        # Only the penalty feels what all actions share, so the optimum has none of it.
        for j in range(width):
            shared = 0.0
            for a in range(n_actions):
                shared += out[a * width + j] / n_actions
            for a in range(n_actions):
                out[a * width + j] -= shared


@kernel
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for j in range(len(first)):
        total += first[j] * second[j]
    return total


@kernel
def _add(target: Floats, factor: float, vector: Floats) -> None:
    for j in range(len(target)):
        target[j] += factor * vector[j]
