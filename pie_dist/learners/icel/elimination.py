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
from pie_dist.learners.vectors import longest_step, sum_of


class System(NamedTuple):
    """The Newton matrix is `Cov_σ(r) + blockdiag(rivals·rivalsᵀ) + diag(diagonal) + budget·budgetᵀ`.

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


class Move(NamedTuple):
    """The steps of θ, the slacks and the multipliers, and the shares of the last two that stay positive."""

    step: Floats
    slack_step: Floats
    multiplier_step: Floats
    dual: float
    primal: float


@kernel
def infeasibility(
    observed: Floats, theta: Floats, multiplier: Floats, mean_gain: Floats
) -> tuple[float, float]:
    """`Σ_f max_g ρ_g·θ_f`, and the primal's ν when η is the multipliers of the rivals."""
    n_switches, n_features, n_rivals = observed.shape
    each, mixture = regrets(observed, theta), mixed(observed, multiplier)
    regret, violation = 0.0, 0.0
    for f in range(n_switches):
        greatest, total = 0.0, 0.0
        for g in range(n_rivals):
            greatest = max(greatest, each[f, g])
            total += multiplier[f * n_rivals + g]
        regret += greatest
        for j in range(f * n_features, (f + 1) * n_features):
            violation = max(violation, abs(mean_gain[j] - mixture[j] / total))
    return regret, violation


@kernel
def eliminate(observed: Floats, weights: Floats) -> System:
    n_switches, n_features, n_rivals = observed.shape
    size, first = n_switches * n_features, n_switches * n_rivals
    rivals, roots = np.empty((n_switches, n_features, n_rivals - 1)), np.empty(n_rivals)
    top_weight, mean_rival = np.empty(n_switches), mixed(observed, weights)
    for f in range(n_switches):
        top_weight[f] = sum_of(weights[f * n_rivals : (f + 1) * n_rivals])
        for g in range(n_rivals):
            roots[g] = math.sqrt(weights[f * n_rivals + g])
        # Centred rivals are dependent. A Householder reflection drops the last, and only moves the centre.
        shift = roots[-1] / (roots[-1] + math.sqrt(top_weight[f]))
        for k in range(n_features):
            mean = mean_rival[f * n_features + k] = mean_rival[f * n_features + k] / top_weight[f]
            centre = mean + shift * (observed[f, k, -1] - mean)
            for g in range(n_rivals - 1):
                rivals[f, k, g] = roots[g] * (observed[f, k, g] - centre)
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
    n_switches, n_features, n_rivals = observed.shape
    size, first = n_switches * n_features, n_switches * n_rivals
    price, out = _price(system, pull), mixed(observed, pull)
    for f in range(n_switches):
        surplus = sum_of(pull[f * n_rivals : (f + 1) * n_rivals]) - 1
        for k in range(n_features):
            j = f * n_features + k
            above, below = pull[first + j], pull[first + size + j]
            out[j] = mean_gain[j] - out[j] + surplus * system.mean_rival[j]
            out[j] += below - above + system.sign[j] * (above + below - price)
    return out


@kernel
def recover(
    observed: Floats, system: System, pull: Floats, step: Floats, slack: Floats, multiplier: Floats
) -> Move:
    """The move that goes with θ's `step`."""
    n_switches, n_features, n_rivals = observed.shape
    size, first = n_switches * n_features, n_switches * n_rivals
    slack_step, multiplier_step = np.empty(len(slack)), np.empty(len(slack))
    each = regrets(observed, step)
    for f in range(n_switches):
        top = (sum_of(pull[f * n_rivals : (f + 1) * n_rivals]) - 1) / system.top_weight[f]
        for j in range(f * n_features, (f + 1) * n_features):
            top += system.mean_rival[j] * step[j]
        for g in range(n_rivals):
            slack_step[f * n_rivals + g] = top - each[f, g]
    price, slack_step[-1] = _price(system, pull), 0.0
    for j in range(size):
        price += system.stiffness * system.sign[j] * step[j]
    for j in range(size):
        growth = (pull[first + j] + pull[first + size + j] - price) / system.size_weight[j]
        growth += system.sign[j] * step[j]
        slack_step[first + j], slack_step[first + size + j] = growth - step[j], growth + step[j]
        slack_step[-1] -= growth
    weights = system.weights
    for c in range(len(slack)):
        multiplier_step[c] = pull[c] - weights[c] * slack_step[c] - multiplier[c]
    dual, primal = longest_step(slack, slack_step), longest_step(multiplier, multiplier_step)
    return Move(step, slack_step, multiplier_step, dual, primal)


@kernel
def _price(system: System, pull: Floats) -> float:
    """The budget's multiplier after a step in which θ stands still."""
    size, total = len(system.sign), pull[-1] / system.weights[-1]
    first = len(pull) - 1 - 2 * size
    for j in range(size):
        total += (pull[first + j] + pull[first + size + j]) / system.size_weight[j]
    return system.stiffness * total


@kernel
def mixed(observed: Floats, shares: Floats) -> Floats:
    """`Σ_g shares_fg·ρ_g`, flat like θ."""
    n_switches, n_features, n_rivals = observed.shape
    out = np.empty(n_switches * n_features)
    for f in range(n_switches):
        own = shares[f * n_rivals :]
        for k in range(n_features):
            total = 0.0
            for g in range(n_rivals):
                total += own[g] * observed[f, k, g]
            out[f * n_features + k] = total
    return out


@kernel
def regrets(observed: Floats, theta: Floats) -> Floats:
    """(switches, rivals): `ρ_g·θ_f`."""
    n_switches, n_features, n_rivals = observed.shape
    out = np.zeros((n_switches, n_rivals))
    for f in range(n_switches):
        for k in range(n_features):
            factor = theta[f * n_features + k]
            for g in range(n_rivals):
                out[f, g] += factor * observed[f, k, g]
    return out
