"""The synthetic games of PIE's section 5."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from pie_dist.arrays import Floats, Ints
from pie_dist.games.behaviours.choice import add_noise
from pie_dist.games.game import Game, Truth, check_size
from pie_dist.games.history import History
from pie_dist.settings import Count, Several, Share


@dataclass(frozen=True)
class Linear:
    """Payoffs are linear in a state that is drawn afresh at each step.

    Payoff vectors and states are uniformly directed positive unit vectors of dimension players × actions.
    Each player takes its best action, or with probability `noise` a uniform one. `held_out` steps come on
    top of the `length` steps to learn from.
    """

    players: Count = 3
    actions: Several = 3
    length: Count = 1000
    noise: Share = 0.0
    held_out: Count = 500

    given_states: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_size(self.n_values, "Lower players, actions or length.")

    @property
    def n_values(self) -> int:
        dimension = self.players * self.actions
        return (self.length + self.held_out + dimension) * dimension

    def generate(self, rng: np.random.Generator) -> Game:
        n_steps, dimension = self.length + self.held_out, self.players * self.actions
        coef = _positive_directions(rng, (self.players, self.actions, dimension))
        given = _positive_directions(rng, (n_steps, dimension))
        moves = np.concatenate([self._best_responses(coef, block) for block in _blocks(given)])
        add_noise(moves, self.actions, self.noise, rng)
        history = replace(History.from_moves(moves, self.actions), given=given, independent=True)
        return Game(history, "given", Truth(coef=coef), self.held_out)

    def _best_responses(self, coef: Floats, states: Floats) -> Ints:
        payoffs = states @ coef.reshape(-1, states.shape[1]).T
        return payoffs.reshape(len(states), self.players, self.actions).argmax(axis=2).astype(np.int32)


def _positive_directions(rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    vectors = np.empty(shape)
    for block in _blocks(vectors):
        np.abs(rng.standard_normal(out=block), out=block)
        block /= np.sqrt(np.einsum("...j,...j", block, block))[..., None]
    return vectors


def _blocks(array: Floats) -> list[Floats]:
    """Views that are small enough to stay in the processor's cache."""
    return np.array_split(array, len(array) // 2048 + 1)
