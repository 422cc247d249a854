"""From the optimality conditions of ICEL's dual to a Newton system in θ alone, and back.

The dual is made smooth by `top_f ≥ ρ_g·θ_f`, and `size ≥ |θ|` with `Σ size ≤ C`. Slacks and their multipliers
are flat vectors in the order `top − ρ·θ`, `size − θ`, `size + θ`, `C − Σ size`. A *weight* is a multiplier
over its slack, and a *pull* is the product that a step aims at, over the slack. In the loops f is a switch, g
a rival, k a feature, and j the place of (f, k) in θ, which is flat too.
"""

import math
from typing import NamedTuple

import numpy as np

from pie_dist.arrays import Floats, kernel


class System(NamedTuple):
    """The Newton matrix is `Cov_σ(r) + blockdiag(rivalsᵀ·rivals) + diag(diagonal) + budget·budgetᵀ`.

    The other fields are what the elimination of `top` and `size` needs.
    """

    rivals: Floats
    diagonal: Floats
    budget: Floats
    weights: Floats
    top_weight: Floats
    mean_rival: Floats
    size_weight: Floats
    sign: Floats
    stiffness: float


@kernel
def infeasibility(
    observed: Floats, theta: Floats, multiplier: Floats, mean_gain: Floats
) -> tuple[float, float]:
    """`Σ_f max_g ρ_g·θ_f`, and the primal's ν when η is the multipliers of the rivals."""
    n_switches, n_rivals, n_features = observed.shape
    regret, violation = 0.0, 0.0
    for f in range(n_switches):
        greatest, total = 0.0, 0.0
        for g in range(n_rivals):
            greatest = max(greatest, _rival_times(observed, f, g, theta))
            total += multiplier[f * n_rivals + g]
        regret += greatest
        for k in range(n_features):
            violation = max(
                violation, abs(mean_gain[f * n_features + k] - _mix(observed, f, k, multiplier) / total)
            )
    return regret, violation


@kernel
def eliminate(observed: Floats, weights: Floats) -> System:
    n_switches, n_rivals, n_features = observed.shape
    size, first = n_switches * n_features, n_switches * n_rivals
    rivals, top_weight, mean_rival = np.empty(observed.shape), np.empty(n_switches), np.empty(size)
    for f in range(n_switches):
        top_weight[f] = _sum(weights[f * n_rivals : (f + 1) * n_rivals])
        for k in range(n_features):
            mean_rival[f * n_features + k] = _mix(observed, f, k, weights) / top_weight[f]
        for g in range(n_rivals):
            root = math.sqrt(weights[f * n_rivals + g])
            for k in range(n_features):
                rivals[f, g, k] = root * (observed[f, g, k] - mean_rival[f * n_features + k])
    diagonal, budget, size_weight, sign = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    give = 1 / weights[-1]
    for j in range(size):
        above, below = weights[first + j], weights[first + size + j]
        size_weight[j], sign[j] = above + below, (above - below) / (above + below)
        diagonal[j] = 4 * above * below / (above + below)
        give += 1 / (above + below)
    for j in range(size):
        budget[j] = sign[j] / math.sqrt(give)
    return System(rivals, diagonal, budget, weights, top_weight, mean_rival, size_weight, sign, 1 / give)


@kernel
def descent(observed: Floats, system: System, mean_gain: Floats, pull: Floats) -> Floats:
    """The right-hand side of the Newton system."""
    n_switches, n_rivals, n_features = observed.shape
    size, first = n_switches * n_features, n_switches * n_rivals
    price, out = _price(system, pull), np.empty(size)
    for f in range(n_switches):
        surplus = _sum(pull[f * n_rivals : (f + 1) * n_rivals]) - 1
        for k in range(n_features):
            j = f * n_features + k
            above, below = pull[first + j], pull[first + size + j]
            out[j] = mean_gain[j] - _mix(observed, f, k, pull) + surplus * system.mean_rival[j]
            out[j] += below - above + system.sign[j] * (above + below - price)
    return out


@kernel
def recover(
    observed: Floats, system: System, pull: Floats, step: Floats, slack: Floats, multiplier: Floats
) -> tuple[Floats, Floats, float, float]:
    """The steps of the slacks and multipliers that go with θ's, and the share of each that stays positive."""
    n_switches, n_rivals, n_features = observed.shape
    size, first = n_switches * n_features, n_switches * n_rivals
    slack_step, multiplier_step = np.empty(len(slack)), np.empty(len(slack))
    for f in range(n_switches):
        top = (_sum(pull[f * n_rivals : (f + 1) * n_rivals]) - 1) / system.top_weight[f]
        for j in range(f * n_features, (f + 1) * n_features):
            top += system.mean_rival[j] * step[j]
        for g in range(n_rivals):
            slack_step[f * n_rivals + g] = top - _rival_times(observed, f, g, step)
    price, slack_step[-1] = _price(system, pull), 0.0
    for j in range(size):
        price += system.stiffness * system.sign[j] * step[j]
    for j in range(size):
        growth = (pull[first + j] + pull[first + size + j] - price) / system.size_weight[j]
        growth += system.sign[j] * step[j]
        slack_step[first + j], slack_step[first + size + j] = growth - step[j], growth + step[j]
        slack_step[-1] -= growth
    slack_overshoot, multiplier_overshoot = 1.0, 1.0
    for c in range(len(slack)):
        multiplier_step[c] = pull[c] - system.weights[c] * slack_step[c] - multiplier[c]
        slack_overshoot = max(slack_overshoot, -slack_step[c] / slack[c])
        multiplier_overshoot = max(multiplier_overshoot, -multiplier_step[c] / multiplier[c])
    return slack_step, multiplier_step, 1 / slack_overshoot, 1 / multiplier_overshoot


@kernel
def _price(system: System, pull: Floats) -> float:
    """The budget's multiplier after a step in which θ stands still."""
    size, total = len(system.sign), pull[-1] / system.weights[-1]
    first = len(pull) - 1 - 2 * size
    for j in range(size):
        total += (pull[first + j] + pull[first + size + j]) / system.size_weight[j]
    return system.stiffness * total


@kernel
def _mix(observed: Floats, f: int, k: int, shares: Floats) -> float:
    total = 0.0
    for g in range(observed.shape[1]):
        total += shares[f * observed.shape[1] + g] * observed[f, g, k]
    return total


@kernel
def _rival_times(observed: Floats, f: int, g: int, flat: Floats) -> float:
    total = 0.0
    for k in range(observed.shape[2]):
        total += observed[f, g, k] * flat[f * observed.shape[2] + k]
    return total


@kernel
def _sum(values: Floats) -> float:
    total = 0.0
    for value in values:
        total += value
    return total
