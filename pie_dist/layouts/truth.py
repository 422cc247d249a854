"""True payoffs, read from a table to score against or to play.

A *long* table has the columns `player`, `action` and `payoff`, and the others' actions in a column for each
or in `situation`. A *wide* one has a row for each game, and a column for each joint action and player.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pie_dist.arrays import Flags, Floats, Ints
from pie_dist.errors import InputError
from pie_dist.games.game import Game, Truth
from pie_dist.games.history import MISSING, History, Player
from pie_dist.games.normal_form import NormalForm
from pie_dist.games.stage import joint_actions, numbered
from pie_dist.games.states.situations import describe, situations_met
from pie_dist.layouts.selection import Key, describe_group, grouping
from pie_dist.tables.formats import Source, read_table
from pie_dist.tables.spelling import fold
from pie_dist.tables.table import Table

_LONG = ("player", "action", "payoff")
Entry = tuple[str, ...]
"""A player, its action and the situation, as folded text. See `_situation_key`."""


@dataclass(frozen=True, eq=False)
class ListedPayoffs:
    """A payoff table that holds, for each player, the payoffs of its actions by situation."""

    listed: list[dict[tuple[int, ...], Floats]]

    def __call__(self, player: int, situations: Ints) -> Floats:
        others = np.delete(situations, player, axis=1).tolist()
        return np.array([self.listed[player][tuple(each)] for each in others]).T


class TruthTable:
    """The true payoffs of every group. A table without the `by` columns serves all groups alike."""

    def __init__(self, source: Source, by: Sequence[str], prefix: str, role: str | None = None) -> None:
        self.table = read_table(source, [*_LONG, *by], prefix=prefix)
        self.field = f"{prefix}truth: {self.table.origin.name}"
        self.by = [name for name in (*by, role) if name is not None and name in self.table]
        self.has_roles = role is not None
        groups = grouping(self.table, self.by)
        self.groups = {_folded(key.values()): groups.codes == i for i, key in enumerate(groups.keys)}

    def of(self, key: Key, game: Game) -> Truth:
        history = game.history
        rows = self.groups.get(_folded(key[name] for name in self.by))
        if rows is None:
            raise InputError(f"{self.field} has no row for {describe_group(key)}. Add its payoffs.")
        entries = _entries(self.table.filter(rows), history, self.has_roles)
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
        played = np.asarray(who.taken[np.unique(history.moves[:, player])].any(axis=0))
        return _look_up(entries, who, situations, played, self.field)


def read_truth_game(path: Path) -> NormalForm:
    """The one game in a table that has every payoff. Players and actions come in the table's order."""
    table = read_table(path, _LONG)
    players = _long_players(table) if _is_long(table) else _wide_players(table)
    shape = [len(who.actions) for who in players]
    if math.prod(shape) > len(table) * len(table.names):
        raise InputError(
            f"{path} is too short for a game of {' × '.join(map(str, shape))} actions. Give every payoff."
        )
    history = replace(History.from_moves(np.zeros((1, len(players))), shape), players=players)
    entries, payoffs = _entries(table, history), []
    for i, who in enumerate(players):
        rest = [1 if j == i else count for j, count in enumerate(shape)]
        situations = [describe(history, i, each) for each in joint_actions(rest)]
        own = _look_up(entries, who, situations, np.ones(shape[i], dtype=bool), str(path))
        payoffs.append(own.reshape(*rest, -1).swapaxes(i, -1)[..., 0])
    return NormalForm.from_table(path.name, np.array(payoffs), players)


def _is_long(table: Table) -> bool:
    return all(name in table for name in _LONG)


def _entries(table: Table, history: History, has_roles: bool = False) -> dict[Entry, float]:
    if _is_long(table):
        return _long(table, history)
    return _wide(
        table, history, _places_of_roles(table, history) if has_roles else range(len(history.players))
    )


def _places_of_roles(table: Table, history: History) -> list[int]:
    """Where each player's action stands in a wide table's headings.

    Roles have no order of their own, so the headings must name them.
    """
    names = [who.name for who in history.players]
    listed = [_position(who.name, names) for who in _wide_players(table)]
    if sorted(listed) != list(range(len(names))):
        raise InputError(
            f"{table.origin.prefix}truth: the headings of {table.origin.name} do not say which player has "
            f"which role. End each with the role that is paid ({', '.join(names)}), or use the columns "
            "player, action, situation and payoff."
        )
    return [listed.index(player) for player in range(len(names))]


def _look_up(
    entries: dict[Entry, float], who: Player, situations: list[str], needed: Flags, field: str
) -> Floats:
    """(situations, actions), with NaN for a missing payoff of an action that is not `needed`."""
    name, actions = fold(who.name), _folded(who.actions)
    rows = [[entries.get((name, a, s), np.nan) for a in actions] for s in map(_situation_key, situations)]
    payoffs = np.array(rows).reshape(len(situations), len(actions))
    for s, a in np.argwhere(np.isnan(payoffs) & needed)[:1]:
        raise InputError(
            f"{field} has no payoff for player '{who.name}', action '{who.actions[a]}', situation "
            f"'{situations[s]}'. Add it, with the names used elsewhere."
        )
    return payoffs


def _situation_key(situation: str) -> str:
    """The same text in whichever order the other players are listed."""
    return " & ".join(sorted(fold(situation).split(" & ")))


def _long_players(table: Table) -> tuple[Player, ...]:
    players, actions = (table.column(name, "truth").labels() for name in _LONG[:2])
    actions_of: dict[int, dict[str, None]] = {}
    for player, action in zip(players.codes.tolist(), actions.codes.tolist(), strict=True):
        if MISSING not in (player, action):
            actions_of.setdefault(player, {})[actions.names[action]] = None
    if len(actions_of) < 2:
        raise InputError(f"{table.origin.name} names fewer than two players. Give every player's payoffs.")
    return tuple(Player(players.names[i], tuple(own)) for i, own in actions_of.items())


def _wide_players(table: Table) -> tuple[Player, ...]:
    headings = [words for name in table.names if len(words := _words(name)) > 2]
    if not headings:
        raise _not_payoffs(table)
    if len(table) > 1:
        raise InputError(f"{table.origin.name} holds {len(table)} games, one in each row. Keep one row.")
    [(n_words, _)] = Counter(map(len, headings)).most_common(1)
    by_place = zip(*(words for words in headings if len(words) == n_words), strict=True)
    *actions, names = (tuple(dict.fromkeys(words)) for words in by_place)
    if len(names) != len(actions):
        raise _not_payoffs(table)
    in_order = numbered("p", len(names))
    return tuple(map(Player, in_order if set(_folded(names)) == set(in_order) else names, actions))


def _long(table: Table, history: History) -> dict[Entry, float]:
    players, actions = (_texts(table, name) for name in _LONG[:2])
    if "situation" in table:
        situations = _texts(table, "situation")
    else:
        in_situations = history.players[1:] if history.pooled else history.players
        others = {fold(who.name): _texts(table, who.name) for who in in_situations}
        situations = [
            " & ".join(f"{name}={moves[row]}" for name, moves in others.items() if name != player)
            for row, player in enumerate(players)
        ]
    column = table.column("payoff", "truth")
    entries: dict[Entry, float] = {}
    payoffs = column.numbers()
    # Another role's rows are for its own history, whose situations have other players.
    learned = np.isin(players, _folded(history.players[i].name for i in history.learned))
    for row in np.flatnonzero(learned & ~np.isnan(payoffs)).tolist():
        entry = (players[row], actions[row], _situation_key(situations[row]))
        if entries.setdefault(entry, payoffs[row]) != payoffs[row]:
            raise column.error(row, "an earlier row gives this player, action and situation another payoff.")
    return entries


def _wide(table: Table, history: History, places: Sequence[int]) -> dict[Entry, float]:
    """A column such as `r1_c2_p1` names each player's action and then the player who is paid.

    `places` says where each player's action stands in it.
    """
    names = [who.name for who in history.players]
    entries = {}
    for heading in table.names:
        *moves, paid = _words(heading)
        if (i := _position(paid, names)) == MISSING:
            i = _position(paid, [f"p{k + 1}" for k in range(len(names))])
        if len(moves) != len(names) or i == MISSING:
            continue
        joint = np.array(
            [_position(moves[k], who.actions) for k, who in zip(places, history.players, strict=True)]
        )
        if MISSING not in joint:
            own = _folded([names[i], history.players[i].actions[joint[i]]])
            entry = (*own, _situation_key(describe(history, i, joint)))
            entries[entry] = table.column(heading, "truth").numbers()[0]
    if not entries or len(table) > 1:
        raise _not_payoffs(table, f"{table.origin.prefix}truth: ")
    return entries


def _words(heading: str) -> list[str]:
    return re.split(r"[_ ]+", heading)


def _not_payoffs(table: Table, field: str = "") -> InputError:
    return InputError(
        f"{field}{table.origin.name} is not a payoff table. It needs the columns player, action, situation "
        "and payoff, or one row for each game with columns such as r1_c2_p1."
    )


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
