"""Ordinary ways in which a user's code reads, looks for and writes files. Each runs in a process of its own."""

import importlib
import pickle
import shutil
import subprocess
import sys

import pytest

from pie_dist.sweep.own_code.workspace import CHANGED, WRITTEN
from pie_dist.sweep.plan import load_plan
from pie_dist.sweep.shipping import gather
from pie_dist.sweep.work import Works
from tests.projects import GAMES, put
from tests.sweeps import write_spec

LEARNER = """
import glob, importlib, multiprocessing, netrc, os, pkgutil, sqlite3, subprocess
from pathlib import Path
import numpy as np
import pandas as pd
from own_code import Ridge

HERE = Path(__file__).parent

def in_a_child():
    import helper

def optional_import():
    try:
        import local
    except ImportError:
        pass

class Mine(Ridge):
    def __init__(self, prior="flat", weight=0.5):
        super().__init__()
        self.prior, self.weight = prior, weight

    def fit(self, X, y):
        {body}
        return super().fit(X, y)

if __name__ == "__main__":
    open(HERE / "patients.csv")
"""
WORKER = """
import pickle, sys
from pie_dist.sweep import fitting
works = pickle.load(sys.stdin.buffer)
pickle.dump([[fitting.run(work, [n]) for n in range(3)][-1] for work in works], sys.stdout.buffer)
"""
# What a learner does, and a file whose coming or changing must then make its results stale.
USES = {
    "pd.read_parquet(HERE / f'{self.prior}.parquet')": "flat.parquet",
    "pd.read_parquet(HERE / 'set')": "set/more.parquet",
    "(HERE / 'optional.txt').exists()": "optional.txt",
    "os.path.isfile(f'{HERE}/other.txt')": "other.txt",
    "optional_import()": "local.py",
    "glob.glob(f'{HERE}/*.first')": "a.first",
    "list(HERE.rglob('*.deep'))": "new/a.deep",
    "list(pkgutil.iter_modules([str(HERE / 'plugins')]))": "plugins/new.py",
    "np.memmap(HERE / 'weights.bin')": "weights.bin",
    "open(f'{HERE}/link/../above.txt')": "far/above.txt",
}


def project(folder, body, **settings):
    spec = write_spec(folder, games=GAMES, learners={"mine": {"class": "mine:Mine"} | settings})
    (folder / "mine.py").write_text(LEARNER.replace("{body}", body))
    return load_plan(spec)


def inputs_of(*plans):
    works = [Works(plan, pickle.dumps).of(cell) for plan in plans for cell in plan.cells]
    done = subprocess.run(
        [sys.executable, "-c", WORKER], input=pickle.dumps(works), stdout=subprocess.PIPE, check=True
    )
    results = pickle.loads(done.stdout)
    assert [each.outcomes[0][2].message for each in results] == [""] * len(works)
    return [each.inputs for each in results]


def changed(plan, inputs):
    return {name for name, state in inputs.items() if state not in (WRITTEN, plan.workspace.state(name))}


def test_what_is_read_or_looked_for_counts_and_nothing_else_does(tmp_path):
    for name in (
        "flat.parquet",
        "set/one.parquet",
        "weights.bin",
        "far/above.txt",
        "far/in/x",
        "plugins/x.txt",
    ):
        put(tmp_path / name, 1)
    (tmp_path / "link").symlink_to(tmp_path / "far/in")
    plan = project(tmp_path, "; ".join(USES))
    (inputs,) = inputs_of(plan)
    for name in ("notes.txt", "unrelated.py", "results.parquet", "patients.csv", "new/notes.txt"):
        put(tmp_path / name, 1)
    stale = changed(plan, inputs)
    assert not stale
    for name in USES.values():
        put(tmp_path / name, 2)
        importlib.invalidate_caches()
        now = changed(plan, inputs)
        assert now > stale, name
        stale = now


def test_what_a_child_process_may_import_counts(tmp_path):
    put(tmp_path / "helper.py", 1)
    body = (
        "child = multiprocessing.get_context('fork').Process(target=in_a_child); child.start(); child.join()"
    )
    plan = project(tmp_path, body)
    (inputs,) = inputs_of(plan)
    put(tmp_path / "helper.py", 2)
    assert changed(plan, inputs) == {"file:helper.py"}


@pytest.mark.parametrize(
    "body",
    [
        "sqlite3.connect(HERE / 'log.db').executescript('create table if not exists t (n); insert into t values (1)')",
        "subprocess.run(f'date +%N > {HERE}/solution', shell=True); (HERE / 'solution').read_text()",
        "(cache := HERE / 'cache').exists() and cache.read_text(); cache.write_text(str(X.sum()))",
    ],
)
def test_what_the_code_writes_by_any_means_is_no_input(tmp_path, body):
    plan = project(tmp_path, body)
    (inputs,) = inputs_of(plan)
    assert CHANGED not in inputs.values()
    for name in ("log.db", "solution", "cache"):
        put(tmp_path / name, 7)
    assert not changed(plan, inputs)


@pytest.mark.parametrize("body", ["open('{data}/w.txt')", "open(Path('{data}') / 'w.txt')"])
def test_a_full_path_is_the_same_file_in_a_copy_of_the_project_and_is_not_sent(tmp_path, body):
    put(tmp_path / "a/data/w.txt", 1)
    plan = project(tmp_path / "a/specs", body.format(data=tmp_path / "a/data"))
    (inputs,) = inputs_of(plan)
    copy = load_plan(shutil.copytree(tmp_path / "a", tmp_path / "b") / "specs/spec.yaml")
    put(tmp_path / "a/data/w.txt", 2)
    assert changed(copy, inputs)
    assert {file.name for file in gather(plan, tmp_path / "job")} == {"mine.py", "own_code.py"}


def test_naming_a_folder_above_the_project_does_not_pin_its_files_there(tmp_path):
    put(tmp_path / "a/w.txt", 1)
    plan = project(tmp_path / "a", f"logs = '{tmp_path}'; open(HERE / 'w.txt')")
    (inputs,) = inputs_of(plan)
    copy = load_plan(shutil.copytree(tmp_path / "a", tmp_path / "b") / "spec.yaml")
    put(tmp_path / "b/w.txt", 2)
    assert changed(copy, inputs)
    assert tmp_path / "a/w.txt" in gather(plan, tmp_path / "job")


def test_every_settings_file_travels_but_no_credential_and_nothing_that_only_a_script_opens(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("p0.1.txt", "p0.5.txt", ".aws/credentials", "patients.csv", "flat/__init__.py"):
        put(tmp_path / name, 1)
    body = "open(HERE / f'p{self.weight}.txt'); open(HERE / '.aws/credentials')"
    sent = gather(project(tmp_path, body, weight=[0.1, 0.5]), tmp_path / "job")
    assert {file.name for file in sent} == {"mine.py", "own_code.py", "p0.1.txt", "p0.5.txt"}


def test_a_linked_module_finds_in_a_job_what_lay_beside_its_target(tmp_path):
    put(tmp_path / "lab/w.txt", 1)
    plan = project(tmp_path / "specs", "open(Path(__file__).resolve().with_name('w.txt'))")
    (tmp_path / "specs/mine.py").rename(tmp_path / "lab/mine.py")
    (tmp_path / "specs/mine.py").symlink_to(tmp_path / "lab/mine.py")
    gather(plan, tmp_path / "job")
    (module,) = tmp_path.glob("job/**/specs/mine.py")
    assert module.with_name("w.txt").exists()
