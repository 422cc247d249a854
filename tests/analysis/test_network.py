import json
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest

from benchmarks.null_rates import BYSTANDERS, NULLS, null_rates, tied_rates
from pie_dist import InputError, infer_ids
from pie_dist.analysis import network, parallel
from pie_dist.games.families.ids import Interdependent
from pie_dist.games.ids.sampling import draw_mixture, repeated_mean_rates
from pie_dist.report.network_summary import digest
from tests.support import SHARED, needs_shared, pie

FLU = SHARED / "data" / "flu-coverage"
NAMES = ["<script>alert(1)</script>", "=1+1", "$x$", 'say "hi"', "a, b", "plain"]


def simulated(seed, players=6, n_profiles=1000):
    rng = np.random.default_rng(seed)
    game = Interdependent(players=players).draw_game(rng)
    return game, pd.DataFrame(draw_mixture(game, n_profiles, 0.1, rng), columns=NAMES[:players])


def edge_set(edges):
    return set(zip(edges["source"], edges["target"], strict=True))


def true_edges(game):
    return {(NAMES[source], NAMES[target]) for source, target in np.argwhere(game.transfer)}


def test_rates_without_transfer_give_an_edge_in_at_most_one_run_in_ten():
    rng = np.random.default_rng(0)
    runs = [infer_ids(pd.DataFrame(null_rates(kind, 5, 300, rng))) for kind in NULLS for _ in range(2)]
    assert sum(run.fits["proposed_edges"][0] > 0 for run in runs) > len(runs) / 2
    assert sum(len(run.edges) > 0 for run in runs) <= len(runs) / 10
    assert sum(len(run.ties) > 0 for run in runs) <= len(runs) / 10


@pytest.mark.parametrize("bystanders", BYSTANDERS)
@pytest.mark.parametrize(("sign", "direction"), [(1, "rises"), (-1, "falls")])
def test_a_tie_is_reported_as_a_tie_and_gives_no_edge(sign, direction, bystanders):
    rates = tied_rates(sign, 300, bystanders, 2, np.random.default_rng(0))
    result = infer_ids(pd.DataFrame(rates, columns=["North", "South", "East", "West"]))
    assert result.fits["proposed_edges"][0] > 0
    assert result.edges.empty
    assert result.ties[["first", "second", "direction"]].to_numpy().tolist() == [
        ["North", "South", direction]
    ]
    assert f"South {direction} as North rises" in digest(result).splitlines()[0]


def test_three_rates_that_follow_one_hidden_cause_give_no_edge():
    rng = np.random.default_rng(0)
    for _ in range(5):
        rates = rng.uniform(0.3, 0.8, (1000, 5))
        rates[:, :3] = rng.normal(0.5, 0.06, (1000, 3)) + rng.uniform(-0.2, 0.2, (1000, 1)) * [1, -1, 1]
        result = infer_ids(pd.DataFrame(rates.clip(0, 1)))
        assert result.edges.empty
        assert sorted(result.ties["direction"]) == ["falls", "falls", "rises"]


def test_a_tie_beside_a_game_lends_no_parents_to_its_players():
    for seed in range(4):
        game, rates = simulated(seed, players=5)
        rates[["a", "b", "bystander"]] = tied_rates(-1, len(rates), "noise", 1, np.random.default_rng(seed))
        result = infer_ids(rates)
        assert not {"a", "b", "bystander"} & {*result.edges["source"], *result.edges["target"]}
        assert len(edge_set(result.edges) & true_edges(game)) >= 6
        assert ["a", "b"] in result.ties[["first", "second"]].to_numpy().tolist()


def test_most_true_edges_are_reported_and_few_others():
    true = right = reported = 0
    for seed in range(4):
        game, rates = simulated(seed)
        found = edge_set(infer_ids(rates).edges)
        true, right, reported = true + 12, right + len(found & true_edges(game)), reported + len(found)
    assert right > 0.85 * true
    assert right > 0.95 * reported


def test_relations_and_what_ifs_match_the_true_game():
    game, rates = simulated(0, players=4, n_profiles=4000)
    result = infer_ids(rates, fix={"$X$": 0.8})
    assert list(result.players["relation"]) == list(np.where(game.slope > 0, "complement", "substitute"))
    np.testing.assert_allclose(result.players["slope"], game.slope / game.epsilon, rtol=0.2)
    expected = repeated_mean_rates(game, np.random.default_rng(0), 10, {2: 0.8}).mean(axis=0)
    np.testing.assert_allclose(result.what_ifs["after"], expected, atol=0.05)
    assert result.equilibria["reached"].all()


def test_a_what_if_does_not_depend_on_the_others_asked():
    rates, asked = simulated(0, players=4)[1], {"$x$": 0.1, "=1+1": 0.7}
    alone = infer_ids(rates, fix=asked).what_ifs
    among = infer_ids(rates, fix=[{"$x$": 0.9}, {"=1+1": 0.7, "$x$": 0.1}, asked]).what_ifs
    assert len(among) == 2 * len(alone)
    pd.testing.assert_frame_equal(
        among[4:].reset_index(drop=True).drop(columns="what_if"),
        alone.drop(columns="what_if"),
        check_exact=True,
    )
    free = alone[~alone["fixed"]]
    assert list(free["moved"]) == list((free["change_low"] > 0) | (free["change_high"] < 0))


def test_the_digest_opens_with_the_findings_and_the_baselines():
    game, rates = simulated(0, players=4, n_profiles=4000)
    result = infer_ids(rates.set_axis(list("ABCD"), axis=1), fix="A=0.9")
    headline, players, what_if = digest(result).split("\n\n")[:3]
    assert headline.startswith("All 4 players responded")
    assert list(result.baselines["result"]) == ["beats", "beats"]
    assert headline.count("beats a baseline") == 2
    parents, gain = (
        " and ".join("ABCD"[each] for each in game.parents[0]),
        "more" if game.slope[0] > 0 else "less",
    )
    assert players.startswith(f"A gains {gain} from investing when {parents} invest more")
    assert f"moves {result.what_ifs['moved'].sum()} of the other players" in what_if


@pytest.mark.parametrize(
    ("kind", "n_profiles", "words"),
    [
        ("none", 200, "Every player: nothing was found"),
        ("shocks", 200, "Every player: no edge and no tie, only a rate that rises and falls with"),
        ("none", 10, "Every player: nothing can be tested"),
    ],
)
def test_the_digest_says_so_when_nothing_was_found(kind, n_profiles, words):
    text = digest(infer_ids(pd.DataFrame(null_rates(kind, 4, n_profiles, np.random.default_rng(0)))))
    assert text.startswith("No edge was found")
    assert words in text


def test_a_player_without_edges_does_not_decide_the_comparison_with_the_baselines():
    result = infer_ids(simulated(0)[1].assign(constant=0.4))
    assert list(result.baselines["result"]) == ["beats", "beats"]


def test_groups_give_the_same_results_on_several_cores_as_on_one(monkeypatch):
    rates = pd.concat([simulated(seed, players=4)[1].assign(site=f"s{seed}") for seed in range(3)])
    serial = infer_ids(rates, by="site", fix="$x$=0.9")
    monkeypatch.setattr(network, "_PLAYERS_WORTH_PROCESSES", 0)
    monkeypatch.setattr(parallel, "cpu_count", lambda: 2)
    shared = infer_ids(rates, by="site", fix="$x$=0.9")
    assert serial.edges["site"].nunique() == 3
    for table in fields(network.Tables):
        pd.testing.assert_frame_equal(
            getattr(shared, table.name), getattr(serial, table.name), check_exact=True
        )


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
    assert list(pd.read_csv(tmp_path / "out/ties.csv").columns[:4]) == [
        "site",
        "first",
        "second",
        "direction",
    ]
    assert "Profiles with gaps: 200" in page
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert len(edge_set(pd.DataFrame(summary["edges"])) & true_edges(game)) > 6
    assert {row["player"] for row in summary["what_ifs"] if row["fixed"]} == {"a, b", "=1+1"}


def test_the_command_reads_what_simulate_writes(tmp_path):
    pie("simulate", "ids", "--players", "6", "--out", "rates.csv", cwd=tmp_path)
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
