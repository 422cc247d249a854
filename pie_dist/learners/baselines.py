"""Two guesses that need no payoffs. A learner that cannot beat them has learned nothing of use."""

from abc import ABC, abstractmethod

import numpy as np

from pie_dist.arrays import Floats, Ints
from pie_dist.games.history import MISSING, History
from pie_dist.learners.base import Learner


class Baseline(Learner, ABC):
    @abstractmethod
    def chances(self, history: History, player: int, train: Ints, test: Ints) -> Floats:
        """(test steps, actions): how likely each action is guessed to be."""


class MostFrequent(Baseline):
    """Actions are as likely as they were in the training steps."""

    def chances(self, history: History, player: int, train: Ints, test: Ints) -> Floats:
        return np.tile(history.choices(player, train).mean(axis=0), (len(test), 1))


class LastAction(Baseline):
    """The player repeats its last observed move of the episode."""

    def chances(self, history: History, player: int, train: Ints, test: Ints) -> Floats:
        observed = np.flatnonzero(history.moves[:, player] != MISSING)
        before = observed[np.maximum(np.searchsorted(observed, test) - 1, 0)]
        known = (before < test) & (history.episode[before] == history.episode[test])
        return (history.choices(player, before) & known[:, None]).astype(float)
