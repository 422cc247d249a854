"""A sweep of a million small fits: the driver's memory, MLflow's rate, and how soon its pages open."""

import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

from benchmarks.commands import sweep_command, time_module, write_spec
from benchmarks.harness import Row
from pie_dist.tracking.address import Tracking
from pie_dist.tracking.ui import latest_experiment, serving
from pie_dist.tracking.view import link

GAMES = {"players": 5, "actions": 2, "length": [30, 60], "held_out": 20, "noise": [0, 0.1, 0.2, 0.3, 0.4]}


def page_rows(folder: Path) -> Iterator[Row]:
    database = folder / "mlflow.db"
    with (
        serving(Tracking.resolve(f"sqlite:///{database}"), None) as (address, _),
        sync_playwright() as playwright,
    ):
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        pages = {
            "report.html": ((folder / "out/report.html").as_uri(), "footer"),
            "MLflow's table": (link(address, latest_experiment(database)), ".ag-row"),
        }
        for name, (url, last_element) in pages.items():
            start = time.perf_counter()
            page.goto(url)
            page.wait_for_selector(last_element)
            yield Row(f"A million fits: seconds to open {name}", "", time.perf_counter() - start)


def run(rng: np.random.Generator) -> Iterator[Row]:
    with TemporaryDirectory() as name:
        folder, started = Path(name), time.time()
        games = GAMES | {"repeats": 20_000}
        sweep = time_module(
            *sweep_command(
                write_spec(folder, seed=int(rng.integers(2**31)), games=games, learners={"svm": {}})
            )
        )
        n_fits = len(pd.read_parquet(folder / "out/results.parquet", columns=["repeat"]))
        assert n_fits == 1_000_000
        fitting = max(part.stat().st_mtime for part in folder.glob("out/store/fits/*/*.parquet")) - started
        early, late = (max(size for at, size in sweep.result if at < share * fitting) for share in (0.1, 1))
        with closing(sqlite3.connect(folder / "mlflow.db")) as database:
            (n_values,) = database.execute("SELECT count(*) FROM metrics").fetchone()
        note = f"the fits were stored after {fitting:.0f} s"
        yield Row(
            "A million fits: the driver's peak, GB",
            "",
            sweep.megabytes / 1024,
            1.5,
            sweep,
            note=note,
            at_most=True,
        )
        yield Row(
            "A million fits: the driver's memory while fitting",
            "its first tenth",
            late / early,
            1.2,
            at_most=True,
        )
        note = f"{n_values:,} values, to SQLite, sharing the cores with the fits"
        yield Row("A million fits: MLflow values a second", "", n_values / sweep.seconds, note=note)
        yield from page_rows(folder)
