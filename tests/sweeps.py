"""Writing, starting and checking sweeps."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import pandas as pd
import psutil

from pie_dist.tracking.folder_identity import ID_FILE
from tests.support import ROOT

METRICS = ["pcc", "pcc_identified", "nscc", "accuracy", "auc", "fit_seconds"]


def write_spec(folder, name="spec", /, **document):
    """A spec, with the user's own code beside it. JSON is YAML."""
    folder.mkdir(exist_ok=True)
    if not (folder / "own_code.py").exists():
        shutil.copy(ROOT / "tests/own_code.py", folder)
    (folder / f"{name}.yaml").write_text(json.dumps(document))
    return folder / f"{name}.yaml"


def start_pie(*arguments, **options):
    command = [sys.executable, "-m", "pie_dist", *map(str, arguments)]
    # A test run in the background inherits an ignored Ctrl-C.
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)


def alive(processes):
    return [each for each in processes if each.is_running() and each.status() != psutil.STATUS_ZOMBIE]


def at_startup(folder, source):
    """The variables with which every Python process first runs `source`."""
    (folder / "startup").mkdir()
    (folder / "startup/sitecustomize.py").write_text(source)
    return os.environ | {"PYTHONPATH": os.pathsep.join([str(folder / "startup"), str(ROOT)])}


def parts(out, kind):
    return sorted(out.glob(f"store/{kind}/*/*.parquet"))


def results(out):
    return pd.read_parquet(out / "results.parquet")


def assert_same_results(out, reference):
    """Equal to the last bit, apart from times and places."""
    for name, varying in (("results", ["fit_seconds", "node"]), ("trials", ["seconds"])):
        ours, theirs = (
            pd.read_parquet(each / f"{name}.parquet").drop(columns=varying) for each in (out, reference)
        )
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True)


def assert_stored_once(out):
    for folder in out.glob("store/fits/*"):
        stored = [pd.read_parquet(part) for part in folder.glob("*.parquet")]
        if stored:
            assert pd.concat(stored).query("status != 'failed'")["number"].is_unique


def assert_logged_once(out, uri, metrics=METRICS):
    """Each fit's metrics and each trial are in MLflow exactly once, and no run is open. Returns the parent."""
    from mlflow import MlflowClient

    client = MlflowClient(uri)
    sweep = json.loads((out / "store/format.json").read_text())["id"]
    experiments = [each.experiment_id for each in client.search_experiments()]
    condition = f"tags.`pie.sweep` = '{sweep}'"
    if (id_file := out / "store" / ID_FILE).exists():  # A fetched folder has none: the cluster's was logged.
        condition += f" and tags.`pie.folder` = '{id_file.read_text().split()[0]}'"
    (parent,) = client.search_runs(experiments, condition)
    children = client.search_runs(experiments, f"tags.`mlflow.parentRunId` = '{parent.info.run_id}'")
    assert "RUNNING" not in {run.info.status for run in [parent, *children]}
    kinds = {
        kind: [run for run in children if run.data.tags["pie.kind"] == kind] for kind in ("cell", "trial")
    }
    assert len(kinds["trial"]) == len(pd.read_parquet(out / "trials.parquet"))
    cells = dict(list(results(out).groupby("cell")))
    assert sorted(run.data.tags["pie.cell"] for run in kinds["cell"]) == sorted(cells)
    for run in kinds["cell"]:
        rows = cells[run.data.tags["pie.cell"]].reset_index()
        for metric in metrics:
            logged = sorted(
                (each.step, each.value) for each in client.get_metric_history(run.info.run_id, metric)
            )
            assert logged == list(rows[metric].dropna().items())
            if logged:
                assert abs(run.data.metrics[f"{metric}_median"] - rows[metric].median()) < 1e-12
    return parent
