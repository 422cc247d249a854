from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pie_dist import History, InputError, states
from pie_dist.games.history import MISSING, Player

LOW, MEDIUM, HIGH = range(3)
EXAMPLE_2 = [[LOW, MEDIUM], [MEDIUM, LOW], [HIGH, MEDIUM]]


def random_history(seed, n_steps=60, episode_length=20):
    return History.from_moves(np.random.default_rng(seed).integers(3, size=(n_steps, 3)), 3, episode_length)


def test_pie_example_2_history_matrix():
    history = History.from_moves([*EXAMPLE_2, [LOW, LOW]], 3)
    matrix = [[1, 0, 0, 0, 1, 0], [0, 1, 0, 1, 0, 0], [0, 0, 1, 0, 1, 0]]
    assert_array_equal(states(history, 0, "history", alpha=0).X, matrix)


def test_pie_example_3_discounted_regret():
    u = np.random.default_rng(0).random((3, 3))
    rows = states(History.from_moves([*EXAMPLE_2, [HIGH, LOW]], 3), 0, "beliefs", alpha=0.9)
    assert rows.features == ["p2=a1", "p2=a2"]
    received = (0.81 * u[LOW, MEDIUM] + 0.9 * u[MEDIUM, LOW] + u[HIGH, MEDIUM]) / 2.71
    printed = (0.81 * (u[HIGH, MEDIUM] - u[LOW, MEDIUM]) + 0.9 * (u[HIGH, LOW] - u[MEDIUM, LOW])) / 2.71
    assert u[HIGH, :2] @ rows.X[-1] - received == pytest.approx(printed)


@pytest.mark.parametrize("alpha", [0.0, 0.5, 0.9, 1.0])
def test_recursion_matches_the_definition_across_gaps_and_missing_moves(alpha):
    rng = np.random.default_rng(1)
    history = random_history(2)
    history = replace(history, clock=rng.integers(1, 4, size=60).cumsum())
    history.moves[rng.random((60, 3)) < 0.1] = MISSING
    rows = states(history, 0, "history", alpha)
    assert_array_equal(rows.steps, [t for t in range(60) if t % 20 and history.moves[t, 0] != MISSING])
    for x, t in zip(rows.X, rows.steps, strict=True):
        for i in range(3):
            past = [s for s in range(t - t % 20, t) if history.moves[s, i] != MISSING]
            expected = np.zeros(3)
            if past:
                weights = alpha ** (history.clock[past[-1]] - history.clock[past])
                expected = np.bincount(history.moves[past, i], weights, 3) / weights.sum()
            assert_allclose(x[3 * i : 3 * i + 3], expected, atol=1e-12)


def test_beliefs_have_the_history_state_as_their_marginals():
    history = random_history(3)
    beliefs, weighted = states(history, 0, "beliefs"), states(history, 0, "history")
    assert_allclose(beliefs.X @ np.eye(3)[beliefs.situations[:, 2]], weighted.X[:, 6:], atol=1e-12)


@pytest.mark.parametrize("state", ["beliefs", "history"])
def test_nothing_from_a_step_or_later_reaches_its_state(state):
    first, second = random_history(4, episode_length=60), random_history(5, episode_length=60)
    second.moves[:30] = first.moves[:30]
    if state == "history":
        weather = np.random.default_rng(0).normal(size=(60, 1))
        later = np.where(np.arange(60)[:, None] < 30, weather, 100)
        first, second = (
            replace(each, environment=values, environment_names=("weather",))
            for each, values in ((first, weather), (second, later))
        )
    X, other = (states(each, 0, state, train=np.arange(30)).X for each in (first, second))
    assert_array_equal(X[:30], other[:30])
    assert not np.array_equal(X[30], other[30])
    assert 0 <= other.min() <= other.max() <= 1


def test_simultaneous_actions_give_a_matrix():
    both = Player("army", ("arrest", "ban"), np.array([[0, 0], [1, 0], [1, 1]], dtype=bool))
    history = History.from_moves([[2, 0], [0, 1], [1, 0]], 3)
    X, y = states(replace(history, players=(both, history.players[1])), "army", alpha=1)
    assert_array_equal(y, [[0, 0], [1, 0]])
    assert_allclose(X[:, :2], [[1, 1], [0.5, 0.5]])


def test_a_pooled_player_sees_only_the_others():
    history = replace(History.from_moves([[0, 1], [1, 2], [0, 0]], 3), pooled=True)
    assert states(history, 0).features == ["p2=a1", "p2=a2", "p2=a3"]


def test_beliefs_over_many_players_keep_situations_apart():
    moves = np.zeros((3, 80), dtype=int)
    moves[1, 1] = moves[:, 40:] = 1
    assert len(states(History.from_moves(moves, 2), 0, "beliefs").features) == 2


def test_unknown_names_get_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'beliefs'"):
        states(random_history(0), 0, "belief")
