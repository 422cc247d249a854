import zlib

import numpy as np
import pytest

from pie_dist import InputError, states
from pie_dist.games.behaviours.beliefs import BeliefBased
from pie_dist.games.equilibria import pure_equilibria
from pie_dist.games.families.cournot import Cournot
from pie_dist.games.families.ids import Interdependent
from pie_dist.games.families.linear import Linear
from pie_dist.games.families.matrix import Matrix
from pie_dist.games.families.routing import Routing
from pie_dist.games.families.security import Security
from pie_dist.games.families.table import Table
from pie_dist.games.simulation import Simulation


@pytest.mark.parametrize("noise", [0.0, 0.3])
def test_linear_players_best_respond_but_for_noise(noise):
    game = Linear(length=5000, noise=noise).generate(np.random.default_rng(0))
    assert np.linalg.norm(game.history.given, axis=1) == pytest.approx(1)
    assert game.truth.coef.min() >= 0
    best = np.einsum("td,iad->tia", game.history.given, game.truth.coef).argmax(axis=2)
    assert np.mean(best != game.history.moves) == pytest.approx(noise * 2 / 3, abs=0.01)


@pytest.mark.parametrize(("players", "epsilon"), [(3, 1.0), (3, 0.8), (12, 1.0)])
def test_matrix_players_meet_pies_constraints_on_their_beliefs(players, epsilon):
    game = Simulation(
        Matrix, BeliefBased, {"players": players, "true_alpha": 0.7, "true_epsilon": epsilon}
    ).generate(np.random.default_rng(0))
    rows = states(game.history, 1, "beliefs", alpha=0.7)
    payoffs = rows.X @ game.truth.table(1, rows.situations).T
    share_of_best = payoffs[rows.choices] / payoffs.max(axis=1)
    assert epsilon - 1e-9 <= share_of_best.min() <= epsilon + 0.05


def test_quantal_players_follow_the_softmax():
    game = Simulation(Matrix, BeliefBased, {"episodes": 400, "response": "quantal", "precision": 5}).generate(
        np.random.default_rng(0)
    )
    rows = states(game.history, 0, "beliefs")
    chances = np.exp(5 * rows.X @ game.truth.table(0, rows.situations).T)
    chances /= chances.sum(axis=1, keepdims=True)
    assert chances[rows.choices].mean() == pytest.approx((chances**2).sum(axis=1).mean(), abs=0.01)


def test_a_game_too_large_is_refused_with_the_limit():
    with pytest.raises(InputError, match="limit is 500,000,000"):
        Linear(players=100, actions=100, length=10**6)


@pytest.mark.parametrize(
    ("family", "settings", "digest"),
    [
        (Matrix, {"noise": 0.2, "true_epsilon": 0.8}, "7b06291f"),
        (Matrix, {"response": "quantal"}, "d4cb7b63"),
        (Matrix, {"players": 5, "actions": 10}, "61811165"),
        (Linear, {"noise": 0.3}, "c88d4988"),
        (Routing, {}, "d7cc9b10"),
        (Interdependent, {}, "52adcd00"),
    ],
)
def test_a_seed_gives_the_play_that_it_gave_in_the_first_release(family, settings, digest):
    game = Simulation(family, BeliefBased if family is Matrix else None, settings).generate(
        np.random.default_rng(0)
    )
    assert f"{zlib.crc32(game.history.moves.astype('<i4').tobytes()):08x}" == digest


@pytest.mark.parametrize("family", [Routing(4, 3), Interdependent(), Interdependent(parents=0)], ids=str)
def test_behaviours_meet_the_payoffs_of_the_familys_own_play(family):
    own, stage = family.generate(np.random.default_rng(0)), family.draw_payoffs(np.random.default_rng(0))
    for player in range(family.players):
        moves = own.history.moves
        np.testing.assert_allclose(stage.payoffs(player, moves), own.truth.table(player, moves))


@pytest.mark.parametrize("players", [2, 3])
def test_cournots_equilibrium_is_the_textbooks(players):
    even = Cournot(players, actions=9, cost_spread=0).draw_payoffs(np.random.default_rng(0)).table()
    middle = (4,) * players
    assert pure_equilibria(even)[middle]
    assert even[:, *middle] == pytest.approx(1 / (players + 1) ** 2)


@pytest.mark.parametrize("seed", range(3))
def test_firms_with_unequal_costs_learn_cournots_equilibrium(seed):
    settings = {"players": 3, "actions": 101, "episode_length": 300, "episodes": 3, "held_out_episodes": 1}
    game = Simulation(Cournot, BeliefBased, settings).generate(np.random.default_rng(seed))
    unit, nobody_else = 0.5 / 100, np.zeros((1, 3), dtype=int)
    costs = np.array([1 - unit - game.truth.table(i, nobody_else)[1, 0] / unit for i in range(3)])
    assert np.ptp(costs) > 0.02
    assert unit * game.history.moves[-1] == pytest.approx((1 + costs.sum()) / 4 - costs, abs=1.5 * unit)


def test_the_defender_wins_where_the_target_struck_is_covered():
    game = Security(targets=4, guards=2).draw_payoffs(np.random.default_rng(0))
    attacker, defender = game.players
    caught = np.array(
        [[target in cover.split("_") for cover in defender.actions] for target in attacker.actions]
    )
    assert (attacker.name, defender.name, caught.shape) == ("attacker", "defender", (4, 6))
    np.testing.assert_array_equal(game.table() > 0, [~caught, caught])
    assert not Security(zero_sum=True).draw_payoffs(np.random.default_rng(0)).table().sum(axis=0).any()


@pytest.mark.parametrize(
    ("name", "equilibria"),
    [
        ("prisoners_dilemma", [("defect", "defect")]),
        ("stag_hunt", [("stag", "stag"), ("hare", "hare")]),
        ("chicken", [("swerve", "dare"), ("dare", "swerve")]),
        ("battle_of_the_sexes", [("opera", "opera"), ("football", "football")]),
        ("matching_pennies", []),
        ("rock_paper_scissors", []),
        ("shapley", []),
    ],
)
def test_textbook_games_have_their_pure_equilibria(name, equilibria):
    game = Table(name).draw_payoffs(np.random.default_rng(0))
    row, column = game.players
    assert [
        (row.actions[a], column.actions[b]) for a, b in np.argwhere(pure_equilibria(game.table()))
    ] == equilibria
