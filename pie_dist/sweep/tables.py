"""The tables that users read, written from the store a cell at a time."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pie_dist.scoring.metrics import METRICS
from pie_dist.sweep.scenarios import as_column
from pie_dist.sweep.store import SCHEMAS, CellRecord, Manifest, Store

_ROW_GROUP = 100_000


@dataclass(frozen=True)
class Counts:
    """Rows written: current fits, those of them that failed, trials with a failed fit, and stale fits."""

    fits: int
    failed: int
    failed_trials: int
    stale: int


def write_tables(store: Store, manifest: Manifest, folder: Path) -> Counts:
    """Write results, trials and payoffs of the current cells, and set every other fit aside as stale."""
    cells = manifest.cells
    types = _column_types([cell.columns for cell in cells])
    measured = _measured(cells)
    results = (_results(cell, _current(store, cell, ["chosen", *measured]), types) for cell in cells)
    n_fits = _write(folder / "results.parquet", results)
    _write(folder / "trials.parquet", _trials(store, cells))
    _write(folder / "payoffs.parquet", _payoffs(store, cells, types), unless_empty=True)
    n_stale = _write(folder / "stale.parquet", _stale(store, cells), unless_empty=True)
    status = pq.read_table(folder / "results.parquet", columns=["status"], read_dictionary=["status"])
    failed = pq.read_table(folder / "trials.parquet", columns=["failed"])["failed"].to_numpy()
    return Counts(
        n_fits, status.filter(pc.field("status") == "failed").num_rows, int(sum(failed > 0)), n_stale
    )


def trial_rows(store: Store, cell: CellRecord) -> list[dict[str, Any]]:
    """A cell's trials, with each candidate under the names of its columns."""
    rows = store.read("trials", cell.trials).to_pylist()
    for row in rows:
        row["candidate"] = {
            cell.tuned[name]: as_column(value) for name, value in json.loads(row["candidate"]).items()
        }
    return rows


def _measured(cells: Sequence[CellRecord]) -> list[str]:
    own = dict.fromkeys(name for cell in cells for name in cell.metrics)
    return ["game_seed", *METRICS, *own, "node", "status", "message"]


def _current(store: Store, cell: CellRecord, columns: Sequence[str]) -> pa.Table:
    return store.read("fits", cell.fits, columns).filter(pc.field("number") < cell.n_fits)


def _results(cell: CellRecord, fits: pa.Table, types: Mapping[str, pa.DataType]) -> pa.Table:
    columns = _identified(cell, fits["number"].to_numpy(), types)
    for name in (name for name, value in cell.settings.items() if value is None):
        columns[name] = pc.map_lookup(fits["chosen"], name, "first").cast(types[name], safe=False)
    return pa.table(
        columns | {name: fits[name] for name in fits.column_names if name not in ("number", "chosen")}
    )


def _identified(cell: CellRecord, numbers: Any, types: Mapping[str, pa.DataType]) -> dict[str, pa.Array]:
    """The columns that say which fit each row is."""
    repeat, player = np.divmod(numbers, len(cell.players))
    values = cell.columns
    constants = {
        name: pa.repeat(_scalar(values.get(name), kind), len(numbers)) for name, kind in types.items()
    }
    return constants | {"repeat": pa.array(repeat), "player": pa.array(cell.players).take(player)}


def _trials(store: Store, cells: Sequence[CellRecord]) -> Iterator[pa.Table]:
    rows = [(cell, row) for cell in cells for row in trial_rows(store, cell)]
    described = [cell.columns | row["candidate"] for cell, row in rows]
    types = {"cell": pa.string(), "learner": pa.string()} | _column_types(described)
    columns = {
        k: pa.array([_scalar(each.get(k), kind) for each in described], kind) for k, kind in types.items()
    }
    stored = pa.Table.from_pylist([row | {"candidate": None} for _, row in rows], SCHEMAS["trials"])
    chosen = pa.array([row["number"] == cell.chosen_trial for cell, row in rows], pa.bool_())
    scores = {name: stored[name] for name in ("metric", "score", "scored", "failed", "seconds", "message")}
    yield pa.table(columns | {"trial": stored["number"], "chosen": chosen} | scores)


def _payoffs(
    store: Store, cells: Sequence[CellRecord], types: Mapping[str, pa.DataType]
) -> Iterator[pa.Table]:
    for cell in cells:
        fits = _current(store, cell, ["actions", "features", "coefficients"]).drop_null().combine_chunks()
        for chunk in fits.to_batches(1000):
            actions, features = chunk["actions"], chunk["features"]
            n_actions, n_features = (pc.list_value_length(each).to_numpy() for each in (actions, features))
            sizes = n_actions * n_features
            fit = np.repeat(np.arange(len(chunk)), sizes)
            place_in_fit = np.arange(sizes.sum()) - (sizes.cumsum() - sizes)[fit]
            action, feature = np.divmod(place_in_fit, n_features[fit])
            entries = {
                "action": actions.flatten().take((n_actions.cumsum() - n_actions)[fit] + action),
                "feature": features.flatten().take((n_features.cumsum() - n_features)[fit] + feature),
                "value": pa.array(chunk["coefficients"].flatten().to_numpy(), from_pandas=True),
            }
            yield pa.table(_identified(cell, chunk["number"].to_numpy()[fit], types) | entries)


def _stale(store: Store, cells: Sequence[CellRecord]) -> Iterator[pa.Table]:
    n_current = {cell.fits: cell.n_fits for cell in cells}
    # A cell that is still to be tuned may yet choose settings that it has already been fitted with.
    undecided = {(cell.id, cell.trials) for cell in cells if cell.fits is None}
    ever = [cell for cell in store.all_cells() if (cell.id, cell.trials) not in undecided]
    types = _column_types([cell.columns for cell in ever])
    columns = ["chosen", *_measured(ever)]
    for cell in ever:
        fits = store.read("fits", cell.fits, columns)
        fits = fits.filter(pc.field("number") >= n_current.get(cell.fits, 0))
        if len(fits):
            table = _results(cell, fits, types)
            yield table.append_column("store_key", pa.repeat(cell.fits, len(table)))


def _write(path: Path, tables: Iterable[pa.Table], unless_empty: bool = False) -> int:
    n_rows, writer, waiting = 0, None, []
    with ExitStack() as stack:
        for table in tables:
            writer = writer or stack.enter_context(pq.ParquetWriter(path, table.schema))
            waiting.append(table)
            if (n_rows + len(table)) // _ROW_GROUP > n_rows // _ROW_GROUP:
                writer.write_table(pa.concat_tables(waiting))
                waiting = []
            n_rows += len(table)
        if writer and waiting:
            writer.write_table(pa.concat_tables(waiting))
    if unless_empty and not n_rows:
        path.unlink(missing_ok=True)
    return n_rows


def _column_types(records: Sequence[Mapping[str, Any]]) -> dict[str, pa.DataType]:
    """One type for each column: its values' own where they agree, and otherwise text."""
    seen: dict[str, set[type]] = {}
    largest: dict[str, int] = {}
    for record in records:
        for name, value in record.items():
            seen.setdefault(name, set()).update([] if value is None else [type(value)])
            if isinstance(value, int):
                largest[name] = max(largest.get(name, 0), abs(value))

    def common(kinds: set[type], largest_integer: int) -> pa.DataType:
        # Arrow refuses an integer that its column cannot hold exactly.
        if largest_integer >= (2**63 if kinds == {int} else 2**53):
            return pa.string()
        if kinds == {bool}:
            return pa.bool_()
        if kinds == {int}:
            return pa.int64()
        return pa.float64() if kinds <= {int, float} else pa.string()

    return {name: common(kinds, largest.get(name, 0)) for name, kinds in seen.items()}


def _scalar(value: Any, kind: pa.DataType) -> pa.Scalar:
    return pa.scalar(str(value) if kind == pa.string() and value is not None else value, kind)
