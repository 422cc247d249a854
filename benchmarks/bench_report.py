"""How planning and reporting grow from 2,000 cells to 20,000, whichever way the cells arise."""

import contextlib
import io
import json
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.commands import write_spec
from benchmarks.harness import Row, Timing, growth, measure
from pie_dist.cli.sweep import report, sweep
from pie_dist.sweep.store import CellRecord, Manifest, Store

SIZES = (2_000, 20_000)
PLAYERS, REPEATS = ["p1", "p2", "p3"], 10
CANDIDATES = (0.5, 0.9)
# For a number of cells, the numbers of scenarios and of values of the learner's setting.
SHAPES: dict[str, Callable[[int], tuple[int, int]]] = {
    "one setting": lambda n_cells: (1, n_cells),
    "scenarios": lambda n_cells: (n_cells, 1),
    "a tuned mix": lambda n_cells: (n_cells // 200, 200),
}


def fit_rows(rng: np.random.Generator, scenario: int) -> list[dict[str, Any]]:
    """One cell in twenty is skipped. In the rest a tenth of the fits fail, so few cells score the same fits."""
    rows, skipped = [], rng.random() < 0.05
    for number, (luck, score, seconds) in enumerate(rng.random((REPEATS * len(PLAYERS), 3)).tolist()):
        status = "skipped" if skipped else "failed" if luck < 0.1 else "ok"
        row = {"number": number, "game_seed": scenario * REPEATS + number // len(PLAYERS), "status": status}
        scores = {"nscc": score, "fit_seconds": seconds, "message": ""}
        rows.append(row | (scores if status == "ok" else {"message": f"Fit {number} was {status}."}))
    return rows


def trial_rows(rng: np.random.Generator) -> list[dict[str, Any]]:
    same = {"metric": "nscc", "scored": REPEATS * len(PLAYERS), "failed": 0, "seconds": 1.0, "message": ""}
    return [
        same | {"number": number, "candidate": json.dumps({"alpha": alpha}), "score": rng.random()}
        for number, alpha in enumerate(CANDIDATES)
    ]


def write_store(folder: Path, rng: np.random.Generator, n_scenarios: int, n_values: int, tuned: bool) -> None:
    # Waiting for the disk would take longer than the work that is measured.
    with Store.writing(folder) as store, patch("os.fsync"):
        cells = []
        for scenario, value in np.ndindex(n_scenarios, n_values):
            key = f"svm-{scenario}-{value}"
            cells.append(
                CellRecord(
                    id=key,
                    learner="svm",
                    scenario={"family": "linear", "players": 3, "actions": 3, "length": 100 + scenario},
                    settings={"C": 1.0 + value, "alpha": CANDIDATES[0]},
                    variant=["C"] if n_values > 1 else [],
                    tuned={"alpha": "alpha"} if tuned else {},
                    players=PLAYERS,
                    repeats=REPEATS,
                    seed=0,
                    fits=key,
                    trials=key if tuned else None,
                    chosen_trial=0 if tuned else None,
                )
            )
            store.add("fits", key, fit_rows(rng, scenario))
            if tuned:
                store.add("trials", key, trial_rows(rng))
            store.flush()
        store.write_manifest(Manifest("growth", {}, ["length"] if n_scenarios > 1 else [], [], cells))


def time_report(rng: np.random.Generator, n_scenarios: int, n_values: int, tuned: bool) -> Timing:
    with TemporaryDirectory() as folder:
        write_store(Path(folder), rng, n_scenarios, n_values, tuned)
        return time_quietly(partial(report, Path(folder)))


def time_dry_run(n_scenarios: int, n_values: int, tuned: bool) -> Timing:
    games = {"length": list(range(100, 100 + n_scenarios)), "repeats": REPEATS}
    svm = {"C": list(range(1, 1 + n_values)), "alpha": {"tune": CANDIDATES} if tuned else CANDIDATES[0]}
    with TemporaryDirectory() as folder:
        spec = write_spec(Path(folder), games=games, learners={"svm": svm})
        dry_run = partial(sweep, spec, dry_run=True)
        timing = time_quietly(dry_run)
        # A small plan fits in memory that Python already holds, so the resident set would not show it.
        tracemalloc.start()
        time_quietly(dry_run, budget=0)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return Timing(timing.seconds, peak / 2**20)


def time_quietly(command: Callable[[], None], budget: float = 5) -> Timing:
    with contextlib.redirect_stdout(io.StringIO()):
        return measure(command, budget, fresh_pages=True)


def run(rng: np.random.Generator) -> Iterator[Row]:
    for command, timed in (("`--dry-run`", time_dry_run), ("`pie report`", partial(time_report, rng))):
        timed(2, 2, True)  # The imports are no part of the growth.
        for name, shape in SHAPES.items():
            small, large = (timed(*shape(n_cells), "tuned" in name) for n_cells in SIZES)
            yield from growth(f"{command}, 20,000 cells from {name}", small, large)
