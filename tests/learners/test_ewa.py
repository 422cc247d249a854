from dataclasses import replace

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

from benchmarks.players import PRECISION, played
from pie_dist import EWA, History, InputError
from pie_dist.errors import Inapplicable
from pie_dist.games.history import MISSING
from pie_dist.games.states import state_named
from pie_dist.learners.model import Training
from pie_dist.learners.rules.decision import decisions_of

SITUATIONS = np.array([[0, 0], [0, 1], [0, 2]])


def random_play(n_steps=60, n_players=2, n_actions=3):
    return History.from_moves(
        np.random.default_rng(0).integers(n_actions, size=(n_steps, n_players)), n_actions, 20
    )


def plain_attractions(history, table, alpha, delta):
    """(actions, steps). A step on which the other's move is missing only ages the past."""
    found = np.zeros((len(table), len(history)))
    for t, (own, other) in enumerate(history.moves):
        if history.starts[t]:
            attraction, experience = np.zeros(len(table)), 0.0
        else:
            decay = alpha ** (history.clock[t] - history.clock[t - 1])
            found[:, t] = attraction / (experience or 1)
            attraction, experience = decay * attraction, decay * experience
        if other != MISSING:
            attraction += (delta + (1 - delta) * (np.arange(len(table)) == own)) * table[:, other]
            experience += 1
    return found


def relative_error(found, truth):
    """In the differences between actions."""
    return np.linalg.norm((found - truth).std(axis=0)) / np.linalg.norm(truth.std(axis=0))


def simulated(kind, **settings):
    """A history, and its first player's payoffs in log-odds."""
    game, _ = played(kind, np.random.default_rng(1), 1600, **settings)
    return game.history, PRECISION * game.truth.table(0, SITUATIONS)


@pytest.mark.parametrize(("alpha", "delta"), [(0.8, 1.0), (0.8, 0.4), (0.3, 0.0), (1.0, 0.5)])
def test_attractions_follow_the_recursion_through_gaps_and_missing_moves(alpha, delta):
    rng, history = np.random.default_rng(2), random_play()
    moves = np.where(rng.random(history.moves.shape) < 0.15, MISSING, history.moves)
    history = replace(history, moves=moves, clock=rng.integers(1, 4, 60).cumsum())
    training = Training(history, state_named("beliefs", {}), np.arange(60), np.arange(60))
    (decision,) = decisions_of(training, 0, training.states(0).steps)
    (rule,) = EWA(alpha, delta).rules(decision)
    basis = decision.basis(rule.sees_common)
    z = rng.normal(size=basis.shape[-1])
    scores = rule.attractions(decision, decision.steps, {"alpha": alpha, "delta": delta}, z).scores(z)
    assert scores == pytest.approx(
        plain_attractions(history, (basis @ z)[:, :-1], alpha, delta)[:, decision.steps]
    )


@pytest.mark.parametrize(("alpha", "delta"), [(0.9, 0.4), (0.5, 0.0), (0.6, 1.0)])
def test_settings_and_payoffs_are_recovered(alpha, delta):
    history, truth = simulated("δ = 0.4", true_alpha=alpha, true_delta=delta)
    model = EWA().fit(history, "p1")
    assert model.status_ == "ok"
    assert (model.alpha_, model.delta_) == pytest.approx((alpha, delta), abs=0.06)
    assert model.lapse_ < 0.02
    assert relative_error(model.payoff_table(SITUATIONS), truth) < 0.15


def test_habit_is_kept_out_of_the_payoffs():
    history, truth = simulated("habit 2")
    steps = np.arange(len(history))
    fitted = EWA(delta=1).learn(Training(history, state_named("beliefs", {}), steps, steps), 0)
    assert "persistence" in fitted.sways()
    assert relative_error(fitted.table(SITUATIONS), truth) < 0.15


def test_the_lapse_rate_of_a_noisy_best_responder_is_recovered():
    history, _ = simulated("best responders with noise 0.1")
    assert EWA(delta=1).fit(history).lapse_ == pytest.approx(0.1, abs=0.02)


def test_a_fit_keeps_the_given_settings_and_names_its_features():
    model = EWA(alpha=0.555, delta=0.1, lapse=0.05).fit(random_play(), "p2")
    assert (model.alpha_, model.delta_, model.lapse_) == (0.555, 0.1, 0.05)
    assert model.behaviours_ == {"reinforcement": 1}
    assert model.features_ == ["p1=a1", "p1=a2", "p1=a3"]
    assert model.payoff_table(SITUATIONS[:, ::-1]) == pytest.approx(model.coef_ + model.intercept_[:, None])


def test_an_action_never_played_has_no_payoffs():
    model = EWA().fit(History.from_moves(random_play().moves % [2, 3], 3))
    assert (model.status_, model.message_) == ("degenerate", "Never played, so not identified: action a3.")
    assert np.isnan(model.coef_).any(axis=1).tolist() == [False, False, True]


def test_held_out_moves_leave_the_fit_alone():
    history, train = random_play(100), np.flatnonzero(np.arange(100) // 20 != 2)
    altered = replace(history, moves=np.where(history.mask(train)[:, None], history.moves, 0))
    first, second = (
        EWA().learn(Training(each, state_named("beliefs", {}), train, train), 0)
        for each in (history, altered)
    )
    assert first.coefficients().values == pytest.approx(second.coefficients().values)
    assert first.probabilities(np.array([41, 61]))[1] == pytest.approx(
        second.probabilities(np.array([61]))[0]
    )


def test_refusals_say_what_to_do():
    with pytest.raises(Inapplicable, match=r"A delta below 1 needs the state 'beliefs'.*Leave delta out"):
        EWA(delta=0.5).fit(random_play(), state="history")
    with pytest.raises(
        Inapplicable, match=r"actions × features over .* are too many.*Use the state 'history'"
    ):
        EWA().fit(random_play(1000, 4, 10), state="beliefs")
    with pytest.raises(Inapplicable, match="hold rates, and this method needs moves"):
        EWA().fit(History.from_rates(np.full((10, 2), 0.5), "ab"))
    with pytest.raises(InputError, match="There is no player 'p3'"):
        EWA().fit(random_play(), "p3")
    with pytest.raises(InputError, match="alpha"):
        EWA(alpha=1.5).fit(random_play())
    with pytest.raises(NotFittedError, match="Call fit first"):
        EWA().payoff_table(SITUATIONS)
