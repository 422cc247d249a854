"""The stage game: who is paid what for one joint move. Families draw it, and behaviours play it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from pie_dist.arrays import Floats, Ints
from pie_dist.errors import InputError
from pie_dist.games.history import Player


class Terms(NamedTuple):
    """Payoffs as the mean of terms, each of which depends on the moves of a few players.

    That keeps a game of many players small. Term k pays player i for action a

        values[starts[i, k] + strides[i, k] · moves[watched[i, k]] + a]

    It is a tuple of arrays so that compiled loops can take it.
    """

    values: Floats
    starts: Ints
    watched: Ints
    strides: Ints
    n_actions: Ints

    @classmethod
    def of(cls, tables: Sequence[Floats], watched: Ints) -> Self:
        """`watched` is (players, terms, players watched), and `tables[i]` is (terms, their moves…, actions).

        A table with one axis for several watched players is indexed by the sum of their moves.
        """
        watched = np.array(watched, dtype=np.int64, order="C")
        sizes = np.repeat([table[0].size for table in tables], watched.shape[1])
        starts = (np.cumsum(sizes) - sizes).reshape(watched.shape[:2])
        strides = np.empty_like(watched)
        for i, table in enumerate(tables):
            strides[i] = np.cumprod(table.shape[:1:-1])[::-1]
        values = np.concatenate([table.ravel() for table in tables], dtype=float)
        return cls(values, starts, watched, strides, np.array([table.shape[-1] for table in tables]))


@dataclass(frozen=True, eq=False)
class StageGame:
    """A game in which all players move at once.

    Attributes:
        scaled: the payoffs are already on the scale from 0 to 1 that behaviours expect.
        features: as in `History`.
        weights, transfer: as in `Truth`.
    """

    players: tuple[Player, ...]
    terms: Terms
    scaled: bool = False
    features: Floats | None = None
    weights: Floats | None = None
    transfer: Floats | None = None

    @classmethod
    def from_table(cls, table: ArrayLike, players: Sequence[Player] | None = None) -> Self:
        """`table` is (players, actions of the first player, …, actions of the last)."""
        table = np.asarray(table, dtype=float)
        if table.ndim < 3 or len(table) != table.ndim - 1 or not np.isfinite(table).all():
            raise InputError(
                f"A table of shape {table.shape} is not a game of two players or more. Give finite payoffs as "
                "(players, actions of the first player, …, actions of the last)."
            )
        own_last = [np.moveaxis(own, i, -1)[None] for i, own in enumerate(table)]
        terms = Terms.of(own_last, others(len(table))[:, None])
        return cls(tuple(players or numbered_players(table.shape[1:])), terms)

    @property
    def n_actions(self) -> tuple[int, ...]:
        return tuple(self.terms.n_actions.tolist())

    def payoffs(self, player: int, situations: Ints) -> Floats:
        """(actions, situations): what each action pays `player`, where a situation is a row of moves."""
        values, starts, watched, strides, n_actions = self.terms
        firsts = starts[player] + (situations[:, watched[player]] * strides[player]).sum(axis=2)
        return values[firsts[..., None] + np.arange(n_actions[player])].mean(axis=1).T

    def table(self) -> Floats:
        """(players, actions of the first player, …, actions of the last). Only for a game small enough."""
        joint = joint_actions(self.n_actions)
        paid = [self.payoffs(i, joint)[own, np.arange(len(joint))] for i, own in enumerate(joint.T)]
        return np.reshape(paid, (len(paid), *self.n_actions))

    def rescaled(self) -> Self:
        """The game with each player's least payoff at 0 and its greatest at 1. Equal payoffs all become 0."""
        if self.scaled:
            return self
        by_player = np.split(self.terms.values, self.terms.starts[1:, 0])
        values = np.concatenate([(own - own.min()) / (np.ptp(own) or 1.0) for own in by_player])
        return replace(self, terms=self.terms._replace(values=values), scaled=True)


def numbered_players(n_actions: Sequence[int]) -> tuple[Player, ...]:
    """Players p1, p2, … with actions a1, a2, …"""
    return tuple(
        Player(name, numbered("a", count))
        for name, count in zip(numbered("p", len(n_actions)), n_actions, strict=True)
    )


def numbered(prefix: str, count: int) -> tuple[str, ...]:
    return tuple(f"{prefix}{k + 1}" for k in range(count))


def others(n_players: int) -> Ints:
    """(players, players − 1): everyone else, for each player."""
    return np.nonzero(~np.eye(n_players, dtype=bool))[1].reshape(n_players, -1)


def joint_actions(n_actions: Sequence[int]) -> Ints:
    """(joint actions, players), with the last player's action varying fastest."""
    return np.indices(n_actions).reshape(len(n_actions), -1).T
