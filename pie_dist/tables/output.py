"""Writing tables that are safe to open in a spreadsheet."""

from pathlib import Path

import pandas as pd

# A leading apostrophe keeps a spreadsheet from running such text as a formula. The readers take it off.
_FORMULA = r"[=+\-@\t\r]"
_NUMBER = r"[+-]?\d+(\.\d+)?"


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write `table` as UTF-8, without its index. What is missing is left empty."""
    safe = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool", "datetime"]):
        safe[name] = _as_text(table[name])
    safe.columns = pd.Index(_as_text(table.columns.to_series()))
    safe.to_csv(path, index=False, encoding="utf-8", lineterminator="\n")


def _as_text(values: pd.Series) -> pd.Series:
    texts = values.astype("str")
    return texts.mask(texts.str.match(_FORMULA) & ~texts.str.fullmatch(_NUMBER), "'" + texts)
