"""`infer` beside the scikit-learn script that a user would write; its growth; and its time at the limits."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold

from benchmarks.commands import time_module
from benchmarks.harness import Row, growth, measure, speed_up
from pie_dist import infer
from pie_dist.games.behaviours.beliefs import BeliefBased
from pie_dist.games.families.matrix import Matrix
from pie_dist.games.simulation import Simulation
from pie_dist.layouts.simulated import write_game

PLAYERS = ["p1", "p2", "p3"]
LAYOUT = {"players": PLAYERS, "time": "step", "episode": "episode"}


def run(rng: np.random.Generator) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        yield _beside_script(Path(folder), rng)
        yield from _growth(Path(folder), rng)
        yield from _at_the_limits(Path(folder), rng)


def _at_the_limits(folder: Path, rng: np.random.Generator) -> Iterator[Row]:
    """The whole command with its defaults, on twenty years of monthly events."""
    for n_actors in (2, 100):
        labels = np.minimum(rng.zipf(1.2, 200_000), 10**6) % 500
        events = {
            "actor": rng.integers(n_actors, size=len(labels)),
            "month": rng.integers(240, size=len(labels)),
        }
        pd.DataFrame(events | {"kind": [f"k{each}" for each in labels]}).to_csv(
            folder / "events.csv", index=False
        )
        layout = ["--actor", "actor", "--action", "kind", "--time", "month", "--period", 1]
        ours = time_module(
            "pie_dist", "infer", folder / "events.csv", *layout, "--out", folder / f"out-{n_actors}"
        )
        work = f"pie infer on {n_actors} actors with 500 actions: minutes"
        yield Row(work, "the clock", ours.seconds / 60, 10, ours, at_most=True)


def _beside_script(folder: Path, rng: np.random.Generator) -> Row:
    files = write_game(
        Simulation(Matrix, BeliefBased, {"response": "quantal"}).generate(rng), folder / "game.csv"
    ).files

    def by_infer() -> pd.DataFrame:
        return infer(files["plays"], **LAYOUT).payoffs

    by_infer()
    ours, peer = measure(by_infer), measure(lambda: _script(files["plays"]))
    truth = pd.read_csv(files["truth"])
    truth["true"] = truth["payoff"] - truth.groupby(["player", "situation"])["payoff"].transform("mean")
    pccs = []
    for payoffs in (ours.result, peer.result):
        both = payoffs.merge(truth.drop(columns="payoff")).groupby("player")
        pccs.append(np.mean([rows["payoff"].corr(rows["true"]) for _, rows in both]))
    assert pccs[0] > pccs[1] - 0.05, pccs
    note = f"correlation with the truth {pccs[0]:.3f}, against {pccs[1]:.3f}"
    return speed_up(
        "infer, 3×3×1,000: behaviours, intervals and all learners",
        "a scikit-learn script",
        ours,
        peer,
        1,
        note,
    )


def _script(path: Path) -> pd.DataFrame:
    """Tune the discount and C by episode, refit, and bootstrap by episode."""
    table, rng, results = pd.read_csv(path).sort_values(["episode", "step"]), np.random.default_rng(0), []
    for player in PLAYERS:
        first, second = (f"{name}=" + table[name] for name in PLAYERS if name != player)
        seen = pd.get_dummies(first + " & " + second, dtype=float)
        later = (table["step"] > 1).to_numpy()
        y, episode = table[player].to_numpy()[later], table["episode"].to_numpy()[later]
        searches = []
        for alpha in (1e-9, 0.3, 0.6, 0.8, 0.9, 0.97):
            X = seen.groupby(table["episode"]).ewm(alpha=1 - alpha).mean().shift().to_numpy()[later]
            search = GridSearchCV(
                LogisticRegression(max_iter=1000),
                {"C": [1, 10, 100]},
                scoring="neg_log_loss",
                cv=GroupKFold(4),
            )
            searches.append((search.fit(X, y, groups=episode), X))
        search, X = max(searches, key=lambda each: each[0].best_score_)
        members = [np.flatnonzero(episode == e) for e in np.unique(episode)]
        samples = [
            np.concatenate([members[e] for e in rng.integers(len(members), size=len(members))])
            for _ in range(200)
        ]
        fits = [
            LogisticRegression(max_iter=1000, **search.best_params_).fit(X[rows], y[rows])
            for rows in [slice(None), *samples]
        ]
        whole = [
            fit.coef_ + fit.intercept_[:, None] for fit in fits if fit.coef_.shape == fits[0].coef_.shape
        ]
        scaled = [(each - each.mean(axis=0)) / np.linalg.norm(each - each.mean(axis=0)) for each in whole]
        low, high = np.quantile(scaled[1:], [0.025, 0.975], axis=0)
        index = pd.MultiIndex.from_product(
            [[player], fits[0].classes_[-len(low) :], seen.columns], names=["player", "action", "situation"]
        )
        results.append(
            pd.DataFrame({"payoff": scaled[0].ravel(), "low": low.ravel(), "high": high.ravel()}, index)
        )
    return pd.concat(results).reset_index()


def _growth(folder: Path, rng: np.random.Generator) -> list[Row]:
    game = Simulation(
        Matrix, BeliefBased, {"response": "quantal", "episodes": 40_000, "held_out_episodes": 1}
    ).generate(rng)
    timings = []
    for n_rows in (100_000, 1_000_000):
        path = folder / f"{n_rows}.csv"
        write_game(replace(game, held_out=len(game.history) - n_rows), path)
        timings.append(measure(lambda path=path: infer(path, **LAYOUT)))
    return growth("infer, a million rows read and fitted", *timings)
