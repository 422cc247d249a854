"""The state of a player who knows the others' present rates."""

from dataclasses import dataclass

import numpy as np

from pie_dist.arrays import Flags, Ints
from pie_dist.errors import Inapplicable
from pie_dist.games.history import History
from pie_dist.games.states.base import OverSituations, States, empty_states
from pie_dist.games.states.situations import situations_met


@dataclass(frozen=True)
class Rates(OverSituations):
    """The distribution of the others' joint moves, if each takes its second action at its rate in this step."""

    def _known(self, history: History, player: int) -> Flags:
        if history.rates is None:
            raise Inapplicable("These data hold no rates. Use the state 'beliefs' or 'history'.")
        return np.isfinite(np.delete(history.rates, player, axis=1).sum(axis=1))

    def _rows(self, history: History, player: int, steps: Ints, train: Ints) -> States:
        assert history.rates is not None
        situations, _ = situations_met(history, player, train)
        X = empty_states(len(steps), len(situations), "Use fewer players.") + 1
        for other, rates in enumerate(history.rates[steps].T):
            if other != player:
                X *= np.where(situations[:, other] == 1, rates[:, None], 1 - rates[:, None])
        return States(history, player, self, X, steps, situations)
