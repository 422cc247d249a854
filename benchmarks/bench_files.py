"""The readers beside the pandas code that gives the same sorted codes, and their growth."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Row, Timing, growth, measure, speed_up
from pie_dist import read_history
from pie_dist.arrays import Ints

PLAYERS = ["p1", "p2", "p3"]
ACTIONS = ["paper", "rock", "scissors"]
LARGE = 1_000_000


def run(rng: np.random.Generator) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        formats = [
            ("csv", pd.DataFrame.to_csv, _read_csv, (10_000, LARGE // 10, LARGE)),
            ("parquet", pd.DataFrame.to_parquet, pd.read_parquet, (LARGE,)),
            ("dta", pd.DataFrame.to_stata, pd.read_stata, (LARGE // 10,)),
            ("xlsx", pd.DataFrame.to_excel, lambda path: pd.read_excel(path, engine="calamine"), (20_000,)),
        ]
        for suffix, save, load, sizes in formats:
            timings = {}
            for n_rows in sizes:
                save(_plays(n_rows, rng).set_index("episode"), path := folder / f"plays.{suffix}")
                timings[n_rows], row = _compared(
                    f"read {n_rows:,} steps from {suffix}",
                    lambda path=path: (
                        read_history(path, players=PLAYERS, time="step", episode="episode").moves
                    ),
                    lambda path=path, load=load: _moves(load(path)),
                )
                yield row
            if suffix == "csv":
                yield from growth("read a million steps from csv", timings[LARGE // 10], timings[LARGE])
        yield from _other_layouts(folder / "long.csv", rng)


def _other_layouts(path: Path, rng: np.random.Generator) -> Iterator[Row]:
    days = pd.date_range("1990-01-01", "2020-12-31").strftime("%Y-%m-%d")
    columns = {"date": days, "who": PLAYERS, "what": [f"c{k:03}" for k in range(200)]}
    pd.DataFrame({name: rng.choice(values, LARGE) for name, values in columns.items()}).to_csv(
        path, index=False
    )

    def events() -> Ints:
        history = read_history(path, actor="who", action="what", time="date", period="month")
        return np.hstack([history.choices(i, np.arange(len(history))) for i in history.learned])

    def events_by_pandas() -> Ints:
        table = _read_csv(path)
        month = pd.to_datetime(table["date"]).dt.to_period("M")
        return (
            table.groupby([month, "who", "what"]).size().unstack([1, 2]).sort_index(axis=1).notna().to_numpy()
        )

    yield _compared("read a million events by month", events, events_by_pandas)[1]

    groups = rng.permuted(np.tile(np.arange(1000) // 2, (LARGE // 1000, 1)), axis=1).ravel()
    rounds, subjects = np.divmod(np.arange(LARGE), 1000)
    pd.DataFrame(
        {"round": rounds, "id": subjects, "pair": groups, "move": rng.integers(2, size=LARGE)}
    ).to_csv(path, index=False)

    def subjects_by_pandas() -> Ints:
        table = _read_csv(path).sort_values(["id", "round"])
        partner = table.groupby(["round", "pair"])["move"].transform("sum") - table["move"]
        return np.column_stack([table["move"], partner])

    yield _compared(
        "read a million decisions of rematched subjects",
        lambda: read_history(path, subject="id", group="pair", action="move", time="round").moves,
        subjects_by_pandas,
    )[1]


def _compared(work: str, read: Callable[[], Ints], by_pandas: Callable[[], Ints]) -> tuple[Timing, Row]:
    ours, peer = measure(read), measure(by_pandas)
    np.testing.assert_array_equal(ours.result, peer.result)
    return ours, speed_up(work, "pandas, which checks nothing", ours, peer, None)


def _plays(n_rows: int, rng: np.random.Generator) -> pd.DataFrame:
    episode, step = np.divmod(np.arange(n_rows), 25)
    return pd.DataFrame(
        {"episode": episode, "step": step} | {p: rng.choice(ACTIONS, n_rows) for p in PLAYERS}
    )


def _read_csv(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, engine="pyarrow")


def _moves(table: pd.DataFrame) -> Ints:
    table = table.sort_values(["episode", "step"])
    return np.column_stack([pd.factorize(table[name], sort=True)[0] for name in PLAYERS])
