"""`pie submit` and `pie jobs`."""

import os
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from pie_dist.cli.options import SpecFile, TrackingUri
from pie_dist.cli.printing import print_table
from pie_dist.errors import InputError

if TYPE_CHECKING:
    from pie_dist.cluster.jobs import Cluster, Job

Dashboard = Annotated[
    str | None, Option(metavar="URL", help="The cluster's dashboard, http://HEAD:8265. Default: RAY_ADDRESS.")
]
JobName = Annotated[str, Argument(metavar="JOB", help="A job's id, or a sweep's name for its latest job.")]

_MAX_FILES_LISTED = 20

app = Typer(help="Watch, stop and fetch submitted sweeps.", no_args_is_help=True, rich_markup_mode=None)


def submit(
    spec: SpecFile,
    address: Dashboard = None,
    tracking_uri: TrackingUri = None,
    wait: Annotated[bool, Option("--wait", help="Follow the job to its end.")] = False,
    out: Annotated[Path | None, Option(metavar="DIR", help="With --wait, fetch the results here.")] = None,
) -> None:
    """Send a sweep to a cluster, with its code and data. Submitting it again resumes it."""
    from pie_dist.sweep.plan import load_plan

    if out is not None and not wait:
        raise InputError("--out needs --wait. Without it, use `pie jobs fetch` later.")
    plan = load_plan(spec)
    from pie_dist.cluster.owners import owner_of
    from pie_dist.launch import submission
    from pie_dist.sweep.progress import READY
    from pie_dist.sweep.store import check_free

    if out is not None:
        check_free(out)
    with _cluster_at(address) as cluster:
        submitted = submission.submit(cluster, plan, owner_of(spec), tracking_uri)
        job_id, sent = submitted.job_id, [os.path.relpath(file) for file in submitted.own_files]
        print(f"Submitted job {job_id}. It goes on if this command is stopped.", flush=True)
        if sent:
            more = f", and {len(sent) - _MAX_FILES_LISTED:,} more" if len(sent) > _MAX_FILES_LISTED else ""
            print(f"Sent with your code: {', '.join(sent[:_MAX_FILES_LISTED])}{more}", flush=True)
        for line in cluster.follow(job_id):
            print(line, flush=True)
            if line == READY and not wait:
                print(f"Next: pie jobs status|logs|stop|fetch {job_id} --address {cluster.address}")
                return
        job = cluster.job(job_id)
        if out is not None and job.exit_code != 2:
            _fetch(cluster, job.sweep, job.owner, out)
    if job.status != "SUCCEEDED":
        print(f"The job ended as {job.status}.", job.message if job.exit_code is None else "")
        raise Exit(2 if job.exit_code == 2 else 1)


@app.command("list")
def list_jobs(address: Dashboard = None) -> None:
    """List the sweeps' jobs."""
    with _cluster_at(address) as cluster:
        _print_jobs(cluster.sweeps())


@app.command()
def status(job: JobName, address: Dashboard = None) -> None:
    """Show a job's status and its latest line."""
    with _cluster_at(address) as cluster:
        found = cluster.find(job)
        _print_jobs([found])
        print(cluster.logs(found.id).strip().rpartition("\n")[2] or found.message)


@app.command()
def logs(
    job: JobName,
    address: Dashboard = None,
    follow: Annotated[bool, Option("--follow", "-f", help="Keep printing until the job ends.")] = False,
) -> None:
    """Print what a job has printed."""
    with _cluster_at(address) as cluster:
        job_id = cluster.find(job).id
        for line in cluster.follow(job_id) if follow else cluster.logs(job_id).splitlines():
            print(line, flush=True)


@app.command()
def stop(job: JobName, address: Dashboard = None) -> None:
    """Stop a job. What it has stored is kept."""
    with _cluster_at(address) as cluster:
        _print_jobs([cluster.stop(cluster.find(job).id)])


@app.command()
def fetch(
    job: JobName,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for results.")],
    address: Dashboard = None,
) -> None:
    """Bring a sweep's results home, finished or not."""
    from pie_dist.cluster.owners import this_person

    with _cluster_at(address) as cluster:
        known = [each for each in cluster.sweeps() if each.id == job or (each.sweep == job and each.mine)]
        # A restarted cluster forgets its jobs but keeps their results, so an unknown job is tried as a name.
        name, owner = (known[-1].sweep, known[-1].owner) if known else (job, this_person())
        _fetch(cluster, name, owner, out)


def _cluster_at(address: str | None) -> AbstractContextManager["Cluster"]:
    from pie_dist.cluster.jobs import cluster_at

    return cluster_at(address)


def _fetch(cluster: "Cluster", name: str, owner: str, out: Path) -> None:
    from pie_dist.launch import fetching
    from pie_dist.launch.run import write_outputs
    from pie_dist.sweep.store import Store

    with Store.writing(out) as store:
        fetching.fetch(cluster, name, owner, store)
        counts, _ = write_outputs(store)
        planned = sum(cell.n_fits for cell in store.manifest().cells)
    print(f"Fetched {counts.fits:,} of {planned:,} fits. Report: {out / 'report.html'}")


def _print_jobs(jobs: list["Job"]) -> None:
    if not jobs:
        print("No sweep has been submitted to this cluster.")
    rows = [
        [job.id, job.sweep, "yes" if job.mine else "no", job.status, f"{job.started:%Y-%m-%d %H:%M:%S}"]
        for job in jobs
    ]
    print_table(["job", "sweep", "yours", "status", "started"], rows)
