"""What a result's key covers, and what it must not."""

import pytest

from pie_dist.sweep.plan import load_plan
from tests.layouts.test_roles import OPTIONS, decisions
from tests.sweeps import write_spec

MINE = {"mine": {"class": "own_code:Ridge"}}


def keys(folder, **document):
    return [cell.key(cell.settings) for cell in load_plan(write_spec(folder, **document)).cells]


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


def test_a_function_as_a_default_does_not_disturb_keys(tmp_path):
    (tmp_path / "own_code.py").write_text(
        "class Ridge:\n    def __init__(self, link=lambda x: x): ...\n    fit = payoffs = __init__\n"
    )
    assert load_plan(write_spec(tmp_path, games={}, learners=MINE)).cells[0].settings == {}


def test_data_count_but_not_how_they_were_saved(tmp_path):
    seen = []
    for table in ("a,b\n" + "x,y\ny,x\n" * 9, "a;b\r\n" + "x;y\r\ny;x\r\n" * 9, "a,b\n" + "x,x\ny,y\n" * 9):
        (tmp_path / "plays.csv").write_text(table)
        seen.append(keys(tmp_path, data={"path": "plays.csv", "players": ["a", "b"]}, learners={"svm": {}}))
    assert seen[0] == seen[1]
    assert not set(seen[0]) & set(seen[2])


def test_alpha_makes_no_axis_where_states_are_given(tmp_path):
    games = [{"family": "linear"}, {"family": "matrix"}]
    cells = load_plan(write_spec(tmp_path, games=games, learners={"svm": {"alpha": [0.5, 0.9]}})).cells
    assert [cell.settings.get("alpha") for cell in cells] == [None, 0.5, 0.9]


def test_the_role_and_the_order_count(tmp_path):
    table = decisions()
    table.assign(rank=table["role"]).to_csv(tmp_path / "plays.csv", index=False)
    found = [
        key
        for change in ({"role": None}, {}, {"role": "rank"}, {"order": "boss"}, {"order": ["worker", "boss"]})
        for key in keys(tmp_path, data={"path": "plays.csv"} | OPTIONS | change, learners={"svm": {}})
    ]
    # Each game has a cell for the learner and for each of two baselines.
    assert len(set(found)) == len(found) == 3 * (1 + 4 * 2)
