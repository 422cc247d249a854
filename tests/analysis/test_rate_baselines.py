import numpy as np
import pytest
from scipy.special import ndtr, ndtri
from scipy.stats import multivariate_normal, norm

from pie_dist.analysis.rate_baselines import Cloud, compare
from pie_dist.games.families.ids import Interdependent
from pie_dist.games.ids.game import RiskGame
from pie_dist.games.ids.sampling import draw_mixture

MEAN, COVARIANCE = np.array([0.3, -0.2, 0]), 0.05 * np.array([[1, -0.8, 0], [-0.8, 1, 0.3], [0, 0.3, 1]])


def test_a_cloud_is_recovered_through_gaps_and_erratic_profiles():
    rng = np.random.default_rng(0)
    rates = ndtr(rng.multivariate_normal(MEAN, COVARIANCE, 5000))
    rates[:500] = rng.random((500, 3))
    rates[rng.random(rates.shape) < 0.2] = np.nan
    cloud = Cloud.fitted(rates, correlated=True)
    np.testing.assert_allclose(cloud.mean, MEAN, atol=0.015)
    np.testing.assert_allclose(cloud.covariance, COVARIANCE, atol=0.004)
    assert cloud.weight == pytest.approx(0.9, abs=0.02)


def test_a_profile_with_a_gap_has_the_marginal_density():
    probits = ndtri([0.6, 0.4])
    ratio = multivariate_normal(MEAN[:2], COVARIANCE[:2, :2]).pdf(probits) / norm.pdf(probits).prod()
    density = Cloud(MEAN, COVARIANCE, 0.9).log_densities(np.array([[0.6, 0.4, np.nan]]))
    np.testing.assert_allclose(density, np.log(0.9 * ratio + 0.1))


def results(game, rates):
    return [each.result for each in compare(game, rates[:1500], rates[1500:], np.random.default_rng(0))]


def test_a_game_beats_the_baselines_on_its_own_profiles_and_loses_on_a_clouds():
    rng = np.random.default_rng(0)
    game = Interdependent(players=3).draw_game(rng)
    assert results(game, draw_mixture(game, 2000, 0.1, rng)) == ["beats", "beats"]
    assert results(game, ndtr(rng.multivariate_normal(MEAN, COVARIANCE, 2000))) == ["loses", "loses"]


def test_a_game_that_says_nothing_cannot_be_told_from_the_baselines_on_uniform_rates():
    game = RiskGame(np.zeros(3), np.zeros(3), np.zeros((3, 3)), 0.02)
    assert results(game, np.random.default_rng(0).random((2000, 3))) == ["undecided", "undecided"]
