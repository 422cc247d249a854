"""Sending a sweep to a cluster as a job, with everything that it needs."""

import os
import secrets
import shlex
import shutil
import socket
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from ruamel.yaml import YAML

from pie_dist.cluster.jobs import Cluster
from pie_dist.errors import InputError
from pie_dist.launch import head_folders
from pie_dist.sweep import shipping
from pie_dist.sweep.fingerprints import digest
from pie_dist.sweep.plan import Plan
from pie_dist.sweep.scenarios import distinct_name
from pie_dist.sweep.spec import DataBlock, GamesBlock, Spec
from pie_dist.tracking.address import CREDENTIALS, Tracking


@dataclass(frozen=True)
class Submitted:
    """`own_files` are those that went along for the user's own code."""

    job_id: str
    own_files: list[Path]


def submit(cluster: Cluster, plan: Plan, owner: str, tracking_uri: str | None) -> Submitted:
    """Start the sweep on the cluster."""
    spec, tracking = plan.spec, _tracking(tracking_uri)
    job_id = f"{head_folders.slug(spec.name)}-{secrets.token_hex(3)}"
    with TemporaryDirectory(prefix="pie-") as staging:
        bundle = Path(staging)
        own_files, document = shipping.gather(plan, bundle), gather_data(spec, bundle)
        YAML(typ="rt").dump(document, bundle / "sweep.yaml")
        shipping.check_size(
            bundle,
            "Save the data as Parquet, or copy them to the head node and run `pie sweep --address auto` there.",
        )
        command = _command([spec.name, owner, digest(document)], tracking)
        cluster.submit(job_id, command, bundle, tracking.credentials if tracking else {}, spec.name, owner)
    return Submitted(job_id, own_files)


def _command(claim: list[str], tracking: Tracking | None) -> str:
    # The driver leaves the job's folder, which a second node on the same machine would replace under it.
    command = (
        f"cd && out=$(python -P -m {head_folders.__name__} {shlex.join(claim)}) && "
        'python -P -m pie_dist sweep "$OLDPWD/sweep.yaml" --out "$out"'
    )
    if tracking is None:
        return command
    # The head node's own credentials are for its own server only, and must not overrule the user's.
    uri, inherited = shlex.quote(tracking.uri), set(CREDENTIALS) - tracking.credentials.keys()
    unless = "" if tracking.credentials else f'[ "$MLFLOW_TRACKING_URI" = {uri} ] || '
    return f"{unless}unset {' '.join(sorted(inherited))}; {command} --tracking-uri {uri}"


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


def gather_data(spec: Spec, bundle: Path) -> dict[str, Any]:
    """Copy the data or the payoffs' files into `bundle`, and return a spec that refers to the copies."""
    document = spec.document | {"name": spec.name}
    if document.get("data") is not None:
        return document | {"data": _data_blocks(spec, bundle)}
    files = {k: v for block in spec.blocks if isinstance(block, GamesBlock) for k, v in block.files.items()}
    copies = {
        text: _copy(files[text], bundle, f"payoffs-{n}/{files[text].name}") for n, text in enumerate(files)
    }

    def moved(value: Any) -> Any:
        return list(map(moved, value)) if isinstance(value, list) else copies.get(value, value)

    if not copies:
        return document
    blocks = (
        {k: moved(v) if k == "payoffs" else v for k, v in each.items()}
        for each in _entries(document["games"])
    )
    return document | {"games": list(blocks)}


def _data_blocks(spec: Spec, bundle: Path) -> list[dict[str, Any]]:
    blocks = []
    for number, (block, entry) in enumerate(zip(spec.blocks, _entries(spec.document["data"]), strict=True)):
        assert isinstance(block, DataBlock)
        # A data file keeps the name that the results know it by.
        names = {key: f"{key}-{number}/{file.name}" for key, file in block.source.files.items()}
        names["path"] = f"path/{distinct_name(block, spec)}"
        blocks.append(entry | {key: _copy(block.source.files[key], bundle, names[key]) for key in names})
    return blocks


def _entries(blocks: Any) -> list[dict[str, Any]]:
    return blocks if isinstance(blocks, list) else [blocks]


def _copy(file: Path, bundle: Path, name: str) -> str:
    """The copy's path, as a spec in `bundle` gives it."""
    (bundle / "pie-data" / name).parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, bundle / "pie-data" / name)
    return f"pie-data/{name}"
