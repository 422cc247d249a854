"""Penalised maximum likelihood for the logit with lapses, by preconditioned L-BFGS.

`theta` holds (actions, features + 1) coefficients, each action's intercept last, and then an angle whose
squared sine is the lapse rate. In that angle a rate of 0 is an ordinary minimum, and needs no bound.

The Hessian is about `curvature[a] · XᵀX + ridge` for action a, where `curvature` is the mean of p(1 − p).
Starting each L-BFGS step from its inverse makes the solver indifferent to scaled or collinear features.
"""

import math
from typing import NamedTuple

import numpy as np

from pie_dist.arrays import Flags, Floats, kernel

MOST_ITERATIONS = 3000
_MEMORY = 20
_BLOCK_VALUES = 32_768
"""Rows are taken in blocks of this many numbers, which stay in the cache between their two uses."""
_MOST_EXACT_AXES = 128
_SKETCHED_AXES = 32


class Spectrum(NamedTuple):
    """XᵀX, with a column of ones in X, as `axes · diag(values) · axesᵀ` and `rest` in other directions."""

    axes: Floats
    values: Floats
    rest: float


def spectrum_of(X: Floats) -> Spectrum:
    """Exact for few features. For many, the leading axes from one step of subspace iteration."""
    n_steps, width = X.shape[0], X.shape[1] + 1
    if width <= _MOST_EXACT_AXES:
        gram = np.empty((width, width))
        gram[:-1, :-1], gram[-1, :-1], gram[-1, -1] = X.T @ X, np.ones(n_steps) @ X, n_steps
        values, axes = np.linalg.eigh(gram)
        return Spectrum(np.ascontiguousarray(axes), np.abs(values), float(values[-1]))
    mixtures = np.random.default_rng(0).random((_SKETCHED_AXES, n_steps)) - 0.5
    mixtures[0] = 1.0
    basis = np.linalg.qr(np.column_stack([mixtures @ X, mixtures.sum(axis=1)]).T).Q
    projected = X @ basis[:-1] + basis[-1]
    values, rotation = np.linalg.eigh(projected.T @ projected)
    rest = (np.vdot(X, X) + n_steps - values.sum()) / (width - _SKETCHED_AXES)
    return Spectrum(basis @ rotation, np.abs(values), abs(float(rest)))


@kernel
def minimise(
    X: Floats,
    Y: Flags,
    simultaneous: bool,
    ridge: float,
    spectrum: Spectrum,
    theta: Floats,
    fit_lapse: bool,
    tolerance: float,
) -> bool:
    """Move `theta` to a minimum. True if a further step would gain less than `tolerance` of the objective."""
    size = len(theta)
    gradient, trial, trial_gradient = np.empty(size), np.empty(size), np.empty(size)
    direction, scaled, curvature = np.empty(size), np.empty(size), np.empty(Y.shape[1] + 1)
    moves, changes = np.empty((_MEMORY, size)), np.empty((_MEMORY, size))
    products, shares = np.empty(_MEMORY), np.empty(_MEMORY)
    value = objective(X, Y, simultaneous, ridge, theta, fit_lapse, gradient, curvature)
    stored = 0
    for _ in range(MOST_ITERATIONS):
        _precondition(gradient, spectrum, curvature, ridge, simultaneous, scaled)
        expected_gain = _dot(gradient, scaled)
        scale = 1.0
        if stored:
            newest = (stored - 1) % _MEMORY
            _precondition(changes[newest], spectrum, curvature, ridge, simultaneous, scaled)
            scale = products[newest] / _dot(changes[newest], scaled)
        for j in range(size):
            scaled[j] = -gradient[j]
        oldest = max(stored - _MEMORY, 0)
        for age in range(stored - 1, oldest - 1, -1):
            k = age % _MEMORY
            shares[k] = _dot(moves[k], scaled) / products[k]
            _add(scaled, -shares[k], changes[k])
        _precondition(scaled, spectrum, curvature, ridge, simultaneous, direction)
        for j in range(size):
            direction[j] *= scale
        for age in range(oldest, stored):
            k = age % _MEMORY
            _add(direction, shares[k] - _dot(changes[k], direction) / products[k], moves[k])
        slope = _dot(gradient, direction)
        if max(-slope, expected_gain) <= tolerance * value:
            return True

        # Bisection for the weak Wolfe conditions, which keep the update valid where the loss is concave.
        short, long, step = 0.0, math.inf, 1.0
        for _ in range(60):
            for j in range(size):
                trial[j] = theta[j] + step * direction[j]
            reached = objective(X, Y, simultaneous, ridge, trial, fit_lapse, trial_gradient, curvature)
            if not reached <= value + 1e-4 * step * slope:
                long = step
            elif _dot(trial_gradient, direction) < 0.9 * slope:
                short = step
            else:
                break
            step = 4 * step if long == math.inf else 0.7 * short + 0.3 * long
        else:
            return -slope <= tolerance * value

        k = stored % _MEMORY
        for j in range(size):
            moves[k, j], changes[k, j] = trial[j] - theta[j], trial_gradient[j] - gradient[j]
            theta[j], gradient[j] = trial[j], trial_gradient[j]
        products[k], value = _dot(moves[k], changes[k]), reached
        stored += 1
    return False


@kernel
def objective(
    X: Floats,
    Y: Flags,
    simultaneous: bool,
    ridge: float,
    theta: Floats,
    fit_lapse: bool,
    gradient: Floats,
    curvature: Floats,
) -> float:
    """The penalised loss. Fills `gradient`, and `curvature` with an entry for each action and the angle."""
    (n_steps, n_features), n_actions = X.shape, Y.shape[1]
    width, lapse = n_features + 1, math.sin(theta[-1]) ** 2
    coef, intercept = np.empty((n_actions, n_features)), np.empty(n_actions)
    for a in range(n_actions):
        intercept[a], curvature[a] = theta[a * width + n_features], 0.0
        for j in range(n_features):
            coef[a, j] = theta[a * width + j]
    value = 0.0
    for j in range(len(theta) - 1):
        value += 0.5 * ridge * theta[j] ** 2
        gradient[j] = ridge * theta[j]

    lapse_slope, block = 0.0, max(_BLOCK_VALUES // (width + n_actions), 64)
    for start in range(0, n_steps, block):
        rows, taken = X[start : start + block], Y[start : start + block]
        payoffs = np.dot(coef, rows.T)
        if simultaneous:
            loss, slope = _binary_losses(payoffs, intercept, taken, lapse, curvature)
        else:
            loss, slope = _softmax_losses(payoffs, intercept, taken, lapse, curvature)
        value, lapse_slope = value + loss, lapse_slope + slope
        pulled = np.dot(payoffs, rows)
        for a in range(n_actions):
            for j in range(n_features):
                gradient[a * width + j] += pulled[a, j]
            total = 0.0
            for t in range(len(rows)):
                total += payoffs[a, t]
            gradient[a * width + n_features] += total

    for a in range(n_actions):
        curvature[a] /= n_steps
    gradient[-1] = lapse_slope * math.sin(2 * theta[-1]) if fit_lapse and lapse > 0 else 0.0
    curvature[-1] = n_steps * (n_actions if simultaneous else 1)
    return value


@kernel
def _softmax_losses(
    payoffs: Floats, intercept: Floats, Y: Flags, lapse: float, curvature: Floats
) -> tuple[float, float]:
    """The loss and its slope in the lapse rate. (actions, steps) `payoffs` are replaced by their slopes."""
    n_actions, n_steps = payoffs.shape
    best, total, chosen = np.empty(n_steps), np.empty(n_steps), np.empty(n_steps)
    for t in range(n_steps):
        best[t], total[t], chosen[t] = -math.inf, 0.0, 0.0
    for a in range(n_actions):
        for t in range(n_steps):
            payoffs[a, t] += intercept[a]
            best[t] = max(best[t], payoffs[a, t])
            chosen[t] += payoffs[a, t] * Y[t, a]
    for a in range(n_actions):
        for t in range(n_steps):
            payoffs[a, t] = math.exp(payoffs[a, t] - best[t])
            total[t] += payoffs[a, t]
    loss, slope, deliberate = 0.0, 0.0, best
    for t in range(n_steps):
        step_loss, step_slope, deliberate[t] = _with_lapse(
            chosen[t] - best[t], total[t], lapse, 1 / n_actions
        )
        loss, slope, total[t] = loss + step_loss, slope + step_slope, 1 / total[t]
    for a in range(n_actions):
        bend = 0.0
        for t in range(n_steps):
            chance = payoffs[a, t] * total[t]
            payoffs[a, t] = deliberate[t] * (chance - Y[t, a])
            bend += deliberate[t] * chance * (1 - chance)
        curvature[a] += bend
    return loss, slope


@kernel
def _binary_losses(
    payoffs: Floats, intercept: Floats, Y: Flags, lapse: float, curvature: Floats
) -> tuple[float, float]:
    """As `_softmax_losses`, where each action is weighed against leaving it, which pays 0."""
    loss, slope = 0.0, 0.0
    for a in range(payoffs.shape[0]):
        for t in range(payoffs.shape[1]):
            payoff = payoffs[a, t] + intercept[a]
            odds = math.exp(-abs(payoff))
            chance = (1.0 if payoff > 0 else odds) / (1 + odds)
            shortfall = min(payoff if Y[t, a] else -payoff, 0.0)
            step_loss, step_slope, deliberate = _with_lapse(shortfall, 1 + odds, lapse, 0.5)
            loss, slope = loss + step_loss, slope + step_slope
            payoffs[a, t] = deliberate * (chance - Y[t, a])
            curvature[a] += deliberate * chance * (1 - chance)
    return loss, slope


@kernel
def _with_lapse(shortfall: float, total: float, lapse: float, uniform: float) -> tuple[float, float, float]:
    """The loss of a choice whose softmax is `exp(shortfall) / total`.

    Also gives its slope in the lapse rate, and the chance that the choice was no lapse.
    """
    if lapse == 0:
        return math.log(total) - shortfall, 0.0, 1.0
    chance = math.exp(shortfall) / total
    mixed = (1 - lapse) * chance + lapse * uniform
    return -math.log(mixed), (chance - uniform) / mixed, (1 - lapse) * chance / mixed


@kernel
def _precondition(
    vector: Floats, spectrum: Spectrum, curvature: Floats, ridge: float, simultaneous: bool, out: Floats
) -> None:
    """Write to `out` the inverse of the approximate Hessian times `vector`."""
    axes, values, rest = spectrum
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
    if not simultaneous:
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
