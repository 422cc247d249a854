"""A game as the learners meet it: a history, and the truth to score against where it is known."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import numpy as np

from pie_dist.arrays import Floats, Ints
from pie_dist.errors import InputError
from pie_dist.games.history import History
from pie_dist.games.stage import StageGame

StateName = Literal["given", "beliefs", "history"]
PayoffTable = Callable[[int, Ints], Floats]
"""(player, situations) → (actions, situations). A situation is a row of moves; the player's own is unused."""

MAX_GAME_VALUES = 500_000_000
"""The most numbers (4 GB) in one game's states."""


@dataclass(frozen=True, eq=False)
class Truth:
    """What generated the play. Only scoring reads it.

    Attributes:
        coef: (players, actions, features), payoff vectors over given states.
        table: the payoff table of a tabular game.
        transfer: (players, players), where [j, i] is the probability that j passes a risk to i.
        weights: (features,), the weights of the outcome features.
    """

    coef: Floats | None = None
    table: PayoffTable | None = None
    transfer: Floats | None = None
    weights: Floats | None = None


@dataclass(frozen=True, eq=False)
class Game:
    """A history, with the state that its players are taken to respond to.

    `held_out` counts the last steps, which are kept for scoring. Without it, scoring chooses them.
    """

    history: History
    state: StateName | Literal["rates"]
    truth: Truth | None = None
    held_out: int | None = None


@dataclass(frozen=True, eq=False)
class Group:
    """The game of the rows that share the values in `by`, with notes on how they were read.

    Subjects in roles give a group for each role, one after another. `role` then names the last key of `by`.
    """

    by: dict[str, str | int | float]
    game: Game
    notes: tuple[str, ...] = ()
    role: str | None = field(default=None, kw_only=True)


class Family(Protocol):
    """A kind of game that plays itself. Its constructor's arguments are settings of a spec's `games` block.

    The constructor raises `InputError` for a game past the family's limits. A family may also have
    `n_values`, about how many numbers one game and its states hold, from which tasks declare their memory;
    `given_states = True`, which tells a sweep that α plays no part; and `player_names`.
    """

    @property
    def players(self) -> int: ...

    def generate(self, rng: np.random.Generator) -> Game: ...


class PayoffFamily(Protocol):
    """A kind of game that any behaviour can play. It may be a `Family` too.

    `actions` counts each player's actions, so that a game too large is refused before it is drawn. It may
    also have `player_names`, and `n_payoffs`, about how many numbers its stage game holds.
    """

    @property
    def players(self) -> int: ...

    @property
    def actions(self) -> int | tuple[int, ...]: ...

    def draw_payoffs(self, rng: np.random.Generator) -> StageGame: ...


class Behaviour(Protocol):
    """How players choose. Its constructor's arguments are settings of a spec's `games` block.

    It may also have a method `n_values(n_actions, episodes)`, which says about how many numbers it holds
    while it plays, and raises `InputError` for a game past its limits.
    """

    def play(self, game: StageGame, episodes: int, length: int, rng: np.random.Generator) -> Ints:
        """(episodes, length, players): the moves. The payoffs of `game` lie between 0 and 1."""


def check_size(n_values: int, remedy: str) -> None:
    if n_values > MAX_GAME_VALUES:
        raise InputError(
            f"One game would hold {n_values:,} numbers; the limit is {MAX_GAME_VALUES:,}. {remedy}"
        )


def n_steps(fields: Mapping[Any, Any]) -> int:
    """The steps to learn from, as far as a scenario's fields tell."""
    counts = {name: value for name, value in fields.items() if isinstance(value, int)}
    return counts.get("length", counts.get("episodes", 1) * counts.get("episode_length", 1))
