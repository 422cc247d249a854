"""Gambit's .nfg format. Both of its versions are read; the payoff version, which OpenSpiel reads, is written.

    NFG 1 R "title" { players } { actions } "optional comment" body

The actions are a count for each player, or a list of names for each. The body lists every player's payoff
for each joint action, with the first player's action varying fastest. In the outcome version it lists
outcomes, `{ "name" payoffs }`, and then each joint action's outcome by number, where 0 pays nothing.
"""

import math
import re
from collections import deque
from collections.abc import Callable, Sequence
from fractions import Fraction
from pathlib import Path
from typing import TypeVar

import numpy as np

from pie_dist.arrays import Floats
from pie_dist.errors import InputError
from pie_dist.games.history import Player
from pie_dist.games.normal_form import NormalForm
from pie_dist.games.stage import numbered
from pie_dist.tables.text import read_text

_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|[{}"]|[^\s{}",]+', re.DOTALL)
_NUMBER = re.compile(r"[+-]?(\d+/0*[1-9]\d*|(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)")
_Item = TypeVar("_Item")


def nfg_text(title: str, players: Sequence[str], payoffs: Floats) -> str:
    """`payoffs` is (players, actions of player 0, …). The first player's action varies fastest."""
    names, counts = " ".join(map(_quoted, players)), " ".join(map(str, payoffs.shape[1:]))
    numbers = " ".join(f"{payoff:z.9f}" for payoff in payoffs.ravel(order="F"))
    return f"NFG 1 R {_quoted(title)}\n{{ {names} }} {{ {counts} }}\n\n{numbers}\n"


def _quoted(text: str) -> str:
    # Gambit lets a backslash escape a quote, but OpenSpiel does not, so neither is written.
    return '"' + text.replace('"', "'").replace("\\", "/") + '"'


def read_nfg(path: Path) -> NormalForm:
    """The game in a file. Players and actions without a name are numbered."""
    tokens = _Tokens(path)
    for pattern, meaning in (("NFG", "NFG"), ("1", "the version, 1"), ("[RD]", "R")):
        tokens.take(pattern, meaning)
    tokens.text()
    names = tokens.group(tokens.text)
    actions = tokens.group(lambda: tokens.group(tokens.text) if tokens.at("{") else tokens.whole())
    if len(actions) != len(names):
        raise InputError(
            f"{path} names {len(names)} players, but has actions for {len(actions)}. Correct it."
        )
    if tokens.at('"'):
        tokens.text()
    shape = [each if isinstance(each, int) else len(each) for each in actions]
    table = _payoffs(tokens, len(names), math.prod(shape)).reshape(len(names), *shape, order="F")
    labels = [_filled([""] * each if isinstance(each, int) else each, "a", path) for each in actions]
    return NormalForm.from_table(path.name, table, list(map(Player, _filled(names, "p", path), labels)))


class _Tokens:
    """A file's braces, quoted texts and bare words, taken in order. Commas count as spaces."""

    def __init__(self, path: Path) -> None:
        self.path, self._text = path, read_text(path)
        self._left = deque(_TOKEN.finditer(self._text))

    def at(self, start: str) -> bool:
        return bool(self._left) and self._left[0].group().startswith(start)

    def take(self, pattern: str | re.Pattern[str], meaning: str) -> str:
        if not self._left:
            raise InputError(f"{self.path} ends where {meaning} should be. Complete it, or export it again.")
        token = self._left.popleft()
        if not re.fullmatch(pattern, token.group()):
            line = self._text.count("\n", 0, token.start()) + 1
            raise InputError(
                f"{self.path}, line {line}: expected {meaning}, but found {token.group()[:40]!r}. "
                "Correct it, or export the game from Gambit again."
            )
        return token.group()

    def text(self) -> str:
        return re.sub(r'\\(["\\])', r"\1", self.take(r'(?s)".*"', 'a name in "quotes"')[1:-1])

    def whole(self) -> int:
        return int(self.take(r"\d{1,9}", "a whole number"))

    def number(self) -> float:
        word = self.take(_NUMBER, "a payoff such as 2, -0.5 or 1/3")
        return float(Fraction(word) if "/" in word else word)

    def group(self, item: Callable[[], _Item]) -> list[_Item]:
        self.take(r"\{", "{")
        items = []
        while not self.at("}"):
            items.append(item())
        self._left.popleft()
        return items

    def rest(self, item: Callable[[], _Item], count: int, meaning: str) -> list[_Item]:
        items = [item() for _ in range(len(self._left))]
        if len(items) != count:
            raise InputError(
                f"{self.path} lists {len(items):,} {meaning}, but its players and actions need {count:,}. "
                "Correct the list, and write decimals with a point."
            )
        return items


def _payoffs(tokens: _Tokens, n_players: int, n_joint_actions: int) -> Floats:
    """(players, joint actions)."""
    if not tokens.at("{"):
        listed = tokens.rest(tokens.number, n_players * n_joint_actions, "payoffs")
        return np.reshape(listed, (n_joint_actions, n_players)).T

    def outcome() -> list[float]:
        tokens.take(r"\{", "{")
        tokens.text()
        payoffs = [tokens.number() for _ in range(n_players)]
        tokens.take(r"\}", f"}} after {n_players} payoffs")
        return payoffs

    outcomes = np.array([[0.0] * n_players, *tokens.group(outcome)])
    numbers = tokens.rest(tokens.whole, n_joint_actions, "outcome numbers")
    if (highest := max(numbers, default=0)) >= len(outcomes):
        raise InputError(f"{tokens.path} uses outcome {highest}, but lists {len(outcomes) - 1}. Correct it.")
    return outcomes[numbers].T


def _filled(names: list[str], prefix: str, path: Path) -> tuple[str, ...]:
    numbers = numbered(prefix, len(names))
    filled = tuple(" ".join(name.split()) or number for name, number in zip(names, numbers, strict=True))
    folded = [name.casefold() for name in filled]
    for name in filled:
        if folded.count(name.casefold()) > 1:
            raise InputError(f"{path} has the name '{name}' twice in one list. Rename one.")
    return filled
