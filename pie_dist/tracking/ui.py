"""Serving an SQLite store's MLflow pages on loopback."""

import os
import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from pie_dist.cluster import janitor
from pie_dist.cluster.connection import environment
from pie_dist.cluster.secrets import redact
from pie_dist.errors import InputError
from pie_dist.tracking.address import Tracking
from pie_dist.tracking.database import bring_up_to_date, checked_schema

LOOPBACK = "127.0.0.1"
_USUAL_PORT = 5000


def latest_experiment(database: Path) -> str | None:
    """The experiment of the last sweep to end or start."""
    query = """
        SELECT experiment_id FROM runs JOIN tags USING (run_uuid)
        WHERE key = 'pie.sweep' AND lifecycle_stage = 'active'
        ORDER BY coalesce(end_time, start_time) DESC LIMIT 1
    """
    with closing(sqlite3.connect(database)) as connection:
        row = connection.execute(query).fetchone()
    return None if row is None else str(row[0])


@contextmanager
def serving(tracking: Tracking, port: int | None) -> Iterator[tuple[str, "subprocess.Popen[bytes]"]]:
    """MLflow's server and its address, once it answers. It ends with the block."""
    if tracking.database is None or checked_schema(tracking.database) is None:
        raise InputError(
            f"There is nothing at {tracking.uri} yet. Run `pie sweep` first, with the same --tracking-uri."
        )
    with environment(tracking.variables):
        bring_up_to_date(tracking.database)
    port = _free_port(port)
    options = ["--backend-store-uri", tracking.uri, "--host", LOOPBACK, "--port", str(port), "--workers", "1"]
    options += ["--artifacts-destination", str(tracking.database.with_name("artifacts"))]
    # A variable could name another registry, which would be migrated.
    options += ["--registry-store-uri", tracking.uri]
    variables = os.environ | tracking.variables | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with janitor.scratch_folder() as scratch, Path(scratch, "log").open("w+", errors="replace") as log:
        server = subprocess.Popen(
            [sys.executable, "-m", "mlflow", "server", *options],
            env=variables | {janitor.MARK: scratch},
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            while not _listening(port):
                if server.poll() is not None:
                    log.seek(0)
                    raise InputError(f"MLflow's server did not start:\n{redact(log.read())[-1000:]}")
                time.sleep(0.1)
            yield f"http://{LOOPBACK}:{port}", server
        finally:
            server.kill()
            server.wait()


def _free_port(wanted: int | None) -> int:
    for port in [wanted] if wanted else [_USUAL_PORT, 0]:
        with suppress(OSError), socket.create_server((LOOPBACK, port)) as probe:
            return int(probe.getsockname()[1])
    raise InputError(f"Port {wanted} is in use. Give another --port, or none.")


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
