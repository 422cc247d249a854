"""What a metric is given: one player's fitted model, beside the held-out steps and the truth."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pie_dist.arrays import Flags, Floats, Ints
from pie_dist.games.game import Game
from pie_dist.games.states.situations import situations_met
from pie_dist.learners.model import Fitted

MAX_SITUATIONS = 2048
"""Larger payoff tables are compared with the truth on this many situations, the same for every learner."""


class NotFinite(ValueError):
    """A model's payoffs hold NaN or infinity."""


@dataclass(frozen=True, eq=False)
class Fit:
    """`steps` are the player's held-out steps. An action that is not identified pays −∞, and so ranks last."""

    model: Fitted
    game: Game
    steps: Ints

    @property
    def player(self) -> int:
        return self.model.player

    @cached_property
    def choices(self) -> Flags:
        """(steps, actions): those that were taken."""
        return self.game.history.choices(self.player, self.steps)

    @cached_property
    def payoffs(self) -> Floats | None:
        """(steps, actions): the learned payoffs, if the model has any for these steps."""
        payoffs = self.model.payoffs(self.steps) if len(self.steps) else None
        return None if payoffs is None else self._checked(payoffs)

    @cached_property
    def taken(self) -> Flags | None:
        """(steps, actions): the predicted actions, for a player who can take several at once."""
        return self.model.taken(self.steps) if self.game.history.players[self.player].simultaneous else None

    @cached_property
    def beside_truth(self) -> tuple[Floats, Floats] | None:
        """The true and the learned payoffs, each (situations or the features of given states, actions)."""
        truth, model = self.game.truth, self.model
        if truth is not None and truth.coef is not None and self.game.state == "given":
            linear = model.coefficients()
            return (
                None
                if linear is None
                else (truth.coef[self.player].T, self._checked(linear.values[:, :-1].T))
            )
        if truth is None or truth.table is None:
            return None
        met, _ = situations_met(self.game.history, self.player, model.training.steps)
        situations = met[np.linspace(0, len(met) - 1, min(len(met), MAX_SITUATIONS), dtype=int)]
        table = model.table(situations) if len(met) else None
        return None if table is None else (truth.table(self.player, situations).T, self._checked(table.T))

    def _checked(self, payoffs: Floats) -> Floats:
        if not np.isfinite(payoffs[:, self.model.identified]).all():
            raise NotFinite("Some of the learner's payoffs are NaN or infinite, so it has no scores.")
        return np.ascontiguousarray(np.where(self.model.identified, payoffs, -np.inf))
