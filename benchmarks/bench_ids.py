"""α-IDS: time and memory as games grow, what the learner recovers, and how often `pie ids` is fooled."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.harness import Row, Timing, growth, measure
from benchmarks.null_rates import BYSTANDERS, NULLS, null_rates, tied_rates
from pie_dist import IDS, infer_ids
from pie_dist.analysis.what_ifs import WhatIfs
from pie_dist.games.families.ids import Interdependent
from pie_dist.games.game import Game
from pie_dist.games.ids.sampling import Particles
from pie_dist.learners.method import Method
from pie_dist.scoring.evaluation import Evaluation
from pie_dist.scoring.splits import hold_out
from pie_dist.scoring.statistics import edge_metrics


def run(rng: np.random.Generator) -> Iterator[Row]:
    IDS().warm_up()
    yield from _sizes(rng)
    yield from _recovery(rng)
    yield from _nulls(rng)
    yield from _ties(rng)
    yield from _true_edges(rng)
    yield from _what_ifs(rng)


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


def _nulls(rng: np.random.Generator) -> Iterator[Row]:
    sizes = ((3, 1000), (5, 100), (5, 1000), (10, 300)) * 2
    runs = [infer_ids(pd.DataFrame(null_rates(kind, *size, rng))) for kind in NULLS for size in sizes]
    against = f"no transfer, {len(runs)} runs"
    for finding in ("edge", "tie"):
        share = float(np.mean([run.fits[f"{finding}s"][0] > 0 for run in runs]))
        yield Row(f"pie ids: share of runs with any {finding}", against, share, 0.1, at_most=True)


def _ties(rng: np.random.Generator) -> Iterator[Row]:
    sizes, pair = ((100, 3), (300, 2), (300, 8), (1000, 1), (1000, 4)) * 4, {"0", "1"}
    for direction, name in ((1, "rising"), (-1, "falling")):
        runs = [
            infer_ids(pd.DataFrame(tied_rates(direction, n_profiles, kind, n_bystanders, rng)))
            for kind in BYSTANDERS
            for n_profiles, n_bystanders in sizes
        ]
        fooled = np.mean([bool({*run.edges["source"], *run.edges["target"]} - pair) for run in runs])
        found = np.mean([pair in map(set, run.ties[["first", "second"]].to_numpy()) for run in runs])
        against = f"a {name} tie, {len(runs)} runs"
        yield Row(
            "pie ids: share of runs with an edge to a bystander", against, float(fooled), 0.1, at_most=True
        )
        yield Row("pie ids: share of runs that report the tie", against, float(found))


def _true_edges(rng: np.random.Generator, n_games: int = 20) -> Iterator[Row]:
    for players, parents, profiles, target in (
        (5, 2, 1500, 0.85),
        (10, 2, 1000, 0.85),
        (10, 2, 300, None),
        (8, 1, 1000, None),
        (8, 3, 1000, None),
    ):
        family = Interdependent(players=players, parents=parents, length=profiles - 100, held_out=100)
        recalls, false_shares = [], []
        for game in (family.generate(rng) for _ in range(n_games)):
            true, learned = (
                game.truth.transfer > 0,
                infer_ids(pd.DataFrame(game.history.rates)).networks[0].game,
            )
            reported = np.zeros_like(true) if learned is None else learned.transfer > 0
            recalls.append(reported[true].mean())
            false_shares.append(reported[~true].sum() / max(reported.sum(), 1))
        against = f"the truth, {n_games} games of {players} × {profiles:,}, parents: {parents}"
        note = f"{np.mean(false_shares):.1%} of those reported are false"
        yield Row(
            "pie ids: share of true edges reported", against, float(np.mean(recalls)), target, note=note
        )


def _what_ifs(rng: np.random.Generator, n_games: int = 10, n_seeds: int = 6) -> Iterator[Row]:
    covered, fixed, count = [], {0: 0.2}, 400_000
    for game in (Interdependent(players=6).draw_game(rng) for _ in range(n_games)):
        before, after = (Particles(game, rng, count, held).draw(count).mean(axis=0) for held in ({}, fixed))
        free = game.joined[0] & (np.arange(game.n_players) > 0)
        for seed in rng.integers(2**32, size=n_seeds).tolist():
            answer = WhatIfs(game, before, seed).answer(fixed)
            errors = np.abs(answer.after - answer.before - (after - before))
            covered.append((errors <= answer.margin)[free].all())
    against = f"20 times the draws, {len(covered)} what-ifs"
    yield Row("pie ids: share of what-ifs whose intervals all hold", against, float(np.mean(covered)), 0.85)
