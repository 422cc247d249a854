"""The checks for a learner of one player's payoffs from the history itself."""

from typing import Any

import numpy as np

from pie_dist.arrays import Floats
from pie_dist.learners.conformance.common import Check, require
from pie_dist.learners.conformance.joint import DOMINANT, SITUATIONS, JointChecks


class HistoryChecks(JointChecks):
    methods = ("fit", "payoff_table", "learn")

    def fit(self, learner: Any, data: Any) -> Any:
        return learner.fit(data, 0)

    def payoffs(self, model: Any) -> Floats:
        return model.payoff_table(SITUATIONS.copy())

    @property
    def checks(self) -> list[Check]:
        return [each for each in super().checks if each not in (self.tables, self.held_out, self.shards)]

    def recovery(self, learner: Any) -> None:
        """Where the player nearly always takes one action, that action pays most against the others'."""
        self._fit_easy_game(learner)
        payoffs = learner.payoff_table(DOMINANT[None].copy())[:, 0]
        require(np.argmax(payoffs) == DOMINANT[0], f"The player takes {DOMINANT[0]}, but gets {payoffs}.")
