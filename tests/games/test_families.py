import numpy as np
import pytest

from pie_dist import InputError, states
from pie_dist.games.families.linear import Linear
from pie_dist.games.families.matrix import Matrix
from pie_dist.registry import FAMILIES, load


@pytest.mark.parametrize("name", FAMILIES)
def test_a_game_follows_from_its_seed(name):
    family = load(name, FAMILIES, "family")()
    first, again, other = (family.generate(np.random.default_rng(seed)).history for seed in (0, 0, 1))
    assert len(first.players) == family.players
    assert np.array_equal(first.moves, again.moves)
    assert not np.array_equal(first.moves, other.moves)


@pytest.mark.parametrize("noise", [0.0, 0.3])
def test_linear_players_best_respond_but_for_noise(noise):
    game = Linear(length=5000, noise=noise).generate(np.random.default_rng(0))
    assert np.linalg.norm(game.history.given, axis=1) == pytest.approx(1)
    assert game.truth.coef.min() >= 0
    best = np.einsum("td,iad->tia", game.history.given, game.truth.coef).argmax(axis=2)
    assert np.mean(best != game.history.moves) == pytest.approx(noise * 2 / 3, abs=0.01)


@pytest.mark.parametrize(("players", "epsilon"), [(3, 1.0), (3, 0.8), (12, 1.0)])
def test_matrix_players_meet_pies_constraints_on_their_beliefs(players, epsilon):
    game = Matrix(players, true_alpha=0.7, true_epsilon=epsilon).generate(np.random.default_rng(0))
    rows = states(game.history, 1, "beliefs", alpha=0.7)
    payoffs = rows.X @ game.truth.table(1, rows.situations).T
    share_of_best = payoffs[rows.choices] / payoffs.max(axis=1)
    assert epsilon - 1e-9 <= share_of_best.min() <= epsilon + 0.05


def test_quantal_players_follow_the_softmax():
    game = Matrix(episodes=400, response="quantal", precision=5).generate(np.random.default_rng(0))
    rows = states(game.history, 0, "beliefs")
    chances = np.exp(5 * rows.X @ game.truth.table(0, rows.situations).T)
    chances /= chances.sum(axis=1, keepdims=True)
    assert chances[rows.choices].mean() == pytest.approx((chances**2).sum(axis=1).mean(), abs=0.01)


def test_a_game_too_large_is_refused_with_the_limit():
    with pytest.raises(InputError, match="limit is 500,000,000"):
        Linear(players=100, actions=100, length=10**6)
