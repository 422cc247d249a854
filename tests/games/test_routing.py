from itertools import permutations

import cvxpy as cp
import numpy as np
import pytest

from pie_dist import InputError
from pie_dist.games.families.routing import SLACK, Routing


@pytest.mark.parametrize("seed", range(3))
def test_play_is_drawn_from_the_correlated_equilibrium_of_greatest_entropy(seed):
    game = Routing(3, 3, length=200_000).generate(np.random.default_rng(seed))
    joint_actions, play = np.array(list(np.ndindex(3, 3, 3))), cp.Variable(27)
    constraints = [cp.sum(play) == 1]
    for player in range(3):
        table = game.truth.table(player, joint_actions)
        for x, y in permutations(range(3), 2):
            constraints.append(play @ ((joint_actions[:, player] == x) * (table[y] - table[x])) <= SLACK)
    cp.Problem(cp.Maximize(cp.sum(cp.entr(play))), constraints).solve("CLARABEL")
    counts = np.bincount(np.ravel_multi_index(game.history.moves.T, (3, 3, 3)), minlength=27)
    assert counts / counts.sum() == pytest.approx(play.value, abs=0.005)


def test_payoffs_are_the_weighted_features_and_company_on_a_route_lowers_them():
    game = Routing(3, 2).generate(np.random.default_rng(0))
    alone, shared = game.truth.table(1, np.array([[1, -1, 1], [0, -1, 1]]))[0]
    assert alone == pytest.approx(game.history.features[1, 1, 0, 1] @ game.truth.weights)
    assert shared < alone
    assert (len(game.history), game.held_out) == (600, 500)


@pytest.mark.parametrize(("players", "size"), [(10, "1,048,576"), (10**9, r"4\^1000000000")])
def test_a_game_too_large_to_enumerate_is_refused(players, size):
    with pytest.raises(InputError, match=f"{size} joint actions.*the limit is 70,000"):
        Routing(players, 4)
