"""Sending a sweep to a cluster as a job, with everything that it needs."""

import os
import re
import secrets
import shlex
import shutil
import socket
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from ruamel.yaml import YAML

from pie_dist.cluster.connection import copy_code
from pie_dist.cluster.jobs import MOST_UPLOAD_BYTES, Cluster
from pie_dist.errors import InputError
from pie_dist.sweep.fingerprints import digest
from pie_dist.sweep.plan import distinct_name, own_code
from pie_dist.sweep.spec import DataBlock, Spec
from pie_dist.sweep.tracking_uri import CREDENTIALS, Tracking


def submit(cluster: Cluster, spec: Spec, tracking_uri: str | None) -> str:
    """Start the sweep on the cluster, and return the job's id."""
    tracking = _tracking(tracking_uri)
    job_id = f"{_slug(spec.name)}-{secrets.token_hex(3)}"
    with TemporaryDirectory(prefix="pie-") as staging:
        _gather(spec, Path(staging))
        variables = tracking.credentials if tracking else {}
        cluster.submit(job_id, _command(spec.name, tracking), Path(staging), variables, spec.name)
    return job_id


def _command(name: str, tracking: Tracking | None) -> str:
    # The driver leaves the job's folder, which a second node on the same machine would replace under it.
    command = f'cd && python -P -m pie_dist sweep "$OLDPWD/sweep.yaml" --out {folder_on_head(name)}'
    if tracking is None:
        return command
    # The head node's own credentials are for its own server only, and must not overrule the user's.
    uri, inherited = shlex.quote(tracking.uri), set(CREDENTIALS) - tracking.credentials.keys()
    unless = "" if tracking.credentials else f'[ "$MLFLOW_TRACKING_URI" = {uri} ] || '
    return f"{unless}unset {' '.join(sorted(inherited))}; {command} --tracking-uri {uri}"


def folder_on_head(name: str) -> str:
    """Where a sweep's results lie, as a shell word. A job's own folder is deleted when the job ends."""
    folder = name if name == _slug(name) else f"{_slug(name)}-{digest(name)[:6]}"
    return '"${PIE_RESULTS:-$HOME/pie-results}"/' + shlex.quote(folder)


def _slug(name: str) -> str:
    return re.sub(r"[^a-zA-Z0-9_]+", "-", name).strip("-")[:60] or "sweep"


def _tracking(uri: str | None) -> Tracking | None:
    """Nothing, unless the user names a store: the head node's own setting then applies."""
    if not (uri or os.environ.get("MLFLOW_TRACKING_URI")):
        return None
    tracking = Tracking.resolve(uri)
    if tracking.database is not None:
        raise InputError(
            f"A job cannot reach {tracking.uri} on this machine. Give --tracking-uri an MLflow server, "
            "or leave it and MLFLOW_TRACKING_URI out to use the head node's own setting."
        )
    try:
        socket.getaddrinfo(urlsplit(tracking.uri).hostname, None)
    except socket.gaierror:
        pass  # A name such as `mlflow` is known only inside the cluster, where the job checks it first of all.
    else:
        tracking.check()
    return tracking


def _gather(spec: Spec, folder: Path) -> None:
    """Copy the user's code and data into `folder`, and write a spec there that refers to the copies."""
    copy_code(own_code(spec).paths, folder)
    document: dict[str, Any] = spec.document | {"name": spec.name}
    blocks = [block for block in spec.blocks if isinstance(block, DataBlock)]
    if blocks:
        entries = document["data"] if isinstance(document["data"], list) else [document["data"]]
        document["data"] = []
        for number, (block, entry) in enumerate(zip(blocks, entries, strict=True)):
            # A data file keeps the name that the results know it by.
            names = {key: f"{key}-{number}/{file.name}" for key, file in block.source.files.items()}
            names["path"] = f"path/{distinct_name(block, spec)}"
            for key, name in names.items():
                (folder / "pie-data" / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(block.source.files[key], folder / "pie-data" / name)
            document["data"].append(entry | {key: f"pie-data/{name}" for key, name in names.items()})
    YAML(typ="rt").dump(document, folder / "sweep.yaml")
    if (size := sum(file.stat().st_size for file in folder.rglob("*"))) > MOST_UPLOAD_BYTES:
        raise InputError(
            f"The sweep's files come to {size / 2**20:.0f} MiB, and a job can take {MOST_UPLOAD_BYTES / 2**20:.0f}. "
            "Save the data as Parquet, or copy them to the head node and run `pie sweep --address auto` there."
        )
