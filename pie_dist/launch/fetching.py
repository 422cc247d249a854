"""Bringing a store home from a cluster's head node.

The Jobs API has no download, but Ray serves its log folder. So a short job, which runs this module, puts an
archive of the store there and waits to be stopped, and then removes it.
"""

import secrets
import shlex
import shutil
import signal
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from pie_dist.cluster.connection import connected
from pie_dist.cluster.jobs import Cluster
from pie_dist.errors import InputError
from pie_dist.launch import head_folders
from pie_dist.sweep.sealed import whole_file
from pie_dist.sweep.store import Store

_PACKED = "The store is packed."
_WAIT_SECONDS = 3600


def fetch(cluster: Cluster, name: str, owner: str, store: Store) -> None:
    """Add to `store`, which is open for writing, what the cluster holds of the owner's sweep `name`."""
    job_id = f"pie-fetch-{secrets.token_hex(4)}"
    cluster.submit(job_id, f"python -P -m {__name__} {shlex.join([name, owner, f'{job_id}.zip'])}")
    with tempfile.TemporaryFile() as file:
        try:
            if _PACKED not in cluster.follow(job_id):
                reason = cluster.logs(job_id).strip().rpartition("\n")[2]
                raise InputError(f"The cluster has no results of '{name}' to fetch. {reason}")
            cluster.download(job_id, f"{job_id}.zip", file)
        finally:
            cluster.stop(job_id)
        with zipfile.ZipFile(file) as archive, tempfile.TemporaryDirectory(prefix="pie-") as scratch:
            archive.extractall(Path(scratch, "store"))
            with Store.writing(Path(scratch)) as theirs:
                _take_over(theirs, store)


def _take_over(theirs: Store, ours: Store) -> None:
    # Parts never change, so a folder that was only ever fetched into holds a subset of the cluster's.
    parts = ours.root.glob("*/*/*.parquet")
    if not all((theirs.root / part.relative_to(ours.root)).exists() for part in parts):
        raise InputError(f"{ours.folder} holds results that the cluster does not. Fetch into another --out.")
    for file in sorted(_files(theirs), key=lambda file: file.name == "plan.json"):
        target = ours.root / file.relative_to(theirs.root)
        target.parent.mkdir(parents=True, exist_ok=True)
        with file.open("rb") as source, whole_file(target) as copy:
            shutil.copyfileobj(source, copy)


def _files(store: Store) -> list[Path]:
    return [*store.root.glob("*/*/*.parquet"), *store.root.glob("*/*/cell.json"), *store.root.glob("*.json")]


def _offer(store: Store, name: str) -> None:
    with connected("auto"):
        from ray._private.worker import global_worker

        path = Path(global_worker.node.get_logs_dir_path(), name)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        path.touch(0o600)
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for file in _files(store):
                archive.write(file, file.relative_to(store.root))
        print(_PACKED, flush=True)
        time.sleep(_WAIT_SECONDS)
    finally:
        path.unlink()


if __name__ == "__main__":
    try:
        _offer(Store(head_folders.find(*sys.argv[1:3])), sys.argv[3])
    except InputError as error:
        sys.exit(str(error))
