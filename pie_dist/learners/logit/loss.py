"""The loss of the logit with lapses, and its gradient.

`theta` holds (actions, features + 1) coefficients, where the last feature is a constant, and then an angle
whose squared sine is the lapse rate. In that angle a rate of 0 is an ordinary minimum, and needs no bound.
"""

import math
from typing import NamedTuple

import numpy as np

from pie_dist.arrays import Flags, Floats, kernel
from pie_dist.learners.logit.design import Design, times_rows, weighted_rows
from pie_dist.learners.vectors import sum_of

_BLOCK_VALUES = 32_768
"""Dense rows are taken in blocks of this many numbers, which stay in the cache between their two uses."""
_MAX_BLOCK_ROWS = 1024
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(11, -1, -1))


class Problem(NamedTuple):
    """`ridge` is 1 / (C·steps)."""

    design: Design
    Y: Flags
    simultaneous: bool
    ridge: float


@kernel
def objective(problem: Problem, theta: Floats, fit_lapse: bool, gradient: Floats, curvature: Floats) -> float:
    """The penalised mean loss. Fills `gradient`, and `curvature` for each action and then the angle."""
    design, Y, simultaneous, ridge = problem
    (n_steps, n_features), n_actions, constant = design.X.shape, Y.shape[1], design.constant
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

    lapse_slope, block = 0.0, _MAX_BLOCK_ROWS
    if not len(design.starts):
        block = min(max(_BLOCK_VALUES // (width + n_actions), 64), block)
    for start in range(0, n_steps, block):
        stop = min(start + block, n_steps)
        choices = Y[start:stop]
        payoffs, taken = times_rows(design, start, stop, coef), np.empty((n_actions, len(choices)))
        for a in range(n_actions):
            for t in range(len(choices)):
                payoffs[a, t] += intercept[a]
            for t in range(len(choices)):
                taken[a, t] = choices[t, a]
        if simultaneous:
            loss, slope = _binary_losses(payoffs, taken, lapse, curvature)
        else:
            loss, slope = _softmax_losses(payoffs, taken, lapse, curvature)
        value, lapse_slope = value + loss / n_steps, lapse_slope + slope / n_steps
        pulled = weighted_rows(design, start, stop, payoffs)
        for a in range(n_actions):
            for j in range(n_features):
                gradient[a * width + j] += pulled[a, j] / n_steps
            gradient[a * width + n_features] += constant * sum_of(payoffs[a]) / n_steps

    for a in range(n_actions):
        curvature[a] /= n_steps
    gradient[-1] = lapse_slope * math.sin(2 * theta[-1]) if fit_lapse and lapse > 0 else 0.0
    curvature[-1] = n_actions if simultaneous else 1
    return value


@kernel
def _softmax_losses(payoffs: Floats, taken: Floats, lapse: float, curvature: Floats) -> tuple[float, float]:
    """The loss and its slope in the lapse rate. (actions, steps) `payoffs` are replaced by their slopes."""
    n_actions, n_steps = payoffs.shape
    best, total = np.empty(n_steps), np.empty(n_steps)
    chosen, deliberate = np.empty(n_steps), np.empty(n_steps)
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
