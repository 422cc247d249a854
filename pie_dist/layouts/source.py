"""A spec's `data` block: checked at once, and read only when its games are wanted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pie_dist.errors import InputError, suggest
from pie_dist.games.game import Group
from pie_dist.layouts.options import HistoryOptions, RateOptions
from pie_dist.tables.text import existing

_FILE_KEYS = ("path", "truth")


@dataclass(frozen=True)
class DataSource:
    """`files` holds the file that each of the block's `path` and `truth` names."""

    files: dict[str, Path]
    options: HistoryOptions | RateOptions

    def read(self) -> Sequence[Group]:
        """A group for each combination of the `by` columns, in the order of their values."""
        from pie_dist.layouts.histories import read_groups
        from pie_dist.layouts.rates import read_rates

        if isinstance(self.options, RateOptions):
            return read_rates(self.files["path"], self.options)
        return read_groups(self.files["path"], self.options, self.files.get("truth"))


def data_source(block: Mapping[str, Any], where: str, folder: Path) -> DataSource:
    """Check a block without reading its table. Errors name a field as `where.key`."""
    of_history, of_rates = [*_FILE_KEYS, *HistoryOptions.names()], ["path", *RateOptions.names()]
    holds_moves = any(key in of_history and key not in of_rates for key in block)
    known = of_history if holds_moves else list(dict.fromkeys([*of_rates, *of_history]))
    for key in block:
        if key not in known:
            raise InputError(f"{where}.{key}: unknown option. {suggest(key, known)}")
    if "path" not in block:
        raise InputError(f"{where}.path is missing. Name the table's file, relative to the spec.")
    files = {key: existing(folder / str(block[key]), f"{where}.{key}") for key in _FILE_KEYS if key in block}
    options = {key: value for key, value in block.items() if key not in _FILE_KEYS}
    return DataSource(files, (HistoryOptions if holds_moves else RateOptions).checked(options, f"{where}."))
