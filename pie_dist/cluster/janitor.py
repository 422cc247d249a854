"""Clearing up after servers that we start, even when we are killed outright.

Ray's agents would outlive us by a minute or more, and its logs for good. So a small process, which runs this
file, waits on a pipe from us, and then ends the servers and removes their folder. It knows them by a variable
that they inherit, because by then they have lost their parents.
"""

import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import psutil

MARK = "PIE_SCRATCH_FOLDER"
_MAX_ROUNDS = 100


def end(processes: Iterable[psutil.Process]) -> None:
    """psutil checks that an id has not passed to another process."""
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@contextmanager
def scratch_folder(parent: str | None = None) -> Iterator[str]:
    """A private folder that goes with the block or with us, as does each process whose `MARK` names it."""
    with tempfile.TemporaryDirectory(prefix="pie-", dir=parent, ignore_cleanup_errors=True) as folder:
        command = [sys.executable, "-P", __file__, folder]
        with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as janitor:
            try:
                yield folder
            finally:
                janitor.communicate(b"\n")


def _clear(folder: str) -> None:
    # A process may start another as it dies, or write to the folder.
    for _ in range(_MAX_ROUNDS):
        if not (marked := [process for process in psutil.process_iter() if _mark_of(process) == folder]):
            break
        end(marked)
        time.sleep(0.02)
    shutil.rmtree(folder, ignore_errors=True)


def _mark_of(process: psutil.Process) -> str | None:
    with suppress(psutil.Error, OSError):
        return process.environ().get(MARK)
    return None


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A scheduler sends it to every process of a job.
    sys.stdin.readline()
    _clear(sys.argv[1])
