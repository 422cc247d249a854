"""What a result's key covers, and what it must not."""

import pytest

from pie_dist.sweep.fingerprints import source_files
from pie_dist.sweep.own_code import activate, importable
from pie_dist.sweep.plan import own_code
from pie_dist.sweep.spec import read_spec
from tests.sweeps import plan_of, write_spec

MINE = {"mine": {"class": "own_code:Ridge"}}


def keys(folder, **document):
    return [cell.key(cell.settings) for cell in plan_of(write_spec(folder, **document)).cells]


def test_order_defaults_and_spelling_do_not_count(tmp_path):
    plain = keys(tmp_path, games={"noise": [0.0, 0.3]}, learners={"svm": {"C": [1.0, 10.0]}, "logit": {}})
    other = {
        "learners": {"logit": None, "svm": {"C": [10, 1]}},
        "games": [{"noise": 0.3, "players": 3}, {"noise": 0}],
    }
    assert len(set(plain)) == 6
    assert keys(tmp_path, **other) == plain


def test_a_spec_grows_without_disturbing_its_cells(tmp_path):
    small = keys(tmp_path, games={"noise": 0.1}, learners={"svm": {}})
    assert set(small) < set(
        keys(tmp_path, games={"noise": [0.1, 0.2], "repeats": 99}, learners={"svm": {}} | MINE)
    )


@pytest.mark.parametrize("change", [{"seed": 1}, {"games": {"length": 999}}, {"learners": {"svm": {"C": 2}}}])
def test_seed_and_settings_count(tmp_path, change):
    document = {"games": {}, "learners": {"svm": {}}}
    assert keys(tmp_path, **document) != keys(tmp_path, **document | change)


def test_code_counts_at_any_depth_but_comments_do_not(tmp_path):
    (tmp_path / "own_code.py").write_text(
        "class Ridge:\n    def fit(self, X, y):\n        from helpers import solver\n    def payoffs(self, X): ...\n"
    )
    (tmp_path / "helpers").mkdir()
    seen = []
    for source in ("LIMIT = 1", '"""Solves."""\nLIMIT = 1  # enough', "LIMIT = 2"):
        (tmp_path / "helpers/solver.py").write_text(source)
        seen += keys(tmp_path, games={}, learners=MINE)
    assert seen[0] == seen[1] != seen[2]


def test_only_the_users_own_code_is_sent_to_a_cluster(tmp_path):
    spec = write_spec(tmp_path, games={}, learners={"mine": {"class": "front:Ridge"}, "svm": {}})
    (tmp_path / "front.py").write_text("from own_code import Ridge\nfrom pie_dist import SVM\n")
    (tmp_path / "unrelated.py").touch()
    with importable(tmp_path):
        assert own_code(read_spec(spec)).paths == (tmp_path / "front.py", tmp_path / "own_code.py")
        assert {"svm.py", "hinge.py"} <= {path.name for path in source_files("front")}


def test_a_worker_refuses_code_that_changed_after_planning(tmp_path):
    spec = write_spec(tmp_path, games={}, learners=MINE)
    with importable(tmp_path):
        planned = own_code(read_spec(spec))
        (tmp_path / "own_code.py").write_text("class Ridge: ...")
        with pytest.raises(RuntimeError, match="not the one that was planned"):
            activate(planned, shipped=True)


def test_a_function_as_a_default_does_not_disturb_keys(tmp_path):
    (tmp_path / "own_code.py").write_text(
        "class Ridge:\n    def __init__(self, link=lambda x: x): ...\n    fit = payoffs = __init__\n"
    )
    assert plan_of(write_spec(tmp_path, games={}, learners=MINE)).cells[0].settings == {}


def test_data_count_but_not_how_they_were_saved(tmp_path):
    seen = []
    for table in ("a,b\n" + "x,y\ny,x\n" * 9, "a;b\r\n" + "x;y\r\ny;x\r\n" * 9, "a,b\n" + "x,x\ny,y\n" * 9):
        (tmp_path / "plays.csv").write_text(table)
        seen.append(keys(tmp_path, data={"path": "plays.csv", "players": ["a", "b"]}, learners={"svm": {}}))
    assert seen[0] == seen[1]
    assert not set(seen[0]) & set(seen[2])


def test_alpha_makes_no_axis_where_states_are_given(tmp_path):
    games = [{"family": "linear"}, {"family": "matrix"}]
    cells = plan_of(write_spec(tmp_path, games=games, learners={"svm": {"alpha": [0.5, 0.9]}})).cells
    assert [cell.settings.get("alpha") for cell in cells] == [None, 0.5, 0.9]
