"""Fictitious play, with a discounted past."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pie_dist.arrays import Ints
from pie_dist.errors import InputError
from pie_dist.games.behaviours.choice import Choice, Stepwise
from pie_dist.games.stage import StageGame
from pie_dist.games.states.base import DEFAULT_ALPHA
from pie_dist.settings import NotNegative, PositiveShare, Share


@dataclass(frozen=True, kw_only=True)
class BeliefBased(Stepwise):
    """Players respond to the `true_alpha`-discounted distribution of the others' joint moves.

    With `response="best"` a player draws uniformly from the actions that pay at least `true_epsilon` times
    the best, and habit and leanings, divided by `precision`, are added to the payoffs. With `"quantal"` it
    draws from softmax(`precision` × payoffs + habit + leanings).
    """

    true_alpha: Share = DEFAULT_ALPHA
    true_epsilon: PositiveShare = 1.0
    response: Literal["best", "quantal"] = "best"
    precision: NotNegative = 10.0

    def __post_init__(self) -> None:
        if self.response == "best" and (self.habit or self.leaning) and not self.precision:
            raise InputError(
                "precision: best responders divide habit and leaning by it, so it cannot be 0. Raise it."
            )

    def play(self, game: StageGame, episodes: int, length: int, rng: np.random.Generator) -> Ints:
        from pie_dist.games.behaviours.kernels import play_by_attractions

        # Expected payoffs are linear in beliefs, so discounting the payoffs spares enumerating situations.
        choice = self._choice(game, episodes, rng)
        return play_by_attractions(game.terms, float(self.true_alpha), self._delta, choice, length, rng)

    @property
    def _delta(self) -> float:
        """The weight of what an action that was not played would have paid."""
        return 1.0

    def _choice(self, game: StageGame, episodes: int, rng: np.random.Generator) -> Choice:
        choice = self.softmax_choice(game, episodes, self.precision, rng)
        if self.response == "quantal":
            return choice
        unit = self.precision or 1.0
        return choice._replace(
            quantal=False,
            precision=1.0,
            epsilon=float(self.true_epsilon),
            habit=choice.habit / unit,
            leanings=choice.leanings / unit,
        )
