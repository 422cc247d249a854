"""Play at a correlated equilibrium."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from pie_dist.arrays import Ints
from pie_dist.errors import InputError
from pie_dist.games.behaviours.choice import add_noise
from pie_dist.games.equilibria import correlated_equilibrium, draw_joint_actions
from pie_dist.games.stage import StageGame
from pie_dist.games.switches import count_switches
from pie_dist.settings import Share

MAX_GAINS = 10_000_000
"""The most joint actions × switches."""


@dataclass(frozen=True, kw_only=True)
class Correlated:
    """Joint actions are independent draws from the correlated equilibrium of greatest entropy.

    No player could expect to gain more than `slack` by playing one action whenever it would play another.
    With probability `noise` a player's move is then replaced by a uniform one.
    """

    noise: Share = 0.0
    slack: Annotated[float, Field(ge=1e-4, le=1)] = 0.001

    def n_values(self, n_actions: tuple[int, ...], episodes: int) -> int:
        if (n_gains := math.prod(n_actions) * count_switches(n_actions)) > MAX_GAINS:
            raise InputError(
                f"The behaviour 'correlated' weighs every switch of action at every joint action, and this game "
                f"has over {MAX_GAINS:,} such pairs. Use fewer players or actions, or 'regret_matching'."
            )
        return n_gains

    def play(self, game: StageGame, episodes: int, length: int, rng: np.random.Generator) -> Ints:
        moves = draw_joint_actions(correlated_equilibrium(game.table(), self.slack), episodes * length, rng)
        add_noise(moves, game.n_actions, self.noise, rng)
        return moves.reshape(episodes, length, -1)
