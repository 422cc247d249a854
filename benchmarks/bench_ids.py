"""α-IDS: time and memory as games grow, what the learner recovers, and how often `pie ids` is fooled."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.harness import Row, Timing, growth, measure
from benchmarks.null_rates import NULLS, null_rates
from pie_dist import IDS, infer_ids
from pie_dist.games.families.ids import Interdependent
from pie_dist.games.game import Game
from pie_dist.learners.method import Method
from pie_dist.scoring.evaluation import Evaluation
from pie_dist.scoring.splits import hold_out
from pie_dist.scoring.statistics import edge_metrics


def run(rng: np.random.Generator) -> Iterator[Row]:
    IDS().warm_up()
    yield from _sizes(rng)
    yield from _recovery(rng)
    yield from _reported_edges(rng)


def _sizes(rng: np.random.Generator) -> Iterator[Row]:
    fits, draws = {}, {}
    for players, length, target in ((5, 1000, 0.5), (48, 1000, None), (48, 10_000, 60), (200, 2000, None)):
        family = Interdependent(players=players, length=length)
        draws[players, length] = measure(partial(family.generate, rng), budget=0)
        fits[players, length] = fit = _fit(draws[players, length].result)
        work = f"α-IDS, {players} players × {length:,} profiles"
        yield Row(work, "one second", fit.seconds, target, fit, note=fit.result, at_most=True)
    yield from growth("α-IDS fit, 48 × 10,000", fits[48, 1000], fits[48, 10_000])
    yield from growth("ids family, 48 × 10,000", draws[48, 1000], draws[48, 10_000])


def _fit(game: Game) -> Timing:
    split = hold_out(game)
    timing = measure(partial(IDS().fit_history, game.history.take(split.train)), budget=0)
    model = timing.result
    auc = edge_metrics(game.truth.transfer, model.transfer_, model.edge_strength_)["edge_auc"]
    share = model.held_out_metrics(game.history.take(split.test))["pi_hat"]
    return Timing(timing.seconds, timing.megabytes, f"edge AUC {auc:.2f}, held-out π̂ {share:.2f}")


def _recovery(rng: np.random.Generator, n_games: int = 9) -> Iterator[Row]:
    games = (Interdependent(players=20, length=2000, episode_length=1).generate(rng) for _ in range(n_games))
    scores = pd.DataFrame(Evaluation(Method(IDS()), g, hold_out(g)).outcomes([0])[0].metrics for g in games)
    work, against = "α-IDS, 20 players × 2,000 profiles", f"the truth, median of {n_games} games"
    for name, target, at_most in (
        ("edge_auc", 0.9, False),
        ("pi_hat", 0.75, False),
        ("pi", 0.01, True),
        ("transfer_error", None, True),
    ):
        yield Row(f"{work}: {name}", against, scores[name].median(), target, at_most=at_most)


def _reported_edges(rng: np.random.Generator) -> Iterator[Row]:
    sizes = ((3, 1000), (5, 100), (5, 1000), (10, 300))
    fooled = [
        len(infer_ids(pd.DataFrame(null_rates(kind, *size, rng))).edges) > 0
        for kind in NULLS
        for size in sizes
    ]
    against = f"no transfer, {len(fooled)} runs"
    yield Row("pie ids: share of runs with any edge", against, float(np.mean(fooled)), 0.1, at_most=True)
    recalls = []
    for _ in range(6):
        game = Interdependent(players=10, length=500).generate(rng)
        learned = infer_ids(pd.DataFrame(game.history.rates)).networks[0].game
        recalls.append(0 if learned is None else (learned.transfer[game.truth.transfer > 0] > 0).mean())
    against = f"the truth, {len(recalls)} games of 10 × 1,000"
    yield Row("pie ids: share of true edges reported", against, float(np.mean(recalls)), 0.5)
