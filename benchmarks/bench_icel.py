"""ICEL against cvxpy on its primal, to the same accuracy."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.harness import Row, Timing, measure, speed_up
from pie_dist import ICEL
from pie_dist.games.families.routing import Routing
from pie_dist.games.switches import switch_gains
from pie_dist.learners.icel.interior_point import GAP
from pie_dist.learners.icel.problem import observed_gains, with_features, without_features
from pie_dist.learners.icel.program import solve_primal

C = 100.0
# (players, routes, whether there are outcome features, games to add up)
SIZES = [
    (5, 3, True, 20),
    (6, 3, True, 4),
    (6, 4, True, 2),
    (5, 3, False, 4),
    (6, 3, False, 2),
]


def run(rng: np.random.Generator) -> Iterator[Row]:
    ICEL().warm_up()
    for players, actions, featured, n_games in SIZES:
        ours, peer = [], []
        while len(ours) < n_games:
            history = Routing(players, actions, length=100, held_out=1).generate(rng).history
            play = history.moves[:100], history.features if featured else None, (actions,) * players
            # Constant play is answered without solving anything.
            if not np.ptp(play[0], axis=0).any():
                continue
            ours.append(measure(partial(ICEL(C).fit, *play), budget=0.2))
            peer.append(accurate_primal(*play, ours[-1].result.objective_))
        work = f"ICEL {'with' if featured else 'without'} features, {players}×{actions}"
        yield speed_up(work, "cvxpy, Clarabel", mean_of(ours), mean_of(peer), 10, f"mean of {n_games}")


def accurate_primal(moves, features, n_actions, objective) -> Timing:
    """cvxpy's solve at the loosest tolerance that reaches ICEL's accuracy, or its tightest if none does."""
    counts = np.bincount(np.ravel_multi_index(moves.T, n_actions), minlength=np.prod(n_actions))
    if features is None:
        problem = without_features(n_actions, counts / len(moves), C)
    else:
        gains = switch_gains(features)
        problem = with_features(gains, observed_gains(gains, counts / len(moves)), C)
    for tolerance in 10.0 ** -np.arange(5, 10):
        options = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), tolerance)
        timing = measure(partial(solve_primal, problem, **options), budget=0.2)
        if timing.result is not None and abs(problem.dual_value(timing.result[0]) - objective) <= GAP:
            break
    assert timing.result is None or objective <= problem.dual_value(timing.result[0]) + 10 * GAP
    return timing


def mean_of(timings) -> Timing:
    return Timing(np.mean([each.seconds for each in timings]), max(each.megabytes for each in timings))
