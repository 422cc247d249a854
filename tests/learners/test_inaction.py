"""With simultaneous actions, not acting is an option that pays 0."""

import numpy as np
import pytest

from pie_dist import CBS, SCA, SVM, Logit

LEARNERS = [Logit(), SVM(C=10), SVM(C=10, kernel="rbf"), SCA(), SCA(epsilon=0.8), CBS(random_state=0)]
CALM_AND_PROVOKED = np.array([[0.1, 0.5], [0.9, 0.5]])


def retaliation(n_actions, noise=0.0):
    """All actions are taken together, when the first feature is high."""
    rng = np.random.default_rng(0)
    X = rng.random((300, 2))
    return X, (X[:, :1] > 0.5) ^ (rng.random((300, n_actions)) < noise)


@pytest.mark.parametrize("n_actions", [1, 3])
@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_a_rise_in_all_actions_together_is_seen(learner, n_actions):
    X, Y = retaliation(n_actions, noise=0.0 if isinstance(learner, CBS) else 0.1)
    learner.fit(X, Y)
    calm, provoked = learner.payoffs(CALM_AND_PROVOKED)
    assert learner.status_ == "ok"
    assert calm.max() < 0 < provoked.min()
    np.testing.assert_array_equal(learner.predict(X), learner.payoffs(X) > 0)
    assert learner.score(X, Y) > 0.8


@pytest.mark.parametrize("learner", [SCA(), CBS(random_state=0)], ids=repr)
def test_the_unit_of_the_states_does_not_matter(learner):
    X, Y = retaliation(2)
    payoffs = learner.fit(X, Y).payoffs(X)
    np.testing.assert_allclose(learner.fit(1024 * X, Y).payoffs(1024 * X) / 1024, payoffs, atol=0.03)


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_an_action_never_taken_has_no_payoff_and_one_always_taken_pays(learner):
    X, Y = retaliation(1)
    learner.fit(X, np.column_stack([Y, Y & ~Y, Y | ~Y]))
    assert np.isnan(learner.payoffs(X)).all(axis=0).tolist() == [False, True, False]
    assert learner.predict(CALM_AND_PROVOKED).tolist() == [[0, 0, 1], [1, 0, 1]]


def test_sca_leaves_an_action_whose_state_says_nothing_to_its_majority():
    Y = np.column_stack([np.arange(50) >= 10, np.arange(50) % 5 == 0])
    assert SCA().fit(np.zeros((50, 1)), Y).predict([[0.0]]).tolist() == [[1, 0]]
