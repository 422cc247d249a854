from dataclasses import replace
from itertools import permutations

import cvxpy as cp
import numpy as np
import pytest

from pie_dist import ICEL, Game, History, InputError, check_learner
from pie_dist.errors import Inapplicable
from pie_dist.games.families.routing import Routing
from pie_dist.games.history import Player
from pie_dist.learners.icel import interior_point
from pie_dist.learners.method import Method
from pie_dist.scoring.evaluation import Evaluation
from pie_dist.scoring.splits import hold_out
from pie_dist.scoring.statistics import cosine


def random_play(shape, n_features, seed=0, length=60):
    rng = np.random.default_rng(seed)
    drawn = rng.choice(np.prod(shape), length, p=rng.dirichlet(np.ones(np.prod(shape))))
    return np.column_stack(np.unravel_index(drawn, shape)), rng.random((len(shape), *shape, n_features))


def gains_by_definition(features):
    """(switches, joint actions, features)."""
    shape = features.shape[1:-1]
    return np.array(
        [
            [
                (a[i] == x) * (features[i][(*a[:i], y, *a[i + 1 :])] - features[i][a])
                for a in np.ndindex(shape)
            ]
            for i, count in enumerate(shape)
            for x, y in permutations(range(count), 2)
        ]
    )


def primal_by_definition(moves, features, C, changed=None):
    """The optimal value and play of the primal, stated without any of the package's arrays."""
    gains = gains_by_definition(features)
    seen = np.ravel_multi_index(moves.T, features.shape[1:-1])
    observed = np.vstack([gains[:, seen].mean(axis=1), np.zeros(gains.shape[2])])
    gains = gains if changed is None else gains_by_definition(changed)
    play, shares = cp.Variable(gains.shape[1]), cp.Variable((len(gains), len(observed)), nonneg=True)
    slack = cp.max(cp.abs(cp.vstack([play @ each for each in gains]) - shares @ observed))
    simplices = [cp.sum(play) == 1, cp.sum(shares, axis=1) == 1]
    return cp.Problem(cp.Maximize(cp.sum(cp.entr(play)) - C * slack), simplices).solve("CLARABEL"), play.value


@pytest.mark.parametrize("shape", [(2, 2), (3, 2), (2, 3, 2)])
@pytest.mark.parametrize("C", [1, 100])
@pytest.mark.parametrize("featured", [True, False])
def test_it_matches_cvxpy_on_the_primal(shape, C, featured):
    moves, features = random_play(shape, 3)
    model = ICEL(C).fit(moves, features if featured else None, shape)
    if not featured:
        features = np.eye(len(shape) * np.prod(shape)).reshape(len(shape), *shape, -1)
    value, play = primal_by_definition(moves, features, C)
    assert model.objective_ == pytest.approx(value, abs=2e-4)
    assert model.distribution_.ravel() == pytest.approx(play, abs=3e-3)
    assert hasattr(model, "weights_") == featured


@pytest.mark.parametrize("C", [30, 100])
def test_without_features_it_matches_cvxpy_when_most_situations_never_occur(monkeypatch, C):
    shape = (3, 2, 3, 2)
    moves = np.repeat([[0, 0, 0, 0], [1, 0, 0, 0], [2, 1, 1, 1], [2, 1, 2, 0]], [9, 4, 2, 1], axis=0)
    monkeypatch.setattr("pie_dist.learners.icel.learner._MAX_VALUES_FOR_CVXPY", 0)
    model = ICEL(C).fit(moves)
    value, play = primal_by_definition(moves, np.eye(4 * 36).reshape(4, *shape, -1), C)
    assert model.status_ == "ok"
    assert model.objective_ == pytest.approx(value, abs=2e-4)
    assert model.distribution_.ravel() == pytest.approx(play, abs=3e-3)


@pytest.mark.parametrize("featured", [True, False])
def test_cvxpy_solves_what_the_fast_solver_does_not(monkeypatch, featured):
    moves, features = random_play((3, 2), 3)
    play = moves, features if featured else None
    fast = ICEL().fit(*play)
    monkeypatch.setattr(interior_point, "_MAX_ITERATIONS", 1)
    rescued = ICEL().fit(*play)
    assert rescued.status_of(1) == ("ok", "")
    assert rescued.objective_ == pytest.approx(fast.objective_, abs=2e-4)
    assert rescued.objective_ != fast.objective_


def test_transfer_solves_the_primal_with_the_changed_game_s_gains():
    (moves, features), (_, changed) = random_play((2, 3), 2), random_play((2, 2, 2), 2, seed=1)
    model = ICEL(C=10).fit(moves, features)
    predicted = model.transfer(changed)
    assert predicted.shape == (2, 2, 2)
    assert predicted.ravel() == pytest.approx(primal_by_definition(moves, features, 10, changed)[1], abs=3e-3)
    assert model.transfer(features) == pytest.approx(model.distribution_)


def test_transfer_predicts_that_drivers_leave_a_road_made_worse():
    history = Routing(4, 3, length=500).generate(np.random.default_rng(0)).history
    model, busiest = ICEL().fit_history(history), np.bincount(history.moves.ravel()).argmax()
    on_it = np.indices((3,) * 4) == busiest
    before, after = model.distribution_, model.transfer(history.features + 2.0 * on_it[..., None])
    assert (after * on_it).sum() < (before * on_it).sum() - 0.5


def test_seven_drivers_on_four_routes_from_a_hundred_observations():
    cosines = []
    for seed in range(5):
        game = Routing(7, 4, length=100).generate(np.random.default_rng(seed))
        train, test = np.split(game.history.moves, [100])
        model = ICEL().fit(train, game.history.features)
        counts = np.bincount(np.ravel_multi_index(train.T, (4,) * 7), minlength=4**7)
        seen = counts[np.ravel_multi_index(test.T, (4,) * 7)]
        smoothed = [np.log((seen + extra) / (100 + extra * 4**7)).mean() for extra in np.logspace(-5, 0, 11)]
        assert model.status_ == "ok"
        assert model.score(test) > max(smoothed)
        cosines.append(cosine(game.truth.weights, model.weights_))
    assert np.median(cosines) >= 0.95


def test_without_features_it_learns_that_players_want_to_match():
    moves = np.repeat([[0, 0], [1, 1], [0, 1], [1, 0]], [45, 45, 5, 5], axis=0)
    model = ICEL().fit(moves)
    assert model.distribution_ == pytest.approx(np.array([[0.45, 0.05], [0.05, 0.45]]), abs=1e-3)
    assert model.payoff_table(0, np.array([[-1, 0], [-1, 1]])).argmax(axis=0).tolist() == [0, 1]


def test_steps_with_a_missing_move_are_left_out():
    moves, features = random_play((2, 3), 2)
    gappy = np.vstack([moves, [[-1, 2], [1, np.nan]]])
    model = ICEL().fit(gappy, features)
    assert np.array_equal(model.weights_, ICEL().fit(moves, features).weights_)
    assert model.score(gappy) == model.score(moves)


def test_a_constant_player_costs_the_others_nothing():
    moves, _ = random_play((2, 2, 2), 1, length=200)
    moves[:, 1] = 0
    game = Game(History.from_moves(moves, 2), "beliefs")
    outcomes = Evaluation(Method(ICEL()), game, hold_out(game)).outcomes(range(3))
    assert [each.status for each in outcomes] == ["ok", "degenerate", "ok"]
    assert ["nscc" in each.metrics for each in outcomes] == [True, False, True]
    assert "did the same" in outcomes[1].message


def test_without_features_an_action_never_played_has_no_payoff():
    model = ICEL().fit(random_play((2, 2), 1)[0], n_actions=(2, 3))
    assert (model.status_, model.message_) == (
        "degenerate",
        "Player 1: Never played, so not identified: action 2.",
    )
    assert np.isnan(model.payoff_table(1, np.array([[0, -1]]))).ravel().tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("moves", "reason"),
    [
        ([[0, 1]] * 5, "no two joint actions"),
        ([[0, -1], [-1, 1]], "The 0 complete steps"),
        ([[0, 0], [0, 1], [1, 0], [1, 1]], "better than chance"),
    ],
)
def test_play_that_reveals_nothing_gives_a_reason_and_no_weights(moves, reason):
    model = ICEL().fit(moves, random_play((2, 2), 2)[1])
    assert model.status_ == "degenerate"
    assert reason in model.message_
    assert np.isnan(model.weights_).all()


PLAIN = History.from_moves([[0, 1], [1, 0]], 2)
BOTH_AT_ONCE = Player("p1", ("a", "b"), np.array([[True, True], [True, False]]))


@pytest.mark.parametrize(
    ("history", "reason"),
    [
        (replace(PLAIN, given=np.eye(2)), "given states"),
        (replace(PLAIN, environment=np.ones((2, 1)), environment_names=("rain",)), "environment"),
        (replace(PLAIN, pooled=True), "rematched"),
        (replace(PLAIN, players=(BOTH_AT_ONCE, PLAIN.players[1])), "simultaneous"),
        (History.from_rates(np.eye(2), "ab"), "rates"),
        (History.from_moves([[0], [1]], 2), "two players"),
        (History.from_moves(np.eye(20), 2), "1,048,576 joint actions.*the limit is 250,000"),
        (History.from_moves(np.eye(2000), 2), r"1.1e\+602 joint actions"),
        (History.from_moves(np.eye(2), 10), "16,380 regrets; the limit is 3,000"),
    ],
)
def test_where_it_does_not_apply_it_says_why(history, reason):
    with pytest.raises(Inapplicable, match=reason):
        ICEL().fit_history(history)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (([0, 1],), "has shape"),
        (([["up", "down"]],), "not a table of numbers"),
        (([[0, 0.5]],), "holds 0.5"),
        (([[0, 2]], None, 2), "Player 1 takes action 2"),
        (([[0, 1]], None, [2, 2, 2]), "has 2 players"),
        (([[0, 1]], np.ones((2, 2, 3))), "features has shape"),
        (([[0, 1]], np.full((2, 2, 2, 1), np.nan)), "NaN"),
        (([[0, 1]], np.ones((2, 2, 2, 1)), 3), "The features are for"),
    ],
)
def test_bad_input_is_named(arguments, reason):
    with pytest.raises(InputError, match=reason):
        ICEL().fit(*arguments)


def test_transfer_needs_the_same_features():
    moves, features = random_play((2, 2), 3)
    model = ICEL().fit(moves, features)
    with pytest.raises(InputError, match="has 2 features, but the fit had 3"):
        model.transfer(features[..., :2])
    with pytest.raises(InputError, match="Fit with features"):
        model.fit(moves).transfer(features)


def test_it_keeps_the_learner_contract():
    check_learner(ICEL())
