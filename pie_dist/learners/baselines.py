"""Two guesses that need no payoffs. A learner that cannot beat them has learned nothing of use."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from pie_dist.arrays import Flags, Floats, Ints
from pie_dist.games.history import MISSING
from pie_dist.learners.model import Fitted, Model, Training


class Baseline(Model):
    @abstractmethod
    def guesses(self, training: Training, player: int, steps: Ints) -> Floats:
        """(steps, actions): how strongly each action is guessed, from 0 to 1."""

    def cues(self, training: Training, player: int, steps: Ints) -> Ints:
        """What the guess rests on, as a code for each step, or for each step and simultaneous action."""
        return np.zeros((len(steps), 1), dtype=int)

    def fit(self, training: Training, players: Sequence[int]) -> list[Fitted]:
        every_action = (np.ones(len(training.history.players[i].actions), dtype=bool) for i in players)
        guesses = (_Guess(training, *each, learner=self) for each in zip(players, every_action, strict=True))
        return [training.refusal(guess.player) or guess for guess in guesses]


class _Guess(Fitted):
    def payoffs(self, steps: Ints) -> Floats:
        return self.learner.guesses(self.training, self.player, steps)

    def taken(self, steps: Ints) -> Flags:
        return self.payoffs(steps) > 0.5

    def probabilities(self, steps: Ints) -> Floats:
        """The training's shares after the same cue, with one more step that is like them all."""
        training, player = self.training, self.player
        seen = training.state.steps(training.history, player, training.steps)
        choices, cues = training.history.choices(player, seen), self.learner.cues(training, player, seen)
        n_options = 2 if training.history.players[player].simultaneous else choices.shape[1]
        usual = (choices.sum(axis=0) + 1 / n_options) / (len(seen) + 1)
        asked, actions = self.learner.cues(training, player, steps), np.arange(choices.shape[1])
        taken, counts = np.zeros((2, max(cues.max(), asked.max(initial=0)) + 1, len(actions)))
        np.add.at(taken, (cues, actions), choices)
        np.add.at(counts, (cues, actions), 1)
        return ((taken + usual) / (counts + 1))[asked, actions]


class MostFrequent(Baseline):
    """Actions are as likely as they were in the training steps."""

    def guesses(self, training: Training, player: int, steps: Ints) -> Floats:
        seen = training.state.steps(training.history, player, training.steps)
        return np.tile(training.history.choices(player, seen).mean(axis=0), (len(steps), 1))


class LastAction(Baseline):
    """The player repeats its last observed move of the episode."""

    def cues(self, training: Training, player: int, steps: Ints) -> Ints:
        last = self.guesses(training, player, steps).astype(int)
        if training.history.players[player].simultaneous:
            return last
        return last @ np.arange(1, last.shape[1] + 1)[:, None]

    def guesses(self, training: Training, player: int, steps: Ints) -> Floats:
        history = training.history
        observed = np.flatnonzero(history.moves[:, player] != MISSING)
        before = observed[np.maximum(np.searchsorted(observed, steps) - 1, 0)]
        known = (before < steps) & (history.episode[before] == history.episode[steps])
        return (history.choices(player, before) & known[:, None]).astype(float)
