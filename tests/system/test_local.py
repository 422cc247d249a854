"""Local mode under strain: watched for connections, out of disk or memory, and sharing an MLflow store."""

import os
import re
import subprocess
import sys

import pytest
from mlflow import MlflowClient

from pie_dist.tracking.address import QUIET_MLFLOW
from tests.support import pie
from tests.sweeps import (
    assert_logged_once,
    assert_same_results,
    assert_stored_once,
    at_startup,
    parts,
    results,
    start_pie,
    wait_for,
    write_spec,
)

SPEC = {
    "name": "local",
    "games": {"length": 100, "repeats": 50},
    "learners": {"mine": {"class": "own_code:Ridge", "pause": 0.05, "penalty": {"tune": [0.1, 1]}}},
    "tune": {"folds": 2, "games": 2},
}


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    """A sweep with no variable set, and every address that any of its processes named."""
    folder = tmp_path_factory.mktemp("traced")
    variables = {
        name: value for name, value in os.environ.items() if not name.startswith(("RAY", "XDG", "MLFLOW"))
    }
    assert not QUIET_MLFLOW.keys() & variables.keys()
    trace = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-qq",
        "-e",
        "trace=connect,bind,sendto,sendmsg",
        "-o",
        folder / "trace",
    ]
    command = [sys.executable, "-m", "pie_dist", "sweep", write_spec(folder, **SPEC), "--out", folder / "out"]
    subprocess.run([*trace, *command], env=variables | {"HOME": str(folder)}, check=True)
    return folder


def test_local_mode_names_no_address_but_loopback(traced):
    calls = (traced / "trace").read_text(errors="replace")
    addresses = re.findall(
        r'(connect|bind|sendto|sendmsg)\(.*?port=htons\((\d+)\).*?(?:inet_addr\(|AF_INET6, )"(.*?)"', calls
    )
    assert {"connect", "bind"} <= {call for call, _, _ in addresses}
    assert {address.removeprefix("::ffff:") for _, _, address in addresses} <= {"127.0.0.1", "::1"}
    assert "53" not in {port for _, port, _ in addresses}
    assert not (traced / ".ray").exists()


def test_a_full_disk_then_a_rerun(traced, tmp_path):
    disk, uri = tmp_path / "disk", f"sqlite:///{tmp_path}/mlflow.db"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk], check=True)
    try:
        arguments = ("sweep", write_spec(tmp_path, **SPEC), "--out", disk / "out", "--tracking-uri", uri)
        with start_pie(*arguments) as sweep:
            wait_for(lambda: parts(disk / "out", "fits"))
            with pytest.raises(OSError, match="No space"):
                (disk / "filler").write_bytes(bytes(2**24))
            assert "The disk is full" in sweep.communicate()[0]
        assert sweep.returncode == 1
        (disk / "filler").unlink()
        pie(*arguments)
        assert_same_results(disk / "out", traced / "out")
        assert_stored_once(disk / "out")
        assert_logged_once(disk / "out", uri)
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_two_sweeps_share_a_new_store_and_a_deleted_experiment_stops_neither(tmp_path):
    spec, uri = write_spec(tmp_path, **SPEC), f"sqlite:///{tmp_path}/mlflow.db"
    commands = {name: ("sweep", spec, "--out", tmp_path / name, "--tracking-uri", uri) for name in "ab"}
    for sweep in [start_pie(*command) for command in commands.values()]:
        said = sweep.communicate()[0]
        assert sweep.returncode == 0, said
    parents = [assert_logged_once(tmp_path / name, uri) for name in commands]
    MlflowClient(uri).delete_experiment(parents[0].info.experiment_id)
    pie(*commands["a"])
    assert assert_logged_once(tmp_path / "a", uri).info.experiment_id != parents[0].info.experiment_id


def test_games_that_would_fill_the_memory_take_turns(tmp_path):
    games = {"family": "own_code:Coin", "repeats": 3, "n_values": [1000, 10**12]}
    pie(
        "sweep",
        write_spec(tmp_path, games=games, learners={"clock": {"class": "own_code:Clock", "pause": 1}}),
        "--out",
        tmp_path / "out",
    )
    overlapped = {
        size: bool((fits["ess"] < fits["r_hat"].shift()).any())
        for size, fits in results(tmp_path / "out").sort_values("ess").groupby("n_values")
    }
    assert overlapped == {1000: True, 10**12: False}


LOG_NUMBAS_CACHE = """
import os, sys

def note(event, arguments):
    path = str(arguments[event == "os.rename"]) if event in ("open", "os.rename") else ""
    if path.endswith(".nbc"):
        with open(os.environ["CACHE_LOG"], "a") as log:
            print("loaded" if event == "open" else "saved", path, file=log)

sys.addaudithook(note)
"""


def test_workers_compile_once_between_them_and_never_again(tmp_path):
    variables = at_startup(tmp_path, LOG_NUMBAS_CACHE) | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    saved = []
    for seed in range(2):
        games = [{"repeats": 4}, {"family": "matrix", "repeats": 4}]
        spec, log = (
            write_spec(tmp_path, seed=seed, games=games, learners={"svm": {}}),
            tmp_path / f"{seed}.log",
        )
        pie("sweep", spec, "--out", tmp_path / "out", env=variables | {"CACHE_LOG": str(log)})
        assert "loaded" in log.read_text()
        saved.append(re.findall(r"saved (.*)", log.read_text()))
    assert 0 < len(saved[0]) == len(set(saved[0]))
    assert not saved[1]
