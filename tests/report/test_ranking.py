from dataclasses import replace
from statistics import mean
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.stats import sem

from pie_dist.report import ranking as ranking_module
from pie_dist.report.behaviours import ByBehaviour
from pie_dist.report.ranking import MAX_RIVAL_GROUPS, bootstrap_interval, rank
from pie_dist.report.sweep_charts import box_charts
from pie_dist.report.sweep_summary import Sweep
from pie_dist.scoring.metrics import METRICS


def sweep_of(folder, scores):
    """One cell a learner, with one player, and a score for each game."""
    fits = pd.DataFrame(scores).melt(var_name="cell", value_name="nscc", ignore_index=False)
    fits = fits.reset_index(names="repeat").assign(player="p1", status="ok", message="")
    fits["game_seed"] = fits["repeat"]
    fits.assign(**{name: np.nan for name in METRICS if name != "nscc"}).to_parquet(folder / "results.parquet")
    cells, nothing = (
        pd.DataFrame({"cell": list(scores), "learner": list(scores)}),
        {name: [] for name in scores},
    )
    return Sweep(folder, "test", cells, [], [], nothing, nothing, len(fits), [])


def sweep_of_array(folder, scores, metric="nscc", shared_games=False):
    """`scores` has the axes learner, scenario, repeat and player."""
    learner, scenario, repeat, player = np.indices(scores.shape).reshape(4, -1)
    fits = pd.DataFrame({"learner": learner.astype(str), "noise": scenario, "repeat": repeat})
    fits = fits.assign(
        cell=fits["learner"] + "-" + scenario.astype(str),
        player=player.astype(str),
        game_seed=repeat if shared_games else scenario * scores.shape[2] + repeat,
        status="ok",
        message="",
        **dict.fromkeys(METRICS, np.nan) | {metric: scores.ravel()},
    )
    fits.to_parquet(folder / "results.parquet")
    cells = fits[["cell", "learner", "noise"]].drop_duplicates(ignore_index=True)
    nothing = {cell: [] for cell in cells["cell"]}
    return Sweep(folder, "test", cells, ["noise"], ["noise"], nothing, nothing, len(fits), [])


def by_game(values, shared_games):
    games = {}
    for (scenario, repeat, _), value in np.ndenumerate(values):
        if not np.isnan(value):
            games.setdefault(repeat if shared_games else (scenario, repeat), []).append(value)
    return [mean(each) for each in games.values()]


def leads_of_every_pair(scores, shared_games):
    leads = {}
    for i, own in enumerate(scores):
        gaps = [by_game(own - other, shared_games) for j, other in enumerate(scores) if j != i]
        if any(gaps):
            leads[i] = mean(mean(each) for each in gaps if each)
    return leads


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("missing", [0, 0.1, 0.8])
@pytest.mark.parametrize("shared_games", [False, True])
def test_the_ranking_is_that_of_comparing_every_pair(tmp_path, seed, missing, shared_games):
    rng = np.random.default_rng(seed)
    scores = rng.random((12, 3, 3, 2))
    # Learners share their holes, as they do where a game is too large for several of them.
    holes = (rng.random((5, 3, 3, 2)) < missing) | (rng.random((5, 3, 1, 1)) < missing / 2)
    scores[holes[rng.integers(5, size=12)]] = np.nan
    metric, sign = ("log_loss", -1) if seed % 2 else ("nscc", 1)
    ranking = rank(sweep_of_array(tmp_path, scores, metric, shared_games), metric)
    leads = leads_of_every_pair(sign * scores, shared_games)
    order = sorted(leads, key=leads.get, reverse=True)
    assert ranking.dropna(subset="rank")["learner"].tolist() == list(map(str, order))
    for row in ranking.to_dict("records"):
        own = scores[int(row["learner"])]
        means, gaps = by_game(own, shared_games), by_game(own - scores[order[0]], shared_games)
        assert (row["games"], row[f"mean {metric}"]) == (len(means), pytest.approx(mean(means)))
        if gaps and row["rank"] != 1:
            assert (row["games shared"], row["gap to first"]) == (len(gaps), pytest.approx(mean(gaps)))
        else:
            assert np.isnan(row["gap to first"])


def test_scenarios_that_share_their_games_are_no_more_evidence_than_one(tmp_path):
    scores = np.random.default_rng(0).random((2, 1, 8, 2))
    once = rank(sweep_of_array(tmp_path, scores), "nscc")
    copies = rank(sweep_of_array(tmp_path, scores.repeat(5, axis=1), shared_games=True), "nscc")
    pd.testing.assert_frame_equal(copies, once)


def test_scattered_failures_among_many_learners_need_few_comparisons(tmp_path):
    rng, n_learners = np.random.default_rng(0), 8 * MAX_RIVAL_GROUPS
    skill = rng.permutation(n_learners) / n_learners
    scores = skill[:, None, None, None] + rng.random((1, 2, 10, 3))
    scores[rng.random(scores.shape) < 0.1] = np.nan
    # The last two meet only each other.
    scores[:-2, 1] = scores[-2:, 0] = np.nan
    compare = ranking_module._Scores.by_learner
    with patch.object(ranking_module._Scores, "by_learner", autospec=True, side_effect=compare) as counted:
        ranking = rank(sweep_of_array(tmp_path, scores), "nscc")
    assert counted.call_count < 2 * MAX_RIVAL_GROUPS
    assert ranking["rank"].count() == n_learners
    order = [each for each in map(int, ranking["learner"]) if each < n_learners - 2]
    assert order == np.argsort(-skill[:-2]).tolist()


def test_pairing_reveals_a_small_steady_gap(tmp_path):
    rng = np.random.default_rng(0)
    ease = rng.random(40)
    ranking = rank(
        sweep_of(tmp_path, {"worse": ease - 0.01 + rng.normal(0, 0.005, 40), "better": ease}), "nscc"
    )
    assert ranking["learner"].tolist() == ["better", "worse"]
    assert -0.015 < ranking["low"][1] < ranking["high"][1] < -0.005


def test_sitting_out_the_hard_games_gains_nothing(tmp_path):
    scores = {"picky": [0.8, 0.8, np.nan, np.nan], "steady": [0.9, 0.9, 0.1, 0.1]}
    assert rank(sweep_of(tmp_path, scores), "nscc")["learner"].tolist() == ["steady", "picky"]


def test_a_learner_that_met_no_other_has_no_rank(tmp_path):
    scores = {"alone": [np.nan, np.nan, 1.0], "good": [0.9, 0.9, np.nan], "poor": [0.1, 0.1, np.nan]}
    ranks = rank(sweep_of(tmp_path, scores), "nscc").set_index("learner")["rank"]
    assert ranks.fillna(0).to_dict() == {"good": 1, "poor": 2, "alone": 0}


@pytest.mark.parametrize("n_games", [200, 50_000])
def test_the_interval_is_as_wide_as_the_normal_one(n_games):
    gaps = np.random.default_rng(1).normal(size=n_games)
    low, high = bootstrap_interval(gaps)
    assert high - low == pytest.approx(2 * 1.96 * sem(gaps), rel=0.1)


def test_no_score_is_a_worst_case_but_not_having_run_is_not(tmp_path):
    scores = np.array([[0.9, 0.5, 0.7], [0.8, np.nan, 0.9], [0.3, 0.4, 0.2]]).reshape(3, 3, 1, 1)
    sweep = sweep_of_array(tmp_path, scores)
    pd.read_parquet(tmp_path / "results.parquet").query("cell != '2-2'").to_parquet(
        tmp_path / "results.parquet"
    )
    table = ByBehaviour.of(replace(sweep, behaviours=list("abc") * 3), "nscc")
    assert table.worst.to_dict() == {"0": "b", "2": "a", "1": "b"}
    assert (
        table.sentence()
        == "0 has the best median nscc for 2 of 3 behaviours. Its worst case is 0.50, with b."
    )
    _, medians, worst = table.section().blocks
    assert medians["1"].tolist() == ["0.80", "– (0%)", "0.90"]
    assert worst.iloc[2].tolist() == ["1", "–", "b"]


def test_the_figure_by_behaviour_shows_each_at_its_own_defaults(tmp_path):
    sweep = sweep_of_array(tmp_path, np.random.default_rng(0).random((1, 4, 5, 1)))
    cells = sweep.cells.assign(
        behaviour=["beliefs", "ewa", "foresight", "beliefs"], response=["best", "quantal", None, "quantal"]
    )
    labels = ["beliefs", "ewa", "foresight", "beliefs response=quantal"]
    sweep = replace(sweep, cells=cells, axes=["behaviour", "response"], behaviours=labels)
    figure = Figure()
    next(box_charts(sweep)).draw(figure)
    assert [label.get_text() for label in figure.axes[0].get_xticklabels()] == labels[:3]
    medians = sweep.fits.groupby("cell")["nscc"].median()
    assert figure.axes[0].collections[1].get_offsets()[:, 1].tolist() == pytest.approx(medians[:3].tolist())
