"""A result is stale exactly when something that went into it has changed, and that is what a job takes along."""

import importlib
import json
import shutil
import sys

import pandas as pd
import pytest

from pie_dist import registry
from pie_dist.sweep.plan import load_plan
from pie_dist.sweep.shipping import gather
from tests.engine import run
from tests.projects import GAMES, PLACES, make_project, put
from tests.sweeps import write_spec

pytestmark = pytest.mark.usefixtures("shared_ray")


@pytest.fixture
def root(tmp_path, monkeypatch):
    (tmp_path / "project/path").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.syspath_prepend(tmp_path / "project/path")
    return tmp_path / "project"


def ran(results):
    return set(results.query("new")["learner"])


def total(results):
    (only,) = set(results["ess"].dropna())
    return only


def test_an_edit_to_anything_used_runs_that_learner_again_and_undoing_it_runs_nothing(root):
    spec, out = make_project(root), root / "specs/out"
    assert total(run(spec, out)) == len(PLACES)
    for place in [*PLACES, "specs/priors/new.txt"]:
        before = (root / place).read_bytes() if place in PLACES else None
        put(root / place, 2)
        edited = run(spec, out)
        assert (place, ran(edited), total(edited)) == (place, {"mine"}, len(PLACES) + (1 if before else 2))
        (root / place).write_bytes(before) if before else (root / place).unlink()
        undone = run(spec, out)
        assert (place, ran(undone), total(undone)) == (place, set(), len(PLACES))


def test_unrelated_files_comments_and_moving_the_project_run_nothing(root, monkeypatch):
    run(make_project(root), root / "out")
    for name in (
        "unrelated.py",
        "notes.txt",
        "fits.log",
        "new.json",
        "helpers/unused.py",
        "priors/README.md",
    ):
        (root / "specs" / name).write_text("1")
    (root / "specs/plugin.py").write_text('"""A plug-in."""\n\nN = (1)  # enough\n')
    assert not ran(run(root / "specs/sweep.yaml", root / "out"))

    copy = shutil.copytree(root, root.with_name("copy"))
    monkeypatch.chdir(copy)
    monkeypatch.syspath_prepend(copy / "path")
    assert not ran(run(copy / "specs/sweep.yaml", copy / "out"))
    put(copy / "lib/added.py", 5)
    assert total(run(copy / "specs/sweep.yaml", copy / "out")) == len(PLACES) + 4


def test_another_module_of_the_same_name_counts(root, monkeypatch):
    spec = make_project(root)
    run(spec, root / "out")
    put(root / "newer/on_path.py", 3)
    monkeypatch.syspath_prepend(root / "newer")
    assert total(run(spec, root / "out")) == len(PLACES) + 2


def test_each_setting_and_each_learner_has_its_own_inputs_and_trials_do_too(root):
    learners = {
        "mine": {"class": "mine:Mine", "table": ["table.csv", "other.csv"]},
        "twin": {"class": "twin:Twin", "table": {"tune": ["table.csv", "other.csv"]}},
        "plain": {"class": "own_code:Ridge"},
    }
    spec = make_project(root, learners=learners, tune={"folds": 2})
    write_spec(root / "specs", "unused")
    (root / "specs/twin.py").write_text("from mine import Mine as Twin")
    put(root / "specs/other.csv", 1)
    run(spec, root / "out")
    trials = pd.read_parquet(root / "out/trials.parquet")["seconds"]

    put(root / "specs/other.csv", 2)
    assert run(spec, root / "out").query("new and learner != 'twin'")["table"].tolist() == ["other.csv"] * 4
    assert not set(trials) & set(pd.read_parquet(root / "out/trials.parquet")["seconds"])
    put(root / "specs/at_import.json", 2)
    assert ran(run(spec, root / "out")) == {"mine", "twin"}


FAMILY = """
from pathlib import Path
from own_code import Coin

class Sized(Coin):
    def generate(self, rng):
        return Coin(length=int(Path(__file__).with_name("length.txt").read_text())).generate(rng)
"""


def test_a_familys_file_counts_for_every_learner_that_met_its_games(tmp_path):
    learners = {"svm": {}, "logit": {}, "mine": {"class": "own_code:Ridge"}}
    spec = write_spec(tmp_path, games={"family": "sized:Sized", "repeats": 1}, learners=learners)
    (tmp_path / "sized.py").write_text(FAMILY)
    put(tmp_path / "length.txt", 50)
    before = run(spec, tmp_path / "out")
    put(tmp_path / "length.txt", 70)
    after = run(spec, tmp_path / "out")
    assert after["new"].all()
    assert (before["pcc"] != after["pcc"]).all()


def test_a_module_that_this_process_imported_earlier_is_read_afresh(tmp_path, monkeypatch):
    spec = write_spec(tmp_path, games=GAMES, learners={"mine": {"class": "own_code:Ridge"}})
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    in_the_notebook, file = importlib.import_module("own_code"), tmp_path / "own_code.py"
    try:
        file.write_text(file.read_text().replace("penalty=1.0", "penalty=9.0"))
        assert set(run(spec, tmp_path / "out")["penalty"]) == {9}
        assert sys.modules["own_code"] is in_the_notebook
    finally:
        del sys.modules["own_code"]


EDITED_MEANWHILE = """
import ctypes
from pathlib import Path
from own_code import Ridge

class Unlucky(Ridge):
    def fit(self, X, y):
        file = Path(__file__).with_name("n.txt")
        self.diagnostics_ = {"ess": float(file.read_text())}
        ctypes.CDLL(None).system(f"sed -i s/1/22/ {file}".encode())  # Unheard, as the user's editor would be.
        return super().fit(X, y)
"""


def test_an_edit_during_a_run_never_mixes_results(tmp_path):
    spec = write_spec(tmp_path, games=GAMES, learners={"mine": {"class": "unlucky:Unlucky"}})
    (tmp_path / "unlucky.py").write_text(EDITED_MEANWHILE)
    put(tmp_path / "n.txt", 1)
    assert run(spec, tmp_path / "out")["message"].str.contains("n.txt changed while the sweep ran").any()
    assert run(spec, tmp_path / "out")["ess"].tolist() == [22] * 4


SHARDED = """
from dataclasses import dataclass
import numpy as np
from pie_dist.learners.base import ShardedLearner

@dataclass
class Piece:
    share: float

class Shares(ShardedLearner):
    status_, message_ = "ok", ""

    def fit_player(self, history, player):
        return Piece(history.moves[:, player].mean())

    def join(self, history, parts):
        assert all(isinstance(part, Piece) for part in parts)

    def payoff_table(self, player, situations):
        return np.arange(2 * len(situations)).reshape(-1, 2).T ** 2

    def held_out_metrics(self, history):
        return {}
"""


def test_parts_of_the_users_own_class_pass_between_tasks(tmp_path):
    games = {"family": "ids", "players": 9, "length": 50, "held_out": 10, "repeats": 1}
    spec = write_spec(tmp_path, games=games, learners={"mine": {"class": "sharded:Shares"}})
    (tmp_path / "sharded.py").write_text(SHARDED)
    assert run(spec, tmp_path / "out")["status"].tolist() == ["ok"] * 9


def test_a_revision_runs_again_only_what_uses_it(tmp_path, monkeypatch):
    learners = {"svm": {}, "logit": {}, "mine": {"class": "own_code:Ridge"}, "heir": {"class": "heir:Heir"}}
    spec = write_spec(tmp_path, games=GAMES, learners=learners)
    (tmp_path / "heir.py").write_text("from pie_dist import SVM\nclass Heir(SVM): ...")
    run(spec, tmp_path / "out")
    monkeypatch.setitem(registry.REVISIONS, "SVM", 99)
    assert ran(run(spec, tmp_path / "out")) == {"svm", "heir"}


def test_what_is_used_travels_and_nothing_else(root, tmp_path):
    spec = make_project(root)
    (root / ".secrets").mkdir()
    (root / ".secrets/key").write_text("private")
    with (root / "specs/mine.py").open("a") as file:
        file.write(
            '(HERE.parent / ".secrets/key").read_text()\ndef seldom():\n    import rare\n    open(HERE / "rare.txt")'
        )
    for name in ("rare.py", "rare.txt"):
        put(root / "specs" / name, 1)
    sent = {file.relative_to(root).as_posix() for file in gather(load_plan(spec), tmp_path / "job")}
    assert sent == {*PLACES, "specs/mine.py", "specs/rare.py", "specs/rare.txt"}


def test_a_learner_that_crashes_here_is_still_sent_and_so_are_the_next_ones_files(root, tmp_path):
    spec = make_project(root)
    (root / "specs/crash.py").write_text(
        "import os\nclass C:\n    def fit(self, X, y): os._exit(1)\n    payoffs = fit"
    )
    document = json.loads(spec.read_text())
    spec.write_text(
        json.dumps(document | {"learners": {"crash": {"class": "crash:C"}} | document["learners"]})
    )
    assert {"crash.py", "plugin.py"} <= {file.name for file in gather(load_plan(spec), tmp_path / "job")}
