"""Two guesses that need no payoffs. A learner that cannot beat them has learned nothing of use."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from pie_dist.arrays import Flags, Floats, Ints
from pie_dist.games.history import MISSING
from pie_dist.learners.model import Fitted, Model, Training


class Baseline(Model):
    @abstractmethod
    def chances(self, training: Training, player: int, steps: Ints) -> Floats:
        """(steps, actions): how likely each action is guessed to be."""

    def fit(self, training: Training, players: Sequence[int]) -> list[Fitted]:
        every_action = (np.ones(len(training.history.players[i].actions), dtype=bool) for i in players)
        guesses = (_Guess(training, *each, learner=self) for each in zip(players, every_action, strict=True))
        return [training.refusal(guess.player) or guess for guess in guesses]


class _Guess(Fitted):
    def payoffs(self, steps: Ints) -> Floats:
        return self.learner.chances(self.training, self.player, steps)

    def taken(self, steps: Ints) -> Flags:
        return self.payoffs(steps) > 0.5


class MostFrequent(Baseline):
    """Actions are as likely as they were in the training steps."""

    def chances(self, training: Training, player: int, steps: Ints) -> Floats:
        seen = training.state.steps(training.history, player, training.steps)
        return np.tile(training.history.choices(player, seen).mean(axis=0), (len(steps), 1))


class LastAction(Baseline):
    """The player repeats its last observed move of the episode."""

    def chances(self, training: Training, player: int, steps: Ints) -> Floats:
        history = training.history
        observed = np.flatnonzero(history.moves[:, player] != MISSING)
        before = observed[np.maximum(np.searchsorted(observed, steps) - 1, 0)]
        known = (before < steps) & (history.episode[before] == history.episode[steps])
        return (history.choices(player, before) & known[:, None]).astype(float)
