"""Bootstrap samples that keep steps which depend on each other together."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtrit

from pie_dist.arrays import Ints
from pie_dist.games.states.base import States
from pie_dist.scoring.splits import MANY_EPISODES

LEVEL = 0.95
MAX_ROWS = 10_000
"""From a longer history each sample takes about this many rows, and its deviation is scaled down to suit."""


@dataclass(frozen=True, eq=False)
class Resampling:
    """A sample joins `n_drawn` of the runs of rows that begin at `starts`, wrapping round at the end."""

    unit: str
    starts: Ints
    lengths: Ints
    n_drawn: int
    n_rows: int

    @classmethod
    def of(cls, rows: States, alpha: float) -> Self:
        n_rows = len(rows.steps)
        episodes = rows.history.episode[rows.steps]
        _, starts, lengths = np.unique(episodes, return_index=True, return_counts=True)
        share = min(MAX_ROWS / n_rows, 1)
        if len(starts) * share >= MANY_EPISODES:
            return cls("episode", starts, lengths, _n_drawn(len(starts), share), n_rows)
        if rows.history.independent:
            unit, length = "step", 1
        else:
            # A block is to outlast the state's memory, and yet leave many blocks to draw.
            memory = 1 / max(1 - alpha, 0.01)
            unit, length = "block", math.ceil(max(n_rows ** (1 / 3), min(memory, n_rows / 10)))
        return cls(unit, np.arange(n_rows), np.full(n_rows, length), _n_drawn(n_rows / length, share), n_rows)

    @property
    def share(self) -> float:
        """The size of a sample over that of the data."""
        return min(MAX_ROWS / self.n_rows, 1)

    def samples(self, count: int, rng: np.random.Generator) -> Iterator[Ints]:
        for _ in range(count):
            drawn = rng.integers(len(self.starts), size=self.n_drawn)
            lengths = self.lengths[drawn]
            offsets = np.repeat(self.starts[drawn] - np.cumsum(lengths) + lengths, lengths)
            yield np.sort((offsets + np.arange(len(offsets))) % self.n_rows)


def _n_drawn(n_units: float, share: float) -> int:
    """A few less than there are, which widens an interval by as much as Student's t does the normal one."""
    tail, freedom = (1 + LEVEL) / 2, max(n_units - 1, 3)
    return max(round(share * freedom * (ndtri(tail) / stdtrit(freedom, tail)) ** 2), 2)
