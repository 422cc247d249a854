"""The loss of the logit with lapses, and its gradient.

`theta` holds (actions, features + 1) coefficients, where the last feature is a constant, and then an angle
whose squared sine is the lapse rate. In that angle a rate of 0 is an ordinary minimum, and needs no bound.
"""

import math
from typing import NamedTuple

import numpy as np

from pie_dist.arrays import Flags, Floats, kernel
from pie_dist.learners.logit.design import Design, times_rows, weighted_rows
from pie_dist.learners.softmax import softmax_losses
from pie_dist.learners.vectors import sum_of

_BLOCK_VALUES = 32_768
"""Dense rows are taken in blocks of this many numbers, which stay in the cache between their two uses."""
_MAX_BLOCK_ROWS = 1024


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
            loss, slope = softmax_losses(payoffs, taken, lapse, curvature)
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
def _binary_losses(payoffs: Floats, taken: Floats, lapse: float, curvature: Floats) -> tuple[float, float]:
    """As `softmax_losses`, where each action is weighed against leaving it, which pays 0."""
    n_actions, n_steps = payoffs.shape
    pair, answers, bends = np.empty((2, n_steps)), np.empty((2, n_steps)), np.empty(2)
    loss, slope = 0.0, 0.0
    for a in range(n_actions):
        for t in range(n_steps):
            pair[0, t], pair[1, t] = payoffs[a, t], 0.0
            answers[0, t], answers[1, t] = taken[a, t], 1 - taken[a, t]
        bends[0], bends[1] = curvature[a], 0.0
        action_loss, action_slope = softmax_losses(pair, answers, lapse, bends)
        loss, slope, curvature[a] = loss + action_loss, slope + action_slope, bends[0]
        for t in range(n_steps):
            payoffs[a, t] = pair[0, t]
    return loss, slope
