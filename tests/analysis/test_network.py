import json

import numpy as np
import pandas as pd
import pytest

from benchmarks.null_rates import NULLS, null_rates
from pie_dist import InputError, infer_ids
from pie_dist.games.families.ids import Interdependent
from pie_dist.games.ids.sampling import draw_mixture, mean_rates
from tests.support import SHARED, needs_shared, pie

FLU = SHARED / "data" / "flu-coverage"
NAMES = ["<script>alert(1)</script>", "=1+1", "$x$", 'say "hi"', "a, b", "plain"]


def simulated(seed, players=6):
    rng = np.random.default_rng(seed)
    game = Interdependent(players=players).draw_game(rng)
    return game, pd.DataFrame(draw_mixture(game, 1000, 0.1, rng), columns=NAMES[:players])


def edge_set(edges):
    return set(zip(edges["source"], edges["target"], strict=True))


def true_edges(game):
    return {(NAMES[source], NAMES[target]) for source, target in np.argwhere(game.transfer)}


def test_rates_without_transfer_give_an_edge_in_at_most_one_run_in_ten():
    rng = np.random.default_rng(0)
    runs = [infer_ids(pd.DataFrame(null_rates(kind, 5, 300, rng))) for kind in NULLS for _ in range(2)]
    assert sum(run.fits["proposed_edges"][0] > 0 for run in runs) > len(runs) / 2
    assert sum(len(run.edges) > 0 for run in runs) <= len(runs) / 10


def test_most_true_edges_are_reported_and_few_others():
    true = right = reported = 0
    for seed in range(4):
        game, rates = simulated(seed)
        found = edge_set(infer_ids(rates).edges)
        true, right, reported = true + 12, right + len(found & true_edges(game)), reported + len(found)
    assert right > 0.7 * true
    assert right > 0.8 * reported


def test_relations_and_what_ifs_match_the_true_game():
    game, rates = simulated(0, players=4)
    result = infer_ids(rates, fix={"$X$": 0.8})
    assert list(result.players["relation"]) == list(np.where(game.slope > 0, "complement", "substitute"))
    np.testing.assert_allclose(result.players["slope"], game.slope / game.epsilon, rtol=0.2)
    expected = mean_rates(game, np.random.default_rng(0), {2: 0.8})
    np.testing.assert_allclose(result.what_ifs["after"], expected, atol=0.05)
    assert result.equilibria["reached"].all()


@pytest.mark.parametrize(
    ("fix", "message"),
    [("plian=0.5", "Did you mean 'plain'"), ("plain=90", "0.9 or as 90%"), ("plain", "PLAYER=RATE")],
)
def test_a_bad_what_if_is_named(fix, message):
    with pytest.raises(InputError, match=message):
        infer_ids(pd.DataFrame([[0.1] * 6], columns=NAMES), fix=fix)


def test_the_command_reports_groups_and_gaps_and_keeps_labels_as_text(tmp_path):
    game, rates = simulated(0)
    rates.iloc[::5, 0] = np.nan
    noise = pd.DataFrame(null_rates("none", 6, 100, np.random.default_rng(0)), columns=NAMES)
    pd.concat([rates.assign(site="game"), noise.assign(site="noise")]).to_csv(
        tmp_path / "in.csv", index=False
    )
    pie("ids", "in.csv", "--by", "site", "--fix", "a, b=90%,=1+1=0.1", "--out", "out", cwd=tmp_path)
    edges, page = pd.read_csv(tmp_path / "out/edges.csv"), (tmp_path / "out/report.html").read_text()
    assert list(edges.columns[:5]) == ["site", "source", "target", "transfer", "p_value"]
    assert set(edges["site"]) == {"game"}
    assert "'=1+1" in set(pd.read_csv(tmp_path / "out/players.csv")["player"])
    assert "<script>" not in page
    assert "Profiles with gaps: 200" in page
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert len(edge_set(pd.DataFrame(summary["edges"])) & true_edges(game)) > 6
    assert {row["player"] for row in summary["what_ifs"] if row["fixed"]} == {"a, b", "=1+1"}


def test_the_command_reads_what_simulate_writes(tmp_path):
    pie("simulate", "ids", "--players", "4", "--out", "rates.csv", cwd=tmp_path)
    pie("ids", "rates.csv", "--out", "out", cwd=tmp_path)
    true, found = (edge_set(pd.read_csv(tmp_path / name)) for name in ("rates-edges.csv", "out/edges.csv"))
    assert len(true & found) > len(true) / 2


@needs_shared
def test_one_month_of_flu_coverage_can_show_no_edges():
    result = infer_ids(FLU / "may-2010.csv", actor="geography", rate="estimate", error="sem", draws=100)
    assert result.edges.empty
    assert "independent draws around those means cannot show any edge" in result.fits["verdict"][0]


@needs_shared
def test_monthly_flu_coverage_runs_with_its_gaps():
    result = infer_ids(FLU / "monthly.csv", actor="geography", rate="estimate", time="time_end")
    assert result.players["profiles"].sum() == pd.read_csv(FLU / "monthly.csv")["estimate"].notna().sum()
    assert result.fits["complete_profiles"][0] < result.fits["profiles"][0]


def test_a_group_that_the_learner_refuses_does_not_stop_the_others():
    rates = pd.DataFrame({"site": list("aabb"), "A": [0.1, 0.4, 0, 1], "B": [0.3, 0.2, 1, 1]})
    result = infer_ids(rates, by="site", fix="A=0.5")
    assert result.fits["verdict"].str.contains("all 0, 1 or missing").tolist() == [False, True]
    with pytest.raises(InputError, match="all 0, 1 or missing"):
        infer_ids(rates, where="site=b", rate="A,B")
