"""A whole tuned SVM sweep, from command to exit, beside the script that a user would write."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.commands import sweep_command, time_module, write_spec
from benchmarks.harness import Row, speed_up
from benchmarks.users_sweep import FAMILY
from pie_dist import SVM

REPEATS = 30
TARGET = 30


def run(rng: np.random.Generator) -> Iterator[Row]:
    SVM().warm_up()
    seed, learners = int(rng.integers(2**31)), {"svm": {"C": {"tune": [0.01, 0.1, 1, 10, 100]}}}
    with TemporaryDirectory() as folder:
        spec = write_spec(
            Path(folder), seed=seed, games=asdict(FAMILY) | {"repeats": REPEATS}, learners=learners
        )
        ours = time_module(*sweep_command(spec))
        patience = 1.1 * TARGET * ours.seconds
        peer = time_module("benchmarks.users_sweep", folder, seed, REPEATS, patience=patience)
    note = (
        "the script was stopped unfinished, so the ratio is a lower bound" if peer.seconds >= patience else ""
    )
    yield speed_up(
        f"Tuned SVM sweep, {REPEATS} games of 5×5×1,000", "Tune + SVC + MLflow", ours, peer, TARGET, note
    )
