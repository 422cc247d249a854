"""How long the quick commands keep a user waiting."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.commands import sweep_command, time_module, write_spec
from benchmarks.harness import Row, Timing


def fastest(*arguments: object, status: int = 0) -> Timing:
    return min((time_module(*arguments, status=status) for _ in range(5)), key=lambda timing: timing.seconds)


def run(rng: np.random.Generator) -> Iterator[Row]:
    with TemporaryDirectory() as name:
        folder, seed = Path(name), int(rng.integers(2**31))
        bad = sweep_command(write_spec(folder, games={}, learners={"logit": {}, "ids": {}, "svm": {"C": -1}}))
        for work, timing in (
            ("`pie --help`", fastest("pie_dist", "--help")),
            ("A spec error", fastest(*bad, status=2)),
        ):
            yield Row(f"{work}, seconds", "", timing.seconds, 0.5, timing, at_most=True)
        command = sweep_command(write_spec(folder, seed=seed, games={"repeats": 1}, learners={"svm": {}}))
        for work in ("A sweep of one game, on a new MLflow store", "The same command again"):
            timing = time_module(*command)
            yield Row(f"{work}, seconds", "", timing.seconds, ours=timing)
        timing = time_module("pie_dist", "report", folder / "out")
        yield Row("`pie report`, seconds", "", timing.seconds, ours=timing)
