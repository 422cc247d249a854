"""`pie sweep`, `pie report` and `pie ui`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from pie_dist.cli.options import SpecFile, TrackingUri
from pie_dist.cli.printing import print_table
from pie_dist.errors import InputError

if TYPE_CHECKING:
    from pie_dist.launch.run import SweepResult
    from pie_dist.sweep.plan import Plan

_MAX_ROWS = 60
_OUT_HELP = "The folder for results. A rerun resumes it."
_ADDRESS_HELP = "A cluster to join from its head node. Default: RAY_ADDRESS, or an embedded Ray."
_WORKERS_HELP = "Processors for an embedded Ray. Default: all."
_DRY_RUN_HELP = "Print the cells and the number of fits, and stop."


def sweep(
    spec: SpecFile,
    out: Annotated[Path | None, Option(metavar="DIR", help=_OUT_HELP)] = None,
    address: Annotated[str | None, Option(metavar="RAY", help=_ADDRESS_HELP)] = None,
    tracking_uri: TrackingUri = None,
    workers: Annotated[int | None, Option(min=1, help=_WORKERS_HELP)] = None,
    dry_run: Annotated[bool, Option("--dry-run", help=_DRY_RUN_HELP)] = False,
) -> None:
    """Tune, fit and compare learners on Ray, and log them to MLflow."""
    from pie_dist.sweep.plan import load_plan

    plan = load_plan(spec)
    if dry_run:
        _print_plan(plan)
        return
    if out is None:
        raise InputError("Give --out DIR for the results, or --dry-run to see the plan.")
    from pie_dist.launch.run import run_plan
    from pie_dist.sweep.progress import Display

    result = run_plan(plan, out, address, tracking_uri, workers, Display(quiet=False))
    _print_result(result)
    raise Exit(1 if result.failed else 0)


def report(folder: Annotated[Path, Argument(metavar="DIR", help="The --out of a sweep.")]) -> None:
    """Rebuild a sweep's tables, report and figures from its store."""
    from pie_dist.launch.run import write_outputs
    from pie_dist.sweep.store import Store

    with Store.writing(Store(folder).folder) as store:
        write_outputs(store)
    print(f"Report: {folder / 'report.html'}")


def ui(
    tracking_uri: TrackingUri = None,
    port: Annotated[int | None, Option(min=1, max=65535, help="Default: 5000, or any free one.")] = None,
) -> None:
    """Browse sweeps in MLflow, on this machine only."""
    from pie_dist.tracking.address import Tracking
    from pie_dist.tracking.ui import latest_experiment, serving
    from pie_dist.tracking.view import link

    tracking = Tracking.resolve(tracking_uri)
    if tracking.database is None:
        tracking.check()
        print(f"That server has its own pages: {link(tracking.uri)}")
        return
    with serving(tracking, port) as (address, server):
        print(f"Latest sweep: {link(address, latest_experiment(tracking.database))}")
        print(f"All sweeps:   {link(address)}")
        print("Click the + beside a sweep's name to see its cells. Press Ctrl-C to stop.", flush=True)
        raise Exit(server.wait())


def _print_plan(plan: "Plan") -> None:
    rows = []
    for cell in plan.cells:
        scenario = [cell.scenario.fields.get(axis, "") for axis in plan.axes]
        settings = " ".join(f"{name}={value}" for name, value in plan.variant(cell).items())
        row = [cell.id, *scenario, settings, ", ".join(cell.spaces), plan.n_trials(cell), cell.n_fits]
        rows.append(list(map(str, row)))
    print_table(["cell", *plan.axes, "settings", "tuned", "trials", "fits"], rows)
    n_fits, n_trials = sum(cell.n_fits for cell in plan.cells), sum(map(plan.n_trials, plan.cells))
    tuning = f"Tuning adds {n_trials:,} trials, with {sum(map(plan.n_tuning_fits, plan.cells)):,} fits."
    print(f"\n{len(plan.cells):,} cells, {n_fits:,} fits. {tuning}")


def _print_result(result: "SweepResult") -> None:
    from pie_dist.report.sweep_summary import readable
    from pie_dist.tracking.database import default_database
    from pie_dist.tracking.view import link

    table = readable(result.summary, n_built_in=3)
    print("\nMedians, with quartiles:")
    print_table(list(table.columns), table.head(_MAX_ROWS).to_numpy().tolist())
    if len(table) > _MAX_ROWS:
        print(f"… and {len(table) - _MAX_ROWS:,} more cells, in the report.")
    counts, folder, tracking = result.counts, result.folder, result.tracking
    print(f"\n{counts.fits:,} fits in {len(table):,} cells.")
    if result.failed:
        failed = f"{counts.failed:,} fits and {counts.failed_trials:,} trials failed."
        print(f"{failed} The same command tries them again.")
    if counts.stale:
        print(
            f"{counts.stale:,} earlier fits are stale: their seed, settings, data or code are not this spec's. "
            f"They are kept in {folder / 'stale.parquet'}."
        )
    print(f"Report:  {folder / 'report.html'}\nResults: {folder / 'results.parquet'}")
    if result.logged.error:
        print(f"MLflow:  not up to date; the same command catches it up. {result.logged.error}")
    elif tracking.database is None:
        print(f"MLflow:  {link(tracking.uri, result.logged.experiment_id)}")
    else:
        usual = tracking.database == default_database()
        print(f"MLflow:  pie ui{'' if usual else f' --tracking-uri {shlex.quote(tracking.uri)}'}")
