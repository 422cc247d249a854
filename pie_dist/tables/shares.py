"""Columns of rates and of their errors, as shares between 0 and 1."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pie_dist.arrays import Floats
from pie_dist.errors import InputError
from pie_dist.tables.column import Column

_HALF_WIDTH = 1.959964
"""Of a 95% interval, in standard errors."""
_FOOTNOTE_MARKS = r"\s*[*†‡§¶‖|]+[\s*†‡§¶‖|]*$"
_SUPPRESSED = "NR"
_PERCENT = re.compile(r"(?i)%|percent|pct")
_PERCENT_SIGN = "%$"
_MARGIN = re.compile(r"(?i)(?<![a-z])(ci|moe|margin|interval)(?![a-z])|±")
_INTERVAL = r"^[(\[]?\s*(-?[\d.,]*\d\s*%?)\s*(?:to|[-–—;]|,\s|,)\s*([\d.,]*\d\s*%?)\s*[)\]]?$"


def unmarked(column: Column, missing: Sequence[str]) -> Column:
    """The column without footnote marks, and with CDC's `NR` (not reported) among the missing values."""
    if pa.types.is_string(column.cells.type):
        column = replace(column, cells=pc.replace_substring_regex(column.cells, _FOOTNOTE_MARKS, ""))
    return column.without([*missing, _SUPPRESSED])


def scale_of(columns: Sequence[Column]) -> float:
    """100 for percentages and 1 for shares. All columns have one scale, so a stray value is an error."""
    bare = [column for column in columns if not _holds(column, _PERCENT_SIGN)]
    values = [column.numbers() for column in bare]
    above, known = (sum(int(test(each).sum()) for each in values) for test in (lambda x: x > 1, np.isfinite))
    origin, headed = columns[0].origin, all(_PERCENT.search(column.name) for column in bare)
    if bare and headed and not above:
        # A spreadsheet keeps a cell that it shows as 41% as 0.41.
        origin.note("No rate is above 1, so they are read as shares. For percentages, put % in the cells.")
        return 1.0
    if above <= known / 10 and not headed:
        return 1.0
    small = [c.name for c, each in zip(bare, values, strict=True) if 0 < np.fmax.reduce(each) < 1]
    if small and not headed:
        large = next(c.name for c, each in zip(bare, values, strict=True) if (each > 1).any())
        raise InputError(
            f"{origin.name}: column '{small[0]}' seems to hold shares, but '{large}' has values above 1. Name "
            f"the players' columns with {origin.prefix}rate or, if all are percentages, put % in their names."
        )
    origin.note("The rates are read as percentages.")
    return 100.0


def shares(column: Column, scale: float) -> Floats:
    values = _scaled(column, scale)
    kind = "a share between 0 and 1" if scale == 1 else "a percentage between 0 and 100"
    remedy = f"Correct it or, if it stands for a missing value, add it to {column.origin.prefix}missing."
    column.refuse((values < 0) | (values > 1), f"is not {kind}, as the other rates are. {remedy}")
    return values


def standard_errors(columns: Sequence[Column], scale: float) -> Floats:
    """From one column of standard errors, margins or 95% intervals, or from two of the intervals' ends."""
    column = columns[0]
    if len(columns) == 1 and _holds(column, _INTERVAL) and not column.numeric:
        columns = [_rewritten(column, _INTERVAL, end) for end in (r"\1", r"\2")]
    if len(columns) == 2:
        errors = np.abs(_scaled(columns[1], scale) - _scaled(columns[0], scale)) / (2 * _HALF_WIDTH)
    elif _holds(column, "±") or _MARGIN.search(column.name):
        column.origin.note(f"'{column.name}' is read as half the width of a 95% interval.")
        errors = _scaled(_rewritten(column, r"^\(?±\s*([^)]*)\)?$", r"\1"), scale) / _HALF_WIDTH
    else:
        errors = _scaled(column, scale)
    outside = (errors < 0) | (errors > 0.5)
    column.refuse(outside, "cannot be the error of a rate. Write it in the rates' own units.")
    return errors


def _scaled(column: Column, scale: float) -> Floats:
    """`Column.numbers` has already divided what carries a percent sign."""
    if scale != 1 and _holds(column, _PERCENT_SIGN):
        return _rewritten(column, r"\s*%$", "").numbers() / scale
    return column.numbers() / scale


def _holds(column: Column, pattern: str) -> bool:
    is_text = pa.types.is_string(column.cells.type)
    return is_text and bool(pc.any(pc.match_substring_regex(column.texts, pattern)).as_py())


def _rewritten(column: Column, pattern: str, replacement: str) -> Column:
    return replace(column, cells=pc.replace_substring_regex(column.texts, pattern, replacement))
