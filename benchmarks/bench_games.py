"""Generation, states and scoring: beside pandas and scikit-learn, and as the steps grow tenfold."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score

from benchmarks.harness import Row, growth, measure, speed_up
from pie_dist import History, states
from pie_dist.games.behaviours.beliefs import BeliefBased
from pie_dist.games.families.ids import Interdependent
from pie_dist.games.families.linear import Linear
from pie_dist.games.families.matrix import Matrix
from pie_dist.games.families.routing import Routing
from pie_dist.games.simulation import Simulation
from pie_dist.scoring import statistics

STEPS = 100_000
FAMILIES = {
    "linear": lambda n: Linear(5, 5, length=n),
    "matrix": lambda n: Simulation(Matrix, BeliefBased, {"episodes": n // 25}),
    "routing": lambda n: Routing(length=n),
    "ids": lambda n: Interdependent(length=n, redraw=0.05),
}


def scores(payoffs: Any, choices: Any) -> tuple[float, float]:
    return statistics.nscc(payoffs, choices), statistics.auc(payoffs, choices)


def scores_by_libraries(payoffs: Any, choices: Any) -> tuple[float, float]:
    ranks = rankdata(payoffs, axis=1)[choices]
    return np.mean(2 * (ranks - 1) / (choices.shape[1] - 1) - 1), roc_auc_score(choices, payoffs)


def states_by_pandas(history: History) -> Any:
    one_hot = pd.DataFrame(np.eye(3)[history.moves].reshape(len(history), -1))
    return one_hot.ewm(alpha=0.1).mean().to_numpy()[:-1]


def tenfold(work: str, prepare: Callable[[int], Callable[[], Any]]) -> list[Row]:
    prepare(100)()
    return growth(work, *(measure(prepare(n), budget=2, fresh_pages=True) for n in (STEPS, 10 * STEPS)))


def run(rng: np.random.Generator) -> Iterator[Row]:
    def history(n: int) -> History:
        return History.from_moves(rng.integers(3, size=(n, 3)), 3)

    def scored(n: int) -> tuple[Any, Any]:
        return rng.random((n, 5)), np.eye(5, dtype=bool)[rng.integers(5, size=n)]

    for name, family in FAMILIES.items():
        yield from tenfold(
            f"`{name}` games, a million steps", lambda n, family=family: partial(family(n).generate, rng)
        )
    for state in ("beliefs", "history"):
        yield from tenfold(
            f"`{state}` states, a million steps", lambda n, state=state: partial(states, history(n), 0, state)
        )
    yield from tenfold("Scoring, a million steps", lambda n: partial(scores, *scored(n)))
    for n in (1000, 10 * STEPS):
        steps, held_out = history(n), scored(n)
        ours, peer = (
            measure(lambda steps=steps: states(steps, 0).X),
            measure(partial(states_by_pandas, steps)),
        )
        np.testing.assert_allclose(ours.result, peer.result, atol=1e-9)
        yield speed_up(f"`history` states, {n:,} steps", "pandas `ewm`", ours, peer, 2)
        ours, peer = (measure(partial(each, *held_out)) for each in (scores, scores_by_libraries))
        np.testing.assert_allclose(ours.result, peer.result, atol=1e-9)
        yield speed_up(f"NSCC and AUC, {n:,} steps", "SciPy and scikit-learn", ours, peer, 2)
