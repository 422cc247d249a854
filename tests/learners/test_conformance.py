import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.base import BaseEstimator

from pie_dist import SVM, PlayerLearner, Solution, check_learner
from pie_dist.learners.base import ShardedLearner
from pie_dist.learners.conformance import ConformanceError
from pie_dist.registry import LEARNERS, load


class Centroids(BaseEstimator):
    """A user's plain estimator: each action pays by nearness to the mean state in which it was taken."""

    def __init__(self, scale=1.0):
        self.scale = scale

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        means = np.array([X[y == label].mean(axis=0) for label in self.classes_])
        self.coef_, self.intercept_ = self.scale * means, -self.scale * (means**2).sum(axis=1) / 2
        return self

    def payoffs(self, X):
        return X @ self.coef_.T + self.intercept_

    def predict(self, X):
        return self.classes_[self.payoffs(X).argmax(axis=1)]


@dataclass(eq=False)
class LeastSquares(PlayerLearner):
    def solve(self, X, Y):
        weights = np.linalg.lstsq(np.column_stack([X, np.ones(len(X))]), 2.0 * Y - 1)[0]
        return Solution(weights[:-1].T, weights[-1])


@dataclass(eq=False)
class Frequencies(ShardedLearner):
    """Each action pays as often as it was taken."""

    def fit_player(self, history, player):
        return np.bincount(history.moves[:, player], minlength=2) / len(history)

    def join(self, history, parts):
        self.shares_ = np.array(parts)
        varied = self.shares_.all()
        self.status_, self.message_ = ("ok", "") if varied else ("degenerate", "An action was never played.")
        return self

    def payoff_table(self, player, situations):
        return np.tile(self.shares_[player][:, None], len(situations))

    def held_out_metrics(self, history):
        return {"log_loss": -np.log(self.shares_[np.arange(3), history.moves]).sum(axis=1).mean()}


@pytest.mark.parametrize("name", LEARNERS)
def test_every_registered_learner_conforms(name):
    check_learner(load(name, LEARNERS, "learner")())


@pytest.mark.parametrize(
    "learner", [SVM(kernel="rbf"), Centroids(), Centroids, LeastSquares(), Frequencies()]
)
def test_other_sound_learners_conform_and_stay_unfitted(learner):
    before = dict(vars(learner))
    check_learner(learner)
    assert vars(learner).keys() == before.keys()


def test_importing_learners_loads_neither_ray_nor_mlflow():
    code = (
        "import sys; from pie_dist import SVM, SCA, CBS, Logit, ICEL, IDS, check_learner; "
        "print(*sorted({'ray', 'mlflow', 'cvxpy', 'numba', 'sklearn'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""


class AltersArgument(Centroids):
    def __init__(self, scale=1.0):
        self.scale = scale * 2


class ReturnsNothing(Centroids):
    def fit(self, X, y):
        super().fit(X, y)


class ChangesSetting(Centroids):
    def fit(self, X, y):
        self.scale = 1 / X.size
        return super().fit(X, y)


class ScalesInPlace(Centroids):
    def fit(self, X, y):
        X *= 0.99
        return super().fit(X, y)


class Unseeded(Centroids):
    def fit(self, X, y):
        return super().fit(X + np.random.default_rng().normal(0, 0.01, X.shape), y)


class Remembers(Centroids):
    def fit(self, X, y):
        self.fits_ = getattr(self, "fits_", 0) + 1
        return super().fit(X * self.fits_, y)


class HoldsLambda(Centroids):
    def fit(self, X, y):
        self.link_ = lambda payoff: payoff
        return super().fit(X, y)


class OneRowForTwoActions(Centroids):
    def fit(self, X, y):
        if len(super().fit(X, y).classes_) == 2:
            self.coef_, self.intercept_ = np.diff(self.coef_, axis=0), np.diff(self.intercept_)
        return self


class PredictsPositions(Centroids):
    def predict(self, X):
        return self.payoffs(X).argmax(axis=1)


class LearnsCosts(Centroids):
    def payoffs(self, X):
        return -super().payoffs(X)


class ScoresNothing(Centroids):
    def score(self, X, y):
        return np.nan


class NeedsFullRank(Centroids):
    def fit(self, X, y):
        np.linalg.inv(X.T @ X)
        return super().fit(X, y)


class AlwaysOk(Centroids):
    def fit(self, X, y):
        self.status_ = "ok"
        return super().fit(X, y)


class InvertsMatrix(LeastSquares):
    def solve(self, X, Y):
        return super().solve(X, ~Y if self.simultaneous_ else Y)


class Transposed(Frequencies):
    def payoff_table(self, player, situations):
        return super().payoff_table(player, situations).T


class PrefersRare(Frequencies):
    def fit_player(self, history, player):
        return 1 - super().fit_player(history, player)


class SharesThroughSelf(Frequencies):
    def fit_player(self, history, player):
        self.calls_ = getattr(self, "calls_", 0) % 3 + 1
        return super().fit_player(history, player) * self.calls_


class GivesNoReason(Frequencies):
    def join(self, history, parts):
        super().join(history, parts).message_ = ""
        return self


class LearnsFromHeldOut(Frequencies):
    def held_out_metrics(self, history):
        self.fit_history(history)
        return super().held_out_metrics(history)


@pytest.mark.parametrize(
    ("broken", "check", "found"),
    [
        (AltersArgument, "settings", "Cannot clone"),
        (ReturnsNothing, "fitting", "does not return self"),
        (ChangesSetting, "fitting", "changed scale"),
        (ScalesInPlace, "inputs", "changed its input"),
        (Unseeded, "determinism", "Two fits differ"),
        (Remembers, "refitting", "differs from a new one"),
        (HoldsLambda, "pickling", "lambda"),
        (OneRowForTwoActions, "shapes", r"With 2 actions, payoffs\(X\) has shape \(150, 1\)"),
        (PredictsPositions, "labels", "other than the labels"),
        (LearnsCosts, "recovery", "right in 0%"),
        pytest.param(ScoresNothing, "grid_search", "nan", marks=pytest.mark.filterwarnings("ignore")),
        (NeedsFullRank, "degenerate", r"Singular matrix\s+This was the fit on"),
        (AlwaysOk, "degenerate", "always does the same"),
        (InvertsMatrix, "simultaneous", "of pairs"),
        (Transposed, "tables", r"the shape is \(8, 2\)"),
        (PrefersRare, "recovery", "Player 0 takes 1"),
        (SharesThroughSelf, "shards", "joined fit differs"),
        (GivesNoReason, "degenerate", "message_ is empty"),
        (LearnsFromHeldOut, "held_out", "Scoring changed"),
    ],
)
def test_a_broken_learner_is_told_what_it_breaks(broken, check, found):
    with pytest.raises(ConformanceError, match=rf"- {check}: .*\n +Found: .*{found}"):
        check_learner(broken())


def test_missing_methods_are_named():
    with pytest.raises(ConformanceError, match=r"has no method fit, predict, payoffs\. Subclass"):
        check_learner(BaseEstimator())
