"""SCA beside cvxpy, on one player at noise 0.1. Each side is timed from `X` and `y` to the payoffs."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.harness import Row, Timing, measure, speed_up
from benchmarks.hinge_support import Size, choices, one_player, sca_objective, size_text
from pie_dist import SCA
from pie_dist.learners.sca.learner import TOLERANCE
from pie_dist.learners.sca.program import sca_program

ACCURACY = 1e-4
PATIENCE = 20.0
"""Seconds after which a solver is stopped. If all are, the ratio is a lower bound."""

# Each peer stops at our tolerance, and none has to go on to a vertex.
PEERS = {
    "Clarabel": {"solver": "CLARABEL", "tol_gap_rel": TOLERANCE, "tol_feas": 1e-6, "time_limit": PATIENCE},
    "HiGHS simplex": {"solver": "HIGHS", "highs_options": {"solver": "simplex", "time_limit": PATIENCE}},
    "HiGHS interior point": {
        "solver": "HIGHS",
        "highs_options": {
            "solver": "ipm",
            "run_crossover": "off",
            "ipm_optimality_tolerance": TOLERANCE,
            "time_limit": PATIENCE,
        },
    },
}


def row(rng: np.random.Generator, size: Size) -> Row:
    X, y = one_player(rng, size)
    Y, learner = choices(y), SCA()
    program = X, Y, learner.epsilon, learner.margin

    def solve(options: dict):
        return sca_program(*program).solve(**options)

    ours = measure(partial(learner.fit, X, y))
    peers: dict[str, Timing] = {name: measure(partial(solve, options)) for name, options in PEERS.items()}
    name = min(peers, key=lambda name: (peers[name].result is None, peers[name].seconds))
    assert learner.status_ == "ok"
    if (solution := peers[name].result) is None:
        note = f"a lower bound: no solver finished within {PATIENCE:g} s"
    else:
        excess = sca_objective(*program, solution.coef) / sca_objective(*program, learner.coef_) - 1
        assert excess > -ACCURACY, f"{name} found a better objective"
        note = f"{name} was fastest; objectives differ by {abs(excess):.0e}"
    return speed_up(f"SCA, {size_text(size)}", "cvxpy", ours, peers[name], 5, note)


def run(rng: np.random.Generator) -> Iterator[Row]:
    SCA().warm_up()
    for size in ((3, 3, 1000), (5, 5, 1000), (10, 10, 2000)):
        yield row(rng, size)
