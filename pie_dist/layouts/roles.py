"""The roles that subjects have within their groups."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pie_dist.arrays import Flags, Ints
from pie_dist.errors import InputError
from pie_dist.games.history import MISSING, Player
from pie_dist.layouts.options import HistoryOptions
from pie_dist.layouts.selection import Key, combined, grouping
from pie_dist.tables.column import Column, Labels
from pie_dist.tables.table import Table

MAX_ROLES = 20
MAX_ODD_SHARE = 0.2
"""With more rows than this in groups of another size or mix, the table mixes games and has not just lost rows."""


@dataclass(frozen=True, eq=False)
class Roles:
    """Each role as a player, whose actions are those that it takes anywhere in the table.

    Attributes:
        column: where the roles are written. Without one, all subjects share a single role.
        keys: each role's value under the column's name.
        codes: each row's role.
        moves: each row's move, among its own role's actions.
    """

    column: Column | None
    players: tuple[Player, ...]
    keys: list[Key]
    codes: Ints
    moves: Ints

    @classmethod
    def of(cls, table: Table, options: HistoryOptions, actions: Labels, sole_name: str) -> Self:
        if not options.role:
            sole = Player(sole_name, actions.names)
            return cls(None, (sole,), [{}], np.zeros(len(table), dtype=int), actions.codes)
        p, column = options.prefix, table.column(options.role, "role")
        if column.name in [each.name for each in table.columns(options.by, "by")]:
            raise InputError(
                f"{p}by: '{column.name}' is the role, which would part the members of a group. Leave it out: "
                f"{p}role gives each role its own analysis."
            )
        roles = grouping(table, [column.name], "role")
        if len(roles.keys) > MAX_ROLES:
            raise InputError(
                f"{p}role: column '{column.name}' of {table.origin.name} holds {len(roles.keys):,} roles; the "
                f"limit is {MAX_ROLES}. Name the column of parts played in a group, such as buyer and seller."
            )
        players, moves = [], np.full(len(table), MISSING, dtype=np.int32)
        for key, rows in roles:
            name, known = str(key[column.name]), rows[actions.codes[rows] != MISSING]
            if not len(known):
                raise column.error(
                    rows[0],
                    f"every move of the role '{name}' is missing. Put all roles' moves in the column of "
                    f"{p}action, or leave the role out with {p}where.",
                )
            taken, moves[known] = np.unique(actions.codes[known], return_inverse=True)
            players.append(Player(name, tuple(actions.names[code] for code in taken)))
        return cls(column, tuple(players), roles.keys, roles.codes, moves)

    def usual_mix(self, rows: Ints, meeting: Ints) -> tuple[Ints, Flags]:
        """How many of each role most groups have, and whether each of `rows` is in such a group."""
        role = self.codes[rows]
        mixes = count_by_meeting(meeting, role, len(self.players))
        kind = combined(list(mixes.T), len(mixes))[meeting]
        usual = kind == np.bincount(kind).argmax()
        mix = mixes[meeting[usual.argmax()]]
        # A role that no usual group has would be left without a single step to learn from.
        odd = ~usual if np.mean(~usual) > MAX_ODD_SHARE else mix[role] == 0
        if self.column is not None and odd.any():
            p, first = self.column.origin.prefix, int(odd.argmax())
            raise self.column.error(
                rows[first],
                f"this group has {self.describe(mixes[meeting[first]])}, and others have {self.describe(mix)}. "
                f"Each mix of roles is a game of its own: correct the role, or part them with {p}by or {p}where.",
            )
        return mix, usual

    def describe(self, mix: Ints) -> str:
        return ", ".join(
            f"{who.name} ×{count}" for who, count in zip(self.players, mix, strict=True) if count
        )


def count_by_meeting(meeting: Ints, codes: Ints, n_codes: int) -> Ints:
    """(meetings, codes): how many of each meeting's rows have each code. `MISSING` counts for none."""
    shape = (int(meeting.max()) + 1, n_codes)
    cells = (meeting * n_codes + codes)[codes != MISSING]
    return np.bincount(cells, minlength=shape[0] * n_codes).astype(np.int32).reshape(shape)
