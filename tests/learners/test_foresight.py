from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import logsumexp

from benchmarks.players import played
from pie_dist import Foresight, History, InputError
from pie_dist.errors import Inapplicable
from pie_dist.games.states import state_named
from pie_dist.learners.model import Training
from pie_dist.learners.rules.decision import decisions_of

SITUATIONS = np.array([[0, 0], [0, 1], [0, 2]])


def random_play(n_actions, n_steps=200):
    return History.from_moves(np.random.default_rng(0).integers(n_actions, size=(n_steps, 2)), n_actions, 20)


def counted_answers(history, steps):
    """(own last move, other's last move, other's next move), with one more answer like the average one."""
    counts = np.zeros((2, 3, 3))
    for t in steps:
        counts[*history.moves[t - 1], history.moves[t, 1]] += 1
    counts += (counts.sum(axis=(0, 1)) + 1) / (counts.sum() + 3)
    return counts / counts.sum(axis=-1, keepdims=True)


def value_iteration(table, answers, beta, paid_against):
    """(own last move, other's last move, action)."""
    paid, values = answers @ table.T if paid_against == "current" else table.T, np.zeros(table.shape)
    for _ in range(250):
        plans = paid + beta * answers @ values.T
        values = logsumexp(plans, axis=-1)
    return plans


def centred(table):
    return table - table.mean(axis=0)


@pytest.mark.parametrize("paid_against", ["current", "last"])
@pytest.mark.parametrize("beta", [0.0, 0.9])
def test_plans_and_their_slopes_are_those_of_value_iteration_on_the_trainings_answers(paid_against, beta):
    history, train = random_play([2, 3]), np.arange(150)
    training = Training(history, state_named("beliefs", {}), train, train)
    steps = training.states(0).steps
    (decision,) = decisions_of(training, 0, steps[steps < 150])
    (rule,) = Foresight(beta, paid_against).rules(decision)
    answers, z = counted_answers(history, decision.steps), np.random.default_rng(1).normal(0, 2, 6)

    def plain(point):
        plans = value_iteration((decision.basis(True) @ point)[:, :-1], answers, beta, paid_against)
        return centred(plans[*history.moves[steps - 1].T].T)

    block = rule.attractions(decision, steps, {"beta": beta}, z)
    assert block.scores(z) == pytest.approx(plain(z), abs=1e-4)
    slopes = approx_fprime(z, lambda point: plain(point)[0], 1e-6)
    assert block.columns[0] == pytest.approx(slopes.T, abs=1e-3)


# Play against last moves says less of the payoffs.
@pytest.mark.parametrize(("paid_against", "least_correlation"), [("current", 0.98), ("last", 0.95)])
def test_the_payoffs_of_a_player_who_looks_ahead_are_recovered(paid_against, least_correlation):
    game, _ = played(
        f"look ahead, paid against {paid_against} moves", np.random.default_rng(2), 1000, precision=5
    )
    model = Foresight().fit(game.history, "p1")
    found, truth = model.payoff_table(SITUATIONS), game.truth.table(0, SITUATIONS)
    assert model.status_ == "ok"
    assert model.behaviours_["foresight"] > 0.9
    assert model.beta_ == pytest.approx(0.9, abs=0.15)
    assert np.corrcoef(centred(found).ravel(), centred(truth).ravel())[0, 1] > least_correlation


def test_a_player_without_foresight_is_described_as_such():
    history = random_play(3)
    assert Foresight(0, "last").fit(history).behaviours_ == {"last move": 1}
    assert Foresight(0, "current").fit(history).behaviours_ == {"beliefs": 1}


def test_refusals_say_what_to_do():
    needs = r"Looking ahead needs the state 'beliefs'.*Use ewa or logit"
    with pytest.raises(Inapplicable, match=needs):
        Foresight().fit(random_play(3), state="history")
    with pytest.raises(Inapplicable, match=needs):
        Foresight().fit(replace(random_play(3), order=(1, 0)))
    with pytest.raises(Inapplicable, match=r"this game has over 256\. Use ewa or logit"):
        Foresight().fit(random_play(17, 400))
    with pytest.raises(InputError, match="beta"):
        Foresight(beta=1).fit(random_play(3))
