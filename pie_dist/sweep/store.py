"""The output folder, which is the record of a sweep.

    store/format.json             the format version, and the sweep's id
    store/plan.json               the current cells
    store/fits/KEY/cell.json      what the fits under this key are
    store/fits/KEY/000001-CHECKSUM.parquet …
    store/trials/KEY/000001-CHECKSUM.parquet …

Parts are numbered from 1, and are never changed or removed: of two rows for one fit or trial the later stands,
and a key that the plan no longer names is stale but kept.
"""

import io
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from pie_dist.cluster.secrets import redact
from pie_dist.errors import InputError
from pie_dist.scoring.metrics import METRICS, Metric
from pie_dist.sweep.migration import from_format_1
from pie_dist.sweep.sealed import (
    Damaged,
    part_name,
    part_number,
    read_json,
    read_part,
    whole_file,
    write_json,
)
from pie_dist.tables.guard import Guard

FORMAT = 2
OUTPUTS = (
    "results.parquet",
    "trials.parquet",
    "payoffs.parquet",
    "stale.parquet",
    "report.html",
    "summary.json",
)
_OWNER = "sweep"
_Record = TypeVar("_Record")

Kind = Literal["fits", "trials"]
# `inputs` is JSON: the hash of each of the user's own files that went into the row.
SCHEMAS = {
    "fits": pa.schema(
        {
            "number": pa.int64(),  # repeat × players + player
            "finished": pa.int64(),  # milliseconds since 1970
            "game_seed": pa.int64(),
            **dict.fromkeys(METRICS, pa.float64()),
            **dict.fromkeys(("node", "status", "message", "inputs"), pa.string()),
            **dict.fromkeys(("actions", "features"), pa.list_(pa.string())),
            "coefficients": pa.list_(pa.float64()),
            "chosen": pa.map_(pa.string(), pa.float64()),
        }
    ),
    "trials": pa.schema(
        {
            **dict.fromkeys(("number", "finished", "scored", "failed"), pa.int64()),
            **dict.fromkeys(("candidate", "metric", "message", "inputs"), pa.string()),
            **dict.fromkeys(("score", "seconds"), pa.float64()),
        }
    ),
}
_MAX_MESSAGE = 2000
_FLUSH_SECONDS = 1.0
_FLUSH_ROWS = 50_000


@dataclass(frozen=True)
class CellRecord:
    """A cell as the store knows it. `fits` is its key, which is None until it is tuned.

    `scenario`, `settings` and `tuned` are columns of the results; `variant` names the settings that are axes,
    and `metrics` the user's own. `behaviour` describes the players, for the report.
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
    metrics: list[str] = field(default_factory=list)
    behaviour: str = ""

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
    own_metrics: dict[str, Metric] = field(default_factory=dict)

    @classmethod
    def from_json(
        cls, cells: list[Any], own_metrics: dict[str, Any] | None = None, **rest: Any
    ) -> "Manifest":
        metrics = {name: Metric(**each) for name, each in (own_metrics or {}).items()}
        return cls(cells=[CellRecord(**cell) for cell in cells], own_metrics=metrics, **rest)

    @property
    def metrics(self) -> dict[str, Metric]:
        return METRICS | self.own_metrics

    @property
    def keys(self) -> set[str | None]:
        """What the cells are, whichever settings tuning then chooses."""
        return {cell.trials or cell.fits for cell in self.cells}

    def title(self, cell: CellRecord) -> str:
        place = (f"{axis}={cell.scenario[axis]}" for axis in self.axes if axis in cell.scenario)
        return " ".join([cell.series, *place])


def storable(message: str) -> str:
    """A message of any origin as a row can hold it: valid text, not too long, and without secrets."""
    return redact(message)[:_MAX_MESSAGE].encode(errors="replace").decode()


def check_free(folder: Path) -> None:
    """Refuse a folder in which a sweep's output would replace something else."""
    if _header(folder)["format"] == FORMAT:
        Guard(folder, _OWNER).check(OUTPUTS)


def _header(folder: Path) -> dict[str, Any]:
    """What `format.json` says, or else what a store that has lost it, or a new one, is to say."""
    root = folder / "store"
    if not (path := root / "format.json").is_file():
        if (root / "plan.json").exists() and not ((root / "fits").exists() or (root / "trials").exists()):
            raise InputError(f"{root} is not a sweep's store. Choose another --out.")
        return {"format": 1 if any(root.glob("*/*/??????.parquet")) else FORMAT, "id": uuid.uuid4().hex}
    header = read_json(path, sealed=False)
    if not (isinstance(header.get("format"), int) and isinstance(header.get("id"), str)):
        raise Damaged(path)
    if header["format"] > FORMAT:
        raise InputError(
            f"{path} says format {header['format']}; this release reads {FORMAT}. Upgrade pie_dist."
        )
    return header if header["format"] == 1 else read_json(path)


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.root = folder / "store"
        if not (self.root / "format.json").is_file():
            raise InputError(f"{folder} is not a sweep's folder. Give the --out of a `pie sweep`.")
        self.id: str = _header(folder)["id"]
        self.outputs = Guard(folder, _OWNER)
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
            header = _header(folder)
            if header["format"] == 1:
                from_format_1(folder)
            if header["format"] == 1 or not (folder / "store/format.json").exists():
                write_json(folder / "store/format.json", header | {"format": FORMAT})
                check_free(folder)
            yield cls(folder)

    def write_manifest(self, manifest: Manifest) -> None:
        for cell in manifest.cells:
            if cell.fits and not (path := self.root / "fits" / cell.fits / "cell.json").exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                write_json(path, asdict(cell))
        write_json(self.root / "plan.json", asdict(manifest))

    @property
    def has_manifest(self) -> bool:
        return (self.root / "plan.json").exists()

    def manifest(self) -> Manifest:
        if not self.has_manifest:
            raise InputError(f"{self.folder} holds no results yet. Run `pie sweep` into it.")
        return _load(self.root / "plan.json", Manifest.from_json)

    def all_cells(self) -> list[CellRecord]:
        """Every cell that was ever planned here, as it first was."""
        for folder in self.root.glob("fits/*"):
            if not (folder / "cell.json").exists() and self.parts("fits", folder.name):
                raise InputError(f"{folder} has lost its cell.json. Restore that, or delete the folder.")
        return [_load(path, CellRecord) for path in sorted(self.root.glob("fits/*/cell.json"))]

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
            last = max(map(part_number, self.parts(kind, key)), default=0)
            buffer = io.BytesIO()
            names = dict.fromkeys([*SCHEMAS[kind].names, *sorted(set().union(*rows))])
            pq.write_table(pa.Table.from_pylist(rows, _schema(kind, names)), buffer, write_statistics=False)
            with whole_file(folder / part_name(last + 1, buffer.getvalue())) as file:
                file.write(buffer.getvalue())
        self._n_waiting, self._flushed = 0, time.monotonic()

    def parts(self, kind: Kind, key: str | None) -> list[Path]:
        return sorted((self.root / kind / key).glob("[0-9]*.parquet")) if key else []

    def read(self, kind: Kind, key: str | None, columns: Sequence[str] | None = None) -> pa.Table:
        """The rows that stand, in order of `number`."""
        table = read_parts(kind, self.parts(kind, key), columns and ["number", *columns])
        numbers = table["number"].to_numpy()
        return table.take(len(numbers) - 1 - np.unique(numbers[::-1], return_index=True)[1])


def read_parts(kind: Kind, parts: Sequence[Path], columns: Sequence[str] | None = None) -> pa.Table:
    names = list(columns or SCHEMAS[kind].names)
    tables = [_schema(kind, names).empty_table()]
    for part in parts:
        tables.append(pq.ParquetFile(pa.BufferReader(read_part(part))).read(names, use_threads=False))
    # A part that was written before a column existed lacks it.
    return pa.concat_tables(tables, promote_options="default")


def _schema(kind: Kind, names: Iterable[str]) -> pa.Schema:
    """A column that is not in `SCHEMAS` is one of the user's metrics."""
    known = SCHEMAS[kind]
    return pa.schema([known.field(name) if name in known.names else (name, pa.float64()) for name in names])


def _load(path: Path, build: Callable[..., _Record]) -> _Record:
    try:
        return build(**read_json(path))
    except TypeError:
        raise Damaged(path) from None
