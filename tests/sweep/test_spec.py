import subprocess
import sys

import pytest

from pie_dist import InputError
from pie_dist.sweep.plan import load_plan
from tests.support import ROOT, pie
from tests.sweeps import write_spec

GOOD = {"games": {"noise": [0.0, 0.3]}, "learners": {"svm": {}}}
TABLE = "a,b\n" + "x,y\ny,x\n" * 10


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sed": 1}, "sed: unknown setting. Did you mean 'seed'"),
        ({"games": {"noize": 0.1}}, "games.noize: unknown setting. Did you mean 'noise'"),
        ({"games": {"repeat": 3}}, "Did you mean 'repeats'"),
        ({"games": {"family": "liner"}}, "games.family: 'liner' is unknown. Did you mean 'linear'"),
        ({"games": {"noise": [0.1, 1.5]}}, "games.noise: 1.5 is not allowed"),
        ({"games": [{}, {"players": "three"}]}, r"games\[1\].players: 'three' is not allowed"),
        ({"games": {"players": True}}, "games.players: True is not allowed"),
        ({"games": {"noise": []}}, "games.noise: the list is empty"),
        ({"games": {"learners": ["smv"]}}, "games.learners: .* Did you mean 'svm'"),
        ({"games": {"length": 10**9}}, "the limit is 500,000,000"),
        ({"games": {"repeats": 10**9}}, "the limit is 100,000,000"),
        ({"games": {"length": list(range(1, 200)), "players": list(range(1, 200))}}, "the limit is 20,000"),
        ({"learners": {"smv": {}}}, "learners.smv: .* Did you mean 'svm'"),
        ({"learners": {"svm": {"c": 1}}}, "learners.svm.c: unknown setting. Did you mean 'C'"),
        ({"learners": {"svm": {"C": {"tune": [1, -1]}}}}, "learners.svm.C: -1 is not allowed"),
        ({"learners": {"svm": {"C": {"tun": [1]}}}}, "Did you mean 'tune'"),
        ({"learners": {"svm": {"C": {"tune": {"loguniform": [9, 1]}}}}}, "is not a range"),
        ({"learners": {"svm": {"alpha": 2}}}, "learners.svm.alpha: 2 is not allowed"),
        ({"learners": {"mine": {"class": "own_code:Rige"}}}, "learners.mine.class: .* Did you mean 'Ridge'"),
        ({"learners": {"mine": {"class": "absent:Ridge"}}}, "cannot import 'absent'"),
        ({"learners": {"mine": {"class": "own_code:Troublesome"}}}, "learners.mine.trouble: missing"),
        ({"learners": {"mine": {"class": "__main__:Mine"}}}, "Move it to a file beside the spec"),
        ({"learners": {}}, "name at least one"),
        ({"tune": {"metric": "pcc"}}, "tuning sees held-out choices only"),
        (
            {"tune": {"metric": "log_loss"}, "learners": {"svm": {"C": {"tune": [1]}}}},
            "svm gives no log_loss",
        ),
        ({"tune": {"folds": 1}}, "tune.folds: 1 is not allowed"),
        ({"data": {"path": "plays.csv"}}, "either `games`"),
        ({"games": None, "data": {"path": "play.csv", "players": ["a", "b"]}}, "data.path: .*'plays.csv'"),
        ({"games": None, "data": {"path": "plays.csv", "players": ["a", "bb"]}}, "data.players: .*'b'"),
    ],
)
def test_a_bad_spec_names_the_field_and_the_remedy(tmp_path, change, message):
    (tmp_path / "plays.csv").write_text(TABLE)
    with pytest.raises(InputError, match=message):
        load_plan(write_spec(tmp_path, **GOOD | change))


def test_a_repeated_key_is_not_silently_dropped(tmp_path):
    (tmp_path / "spec.yaml").write_text("games: {}\nlearners:\n  svm: {C: 1}\n  svm: {C: 2}\n")
    with pytest.raises(InputError, match=r'duplicate key "svm".* line 4'):
        load_plan(tmp_path / "spec.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_spec_reads_however_it_was_saved(tmp_path, encoding):
    text = "name: Prisonnier itéré\r\ngames: {}\r\nlearners:\r\n  svm: {C: 1e-2}\r\n"
    (tmp_path / "spec.yaml").write_bytes(text.encode(encoding))
    plan = load_plan(tmp_path / "spec.yaml")
    assert (plan.spec.name, plan.cells[0].settings["C"]) == ("Prisonnier itéré", 0.01)


def test_a_bad_spec_exits_with_2_before_anything_heavy_loads(tmp_path):
    spec = write_spec(tmp_path, games={}, learners={"logit": {}, "cbs": {}, "ids": {}, "svm": {"C": 0}})
    command = [sys.executable, "-X", "importtime", "-m", "pie_dist", "sweep", spec, "--out", tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 2
    assert "numpy" in loaded
    assert not loaded & {"ray", "mlflow", "pandas", "numba", "sklearn", "scipy"}
    assert not (tmp_path / "out").exists()


def test_a_dry_run_prints_the_cells_and_the_number_of_fits(tmp_path):
    spec = write_spec(
        tmp_path, games={"noise": [0, 0.3], "repeats": 4}, learners={"svm": {"C": {"tune": [1, 10]}}}
    )
    lines = pie("sweep", spec, "--dry-run").stdout.splitlines()
    assert sum(line.startswith("svm-") for line in lines) == 2
    assert lines[-1] == "2 cells, 24 fits. Tuning adds 4 trials, with 240 fits."


@pytest.mark.parametrize("path", sorted(ROOT.glob("sweeps/*.yaml")), ids=lambda path: path.name)
def test_the_shipped_sweeps_are_valid(path):
    assert load_plan(path).spec.name == path.stem
