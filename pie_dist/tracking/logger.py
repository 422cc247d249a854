"""The driver's logger: a process that follows the store and copies it to MLflow.

It is a process of its own so that a slow or absent MLflow never holds the workers back, and so that it
outlives a killed driver just long enough to close the runs. The driver sends it the sweep's final status on
standard input, or later KILLED to call it off, and it answers with one line of JSON.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from pie_dist.arrays import PACKAGE
from pie_dist.cluster.secrets import redact
from pie_dist.sweep.store import Store
from pie_dist.tracking.address import Tracking
from pie_dist.tracking.database import bring_up_to_date, lock_of

if TYPE_CHECKING:
    from pie_dist.tracking.runs import SweepRuns

_POLL_SECONDS = 1.0
_MAX_SECONDS_WITHOUT_PROGRESS = 10
_CLOSING_SECONDS = 15
# By default an unreachable server blocks each call for minutes.
_IMPATIENT = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
}


@dataclass(frozen=True)
class Logged:
    """Where the sweep is in MLflow, or with `error` why it is not all there yet."""

    experiment_id: str = ""
    run_id: str = ""
    error: str = ""


class Logger:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self._process = process

    def finish(self, status: str) -> Logged:
        """Wait until MLflow has everything, and end the parent run with `status`."""
        assert self._process.stdout is not None
        _tell(self._process, status)
        answer = self._process.stdout.read().splitlines()
        return Logged(**json.loads(answer[-1])) if answer else Logged(error="the logging process died")


@contextmanager
def logging_to(tracking: Tracking, store: Store) -> Iterator[Logger]:
    """Log the store as it grows. A block left without `finish` ends its runs as killed."""
    path = os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, str(store.folder.resolve())],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        env=os.environ | _IMPATIENT | tracking.variables | {"PYTHONPATH": path},
        start_new_session=True,  # Ctrl-C is the driver's to handle.
    )
    with process:
        try:
            yield Logger(process)
        finally:
            try:
                with suppress(subprocess.TimeoutExpired):
                    _tell(process, "KILLED")  # On Windows a signal would leave it no time to close the runs.
                    process.wait(_CLOSING_SECONDS)
            finally:
                process.kill()


def _tell(process: "subprocess.Popen[str]", status: str) -> None:
    assert process.stdin is not None
    with suppress(OSError):  # It has ended.
        os.write(process.stdin.fileno(), f"{status}\n".encode())


class _Follower:
    """The logging process's side."""

    def __init__(self, store: Store, tracking: Tracking) -> None:
        self._store, self._tracking = store, tracking
        self._runs: SweepRuns | None = None
        self._in_step = False
        self._status, self._told = "RUNNING", threading.Event()
        self._driver = os.getppid()

    def listen(self) -> None:
        for line in sys.stdin:
            self.end(line.strip())
        self.end("KILLED")

    def end(self, status: str) -> None:
        self._status = status
        self._told.set()

    def follow(self) -> Logged:
        """While the sweep runs, errors are waited out. After it, only for as long as logging gains ground."""
        progress, gained = 0, time.monotonic()
        while True:
            status = "KILLED" if self._abandoned() else self._status
            try:
                logged = self._step(status)
                if status != "RUNNING":
                    return logged
            except Exception as error:
                self._in_step = False
                if self._runs is not None and self._runs.progress > progress:
                    progress, gained = self._runs.progress, time.monotonic()
                stuck = time.monotonic() - gained > _MAX_SECONDS_WITHOUT_PROGRESS
                if status == "KILLED" or (status != "RUNNING" and stuck):
                    return self._give_up(error)
                time.sleep(_POLL_SECONDS)
            self._told.wait(_POLL_SECONDS)
            if status == "RUNNING":
                gained = time.monotonic()

    def _give_up(self, error: Exception) -> Logged:
        if self._runs is not None:
            with suppress(Exception):  # A server that refuses one request may still take these.
                self._runs.close("KILLED")
        return Logged(error=_brief(f"{type(error).__name__}: {error}"))

    def _abandoned(self) -> bool:
        return self._status == "KILLED" or os.getppid() != self._driver

    def _step(self, status: str) -> Logged:
        from pie_dist.tracking.runs import SweepRuns, UploadError

        manifest, database = self._store.manifest(), self._tracking.database
        if self._runs is None or not self._in_step:
            if database:
                bring_up_to_date(database)
            with lock_of(database) if database else nullcontext():
                self._runs = SweepRuns(self._store, self._tracking, manifest.name, self._abandoned)
            self._in_step = True
        self._runs.catch_up(manifest, last=status != "RUNNING")
        refusal = ""
        if status != "RUNNING":
            try:
                if not self._abandoned():
                    self._runs.attach(manifest)
            except UploadError as error:
                refusal = _brief(str(error))
            self._runs.close("KILLED" if self._abandoned() else status)
        return Logged(self._runs.experiment_id, self._runs.run_id, refusal)


def _brief(message: str) -> str:
    """A proxy's refusal may be a whole page."""
    return " ".join(redact(message).split())[:300]


def _main(folder: Path) -> None:
    store = Store(folder)
    follower = _Follower(store, Tracking.resolve(None))
    signal.signal(signal.SIGTERM, lambda *_: follower.end("KILLED"))
    threading.Thread(target=follower.listen, daemon=True).start()
    # The logger of a killed driver may still be closing its runs.
    with FileLock(store.root / "logging.lock"):
        print(json.dumps(asdict(follower.follow())), flush=True)
    os._exit(0)  # MLflow takes a second to unload.


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
