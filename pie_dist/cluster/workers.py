"""Keeping a process that fits well behaved: one compilation for each node, and a time limit on each fit."""

import ctypes
import faulthandler
import os
import signal
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import quote

import psutil
from filelock import FileLock

from pie_dist.arrays import can_cache

USER_HOME = "PIE_USER_HOME"
_GRACE_SECONDS = 5.0


class _Overdue(BaseException):
    """Not an `Exception`, so that a learner's own error handling cannot swallow it."""


@cache
def prepare_worker() -> None:
    # Only Ray's own services need the private home, and numba may keep its cache in the real one.
    if USER_HOME in os.environ:
        os.environ["HOME"] = os.environ[USER_HOME]
    if not can_cache(can_cache):
        return  # Each worker must compile for itself, so waiting would gain nothing.
    from numba.core import event

    user = quote(psutil.Process().username(), safe="")  # The uid, if it has no name.
    lock = FileLock(Path(tempfile.gettempdir(), f"pie-compile-{user}.lock"), poll_interval=0.01)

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
    import ray

    return f"{socket.gethostname()}-{ray.get_runtime_context().get_node_id()[:6]}"


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise `TimeoutError` after `seconds`. Compiled code cannot be interrupted, so there the process exits."""
    has_alarm = hasattr(signal, "SIGALRM") and hasattr(signal, "setitimer")
    interrupting = _alarm if has_alarm and threading.current_thread() is threading.main_thread() else _timer
    faulthandler.dump_traceback_later(seconds + _GRACE_SECONDS, exit=True, file=2)
    try:
        with interrupting(seconds):
            yield
    except _Overdue:
        raise TimeoutError(
            f"The fit passed the time limit of {seconds:g} s. Raise time_limit to wait longer."
        ) from None
    finally:
        faulthandler.cancel_dump_traceback_later()


@contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    def interrupt(*_: Any) -> NoReturn:
        raise _Overdue

    before = signal.signal(signal.SIGALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


@contextmanager
def _timer(seconds: float) -> Iterator[None]:
    """Unlike an alarm, it cannot wake a sleeping thread."""
    arguments = ctypes.c_ulong(threading.get_ident()), ctypes.py_object(_Overdue)
    timer = threading.Timer(seconds, ctypes.pythonapi.PyThreadState_SetAsyncExc, arguments)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
