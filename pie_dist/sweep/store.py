"""The output folder, which is the record of a sweep.

    store/format.json             the format version, and the sweep's id
    store/plan.json               the current cells
    store/fits/KEY/cell.json      what the fits under this key are
    store/fits/KEY/000001.parquet …
    store/trials/KEY/000001.parquet …

Every file appears whole or not at all. Parts are numbered from 1, and are never changed or removed: of two rows
for one fit or trial the later stands, and a key that the plan no longer names is stale but kept.
"""

import json
import os
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from pie_dist.errors import InputError
from pie_dist.scoring.names import METRICS

FORMAT = 1
OUTPUTS = ("results.parquet", "trials.parquet", "payoffs.parquet", "report.html", "summary.json", "figures")

Kind = Literal["fits", "trials"]
SCHEMAS = {
    "fits": pa.schema(
        {
            "number": pa.int64(),  # repeat × players + player
            "finished": pa.int64(),  # milliseconds since 1970
            "game_seed": pa.int64(),
            **dict.fromkeys(METRICS, pa.float64()),
            **dict.fromkeys(("node", "status", "message"), pa.string()),
            **dict.fromkeys(("actions", "features"), pa.list_(pa.string())),
            "coefficients": pa.list_(pa.float64()),
            "chosen": pa.map_(pa.string(), pa.float64()),
        }
    ),
    "trials": pa.schema(
        {
            **dict.fromkeys(("number", "finished", "scored", "failed"), pa.int64()),
            **dict.fromkeys(("candidate", "metric", "message"), pa.string()),
            **dict.fromkeys(("score", "seconds"), pa.float64()),
        }
    ),
}
_FLUSH_SECONDS = 1.0
_FLUSH_ROWS = 50_000


@dataclass(frozen=True)
class CellRecord:
    """A cell as the store knows it. `fits` is its key, which is None until it is tuned.

    `scenario`, `settings` and `tuned` are columns of the results; `variant` names the settings that are axes.
    """

    id: str
    learner: str
    scenario: dict[str, Any]
    settings: dict[str, Any]
    variant: list[str]
    tuned: dict[str, str]
    players: list[str]
    repeats: int
    seed: int
    fits: str | None
    trials: str | None
    chosen_trial: int | None

    @property
    def n_fits(self) -> int:
        return self.repeats * len(self.players)

    @property
    def columns(self) -> dict[str, Any]:
        return {"cell": self.id, **self.scenario, "learner": self.learner, **self.settings}

    @property
    def series(self) -> str:
        """The learner, with the settings that tell this cell from its others."""
        return " ".join([self.learner, *(f"{name}={self.settings[name]}" for name in self.variant)])


@dataclass(frozen=True)
class Manifest:
    """The current plan. `axes` are the scenario fields that vary."""

    name: str
    spec: dict[str, Any]
    axes: list[str]
    notes: list[str]
    cells: list[CellRecord]

    @property
    def keys(self) -> set[str | None]:
        """What the cells are, before tuning has a say."""
        return {cell.trials or cell.fits for cell in self.cells}

    def title(self, cell: CellRecord) -> str:
        place = (f"{axis}={cell.scenario[axis]}" for axis in self.axes if axis in cell.scenario)
        return " ".join([cell.series, *place])


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """A file that takes its name only once it is all on disk."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def check_free(folder: Path) -> None:
    """Refuse a folder in which a sweep's output would replace something else."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a folder.")
    taken = [name for name in (*OUTPUTS, "store/fits") if (folder / name).exists()]
    if taken and not (folder / "store/format.json").exists():
        raise InputError(f"{folder} holds {taken[0]}, but is not a sweep's folder. Choose another --out.")


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.root = folder / "store"
        if not (self.root / "format.json").is_file():
            raise InputError(f"{folder} is not a sweep's folder. Give the --out of a `pie sweep`.")
        header = json.loads((self.root / "format.json").read_bytes())
        if header["format"] > FORMAT:
            raise InputError(
                f"{folder} has format {header['format']}; this release reads {FORMAT}. Upgrade pie_dist."
            )
        self.id: str = header["id"]
        self._waiting: dict[tuple[Kind, str], list[dict[str, Any]]] = {}
        self._n_waiting = 0
        self._flushed = time.monotonic()

    @classmethod
    @contextmanager
    def writing(cls, folder: Path) -> Iterator["Store"]:
        """Open or create a store, for this process alone. The system frees the lock if the process dies."""
        check_free(folder)
        (folder / "store").mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(folder / "store/writing.lock").acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"Another sweep is using {folder}. Wait for it, or choose another --out."
            ) from None
        with lock:
            if not (folder / "store/format.json").exists():
                _write_json(folder / "store/format.json", {"format": FORMAT, "id": uuid.uuid4().hex})
            yield cls(folder)

    def write_manifest(self, manifest: Manifest) -> None:
        for cell in manifest.cells:
            if cell.fits and not (path := self.root / "fits" / cell.fits / "cell.json").exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                _write_json(path, asdict(cell))
        _write_json(self.root / "plan.json", asdict(manifest))

    @property
    def has_manifest(self) -> bool:
        return (self.root / "plan.json").exists()

    def manifest(self) -> Manifest:
        if not self.has_manifest:
            raise InputError(f"{self.folder} holds no results yet. Run `pie sweep` into it.")
        saved = json.loads((self.root / "plan.json").read_bytes())
        return Manifest(**saved | {"cells": [CellRecord(**cell) for cell in saved["cells"]]})

    def all_cells(self) -> list[CellRecord]:
        """Every cell that was ever planned here, as it first was."""
        return [
            CellRecord(**json.loads(path.read_bytes())) for path in sorted(self.root.glob("fits/*/cell.json"))
        ]

    def add(self, kind: Kind, key: str, rows: Sequence[dict[str, Any]]) -> None:
        """Queue rows for `flush`."""
        self._waiting.setdefault((kind, key), []).extend(rows)
        self._n_waiting += len(rows)

    def flush_if_due(self) -> None:
        if self._n_waiting >= _FLUSH_ROWS or time.monotonic() - self._flushed >= _FLUSH_SECONDS:
            self.flush()

    def flush(self) -> None:
        while self._waiting:
            # Taken off the queue first, so that an interrupt can lose these rows but never write them twice.
            (kind, key), rows = self._waiting.popitem()
            folder = self.root / kind / key
            folder.mkdir(parents=True, exist_ok=True)
            last = max((int(part.stem) for part in self.parts(kind, key)[-1:]), default=0)
            with whole_file(folder / f"{last + 1:06}.parquet") as file:
                pq.write_table(pa.Table.from_pylist(rows, SCHEMAS[kind]), file, write_statistics=False)
        self._n_waiting, self._flushed = 0, time.monotonic()

    def parts(self, kind: Kind, key: str | None) -> list[Path]:
        return sorted((self.root / kind / key).glob("[0-9]*.parquet")) if key else []

    def read(self, kind: Kind, key: str | None, columns: Sequence[str] | None = None) -> pa.Table:
        """The rows that stand, in order of `number`."""
        table = read_parts(kind, self.parts(kind, key), columns and ["number", *columns])
        numbers = table["number"].to_numpy()
        return table.take(len(numbers) - 1 - np.unique(numbers[::-1], return_index=True)[1])


def read_parts(kind: Kind, parts: Sequence[Path], columns: Sequence[str] | None = None) -> pa.Table:
    schema = SCHEMAS[kind]
    names = list(columns or schema.names)
    tables = [schema.empty_table().select(names)]
    for part in parts:
        try:
            tables.append(pq.ParquetFile(part).read(names, use_threads=False))
        except pa.ArrowInvalid:
            raise InputError(f"{part} is damaged. Delete it, and the next run does its work again.") from None
    # A part that was written before a metric existed lacks its column.
    return pa.concat_tables(tables, promote_options="default")


def _write_json(path: Path, content: Any) -> None:
    with whole_file(path) as file:
        file.write(json.dumps(content, default=str).encode())


def part_number(part: Path) -> int:
    return int(part.stem)
