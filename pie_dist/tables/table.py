"""A user's table, whatever file it came from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from pie_dist.arrays import Flags, Ints
from pie_dist.errors import InputError, suggest
from pie_dist.tables.column import Column, Origin
from pie_dist.tables.spelling import fold


@dataclass(frozen=True, eq=False)
class Table:
    """Cells under their header, with each row's number in the file. Names match in any case or spacing."""

    cells: pa.Table
    rows: Ints
    origin: Origin

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: str) -> bool:
        return bool(self._matches(name))

    @property
    def names(self) -> list[str]:
        return [name for name in self.cells.column_names if name]

    def column(self, name: str, option: str) -> Column:
        """The column that the user named under `option`."""
        matches, field = self._matches(name), f"{self.origin.prefix}{option}"
        if not matches:
            hint = suggest(name, self.names)
            raise InputError(f"{field}: {self.origin.name} has no column '{name}'. {hint}")
        if len(matches) > 1:
            raise InputError(
                f"{field}: columns {matches[0] + 1} and {matches[1] + 1} of {self.origin.name} are both "
                f"called '{name}'. Rename one."
            )
        cells = self.cells.column(matches[0]).combine_chunks()
        if pa.types.is_timestamp(cells.type):
            cells = pc.local_timestamp(cells)
        elif pa.types.is_large_string(cells.type):
            cells = cells.cast(pa.string())
        return Column(self.cells.column_names[matches[0]], cells, self.rows, self.origin)

    def columns(self, names: Sequence[str], option: str) -> list[Column]:
        """The columns that the user named under `option`. A pattern such as `x*` stands for all it fits."""
        columns = []
        for name in self.split(names):
            fitting = [] if name in self else [n for n in self.names if fnmatchcase(fold(n), fold(name))]
            columns += [self.column(each, option) for each in fitting or [name]]
        return columns

    def split(self, names: Sequence[str], separator: str = ",") -> list[str]:
        """`names` with each list written out. A separator within a column's name stays there."""
        found = []
        for parts in (name.split(separator) for name in names):
            while parts:
                n = next((n for n in range(len(parts), 1, -1) if separator.join(parts[:n]) in self), 1)
                found.append(separator.join(parts[:n]).strip())
                parts = parts[n:]
        return [name for name in found if name]

    def filter(self, keep: Flags) -> Self:
        return self if keep.all() else replace(self, cells=self.cells.filter(keep), rows=self.rows[keep])

    def _matches(self, name: str) -> list[int]:
        header = self.cells.column_names
        exact = [i for i, each in enumerate(header) if each and each == name]
        return exact or [i for i, each in enumerate(header) if each and fold(each) == fold(name)]
