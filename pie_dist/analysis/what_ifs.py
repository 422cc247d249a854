"""What a game expects of the other players when some rates are fixed, with the error of sampling."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from pie_dist.analysis.edge_test import LEVEL
from pie_dist.arrays import Floats
from pie_dist.games.ids.equilibria import equilibrium_path
from pie_dist.games.ids.game import RiskGame
from pie_dist.games.ids.sampling import repeated_mean_rates

_REPEATS = 10


@dataclass(frozen=True, eq=False)
class Answer:
    """Each (players,), and NaN where there is none.

    Attributes:
        before, after: the mean rates over all ε-equilibria.
        margin: half the width of the change's interval. All hold together with probability 1 − `LEVEL`.
        equilibrium: one exact equilibrium after the change.
    """

    before: Floats
    after: Floats
    margin: Floats
    equilibrium: Floats


@dataclass(frozen=True, eq=False)
class WhatIfs:
    """Answers from `game`, or if there is none, that nobody else leaves the observed `means`.

    Every answer starts its random numbers afresh from `seed`, so none depends on what else is asked.
    """

    game: RiskGame | None
    means: Floats
    seed: int | None

    def answer(self, fixed: Mapping[int, float]) -> Answer:
        held, unknown = list(fixed), np.full(len(self.means), np.nan)
        if self.game is None:
            after = self.means.copy()
            after[held] = list(fixed.values())
            return Answer(self.means, after, unknown, unknown)
        # Players with no path to those fixed cannot move, and would show only the noise of sampling.
        reached = self.game.joined[held].any(axis=0)
        after = np.where(reached, self._sample(fixed), self._before)
        quantile = stdtrit(_REPEATS - 1, 1 - LEVEL / 2 / max(reached.sum() - len(held), 1))
        margin = quantile * (after - self._before).std(axis=0, ddof=1) / np.sqrt(_REPEATS)
        expected = after.mean(axis=0)
        expected[held] = list(fixed.values())
        settled = equilibrium_path(self.game, self.means, fixed)[-1]
        return Answer(
            self._before.mean(axis=0), expected, margin, settled.rates if settled.reached else unknown
        )

    @cached_property
    def _before(self) -> Floats:
        return self._sample({})

    def _sample(self, fixed: Mapping[int, float]) -> Floats:
        assert self.game is not None
        rng = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=sorted(fixed)))
        return repeated_mean_rates(self.game, rng, _REPEATS, fixed)
