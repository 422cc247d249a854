"""A game given by its whole payoff table, as plain data that can be compared, hashed and sent to workers."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pie_dist.arrays import Floats
from pie_dist.errors import InputError
from pie_dist.games.history import Player
from pie_dist.games.stage import numbered_players

_EXAMPLE = "[[[3, 3], [0, 5]], [[5, 0], [1, 1]]]"


@dataclass(frozen=True)
class NormalForm:
    """`values` are the payoffs of `table`, flattened. As text, the game is its `name`."""

    name: str
    players: tuple[str, ...]
    actions: tuple[tuple[str, ...], ...]
    values: tuple[float, ...]

    @classmethod
    def from_table(cls, name: str, table: Floats, players: Sequence[Player]) -> Self:
        """`table` is (players, actions of the first player, …, actions of the last)."""
        if len(players) < 2 or min(table.shape[1:]) < 2:
            raise InputError(f"{name} needs two players or more, each with two actions or more.")
        if not np.isfinite(table).all():
            raise InputError(f"{name} has a payoff that is missing or infinite. Give a number.")
        names, actions = tuple(who.name for who in players), tuple(who.actions for who in players)
        return cls(name, names, actions, tuple(table.ravel().tolist()))

    @classmethod
    def from_cells(cls, cells: Any, name: str = "", players: Sequence[Player] = ()) -> Self:
        """`cells[a][b]…` lists each player's payoff when the first plays a, the second b, and so on."""
        try:
            table = np.moveaxis(np.array(cells, dtype=float), -1, 0)
        except (TypeError, ValueError):
            table = np.empty(0)
        if len(table) != table.ndim - 1 or not table.size:
            raise InputError(
                "These lists are not a payoff table. Nest one level for each player, with rows of equal "
                f"length, and put every player's payoff in each cell, as in {_EXAMPLE}."
            )
        shape = table.shape[1:]
        name = name or f"{'x'.join(map(str, shape))}-{zlib.crc32(table.tobytes()):08x}"
        return cls.from_table(name, table, players or numbered_players(shape))

    @property
    def table(self) -> Floats:
        return np.reshape(self.values, (len(self.players), *map(len, self.actions)))

    def __str__(self) -> str:
        return self.name


def lists_games(value: Any) -> bool:
    """Whether `value` is a list of games, as on a sweep's axis, and not one game's nested lists.

    A game of n players has n levels above cells of n payoffs, so a list of such games has n + 1.
    """
    if not isinstance(value, list) or not value:
        return False
    cell, levels = value, 0
    while cell and isinstance(cell[0], list):
        cell, levels = cell[0], levels + 1
    return any(isinstance(each, str | NormalForm) for each in value) or levels == len(cell) + 1 > 2
