"""What the players did, step by step.

Axis order is (steps, players) throughout. A *move* is a player's code for one step: the index of an action,
the index of a combination of simultaneous actions, or `MISSING`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pie_dist.arrays import Flags, Floats, Ints, rows_of
from pie_dist.errors import InputError, suggest

MISSING = -1
MANY_EPISODES = 8
_BLOCKS = 24
UNHASHED_AT_DEFAULT = {"unhashed_at_default": True}
"""Metadata of a field that stored results may not know of, so that at its default it makes none stale."""


@dataclass(frozen=True, eq=False)
class Player:
    """A player's name and actions.

    `combinations` (moves, actions) says which actions each move takes, for a player who can take several
    at once, or none.
    """

    name: str
    actions: tuple[str, ...]
    combinations: Flags | None = None

    @property
    def simultaneous(self) -> bool:
        return self.combinations is not None

    @cached_property
    def taken(self) -> Flags:
        """(moves + 1, actions): the actions in each move. The last row, that of `MISSING`, is empty."""
        known = np.eye(len(self.actions), dtype=bool) if self.combinations is None else self.combinations
        return np.vstack([known, np.zeros(len(self.actions), dtype=bool)])

    def label(self, move: int) -> str:
        """A move in the user's words."""
        return self.name_of(self.taken[move])

    def name_of(self, taken: Flags) -> str:
        return "+".join(self.actions[a] for a in np.flatnonzero(taken)) or "(none)"


@dataclass(frozen=True, eq=False)
class History:
    """Steps of play, ordered by episode and then by time.

    Attributes:
        moves: (steps, players).
        episode: (steps,), not decreasing. States restart at each episode.
        clock: (steps,), whole time steps, increasing within an episode. A jump is a gap in the record, and
            the past is discounted across it.
        environment: (steps, variables), unscaled, NaN where unknown.
        given: (steps, features), states supplied with the data.
        rates: (steps, players), each player's probability of its second action, NaN where unknown.
        features: (players, actions of player 0, …, actions of the last player, features), the outcome
            features of each joint action.
        independent: no step depends on an earlier one, so any steps may be held out.
        pooled: player 0 stands for all subjects, or all in one role, and the other players for the rest of
            their group, one for each role in it. Only player 0 is learned, and its state holds none of its
            own moves.
        pool: (steps, columns), what a rematched subject might have met: the share of each action at that
            moment among all whom it ever meets, weighted by how often. Each other player has a block, with a
            column for each action of its role. NaN where none has a known move, and None unless subjects
            are rematched.
        order: each player's turn within a step, from 0. Empty if all move at once.
    """

    players: tuple[Player, ...]
    moves: Ints
    episode: Ints
    clock: Ints
    environment: Floats | None = None
    environment_names: tuple[str, ...] = ()
    given: Floats | None = None
    rates: Floats | None = None
    features: Floats | None = None
    independent: bool = False
    pooled: bool = False
    pool: Floats | None = field(default=None, metadata=UNHASHED_AT_DEFAULT)
    order: tuple[int, ...] = field(default=(), metadata=UNHASHED_AT_DEFAULT)

    @classmethod
    def from_moves(
        cls, moves: ArrayLike, n_actions: int | Sequence[int], episode_length: int | None = None
    ) -> Self:
        """A history without gaps, of players p1, p2, … with actions a1, a2, … and equal episodes."""
        codes = np.ascontiguousarray(moves, dtype=np.int32)
        n_steps, n_players = codes.shape
        players = tuple(
            Player(f"p{i + 1}", tuple(f"a{a + 1}" for a in range(count)))
            for i, count in enumerate(np.broadcast_to(n_actions, n_players))
        )
        episode, clock = np.divmod(np.arange(n_steps), episode_length or n_steps)
        return cls(players, codes, episode, clock)

    @classmethod
    def from_rates(cls, rates: Floats, names: Sequence[str]) -> Self:
        """Rate profiles alone: no move was observed."""
        players = tuple(Player(name, ("abstain", "invest")) for name in names)
        unseen = cls.from_moves(np.full(rates.shape, MISSING), 2)
        return replace(unseen, players=players, rates=rates)

    def __len__(self) -> int:
        return len(self.moves)

    @property
    def learned(self) -> range:
        """The players whose payoffs are to be learned."""
        return range(1 if self.pooled else len(self.players))

    @property
    def starts(self) -> Flags:
        """(steps,): whether each step is the first of its episode."""
        return np.diff(self.episode, prepend=self.episode[:1] - 1) != 0

    def sees(self, player: int) -> Flags:
        """(players,): whose move of the same step `player` knows when it moves."""
        turns = np.array(self.order or [0] * len(self.players))
        return turns < turns[player]

    def sees_all(self, player: int) -> bool:
        """Whether `player` moves alone and last, and so knows the situation that it is in."""
        return 0 < int(self.sees(player).sum()) == len(self.players) - 1

    def sees_only_some(self, player: int) -> bool:
        return bool(self.sees(player).any()) and not self.sees_all(player)

    def index(self, player: int | str) -> int:
        """The position of a player given by name or position."""
        if not isinstance(player, str):
            return player
        names = [each.name for each in self.players]
        if player not in names:
            raise InputError(f"There is no player '{player}'. {suggest(player, names)}")
        return names.index(player)

    def choices(self, player: int, steps: Ints) -> Flags:
        """(steps, actions): the actions that `player` took."""
        return self.players[player].taken[self.moves[steps, player]]

    def clusters(self, steps: Ints) -> Ints:
        """Runs of these increasing steps that depend little on each other, numbered from 0.

        They are the episodes if there are many, and otherwise equal blocks.
        """
        episodes = np.cumsum(np.diff(self.episode[steps], prepend=self.episode[steps[:1]]) != 0)
        if len(steps) and episodes[-1] + 1 >= MANY_EPISODES:
            return episodes
        return np.arange(len(steps)) * min(_BLOCKS, len(steps)) // max(len(steps), 1)

    def mask(self, steps: Ints) -> Flags:
        """(steps,): whether each step is among these."""
        return np.bincount(steps, minlength=len(self)) > 0

    def take(self, steps: ArrayLike) -> Self:
        """These steps, by number or by a mask, in the order given and with any repeats."""
        rows = np.arange(len(self))[np.asarray(steps, dtype=None if np.size(steps) else int)]
        by_step = ("moves", "episode", "clock", "environment", "given", "rates", "pool")
        present = {name: array for name in by_step if (array := getattr(self, name)) is not None}
        return replace(self, **{name: rows_of(array, rows) for name, array in present.items()})  # type: ignore[arg-type]
