"""The `table` family's payoffs in each of their forms, and `pie simulate` on them."""

import shlex
from dataclasses import replace
from inspect import signature

import numpy as np
import pandas as pd
import pyspiel
import pytest

from pie_dist import InputError, Simulation
from pie_dist.cli.simulate import simulate
from pie_dist.games.behaviours.beliefs import BeliefBased
from pie_dist.games.families.table import Table
from pie_dist.games.normal_form import lists_games
from pie_dist.games.simulation import settings_of
from pie_dist.layouts.payoffs import read_payoffs
from pie_dist.layouts.simulated import write_game
from pie_dist.registry import BEHAVIOURS, load
from pie_dist.tables.nfg import nfg_text
from tests.support import pie

CELLS = [[[1, 4], [0.5, -3], [0, 0]], [[2, 0], [1, 4], [-0.25, 10]]]
OUTCOMES = r"""NFG 1 R "A {small} game" { "Firm A" "The \"union\", local" }
{ { "wait" "offer" } { "strike" "" "go slow" } }
"A comment
on two lines"
{ { "" 1, 4 } { "b" 2 0 } { "c" 1/2, -3 } { "" -.25, 1e1 } }
1 2 3 1 0 4
"""
PAYOFFS = 'NFG 1 D "" { "" "" } { 2 3 }\n1 4 2 0 0.5 -3 1 4 0 0 -1/4 10'
LONG = "player,action,us,them,payoff\n" + "".join(
    f"us,{a},,{b},{CELLS[i][j][0]}\nthem,{b},{a},,{CELLS[i][j][1]}\n"
    for i, a in enumerate(["up", "down"])
    for j, b in enumerate("zyx")
)
WIDE_CELLS = {f"r{i + 1}_c{j + 1}_p{k + 1}": CELLS[i][j][k] for i, j, k in np.ndindex(2, 3, 2)}
WIDE = pd.DataFrame([{"game_name": "mine"} | WIDE_CELLS]).to_csv(index=False)
THREE = np.random.default_rng(0).integers(-9, 9, (3, 2, 3, 4)) / 4


def read(folder, name, text):
    (folder / name).write_text(text)
    return read_payoffs(name, folder, "payoffs")


@pytest.mark.parametrize(
    ("name", "text", "players", "actions"),
    [
        ("g.nfg", OUTCOMES, ("Firm A", 'The "union", local'), ("strike", "a2", "go slow")),
        ("g.NFG", PAYOFFS, ("p1", "p2"), ("a1", "a2", "a3")),
        ("g.csv", LONG, ("us", "them"), ("z", "y", "x")),
        ("g.csv", WIDE, ("p1", "p2"), ("c1", "c2", "c3")),
    ],
    ids=["outcomes", "payoffs", "long", "wide"],
)
def test_each_form_gives_the_same_game_and_keeps_its_names(name, text, players, actions, tmp_path):
    game = read(tmp_path, name, text)
    np.testing.assert_array_equal(np.moveaxis(game.table, 0, -1), CELLS)
    assert (str(game), game.players, game.actions[1]) == (name, players, actions)
    assert game.values == read_payoffs(CELLS, tmp_path, "payoffs").values
    assert len({game, read(tmp_path, name, text)}) == 1


def test_nfg_files_of_three_players_are_read_as_we_and_openspiel_write_them(tmp_path):
    ours = nfg_text("title", ["a", "b", "c"], THREE)
    for text in (ours, pyspiel.game_to_nfg_string(pyspiel.load_nfg_game(ours))):
        np.testing.assert_array_equal(read(tmp_path, "g.nfg", text).table, THREE)


def test_the_truth_that_simulate_writes_is_the_game_again_in_any_order_of_rows(tmp_path):
    first = read_payoffs(np.moveaxis(THREE, 0, -1).tolist(), tmp_path, "payoffs")
    game = Simulation(Table, BeliefBased, {"payoffs": first}).generate(np.random.default_rng(0))
    truth = write_game(game, tmp_path / "g.csv").files["truth"]
    assert read_payoffs(truth.name, tmp_path, "payoffs") == replace(first, name=truth.name)
    backwards = read(tmp_path, "b.csv", pd.read_csv(truth)[::-1].to_csv(index=False))
    np.testing.assert_array_equal(np.flip(backwards.table).transpose(0, 3, 2, 1), THREE)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.nfg", "", "ends where NFG should be"),
        ("g.nfg", 'EFG 2 R "a tree"', "line 1: expected NFG, but found 'EFG'"),
        ("g.nfg", PAYOFFS.replace("0.5", "0,5"), "13 payoffs.*need 12.*decimals with a point"),
        ("g.nfg", PAYOFFS.replace("1/4", "1/0"), "line 2: expected a payoff"),
        ("g.nfg", PAYOFFS.replace("10", "1e999"), "infinite"),
        ("g.nfg", PAYOFFS.replace("2 3", "6"), "names 2 players, but has actions for 1"),
        ("g.nfg", PAYOFFS.replace("2 3", "1 6"), "two actions or more"),
        ("g.nfg", PAYOFFS.replace("2 3", "999999999 999999999"), "lists 12 payoffs"),
        ("g.nfg", OUTCOMES.replace("0 4\n", "0 5\n"), "uses outcome 5, but lists 4"),
        ("g.nfg", OUTCOMES.replace("2 0", "2"), "line 5: expected a payoff"),
        ("g.nfg", OUTCOMES.replace("offer", "Wait"), "'wait' twice"),
        ("g.nfg", OUTCOMES[:60], "expected|ends"),
        ("g.csv", LONG.replace("us,down,,y,1\n", ""), "player 'us', action 'down', situation 'them=y'"),
        ("g.csv", LONG + "us,up,,z,7\n", "another payoff"),
        ("g.csv", "player,action,situation,payoff\nus,give,them=give,3\n", "fewer than two players"),
        ("g.csv", WIDE + WIDE.splitlines()[1], "holds 2 games"),
        ("g.csv", "a,b\n1,2\n", "not a payoff table"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_file_is_refused_with_the_cause(name, text, message, tmp_path):
    with pytest.raises(InputError, match=f"^payoffs: .*({message})"):
        read(tmp_path, name, text)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("prisoner_dilemma", "Did you mean 'prisoners_dilemma'"),
        ("pd.nfg", "no file"),
        ([[1, 2], [3, 4]], "not a payoff table"),
        ([[[1, 2], [3, 4]], [[1, 2]]], "rows of equal length"),
        ([[[1, 2], [3, 4]], [[1, 2], [3, None]]], "missing"),
        ([], "not a payoff table"),
        (3, "not a payoff table"),
    ],
)
def test_a_faulty_value_is_refused_with_the_cause(value, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_payoffs(value, tmp_path, "payoffs")


def test_a_list_of_games_is_told_from_one_games_lists():
    three_players = np.zeros((3, 2, 2, 3)).tolist()
    assert not any(map(lists_games, ["chicken", CELLS, three_players, [[1, 2], [3, 4]], [], [[]]]))
    assert all(
        map(lists_games, [["chicken"], [CELLS], [CELLS] * 3, [CELLS, "g.nfg"], [three_players, CELLS]])
    )


@pytest.mark.parametrize("behaviour", BEHAVIOURS)
def test_each_setting_of_a_behaviour_is_an_option(behaviour):
    names = set(settings_of(Table, load(behaviour, BEHAVIOURS, ""))) - {"held_out_episodes"}
    assert names <= set(signature(simulate).parameters)


@pytest.mark.parametrize(
    "arguments",
    [
        "table --payoffs g.nfg --behaviour ewa --true-delta 1 --habit 1",
        "table --payoffs prices.nfg --response quantal --episodes 200",
        "security --guards 2 --zero-sum true --behaviour regret_matching",
    ],
)
def test_the_command_that_simulate_prints_runs_on_named_players(arguments, tmp_path):
    (tmp_path / "g.nfg").write_text(OUTCOMES)
    prices = " ".join(f'"{k + 0.5}"' for k in range(15))
    payoffs = " ".join(map(str, np.random.default_rng(0).random(60)))
    (tmp_path / "prices.nfg").write_text(f'NFG 1 R "" {{ "1" "2" }} {{ {{ {prices} }} 2 }} {payoffs}')
    printed = pie("simulate", *arguments.split(), "--out", "g.csv", cwd=tmp_path).stdout
    pie(*shlex.split(printed.splitlines()[-1])[1:], "--learner", "logit", "--draws", 0, cwd=tmp_path)
    scores = pd.read_csv(tmp_path / "g-payoffs" / "scores.csv").query("learner == 'logit'")
    assert list(scores["player"].astype(str)) == list(pd.read_csv(tmp_path / "g.csv"))[2:]
    assert scores["pcc_identified"].min() > 0.6
