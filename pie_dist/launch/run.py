"""A sweep from its file to its report."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from os import PathLike
from pathlib import Path

import pandas as pd

from pie_dist.cluster.connection import connected, resolve_address
from pie_dist.report.sweep import write_sweep_report
from pie_dist.report.sweep_summary import Sweep
from pie_dist.sweep.execution import Execution
from pie_dist.sweep.plan import Plan, load_plan
from pie_dist.sweep.progress import READY, Display
from pie_dist.sweep.store import Manifest, Store
from pie_dist.sweep.tables import Counts, write_tables
from pie_dist.tracking.address import Tracking
from pie_dist.tracking.logger import Logged, logging_to


@dataclass(frozen=True)
class SweepResult:
    """A finished sweep. Its large tables are read from `folder` on first use.

    `summary` has a row for each cell, with each metric's median and quartiles.
    """

    folder: Path
    summary: pd.DataFrame
    manifest: Manifest
    counts: Counts
    tracking: Tracking
    logged: Logged

    @cached_property
    def results(self) -> pd.DataFrame:
        return pd.read_parquet(self.folder / "results.parquet")

    @cached_property
    def trials(self) -> pd.DataFrame:
        return pd.read_parquet(self.folder / "trials.parquet")

    @cached_property
    def payoffs(self) -> pd.DataFrame:
        """Empty unless the spec has `data`, or `payoffs: true`."""
        path = self.folder / "payoffs.parquet"
        return pd.read_parquet(path) if path.exists() else pd.DataFrame()

    @property
    def failed(self) -> bool:
        return bool(self.counts.failed or self.counts.failed_trials)


def run_sweep(
    spec: str | PathLike[str],
    out: str | PathLike[str],
    *,
    address: str | None = None,
    tracking_uri: str | None = None,
    workers: int | None = None,
    quiet: bool = False,
) -> SweepResult:
    """Run a sweep file into the folder `out`, doing only what is missing or stale there.

    Args:
        address: a Ray cluster to join from its head node. By default RAY_ADDRESS, or else an embedded Ray.
        tracking_uri: by default MLFLOW_TRACKING_URI, or else the SQLite file that `pie ui` serves.
        workers: how many processors an embedded Ray may use. By default all.
    """
    return run_plan(load_plan(Path(spec)), Path(out), address, tracking_uri, workers, Display(quiet))


def run_plan(
    plan: Plan,
    out: Path,
    address: str | None,
    tracking_uri: str | None,
    workers: int | None,
    display: Display,
) -> SweepResult:
    tracking = Tracking.resolve(tracking_uri, out)
    tracking.check()
    address = resolve_address(address)
    with Store.writing(out) as store:
        execution = Execution(plan, store, display)
        with logging_to(tracking, store) as logger:
            if execution.complete:
                display.say("Every fit is already in the store.")
            else:
                with ExitStack() as stack:
                    with display.waiting("Starting Ray"):
                        shipped = stack.enter_context(connected(address, partial(_gather, plan), workers))
                    display.say(READY)
                    execution.run(shipped)
            with display.waiting("Writing the report"):
                counts, summary = write_outputs(store)
            with display.waiting("Logging to MLflow"):
                logged = logger.finish("FAILED" if counts.failed or counts.failed_trials else "FINISHED")
    return SweepResult(out, summary, execution.manifest, counts, tracking, logged)


def write_outputs(store: Store) -> tuple[Counts, pd.DataFrame]:
    """Write the tables and the report from the store, and return the summary of each cell."""
    manifest = store.manifest()
    with store.outputs.replacing() as staging:
        return write_tables(store, manifest, staging), write_sweep_report(_described(manifest, staging))


def _gather(plan: Plan, bundle: Path) -> None:
    from pie_dist.sweep.shipping import check_size, gather

    gather(plan, bundle)
    remedy = "Put the large ones on every node, outside the spec's folder, and open them by full path."
    check_size(bundle, remedy)


def _described(manifest: Manifest, folder: Path) -> Sweep:
    return Sweep(
        folder=folder,
        name=manifest.name,
        cells=pd.DataFrame(
            [{k: "None" if v is None else v for k, v in cell.columns.items()} for cell in manifest.cells],
            dtype=object,
        ),
        axes=manifest.axes,
        variants={cell.id: cell.variant for cell in manifest.cells},
        tuned={cell.id: list(cell.tuned.values()) for cell in manifest.cells},
        fields=list(dict.fromkeys(name for cell in manifest.cells for name in cell.scenario)),
        n_planned=sum(cell.n_fits for cell in manifest.cells),
        notes=manifest.notes,
        known_metrics=manifest.metrics,
        behaviours=[cell.behaviour for cell in manifest.cells],
    )
