"""The state of a player who knows the others' present rates."""

from dataclasses import dataclass

import numpy as np

from pie_dist.arrays import Flags, Ints
from pie_dist.errors import Inapplicable
from pie_dist.games.history import MISSING, History
from pie_dist.games.stage import joint_actions
from pie_dist.games.states.base import OverSituations, States, empty_states


@dataclass(frozen=True)
class Rates(OverSituations):
    """The distribution of the others' joint moves, if each takes its second action at its rate in this step."""

    def _known(self, history: History, player: int) -> Flags:
        if history.rates is None:
            raise Inapplicable("These data hold no rates. Use the state 'beliefs' or 'history'.")
        return np.isfinite(np.delete(history.rates, player, axis=1).sum(axis=1))

    def _rows(self, history: History, player: int, steps: Ints, train: Ints) -> States:
        assert history.rates is not None
        n_others = len(history.players) - 1
        # Any situation can occur at these rates, so each has a column, whether it was met or not.
        X = empty_states(max(len(steps), n_others), 2**n_others, "Use fewer players.")[: len(steps)] + 1
        situations = np.insert(joint_actions((2,) * n_others), player, MISSING, axis=1).astype(
            np.int32, order="C"
        )
        for other, rates in enumerate(history.rates[steps].T):
            if other != player:
                X *= np.where(situations[:, other] == 1, rates[:, None], 1 - rates[:, None])
        return States(history, player, self, X, steps, situations)
