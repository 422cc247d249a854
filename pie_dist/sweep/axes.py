"""A setting's values in a sweep file: a list is an axis, and `tune` gives a space to search."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from pydantic import TypeAdapter, conlist

from pie_dist.errors import InputError, brief, suggest
from pie_dist.settings import REQUIRED, check_settings, check_value, defaults_of

Check = Callable[[Any], Any]


@dataclass(frozen=True)
class Range:
    """Both ends are included. They are `int` if only whole numbers are wanted."""

    low: float
    high: float
    log: bool


Space = tuple[Any, ...] | Range


def check_names(
    defaults: Mapping[str, Any], given: Mapping[str, Any], where: str, also: tuple[str, ...]
) -> None:
    for key in given:
        if key not in defaults and key not in also:
            raise InputError(f"{where}.{key}: unknown setting. {suggest(key, [*defaults, *also])}")
    for key, default in defaults.items():
        if default is REQUIRED and key not in given:
            raise InputError(f"{where}.{key}: missing. It has no default.")


def checker(cls: type, key: str, where: str) -> Check:
    """A setting of an inner model, such as a Pipeline's `svc__C`, has no declared type."""
    return lambda value: check_settings(cls, {key: value}, where)[key] if key in defaults_of(cls) else value


def search_space(setting: dict[str, Any], where: str, check: Check) -> Space:
    _, space = _only_entry(setting, ("tune",), where)
    where = f"{where}.tune"
    if not isinstance(space, dict):
        return axis(space, where, check)
    kind, ends = _only_entry(space, ("uniform", "loguniform", "randint", "lograndint"), where)
    number, log = int if kind.endswith("randint") else float, kind.startswith("log")
    pair = TypeAdapter[Any](conlist(number, min_length=2, max_length=2))
    low, high = (number(check(end)) for end in check_value(pair, ends, f"{where}.{kind}"))
    if low >= high or (log and low <= 0):
        needs = "0 < low < high" if log else "low < high"
        raise InputError(f"{where}.{kind}: {ends} is not a range. Give [low, high] with {needs}.")
    return Range(low, high, log)


def _only_entry(mapping: dict[str, Any], allowed: tuple[str, ...], where: str) -> tuple[str, Any]:
    for key in mapping:
        if key not in allowed:
            raise InputError(f"{where}.{key}: unknown key. {suggest(key, allowed)}")
    if len(mapping) != 1:
        raise InputError(f"{where}: give exactly one of: {', '.join(allowed)}.")
    return next(iter(mapping.items()))


def axis(value: Any, where: str, check: Check) -> tuple[Any, ...]:
    """An axis: its checked values, without repeats, in an order that does not depend on the file's."""
    values = value if isinstance(value, list) else [value]
    if not values:
        raise InputError(f"{where}: the list is empty. Give at least one value.")
    return tuple(sorted({repr(each): each for each in map(check, values)}.values(), key=natural_order))


def combinations(axes: Mapping[str, tuple[Any, ...]]) -> Iterator[dict[str, Any]]:
    names = sorted(axes)
    return (dict(zip(names, values, strict=True)) for values in product(*(axes[name] for name in names)))


def natural_order(value: Any) -> tuple[int, Any]:
    """A sort key for settings of any type: numbers by size, then the rest as text."""
    return (0, value) if isinstance(value, int | float) else (1, str(value))


def as_mapping(value: Any, where: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{where} must hold `key: value` pairs, not {brief(value)}.")
    return {str(key): entry for key, entry in value.items()}
