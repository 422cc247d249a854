"""Putting rows in order: by episode, then by time, with a clock that jumps where steps are missing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pie_dist.arrays import Flags, Floats, Ints
from pie_dist.errors import InputError
from pie_dist.files.column import Column
from pie_dist.files.dates import Dates, Times, from_parts, times
from pie_dist.files.options import HistoryOptions
from pie_dist.files.selection import combined, identities
from pie_dist.files.table import Table


@dataclass(frozen=True, eq=False)
class Steps:
    """Rows of the table in order, with each one's episode and clock. Rows of one time share a clock."""

    rows: Ints
    episode: Ints
    clock: Ints

    @property
    def repeats(self) -> Flags:
        """Whether each row has the episode and time of the row before it."""
        return np.append(False, (np.diff(self.episode) == 0) & (np.diff(self.clock) == 0))

    def gap_notes(self) -> list[str]:
        jumps = np.diff(self.clock)[np.diff(self.episode) == 0]
        if not (jumps > 1).any():
            return []
        return [
            f"Gaps in time: {(jumps > 1).sum():,}, with {(jumps[jumps > 1] - 1).sum():,} missing steps in "
            "all. The past is discounted across a gap."
        ]


@dataclass(frozen=True, eq=False)
class Timeline:
    """Each row's episode and times. With `periods`, the one time counts whole periods."""

    columns: list[Column]
    episode: Ints
    times: list[Floats]
    periods: bool

    @classmethod
    def of(cls, table: Table, options: HistoryOptions, episode: Sequence[Column] = ()) -> Self:
        """`episode` holds columns that end an episode besides those in the options."""
        episode = [*episode, *table.columns(options.episode, "episode")]
        codes = combined([identities(column) for column in episode], len(table))
        columns = table.columns(options.time, "time")
        if options.period:
            return cls(columns, codes, [_periods(columns, options.period, options.prefix)], True)
        if not columns:
            table.origin.note(f"Without {options.prefix}time, steps are in the order of the rows.")
        return cls(columns, codes, [_as_numbers(_known_times(column)) for column in columns], False)

    def steps(self, rows: Ints) -> Steps:
        keys: list[Times] = [self.episode[rows], *(time[rows] for time in self.times)]
        if not _in_order(keys):
            order = np.lexsort(keys[::-1])
            rows, keys = rows[order], [key[order] for key in keys]
        within = np.diff(keys[0]) == 0
        if self.periods:
            advance = np.diff(keys[1])
        else:
            advance = _advance(keys[1:], within) if self.times else np.ones(len(within))
        elapsed = np.append(0, np.cumsum(np.where(within, advance, 0), dtype=np.int64))
        episode = np.append(0, np.cumsum(~within))
        return Steps(rows, episode, elapsed - elapsed[np.append(True, ~within)][episode])

    def repeated(self, row: int, earlier: int, remedy: str) -> InputError:
        column = self.columns[-1]
        when = ", ".join(f"{each.name}={each.text(row)}" for each in self.columns)
        return column.error(
            row, f"the time step {when} is repeated from row {column.rows[earlier]}. {remedy}"
        )

    def distinct_steps(self, rows: Ints, remedy: str) -> Steps:
        """`steps`, for a layout that has one row for each."""
        steps = self.steps(rows)
        if (repeats := steps.repeats).any():
            first = int(repeats.argmax())
            raise self.repeated(steps.rows[first], steps.rows[first - 1], remedy)
        return steps


def _known_times(column: Column, calendar: bool = False) -> Times:
    values = times(column, calendar)
    column.require(~np.isnan(values))
    return values


def _as_numbers(values: Times) -> Floats:
    return values if values.dtype.kind == "f" else (values - values.min()).astype(float)


def _periods(columns: list[Column], period: str | int, prefix: str) -> Floats:
    if isinstance(period, int):
        if len(columns) > 1 or (values := _known_times(columns[0])).dtype.kind != "f":
            raise InputError(
                f"{prefix}period: a number suits one column of numbers. Name one, such as month."
            )
        return np.floor((values - values.min()) / period)
    dates = _known_times(columns[0], calendar=True) if len(columns) == 1 else _assembled(columns)
    unit = {"hour": "h", "day": "D", "week": "D", "month": "M", "quarter": "M", "year": "Y"}[period]
    count = dates.astype(f"M8[{unit}]").astype(float)
    # Day 0 was a Thursday, and weeks start on Monday.
    return (count + 3) // 7 if period == "week" else count // 3 if period == "quarter" else count


def _assembled(columns: list[Column]) -> Dates:
    """Dates from columns for the year, the month and perhaps the day."""
    year, month, day, *_ = [*(column.numbers() for column in columns), np.ones(len(columns[0].rows))]
    dates = from_parts(year, month, day)
    if np.isnat(dates).any():
        raise columns[1].error(
            int(np.isnat(dates).argmax()), "year, month and day make no date. Correct them."
        )
    return dates


def _in_order(keys: Sequence[Times]) -> bool:
    tied = np.ones(len(keys[0]) - 1, dtype=bool)
    for change in map(np.diff, keys):
        if (change[tied] < 0).any():
            return False
        tied &= change == 0
    return True


def _advance(times: Sequence[Times], within: Flags) -> Floats:
    """How many steps each row is after the one before it, for times such as (match, round)."""
    advance = np.zeros(len(within))
    for time in times:
        change = np.diff(time)
        tied, turned = within & (advance == 0), within & (advance > 0)
        if not (change[tied] > 0).any():
            continue
        unit = _unit(change[tied & (change > 0)])
        steps = np.where(change > 0, np.maximum(np.round(change / unit), 1), 0)
        if turned.any() and np.mean(change[turned] <= 0) >= 0.5:
            # The count restarts, as rounds do in each match. Months also always run to the same end.
            position = np.round((time - time.min()) / unit)
            if np.mean(position[:-1][turned] == position.max()) > 0.5:
                advance = advance * (position.max() + 1) - position[:-1]
            advance = np.where(turned, advance + position[1:], steps)
        else:
            advance = np.maximum(advance, steps)
    return advance


def _unit(changes: Times) -> float:
    """The length of a step: the shortest usual change, averaged because months differ in length."""
    usual = changes[changes >= np.median(changes) / 10]
    return float(usual[usual < 1.5 * usual.min()].mean())
