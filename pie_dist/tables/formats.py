"""Reading a table from CSV, TSV, a workbook, Parquet, Stata or a DataFrame."""

import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pie_dist.errors import InputError, suggest
from pie_dist.tables import headers
from pie_dist.tables.column import Origin
from pie_dist.tables.spelling import fold, number_text, tidy
from pie_dist.tables.table import Table
from pie_dist.tables.text import existing, read_text

Source = str | PathLike[str] | pd.DataFrame

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_table(
    source: Source, columns: Iterable[str] = (), sheet: str | None = None, prefix: str = ""
) -> Table:
    """The table in `source`. `columns`, as the user wrote them, tell its header and sheet from the rest."""
    wanted = {fold(part) for name in columns for part in (name, *re.split("[,=+]", name))} - {""}
    if isinstance(source, pd.DataFrame):
        table = _from_frame(source, Origin("the DataFrame", prefix, []))
    else:
        table = _from_file(existing(Path(source)), wanted, sheet, Origin(str(source), prefix, []))
    if not len(table):
        raise InputError(f"{table.origin.name} has no rows below its header.")
    return table


def _from_file(path: Path, wanted: set[str], sheet: str | None, origin: Origin) -> Table:
    suffix = path.suffix.lower()
    if sheet is not None and suffix not in _WORKBOOKS:
        raise InputError(f"{origin.prefix}sheet: {path} is not a workbook. Leave the option out.")
    try:
        if suffix in _WORKBOOKS:
            return _from_workbook(path, wanted, sheet, origin)
        if suffix in (".parquet", ".pq"):
            return _from_frame(pd.read_parquet(path), origin)
        if suffix == ".dta":
            return _from_frame(pd.read_stata(path), origin)
        text = read_text(path)
    except InputError:
        raise
    except Exception as error:  # Each library has errors of its own for a damaged file.
        raise InputError(f"{path} cannot be read ({error}). Save it again, or as CSV.") from error
    return headers.table_in_text(text, wanted, origin)


def _from_workbook(path: Path, wanted: set[str], sheet: str | None, origin: Origin) -> Table:
    from python_calamine import CalamineWorkbook

    with CalamineWorkbook.from_path(path) as workbook:
        names = [name for name in workbook.sheet_names if sheet is None or fold(name) == fold(sheet)]
        if not names:
            hint = suggest(sheet, workbook.sheet_names)
            raise InputError(f"{origin.prefix}sheet: {path} has no sheet '{sheet}'. {hint}")
        sheets = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in names
        }
    samples = {name: _as_text(rows[: headers.SAMPLE_ROWS]) for name, rows in sheets.items()}
    name = max(names, key=lambda each: (headers.names_found(samples[each], wanted), bool(samples[each])))
    if len(names) > 1:
        origin.note(f"Of the workbook's sheets, '{name}' was read. {origin.prefix}sheet chooses another.")
    return headers.table_in_rows(_as_text(sheets[name]), wanted, origin)


def _as_text(rows: list[list[Any]]) -> list[list[str]]:
    return [[number_text(cell) if type(cell) is float else str(cell) for cell in row] for row in rows]


def _from_frame(frame: pd.DataFrame, origin: Origin) -> Table:
    if levels := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(levels)
    columns = [_as_arrow(frame.iloc[:, j]) for j in range(frame.shape[1])]
    cells = pa.table(columns, names=[tidy(str(name)) for name in frame.columns])
    return Table(cells, np.arange(len(frame)) + 1, origin)


def _as_arrow(values: pd.Series) -> pa.Array:
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(object)
    if values.dtype.kind not in "iufM":
        values = values.astype("str")
    return pa.array(values, from_pandas=True)
