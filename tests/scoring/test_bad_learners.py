"""Whatever a user's learner gives back, its row holds true scores or a status with the reason."""

import random

import numba
import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.ensemble import ExtraTreesClassifier

from pie_dist import CBS
from pie_dist.games.families.linear import Linear
from pie_dist.learners.method import Method
from pie_dist.scoring.evaluation import Evaluation
from pie_dist.scoring.splits import hold_out
from tests.own_code import Ridge

GAME = Linear(length=100, held_out=50).generate(np.random.default_rng(0))


def outcome_of(learner, seed=0):
    return Evaluation(Method(learner), GAME, hold_out(GAME), seed, keep_coefficients=True).outcomes([0])[0]


def spoilt(**members):
    return type("Spoilt", (Ridge,), members)


def beyond_the_first_row(value):
    return lambda self, X: np.where(np.arange(len(X))[:, None] > 0, value, X @ self.coef_.T)


@pytest.mark.parametrize(
    ("members", "status", "reason"),
    [
        ({"payoffs": beyond_the_first_row(np.nan)}, "degenerate", "NaN or infinite"),
        ({"payoffs": beyond_the_first_row(np.inf)}, "degenerate", "NaN or infinite"),
        ({"payoffs": beyond_the_first_row(-np.inf)}, "degenerate", "NaN or infinite"),
        ({"payoffs": lambda self, X: X[:, :2]}, "failed", "shape"),
        ({"payoffs": lambda self, X: X[:1, :3]}, "failed", "shape"),
        ({"predict_proba": lambda self, X: np.exp(self.payoffs(X))}, "failed", "sum to 1"),
        ({"predict_proba": lambda self, X: np.full((len(X), 3), 0.5)}, "failed", "sum to 1"),
        ({"predict_proba": lambda self, X: np.tile([2.0, -1, 0], (len(X), 1))}, "failed", "from 0 to 1"),
        ({"predict_proba": lambda self, X: np.full((len(X), 3), np.nan)}, "failed", "from 0 to 1"),
        ({"status_": 0}, "failed", "status_ is 0"),
        ({"status_": "fine"}, "failed", "status_ is 'fine'"),
    ],
)
def test_bad_answers_give_a_status_and_no_score(members, status, reason):
    outcome = outcome_of(spoilt(**members))
    assert outcome.status == status
    assert reason in outcome.message
    assert outcome.metrics.keys() <= {"fit_seconds"}


def test_a_learner_cannot_score_itself():
    metrics = outcome_of(spoilt(diagnostics_={"nscc": 7, "edge_auc": 1, "number": 3, "ess": 5})).metrics
    assert metrics.keys() == outcome_of(Ridge).metrics.keys() | {"ess"}
    assert metrics["nscc"] == outcome_of(Ridge).metrics["nscc"]


class Wrapper:
    def __init__(self, random_state=None):
        self.random_state, self.inner = random_state, CBS(ess=20, random_state=random_state)

    def fit(self, X, y):
        self.inner.fit(X, y)

    def payoffs(self, X):
        return self.inner.payoffs(X)


@numba.njit
def compiled_draw():
    return np.random.random()  # noqa: NPY002


class Forgetful(BaseEstimator):
    def __init__(self, trees=3):
        self.inner = ExtraTreesClassifier(trees)

    def fit(self, X, y):
        self.inner.fit(X, y)

    def payoffs(self, X):
        return self.inner.predict_proba(X) + compiled_draw() * X[:, :3]


class Careless:
    def fit(self, X, y):
        self.inner, self.shift = ExtraTreesClassifier(3).fit(X, y), random.random()

    def payoffs(self, X):
        return self.inner.predict_proba(X) + self.shift * X[:, :3]


@pytest.mark.parametrize("learner", [Wrapper, Wrapper(), Careless, Forgetful])
def test_an_inner_model_is_seeded_from_the_game(learner):
    before = random.getstate()
    first, again, other = (outcome_of(learner, seed).metrics["auc"] for seed in (1, 1, 2))
    assert first == again != other
    assert random.getstate() == before
