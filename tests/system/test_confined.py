"""As in a locked-down container: a uid with no name, read-only libraries, and no home to write in."""

import os
import subprocess
import sys

from tests.support import ROOT
from tests.sweeps import assert_logged_once, results, write_spec

CONFINE = """
set -e
for folder in "$1" "$2"; do mount --bind -o ro "$folder" "$folder"; done
shift 2
exec unshare --user --map-user=54321 --map-group=54321 "$@"
"""


def confined(folder, variables, *arguments):
    kept = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    command = ["unshare", "--mount", "sh", "-c", CONFINE, "sh", ROOT, sys.prefix, sys.executable]
    done = subprocess.run(
        [*command, "-m", "pie_dist", *arguments],
        cwd=folder,
        env=kept | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout


def test_a_sweep_works_with_no_home(tmp_path):
    spec = write_spec(
        tmp_path, games={"length": 100, "repeats": 2}, learners={"svm": {"C": {"tune": [1, 2]}}}
    )
    said = confined(tmp_path, {}, "sweep", spec, "--out", "out")
    assert set(results(tmp_path / "out")["status"]) == {"ok"}
    uri = f"sqlite:///{tmp_path}/out/mlflow/mlflow.db"
    assert f"pie ui --tracking-uri {uri}" in said
    assert_logged_once(tmp_path / "out", uri)


def test_pie_infer_works_with_a_read_only_home(tmp_path):
    (tmp_path / "plays.csv").write_text("a,b\n" + "x,y\ny,y\ny,x\nx,x\nx,y\n" * 20)
    options = ["--players", "a,b", "--learner", "svm", "--out", "inferred"]
    confined(tmp_path, {"HOME": str(ROOT)}, "infer", "plays.csv", *options)
    assert (tmp_path / "inferred/report.html").exists()
