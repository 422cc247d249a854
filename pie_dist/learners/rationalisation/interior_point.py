"""Mehrotra's predictor-corrector method on ICEL's dual. `elimination` defines the slacks."""

import math

import numpy as np

from pie_dist.arrays import Floats
from pie_dist.learners.rationalisation.elimination import descent, eliminate, infeasibility, recover
from pie_dist.learners.rationalisation.newton_systems import factorise
from pie_dist.learners.rationalisation.problem import Problem

GAP = 1e-4
"""The duality gap, in nats, at which a fit has converged."""
_MOST_ITERATIONS = 100
_TO_BOUNDARY = 0.99


def solve_dual(problem: Problem) -> tuple[Floats, float]:
    """(switches, features) θ, and its duality gap, which bounds how far its value is from the optimum."""
    observed, C = problem.observed, problem.C
    n_switches, n_features, n_rivals = observed.shape
    theta = np.zeros(n_switches * n_features)
    slack = np.repeat([0.1, C / (2 * theta.size), C / 2], [n_switches * n_rivals, 2 * theta.size, 1])
    multiplier = 0.1 / (n_rivals * slack)
    best, least_gap = theta, np.inf
    for _ in range(_MOST_ITERATIONS):
        log_play, log_normaliser = problem.play(theta)
        # Subnormal probabilities would slow every product that they enter.
        play = np.exp(np.maximum(log_play, -200))
        mean_gain = play @ problem.gains
        regret, violation = infeasibility(observed, theta, multiplier, mean_gain)
        gap = regret - mean_gain @ theta + C * violation
        if gap < least_gap:
            best, least_gap = theta, gap
        # Where θ explains little, it is settled only by a gap that is small beside what it does explain.
        explained = math.log(len(play)) - regret - log_normaliser
        if not gap > GAP * min(max(explained, 1e-3), 1):
            break
        system = eliminate(observed, multiplier / slack)
        try:
            solve = factorise(problem, play, mean_gain, system)
        except np.linalg.LinAlgError:
            break

        pull = np.zeros(len(slack))
        step = solve(descent(observed, system, mean_gain, pull))
        slack_step, multiplier_step, *lengths = recover(observed, system, pull, step, slack, multiplier)
        complementarity = slack @ multiplier
        reachable = (slack + min(lengths) * slack_step) @ (multiplier + min(lengths) * multiplier_step)
        # If the products ran far ahead of the gap, the system would turn singular before the gap closed.
        centre = max(reachable**3 / complementarity**2, min(gap / 200, complementarity)) / len(slack)

        pull = (centre - slack_step * multiplier_step) / slack
        step = solve(descent(observed, system, mean_gain, pull))
        slack_step, multiplier_step, *lengths = recover(observed, system, pull, step, slack, multiplier)
        theta = theta + _TO_BOUNDARY * lengths[0] * step
        slack += _TO_BOUNDARY * lengths[0] * slack_step
        multiplier += _TO_BOUNDARY * lengths[1] * multiplier_step
    return best.reshape(n_switches, n_features), float(least_gap)
