"""Repeated games with random payoff tables, played against discounted beliefs."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pie_dist.arrays import Floats, Ints
from pie_dist.games.game import Game, Truth, check_size
from pie_dist.games.history import History
from pie_dist.games.states.base import DEFAULT_ALPHA
from pie_dist.settings import Count, NotNegative, PositiveShare, Several, Share

LARGEST_TABLE = 100_000
"""With more joint actions than this, payoffs are sums over pairs of players."""


@dataclass(frozen=True)
class Matrix:
    """Payoffs are uniform on [0, 1], and players respond to their `true_alpha`-discounted beliefs.

    With `response="best"` a player draws uniformly from the actions that pay at least `true_epsilon` times
    the best. With `"quantal"` it draws from softmax(`precision` × payoffs). With probability `noise`, and at
    each episode's first step, it plays at random. One long run would settle on one action and identify
    nothing, so play comes in short episodes; `held_out_episodes` come on top of `episodes`.
    """

    players: Several = 3
    actions: Several = 3
    episodes: Count = 40
    episode_length: Several = 25
    noise: Share = 0.0
    true_alpha: Share = DEFAULT_ALPHA
    true_epsilon: PositiveShare = 1.0
    response: Literal["best", "quantal"] = "best"
    precision: NotNegative = 10.0
    held_out_episodes: Count = 20
    state: Literal["beliefs", "history"] = "beliefs"

    def __post_init__(self) -> None:
        check_size(self.n_values, "Lower players, actions or episodes, or use the state 'history'.")

    @property
    def n_values(self) -> int:
        n_steps = (self.episodes + self.held_out_episodes) * self.episode_length
        situations = min(self.actions ** min(self.players - 1, 64), n_steps)
        dimension = self.players * self.actions
        return n_steps * max(dimension, situations if self.state == "beliefs" else 0) + dimension**2

    def generate(self, rng: np.random.Generator) -> Game:
        payoffs = self._draw_payoffs(rng)
        shape = (self.episodes + self.held_out_episodes, self.players)
        moves = np.empty((shape[0], self.episode_length, self.players), dtype=np.int32)
        # Expected payoffs are linear in beliefs, so discounting them spares enumerating situations.
        expected, weight = np.zeros((*shape, self.actions)), 0.0
        for step in range(self.episode_length):
            at_random = rng.random(shape) < (self.noise if step else 1.0)
            moves[:, step] = np.where(
                at_random, rng.integers(self.actions, size=shape), self._respond(expected, rng)
            )
            latest = np.stack([payoffs(i, moves[:, step]).T for i in range(self.players)], axis=1)
            weight = self.true_alpha * weight + 1
            expected += (latest - expected) / weight
        history = History.from_moves(moves.reshape(-1, self.players), self.actions, self.episode_length)
        return Game(history, self.state, Truth(table=payoffs), self.held_out_episodes * self.episode_length)

    def _draw_payoffs(self, rng: np.random.Generator) -> "WholeTable | PairwiseTable":
        if self.players * math.log(self.actions) <= math.log(LARGEST_TABLE):
            return WholeTable(rng.random((self.players, self.actions) + (self.actions,) * (self.players - 1)))
        return PairwiseTable(rng.random((self.players, self.players, self.actions, self.actions)))

    def _respond(self, expected: Floats, rng: np.random.Generator) -> Ints:
        if self.response == "quantal":
            return np.argmax(self.precision * expected + rng.gumbel(size=expected.shape), axis=-1)
        good_enough = expected >= self.true_epsilon * expected.max(axis=-1, keepdims=True)
        return np.argmax(good_enough + rng.random(expected.shape), axis=-1)


@dataclass(frozen=True, eq=False)
class WholeTable:
    """`values[i, a, …]` pays player i for action a, against the others' actions in order."""

    values: Floats

    def __call__(self, player: int, situations: Ints) -> Floats:
        return self.values[player][:, *np.delete(situations, player, axis=1).T]


@dataclass(frozen=True, eq=False)
class PairwiseTable:
    """Player i's payoff for action a is the mean over the others j of `values[i, j, b_j, a]`."""

    values: Floats

    def __call__(self, player: int, situations: Ints) -> Floats:
        others = np.delete(np.arange(len(self.values)), player)
        return self.values[player, others, situations[:, others]].mean(axis=1).T
