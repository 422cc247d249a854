import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

from pie_dist import InputError, Logit, check_learner
from pie_dist.games.families.linear import Linear
from pie_dist.learners.logit.design import design_of
from pie_dist.learners.logit.loss import Problem, objective
from pie_dist.learners.method import Method
from pie_dist.scoring.statistics import pcc_identified
from pie_dist.scoring.validation import Score, best, cross_validate, for_tuning


def quantal_play(X, coef, rng, lapse=0.0):
    y = np.argmax(X @ coef.T + rng.gumbel(size=(len(X), len(coef))), axis=1)
    return np.where(rng.random(len(X)) < lapse, rng.integers(len(coef), size=len(X)), y)


def with_constant(X):
    constant = (X**2).sum() / np.abs(X).sum()
    return np.column_stack([X, np.full(len(X), constant)]), constant


def plain_objective(weights, lapse, X, Y, C, simultaneous):
    payoffs = with_constant(X)[0] @ weights.T
    if simultaneous:
        chances = (1 - lapse) * expit(np.where(Y, payoffs, -payoffs)) + lapse / 2
    else:
        chances = (1 - lapse) * softmax(payoffs, axis=1)[Y] + lapse / Y.shape[1]
    return -np.log(chances).sum() + (weights**2).sum() / (2 * C)


def weights_of(model, X):
    return np.column_stack([model.coef_, model.intercept_ / with_constant(X)[1]])


STATES = {
    "plain": lambda rng: rng.standard_normal((300, 5)),
    "long": lambda rng: rng.random((12_000, 3)),
    "wide": lambda rng: rng.random((200, 150)) / 4,
    "sparse": lambda rng: rng.random((1500, 140)) * (rng.random((1500, 140)) < 0.03),
    "collinear and repeated": lambda rng: np.tile(np.eye(3)[rng.integers(3, size=500)], 2),
}


@pytest.mark.parametrize("kind", STATES)
@pytest.mark.parametrize("C", [0.1, 100])
def test_without_lapses_it_is_logistic_regression(kind, C):
    rng = np.random.default_rng(0)
    X = STATES[kind](rng)
    y = quantal_play(X, rng.standard_normal((3, X.shape[1])), rng)
    model, extended = Logit(C, lapse=0).fit(X, y), with_constant(X)[0]
    peer = LogisticRegression(C=C, fit_intercept=False, solver="newton-cg", tol=1e-9).fit(extended, y)
    ours, theirs = (
        plain_objective(weights, 0, X, np.eye(3, dtype=bool)[y], C, False)
        for weights in (weights_of(model, X), peer.coef_)
    )
    assert model.status_ == "ok"
    assert ours == pytest.approx(theirs, rel=2e-6)
    assert model.predict_proba(X) == pytest.approx(peer.predict_proba(extended), abs=0.01)


@pytest.mark.parametrize("simultaneous", [False, True])
def test_the_loss_and_its_gradient_match_the_plain_formula(simultaneous):
    rng = np.random.default_rng(1)
    X, theta = rng.random((40, 3)), np.append(3 * rng.standard_normal(12), 0.5)
    Y = rng.random((40, 3)) < 0.4 if simultaneous else np.eye(3, dtype=bool)[rng.integers(3, size=40)]

    def plain(theta):
        return plain_objective(theta[:-1].reshape(3, 4), np.sin(theta[-1]) ** 2, X, Y, 2, simultaneous) / 40

    problem, gradient = Problem(design_of(X, with_constant(X)[1]), Y, simultaneous, 1 / 80), np.empty(13)
    assert objective(problem, theta, True, gradient, np.empty(4)) == pytest.approx(plain(theta), rel=1e-12)
    assert gradient == pytest.approx(approx_fprime(theta, plain), abs=1e-6)


@pytest.mark.parametrize("simultaneous", [False, True])
def test_a_general_optimiser_finds_no_better_fit(simultaneous):
    rng = np.random.default_rng(2)
    X, coef = rng.standard_normal((400, 2)), 5 * rng.standard_normal((3, 2))
    Y = np.eye(3, dtype=bool)[quantal_play(X, coef, rng, lapse=0.2)]
    if simultaneous:
        Y = (X @ coef.T > 0) ^ (rng.random(Y.shape) < 0.1)
    model = Logit(C=10).fit(X, Y)
    peer = minimize(
        lambda theta: plain_objective(theta[:-1].reshape(3, 3), theta[-1], X, Y, 10, simultaneous),
        np.append(np.column_stack([coef, np.zeros(3)]), 0.2),
        bounds=[(None, None)] * 9 + [(1e-3, 0.9)],
    )
    assert plain_objective(weights_of(model, X), model.lapse_, X, Y, 10, simultaneous) <= peer.fun + 1e-3
    assert model.lapse_ == pytest.approx(peer.x[-1], abs=2e-3)


@pytest.mark.parametrize("lapse", [0.0, 0.1, 0.4])
def test_it_recovers_the_payoffs_and_the_lapse_rate(lapse):
    rng = np.random.default_rng(3)
    X, coef = rng.standard_normal((100_000, 2)), np.array([[3.0, 0], [-1, 2], [-2, -2]])
    y = quantal_play(np.column_stack([X, np.ones(len(X))]), np.column_stack([coef, [1, 0, -1]]), rng, lapse)
    model = Logit().fit(X, y)
    assert model.lapse_ == pytest.approx(lapse, abs=0.01)
    assert model.coef_ == pytest.approx(coef, abs=0.15)
    assert model.intercept_ == pytest.approx([1, 0, -1], abs=0.1)
    assert Logit(lapse=0.3).fit(X, y).lapse_ == 0.3


def test_rescaling_the_states_only_rescales_c():
    rng = np.random.default_rng(4)
    X = rng.random((300, 4))
    y = quantal_play(X, 5 * rng.standard_normal((3, 4)), rng, lapse=0.1)
    scaled = Logit(C=1e-10).fit(1e6 * X, y)
    assert scaled.predict_proba(1e6 * X) == pytest.approx(Logit(C=100).fit(X, y).predict_proba(X), abs=1e-3)


def test_simultaneous_actions_each_get_a_probability():
    rng = np.random.default_rng(5)
    X = rng.standard_normal((20_000, 2))
    chances = 0.8 * expit(X @ [[4.0, 0], [0, -4]]) + 0.1
    Y = np.column_stack([rng.random(chances.shape) < chances, np.zeros(len(X), bool)])
    model = Logit().fit(X, Y)
    assert np.abs(model.predict_proba(X)[:, :2] - chances).mean() < 0.01
    assert not model.predict_proba(X)[:, 2].any()
    assert (model.predict(X) == (model.predict_proba(X) > 0.5)).all()
    assert model.status_ == "degenerate"


def test_constant_play_leaves_no_numbers_from_an_earlier_fit():
    X = np.random.default_rng(6).random((20, 2))
    model = Logit().fit(X, X.argmax(axis=1)).fit(X, ["wait"] * 20)
    assert model.status_ == "degenerate"
    assert np.isnan([model.lapse_, *model.coef_.ravel()]).all()
    assert (model.predict_proba(X) == 1).all()


def test_a_player_cannot_always_lapse():
    with pytest.raises(InputError, match="lapse"):
        Logit(lapse=1.0).fit([[0.0], [1.0]], [0, 1])


def test_it_keeps_the_learner_contract():
    check_learner(Logit())


def noisy_games(noise, count):
    return [Linear(5, 5, 1000, noise).generate(np.random.default_rng(seed)) for seed in range(count)]


def median_recovery(learner, games):
    return np.median(
        [
            pcc_identified(coef, learner.fit(game.history.given[:1000], game.history.moves[:1000, i]).coef_)
            for game in games
            for i, coef in enumerate(game.truth.coef)
        ]
    )


@pytest.mark.parametrize("noise", [0.1, 0.3])
def test_it_halves_the_error_of_logistic_regression_at_its_best(noise):
    games = noisy_games(noise, 4)
    peers = [LogisticRegression(C=C, solver="newton-cholesky") for C in (0.1, 1, 3, 10, 100)]
    assert 1 - median_recovery(Logit(), games) <= min(1 - median_recovery(peer, games) for peer in peers) / 2


def test_tuned_on_held_out_choices_it_recovers_noisy_payoffs():
    games, learners = noisy_games(0.3, 6), [Logit(C) for C in (1, 10, 100, 1000)]
    folds = [
        [each for game in games for each in cross_validate(Method(learner), for_tuning(game), [0], folds=5)]
        for learner in learners
    ]
    tuned = learners[best([Score.of(outcomes, Logit.tuning_metric) for outcomes in folds])]
    assert median_recovery(tuned, games) >= 0.97
