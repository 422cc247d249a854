"""Keeping a Ray worker well behaved: one compilation for each node, and a time limit on each fit."""

import faulthandler
import getpass
import os
import signal
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

import ray
from filelock import FileLock

USER_HOME = "PIE_USER_HOME"
_GRACE_SECONDS = 5.0


class _Overdue(BaseException):
    """Not an `Exception`, so that a learner's own error handling cannot swallow it."""


@cache
def prepare_worker() -> None:
    # Only Ray's own services need the private home, and numba may keep its cache in the real one.
    if USER_HOME in os.environ:
        os.environ["HOME"] = os.environ[USER_HOME]
    from numba.core import event

    lock = FileLock(Path(tempfile.gettempdir(), f"pie-compile-{getpass.getuser()}.lock"), poll_interval=0.01)

    class TakeTurns(event.Listener):
        """numba looks in its disk cache inside this event, so a worker that waited finds the code there."""

        def on_start(self, _: Any) -> None:
            lock.acquire()

        def on_end(self, _: Any) -> None:
            lock.release()

    event.register("numba:compiler_lock", TakeTurns())


@cache
def node_name() -> str:
    """The host, and enough of Ray's id to tell several nodes on one host apart."""
    return f"{socket.gethostname()}-{ray.get_runtime_context().get_node_id()[:6]}"


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise `TimeoutError` after `seconds`. Compiled code cannot be interrupted, so there the worker exits."""

    def interrupt(*_: Any) -> NoReturn:
        raise _Overdue

    signal.signal(signal.SIGALRM, interrupt)
    faulthandler.dump_traceback_later(seconds + _GRACE_SECONDS, exit=True, file=2)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
    except _Overdue:
        raise TimeoutError(
            f"The fit passed the time limit of {seconds:g} s. Raise time_limit to wait longer."
        ) from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        faulthandler.cancel_dump_traceback_later()
