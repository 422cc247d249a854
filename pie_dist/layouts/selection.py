"""Choosing rows with `where`, and grouping them by their labels."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from pie_dist.arrays import Flags, Ints
from pie_dist.errors import InputError, suggest
from pie_dist.games.history import MISSING
from pie_dist.layouts.options import TableOptions
from pie_dist.tables.column import Column, Labels
from pie_dist.tables.dates import times
from pie_dist.tables.formats import Source, read_table
from pie_dist.tables.spelling import fold, number_text, plain_numbers, written_numbers
from pie_dist.tables.table import Table

Key = dict[str, str | int | float]


@dataclass(frozen=True, eq=False)
class Grouping:
    """Each row's index among `keys`, which hold the groups' values in order."""

    codes: Ints
    keys: list[Key]

    def __iter__(self) -> Iterator[tuple[Key, Ints]]:
        """Each group's values and rows."""
        ends = np.cumsum(np.bincount(self.codes))[:-1]
        return zip(self.keys, np.split(np.argsort(self.codes, kind="stable"), ends), strict=True)


def chosen_rows(source: Source, options: TableOptions, columns: Sequence[str] = ()) -> Table:
    """The rows of the table in `source` that meet every condition in `options.where`."""
    whole = table = read_table(source, [*columns, *options.where], options.sheet, options.prefix)
    if options.where:
        table = whole.filter(np.all([_meets(whole, condition) for condition in options.where], axis=0))
        conditions = " and ".join(options.where)
        if not len(table):
            raise InputError(f"{options.prefix}where: no row of {table.origin.name} has {conditions}.")
        table.origin.note(f"{len(table):,} of {len(whole):,} rows have {conditions}.")
    return table


def grouping(table: Table, by: Sequence[str], option: str = "by") -> Grouping:
    """The groups of rows that share their values in the columns `by`: one group if there are none."""
    columns = table.columns(by, option)
    labels = [complete_labels(column) for column in columns]
    codes = combined([each.codes for each in labels], len(table))
    first = np.zeros(codes.max() + 1, dtype=int)
    first[codes] = np.arange(len(table))
    values = {c.name: (each.codes, _typed(each.names)) for c, each in zip(columns, labels, strict=True)}
    return Grouping(codes, [{name: v[c[row]] for name, (c, v) in values.items()} for row in first])


def describe_group(key: Key) -> str:
    return ", ".join(f"{name}={value}" for name, value in key.items())


@contextmanager
def in_group(key: Key) -> Iterator[None]:
    """Name the group in an error about its input."""
    try:
        yield
    except InputError as error:
        if not key:
            raise
        raise InputError(f"In the group {describe_group(key)}: {error}") from None


def complete_labels(column: Column) -> Labels:
    """The labels of a column that places rows, and so can have no gaps."""
    labels = column.labels()
    column.require(labels.codes != MISSING)
    return labels


def identities(column: Column) -> Ints:
    """The codes of `complete_labels`, found without naming each of many numbered episodes or subjects."""
    index, texts = column.distinct
    values = plain_numbers(pa.array(texts, pa.string()))
    if values is not None and np.isfinite(values).all():
        numbers, rank = np.unique(values, return_inverse=True)
        if len(numbers) == len(values):
            return rank[index]
    return complete_labels(column).codes


def combined(codes: Sequence[Ints], n_rows: int) -> Ints:
    """Codes 0, 1, … for the combinations of several codes that are not negative, in sorted order."""
    joint = np.zeros(n_rows, dtype=np.int64)
    for each in codes:
        joint = joint * (int(each.max()) + 1) + each
        if joint.max() < 4 * n_rows:
            joint = (np.cumsum(np.bincount(joint) > 0) - 1)[joint]
        else:
            joint = np.unique(joint, return_inverse=True)[1]
    return joint


def _typed(names: Sequence[str]) -> Sequence[str | int | float]:
    """Labels as numbers, if nothing of them is lost that way."""
    values = written_numbers(names)
    if np.isnan(values).any() or list(map(number_text, values)) != list(names):
        return names
    return values.tolist() if (values % 1).any() else [int(value) for value in values]


def _meets(table: Table, condition: str) -> Flags:
    # A column's name may hold an equals sign too.
    cuts = [i for i, character in enumerate(condition) if character == "="]
    cut = next((i for i in cuts if condition[:i].removesuffix("!") in table), cuts[0])
    name, wanted = condition[:cut], condition[cut + 1 :].strip()
    if name.endswith(("<", ">")) and name not in table:
        span = f"{wanted}.." if name.endswith(">") else f"..{wanted}"
        raise InputError(f"{table.origin.prefix}where: write '{condition}' as a range, {name[:-1]}={span}")
    column = table.column(name.removesuffix("!").strip(), "where")
    labels = column.labels()
    whole = fold(wanted) in map(fold, labels.names)
    met = np.zeros(len(table), dtype=bool)
    for value in [wanted] if whole else wanted.split(","):
        met |= _within(column, value) if ".." in value and not whole else _equals(column, labels, value)
    return ~met if name.endswith("!") else met


def _equals(column: Column, labels: Labels, value: str) -> Flags:
    if not value.strip():
        return labels.codes == MISSING
    matching = np.array([fold(name) == fold(value) for name in labels.names], dtype=bool)
    if not matching.any():
        numbers = written_numbers([value.strip(), *labels.names])
        matching = numbers[1:] == numbers[0]
    if matching.any():
        return np.append(matching, False)[labels.codes]
    if value.strip()[:4].isdigit() and "-" in value and (met := _within(column, f"{value}..{value}")).any():
        return met
    raise InputError(
        f"{column.origin.prefix}where: column '{column.name}' of {column.origin.name} never holds "
        f"'{value.strip()}'. {suggest(value, labels.names)}"
    )


def _within(column: Column, span: str) -> Flags:
    """Both ends count, and an end such as `1995` or `1995-03` counts to its last moment."""
    values = times(column)
    low, high = (end.strip() for end in span.split("..", 1))
    try:
        if values.dtype.kind == "f":
            return (values >= float(low or "-inf")) & (values <= float(high or "inf"))
        start, end = pd.Period(low or "1000").start_time, pd.Period(high or "9000").end_time
        return (values >= start.to_datetime64()) & (values <= end.to_datetime64())
    except ValueError:
        raise InputError(
            f"{column.origin.prefix}where: '{span}' is not a range of '{column.name}'. "
            "Write LOW..HIGH, with numbers or dates such as 2024-01-31."
        ) from None
