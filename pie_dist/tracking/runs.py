"""Bringing MLflow up to date with a store: a parent run for the sweep, and a child run a cell or trial.

How far logging has got is kept in MLflow itself, as tags, so any store can catch up with any server. A fit's
metrics carry the time at which it finished, so if a crash makes us send them twice, MLflow drops the repeat.
"""

import itertools
import platform
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException
from ruamel.yaml import YAML

from pie_dist import __version__
from pie_dist.cluster.connection import environment
from pie_dist.sweep.fingerprints import digest
from pie_dist.sweep.sealed import part_number
from pie_dist.sweep.store import CellRecord, Manifest, Store, read_parts
from pie_dist.sweep.tables import trial_rows
from pie_dist.tracking.address import Tracking
from pie_dist.tracking.folder_identity import existed_at, folder_id
from pie_dist.tracking.view import VIEW_TAG, view

_BATCH = 1000
_LIBRARIES = ("ray", "mlflow", "numpy", "numba", "scipy", "scikit-learn", "cvxpy", "optuna")
_STALE = " (stale)"
_MAX_CREATE_ATTEMPTS = 3


class UploadError(Exception):
    """The runs are up to date, but MLflow did not take all of the files."""


@dataclass
class _Child:
    """What MLflow holds of a child run."""

    id: str
    name: str
    status: str
    tags: dict[str, str]


class SweepRuns:
    """One sweep's runs. After any error, make a new one: it reads afresh what MLflow holds."""

    def __init__(self, store: Store, tracking: Tracking, name: str, should_stop: Callable[[], bool]) -> None:
        self._store, self._should_stop = store, should_stop
        self._client = MlflowClient(tracking.uri)
        self.experiment_id = self._experiment(name, tracking)
        self.run_id = self._parent(name)
        self._children: dict[str, _Child] = {}
        for run in self._search({"mlflow.parentRunId": self.run_id}):
            info, tags = run.info, run.data.tags
            if "pie.key" in tags:
                self._children[tags["pie.key"]] = _Child(info.run_id, info.run_name, info.status, tags)
        self._client.update_run(self.run_id, "RUNNING")
        self._view = ""
        self._trial_keys: dict[str, tuple[int, list[str]]] = {}

    @property
    def progress(self) -> int:
        """A number that grows as MLflow gains runs, fits and endings."""
        return sum(
            1 + int(child.tags.get("pie.parts", 0)) + (child.status != "RUNNING")
            for child in self._children.values()
        )

    def catch_up(self, manifest: Manifest, *, last: bool) -> None:
        """Log what the store has gained. Until the `last` time, a cell is summarised only once it is whole."""
        self._save_view(manifest)
        for cell in manifest.cells:
            self._log_trials(manifest, cell)
            self._log_fits(manifest, cell, last)
        if not self._should_stop():
            self._mark_stale(manifest)

    def attach(self, manifest: Manifest) -> None:
        """Give the parent run the spec, the versions and the output files."""
        versions = {"pie_dist": __version__, "python": platform.python_version()}
        versions |= {library: version(library) for library in _LIBRARIES}
        self._log_tags(self.run_id, {f"version.{name}": each for name, each in versions.items()})
        folders = {file: file.parent.relative_to(self._store.folder) for file in self._store.outputs.files()}
        with TemporaryDirectory(prefix="pie-") as scratch:
            YAML(typ="rt").dump(manifest.spec, spec := Path(scratch, "spec.yaml"))
            self._upload({spec: Path()} | folders)

    def close(self, status: str) -> None:
        """End the parent run, and every child that is still open."""
        try:
            for child in self._children.values():
                if child.status == "RUNNING":
                    self._end(child, "KILLED")
        finally:
            self._client.set_terminated(self.run_id, status)

    def _parent(self, name: str) -> str:
        ours = {"pie.folder": folder_id(self._store)}
        tags = {"pie.sweep": self._store.id, "pie.kind": "sweep"}
        if found := self._find(tags | ours):
            return found
        # Release 0.1 did not say which folder it logged, but a copy made since is younger than the run.
        for run in self._search(tags):
            if "pie.folder" not in run.data.tags and existed_at(self._store, run.info.start_time):
                self._log_tags(run.info.run_id, ours)
                return run.info.run_id
        return self._create(name, tags | ours)

    def _upload(self, files: Mapping[Path, Path]) -> None:
        """Each file into its folder. The smallest go first, so that a size limit stops the fewest."""
        for file in sorted(files, key=lambda file: file.stat().st_size):
            try:
                self._client.log_artifact(self.run_id, str(file), "/".join(files[file].parts) or None)
            except Exception as error:  # Each kind of artifact store has errors of its own.
                raise UploadError(
                    f"MLflow has the runs, but not {file.name} or any larger file. Check the server's limit on "
                    f"uploads, and the experiment's artifact store. {error}"
                ) from None

    def _mark_stale(self, manifest: Manifest) -> None:
        current = {cell.fits for cell in manifest.cells}
        current |= {key for _, keys in self._trial_keys.values() for key in keys}
        for key, child in self._children.items():
            if (key in current) == child.name.endswith(_STALE):
                kind = child.tags["pie.kind"].removeprefix("stale ")
                self._tag(child, {"pie.kind": kind if key in current else f"stale {kind}"})
                self._rename(child, child.name.removesuffix(_STALE) + ("" if key in current else _STALE))

    def _save_view(self, manifest: Manifest) -> None:
        cells = manifest.cells
        metrics = (
            ("pcc_identified", "pcc", "nscc") if "games" in manifest.spec else ("nscc", "accuracy", "auc")
        )
        settings = dict.fromkeys(name for cell in cells for name in (*cell.variant, *cell.tuned.values()))
        params = list(map(_key, ("learner", *manifest.axes, *settings)))
        if (wanted := view([*metrics, *manifest.own_metrics, "fit_seconds"], params)) != self._view:
            self._client.set_experiment_tag(self.experiment_id, VIEW_TAG, wanted)
            self._view = wanted

    def _log_trials(self, manifest: Manifest, cell: CellRecord) -> None:
        n_parts = len(self._store.parts("trials", cell.trials))
        if cell.trials is None or self._trial_keys.get(cell.trials, (0, []))[0] == n_parts:
            return
        keys = []
        for row in trial_rows(self._store, cell):
            if self._should_stop():
                return
            key = digest(cell.trials, row["number"], row["candidate"], row["score"], row["failed"])
            keys.append(key)
            if key in self._children and self._children[key].status in ("FINISHED", "FAILED"):
                continue
            child = self._child(key, "trial", f"trial {row['number']}: {manifest.title(cell)}", cell)
            values = {f"cv_{row['metric']}": row["score"], "seconds": row["seconds"], "failed": row["failed"]}
            metrics = [Metric(k, v, row["finished"], 0) for k, v in values.items() if v is not None]
            self._log_params(child, cell.columns | row["candidate"])
            self._log(child.id, metrics)
            self._end(child, "FAILED" if row["failed"] else "FINISHED")
        self._trial_keys[cell.trials] = n_parts, keys

    def _log_fits(self, manifest: Manifest, cell: CellRecord, last: bool) -> None:
        parts = self._store.parts("fits", cell.fits)
        if cell.fits is None or not parts or self._should_stop():
            return
        child = self._child(cell.fits, "cell", manifest.title(cell), cell)
        if not child.name.endswith(_STALE):
            self._rename(child, manifest.title(cell))
        state = f"{part_number(parts[-1]):06} parts, {cell.repeats} repeats"
        if child.tags.get("pie.summarised") == state and child.status in ("FINISHED", "FAILED"):
            return
        if "pie.parts" not in child.tags:
            self._log_params(child, {k: v for k, v in cell.columns.items() if k != "cell"})
        new = [part for part in parts if part_number(part) > int(child.tags.get("pie.parts", 0))]
        for part in new:
            self._log(child.id, _steps(read_parts("fits", [part], ["number", "finished", *manifest.metrics])))
            self._tag(child, {"pie.parts": str(part_number(part))})
            if self._should_stop():
                return
        if last or (new and len(self._store.read("fits", cell.fits, ["finished"])) >= cell.n_fits):
            self._summarise(child, cell, state, list(manifest.metrics))

    def _summarise(self, child: _Child, cell: CellRecord, state: str, metrics: list[str]) -> None:
        fits = self._store.read("fits", cell.fits, ["status", *metrics])
        fits = fits.filter(fits["number"].to_numpy() < cell.n_fits)
        status = fits["status"].to_pylist()
        values = {"fits": float(len(fits))} | {
            f"fits_{each}": status.count(each) for each in ("ok", "failed")
        }
        for name in metrics:
            if len(known := fits[name].drop_null()):
                quartiles = np.quantile(known.to_numpy(), (0.25, 0.5, 0.75)).tolist()
                values |= zip((f"{name}_q1", f"{name}_median", f"{name}_q3"), quartiles, strict=True)
        # Of values at one step, a run shows the latest.
        now = time.time_ns() // 10**6
        self._log(child.id, [Metric(key, value, now, 0) for key, value in values.items()])
        self._tag(child, {"pie.summarised": state})
        self._end(
            child, "KILLED" if len(fits) < cell.n_fits else "FAILED" if "failed" in status else "FINISHED"
        )

    def _child(self, key: str, kind: str, name: str, cell: CellRecord) -> _Child:
        if key not in self._children:
            tags = {"mlflow.parentRunId": self.run_id, "pie.key": key, "pie.kind": kind, "pie.cell": cell.id}
            self._children[key] = _Child(self._create(name[:240], tags), name[:240], "RUNNING", tags)
        return self._children[key]

    def _create(self, name: str, tags: dict[str, str]) -> str:
        """The one request that MLflow's client must not repeat: if only the answer was lost, there is a run."""
        for attempt in itertools.count(1):
            try:
                with environment({"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}):
                    return self._client.create_run(self.experiment_id, tags=tags, run_name=name).info.run_id
            except MlflowException:
                if found := self._find({key: value for key, value in tags.items() if key != "pie.cell"}):
                    return found
                if attempt == _MAX_CREATE_ATTEMPTS:
                    raise
                time.sleep(attempt - 1)
        raise AssertionError

    def _find(self, tags: Mapping[str, str]) -> str | None:
        return next((run.info.run_id for run in self._search(tags)), None)

    def _log_params(self, child: _Child, params: Mapping[str, Any]) -> None:
        named = {_key(name): str(value) for name, value in params.items()}
        self._client.log_batch(child.id, params=list(itertools.starmap(Param, named.items())))

    def _log_tags(self, run_id: str, tags: Mapping[str, str]) -> None:
        self._client.log_batch(run_id, tags=list(itertools.starmap(RunTag, tags.items())))

    def _log(self, run_id: str, metrics: Iterable[Metric]) -> None:
        remaining = iter(metrics)
        while batch := list(itertools.islice(remaining, _BATCH)):
            self._client.log_batch(run_id, batch)

    def _tag(self, child: _Child, tags: dict[str, str]) -> None:
        self._log_tags(child.id, tags)
        child.tags |= tags

    def _rename(self, child: _Child, name: str) -> None:
        if child.name != name[:250]:
            self._client.update_run(child.id, name=name[:250])
            child.name = name[:250]

    def _end(self, child: _Child, status: str) -> None:
        self._client.set_terminated(child.id, status)
        child.status = status

    def _experiment(self, name: str, tracking: Tracking) -> str:
        # A deleted experiment keeps its name. Restoring it would undo the user's deletion, so we take another.
        for candidate in itertools.chain([name], (f"{name} ({n})" for n in itertools.count(2))):
            experiment = self._client.get_experiment_by_name(candidate)
            if experiment is None:
                # Left to itself, an SQLite store keeps artifacts under whichever folder we run in.
                beside = tracking.database.with_name("artifacts").as_uri() if tracking.database else None
                kind = {"mlflow.experimentKind": "custom_model_development"}
                return self._client.create_experiment(candidate, beside, kind)
            if experiment.lifecycle_stage == "active":
                return experiment.experiment_id
        raise AssertionError

    def _search(self, tags: Mapping[str, str]) -> Iterator[Run]:
        condition = " and ".join(f"tags.`{key}` = '{value}'" for key, value in tags.items())
        token = None
        while True:
            page = self._client.search_runs([self.experiment_id], condition, page_token=token)
            yield from page
            if not (token := page.token):
                return


def _key(column: str) -> str:
    """A column's name is the user's, and one character that MLflow dislikes has the whole batch refused."""
    return re.sub(r"[^\w\- ]", "_", column)


def _steps(fits: pa.Table) -> Iterator[Metric]:
    """Each fit's metrics, at the step of its number."""
    numbers, finished = fits["number"].to_pylist(), fits["finished"].to_pylist()
    for name in fits.drop_columns(["number", "finished"]).column_names:
        for value, timestamp, step in zip(fits[name].to_pylist(), finished, numbers, strict=True):
            if value is not None:
                yield Metric(name, value, timestamp, step)
