"""Timing whole commands by the wall clock, from start to exit."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.harness import Timing


def write_spec(folder: Path, **document: object) -> Path:
    (folder / "spec.yaml").write_text(json.dumps(document))
    return folder / "spec.yaml"


def sweep_command(spec: Path, out: str = "out") -> list[object]:
    store = f"sqlite:///{spec.parent}/mlflow.db"
    return [
        "pie_dist",
        "sweep",
        spec,
        "--out",
        spec.parent / out,
        "--address",
        "local",
        "--tracking-uri",
        store,
    ]


def time_module(*arguments: object, status: int = 0) -> Timing:
    """Run `python -m ARGUMENTS`. The result is its main process's memory over time, as (seconds, megabytes)."""
    start, samples = time.perf_counter(), []
    command = [sys.executable, "-m", *map(str, arguments)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            seconds = time.perf_counter() - start
            with suppress(psutil.NoSuchProcess):
                samples.append((seconds, process.memory_info().rss / 2**20))
            time.sleep(min(0.002 + seconds / 500, 0.2))
        seconds = time.perf_counter() - start
        if process.returncode != status:
            raise subprocess.CalledProcessError(process.returncode, command)
    return Timing(seconds, max(megabytes for _, megabytes in samples), samples)
