"""Best responses in 72 public 2 × 2 games against the true ones, if the data are beside the checkout."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Row
from pie_dist import infer
from tests.support import SHARED

N_CASES = 72 * 2 * 2


def run(rng: np.random.Generator) -> Iterator[Row]:
    folder = SHARED / "data" / "two-by-two"
    if not folder.is_dir():
        return
    found = infer(
        folder / "plays.csv",
        players="action1,action2",
        episode="player1,player2",
        time="round",
        by="game_number",
        truth=folder / "payoffs.csv",
        seed=int(rng.integers(2**31)),
    ).best_responses
    for work, share, target in [
        ("right", found["right"].sum() / N_CASES, 0.66),
        ("clear of a tie", found["clear"].sum() / N_CASES, 0.5),
        ("right, of those clear of a tie", found["right"][found["clear"]].mean(), 0.75),
    ]:
        yield Row(
            f"infer on 2 × 2 games: best responses {work}", "the true payoffs", share, target, note="a share"
        )
