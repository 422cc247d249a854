import csv
import inspect
import json

import numpy as np
import pandas as pd
import pyspiel
import pytest

from pie_dist import InputError, infer, read_history
from pie_dist.cli.simulate import simulate
from pie_dist.games.behaviours.beliefs import BeliefBased
from pie_dist.games.families.matrix import Matrix
from pie_dist.games.simulation import Simulation
from pie_dist.layouts.simulated import write_game
from pie_dist.registry import FAMILIES, load
from pie_dist.report.payoffs import write_inference
from pie_dist.settings import defaults_of
from pie_dist.tables.nfg import nfg_text
from pie_dist.tables.output import write_csv
from tests.support import pie

AWKWARD = ["<script>", "=1+1", "$x^$", 'say "no"']


def test_the_command_that_simulate_prints_recovers_the_game(tmp_path):
    printed = pie(
        "simulate", "matrix", "--players", 2, "--response", "quantal", "--out", "g.csv", cwd=tmp_path
    )
    command = printed.stdout.splitlines()[-1].split()
    assert len(pd.read_csv(tmp_path / "g.csv")) == 1000
    digest = pie(*command[1:], "--draws", 40, cwd=tmp_path).stdout
    assert "beats both baselines" in digest
    folder = tmp_path / command[-1]
    summary = json.loads((folder / "summary.json").read_text(encoding="utf-8"))
    assert min(player["pcc_identified"] for player in summary["players"]) > 0.95

    payoffs = pd.read_csv(folder / "payoffs.csv")
    assert list(payoffs)[:7] == ["player", "action", "situation", "payoff", "low", "high", "identified"]
    game = pyspiel.load_nfg_game((folder / "game.nfg").read_text(encoding="utf-8"))
    first, second = (rows["payoff"].to_numpy().reshape(3, 3) for _, rows in payoffs.groupby("player"))
    np.testing.assert_allclose(game.row_utilities(), first, atol=1e-8)
    np.testing.assert_allclose(game.col_utilities(), second.T, atol=1e-8)


def test_given_states_and_their_payoff_vectors_make_the_round_trip(tmp_path):
    pie("simulate", "linear", "--players", 2, "--set", "length=400", "--out", tmp_path / "g.csv")
    result = infer(
        tmp_path / "g.csv", players="p1,p2", given="x*", truth=tmp_path / "g-truth.csv", learner="logit"
    )
    assert result.players["pcc_identified"].min() > 0.98
    assert set(result.players["intervals"]) == {"posterior"}


@pytest.mark.parametrize("family", sorted(set(FAMILIES) - {"linear", "matrix", "table", "security"}))
def test_other_families_write_plays_that_can_be_read(family, tmp_path):
    pie("simulate", family, "--players", 3, "--out", tmp_path / "g.csv")
    plays = tmp_path / ("g-plays.csv" if family == "ids" else "g.csv")
    assert len(read_history(plays, players="p*").players) == 3
    assert pd.read_csv(tmp_path / "g-truth.csv")["payoff"].notna().all()


def test_bad_input_exits_with_its_cause(tmp_path):
    (tmp_path / "t.csv").write_text("us,them\na,b\n")
    failed = pie("infer", "t.csv", "--players", "us,thme", "--out", "o", status=2, cwd=tmp_path)
    assert "--players: t.csv has no column 'thme'. Did you mean 'them'?" in failed.stderr
    failed = pie("simulate", "matrix", "--noise", 2, "--out", "g.csv", status=2, cwd=tmp_path)
    assert "matrix.noise" in failed.stderr


def test_labels_stay_text_in_every_file(tmp_path):
    names = ['<b>"us"\\', "=them"]
    table = pd.DataFrame(np.random.default_rng(0).choice(AWKWARD, (200, 2)), columns=names)
    page = write_inference(infer(table, players=names, learner="logit", alpha=0, draws=40), tmp_path, "<i>")
    html = page.read_text(encoding="utf-8")
    assert "&lt;script&gt;" in html
    assert not any(tag in html for tag in ("<script>", "<b>", "<i>"))
    assert (tmp_path / "figures" / "payoffs.png").exists()
    for path in tmp_path.glob("*.csv"):
        cells = [cell for row in csv.reader(path.read_text(encoding="utf-8").splitlines()) for cell in row]
        assert not [cell for cell in cells if cell.startswith("=")]
    assert pyspiel.load_nfg_game((tmp_path / "game.nfg").read_text(encoding="utf-8")).num_rows() == 4


def test_escaped_labels_read_back_as_they_were(tmp_path):
    write_csv(pd.DataFrame({"=us": AWKWARD, "them": ["-1", "@home", "+", "-x"]}), tmp_path / "t.csv")
    us, them = read_history(tmp_path / "t.csv", players=["=us", "them"]).players
    assert (set(us.actions), set(them.actions)) == (set(AWKWARD), {"-1", "@home", "+", "-x"})


def test_openspiel_reads_three_players_in_the_right_order():
    payoffs = np.random.default_rng(0).normal(size=(3, 2, 3, 4)) * 1e-3
    game = pyspiel.load_nfg_game(nfg_text('a "title"', ["a b", "{", "c"], payoffs))
    np.testing.assert_allclose([game.player_utilities(i) for i in range(3)], payoffs, atol=1e-9)


def test_groups_of_events_get_one_report(tmp_path):
    rng = np.random.default_rng(0)
    columns = {"player": ["north", "south"], "who": list("AB"), "what": list("xyz"), "t": range(60)}
    events = pd.DataFrame({name: rng.choice(values, 500) for name, values in columns.items()})
    options = {"actor": "who", "action": "what", "time": "t", "period": 1, "by": "player"}
    page = write_inference(infer(events, learner="logit", alpha=0.5, draws=40, **options), tmp_path)
    assert "player=south" in page.read_text(encoding="utf-8")
    effects = pd.read_csv(tmp_path / "effects.csv")
    assert (list(effects)[:2], len(effects)) == (["player_", "player"], 2 * 2 * 3 * 3)


@pytest.mark.parametrize("family", FAMILIES)
def test_each_setting_of_what_simulate_writes_is_an_option(family):
    settings = {name for name in defaults_of(load(family, FAMILIES, "")) if "held_out" not in name}
    assert settings <= set(inspect.signature(simulate).parameters)


@pytest.mark.parametrize("name", ["g.csv", "g-truth.csv"])
def test_simulate_replaces_a_simulation_but_no_other_data(name, tmp_path):
    for players in (3, 2):
        game = Simulation(Matrix, BeliefBased, {"players": players, "episodes": 2}).generate(
            np.random.default_rng(0)
        )
        write_game(game, tmp_path / "g.csv")
    (tmp_path / name).write_text("round,us,them\n")
    with pytest.raises(InputError, match=f"could overwrite .*{name}"):
        write_game(game, tmp_path / "g.csv")
    assert (tmp_path / name).read_text() == "round,us,them\n"
