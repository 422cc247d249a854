"""Any scikit-learn classifier or Pipeline is a learner as it stands."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, IsolationForest, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OutputCodeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures, StandardScaler
from sklearn.svm import SVC

from pie_dist import SVM, Game, History, InputError, Simulation, check_learner, infer
from pie_dist.games.behaviours.beliefs import BeliefBased
from pie_dist.games.families.linear import Linear
from pie_dist.games.families.matrix import Matrix
from pie_dist.games.history import Player
from pie_dist.learners.method import Method
from pie_dist.scoring.evaluation import Evaluation
from pie_dist.scoring.splits import hold_out
from pie_dist.scoring.statistics import pcc_identified

CLASSIFIERS = [
    LogisticRegression(C=100, max_iter=1000),
    RidgeClassifier(alpha=0.01),
    HistGradientBoostingClassifier(max_iter=20),
    RandomForestClassifier(20),
    GaussianNB(),
    KNeighborsClassifier(15),
    SVC(kernel="linear", C=10),
    SVC(decision_function_shape="ovo"),
    GridSearchCV(SVC(), {"decision_function_shape": ["ovo"]}, cv=2),
    OutputCodeClassifier(RidgeClassifier(alpha=0.01), code_size=4),
    GridSearchCV(RidgeClassifier(), {"alpha": [0.01, 1]}, cv=2),
    make_pipeline(StandardScaler(), PolynomialFeatures(), RidgeClassifier(alpha=100)),
    make_pipeline(StandardScaler(), SVM()),
]


def outcome_of(learner, game):
    return Evaluation(Method(learner), game, hold_out(game), keep_coefficients=True).outcomes([0])[0]


def linear(actions=3):
    return Linear(players=2, actions=actions, length=500, noise=0.1).generate(np.random.default_rng(1))


@pytest.mark.parametrize("learner", CLASSIFIERS, ids=lambda each: type(each).__name__)
def test_it_gets_pccs_on_given_states_and_on_tables(learner):
    table = Simulation(Matrix, BeliefBased, {"players": 2, "noise": 0.3}).generate(np.random.default_rng(2))
    for game, least in ((linear(2), 0.7), (linear(), 0.7), (table, 0.5)):
        outcome = outcome_of(learner, game)
        assert (outcome.status, outcome.message) == ("ok", "")
        assert outcome.metrics["pcc_identified"] > least
        assert ("log_likelihood" in outcome.metrics) == hasattr(learner, "predict_proba")


def test_a_linear_pipelines_coefficients_are_in_the_states_own_units():
    game, pipeline = linear(), make_pipeline(StandardScaler(), LogisticRegression())
    outcome = outcome_of(pipeline, game)
    pipeline.fit(game.history.given[:500], game.history.moves[:500, 0])
    coef = pipeline[-1].coef_ / pipeline[0].scale_
    assert outcome.coefficients.values[:, :-1] == pytest.approx(coef)
    assert outcome.metrics["pcc_identified"] == pytest.approx(pcc_identified(game.truth.coef[0], coef))
    assert outcome_of(RandomForestClassifier(5), game).coefficients is None


def test_one_that_refuses_zeros_is_scored_wherever_it_can_be_read():
    logs = make_pipeline(FunctionTransformer(np.log), RidgeClassifier())
    assert outcome_of(logs, linear()).metrics["pcc_identified"] > 0.7
    table = Simulation(Matrix, BeliefBased, {"players": 2, "noise": 0.3}).generate(np.random.default_rng(2))

    def off_the_corners(X):
        if len(X) == 3:
            raise ValueError("These are no beliefs that I know.")
        return X

    outcome = outcome_of(make_pipeline(FunctionTransformer(off_the_corners), RidgeClassifier()), table)
    assert (outcome.status, "nscc" in outcome.metrics, "pcc" in outcome.metrics) == ("ok", True, False)


def test_check_learner_takes_one():
    check_learner(RandomForestClassifier(20))
    with pytest.raises(AssertionError, match="recovery"):
        check_learner(DummyClassifier())


def test_nothing_is_found_in_random_play():
    games = [Linear(noise=1.0, length=300).generate(np.random.default_rng(seed)) for seed in range(12)]
    assert (
        abs(np.mean([outcome_of(KNeighborsClassifier(), game).metrics["pcc_identified"] for game in games]))
        < 0.2
    )


@pytest.mark.parametrize("learner", [LogisticRegression(), SVC(), GaussianNB()])
def test_simultaneous_actions_are_learned_one_by_one(learner):
    given = np.random.default_rng(0).random((300, 2))
    player = Player(
        "army", ("raid", "talk", "patrol"), np.array([[0, 0, 1], [0, 1, 1], [1, 0, 1], [1, 1, 1]], bool)
    )
    history = History.from_moves(((given > 0.5) @ [2, 1])[:, None], 4)
    outcome = outcome_of(learner, Game(replace(history, players=(player,), given=given), "given"))
    assert outcome.metrics["accuracy"] > 0.95


def test_a_solver_that_stops_early_says_so_and_what_is_no_classifier_is_refused():
    assert outcome_of(LogisticRegression(C=1e6, max_iter=2), linear()).status == "unconverged"
    assert "no classifier" in outcome_of(IsolationForest(), linear()).message
    with pytest.raises(InputError, match="scikit-learn classifier"):
        infer(pd.DataFrame({"a": [0, 1], "b": [1, 0]}), players="a,b", learner=KMeans())


def test_infer_takes_one():
    them = np.random.default_rng(0).integers(2, size=200)
    table = pd.DataFrame({"us": np.roll(them, 1), "them": them})
    result = infer(table, players="us,them", learner=RandomForestClassifier(5), alpha=0, draws=40)
    responses = result.best_responses.query("player == 'us'")
    assert responses[["best_response", "clear"]].to_numpy().tolist() == [["0", True], ["1", True]]
