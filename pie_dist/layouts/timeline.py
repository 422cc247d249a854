"""Putting rows in order: by episode, then by time, with a clock that jumps where steps are missing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pie_dist.arrays import Flags, Floats, Ints
from pie_dist.errors import InputError
from pie_dist.layouts.options import HistoryOptions
from pie_dist.layouts.selection import combined, identities
from pie_dist.tables.column import Column
from pie_dist.tables.dates import Dates, Times, comes_round, from_parts, times
from pie_dist.tables.spelling import fold
from pie_dist.tables.table import Table

_CALENDAR = ("year", "quarter", "month", "week", "day", "hour", "minute")
_PERIOD_UNITS = {"hour": "h", "day": "D", "week": "D", "month": "M", "quarter": "M", "year": "Y"}
# For each precision that dates can have, the periods that are too short for it.
_TOO_SHORT = {"year": _CALENDAR[1:], "month": _CALENDAR[3:], "day": _CALENDAR[5:]}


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

    def among(self, kept: Flags) -> "Steps":
        """The rows that are `kept`. Those left out become gaps."""
        starts = np.diff(self.episode[kept], prepend=-1) != 0
        episode, clock = np.cumsum(starts) - 1, self.clock[kept]
        return Steps(self.rows[kept], episode, clock - clock[starts][episode])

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
        columns = time_columns(table, options.time)
        if not columns:
            skipped = table.rows[-1] - table.rows[0] + 1 - len(table)
            order = f"Without {options.prefix}time, steps are in the order of the rows."
            gaps = f" Rows between them that are empty or left out ({skipped:,}) make no gap."
            table.origin.note(order + gaps if skipped else order)
            return cls(columns, codes, [], False)
        calendar = isinstance(options.period, str) and len(columns) == 1
        values = [_known_times(column, calendar) for column in columns]
        if comes_round(columns[0], values[0]):
            by = [identities(column) for column in table.columns(options.by, "by")]
            refuse_turning_back(columns[0], values[0], combined([codes, *by], len(table)))
        if options.period:
            return cls(columns, codes, [_periods(columns, values, options.period)], True)
        if len(values) > 1 and _in_order([codes, *values[::-1]]) and not _in_order([codes, *values]):
            table.origin.note(
                f"The rows are sorted by '{columns[-1].name}' first, but steps are ordered by "
                f"'{columns[0].name}' first. {options.prefix}time takes the coarsest column first."
            )
        return cls(columns, codes, list(map(_as_numbers, values)), False)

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
        problem = f"the time step {when} is repeated from row {column.rows[earlier]}. {remedy}"
        return column.error(row, problem)

    def distinct_steps(self, rows: Ints, remedy: str) -> Steps:
        """`steps`, for a layout that has one row for each."""
        steps = self.steps(rows)
        if (repeats := steps.repeats).any():
            first = int(repeats.argmax())
            raise self.repeated(steps.rows[first], steps.rows[first - 1], remedy)
        return steps


def time_columns(table: Table, names: Sequence[str]) -> list[Column]:
    """The columns of `time`, coarsest first: as their names say, or else as they were given."""
    columns = table.columns(names, "time")
    if all(fold(column.name) in _CALENDAR for column in columns):
        columns.sort(key=lambda column: _CALENDAR.index(fold(column.name)))
    return columns


def refuse_turning_back(column: Column, values: Times, runs: Ints) -> None:
    """For times that come round again, sorting would put a run's January before its December."""
    rows = np.argsort(runs, kind="stable")
    back = (np.diff(runs[rows]) == 0) & (values[rows][1:] < values[rows][:-1])
    if back.any():
        before, after = rows[back.argmax() :][:2]
        doubt = f"'{column.text(after)}' follows '{column.text(before)}', and may be earlier or later."
        remedy = f"put the year's or the day's column first in {column.origin.prefix}time"
        raise column.error(after, f"{doubt} Write whole dates, or {remedy}.")


def _known_times(column: Column, calendar: bool) -> Times:
    values = times(column, calendar)
    column.require(~np.isnan(values))
    return values


def _as_numbers(values: Times) -> Floats:
    return values if values.dtype.kind == "f" else (values - values.min()).astype(float)


def _periods(columns: list[Column], values: list[Times], period: str | int) -> Floats:
    field = f"{columns[0].origin.prefix}period"
    if isinstance(period, int):
        if len(values) > 1 or values[0].dtype.kind != "f":
            raise InputError(f"{field}: a number suits one column of numbers. Name one, such as month.")
        return np.floor((values[0] - values[0].min()) / period)
    dates = values[0] if len(values) == 1 else _assembled(columns, values)
    for precision, periods in _TOO_SHORT.items():
        whole = period in periods and (dates == dates.astype(f"M8[{_PERIOD_UNITS[precision]}]")).all()
        if whole and len(np.unique(dates)) > 3:
            raise InputError(
                f"{field}: the times in {columns[0].origin.name} give only the {precision}, so most "
                f"{period}s would pass for inaction. Use {field} {precision}, or a longer one."
            )
    count = dates.astype(f"M8[{_PERIOD_UNITS[period]}]").astype(float)
    # Day 0 was a Thursday, and weeks start on Monday.
    return (count + 3) // 7 if period == "week" else count // 3 if period == "quarter" else count


def _assembled(columns: list[Column], values: list[Times]) -> Dates:
    """Dates from a date and a time of day, or from the year, the month and perhaps the day."""
    if values[0].dtype.kind == values[1].dtype.kind == "M":
        return values[0] + (values[1] - values[1].astype("M8[D]"))
    year, month, day, *_ = [*values, np.ones(len(values[0]))]
    if month.dtype.kind == "M":
        month = month.astype("M8[M]").astype(float) % 12 + 1
    if year.dtype.kind != "f" or day.dtype.kind != "f" or fold(columns[1].name) in ("quarter", "week"):
        prefix = columns[0].origin.prefix
        raise InputError(
            f"{prefix}time: with {prefix}period, name a column of dates, or those of year, month and day."
        )
    dates = from_parts(year, month, day)
    if (wrong := np.isnat(dates) | (year < 100)).any():
        problem = "year, month and day, in that order, make no date. Write years in full."
        raise columns[0].error(int(wrong.argmax()), problem)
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
