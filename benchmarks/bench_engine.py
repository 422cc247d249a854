"""What the engine adds to the fits themselves, and how many cores one driver can keep busy."""

import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.commands import sweep_command, time_module, write_spec
from benchmarks.harness import Row, measure, speed_up
from pie_dist import Logit
from pie_dist.cluster.connection import connected
from pie_dist.games.families.linear import Linear
from pie_dist.learners.method import Method
from pie_dist.scoring.evaluation import Evaluation
from pie_dist.scoring.splits import hold_out
from pie_dist.sweep.execution import Execution
from pie_dist.sweep.plan import load_plan
from pie_dist.sweep.progress import Display
from pie_dist.sweep.store import Store

FAMILY = Linear(players=10, actions=10, length=5000, noise=0.1)
BARE_SECONDS = 160
CORES, FIT_SECONDS = 1000, 0.1


def bare_loop(seeds: list[int]) -> list[float]:
    games = (FAMILY.generate(np.random.default_rng(seed)) for seed in seeds)
    evaluations = (Evaluation(Method(Logit()), game, hold_out(game)) for game in games)
    return [
        outcome.metrics["pcc"] for each in evaluations for outcome in each.outcomes(range(FAMILY.players))
    ]


def against_a_bare_loop(folder: Path, seed: int) -> Row:
    repeats = round(3 * BARE_SECONDS / measure(lambda: bare_loop([0, 1, 2]), 3).seconds)
    spec = write_spec(folder, seed=seed, games=asdict(FAMILY) | {"repeats": repeats}, learners={"logit": {}})
    ours = time_module(*sweep_command(spec))
    results = pd.read_parquet(folder / "out/results.parquet")
    bare = measure(lambda: bare_loop(results["game_seed"].unique().tolist()))
    np.testing.assert_allclose(bare.result, results["pcc"], atol=1e-9)
    return speed_up(
        f"Engine, {len(results):,} logit fits of 10×10×5,000", "a bare loop on one core", ours, bare, 1.6
    )


def driver_capacity(folder: Path, seed: int) -> Row:
    """The driver's processor time for each fit, with tasks as many fits long as a large cluster's would be."""
    games = {"length": 30, "held_out": 10, "repeats": 15_000}
    plan = load_plan(write_spec(folder, seed=seed, games=games, learners={"svm": {}}))
    with Store.writing(folder / "driver") as store, connected(None):
        from pie_dist.sweep.dispatch import TASKS_A_SECOND

        fits_a_task = round(CORES / TASKS_A_SECOND / FIT_SECONDS)
        execution = Execution(plan, store, Display(quiet=True))
        with patch("pie_dist.sweep.shards._MAX_FITS", fits_a_task):
            start = time.process_time()
            execution.run()
            seconds = (time.process_time() - start) / plan.cells[0].n_fits
    note = f"{seconds * 1e6:.0f} µs of driver time a fit, in tasks of {fits_a_task} fits"
    return Row(
        "Cores that one driver can feed with fits of 100 ms", "", FIT_SECONDS / seconds, CORES, note=note
    )


def run(rng: np.random.Generator) -> Iterator[Row]:
    for benchmark in (driver_capacity, against_a_bare_loop):
        with TemporaryDirectory() as folder:
            yield benchmark(Path(folder), int(rng.integers(2**31)))
