"""The options that say how to read a table: the same for a command, a spec's `data` block and Python.

Messages name an option as the user wrote it, by a prefix: `--` on the command line and `data.` in a spec.
"""

# ruff: noqa: RUF009 (`option` makes a field)
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from datetime import date
from itertools import pairwise
from typing import Any, Self, get_args

from pie_dist.errors import InputError, brief, suggest
from pie_dist.games.game import StateName

Names = tuple[str, ...]
"""Column names. An entry that names no column may be a list with commas, or a pattern such as `x*`."""
PERIODS = ("hour", "day", "week", "month", "quarter", "year")
DRAWN_PROFILES = 2000


def option(parse: Callable[[Any], Any], default: Any = None, *, names_columns: bool = False) -> Any:
    """A field whose value `parse` tidies, or refuses with a `ValueError` that says what is wanted."""
    return field(default=default, metadata={"parse": parse, "names_columns": names_columns})


def text(value: Any) -> str:
    if not isinstance(value, str | date) and not hasattr(value, "__float__"):
        raise ValueError("It must be one name or value.")
    return str(value).strip()


def texts(value: Any) -> tuple[str, ...]:
    several = hasattr(value, "__iter__") and not isinstance(value, str | Mapping)
    return tuple(map(text, value)) if several else (text(value),)


def one_of(*choices: str) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        if text(value).lower() not in choices:
            raise ValueError(suggest(value, choices))
        return text(value).lower()

    return parse


def _codes(value: Any) -> tuple[str, ...]:
    return tuple(code.strip() for each in texts(value) for code in (each, *each.split(",")))


def _conditions(value: Any) -> tuple[str, ...]:
    if isinstance(value, Mapping):
        return tuple(f"{column}={','.join(texts(wanted))}" for column, wanted in value.items())
    if not all("=" in each for each in texts(value)):
        raise ValueError("Write COLUMN=VALUE, COLUMN=A,B, COLUMN=LOW..HIGH or COLUMN!=VALUE.")
    return texts(value)


def _players(value: Any) -> Names:
    if isinstance(value, Mapping):
        return tuple(f"{name}={'+'.join(texts(columns))}" for name, columns in value.items())
    return texts(value)


def _bins(value: Any) -> int | tuple[float, ...]:
    wanted = "Give two or more bins, or increasing edges such as -5,0,5. A lone whole edge is written 5.0."
    if isinstance(value, int | str) and text(value).isdigit() and int(value) > 0:
        if int(value) < 2:
            raise ValueError(wanted)
        return int(value)
    try:
        edges = tuple(float(edge) for each in texts(value) for edge in each.split(",") if edge.strip())
    except ValueError:
        raise ValueError(wanted) from None
    if not edges or not all(a < b for a, b in pairwise((-math.inf, *edges, math.inf))):
        raise ValueError(wanted)
    return edges


def _period(value: Any) -> str | int:
    return int(value) if text(value).isdigit() and int(value) > 0 else one_of(*PERIODS)(value)


def _whole(least: int, most: int) -> Callable[[Any], int]:
    def parse(value: Any) -> int:
        if not (text(value).isdecimal() and least <= int(value) <= most):
            raise ValueError(f"Give a whole number from {least:,} to {most:,}.")
        return int(value)

    return parse


@dataclass(frozen=True)
class TableOptions:
    """What applies to any table."""

    sheet: str | None = option(text)
    where: tuple[str, ...] = option(_conditions, ())
    missing: tuple[str, ...] = option(_codes, ())
    by: Names = option(texts, (), names_columns=True)
    actor: str | None = option(text, names_columns=True)
    time: Names = option(texts, (), names_columns=True)
    prefix: str = ""

    @classmethod
    def names(cls) -> list[str]:
        return [each.name for each in fields(cls) if each.metadata]

    @classmethod
    def checked(cls, values: Mapping[str, Any], prefix: str = "") -> Self:
        """Options from what the user wrote, where `None` means not given."""
        parsers = {each.name: each.metadata["parse"] for each in fields(cls) if each.metadata}
        parsed = {}
        for name, value in values.items():
            if name not in parsers:
                raise InputError(f"{prefix}{name}: unknown option. {suggest(name, parsers)}")
            try:
                if value is not None:
                    parsed[name] = parsers[name](value)
            except ValueError as wanted:
                raise InputError(f"{prefix}{name}: {brief(value)} is not allowed. {wanted}") from None
        return cls(**parsed, prefix=prefix)

    @property
    def columns(self) -> Names:
        """What the user wrote for columns, by which the header is told from the rows above it."""
        values = (getattr(self, each.name) for each in fields(self) if each.metadata.get("names_columns"))
        return tuple(name for value in values if value for name in texts(value))


@dataclass(frozen=True)
class HistoryOptions(TableOptions):
    """How a table records who did what."""

    players: Names = option(_players, (), names_columns=True)
    subject: Names = option(texts, (), names_columns=True)
    group: Names = option(texts, (), names_columns=True)
    role: str | None = option(text, names_columns=True)
    action: Names = option(texts, (), names_columns=True)
    target: str | None = option(text, names_columns=True)
    period: str | int | None = option(_period)
    order: tuple[str, ...] = option(texts, ())
    episode: Names = option(texts, (), names_columns=True)
    environment: Names = option(texts, (), names_columns=True)
    given: Names = option(texts, (), names_columns=True)
    bins: int | tuple[float, ...] | None = option(_bins)
    state: StateName | None = option(one_of(*get_args(StateName)))

    def __post_init__(self) -> None:
        p = self.prefix
        layouts = [name for name in _LAYOUTS if getattr(self, name)]
        if len(layouts) != 1:
            raise InputError(
                f"Say how the table is laid out, with one of: {p}players (a column for each player), "
                f"{p}actor and {p}action (a row for each event), or {p}subject, {p}group and {p}action "
                "(a row for each decision of rematched subjects)."
            )
        needs, refuses = _LAYOUTS[layouts[0]]
        for name in needs:
            if not getattr(self, name):
                raise InputError(f"{p}{name} is missing: {p}{layouts[0]} needs it.")
        for name in refuses:
            if getattr(self, name):
                raise InputError(f"{p}{name} does not go with {p}{layouts[0]}. Leave it out.")
        if self.period and not self.time:
            raise InputError(f"{p}time is missing: {p}period needs it.")
        if self.given and (self.environment or self.state not in (None, "given")):
            raise InputError(f"{p}given is the whole state. Leave out {p}state and {p}environment.")
        if self.state == "given" and not self.given:
            raise InputError(f"{p}state: 'given' needs the state's columns. Name them with {p}given.")
        if self.state == "beliefs" and self.environment:
            raise InputError(f"{p}state: beliefs have no place for environment variables. Use 'history'.")
        if self.order:
            self._check_order()

    def _check_order(self) -> None:
        p = self.prefix
        if self.subject and not self.role:
            raise InputError(
                f"{p}role is missing: with {p}subject, {p}order names the roles that move in turn."
            )
        if self.actor and self.period:
            raise InputError(
                f"{p}order does not go with {p}actor and {p}period, since a period's events come in any order. "
                f"Leave out {p}order, or number the rounds in {p}time and leave out {p}period."
            )
        if self.given:
            raise InputError(
                f"{p}given is the whole state. Leave out {p}order, and give the moves seen in it."
            )


# For each layout, the options that it needs and those that it has no use for.
_LAYOUTS = {
    "players": ((), ("action", "target", "group", "role")),
    "actor": (("action", "time"), ("group", "role", "given")),
    "subject": (("group", "action"), ("target", "given")),
}


@dataclass(frozen=True)
class RateOptions(TableOptions):
    """With `actor`, a row holds one player's `rate`. Without, `rate` names a column for each player.

    With `error`, the rates are means, and `draws` profiles are drawn around them from `seed`.
    """

    rate: Names = option(texts, (), names_columns=True)
    error: Names = option(texts, (), names_columns=True)
    draws: int = option(_whole(100, 1_000_000), DRAWN_PROFILES)
    seed: int = option(_whole(0, 2**32 - 1), 0)

    def __post_init__(self) -> None:
        if self.actor and not self.rate:
            raise InputError(f"{self.prefix}rate is missing: {self.prefix}actor needs it.")
