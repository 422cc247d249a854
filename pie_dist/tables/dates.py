"""Reading a column of times, as numbers or as dates in any usual spelling."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from pie_dist.arrays import Floats
from pie_dist.tables.column import Column
from pie_dist.tables.spelling import fold

Dates = NDArray[np.datetime64]
Times = NDArray[Any]
"""Floats or dates."""

_DAY_AND_MONTH = r"^(\d{1,2})([./-]) ?(\d{1,2})\2 ?(\d{4}|\d\d)\b,?(.*)$"
_MONTH_DOT_YEAR = r"^(0[1-9]|1[0-2])\.((?:19|20)\d\d)$"
_LIKE_A_DATE = re.compile(rf"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|^\d+[-/]\d|{_MONTH_DOT_YEAR}")
_TIME_OF_DAY = re.compile(r"\d\d?:[\d:.]+ ?([ap]m)?")
_SPREADSHEET_EPOCH = np.datetime64("1899-12-30", "us")


def times(column: Column, calendar: bool = False) -> Times:
    """Numbers or dates, NaN or NaT where missing.

    With `calendar` the dates themselves matter and not just their order, so the result is always dates.
    """
    if pa.types.is_timestamp(column.cells.type):
        return np.asarray(column.cells).astype("M8[us]")
    first = next((cell.as_py() for cell in column.cells if cell.as_py()), "")
    if not _LIKE_A_DATE.search(fold(str(first))):
        if column.numeric:
            return _from_numbers(column, calendar)
        if not calendar and (counted := _counted(column)) is not None:
            return counted
    return _from_texts(column, calendar)


def comes_round(column: Column, values: Times) -> bool:
    """Whether the times are of a kind that recurs, as `Dec`, `30 Dec` and `23:50` do."""
    if values.dtype.kind == "f":
        return False
    text = fold(column.text(0))
    # These are the years that pandas gives a date without one.
    yearless = values[0].astype("M8[Y]").astype(int) + 1970 in (1, 1900) and "1900" not in text
    return yearless or bool(_TIME_OF_DAY.fullmatch(text))


def _from_numbers(column: Column, calendar: bool) -> Times:
    """Numbers stay so, unless they are dates written as 20240131 or 202401, or dates are wanted."""
    values = column.numbers()
    low, high = np.nanmin(values), np.nanmax(values)
    # What makes 20240131, 202401 and 2024 a whole date: a factor, and the month and day that are left out.
    forms = [(1, 0), (100, 1), (10_000, 101)] if calendar else [(1, 0), (100, 1)]
    for factor, left_out in forms:
        if low * factor >= 1000_00_00 and high * factor < 2200_00_00 and not (values % 1 > 0).any():
            digits = np.where(np.isnan(values), low, values) * factor + left_out
            dates = from_parts(digits // 10_000, digits // 100 % 100, digits % 100)
            if not np.isnat(dates).any():
                return np.where(np.isnan(values), np.datetime64("NaT"), dates)
    if not calendar:
        return values
    remedy = f"Write dates as 2024-01-31, or give {column.origin.prefix}period as a number of time units."
    column.refuse((values < 10_000) | (values > 80_000), f"is not a date. {remedy}")
    column.origin.note(f"The numbers in '{column.name}' are read as a spreadsheet's dates.")
    return _SPREADSHEET_EPOCH + np.round(values * 86_400).astype("m8[s]")


def from_parts(year: Floats, month: Floats, day: Floats) -> Dates:
    """Dates, NaT where the parts make none."""
    first = ((year - 1970) * 12 + month - 1).astype("m8[M]") + np.datetime64("1970-01")
    dates = first + (day - 1).astype("m8[D]")
    valid = (month >= 1) & (month <= 12) & (dates.astype("M8[M]") == first)
    return np.where(valid, dates, np.datetime64("NaT")).astype("M8[us]")


def _counted(column: Column) -> Floats | None:
    """The numbers in `Round 1`, `Round 2`, …, or in `t1`, `t2`, …"""
    index, texts = column.distinct
    matches = [re.fullmatch(r"(\D+)(\d+)", fold(text)) for text in texts]
    words = {match[1] if match else None for match, text in zip(matches, texts, strict=True) if text}
    if len(words) != 1 or None in words:
        return None
    return np.array([float(match[2]) if match else np.nan for match in matches])[index]


def _from_texts(column: Column, calendar: bool) -> Dates:
    index, distinct = column.distinct
    texts = pd.Series(distinct, dtype="str")
    if calendar:
        # An event belongs to the day on which it happened where it happened.
        texts = texts.str.replace(r"(:\d\d(?:\.\d+)?) ?[+-]\d\d:?\d\d$", r"\1", regex=True)
    dates = _parse(texts.str.replace(_MONTH_DOT_YEAR, r"\2-\1", regex=True), "ISO8601")
    if (rest := np.isnat(dates) & (texts != "").to_numpy()).any():
        dates[rest] = _day_and_month(texts[rest], column, calendar)
    if (rest := np.isnat(dates) & (texts != "").to_numpy()).any():
        dates[rest] = _spelled_out(texts[rest])
    unread = np.isnat(dates) & (texts != "").to_numpy()
    column.refuse(unread[index], "is not a time. Write a number, or a date as 2024-01-31.")
    return (dates if texts.str.contains(r"\d{4}").any() else _in_one_run(dates))[index]


def _in_one_run(dates: Dates) -> Dates:
    """Two-digit years in the centuries that bring them closest together, so that 49 comes before 50."""
    years = np.unique(dates[~np.isnat(dates)].astype("M8[Y]"))
    gaps = np.diff(years).astype(int)
    if not gaps.size or gaps.max() <= 100 - gaps.sum():
        return dates
    months = dates.astype("M8[M]")
    earlier = months - np.timedelta64(1200, "M") + (dates - months)
    return np.where(dates >= years[gaps.argmax() + 1], earlier, dates)


def _day_and_month(texts: pd.Series, column: Column, calendar: bool) -> Dates:
    """Dates such as 31/01/2024 and 1/31/24, in the one order that suits the whole column."""
    parts = texts.str.extract(_DAY_AND_MONTH).dropna()
    dates = np.full(len(texts), np.datetime64("NaT", "us"))
    if parts.empty:
        return dates
    first, second, year = (parts[j].astype(int) for j in (0, 2, 3))
    may_lead_with_year = (second <= 12).all() and year.between(1, 31).all() and (parts[1] != ".").all()
    year_first = first * 10_000 + second * 100 + year
    year = year.where(year > 99, year + np.where(year < 50, 2000, 1900))
    if (first > 12).any() or (second > 12).any():
        day_first = (first > 12).sum() >= (second > 12).sum()
    elif (parts[1] == ".").all() or (first == second).all():
        day_first = True
    elif (first.nunique() == 1) != (second.nunique() == 1) and (year.nunique() > 1 or not calendar):
        day_first = first.nunique() == 1  # Monthly data. Within one year, both readings give the same steps.
    else:
        raise _ambiguous(column, parts.index[first != second][0])
    day, month = (first, second) if day_first else (second, first)
    if (month > 12).any():
        raise _ambiguous(column, parts.index[month > 12][0])
    in_order = (year * 10_000 + month * 100 + day).is_monotonic_increasing
    if may_lead_with_year and len(parts) > 2 and year_first.is_monotonic_increasing and not in_order:
        raise _ambiguous(column, parts.index[0], "year")
    iso = year.astype(str) + "-" + month.astype(str) + "-" + day.astype(str) + parts[4]
    dates[texts.index.isin(parts.index)] = _spelled_out(iso)
    return dates


def _ambiguous(column: Column, text_index: int, rival: str = "month") -> Exception:
    first = int((column.distinct[0] == text_index).argmax())
    doubt = f"the column does not settle which of '{column.text(first)}' is the day and which the {rival}"
    return column.error(first, f"{doubt}. Write its dates as 2024-01-31.")


def _spelled_out(texts: pd.Series) -> Dates:
    """Dates such as `31 Jan 2024`, `Jan-24`, `2024Q1`, `2024m1` and `2024-W05`."""
    texts = texts.str.replace(r"(?i)^(\d{4})[ -]?Q(\d)$", r"\1Q\2", regex=True)
    texts = texts.str.replace(r"(?i)^Q(\d)[ -](\d{4})$", r"\2Q\1", regex=True)
    texts = texts.str.replace(r"(?i)^(\d{4})m(\d\d?)$", r"\1-\2", regex=True)
    texts = texts.str.replace(r"^(\d{4})-?W(\d\d)$", r"\1-W\2-1", regex=True)
    texts = texts.where(~texts.str.fullmatch(r"(?i)now|today|\d+"), "")
    with warnings.catch_warnings(action="ignore"):
        guess = guess_datetime_format(texts.iloc[0])
    dates = np.full(len(texts), np.datetime64("NaT", "us"))
    for layout in ("%G-W%V-%u", "%b-%y", "%b", "%B", guess, "mixed"):
        if layout and (rest := np.isnat(dates)).any():
            dates[rest] = _parse(texts[rest], layout)
    return dates


def _parse(texts: pd.Series, layout: str) -> Any:
    with warnings.catch_warnings(action="ignore"):
        parsed = pd.to_datetime(texts, format=layout, errors="coerce", utc=True)
    return parsed.dt.tz_localize(None).to_numpy("M8[us]", copy=True)
