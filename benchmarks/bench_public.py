"""`infer` with its defaults on public data, if those are beside the checkout."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.harness import Row
from pie_dist import Game, infer
from pie_dist.layouts.selection import describe_group
from pie_dist.scoring.splits import hold_out
from tests.support import SHARED

N_CASES = 72 * 2 * 2


def run(rng: np.random.Generator) -> Iterator[Row]:
    if (SHARED / "data").is_dir():
        seed = int(rng.integers(2**31))
        yield from _two_by_two(seed)
        yield from _prisoners_dilemma(seed)


def _two_by_two(seed: int) -> Iterator[Row]:
    folder = SHARED / "data" / "two-by-two"
    layout = {
        "players": "action1,action2",
        "episode": "player1,player2",
        "time": "round",
        "by": "game_number",
    }
    found = infer(folder / "plays.csv", truth=folder / "payoffs.csv", seed=seed, **layout).best_responses
    for work, share, target in [
        ("right", found["right"].sum() / N_CASES, 0.73),
        ("clear", found["clear"].sum() / N_CASES, 0.25),
        ("right, of those that are clear", found["right"][found["clear"]].mean(), 0.88),
    ]:
        yield Row(
            f"infer on 2 × 2 games: best responses {work}", "the true payoffs", share, target, note="a share"
        )


def _prisoners_dilemma(seed: int) -> Iterator[Row]:
    layout = {
        "subject": "id",
        "group": "date,match,group",
        "action": "coop",
        "time": "match,round",
        "by": "r,delta",
    }
    for each in infer(SHARED / "data" / "prisoners-dilemma" / "DBF2011.txt", seed=seed, **layout).analyses:
        ours, table = each.players["model_score"][0], _by_last_joint_move(each.group.game)
        work = f"infer on the prisoner's dilemma, {describe_group(each.group.by)}: held-out likelihood of a choice"
        yield Row(
            work,
            "chances by last joint move",
            np.exp(ours - table),
            1,
            note=f"logs {ours:.3f} and {table:.3f}",
        )


def _by_last_joint_move(game: Game) -> float:
    """The mean held-out log-likelihood of the training's smoothed shares."""
    history = game.history
    last = pd.DataFrame(history.moves).groupby(history.episode).shift()
    steps = last.assign(move=history.moves[:, 0], held_out=history.mask(hold_out(game).test)).dropna()
    learned = steps["move"].mask(steps["held_out"]).groupby([steps[0], steps[1]])
    chance = (learned.transform("sum") + 0.5) / (learned.transform("count") + 1)
    return float(np.log(chance.where(steps["move"] == 1, 1 - chance))[steps["held_out"]].mean())
