"""The loss of a softmax choice with lapses, which every learner with a likelihood shares."""

import math

import numpy as np

from pie_dist.arrays import Floats, kernel

_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(11, -1, -1))


@kernel
def softmax_losses(payoffs: Floats, taken: Floats, lapse: float, curvature: Floats) -> tuple[float, float]:
    """The loss and its slope in the lapse rate. (actions, steps) `payoffs` are replaced by their slopes."""
    n_actions, n_steps = payoffs.shape
    (total, chosen, shortfall), deliberate = _exponentiate(payoffs, taken), np.ones(n_steps)
    slope = 0.0
    if lapse == 0:
        loss = shortfall + sum_of_logs(total)
    else:
        for t in range(n_steps):
            chance = chosen[t] / total[t]
            chosen[t] = (1 - lapse) * chance + lapse / n_actions
            slope += (chance - 1 / n_actions) / chosen[t]
            deliberate[t] = (1 - lapse) * chance / chosen[t]
        loss = -sum_of_logs(chosen)
    for a in range(n_actions):
        bend = 0.0
        for t in range(n_steps):
            chance = payoffs[a, t] / total[t]
            payoffs[a, t] = deliberate[t] * (chance - taken[a, t])
            bend += deliberate[t] * chance * (1 - chance)
        curvature[a] += bend
    return loss, slope


@kernel
def chances_of_taken(payoffs: Floats, taken: Floats) -> Floats:
    """(steps,): the softmax of (actions, steps) `payoffs` at the action taken."""
    total, chosen = _exponentiate(payoffs, taken)[:2]
    for t in range(len(total)):
        chosen[t] /= total[t]
    return chosen


@kernel
def _exponentiate(payoffs: Floats, taken: Floats) -> tuple[Floats, Floats, float]:
    """Replace `payoffs` by their odds against each step's best.

    Returns each step's total, the odds of the action taken, and the sum of what those actions fell short by.
    """
    n_actions, n_steps = payoffs.shape
    best, total, chosen = np.empty(n_steps), np.empty(n_steps), np.empty(n_steps)
    for t in range(n_steps):
        best[t], total[t], chosen[t] = -math.inf, 0.0, 0.0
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
    return total, chosen, shortfall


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
def sum_of_logs(values: Floats) -> float:
    """With one logarithm for each long run of factors."""
    total, product = 0.0, 1.0
    for t in range(len(values)):
        product *= values[t]
        if not 1e-200 < product < 1e200:
            total, product = total + math.log(product), 1.0
    return total + math.log(product)
