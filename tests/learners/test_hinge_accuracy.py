"""Median correlations with the true payoffs in `linear` games, scored as a sweep scores them."""

import numpy as np
import pytest

from benchmarks.hinge_support import PIE_COSTS
from pie_dist import SCA, SVM
from pie_dist.games.families.linear import Linear
from pie_dist.learners.method import Method
from pie_dist.scoring.evaluation import Evaluation
from pie_dist.scoring.splits import hold_out
from pie_dist.scoring.validation import Score, best, cross_validate, for_tuning


def games_of(size, noise, repeats=10, seed=0):
    rng = np.random.default_rng(seed)
    return [Linear(size, size, 1000, noise).generate(rng) for _ in range(repeats)]


def tuned(candidates, games):
    def score(learner):
        folds = (cross_validate(Method(learner), for_tuning(game), game.history.learned, 5) for game in games)
        return Score.of((outcome for outcomes in folds for outcome in outcomes), "nscc")

    return candidates[best([score(learner) for learner in candidates])]


def median(metric, learner, games):
    evaluations = (Evaluation(Method(learner), game, hold_out(game)) for game in games)
    outcomes = [outcome for each in evaluations for outcome in each.outcomes(each.game.history.learned)]
    return np.median([outcome.metrics[metric] for outcome in outcomes])


@pytest.mark.parametrize(("size", "noise", "least"), [(3, 0.0, 0.73), (3, 0.3, 0.66), (5, 0.0, 0.8)])
def test_tuned_svm_is_as_accurate_as_in_pie(size, noise, least):
    games = games_of(size, noise)
    assert median("pcc", tuned([SVM(C) for C in PIE_COSTS], games), games) >= least


@pytest.mark.parametrize("noise", [0.0, 0.3])
def test_sca_is_far_more_accurate_than_in_pie(noise):
    assert median("pcc", SCA(), games_of(3, noise)) >= 0.8
