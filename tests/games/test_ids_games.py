from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import ks_2samp

from pie_dist.errors import InputError
from pie_dist.games.families.ids import Interdependent
from pie_dist.games.ids.continuation import Curve
from pie_dist.games.ids.equilibria import equilibrium_path, excess_regret
from pie_dist.games.ids.game import RiskGame
from pie_dist.games.ids.mixture import Mixture
from pie_dist.games.ids.sampling import Particles, draw_mixture, repeated_mean_rates


def drawn(seed, **settings):
    rng = np.random.default_rng(seed)
    return Interdependent(**settings).draw_game(rng), rng


def test_costs_of_mixed_play_are_the_expected_costs_of_pure_play():
    game, rng = drawn(0, players=4)
    rates, moves = rng.random(4), np.array(list(product((0, 1), repeat=4)))
    chances = np.where(moves, rates, 1 - rates).prod(axis=1)
    for player in range(4):
        table = -game.payoff_table(player, moves)
        abstaining, investing = table @ chances
        saving = rates[player] * investing + (1 - rates[player]) * abstaining - min(abstaining, investing)
        assert game.regrets(rates)[player] == pytest.approx(saving)
        assert np.ptp(table) == pytest.approx(1)


def test_the_example_parameters_are_valid():
    example = drawn(1, players=50)[0].parameters
    assert (example.cost > 0).all()
    for chances in (example.direct_risk, example.exposure):
        assert ((chances >= 0) & (chances <= 1)).all()


@pytest.mark.parametrize("seed", range(3))
def test_the_sampler_and_pi_match_brute_force_on_three_players(seed):
    game, rng = drawn(seed, players=3, true_epsilon=0.04)
    cube = rng.random((400_000, 3))
    accepted = cube[game.is_equilibrium(cube)]
    particles = Particles(game, rng, 8000)
    assert np.exp(particles.log_share) == pytest.approx(len(accepted) / len(cube), rel=0.1)
    sampled = particles.draw(8000)
    assert game.is_equilibrium(sampled).all()
    for direction in [*np.eye(3), *rng.standard_normal((3, 3))]:
        assert ks_2samp(sampled @ direction, accepted @ direction).statistic < 0.04


def test_pi_holds_when_it_is_tiny():
    # With Δ = 0.5 whatever the others do, each of 30 players must stay below 2ε.
    alone = RiskGame(np.full(30, 0.5), np.zeros(30), np.zeros((30, 30)), 0.02)
    assert Particles(alone, np.random.default_rng(0)).log_share == pytest.approx(30 * np.log(0.04), abs=1)
    # The π of twelve separate copies of a game is its own to the twelfth power.
    game, rng = drawn(0, players=3)
    log_pi = np.log(game.is_equilibrium(rng.random((1_000_000, 3))).mean())
    copies = RiskGame(
        np.tile(game.intercept, 12), np.tile(game.slope, 12), np.kron(np.eye(12), game.transfer), game.epsilon
    )
    assert 12 * log_pi < np.log(1e-15)
    assert Particles(copies, rng).log_share == pytest.approx(12 * log_pi, abs=1)


def test_the_mixture_is_a_density_whose_mean_log_is_the_divergence():
    game, rng = drawn(2, players=3, true_epsilon=0.05)
    rates = draw_mixture(game, 4000, 0.2, rng)
    mixture, share = Mixture.fitted(game, rates, rng), game.share_in_equilibrium(rates)
    assert share == pytest.approx(0.8, abs=0.02)
    divergence = share * np.log(share / mixture.pi) + (1 - share) * np.log((1 - share) / (1 - mixture.pi))
    assert mixture.log_densities(rates).mean() == pytest.approx(divergence, abs=1e-4)
    assert np.exp(mixture.log_densities(rng.random((200_000, 3)))).mean() == pytest.approx(1, abs=0.15)


def test_the_gradients_of_the_search_match_finite_differences():
    game, rng = drawn(3, players=6)
    rates, free = rng.random(6), np.arange(6) != 2
    numeric = approx_fprime(rates, lambda x: excess_regret(x, game, free, 0.01)[0])
    np.testing.assert_allclose(excess_regret(rates, game, free, 0.01)[1], numeric, rtol=1e-4, atol=1e-3)
    curve, point = Curve(game, rates, free), rng.standard_normal(6)
    numeric = approx_fprime(point, lambda x: curve.equations(x)[0])
    np.testing.assert_allclose(curve.equations(point)[1], numeric, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("players", [3, 10, 20])
def test_regret_minimisation_reaches_each_epsilon(players):
    game, rng = drawn(players, players=players)
    # A learned game is never exactly indifferent at an interior profile, and descent alone then stalls.
    game = replace(game, intercept=game.intercept + rng.normal(0, 0.005, players))
    for found in equilibrium_path(game, np.full(players, 0.5)):
        assert game.regrets(found.rates).max() == found.regret <= found.epsilon


def test_a_complement_follows_a_fixed_rate():
    # Each invests if and only if the other's rate is above 0.6.
    game = RiskGame(np.full(2, -0.2), np.ones(2), np.array([[0, 0.5], [0.5, 0]]), 0.02)
    rng = np.random.default_rng(0)
    np.testing.assert_allclose(equilibrium_path(game, np.full(2, 0.61))[-1].rates, 0.6, atol=1e-3)
    for fixed, response, mean in ((1.0, 1, 0.95), (0.0, 0, 0.02 / 0.3 / 2)):
        found = equilibrium_path(game, np.full(2, 0.6), {0: fixed})[-1]
        np.testing.assert_allclose(found.rates, [fixed, response], atol=1e-3)
        np.testing.assert_allclose(
            repeated_mean_rates(game, rng, 10, {0: fixed}).mean(axis=0), [fixed, mean], atol=2e-3
        )


def test_the_family_holds_a_profile_for_a_while_and_plays_by_it():
    game = Interdependent(redraw=0.05, length=4010, held_out=80).generate(np.random.default_rng(0))
    history = game.history
    changed = np.append(True, (np.diff(history.rates, axis=0) != 0).any(axis=1))
    assert changed[history.starts].all()
    assert history.starts[4010]
    assert changed[~history.starts].mean() == pytest.approx(0.05, abs=0.015)
    high = history.rates > 0.5
    assert history.moves[high].mean() == pytest.approx(history.rates[high].mean(), abs=0.02)
    assert (np.count_nonzero(game.truth.transfer, axis=0) == 2).all()
    assert not history.independent


def test_the_family_refuses_more_parents_than_other_players():
    with pytest.raises(InputError, match="at most 2"):
        Interdependent(players=3, parents=3)
