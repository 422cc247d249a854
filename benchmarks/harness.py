"""How a benchmark is timed and reported. A benchmark module has `run(rng)`, which yields `Row`s."""

import contextlib
import ctypes
import gc
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    result: Any = None


@dataclass(frozen=True)
class Row:
    """One comparison. `ratio` must lie from `target` to `ceiling`, or with `at_most` stay under `target`."""

    work: str
    against: str
    ratio: float
    target: float | None = None
    ours: Timing | None = None
    peer: Timing | None = None
    note: str = ""
    at_most: bool = False
    ceiling: float = math.inf

    @property
    def met(self) -> bool:
        if self.target is None:
            return True
        return self.ratio <= self.target if self.at_most else self.target <= self.ratio <= self.ceiling


def measure(work: Callable[[], Any], budget: float = 1.0, fresh_pages: bool = False) -> Timing:
    """The best processor time of as many calls as `budget` seconds allow, and the first call's peak memory.

    Memory is the growth of the resident set, so it counts what compiled code allocates too. A small input
    reuses the pages of its last call, where a large one must ask the system; `fresh_pages` makes both ask.
    """
    gc.collect()
    before = _reset_peak()
    best, spent, megabytes = math.inf, 0.0, None
    while spent < budget or megabytes is None:
        if fresh_pages:
            result = None
            _reset_peak()
        start = time.process_time()
        result = work()
        seconds = time.process_time() - start
        best, spent = min(best, seconds), spent + seconds
        if megabytes is None:
            megabytes = _status_megabytes("VmHWM") - before
    return Timing(best, megabytes, result)


def speed_up(
    work: str, against: str, ours: Timing, peer: Timing, target: float | None, note: str = ""
) -> Row:
    return Row(work, against, peer.seconds / ours.seconds, target, ours, peer, note)


def geometric_mean(work: str, rows: Sequence[Row], target: float) -> Row:
    return Row(work, rows[0].against, math.prod(row.ratio for row in rows) ** (1 / len(rows)), target)


def growth(work: str, small: Timing, large: Timing, limit: float = 12) -> list[Row]:
    """Rows for the time and the memory that ten times the input costs."""
    memory = large.megabytes / max(small.megabytes, 1.0)
    against = "a tenth of the input"
    return [
        Row(f"{work}: time", against, large.seconds / small.seconds, limit, large, small, at_most=True),
        Row(f"{work}: memory", against, memory, limit, large, small, at_most=True),
    ]


def _reset_peak() -> float:
    with contextlib.suppress(OSError, AttributeError):
        ctypes.CDLL("libc.so.6").malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
    return _status_megabytes("VmRSS")


def _status_megabytes(field: str) -> float:
    """NaN outside Linux."""
    status = Path("/proc/self/status")
    lines = status.read_text().splitlines() if status.exists() else []
    return next((int(line.split()[1]) / 1024 for line in lines if line.startswith(field)), math.nan)
