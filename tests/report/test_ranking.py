import numpy as np
import pandas as pd
import pytest
from scipy.stats import sem

from pie_dist.report.sweep_summary import Sweep, bootstrap_interval, rank
from pie_dist.scoring.names import METRICS


def sweep_of(folder, scores):
    """One cell a learner, with one player, and a score for each game."""
    fits = pd.DataFrame(scores).melt(var_name="cell", value_name="nscc", ignore_index=False)
    fits = fits.reset_index(names="repeat").assign(player="p1", status="ok", message="")
    fits.assign(**{name: np.nan for name in METRICS if name != "nscc"}).to_parquet(folder / "results.parquet")
    cells, nothing = (
        pd.DataFrame({"cell": list(scores), "learner": list(scores)}),
        {name: [] for name in scores},
    )
    return Sweep(folder, "test", cells, [], [], nothing, nothing, len(fits), [])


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
