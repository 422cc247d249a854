"""Bringing a store home from a cluster's head node.

The Jobs API has no download, but Ray serves its log folder. So a short job, which runs this module, puts an
archive of the store there and waits to be stopped, and then removes it.
"""

import secrets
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
from pie_dist.sweep.store import Store, whole_file
from pie_dist.sweep.submission import folder_on_head

_PACKED = "The store is packed."
_WAIT_SECONDS = 3600


def fetch(cluster: Cluster, name: str, store: Store) -> None:
    """Add to `store`, which is open for writing, what the cluster holds of the sweep `name`."""
    job_id = f"pie-fetch-{secrets.token_hex(4)}"
    cluster.submit(job_id, f"python -P -m {__name__} {folder_on_head(name)} {job_id}.zip")
    with tempfile.TemporaryFile() as file:
        try:
            if _PACKED not in cluster.follow(job_id):
                reason = cluster.logs(job_id).strip().rpartition("\n")[2]
                raise InputError(f"The cluster has no results of '{name}' to fetch. {reason}")
            cluster.download(job_id, f"{job_id}.zip", file)
        finally:
            cluster.stop(job_id)
        with zipfile.ZipFile(file) as archive:
            _unpack(archive, store)


def _unpack(archive: zipfile.ZipFile, store: Store) -> None:
    # Parts never change, so a folder that was only ever fetched into holds a subset of the cluster's.
    theirs = set(archive.namelist())
    for part in store.root.glob("*/*/*.parquet"):
        name = part.relative_to(store.root).as_posix()
        if name not in theirs or archive.read(name) != part.read_bytes():
            raise InputError(
                f"{store.folder} holds results that the cluster does not. Fetch into another --out."
            )
    for name in sorted(theirs, key=lambda name: name == "plan.json"):
        target = store.root / name
        if not target.resolve().is_relative_to(store.root.resolve()):
            raise InputError(f"The cluster sent a file that is no part of a store: {name}")
        target.parent.mkdir(parents=True, exist_ok=True)
        with archive.open(name) as source, whole_file(target) as copy:
            shutil.copyfileobj(source, copy)


def _offer(folder: Path, name: str) -> None:
    store = Store(folder)
    with connected("auto", []):
        from ray._private.worker import global_worker

        path = Path(global_worker.node.get_logs_dir_path(), name)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        path.touch(0o600)
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for file in (*store.root.rglob("*.json"), *store.root.rglob("*.parquet")):
                archive.write(file, file.relative_to(store.root))
        print(_PACKED, flush=True)
        time.sleep(_WAIT_SECONDS)
    finally:
        path.unlink()


if __name__ == "__main__":
    try:
        _offer(Path(sys.argv[1]), sys.argv[2])
    except InputError:
        sys.exit("Check the name with `pie jobs list`.")
