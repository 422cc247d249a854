"""A user's project whose learner takes one number from each kind of place that code can depend on."""

import json
import sqlite3
from contextlib import closing

import pandas as pd

LEARNER = """
import importlib, json, os, sqlite3, sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

import on_path
from helpers import solver

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent / "lib"))
import added

AT_IMPORT = json.loads((HERE / "at_import.json").read_text())


class Mine:
    def __init__(self, table="table.csv"):
        self.table = table

    def fit(self, X, y):
        import helpers

        total = AT_IMPORT + on_path.N + added.N + helpers.N + solver.N
        total += importlib.import_module("plug" + "in").N + float(np.loadtxt(HERE / self.table))
        total += pq.read_table(HERE / "data" / "native.parquet")["n"][0].as_py()
        total += sum(float(each.read_text()) for each in sorted((HERE / "priors").glob("*.txt")))
        total += sqlite3.connect(HERE / "base.db").execute("select n from t").fetchone()[0]
        total += float(open("from_cwd.txt").read())
        with open(HERE / "fits.log", "a") as log:
            log.write("fitted")
        (HERE / "fits.log").read_text()
        self.diagnostics_ = {"ess": total}
        self.coef_ = np.linalg.lstsq(X, y[:, None] == np.unique(y))[0].T

    def payoffs(self, X):
        return X @ self.coef_.T
"""
PLACES = [
    "specs/at_import.json",
    "specs/table.csv",
    "specs/helpers/__init__.py",
    "specs/helpers/solver.py",
    "specs/plugin.py",
    "specs/data/native.parquet",
    "specs/priors/a.txt",
    "specs/base.db",
    "lib/added.py",
    "path/on_path.py",
    "from_cwd.txt",
]
GAMES = {"length": 40, "held_out": 10, "players": 2, "actions": 2, "repeats": 2}


def put(path, number):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pd.DataFrame({"n": [number]}).to_parquet(path)
    elif path.suffix == ".db":
        path.unlink(missing_ok=True)
        with closing(sqlite3.connect(path)) as base:
            base.execute(f"create table t as select {number} as n")
    else:
        path.write_text(f"N = {number}" if path.suffix == ".py" else str(number))


def make_project(root, **changes):
    """Run it from `root`, with `root / "path"` on Python's path. The results' `ess` is the sum of the numbers."""
    for place in PLACES:
        put(root / place, 1)
    (root / "specs/mine.py").write_text(LEARNER)
    (root / "specs/unrelated.py").write_text("SECRET = 1")
    (root / "specs/notes.txt").write_text("private")
    document = {"games": GAMES, "learners": {"mine": {"class": "mine:Mine"}, "svm": {}}} | changes
    (root / "specs/sweep.yaml").write_text(json.dumps(document))
    return root / "specs/sweep.yaml"
