"""True payoffs, read from a table to score against.

A *long* table has the columns `player`, `action` and `payoff`, and the others' actions in a column for each
or in `situation`. A *wide* one has a row for each game, and a column for each joint action and player.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from pie_dist.arrays import Floats, Ints
from pie_dist.errors import InputError
from pie_dist.games.game import Game, Truth
from pie_dist.games.history import MISSING, History
from pie_dist.games.states.situations import describe, situations_met
from pie_dist.layouts.selection import Key, describe_group, grouping
from pie_dist.tables.formats import Source, read_table
from pie_dist.tables.spelling import fold
from pie_dist.tables.table import Table

_LONG = ("player", "action", "payoff")
Entry = tuple[str, ...]
"""A player, its action and the situation, as folded text."""


@dataclass(frozen=True, eq=False)
class ListedPayoffs:
    """A payoff table that holds, for each player, the payoffs of its actions by situation."""

    listed: list[dict[tuple[int, ...], Floats]]

    def __call__(self, player: int, situations: Ints) -> Floats:
        others = np.delete(situations, player, axis=1).tolist()
        return np.array([self.listed[player][tuple(each)] for each in others]).T


class TruthTable:
    """The true payoffs of every group. A table without the `by` columns serves all groups alike."""

    def __init__(self, source: Source, by: Sequence[str], prefix: str) -> None:
        self.table = read_table(source, [*_LONG, *by], prefix=prefix)
        self.field = f"{prefix}truth: {self.table.origin.name}"
        self.by = [name for name in by if name in self.table]
        groups = grouping(self.table, self.by)
        self.groups = {_folded(key.values()): groups.codes == i for i, key in enumerate(groups.keys)}

    def of(self, key: Key, game: Game) -> Truth:
        history = game.history
        rows = self.groups.get(_folded(key[name] for name in self.by))
        if rows is None:
            raise InputError(f"{self.field} has no row for {describe_group(key)}. Add its payoffs.")
        table = self.table.filter(rows)
        entries = _long(table, history) if all(name in table for name in _LONG) else _wide(table, history)
        if history.given is not None:
            features = [f"x{j + 1}" for j in range(history.given.shape[1])]
            vectors = [self._payoffs(entries, history, i, features) for i in history.learned]
            if len({each.shape for each in vectors}) > 1:
                raise InputError(f"{self.field}: with given states, every player needs as many actions.")
            return Truth(coef=np.array(vectors).transpose(0, 2, 1))
        listed = []
        for i in history.learned:
            met = situations_met(history, i, np.arange(len(history)))[0]
            payoffs = self._payoffs(entries, history, i, [describe(history, i, each) for each in met])
            listed.append(dict(zip(map(tuple, np.delete(met, i, axis=1).tolist()), payoffs, strict=True)))
        return Truth(table=ListedPayoffs(listed))

    def _payoffs(
        self, entries: dict[Entry, float], history: History, player: int, situations: list[str]
    ) -> Floats:
        """(situations, actions). An action that is never played needs no payoff."""
        who = history.players[player]
        played = who.taken[np.unique(history.moves[:, player])].any(axis=0)
        name, actions = fold(who.name), _folded(who.actions)
        rows = [[entries.get((name, a, s), np.nan) for a in actions] for s in _folded(situations)]
        payoffs = np.array(rows).reshape(len(situations), len(actions))
        for s, a in np.argwhere(np.isnan(payoffs) & played)[:1]:
            raise InputError(
                f"{self.field} has no payoff for player '{who.name}', action '{who.actions[a]}', situation "
                f"'{situations[s]}'. Add it, with the names that the data use."
            )
        return payoffs


def _long(table: Table, history: History) -> dict[Entry, float]:
    players, actions = (_texts(table, name) for name in _LONG[:2])
    if "situation" in table:
        situations = _texts(table, "situation")
    else:
        others = {fold(who.name): _texts(table, who.name) for who in history.players}
        situations = [
            " & ".join(f"{name}={moves[row]}" for name, moves in others.items() if name != player)
            for row, player in enumerate(players)
        ]
    column = table.column("payoff", "truth")
    entries: dict[Entry, float] = {}
    payoffs = column.numbers()
    for row in np.flatnonzero(~np.isnan(payoffs)).tolist():
        if entries.setdefault((players[row], actions[row], situations[row]), payoffs[row]) != payoffs[row]:
            raise column.error(row, "an earlier row gives this player, action and situation another payoff.")
    return entries


def _wide(table: Table, history: History) -> dict[Entry, float]:
    """A column such as `r1_c2_p1` names each player's action and then the player who is paid."""
    names = [who.name for who in history.players]
    entries = {}
    for heading in table.names:
        *moves, paid = re.split(r"[_ ]+", heading)
        if (i := _position(paid, names)) == MISSING:
            i = _position(paid, [f"p{k + 1}" for k in range(len(names))])
        if len(moves) != len(names) or i == MISSING:
            continue
        joint = np.array([_position(m, who.actions) for m, who in zip(moves, history.players, strict=True)])
        if MISSING not in joint:
            entry = (names[i], history.players[i].actions[joint[i]], describe(history, i, joint))
            entries[_folded(entry)] = table.column(heading, "truth").numbers()[0]
    if not entries or len(table) > 1:
        raise InputError(
            f"{table.origin.prefix}truth: {table.origin.name} is not a payoff table. It needs the columns "
            "player, action, situation and payoff, or one row for each game with columns such as r1_c2_p1."
        )
    return entries


def _position(word: str, names: Sequence[str]) -> int:
    """Where `word` is among `names`, alone or after letters: `r2` stands for `2`, and `p1` for `action1`."""
    if fold(word) in (folded := _folded(names)):
        return folded.index(fold(word))
    numbers = [re.sub(r"^\D*", "", each) for each in (word, *names)]
    return numbers[1:].index(numbers[0]) if numbers[0] and numbers[1:].count(numbers[0]) == 1 else MISSING


def _texts(table: Table, name: str) -> list[str]:
    labels = table.column(name, "truth").labels()
    names = (*_folded(labels.names), "")
    return [names[code] for code in labels.codes]


def _folded(texts: Iterable[object]) -> tuple[str, ...]:
    return tuple(fold(str(text)) for text in texts)
