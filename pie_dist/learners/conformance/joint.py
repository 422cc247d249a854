"""The checks for a learner of all players' payoffs, from a history."""

import pickle
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pie_dist.arrays import Floats
from pie_dist.games.history import History
from pie_dist.learners.base import ShardedLearner
from pie_dist.learners.conformance.common import (
    Check,
    CommonChecks,
    require,
    require_numbers,
    same,
    unfitted_copy,
)

# In the easy game each of three players has a dominant action, from which it strays now and then.
DOMINANT = np.array([1, 0, 1])
SITUATIONS = np.array(list(product((0, 1), repeat=3)), dtype=np.int32)


class JointChecks(CommonChecks):
    methods = ("fit_history", "payoff_table", "held_out_metrics")

    def data(self, seed: int) -> History:
        rng = np.random.default_rng(seed)
        rates = np.abs(DOMINANT - rng.uniform(0.0, 0.2, (200, 3)))
        return replace(History.from_moves(rng.random(rates.shape) < rates, 2), rates=rates)

    def arrays(self, data: Any) -> list[NDArray[Any]]:
        return [data.moves, data.rates, data.episode, data.clock]

    def fit(self, learner: Any, data: Any) -> Any:
        return learner.fit_history(data)

    def payoffs(self, model: Any) -> Floats:
        return np.array([model.payoff_table(player, SITUATIONS.copy()) for player in range(3)])

    @property
    def checks(self) -> list[Check]:
        return [*super().checks, self.tables, self.recovery, self.held_out, self.shards, self.degenerate]

    def tables(self, learner: Any) -> None:
        """`payoff_table` is (actions, situations), and does not read the player's own move."""
        learner.fit_history(self.data(0))
        for player, table in enumerate(self.payoffs(learner)):
            require(table.shape == (2, 8), f"For 2 actions and 8 situations, the shape is {table.shape}.")
            blanked = learner.payoff_table(player, np.where(np.arange(3) == player, -1, SITUATIONS))
            require(same(blanked, table), "The player's own move changes its table.")

    def recovery(self, learner: Any) -> None:
        """Where each player nearly always takes one action, that action pays most against the others'."""
        self._fit_easy_game(learner)
        for player, action in enumerate(DOMINANT):
            payoffs = learner.payoff_table(player, DOMINANT[None].copy())[:, 0]
            pays_most = payoffs[action] > payoffs[1 - action]
            require(pays_most, f"Player {player} takes {action}, but gets {payoffs}.")

    def held_out(self, learner: Any) -> None:
        """`held_out_metrics` gives named numbers, and leaves the fit as it was."""
        learner.fit_history(self.data(0))
        before = self.payoffs(learner)
        require_numbers(learner.held_out_metrics(self.data(1)), "held_out_metrics")
        require(same(self.payoffs(learner), before), "Scoring changed the payoffs.")

    def shards(self, learner: Any) -> None:
        """Shares made by separate copies, and pickled, join into the fit that one process makes."""
        if not isinstance(learner, ShardedLearner):
            return
        history, whole = self.data(0), unfitted_copy(learner)
        parts = [unfitted_copy(learner).fit_player(history, player) for player in history.learned]
        learner.join(history, pickle.loads(pickle.dumps(parts)))
        whole.fit_history(history)
        require(same(self.payoffs(learner), self.payoffs(whole)), "The joined fit differs.")

    def degenerate(self, learner: Any) -> None:
        """Scant data give a status and a reason, or raise `Inapplicable`. They never crash a fit."""
        history = self.data(0)
        constant = replace(history, moves=np.zeros_like(history.moves), rates=np.zeros(history.moves.shape))
        for name, data in {"two steps": history.take(np.arange(2)), "constant play": constant}.items():
            model = unfitted_copy(learner)
            if not self._try_fit(model, data, name):
                continue
            require(hasattr(model, "status_"), "The fit sets no status_.")
            if self._status(model, name) == "ok":
                require(data is not constant, "status_ is 'ok' though every player always does the same.")
                require(np.isfinite(self.payoffs(model)).all(), f"An ok fit on {name} has no finite payoffs.")
