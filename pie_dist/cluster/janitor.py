"""Clearing up after an embedded Ray, even when its driver is killed outright.

Ray's agents then outlive it by a minute or more. So a small process, which runs this file, waits for the
driver's end of a pipe to close and then ends them.
"""

import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import psutil


def end(processes: Iterable[psutil.Process]) -> None:
    """psutil checks that an id has not passed to another process."""
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@contextmanager
def watching(processes: Iterable[psutil.Process], scratch: str) -> Iterator[None]:
    """If we die inside this block, the processes are ended and the scratch folder removed."""
    command = [sys.executable, "-P", __file__, scratch, *(str(process.pid) for process in processes)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as janitor:
        try:
            yield
        finally:
            janitor.kill()


if __name__ == "__main__":
    watched = [process for process in psutil.process_iter() if str(process.pid) in sys.argv[2:]]
    sys.stdin.read()
    end(watched)
    shutil.rmtree(sys.argv[1], ignore_errors=True)
