"""The options that say how to read a table of rates: the same for `pie ids`, a `data` block and Python."""

# ruff: noqa: RUF009 (`option` makes a field)
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pie_dist.errors import InputError
from pie_dist.files.options import Names, TableOptions, option, text, texts

DEFAULT_DRAWS = 2000


def _whole(least: int, most: int) -> Callable[[Any], int]:
    def parse(value: Any) -> int:
        if not (text(value).isdecimal() and least <= int(value) <= most):
            raise ValueError(f"Give a whole number from {least:,} to {most:,}.")
        return int(value)

    return parse


@dataclass(frozen=True)
class RateOptions(TableOptions):
    """With `actor`, a row holds one player's `rate`. Without, `rate` names a column for each player.

    With `error`, the rates are means, and `draws` profiles are drawn around them from `seed`.
    """

    actor: str | None = option(text)
    rate: Names = option(texts, ())
    time: Names = option(texts, ())
    error: Names = option(texts, ())
    draws: int = option(_whole(100, 1_000_000), DEFAULT_DRAWS)
    seed: int = option(_whole(0, 2**32 - 1), 0)

    def __post_init__(self) -> None:
        if self.actor and not self.rate:
            raise InputError(f"{self.prefix}rate is missing: {self.prefix}actor needs it.")

    @property
    def columns(self) -> Names:
        """What the user wrote for columns, by which the header is told from the rows above it."""
        return (*filter(None, [self.actor]), *self.rate, *self.time, *self.error, *self.by)
