"""A real head, two worker nodes and MLflow on PostgreSQL, started by deploy/stack.py, and what can go wrong."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from mlflow import MlflowClient

from tests.projects import PLACES, make_project, put
from tests.support import ROOT, pie
from tests.sweeps import (
    assert_logged_once,
    assert_same_results,
    assert_stored_once,
    parts,
    results,
    start_pie,
    wait_for,
    write_spec,
)

MLFLOW = "http://127.0.0.1:5000"
SLOW = {"class": "own_code:Ridge", "pause": 0.03, "penalty": {"tune": {"loguniform": [0.1, 10]}}}
SPEC = {
    "games": {"length": 100, "repeats": 120},
    "learners": {"slow": SLOW, "other": {"class": "own_code:Ridge", "pause": 0.03}},
    "tune": {"folds": 2, "trials": 12, "games": 8},
}


class Stack:
    def __init__(self, folder):
        self.folder = folder

    def run(self, action, *services):
        subprocess.run([sys.executable, ROOT / "deploy/stack.py", action, self.folder, *services], check=True)

    @property
    def variables(self):
        return dict(
            word.split("=", 1) for word in shlex.split((self.folder / "env").read_text()) if "=" in word
        )

    def results(self, name):
        return self.folder / "results" / name


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """The same sweep in local mode, before the cluster's variables are set."""
    folder = tmp_path_factory.mktemp("local")
    pie("sweep", write_spec(folder, **SPEC), "--out", folder / "out")
    return folder / "out"


@pytest.fixture(scope="module")
def stack(reference):
    # PostgreSQL's own user must be able to reach its folder, which pytest's would not let it.
    stack = Stack(Path(tempfile.mkdtemp(prefix="stack-")))
    stack.folder.chmod(0o711)
    before = set(psutil.pids())
    try:
        stack.run("start")
        with pytest.MonkeyPatch.context() as patch:
            for name, value in stack.variables.items():
                patch.setenv(name, value)
            yield stack
    finally:
        stack.run("stop")
        shutil.rmtree(stack.folder)
    left = [psutil.Process(pid) for pid in set(psutil.pids()) - before]
    assert not [each for each in left if each.status() != psutil.STATUS_ZOMBIE]


def finish(name, folder, reference):
    """Wait for the job, and compare what it left with an undisturbed run."""
    pie("jobs", "logs", name, "--follow")
    assert "SUCCEEDED" in pie("jobs", "status", name).stdout
    pie("jobs", "fetch", name, "--out", folder / "out")
    assert_same_results(folder / "out", reference)
    assert_stored_once(folder / "out")
    return assert_logged_once(folder / "out", MLFLOW)


def test_a_submitted_sweep_uses_both_workers_and_equals_local_mode(stack, tmp_path, reference):
    done = pie("submit", write_spec(tmp_path, "plain", **SPEC), "--wait", "--out", tmp_path / "out")
    assert results(tmp_path / "out")["node"].nunique() == 2
    assert_same_results(tmp_path / "out", reference)
    parent = assert_logged_once(tmp_path / "out", MLFLOW)
    artifacts = {each.path for each in MlflowClient(MLFLOW).list_artifacts(parent.info.run_id)}
    assert artifacts >= {"spec.yaml", "results.parquet", "report.html", "figures"}
    assert "plain" in pie("jobs", "list").stdout

    written = [*(tmp_path / "out").rglob("*"), *stack.folder.glob("[ar]*/**/*"), *stack.folder.glob("*.log")]
    written += Path(tempfile.gettempdir()).glob("pie-*/*/session_latest/logs/**/*")
    assert any(path.name.startswith("job-driver") for path in written)
    texts = [(done.stdout + done.stderr).encode(), *(path.read_bytes() for path in written if path.is_file())]
    for secret in (stack.variables["RAY_AUTH_TOKEN"], stack.variables["MLFLOW_TRACKING_PASSWORD"]):
        assert not any(secret.encode() in text for text in texts)


def test_everything_listens_on_loopback(stack):
    listening = {each.laddr.ip for each in psutil.net_connections() if each.status == psutil.CONN_LISTEN}
    assert {address.removeprefix("::ffff:") for address in listening} == {"127.0.0.1"}


def test_git_ignored_data_travel_with_the_job(stack, tmp_path):
    (tmp_path / "data").mkdir()
    pd.DataFrame(np.random.default_rng(0).choice(["x", "y"], (80, 2)), columns=["a", "b"]).to_csv(
        tmp_path / "data/plays.csv", index=False
    )
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    (tmp_path / ".gitignore").write_text("data/\n*.csv\n*.py\n")
    data = {"path": "../data/plays.csv", "players": ["a", "b"]}
    spec = write_spec(
        tmp_path / "specs", "ignored", data=data, learners={"mine": {"class": "own_code:Ridge"}}
    )
    pie("submit", spec, "--wait", "--out", tmp_path / "out")
    pie("sweep", spec, "--address", "local", "--out", tmp_path / "local")
    assert set(results(tmp_path / "out")["status"]) == {"ok"}
    assert_same_results(tmp_path / "out", tmp_path / "local")
    assert (
        "Fetch into another" in pie("jobs", "fetch", "ignored", "--out", tmp_path / "local", status=2).stderr
    )


@pytest.mark.parametrize("command", [["submit", "--wait"], ["sweep", "--address", "127.0.0.1:6379"]])
def test_all_that_the_users_code_needs_travels_and_an_edit_runs_it_again(stack, tmp_path, command):
    spec, out = make_project(tmp_path, name="project"), tmp_path / "out"
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "path")}}
    with (tmp_path / "specs/mine.py").open("a") as file:
        file.write(f"print(__file__, file=open('{tmp_path}/imported-from', 'a'))")
    pie(*command, spec, "--out", out, **options)
    assert set(results(out)["ess"].dropna()) == {len(PLACES)}
    assert str(tmp_path) not in (tmp_path / "imported-from").read_text().splitlines()[-1]
    assert "already in the store" in "".join(
        vars(pie(*command, spec, "--out", out, **options))[k] for k in ("stdout", "stderr")
    )
    put(tmp_path / "specs/table.csv", 2)
    pie(*command, spec, "--out", out, **options)
    assert set(results(out)["ess"].dropna()) == {len(PLACES) + 1}


def test_two_people_with_specs_of_one_name_each_get_their_own(stack, tmp_path):
    people, jobs = {"svm": tmp_path / "first", "logit": tmp_path / "second"}, {}
    variables = {learner: os.environ | {"XDG_DATA_HOME": str(home)} for learner, home in people.items()}
    for learner, home in people.items():
        spec = write_spec(home, "sweep", games={"length": 50, "repeats": 1}, learners={learner: {}})
        jobs[learner] = pie("submit", spec, "--wait", env=variables[learner]).stdout.split()[2].rstrip(".")
    for learner, home in people.items():
        for job in (jobs[learner], "sweep"):
            pie("jobs", "fetch", job, "--out", home / job, env=variables[learner])
            assert set(results(home / job)["learner"]) == {learner}
            assert not (home / job / "stale.parquet").exists()
        assert (
            "already in the store"
            in pie("submit", home / "sweep.yaml", "--wait", env=variables[learner]).stdout
        )
    assert "Several" in pie("jobs", "stop", "sweep", status=2).stderr
    assert "Several" in pie("jobs", "fetch", "sweep", "--out", tmp_path / "third", status=2).stderr


@pytest.mark.parametrize("stage", ["trials", "fits"])
def test_a_worker_node_is_killed(stack, tmp_path, reference, stage):
    name, out = f"node-{stage}", stack.results(f"node-{stage}")
    pie("submit", write_spec(tmp_path, name, **SPEC))
    wait_for(lambda: parts(out, stage))
    stack.run("stop", "worker2")
    assert sum(len(pd.read_parquet(part)) for part in parts(out, stage)) < {"trials": 12, "fits": 720}[stage]
    finish(name, tmp_path, reference)
    stack.run("start")


def test_the_driver_is_killed_then_stopped_and_the_sweep_submitted_again(stack, tmp_path, reference):
    spec, out = write_spec(tmp_path, "driver", **SPEC), stack.results("driver")
    pie("submit", spec)
    wait_for(lambda: parts(out, "trials"))
    assert "Another sweep is using" in pie("sweep", spec, "--address", "local", "--out", out, status=2).stderr
    (driver,) = (
        each
        for each in psutil.process_iter(["cmdline"])
        if {"sweep", str(out)} <= set(each.info["cmdline"] or ())
    )
    driver.kill()
    wait_for(lambda: "FAILED" in pie("jobs", "status", "driver").stdout)
    pie("submit", spec)
    wait_for(lambda: parts(out, "fits"))
    assert "STOPPED" in pie("jobs", "stop", "driver").stdout
    pie("submit", spec)
    finish("driver", tmp_path, reference)


def test_mlflow_is_down_for_part_of_a_run_and_then_for_its_end(stack, tmp_path, reference):
    spec, out = write_spec(tmp_path, "outage", **SPEC), stack.results("outage")
    pie("submit", spec)
    wait_for(lambda: len(parts(out, "trials")) > 1)
    stack.run("stop", "mlflow")
    assert "not up to date" in pie("jobs", "logs", "outage", "--follow").stdout
    assert_same_results(out, reference)
    assert "does not answer" in pie("submit", spec, status=2).stderr
    stack.run("start")
    pie("submit", spec)
    finish("outage", tmp_path, reference)


def test_a_sweep_from_the_head_uses_a_node_that_joins(stack, tmp_path):
    stack.run("stop", "worker2")
    spec = write_spec(
        tmp_path, games={"repeats": 100}, learners={"slow": {"class": "own_code:Ridge", "pause": 0.2}}
    )
    with start_pie("sweep", spec, "--address", "127.0.0.1:6379", "--out", tmp_path / "out") as sweep:
        wait_for(lambda: parts(tmp_path / "out", "fits"))
        stack.run("start")
        said = sweep.communicate()[0]
    assert sweep.returncode == 0, said
    assert results(tmp_path / "out")["node"].nunique() == 2


@pytest.mark.parametrize(
    ("command", "change", "message"),
    [
        (["submit"], {"RAY_AUTH_TOKEN": ""}, "no token"),
        (["submit"], {"RAY_AUTH_TOKEN": "not-the-token"}, "token is missing or wrong"),
        (["submit"], {"RAY_ADDRESS": MLFLOW + "1"}, "dashboard does not answer"),
        (["submit"], {"MLFLOW_TRACKING_PASSWORD": "not-the-password"}, "did not accept our credentials"),
        (
            ["sweep", "--address", "127.0.0.1:6379", "--out", "out"],
            {"RAY_AUTH_TOKEN": "not-the-token"},
            "our token",
        ),
    ],
)
def test_bad_credentials_and_addresses_are_refused_clearly(stack, tmp_path, command, change, message):
    variables = os.environ | {"HOME": str(tmp_path)} | change
    refusal = pie(
        *command, write_spec(tmp_path, "refused", **SPEC), env=variables, cwd=tmp_path, status=2
    ).stderr
    assert message in refusal
    assert "not-the" not in refusal
    assert "refused" not in pie("jobs", "list").stdout
