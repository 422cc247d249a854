import numpy as np
import pytest
from sklearn.svm import SVC

from benchmarks.hinge_support import (
    PIE_COSTS,
    choices,
    from_long_vectors,
    long_vectors,
    one_player,
    svm_objective,
)
from pie_dist import SVM, InputError
from pie_dist.errors import Inapplicable
from pie_dist.learners import programs
from pie_dist.learners.svm.hinge import minimise
from pie_dist.learners.svm.program import svm_program
from tests.learners import hinge_cases
from tests.learners.hinge_cases import CASES


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def no_last_resort(monkeypatch):
    """cvxpy is the oracle, so it must not be what solved the fit."""
    monkeypatch.setattr(programs, "MAX_ENTRIES", 0)


def excess(X, y, C):
    """How far the fit's objective is above cvxpy's, relatively."""
    Y, model = choices(y), SVM(C).fit(X, y)
    optimum = svm_program(X, Y, C).solve()
    assert model.status_ == "ok"
    ours = svm_objective(X, Y, C, model.coef_, model.intercept_)
    return ours / svm_objective(X, Y, C, optimum.coef, optimum.intercept) - 1


@pytest.mark.parametrize("case", CASES)
@pytest.mark.usefixtures("no_last_resort")
def test_objective_is_cvxpys(case, rng):
    X, y = case(rng)
    for C in (1e-4, *PIE_COSTS):
        assert abs(excess(X, y, C)) < 2e-4, C


@pytest.mark.parametrize("case", [hinge_cases.noisy, hinge_cases.rare_action, hinge_cases.simultaneous])
@pytest.mark.parametrize("C", PIE_COSTS)
def test_objective_is_libsvms_on_the_long_vectors(case, C, rng):
    X, y = case(rng)
    Y, model = choices(y), SVM(C).fit(X, y)
    machine = SVC(C=C, kernel="linear", tol=1e-5).fit(long_vectors(X, Y.shape[1]), Y.T.ravel())
    theirs = svm_objective(X, Y, C, *from_long_vectors(machine, Y.shape[1]))
    assert svm_objective(X, Y, C, model.coef_, model.intercept_) == pytest.approx(theirs, rel=2e-4)


@pytest.mark.parametrize("C", [0.01, 100])
@pytest.mark.usefixtures("no_last_resort")
def test_a_long_history_converges_from_a_sample_that_misses_an_action(C, rng):
    X, y = one_player(rng, (1, 2, 2500))
    y[[1, 2]] = 2
    assert abs(excess(X, y, C)) < 2e-4


def test_two_points_give_the_textbook_margin():
    model = SVM(C=100).fit([[-1.0], [1.0]], ["left", "right"])
    np.testing.assert_allclose(model.coef_, [[-1], [1]], atol=1e-3)
    np.testing.assert_allclose(model.intercept_, 0, atol=1e-3)


def test_cvxpy_solves_a_fit_that_does_not_converge(monkeypatch, rng):
    monkeypatch.setattr("pie_dist.learners.svm.learner.TOLERANCE", 1e-300)
    X, y = hinge_cases.noisy(rng)
    assert abs(excess(X, y, 1.0)) < 1e-9
    monkeypatch.setattr(programs, "MAX_ENTRIES", 0)
    model = SVM().fit(X, y)
    assert (model.status_, "Lower C" in model.message_) == ("unconverged", True)


def test_no_layout_or_type_of_input_compiles_again(rng):
    X, y = hinge_cases.noisy(rng)
    frozen = X.copy()
    frozen.flags.writeable = False
    for states in (X, frozen, np.asfortranarray(X), X[:, :1], X.astype(np.float32), np.tile(X, 20)):
        SVM(C=1).fit(states, y)
    assert len(minimise.signatures) == 1


def violations(model, X, Y):
    """(steps, actions, actions): where an action not taken pays at least as much as one taken."""
    payoffs = model.payoffs(X)
    return Y[:, :, None] & ~Y[:, None, :] & (payoffs[:, :, None] <= payoffs[:, None, :])


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_proposition_4_a_separator_satisfies_every_inequality(kernel, rng):
    y = rng.integers(4, size=80)
    X, Y = np.eye(4)[y] + 0.3 * rng.random((80, 4)), choices(y)
    model = SVM(C=100, kernel=kernel).fit(X, y)
    assert ((model.payoffs(X) > 0) == Y).all()
    assert not violations(model, X, Y).any()


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("n_actions", [2, 3, 5])
def test_proposition_5_misclassified_points_bound_the_violations(kernel, n_actions, rng):
    X, y = one_player(rng, (2, n_actions, 200), noise=0.2)
    Y, model = choices(y), SVM(C=10, kernel=kernel).fit(X, y)
    wrong, violated = (model.payoffs(X) > 0) != Y, violations(model, X, Y)
    n_1, n_0 = wrong[Y].sum(), wrong[~Y].sum()
    assert 0 < violated.any(axis=(1, 2)).sum() <= n_0 + n_1
    # A point labelled 1 stands in one inequality for each other action.
    assert violated.sum() <= n_0 + (n_actions - 1) * n_1


def test_simultaneous_actions_are_predicted_as_sets(rng):
    X = rng.random((600, 3))
    Y = X > 0.6
    for kernel in ("linear", "rbf"):
        assert SVM(C=10, kernel=kernel).fit(X[:300], Y[:300]).score(X[300:], Y[300:]) > 0.95


@pytest.mark.parametrize("gamma", ["scale", 0.05, 3.0])
@pytest.mark.parametrize("case", [hinge_cases.noisy, hinge_cases.one_hot_means, hinge_cases.simultaneous])
def test_rbf_payoffs_are_svcs_decision_values_on_the_long_vectors(case, gamma, rng):
    X, y = case(rng)
    Y, new = choices(y), rng.random((40, X.shape[1]))
    machine = SVC(gamma=gamma, tol=1e-6).fit(long_vectors(X, 3).toarray(), Y.T.ravel())
    expected = machine.decision_function(long_vectors(new, 3).toarray()).reshape(3, -1).T
    np.testing.assert_allclose(SVM(kernel="rbf", gamma=gamma).fit(X, y).payoffs(new), expected, atol=0.01)


def test_rbf_learns_what_no_linear_payoff_can(rng):
    X = rng.random((600, 2))
    y = (X[:, 0] > 0.5) ^ (X[:, 1] > 0.5)
    scores = [SVM(100, kernel).fit(X[:300], y[:300]).score(X[300:], y[300:]) for kernel in ("linear", "rbf")]
    assert scores[0] < 0.7 < 0.9 < scores[1]


def test_rbf_has_no_coefficients_and_a_later_linear_fit_has(rng):
    X, y = hinge_cases.noisy(rng)
    model = SVM(kernel="rbf").fit(X, y[:, None] == np.arange(4))
    assert not hasattr(model, "coef_")
    assert np.isnan(model.payoffs(X)).all(axis=0).tolist() == [False, False, False, True]
    np.testing.assert_array_equal(
        model.set_params(kernel="linear").fit(X, y).payoffs(X), SVM().fit(X, y).payoffs(X)
    )


def test_rbf_limit_counts_distinct_steps_only(rng):
    X = rng.random((20_000, 2))
    with pytest.raises(Inapplicable, match=r"limit is 15,000 .* 20,000 steps × 2 actions"):
        SVM(kernel="rbf").fit(X, X.argmax(axis=1))
    X = X.round(1)
    assert SVM(kernel="rbf").fit(X, X.argmax(axis=1)).score(X, X.argmax(axis=1)) > 0.95


def test_linear_limit_is_stated():
    with pytest.raises(Inapplicable, match="the limit is 250,000,000"):
        SVM().fit(np.zeros((1000, 1000)), np.arange(1000) % 300)


@pytest.mark.parametrize(
    "settings", [{"C": 0}, {"C": np.inf}, {"kernel": "poly"}, {"gamma": -1}, {"gamma": "auto"}]
)
def test_bad_settings_are_refused_by_name(settings, rng):
    with pytest.raises(InputError, match=f"SVM.{next(iter(settings))}"):
        SVM(**settings).fit(*hinge_cases.noisy(rng))
