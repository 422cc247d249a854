"""Mehrotra's method, with Gondzio's corrections, on ICEL's dual. `elimination` defines the slacks."""

import math

import numpy as np

from pie_dist.arrays import Floats, kernel
from pie_dist.learners.icel.elimination import Move, System, descent, eliminate, infeasibility, recover
from pie_dist.learners.icel.newton_systems import Woodbury, factorise, solve
from pie_dist.learners.icel.one_hot import condense
from pie_dist.learners.icel.problem import Problem

GAP = 1e-4
"""The duality gap, in nats, at which a fit has converged."""
_MAX_ITERATIONS = 80
_ROUGH_ITERATIONS = 18
"""Only a fit that needs more than these needs its Newton matrix in full precision."""
_TO_BOUNDARY = 0.995
_STALLED = 1e-6
_MAX_SOLVES = 4
"""With one Newton matrix: the predictor, the corrector, and corrections of centrality."""


def solve_dual(problem: Problem) -> tuple[Floats, float]:
    """(switches, features) θ, and its duality gap, which bounds how far its value is from the optimum."""
    problem, expand = condense(problem) if problem.one_hot else (problem, np.asarray)
    theta, gap = _follow_path(problem, careful=False)
    if gap > GAP:
        # At a very large C, quick steps can lose the path for good.
        theta, gap = _follow_path(problem, careful=True)
    return expand(theta), gap


# A path that diverges shows in its gap, which is checked.
@np.errstate(all="ignore")
def _follow_path(problem: Problem, careful: bool) -> tuple[Floats, float]:
    """Careful steps are in full precision, and move the slacks and the multipliers by the same share."""
    observed, C, by_coordinate = problem.observed, problem.C, problem.gains.T
    n_switches, n_features, n_rivals = observed.shape
    theta = np.zeros(n_switches * n_features)
    # `size` starts with most of the budget, since a budget that binds is slow to take up.
    slack = np.repeat([0.2, 0.9 * C / theta.size, 0.1 * C], [n_switches * n_rivals, 2 * theta.size, 1])
    multiplier = 0.2 / (n_rivals * slack)
    best, least_gap = theta, np.inf
    for iteration in range(_MAX_ITERATIONS):
        play, log_normaliser = _distribution(problem.gains @ theta)
        mean_gain = by_coordinate @ play
        regret, violation = infeasibility(observed, theta, multiplier, mean_gain)
        gap = regret - mean_gain @ theta + C * violation
        if gap < least_gap:
            best, least_gap = theta, gap
        # Where θ explains little, it is settled only by a gap that is small beside what it does explain.
        explained = math.log(len(play)) - regret - log_normaliser
        if not gap > GAP * min(max(explained, 1e-3), 1):
            break
        system = eliminate(observed, multiplier / slack)
        rough = not careful and iteration < _ROUGH_ITERATIONS
        try:
            factors = factorise(problem, play, mean_gain, system, rough)
        except np.linalg.LinAlgError:
            break
        move = _direction(observed, system, *factors, mean_gain, slack, multiplier, gap)
        lengths = move.dual, move.primal
        if max(lengths) < _STALLED:
            break
        dual_share, primal_share = [min(lengths)] * 2 if careful else lengths
        theta = theta + _TO_BOUNDARY * dual_share * move.step
        slack += _TO_BOUNDARY * dual_share * move.slack_step
        multiplier += _TO_BOUNDARY * primal_share * move.multiplier_step
    return best.reshape(n_switches, n_features), float(least_gap)


@kernel
def _direction(
    observed: Floats,
    system: System,
    factor: Floats,
    woodbury: Woodbury | None,
    mean_gain: Floats,
    slack: Floats,
    multiplier: Floats,
    gap: float,
) -> Move:
    """The corrector's move, made longer by corrections of centrality for as long as they help."""
    pull = np.zeros(len(slack))
    best = Move(pull, pull, pull, -1.0, -1.0)
    for attempt in range(_MAX_SOLVES):
        step = solve(system, factor, woodbury, descent(observed, system, mean_gain, pull))
        move = recover(observed, system, pull, step, slack, multiplier)
        if attempt == 0:
            pull = _corrected_pull(slack, multiplier, move, gap)
            continue
        if attempt > 1 and move.dual + move.primal <= best.dual + best.primal:
            break
        best = move
        if min(move.dual, move.primal) > 0.9:
            break
        _recentre(pull, slack, multiplier, move)
    return best


@kernel
def _recentre(pull: Floats, slack: Floats, multiplier: Floats, move: Move) -> None:
    """Gondzio's correction: aim the products that a longer step would leave far from their mean nearer it."""
    _, slack_step, multiplier_step, dual, primal = move
    dual, primal = min(1.5 * dual + 0.1, 1.0), min(1.5 * primal + 0.1, 1.0)
    products, mean = np.empty(len(slack)), 0.0
    for c in range(len(slack)):
        products[c] = (slack[c] + dual * slack_step[c]) * (multiplier[c] + primal * multiplier_step[c])
        mean += products[c] / len(slack)
    for c in range(len(slack)):
        pull[c] += max(min(max(products[c], mean / 10), 10 * mean) - products[c], -10 * mean) / slack[c]


@kernel
def _distribution(costs: Floats) -> tuple[Floats, float]:
    """Probabilities in proportion to `exp(−costs)`, and the log of their normaliser."""
    least, total, play = math.inf, 0.0, np.empty(len(costs))
    for a in range(len(costs)):
        least = min(least, costs[a])
    for a in range(len(costs)):
        # Subnormal probabilities would slow every product that they enter.
        play[a] = math.exp(max(least - costs[a], -200.0))
        total += play[a]
    for a in range(len(costs)):
        play[a] /= total
    return play, math.log(total) - least


@kernel
def _corrected_pull(slack: Floats, multiplier: Floats, predictor: Move, gap: float) -> Floats:
    """Mehrotra's aim: the lower the further the predictor got, less the product that it neglected."""
    _, slack_step, multiplier_step, dual, primal = predictor
    length, present, reached = (dual + primal) / 2, 0.0, 0.0
    for c in range(len(slack)):
        present += slack[c] * multiplier[c]
        reached += (slack[c] + length * slack_step[c]) * (multiplier[c] + length * multiplier_step[c])
    # If the products ran far ahead of the gap, the system would turn singular before the gap closed.
    centre, pull = max(reached**3 / present**2, min(gap / 200, present)) / len(slack), np.empty(len(slack))
    for c in range(len(slack)):
        pull[c] = (centre - slack_step[c] * multiplier_step[c]) / slack[c]
    return pull
