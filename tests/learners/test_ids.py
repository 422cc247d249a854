import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.model_selection import GridSearchCV

from pie_dist import IDS, History, InputError, check_learner
from pie_dist.errors import Inapplicable
from pie_dist.games.families.ids import Interdependent
from pie_dist.learners.ids.likelihood import loss
from pie_dist.learners.ids.response import Response, as_game
from pie_dist.learners.ids.screening import linear_loss
from pie_dist.learners.ids.sigmoids import sigmoid_loss
from pie_dist.learners.method import Method
from pie_dist.scoring.evaluation import Evaluation
from pie_dist.scoring.splits import hold_out


def generated(seed, **settings):
    return Interdependent(**settings).generate(np.random.default_rng(seed))


def scores(game, learner=None):
    (outcome,) = Evaluation(Method(learner or IDS()), game, hold_out(game)).outcomes([0])
    assert outcome.status == "ok", outcome.message
    return outcome.metrics


def assert_gradient(function, point):
    numeric = approx_fprime(point, lambda x: function(x)[0], 1e-7)
    np.testing.assert_allclose(function(point)[1], numeric, rtol=1e-3, atol=1e-5)


def test_it_conforms():
    check_learner(IDS())


@pytest.mark.parametrize("n_parents", [0, 1, 2, 4])
def test_the_gradient_of_the_pseudo_likelihood_matches_finite_differences(n_parents):
    rng = np.random.default_rng(n_parents)
    rates, log_odds = rng.random((1 + n_parents, 200)), rng.normal(3, 5, 200)
    up, down = (1 - rates) * rng.random(rates.shape), rates * rng.random(rates.shape)

    def with_gradient(theta):
        gradient = np.empty(len(theta))
        return loss(theta, (rates, up, down, log_odds), 0.3, 0.01, gradient), gradient

    assert_gradient(with_gradient, np.append([1.3, 0.9], rng.uniform(2, 8, n_parents)))


def test_the_other_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    rate, others = rng.random(100), rng.random((3, 100))
    assert_gradient(
        lambda x: sigmoid_loss(x, rate, others, 0.02, 0.1, 0.05), np.array([-0.3, 0.8, 0.2, 0.5, 0.1])
    )
    assert_gradient(lambda x: linear_loss(x, rate, others - 0.5, np.tri(3)), np.array([0.5, 4, -3, 2]))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_response_and_its_game_agree(sign):
    response = Response(0, sign, np.array([1, 2]), np.array([-2.0, 1.2, 20, 7]))
    game = as_game([response, Response.indifferent(1), Response.indifferent(2)], 0.02)
    rates = np.random.default_rng(0).random((50, 3))
    np.testing.assert_allclose(game.regrets(rates)[:, 0], 0.02 * response.regrets(rates.T))


def test_it_recovers_twenty_players_from_two_thousand_profiles():
    found = [scores(generated(seed, players=20, length=2000, episode_length=1)) for seed in range(3)]
    assert np.median([each["edge_auc"] for each in found]) >= 0.9
    assert np.median([each["transfer_error"] for each in found]) < 0.1
    assert min(each["pi_hat"] for each in found) >= 0.75
    assert max(each["pi"] for each in found) < 0.01


def test_it_recovers_payoffs_from_profiles_that_persist():
    assert np.median([scores(generated(seed, redraw=0.05))["pcc_identified"] for seed in range(7)]) > 0.8


def test_it_uses_profiles_when_none_is_complete():
    game = generated(0, players=8, length=1500)
    rates = game.history.rates
    rates[np.arange(len(rates)), np.arange(len(rates)) % 8] = np.nan
    assert scores(game)["edge_auc"] > 0.85


def test_a_constant_or_empty_column_does_not_hide_the_others_edges():
    game = generated(0, players=3)
    rates = np.pad(game.history.rates, ((0, 0), (0, 2)), constant_values=0.5)
    rates[1:, -1] = np.nan
    np.testing.assert_allclose(IDS().fit(rates).transfer_, np.pad(game.truth.transfer, (0, 2)), atol=0.15)


def test_held_out_likelihood_rejects_a_loose_epsilon_and_a_heavy_lam():
    rates = generated(0, length=600, held_out=1).history.rates
    search = GridSearchCV(IDS(), {"epsilon": [0.2, 0.02], "lam": [10.0, 0.01]}, cv=2).fit(rates)
    assert search.best_params_ == {"epsilon": 0.02, "lam": 0.01}
    assert search.best_estimator_.game_.gap_span.max() <= 1 + 1e-12


def test_the_papers_objective_explains_less():
    rates = generated(1).history.rates
    ours = IDS().fit(rates[:1000]).score(rates[1000:])
    for objective in ("paper", "sharpened"):
        assert IDS(objective=objective).fit(rates[:1000]).score(rates[1000:]) < ours - 1


@pytest.mark.parametrize("objective", ["likelihood", "paper", "sharpened"])
@pytest.mark.parametrize("shape", [(1000, 4), (5, 3), (12, 12)])
def test_uniform_rates_give_no_game(objective, shape):
    model = IDS(objective=objective).fit(np.random.default_rng(0).random(shape))
    assert model.status_ == "degenerate"
    assert "profiles" in model.message_


def test_what_is_not_rates_is_refused():
    with pytest.raises(Inapplicable, match="only moves"):
        IDS().fit_history(History.from_moves(np.eye(3), 2))
    with pytest.raises(Inapplicable, match="all 0, 1 or missing"):
        IDS().fit(np.eye(3))
    with pytest.raises(InputError, match=r"rates\[0, 1\] is 40"):
        IDS().fit([[0.3, 40]])
