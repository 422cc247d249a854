"""The `payoffs` of the `table` family, from wherever the user keeps them."""

import os
from pathlib import Path
from typing import Any

from pie_dist.errors import InputError, suggest
from pie_dist.games.families.table import Table
from pie_dist.games.families.textbook import TEXTBOOK
from pie_dist.games.normal_form import NormalForm
from pie_dist.tables.nfg import read_nfg
from pie_dist.tables.text import existing


def read_payoffs(value: Any, folder: Path, field: str) -> NormalForm:
    """The game that a textbook name, nested lists, or a file relative to `folder` gives. Errors name `field`."""
    try:
        if isinstance(value, str | Path) and value not in TEXTBOOK:
            return _read_file(folder / value)
        return Table(value).game
    except InputError as error:
        raise InputError(f"{field}: {error}") from None


def _read_file(path: Path) -> NormalForm:
    if not path.suffix and not os.path.isfile(path):  # noqa: PTH113
        raise InputError(
            f"'{path.name}' is neither a file nor a textbook game. {suggest(path.name, TEXTBOOK)}"
        )
    if existing(path).suffix.lower() == ".nfg":
        return read_nfg(path)
    from pie_dist.layouts.truth import read_truth_game  # It loads pandas, which no other form needs.

    return read_truth_game(path)
