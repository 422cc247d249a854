"""A whole tuned SVM sweep, from command to exit, beside the script that a user would write."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.commands import sweep_command, time_module, write_spec
from benchmarks.harness import Row, speed_up
from benchmarks.users_sweep import FAMILY
from pie_dist import SVM

REPEATS = 30
TIMED_GAMES = 3
TARGET = 30


def run(rng: np.random.Generator) -> Iterator[Row]:
    SVM().warm_up()
    seed, learners = int(rng.integers(2**31)), {"svm": {"C": {"tune": [0.01, 0.1, 1, 10, 100]}}}
    with TemporaryDirectory() as folder:
        spec = write_spec(
            Path(folder), seed=seed, games=asdict(FAMILY) | {"repeats": REPEATS}, learners=learners
        )
        ours = time_module(*sweep_command(spec))
        one, more = (
            time_module("benchmarks.users_sweep", f"{folder}/{n}", seed, n) for n in (1, TIMED_GAMES)
        )
    # The script would take half an hour on them all, and each further game costs it the same.
    seconds = one.seconds + (more.seconds - one.seconds) * (REPEATS - 1) / (TIMED_GAMES - 1)
    note = f"extrapolated from {one.seconds:.0f} s for one game and {more.seconds:.0f} s for {TIMED_GAMES}"
    work = f"Tuned SVM sweep, {REPEATS} games of 5×5×1,000"
    yield speed_up(work, "Tune + SVC + MLflow", ours, replace(more, seconds=seconds), TARGET, note)
