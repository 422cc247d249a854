"""Players who move in turn within a step."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pie_dist import ICEL, IDS, History, InputError, read_history, states
from pie_dist.errors import Inapplicable
from pie_dist.games.history import MISSING
from pie_dist.games.states.situations import responded_to, situations_met
from pie_dist.layouts.histories import read_groups
from pie_dist.layouts.options import HistoryOptions
from pie_dist.sweep.fingerprints import digest
from tests.layouts.test_roles import OPTIONS, decisions
from tests.support import pie

PLAYS = pd.DataFrame({"t": range(4), "a": list("xyxy"), "b": list("xxyy"), "c": list("yxxy"), "z": range(4)})
EVENTS = PLAYS.melt("t", ["a", "b", "c"], "who", "what")
COLUMNS = {"players": "a,b,c", "time": "t"}
ROWS = {"actor": "who", "action": "what", "time": "t"}


def in_turn(moves, order, episode_length=None):
    return replace(History.from_moves(moves, 2, episode_length), order=order)


@pytest.mark.parametrize(("table", "layout"), [(PLAYS, COLUMNS), (EVENTS, ROWS)])
@pytest.mark.parametrize(
    ("written", "order", "note"),
    [("C, a", (1, 2, 0), "c, then a, then b"), (["b"], (1, 0, 1), "b, then a and c")],
)
def test_players_not_named_move_together_last(table, layout, written, order, note):
    [group] = read_groups(table, HistoryOptions.checked(layout | {"order": written}))
    assert group.game.history.order == order
    assert group.game.history.sees(0).tolist() == [turn == 0 for turn in order]
    assert group.game.state == "history"
    assert note in group.notes[-1]


def test_an_actor_that_a_group_lacks_takes_no_turn():
    table = pd.concat([EVENTS.assign(lab=1), EVENTS.query("who != 'a'").assign(lab=2)])
    found = read_groups(table, HistoryOptions.checked(ROWS | {"order": "a", "by": "lab"}))
    assert [group.game.history.order for group in found] == [(0, 1, 1), ()]


def test_roles_move_in_turn_and_group_mates_of_one_role_together():
    options = HistoryOptions.checked(OPTIONS | {"order": "boss"})
    for mix, expected in [
        (("boss", "worker"), [((0, 1), "beliefs"), ((1, 0), "beliefs")]),
        (("boss", "worker", "worker"), [((0, 1), "beliefs"), ((1, 0, 1), "history")]),
    ]:
        games = [group.game for group in read_groups(decisions(mix), options)]
        assert [(game.history.order, game.state) for game in games] == expected


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (PLAYS, COLUMNS | {"order": "a,bb"}, "no player 'bb'. Did you mean 'b'"),
        (PLAYS, COLUMNS | {"order": "a,A"}, "'a' is named twice"),
        (PLAYS, COLUMNS | {"order": "a", "given": "z"}, "given is the whole state"),
        (EVENTS, ROWS | {"order": "a", "period": 2}, "a period's events come in any order"),
        (EVENTS.assign(t=range(12)), ROWS | {"order": "a"}, "no step has a move of b and of all who move"),
        (decisions(), OPTIONS | {"order": "boss", "role": None}, "role is missing"),
        (decisions(), OPTIONS | {"order": "chief"}, "no role 'chief'"),
    ],
)
def test_an_order_that_cannot_hold_is_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        read_history(table, **options)


def test_the_last_mover_knows_its_situation_from_the_first_step_on():
    history = in_turn([[1, 0], [MISSING, 1], [0, 1], [1, 1]], (0, 1), 2)
    rows = states(history, 1, "beliefs")
    assert rows.steps.tolist() == [0, 2, 3]
    assert rows.X.tolist() == [[0, 1], [1, 0], [0, 1]]
    assert states(history, 1, "beliefs", train=np.array([0, 1])).X.tolist() == [[1], [0], [1]]


@pytest.mark.parametrize("state", ["beliefs", "history"])
def test_the_first_mover_is_as_without_an_order(state):
    history = in_turn(np.random.default_rng(0).integers(2, size=(30, 3)), (0, 1, 2), 10)
    np.testing.assert_array_equal(states(history, 0, state).X, states(replace(history, order=()), 0, state).X)


def test_a_seen_move_replaces_its_players_past():
    history = in_turn([[0, 0, 1], [1, 1, 0], [MISSING, 0, 0], [0, 1, 1]], (0, 1, 2))
    rows, plain = (states(each, 1, "history") for each in (history, replace(history, order=())))
    assert rows.steps.tolist() == [1, 3]
    assert rows.X[:, :2].tolist() == [[0, 1], [1, 0]]
    np.testing.assert_array_equal(rows.X[:, 2:], plain.X[[0, 2], 2:])
    with pytest.raises(Inapplicable, match="p2 sees only some"):
        states(history, 1, "beliefs")


def test_a_first_step_gives_no_row_where_the_state_holds_the_players_own_past():
    history = in_turn([[0, 1], [1, 0]], (1, 0))
    assert states(history, 0, "history").steps.tolist() == [1]
    assert states(replace(history, pooled=True), 0, "history").X.tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("player", "faced"), [(0, [[0, 1], [0, 0]]), (1, [[1, 1], [0, 0]]), (2, [[0, 0], [1, 0], [0, 1]])]
)
def test_a_situation_has_the_present_moves_seen_and_the_last_of_the_rest(player, faced):
    history, steps = in_turn([[0, 0, 1], [1, 0, 0], [0, 1, 1]], (0, 1, 2)), np.arange(3)
    met, index = situations_met(history, player, steps)
    assert len(met) == len(faced)
    assert np.delete(met[index[responded_to(history, player, steps)]], player, axis=1).tolist() == faced


@pytest.mark.parametrize("learner", [ICEL(), IDS()])
def test_learners_of_simultaneous_play_do_not_apply(learner):
    with pytest.raises(Inapplicable, match="move in turn"):
        learner.fit_history(in_turn([[0, 1], [1, 0]], (0, 1)))


def test_the_order_counts_in_a_fingerprint():
    assert len({digest(in_turn([[0, 1]], order)) for order in [(), (0, 1), (1, 0)]}) == 3


def test_infer_finds_that_the_reply_follows_the_same_rounds_offer(tmp_path):
    table = decisions(n_rounds=20)
    checked = (table["move"] == "check").groupby([table["round"], table["group"]]).transform("any")
    table.loc[table["role"] == "worker", "move"] = checked.map({True: "work", False: "shirk"})
    table.to_csv(tmp_path / "plays.csv", index=False)
    options = [f"--{name}={value}" for name, value in OPTIONS.items()]
    pie(
        "infer",
        "plays.csv",
        *options,
        "--order=boss",
        "--learner=logit",
        "--draws=0",
        "--out=o",
        cwd=tmp_path,
    )
    best = pd.read_csv(tmp_path / "o/best_responses.csv").query("player == 'worker'")
    assert best["best_response"].tolist() == ["work", "shirk"]
    assert best["times_met"].tolist() == [checked.sum() // 2, (~checked).sum() // 2]
