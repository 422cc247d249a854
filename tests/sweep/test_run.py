"""Whole sweeps, through the command, on a real embedded Ray and a real MLflow store."""

import json
import os
import shutil
import signal

import pandas as pd
import pytest

from pie_dist import run_sweep
from pie_dist.tracking.address import Tracking
from tests.support import pie
from tests.sweeps import (
    alive,
    assert_logged_once,
    assert_same_results,
    assert_stored_once,
    descendants,
    parts,
    results,
    start_pie,
    wait_for,
    write_spec,
)

GAMES = {"length": 200, "noise": [0.0, 0.3], "repeats": 10}
LEARNERS = {
    "svm": {"C": {"tune": [0.01, 1, 100]}},
    "mine": {"class": "own_code:Ridge", "penalty": {"tune": {"loguniform": [0.01, 100]}}},
    "slow": {"class": "own_code:Ridge", "pause": 0.08},
}
SPEC = {"name": "test", "games": GAMES, "learners": LEARNERS, "tune": {"folds": 3, "trials": 10}}


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    done = pie("sweep", write_spec(folder, **SPEC), "--out", folder / "out")
    return folder / "out", done


def test_a_sweep_tunes_fits_reports_and_logs(reference):
    out, done = reference
    table, trials = results(out), pd.read_parquet(out / "trials.parquet")
    assert len(table) == 2 * 3 * 10 * 3
    assert table.groupby(["noise", "repeat"])["game_seed"].nunique().eq(1).all()
    assert table["pcc_identified"].median() > 0.8
    assert len(trials) == 2 * (3 + 10)
    winners = trials.loc[trials.query("learner == 'svm'").groupby("cell")["score"].idxmax()]
    assert winners["chosen"].all()
    assert table.query("learner == 'svm'").groupby("cell")["C"].max().to_dict() == dict(
        winners[["cell", "C"]].values
    )
    assert "pcc_identified" in done.stdout
    assert all(line.startswith(("Ray and", "Trials:", "Fits:")) for line in done.stderr.splitlines())
    parent = assert_logged_once(out, Tracking.resolve(None).uri)
    assert parent.info.status == "FINISHED"
    kept = {
        path.name
        for path in Tracking.resolve(None).database.parent.glob(f"artifacts/{parent.info.run_id}/*/*")
    }
    assert kept >= {"spec.yaml", "results.parquet", "report.html", "figures"}


def test_kill_9_and_ctrl_c_change_nothing_nor_do_one_worker_and_another_order(tmp_path, reference):
    shuffled = SPEC | {"learners": dict(reversed(LEARNERS.items())), "games": GAMES | {"noise": [0.3, 0]}}
    out = tmp_path / "out"
    arguments = ("sweep", write_spec(tmp_path, **shuffled), "--out", out, "--workers", 1)

    with start_pie(*arguments) as killed:
        wait_for(lambda: parts(out, "trials"))
        started = descendants(killed)
        killed.kill()
    wait_for(lambda: not alive(started), 60)

    with start_pie(*arguments, start_new_session=True) as interrupted:
        wait_for(lambda: parts(out, "fits"))
        started = descendants(interrupted)
        assert "Another sweep is using" in pie(*arguments, status=2).stderr
        os.killpg(interrupted.pid, signal.SIGINT)
        assert "Traceback" not in interrupted.communicate()[0]
    assert interrupted.returncode == 130
    assert not alive(started)

    pie(*arguments)
    assert_same_results(out, reference[0])
    assert_stored_once(out)
    assert_logged_once(out, Tracking.resolve(None).uri)


def test_a_folder_runs_only_what_is_new_and_keeps_what_is_stale(tmp_path, reference):
    out, uri = shutil.copytree(reference[0], tmp_path / "out"), f"sqlite:///{tmp_path}/mlflow.db"
    before, trial_parts = results(out), parts(out, "trials")
    changed = LEARNERS | {"slow": {"class": "own_code:Ridge", "penalty": 5}, "logit": {}}

    assert (
        "already in the store"
        in pie("sweep", write_spec(tmp_path, **SPEC), "--out", out, "--tracking-uri", uri).stderr
    )
    done = run_sweep(write_spec(tmp_path, **SPEC | {"learners": changed}), out, tracking_uri=uri, quiet=True)

    assert parts(out, "trials") == trial_parts
    for learner in ("svm", "mine"):
        times = (
            table.query(f"learner == '{learner}'")["fit_seconds"].tolist() for table in (before, done.results)
        )
        assert next(times) == next(times)
    assert set(done.results.query("learner == 'slow'")["penalty"]) == {5}
    stale = pd.read_parquet(out / "stale.parquet")
    assert sorted(stale["pcc"]) == sorted(before.query("learner == 'slow'")["pcc"])
    assert done.counts.stale == 60
    lapses = done.results.query("learner == 'logit'").groupby("noise")["lapse"].median()
    assert lapses.tolist() == pytest.approx([0, 0.3], abs=0.1)
    assert_logged_once(out, uri)


def test_the_report_is_rebuilt_from_the_store_alone(tmp_path, reference):
    shutil.copytree(reference[0] / "store", tmp_path / "store")
    pie("report", tmp_path)
    assert json.loads((tmp_path / "summary.json").read_text()) == json.loads(
        (reference[0] / "summary.json").read_text()
    )
    figures = {path.name for path in (tmp_path / "figures").iterdir()}
    assert figures >= {
        "by-noise.png",
        "by-noise.pdf",
        "tuning.pdf",
        "runtime-by-size.pdf",
        "accuracy-by-runtime.pdf",
    }
    assert "://" not in (tmp_path / "report.html").read_text()
