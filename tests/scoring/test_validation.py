from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from pie_dist import SVM, Game, History, Logit
from pie_dist.games.behaviours.beliefs import BeliefBased
from pie_dist.games.families.linear import Linear
from pie_dist.games.families.matrix import Matrix
from pie_dist.games.simulation import Simulation
from pie_dist.learners.baselines import LastAction, MostFrequent
from pie_dist.learners.method import Method
from pie_dist.scoring.evaluation import Evaluation, Outcome
from pie_dist.scoring.splits import cross_validation_splits, hold_out
from pie_dist.scoring.validation import Score, best, cross_validate, for_tuning


def history_of(n_steps, episode_length=None):
    return History.from_moves(np.zeros((n_steps, 2)), 2, episode_length)


def outcome_of(learner, game):
    return Evaluation(Method(learner), game, hold_out(game), keep_coefficients=True).outcomes([0])[0]


def test_one_long_history_is_split_forward_in_time():
    splits = [*cross_validation_splits(history_of(120), 5), hold_out(Game(history_of(120), "history"))]
    assert [(split.train.max() + 1, split.test.min()) for split in splits] == [
        (n, n) for n in (20, 40, 60, 80, 100, 90)
    ]


def test_many_episodes_are_split_whole():
    history = history_of(200, 10)
    splits = cross_validation_splits(history, 5)
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(200))
    for split in [*splits, hold_out(Game(history, "history"))]:
        assert not set(history.episode[split.train]) & set(history.episode[split.test])


def test_independent_steps_and_leave_one_out_use_every_other_step():
    history = replace(history_of(20), independent=True)
    assert [len(split.train) for split in cross_validation_splits(history, 4)] == [15] * 4
    assert [len(split.train) for split in cross_validation_splits(history, "loo")] == [19] * 20


def test_a_tuner_sees_neither_the_truth_nor_the_held_out_steps():
    game = for_tuning(Linear(length=100).generate(np.random.default_rng(0)))
    assert game.truth is None
    assert len(game.history) == len(game.history.given) == 100


def test_held_out_moves_do_not_shape_a_fit():
    game = Simulation(Matrix, BeliefBased, {"noise": 0.2}).generate(np.random.default_rng(0))
    before = outcome_of(Logit(), game)
    game.history.moves[-game.held_out :] = 0
    after = outcome_of(Logit(), game)
    assert np.array_equal(before.coefficients.values, after.coefficients.values)
    assert before.metrics["nscc"] != after.metrics["nscc"]


class Usual(LogisticRegression):
    """Writes to its input, and keeps one row of coefficients for two actions."""

    def fit(self, X, y):
        X *= 2
        return super().fit(X, y)

    def payoffs(self, X):
        return self.predict_log_proba(2 * X)


def test_a_scikit_learn_classifier_is_scored_and_cannot_spoil_the_game():
    game = Linear(actions=2).generate(np.random.default_rng(0))
    given = game.history.given.copy()
    assert outcome_of(Usual(), game).metrics["pcc_identified"] > 0.9
    assert np.array_equal(game.history.given, given)


def test_baselines_on_a_known_pattern():
    game = Game(History.from_moves([[move, 0] for move in [0, 0, 0, 1] * 20], 2), "history")
    assert outcome_of(LastAction(), game).metrics["accuracy"] == 0.5
    assert outcome_of(MostFrequent(), game).metrics["accuracy"] == 0.75


@pytest.mark.parametrize(
    ("moves", "reason"), [([[0, 1]] * 40, "did the same"), ([[0, 1], [1, 0]], "Fewer than two")]
)
def test_nothing_to_learn_from_gives_a_reason_and_no_number(moves, reason):
    outcome = outcome_of(SVM(), Game(History.from_moves(moves, 2), "beliefs"))
    assert (outcome.status, outcome.metrics) == ("degenerate", {})
    assert reason in outcome.message


def test_an_action_never_played_has_no_coefficients():
    moves = np.random.default_rng(0).choice([0, 2], size=(80, 2))
    outcome = outcome_of(SVM(), Game(History.from_moves(moves, 3), "history"))
    assert outcome.status == "degenerate"
    assert "action a2" in outcome.message
    assert np.isnan(outcome.coefficients.values).all(axis=1).tolist() == [False, True, False]


def test_a_score_does_not_depend_on_the_order_of_its_fits():
    outcomes = [Outcome(0, "ok", "", {"nscc": value}) for value in np.random.default_rng(0).random(1000)]
    assert Score.of(outcomes, "nscc") == Score.of(outcomes[::-1], "nscc")


def test_the_best_score_is_the_first_among_those_that_scored_most():
    assert best([Score("nscc", 0.9, 5, 0), Score("nscc", 0.7, 10, 0), Score("nscc", 0.7, 10, 0)]) == 1
    assert best([Score("log_loss", 2.0, 5, 0), Score("log_loss", 1.0, 5, 0)]) == 1


@pytest.mark.parametrize("true_alpha", [0.5, 0.9])
def test_tuning_logit_by_likelihood_finds_the_players_discount(true_alpha):
    rng, alphas = np.random.default_rng(11), np.arange(0.3, 1.01, 0.05)
    games = [
        for_tuning(Simulation(Matrix, BeliefBased, {"noise": 0.1, "true_alpha": true_alpha}).generate(rng))
        for _ in range(10)
    ]
    scores = [
        Score.of(
            (
                o
                for game in games
                for o in cross_validate(Method(Logit(), state={"alpha": a}), game, range(3), 3)
            ),
            "log_likelihood",
        )
        for a in np.minimum(alphas, 1)
    ]
    assert alphas[best(scores)] == pytest.approx(true_alpha, abs=0.1)
