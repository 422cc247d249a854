import numpy as np
import pytest
from scipy.stats import spearmanr

from benchmarks.null_rates import NULLS, null_rates, tied_rates
from pie_dist.analysis.ties import Departures


def ties(rates):
    return Departures.of(rates).ties(np.eye(rates.shape[1], dtype=bool))


@pytest.mark.parametrize("kind", NULLS)
def test_rates_without_a_tie_of_their_own_rarely_show_one(kind):
    rng = np.random.default_rng(0)
    assert sum(bool(ties(null_rates(kind, 12, 200, rng))) for _ in range(20)) <= 2


def test_a_tie_is_measured_on_the_profiles_that_hold_both_rates():
    rates = tied_rates(-1, 1000, "noise", 2, np.random.default_rng(0))
    rates[::4, 0] = rates[1::4, 1] = np.nan
    (tie,) = ties(rates)
    assert (tie.first, tie.second, tie.n_profiles) == (0, 1, 500)
    assert tie.correlation == pytest.approx(spearmanr(*rates.T[:2], nan_policy="omit").statistic, abs=0.05)


def test_opposite_trends_and_constant_rates_are_no_tie():
    noise, time = np.random.default_rng(0).normal(0, 0.01, (2, 200)), np.linspace(0.2, 0.8, 200)
    constant, absent = np.full(200, 0.3), np.full(200, np.nan)
    assert ties(np.column_stack([time + noise[0], 1 - time + noise[1], constant, constant, absent])) == []


def test_two_players_alone_can_be_tied_exactly():
    rate = np.random.default_rng(0).random(100)
    assert [tie.correlation for tie in ties(np.column_stack([rate, 1 - rate]))] == [pytest.approx(-1)]
