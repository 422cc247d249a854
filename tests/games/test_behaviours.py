"""Each behaviour against known results, a plain version of its rule, or another library."""

from itertools import permutations, product

import cvxpy as cp
import nashpy
import numpy as np
import pytest
from quantecon.game_theory import FictitiousPlay, NormalFormGame
from scipy.special import logsumexp, softmax

from pie_dist import InputError, StageGame
from pie_dist.games.behaviours.beliefs import BeliefBased
from pie_dist.games.behaviours.correlated import Correlated
from pie_dist.games.behaviours.ewa import ExperienceWeighted
from pie_dist.games.behaviours.foresight import ForwardLooking
from pie_dist.games.behaviours.regret_matching import RegretMatching
from pie_dist.games.families.matrix import Matrix
from pie_dist.games.families.textbook import TEXTBOOK


def random_game(*n_actions, seed=0):
    return StageGame.from_table(np.random.default_rng(seed).random((len(n_actions), *n_actions)))


def textbook(name):
    return StageGame.from_table(TEXTBOOK[name].table).rescaled()


def play(behaviour, game, episodes, length):
    return behaviour.play(game, episodes, length, np.random.default_rng(1))


def frequencies(moves, game):
    counts = np.zeros(game.n_actions)
    np.add.at(counts, tuple(moves.reshape(-1, len(game.players)).T), 1)
    return counts / counts.sum()


def gains(game, chances):
    """What each player would gain by each switch of action, for an array or a cvxpy variable."""
    joint = np.array(list(np.ndindex(game.n_actions)))
    for player, count in enumerate(game.n_actions):
        table = game.payoffs(player, joint)
        yield from (
            chances @ ((joint[:, player] == x) * (table[y] - table[x]))
            for x, y in permutations(range(count), 2)
        )


def paid(game, moves, player):
    """(episodes, length, actions), and which of those actions were played."""
    payoffs = game.payoffs(player, moves.reshape(-1, moves.shape[2])).T.reshape(*moves.shape[:2], -1)
    return payoffs, np.eye(game.n_actions[player])[moves[..., player]]


def discounted_means(values, alpha):
    """Along axis 1, up to and including each step."""
    lags = np.subtract.outer(*[np.arange(values.shape[1])] * 2)
    weights = np.tril(alpha ** np.abs(lags))
    return np.einsum("ts,es...->et...", weights / weights.sum(axis=1, keepdims=True), values)


def assert_drawn_from(chances, played):
    """Each action comes up as often as predicted, among its likelier and its less likely steps alike."""
    for a in range(chances.shape[-1]):
        p, taken = chances[..., a].ravel(), played[..., a].ravel()
        for part in np.array_split(np.argsort(p, kind="stable"), 4):
            assert abs(np.sum(taken[part] - p[part])) <= 4 * np.sqrt(np.sum(p[part] * (1 - p[part]))) + 1e-6


@pytest.mark.parametrize("n_actions", [(3, 4), (2, 3, 4)])
def test_best_responders_answer_the_others_joint_moves(n_actions):
    game = random_game(*n_actions, seed=3)
    moves = play(BeliefBased(true_alpha=1), game, 20, 60)
    for player in range(len(n_actions)):
        expected = discounted_means(paid(game, moves, player)[0], 1.0)
        np.testing.assert_array_equal(moves[:, 1:, player], expected[:, :-1].argmax(axis=2))


def test_undiscounted_beliefs_are_quantecons_fictitious_play():
    row = (random_game(3, 4).table()[0] + np.eye(3, 4)) / 2
    game = StageGame.from_table([row, 1 - row])
    peer = FictitiousPlay(NormalFormGame(np.moveaxis(game.table(), 0, -1)))
    moves = play(BeliefBased(true_alpha=1), game, 10, 200)
    assert (moves[:, 100:] != moves[:, 99:-1]).any()
    for episode in moves:
        for player, theirs in enumerate(peer.time_series(200, init_actions=tuple(episode[0].tolist()))):
            np.testing.assert_allclose(discounted_means(paid(game, episode[None], player)[1], 1.0)[0], theirs)


@pytest.mark.parametrize("seed", range(3))
def test_fictitious_play_finds_the_minimax_strategies_of_a_zero_sum_game(seed):
    row = random_game(3, 4, seed=seed).table()[0]
    game = StageGame.from_table([row, 1 - row])
    shares = frequencies(play(BeliefBased(true_alpha=1), game, 1, 200_000), game)
    first, second = nashpy.Game(row).linear_program()
    assert shares.sum(axis=1) == pytest.approx(first, abs=0.02)
    assert shares.sum(axis=0) == pytest.approx(second, abs=0.02)


def test_fictitious_play_follows_shapleys_cycle_with_ever_longer_runs():
    episodes = play(BeliefBased(true_alpha=1), textbook("shapley"), 10, 100_000)
    moves = next(each for each in episodes if each[0, 0] != each[0, 1])
    changes = np.flatnonzero((moves[1:] != moves[:-1]).any(axis=1))[-8:] + 1
    assert {tuple(each) for each in moves[changes]} == set(permutations(range(3), 2))
    runs = np.diff(changes)
    # Runs grow by the real root of x³ = x² + 1.
    assert runs[1:] / runs[:-1] == pytest.approx(1.4656, abs=0.01)


def test_best_responders_split_a_tie_evenly():
    game = StageGame.from_table(np.zeros((2, 2, 3)))
    assert frequencies(play(BeliefBased(), game, 100, 200), game) == pytest.approx(1 / 6, abs=0.01)


def test_ewa_that_counts_forgone_payoffs_in_full_is_beliefs():
    game, shared = random_game(2, 3, 4), {"response": "quantal", "precision": 7, "habit": 1, "noise": 0.1}
    ours = play(ExperienceWeighted(true_delta=1, **shared), game, 20, 30)
    np.testing.assert_array_equal(ours, play(BeliefBased(**shared), game, 20, 30))


def test_pure_reinforcement_never_looks_at_what_other_actions_would_have_paid():
    moves = play(ExperienceWeighted(true_delta=0, response="best"), random_game(3, 3), 50, 20)
    assert (moves == moves[:, :1]).all()
    assert len(np.unique(moves[:, 0], axis=0)) == 9


@pytest.mark.parametrize(("delta", "habit", "noise"), [(0, 0, 0), (0.4, 0, 0.2), (0.4, 2, 0), (1, -1, 0)])
def test_ewa_players_draw_from_the_softmax_of_attractions_and_habit(delta, habit, noise):
    game = random_game(3, 2, 4)
    behaviour = ExperienceWeighted(
        true_alpha=0.7, true_delta=delta, habit=habit, habit_memory=0.5, noise=noise
    )
    moves = play(behaviour, game, 2000, 12)
    for player, count in enumerate(game.n_actions):
        payoffs, played = paid(game, moves, player)
        attractions = discounted_means((delta + (1 - delta) * played) * payoffs, 0.7)
        chances = softmax(5 * attractions + habit * discounted_means(played, 0.5), axis=2)
        assert_drawn_from((1 - noise) * chances[:, :-1] + noise / count, played[:, 1:])
        assert_drawn_from(np.full((2000, count), 1 / count), played[:, 0])


def test_best_responders_add_habit_over_precision_to_their_payoffs():
    game = random_game(3, 3, 3)
    moves = play(BeliefBased(habit=2, precision=8, noise=0), game, 100, 20)
    payoffs, played = paid(game, moves, 0)
    expected = discounted_means(payoffs, 0.9)[:, :-1]
    swayed = expected + 2 / 8 * discounted_means(played, 0.9)[:, :-1]
    np.testing.assert_array_equal(moves[:, 1:, 0], swayed.argmax(axis=2))
    assert (swayed.argmax(axis=2) != expected.argmax(axis=2)).any()
    with pytest.raises(InputError, match="cannot be 0"):
        BeliefBased(habit=2, precision=0)


@pytest.mark.parametrize("behaviour", [ExperienceWeighted, ForwardLooking])
def test_leanings_last_for_an_episode_and_have_the_given_spread(behaviour):
    moves = play(behaviour(leaning=0.5), StageGame.from_table(np.zeros((2, 2, 2))), 500, 2000)
    shares = moves.mean(axis=1)
    log_odds = np.log(shares / (1 - shares))
    assert log_odds.std() == pytest.approx(0.5 * np.sqrt(2), rel=0.08)
    assert abs(np.corrcoef(log_odds.T)[0, 1]) < 0.15


@pytest.mark.parametrize(("alpha", "inertia", "habit"), [(1.0, 2.0, 0), (0.8, 0.1, 0), (1.0, 0.3, 1.5)])
def test_regret_matchers_switch_in_proportion_to_their_regrets(alpha, inertia, habit):
    game = random_game(3, 4, 2)
    moves = play(RegretMatching(true_alpha=alpha, inertia=inertia, habit=habit), game, 2000, 12)
    payoffs, played = paid(game, moves, 1)
    forgone = played[..., None] * (payoffs[:, :, None, :] - payoffs[..., None])
    chances = np.einsum("etx,etxy->ety", played, discounted_means(forgone, alpha)).clip(0) / inertia
    chances += played * (1 - chances.sum(axis=2, keepdims=True)).clip(0)
    chances *= np.exp(habit * discounted_means(played, 0.9))
    assert_drawn_from((chances / chances.sum(axis=2, keepdims=True))[:, :-1], played[:, 1:])


@pytest.mark.parametrize("game", [textbook("shapley"), textbook("rock_paper_scissors"), random_game(3, 2, 3)])
def test_regrets_vanish_so_that_play_nears_the_correlated_equilibria(game):
    moves = play(RegretMatching(inertia=2.5), game, 5, 200_000)
    early, late = (
        np.mean([max(gains(game, frequencies(episode[:steps], game).ravel())) for episode in moves])
        for steps in (200, 200_000)
    )
    assert late < min(0.02, early / 5)


def test_players_who_ignore_the_future_respond_to_the_last_move():
    game = random_game(3, 2, 4)
    myopic = BeliefBased(true_alpha=0, response="quantal", precision=5, noise=0.1, leaning=1)
    ours = play(ForwardLooking(true_beta=0, noise=0.1, leaning=1), game, 20, 30)
    np.testing.assert_array_equal(ours, play(myopic, game, 20, 30))


@pytest.mark.parametrize(("n_actions", "noise"), [((2, 3), 0.0), ((2, 3, 2), 0.2)])
def test_each_plan_is_what_value_iteration_gives_against_the_others(n_actions, noise):
    game, behaviour = random_game(*n_actions, seed=1), ForwardLooking(true_beta=0.8, precision=6, noise=noise)
    policies = [(1 - noise) * softmax(6 * q, axis=1) + noise / q.shape[1] for q in behaviour.plans(game)]
    joint, moves = np.array(list(np.ndindex(n_actions))), play(behaviour, game, 1000, 20)
    for i, count in enumerate(n_actions):
        moving = np.zeros((len(joint), count, len(joint)))
        for s, (t, following) in product(range(len(joint)), enumerate(joint)):
            moving[s, following[i], t] = np.prod(
                [policies[j][s, a] for j, a in enumerate(following) if j != i]
            )
        payoffs, values = game.payoffs(i, joint).T, np.zeros(len(joint))
        for _ in range(200):
            q = payoffs + 0.8 * moving @ values
            values = (1 - noise) * logsumexp(6 * q, axis=1) / 6 + noise * q.mean(axis=1)
        chances, myopic = ((1 - noise) * softmax(6 * each, axis=1) + noise / count for each in (q, payoffs))
        np.testing.assert_allclose(policies[i], chances, atol=1e-6)
        assert np.abs(chances - myopic).max() > 0.005
        last = np.ravel_multi_index(tuple(np.moveaxis(moves[:, :-1], 2, 0)), n_actions)
        assert_drawn_from(chances[last], paid(game, moves, i)[1][:, 1:])


def test_plans_that_do_not_settle_say_so():
    game = Matrix().draw_payoffs(np.random.default_rng(2))
    with pytest.raises(InputError, match=r"did not settle.*Lower precision"):
        play(ForwardLooking(precision=30), game, 1, 2)
    assert play(ForwardLooking(), game, 1, 2).shape == (1, 2, 3)


@pytest.mark.parametrize("game", [textbook("chicken"), textbook("prisoners_dilemma"), random_game(2, 3, 4)])
def test_correlated_play_has_the_greatest_entropy_at_which_no_switch_pays(game):
    shares = frequencies(play(Correlated(), game, 400, 1000), game).ravel()
    assert max(gains(game, shares)) < 0.001 + 0.001
    best = cp.Variable(len(shares))
    constraints = [cp.sum(best) == 1, *(gain <= 0.001 for gain in gains(game, best))]
    cp.Problem(cp.Maximize(cp.sum(cp.entr(best))), constraints).solve("CLARABEL")
    assert shares == pytest.approx(best.value, abs=0.003)


def test_noise_replaces_correlated_moves():
    moves = play(Correlated(noise=0.4, slack=1e-4), textbook("prisoners_dilemma"), 100, 200)
    assert np.mean(moves == 0) == pytest.approx(0.2, abs=0.01)
