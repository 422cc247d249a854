import numpy as np
import pytest
from scipy.optimize import linprog

from benchmarks.hinge_support import choices, sca_objective
from pie_dist import SCA, InputError
from pie_dist.errors import Inapplicable
from pie_dist.learners import programs
from pie_dist.learners.sca.program import sca_program
from tests.learners import hinge_cases
from tests.learners.hinge_cases import CASES


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("case", CASES)
def test_objective_is_cvxpys(case, monkeypatch, rng):
    # cvxpy is the oracle, so it must not be what solved the fit.
    monkeypatch.setattr(programs, "MAX_ENTRIES", 0)
    X, y = case(rng)
    for epsilon, margin in [(1.0, 0.02), (0.9, 0.02), (0.4, 0.02), (1.0, 0.5)]:
        model, program = SCA(epsilon, margin).fit(X, y), (X, choices(y), epsilon, margin)
        optimum = sca_objective(*program, sca_program(*program).solve().coef)
        assert model.status_ == "ok"
        # A fit on simultaneous actions adds inaction to the program, so the solver is asked directly.
        coef = model.solve_constraints(X, choices(y)).coef if model.simultaneous_ else model.coef_
        assert sca_objective(*program, coef) == pytest.approx(optimum, rel=1e-4, abs=1e-6)
        assert not coef.min(axis=0).any()
        assert coef.max() <= 1
        assert model.intercept_.any() == model.simultaneous_


def test_objective_is_that_of_the_program_written_row_by_row(rng):
    X, y = hinge_cases.noisy(rng)
    centred = np.eye(3) - 1 / 3
    pairs = [(x, a, b) for x, a in zip(X, y, strict=True) for b in range(3) if b != a]
    rows = np.array([np.kron(0.8 * centred[b] - centred[a], x) for x, a, b in pairs])
    n_slacks, n_payoffs = rows.shape
    optimum = linprog(
        np.repeat([0, 1], [n_payoffs, n_slacks]),
        np.hstack([rows, -np.eye(n_slacks)]),
        [-0.05 * x.sum() for x, _, _ in pairs],
        bounds=[(0, 1)] * n_payoffs + [(0, None)] * n_slacks,
    )
    coef = SCA(0.8, 0.05).fit(X, y).coef_
    assert sca_objective(X, choices(y), 0.8, 0.05, coef) == pytest.approx(optimum.fun, rel=1e-4)


def test_a_majority_wins_by_exactly_the_margin():
    coef = SCA(margin=0.1).fit(np.ones((5, 1)), [0, 0, 0, 1, 1]).coef_
    np.testing.assert_allclose(coef, [[0.1], [0.0]], atol=1e-4)


def test_the_unit_of_the_states_does_not_matter(rng):
    X, y = hinge_cases.noisy(rng)
    for scale in (1e-9, 1e9):
        np.testing.assert_allclose(SCA().fit(scale * X, y).coef_, SCA().fit(X, y).coef_, atol=1e-4)


def test_simultaneous_actions_are_predicted_as_sets(rng):
    X = rng.dirichlet(np.ones(4), 600)
    Y = X > 0.25
    assert SCA().fit(X[:300], Y[:300]).score(X[300:], Y[300:]) > 0.9


def test_cvxpy_solves_a_fit_that_does_not_converge(monkeypatch, rng):
    X, y = hinge_cases.noisy(rng)
    expected = SCA().fit(X, y).coef_
    monkeypatch.setattr("pie_dist.learners.sca.learner.TOLERANCE", -1.0)
    model = SCA().fit(X, y)
    assert model.status_ == "ok"
    np.testing.assert_allclose(model.coef_, expected, atol=1e-3)
    monkeypatch.setattr(programs, "MAX_ENTRIES", 0)
    assert SCA().fit(X, y).status_ == "unconverged"


@pytest.mark.parametrize(
    ("X", "y", "reason"),
    [
        (-np.ones((4, 2)), np.arange(4) % 2, "not negative"),
        (np.ones((4, 5001)), np.arange(4) % 2, "10,002 actions × features; the limit is 10,000"),
        (np.ones((1001, 1)), np.arange(1001)[:, None] % 2 == np.arange(200) % 2, "20,220,200 constraints"),
    ],
)
def test_data_that_it_cannot_take_are_refused_with_the_reason(X, y, reason):
    with pytest.raises(Inapplicable, match=reason):
        SCA().fit(X, y)


@pytest.mark.parametrize("settings", [{"epsilon": 0}, {"epsilon": 1.1}, {"margin": 0}])
def test_bad_settings_are_refused_by_name(settings, rng):
    with pytest.raises(InputError, match=f"SCA.{next(iter(settings))}"):
        SCA(**settings).fit(*hinge_cases.noisy(rng))
