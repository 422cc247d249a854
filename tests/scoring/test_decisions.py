"""The metrics of acting on learned payoffs, and a user's own."""

import numpy as np
import pandas as pd
import pytest

from pie_dist import InputError, Logit, infer, registry
from pie_dist.games.families.linear import Linear
from pie_dist.learners.method import Method
from pie_dist.scoring.evaluation import Evaluation
from pie_dist.scoring.metrics import with_own
from pie_dist.scoring.splits import hold_out
from pie_dist.scoring.statistics import best_responses_right, true_regret

TRUE = np.array([[3.0, 5.0, 0.0], [2.0, 1.0, 2.0]])
GAME = Linear(length=60, noise=0.3).generate(np.random.default_rng(0))
PLAYS = pd.DataFrame(np.random.default_rng(0).integers(2, size=(60, 2)), columns=["a", "b"])


@pytest.mark.parametrize(
    ("learned", "right", "regret"),
    [
        (7 * TRUE - 3, 1, 0),
        (-TRUE, 0, 3),
        ([[1, 0, 0], [0, 0, 1]], 1 / 2, 1),
        (np.zeros((2, 3)), 1 / 2, 4 / 3),
        ([[0, -np.inf, -1], [0, -np.inf, -1]], 1 / 2, 1),
    ],
    ids=["perfect", "reversed", "a true tie", "all tied", "an action never played"],
)
def test_known_answers(learned, right, regret):
    learned = np.array(learned, float)
    assert (best_responses_right(TRUE, learned), true_regret(TRUE, learned)) == pytest.approx((right, regret))


def scores(**functions):
    return Evaluation(Method(Logit), GAME, hold_out(GAME), metrics=with_own(functions, "m")).outcomes([1])[0]


def test_a_users_function_can_work_out_the_built_in_regret():
    def regret(fit):
        true = fit.game.history.given[fit.steps] @ fit.game.truth.coef[fit.player].T
        assert fit.payoffs.shape == fit.choices.shape == (500, 3)
        assert fit.model.coef_.shape == (3, 9)
        return np.mean(true.max(axis=1) - true[np.arange(500), fit.payoffs.argmax(axis=1)])

    metrics = scores(regret=regret, undefined=lambda fit: None).metrics
    assert metrics["regret"] == pytest.approx(metrics["true_regret"])
    assert metrics["regret"] > 0
    assert "undefined" not in metrics


def test_a_metric_cannot_spoil_the_game_or_another_metric():
    def vandal(fit):
        fit.payoffs[:], fit.choices[:], fit.game.history.given[:] = 0, False, 0
        return 0

    given = GAME.history.given.copy()
    assert scores(vandal=vandal, taken=lambda fit: fit.choices.sum()).metrics["taken"] == 500
    assert np.array_equal(GAME.history.given, given)


def test_a_bad_metric_is_named():
    assert "The metric both gave (1, 2)" in scores(both=lambda fit: (1, 2)).message
    assert "The metric odd raised ZeroDivisionError" in scores(odd=lambda fit: 1 / 0).message
    for name in ("nscc", "my metric"):
        with pytest.raises(InputError, match="Rename it"):
            with_own({name: len}, "metrics")


def test_infer_takes_a_metric_and_knows_a_newly_registered_learner(monkeypatch):
    monkeypatch.setitem(registry.LEARNERS, "ridge", "tests.own_code:Ridge")
    table = infer(
        PLAYS, players="a,b", draws=0, alpha=0, metrics={"steps": lambda fit: len(fit.choices)}
    ).scores
    assert table.query("learner == 'ridge'")["steps"].tolist() == [15, 15]
