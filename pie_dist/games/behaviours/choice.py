"""From what each action is worth to a move: responses, habit, leanings and noise."""

import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from pie_dist.arrays import Floats, Ints
from pie_dist.games.stage import StageGame
from pie_dist.settings import NotNegative, Share


class Choice(NamedTuple):
    """How the players of all episodes choose, as a tuple so that compiled loops can take it.

        score = precision·worth + habit·trace + leaning

    A `quantal` player draws from softmax(score). Any other draws uniformly from the actions whose score is
    within (1 − epsilon) × the greatest worth of the best. `leanings` is (episodes, players, actions), and
    `common_multiple` is a multiple of every player's number of actions.
    """

    quantal: bool
    precision: float
    epsilon: float
    noise: float
    habit: float
    habit_memory: float
    leanings: Floats
    common_multiple: int


@dataclass(frozen=True, kw_only=True)
class Stepwise:
    """The settings of players who choose step by step. Each episode's first step is played at random.

    Attributes:
        noise: the chance of a uniform move in the place of the chosen one.
        habit: what an action gains in log-odds when it is all that the player has been doing. It is
            multiplied by the *trace*, the action's discounted share of the player's own earlier moves.
        habit_memory: the discount of the trace. At 0 only the last move counts.
        leaning: the standard deviation, in log-odds, of each player's taste for each action in an episode.
    """

    noise: Share = 0.0
    habit: Annotated[float, Field(allow_inf_nan=False)] = 0.0
    habit_memory: Share = 0.9
    leaning: NotNegative = 0.0

    def softmax_choice(
        self, game: StageGame, episodes: int, precision: float, rng: np.random.Generator
    ) -> Choice:
        shape = (episodes, len(game.players), max(game.n_actions))
        return Choice(
            quantal=True,
            precision=float(precision),
            epsilon=1.0,
            noise=float(self.noise),
            habit=float(self.habit),
            habit_memory=float(self.habit_memory),
            leanings=rng.normal(0, self.leaning, shape) if self.leaning else np.zeros(shape),
            common_multiple=math.lcm(*game.n_actions),
        )


def add_noise(moves: Ints, n_actions: ArrayLike, noise: float, rng: np.random.Generator) -> None:
    """Replace each of `moves`, whose last axis is the players, by a uniform one with probability `noise`."""
    lapses = rng.random(moves.shape) < noise
    moves[lapses] = rng.integers(np.broadcast_to(n_actions, moves.shape)[lapses])
