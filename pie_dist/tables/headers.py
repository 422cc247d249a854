"""Finding the table in a text file or a worksheet, among titles, empty rows and totals."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from pie_dist.arrays import Flags
from pie_dist.errors import InputError
from pie_dist.tables.column import Origin
from pie_dist.tables.spelling import fold, tidy
from pie_dist.tables.table import Table

Rows = Sequence[Sequence[str]]

SAMPLE_ROWS = 200
# A comma is last, because the others may have decimal commas between them.
_SEPARATORS = "\t;|,"
_TOTALS = ("total", "totals", "grand total", "sum")
_MEANS = ("mean", "average")  # These may be actions too, so they count only beside numbers.
_COMMA_DECIMAL = re.compile(r"-?(\d+,(\d{1,2}|\d{4,})|0,\d+|[\d.]+\.\d{3},\d+)")


def table_in_text(text: str, wanted: set[str], origin: Origin) -> Table:
    """`wanted` holds folded names that the header is likely to have."""
    head = text[:1_000_000]
    samples = {each: list(islice(_records(head, each, origin), SAMPLE_ROWS)) for each in _SEPARATORS}
    merits = {each: (names_found(rows, wanted), _regularity(rows)) for each, rows in samples.items()}
    separator = max(merits, key=merits.__getitem__)
    sample = samples[separator]
    top = _header_row(sample, wanted, origin)
    cells = [cell.strip() for row in sample[top + 1 :] for cell in row if "," in cell]
    pattern = r"-?[\d. ]+,\d+" if separator == ";" else _COMMA_DECIMAL
    origin = replace(origin, decimal_comma=any(re.fullmatch(pattern, cell) for cell in cells))
    # Arrow is ten times as fast, but takes neither rows of unequal length nor spaces before a quote.
    broken_title = top and any("\n" in cell or "\r" in cell for row in sample[: top + 1] for cell in row)
    irregular = broken_title or f'{separator} "' in head
    if not irregular and (columns := _regular_columns(text, separator, sample, top)):
        table = _table(sample[top], columns, top, origin)
    else:
        table = table_in_rows(list(_records(text, separator, origin)), wanted, origin)
    if '"' in text:
        _refuse_swallowed_rows(table, separator)
    return table


def table_in_rows(rows: Rows, wanted: set[str], origin: Origin) -> Table:
    top = _header_row(rows[:SAMPLE_ROWS], wanted, origin)
    header, body = rows[top], rows[top + 1 :]
    for number, row in enumerate(body, top + 2):
        if len(row) > len(header) and "".join(row[len(header) :]).strip():
            raise InputError(
                f"{origin.name}, row {number}, column {len(row)}: the row has more cells than the header's "
                f"{len(header)}. Put quotes round a value that holds the separator."
            )
    columns = islice(zip_longest(header, *body, fillvalue=""), len(header))
    return _table(header, [pa.array(column[1:], pa.string()) for column in columns], top, origin)


def names_found(rows: Rows, wanted: set[str]) -> int:
    """The most of `wanted` that one row holds."""
    return max((len(wanted.intersection(map(fold, row))) for row in rows if len(row) > 1), default=0)


def _records(text: str, separator: str, origin: Origin) -> Iterator[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        yield from reader
    except csv.Error:
        problem = f"a quote above row {reader.line_num} never closes. Close it."
        raise InputError(f"{origin.name}: {problem}") from None


def _refuse_swallowed_rows(table: Table, separator: str) -> None:
    """A stray quote makes one cell of all the rows down to the next quote."""
    for name, column in zip(table.cells.column_names, table.cells.columns, strict=True):
        for row in np.flatnonzero(pc.match_substring_regex(column, "\n")):
            inner = column[row].as_py().split("\n")[1:-1]
            if inner and all(line.count(separator) == table.cells.num_columns - 1 for line in inner):
                raise InputError(
                    f"{table.origin.name}, row {table.rows[row]}, column '{name}': a quote opens here, and "
                    "takes in the rows below. Close it or remove it."
                )


def _regularity(rows: Rows) -> int:
    """How many rows share one width of several cells."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _header_row(rows: Rows, wanted: set[str], origin: Origin) -> int:
    """The first row that has the most wanted names and a name over each column in use.

    The first column is excused, because programs leave their index without a name.
    """
    filled = [{j for j, cell in enumerate(row) if cell.strip()} for row in rows]
    if not any(filled):
        raise InputError(f"{origin.name} is empty. It needs a header and a row for each step.")
    lower = [each for each in filled[len(rows) // 2 :] if each]
    used = {j for j, count in Counter(j for each in lower for j in each).items() if 2 * count > len(lower)}

    def merit(i: int) -> tuple[int, bool]:
        spans = used - {0} <= filled[i] and len(filled[i]) >= min(2, max(len(used), 1))
        return names_found([rows[i]], wanted), spans

    return max(range(len(rows)), key=merit)


def _regular_columns(text: str, separator: str, sample: Rows, top: int) -> list[pa.ChunkedArray] | None:
    names = [str(j) for j in range(len(sample[top]))]
    reading = arrow_csv.ReadOptions(column_names=names, skip_rows_after_names=top + 1, use_threads=False)
    quoted = '"' in text
    parsing = arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=quoted, ignore_empty_lines=False)
    as_text = arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False)
    try:
        return arrow_csv.read_csv(pa.BufferReader(text.encode()), reading, parsing, as_text).columns
    except pa.ArrowInvalid:
        return None


def _table(header: Sequence[str], columns: list[pa.Array], top: int, origin: Origin) -> Table:
    cells = pa.table(columns, names=[tidy(name) for name in header])
    table = Table(cells, np.arange(len(cells)) + top + 2, origin)
    blank = _all_equal(columns, [""] * len(columns))
    if (repeats := _repeated_headers(columns, [name.strip() for name in header]) & ~blank).any():
        origin.note(f"Rows that repeat the header are left out: {repeats.sum():,}.")
    keep = ~blank & ~repeats
    if (footer := _footer(columns, blank)) < len(keep) and keep[footer:].any():
        origin.note(f"Row {table.rows[footer]} and those below it are left out as a total or a footnote.")
        keep[footer:] = False
    return table.filter(keep)


def _repeated_headers(columns: list[pa.Array], names: Sequence[str]) -> Flags:
    """A row that reads like the header is data if each name is also a value in other rows."""
    alike = _all_equal(columns, names)
    in_use = (_all_equal([c], [name]).sum() > alike.sum() for c, name in zip(columns, names, strict=True))
    return np.zeros_like(alike) if alike.any() and all(in_use) else alike


def _all_equal(columns: list[pa.Array], texts: Sequence[str]) -> Flags:
    """The rows that hold just `texts`. Most are ruled out by their first cell."""
    rows = np.arange(len(columns[0]))
    for column, text in zip(columns, texts, strict=True):
        cells = column if len(rows) == len(column) else column.take(rows)
        rows = rows[np.asarray(pc.equal(pc.utf8_trim_whitespace(cells), text))]
    equal = np.zeros(len(columns[0]), dtype=bool)
    equal[rows] = True
    return equal


def _footer(columns: list[pa.Array], blank: Flags) -> int:
    """The first of the closing rows that are totals, or lone cells of text set off by an empty row."""
    end = len(blank)
    for i in reversed(np.flatnonzero(~blank)[1:][-20:]):
        first, *rest = (fold(column[i].as_py()) for column in columns)
        summary = first in _TOTALS or (first in _MEANS and not any(map(str.isalpha, rest)))
        if summary and first not in map(fold, columns[0][:i][-50:].to_pylist()):
            end = i
            continue
        if any(rest) or not rest or len(first) < 12:
            break
        end = i if blank[i - 1] else end
    return end
