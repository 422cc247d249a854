from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize, minimize_scalar
from scipy.special import expit, log_expit, softmax
from scipy.stats import norm, ttest_1samp
from statsmodels.api import MNLogit

from benchmarks.players import played
from pie_dist import EWA, Foresight, Game, History
from pie_dist.analysis.behaviours import Behaviours
from pie_dist.analysis.budget import affordable_steps, step_limit
from pie_dist.analysis.evidence import chance_of_lead, discoveries, p_values
from pie_dist.games.history import MISSING, Player
from pie_dist.games.states import state_named
from pie_dist.games.states.memory import discounted
from pie_dist.learners.baselines import LastAction, MostFrequent
from pie_dist.learners.method import Method
from pie_dist.learners.model import Training
from pie_dist.learners.rules.averaging import weights_of
from pie_dist.learners.rules.chain import _MAX_SHARPNESS, Target, log_density, run_chain
from pie_dist.learners.rules.controls import _LEANING_SCALE, Controls, leanings
from pie_dist.learners.rules.likelihood import DELIBERATE_STEPS, Block, Problem, loss_and_gradient
from pie_dist.learners.rules.mode import Mode, climb, covariance_of
from pie_dist.learners.rules.rounds import first_mode

SHAPES = pytest.mark.parametrize(
    ("n_actions", "n_options"), [(3, 3), (1, 2)], ids=["one of three", "optional"]
)


def random_problem(n_actions, n_options, n_steps=600, lapse=0.0):
    """With the parameters that its moves were drawn from."""
    rng = np.random.default_rng(0)
    own = Block(
        rng.normal(size=(n_actions, 2, n_steps)),
        rng.normal(size=(n_actions, 2, 2)),
        rng.normal(size=(n_actions, n_steps)),
    )
    blocks = [own, Block.shared(rng.normal(size=(n_actions, 2, n_steps)), 2.0)]
    problem, z = Problem.of(blocks, np.zeros((n_options, n_steps))), np.array([1.0, -1.0, 1.5, 0.5])
    return problem._replace(taken=1.0 * rng.multinomial(1, plain_chances(problem, z, lapse).T).T.copy()), z


def plain_chances(problem, z, lapse):
    n_actions, width, _ = problem.columns.shape
    scores = problem.offset.copy()
    scores[:n_actions] += np.einsum("awt,aw->at", problem.columns, (problem.loadings @ z).reshape(-1, width))
    return (1 - lapse) * softmax(scores, axis=0) + lapse / len(scores)


def plain_loss(problem, z, lapse):
    return -(problem.taken * np.log(plain_chances(problem, z, lapse))).sum()


def plain_posterior_loss(problem, scales, z, lapse):
    return plain_loss(problem, z, lapse) + ((z / scales) ** 2).sum() / 2 - DELIBERATE_STEPS * np.log1p(-lapse)


@SHAPES
@pytest.mark.parametrize("lapse", [0.0, 0.2])
def test_the_loss_and_its_slopes_match_finite_differences(n_actions, n_options, lapse):
    problem, z = random_problem(n_actions, n_options)
    loss, gradient, lapse_slope = loss_and_gradient(problem, z, lapse)
    expected = approx_fprime(np.append(z, lapse), lambda point: plain_loss(problem, point[:-1], point[-1]))
    assert loss == pytest.approx(plain_loss(problem, z, lapse))
    assert gradient == pytest.approx(expected[:-1], abs=1e-3)
    assert lapse == 0 or lapse_slope == pytest.approx(expected[-1], abs=1e-3)
    by_cluster = problem.slopes_by_cluster(z, lapse, np.array([0, 250]))
    assert by_cluster[0] == pytest.approx(loss_and_gradient(problem.at(np.arange(250)), z, lapse)[1])
    assert by_cluster.sum(axis=0) == pytest.approx(gradient)


@SHAPES
@pytest.mark.parametrize("lapse", [0.0, 0.2])
def test_the_information_is_the_expected_square_of_the_score(n_actions, n_options, lapse):
    problem, z = random_problem(n_actions, n_options)
    scores = approx_fprime(z, lambda point: np.log(plain_chances(problem, point, lapse)).ravel())
    expected = scores.T @ (plain_chances(problem, z, lapse).reshape(-1, 1) * scores)
    assert problem.information(z, lapse) == pytest.approx(expected, abs=1e-3)


def test_the_covariance_inverts_the_curvature_of_the_posterior():
    problem, z = random_problem(3, 3)
    information, scales = problem.information(z, 0.0), np.array([0.1, 1, 10, 400])
    assert covariance_of(information, scales) == pytest.approx(
        np.linalg.inv(information + np.diag(scales**-2))
    )


@SHAPES
@pytest.mark.parametrize("fit_lapse", [False, True])
def test_the_mode_is_as_good_as_scipys(n_actions, n_options, fit_lapse):
    (problem, z), scales = random_problem(n_actions, n_options, lapse=0.15), np.array([0.5, 1, 2, 4])
    start = Mode(np.zeros(4), 0.1)
    mode = climb(problem, scales, start, covariance_of(problem.information(start.z, 0.1), scales), fit_lapse)
    best = minimize(
        lambda point: plain_posterior_loss(problem, scales, point[:-1], point[-1]),
        np.append(z, 0.1),
        bounds=[*[(None, None)] * 4, (1e-6, 0.9) if fit_lapse else (0.1, 0.1)],
    )
    assert mode.converged
    assert plain_posterior_loss(problem, scales, mode.z, mode.lapse) == pytest.approx(best.fun, abs=0.01)
    assert np.append(mode.z, mode.lapse) == pytest.approx(best.x, abs=0.03)


def test_without_priors_the_mode_and_its_errors_are_those_of_statsmodels():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(2000, 2))
    y = np.argmax(X @ [[0, 1, -1], [0, 0.5, 2]] + rng.gumbel(size=(2000, 3)), axis=1)
    block = Block(X.T[None], np.kron(np.eye(3)[:, None, 1:], np.eye(2)))
    problem, scales = Problem.of([block], np.eye(3)[y].T.copy()), np.full(4, 1e4)
    z, peer = first_mode(problem, scales, 0.0).z, MNLogit(y, X).fit(disp=False)
    errors = covariance_of(problem.information(z, 0.0), scales).diagonal() ** 0.5
    assert z == pytest.approx(peer.params.T.ravel(), abs=0.005)
    assert errors == pytest.approx(peer.bse.T.ravel(), rel=0.01)


def test_the_chains_density_has_the_lapse_rate_at_its_best():
    (problem, z), scales = random_problem(3, 3, lapse=0.15), np.full(4, 2.0)
    best = minimize_scalar(lambda lapse: plain_posterior_loss(problem, scales, z, lapse), bounds=(0, 0.9))
    assert log_density(Target(problem, scales, 2, 0.0, True), z, 0.0) == pytest.approx(-best.fun, abs=0.02)


@pytest.mark.parametrize("noise", [1.0, 0.0], ids=["soft", "separable"])
def test_the_chain_draws_from_the_posterior_found_by_importance_sampling(noise):
    rng = np.random.default_rng(2)
    X, scales = rng.normal(size=(3, 14)), np.array([2.0, 2.0, 1.0])
    acted = np.array([1.0, -0.5, 0]) @ X + noise * rng.logistic(size=14) > 0
    problem = Problem.of([Block.shared(X[None], 1.0)], 1.0 * np.array([acted, ~acted]))
    from_prior = rng.normal(size=(400_000, 3)) * scales
    from_prior[:, :2] *= np.exp(rng.uniform(0, _MAX_SHARPNESS, (len(from_prior), 1)))
    weights = softmax(log_expit(from_prior @ (X * np.where(acted, 1, -1))).sum(axis=1))
    mode = first_mode(problem, scales, 0.0).z
    root = np.linalg.cholesky(covariance_of(problem.information(mode, 0.0), scales))
    target, levers = Target(problem, scales, 2, 0.0, False), 2 * np.eye(2)[None]
    drawn = run_chain(target, mode, root, levers, 5000, 60, rng)

    def summaries(z):
        return np.column_stack([np.arctan2(z[:, 1], z[:, 0]), np.log(np.hypot(*z.T[:2])), z[:, 2]])

    mean = weights @ summaries(from_prior)
    spread = np.sqrt(weights @ (summaries(from_prior) - mean) ** 2)
    assert (mean[1] > 4) == (noise == 0)
    assert (summaries(drawn).mean(axis=0) - mean) / spread == pytest.approx(0, abs=0.08)
    assert summaries(drawn).std(axis=0) == pytest.approx(spread, rel=0.08)


def test_leanings_follow_the_exact_posterior_of_earlier_steps_and_restart_with_each_episode():
    rng = np.random.default_rng(3)
    odds = rng.normal(0, 0.5, 60)
    acted = rng.random(60) < expit(odds + 1)
    taken, starts = 1.0 * np.array([acted, ~acted]), np.arange(60) % 40 == 0
    found = leanings(np.array([odds, 0 * odds]), taken, starts)
    gaps = np.linspace(-8, 8, 801)
    likelihoods = log_expit(np.where(acted, 1, -1) * (odds + gaps[:, None]))[:, :39].cumsum(axis=1)
    exact = gaps @ softmax(likelihoods - gaps[:, None] ** 2 / 4, axis=0)
    assert (found[0] - found[1])[1:40] / _LEANING_SCALE == pytest.approx(exact, abs=0.2)
    assert not found[:, starts].any()


def test_discounted_values_skip_what_is_unknown_and_decay_across_gaps():
    history = replace(History.from_moves(np.zeros((6, 1)), 2, 4), clock=np.array([0, 1, 3, 4, 0, 1]))
    values = np.array([[1.0], [np.nan], [10.0], [7.0], [5.0], [0.0]])
    assert discounted(history, values, 0.5)[:, 0] == pytest.approx(
        [0, 1, 1, (10 + 1 / 8) / (1 + 1 / 8), 0, 5]
    )


def test_a_gap_in_likelihood_counts_only_if_many_clusters_share_it():
    weights = weights_of(np.array([np.zeros(20), np.full(20, -0.5), np.append(np.zeros(19), -10)]))
    assert weights == pytest.approx(np.exp([0, -10, -2]))


def random_play(n_players=2, episode_length=30, **changes):
    moves = np.random.default_rng(4).integers(3, size=(120, n_players))
    return replace(History.from_moves(moves, 3, episode_length), **changes)


def with_moves(history, where, move):
    moves = history.moves.copy()
    moves[where] = move
    return replace(history, moves=moves)


def learned(learner, history, state, steps):
    return learner.learn(Training(history, state_named(state, {}), steps, steps), 0)


TRAIN = np.arange(100)
NUMBERS = np.random.default_rng(5).dirichlet(np.ones(3), 120)
SEVERAL = Player("p1", ("a", "b"), np.array([[0, 0], [1, 0], [1, 1]], bool))
REPEATED_GAMES = {
    "episodes": random_play(),
    "one episode": random_play(episode_length=None),
    "episodes of two steps": random_play(episode_length=2),
    "missing moves": with_moves(random_play(), NUMBERS[:, :2] < 0.1, MISSING),
    "gaps": random_play(clock=np.arange(120) ** 2),
    "actions seen only later": with_moves(random_play(), TRAIN, random_play().moves[TRAIN] % 2),
    "one situation": with_moves(random_play(), np.s_[:, 1], 0),
    "copying": with_moves(random_play(), np.s_[1:, 0], random_play().moves[:-1, 1]),
    "three players": random_play(3),
    "first mover": random_play(order=(0, 1)),
    "pooled": random_play(pooled=True, pool=np.where(NUMBERS[:, :1] < 0.1, np.nan, NUMBERS)),
}
OTHER_GAMES = {
    "history": (random_play(), "history"),
    "environment": (random_play(environment=NUMBERS[:, :1], environment_names=("x",)), "history"),
    "simultaneous": (random_play(players=(SEVERAL, random_play().players[1])), "history"),
    "given": (random_play(given=NUMBERS, independent=True), "given"),
    "rates": (replace(History.from_moves(random_play(3).moves % 2, 2), rates=NUMBERS), "rates"),
    "last mover": (random_play(order=(1, 0)), "beliefs"),
    "middle mover": (random_play(3, order=(1, 0, 2)), "history"),
}
CASES = [
    pytest.param(learner, history, "beliefs", id=f"{learner.__name__}, {name}")
    for name, history in REPEATED_GAMES.items()
    for learner in (Behaviours, Foresight)
] + [pytest.param(Behaviours, *case, id=name) for name, case in OTHER_GAMES.items()]


@pytest.mark.parametrize(("learner", "history", "state"), CASES)
def test_a_prediction_rests_only_on_the_training_and_on_earlier_moves(learner, history, state):
    fitted = learned(learner(), history, state, TRAIN)
    steps = fitted.training.states(0).steps
    step, n_moves = steps[-8], history.moves.max() + 1
    chances = fitted.probabilities(steps)
    assert np.isfinite(chances).all()
    assert history.players[0].simultaneous or chances.sum(axis=1) == pytest.approx(1)
    assert np.isfinite(fitted.draws(20, np.random.default_rng(0), 1e5)[:, fitted.identified]).all()
    assert fitted.probabilities(np.array([step, steps[3], step])) == pytest.approx(chances[[-8, 3, -8]])
    assert fitted.probabilities(np.array([step])) == pytest.approx(chances[[-8]])

    unknown = np.arange(len(history))[:, None] >= step + history.sees(0)
    altered = learned(
        learner(), with_moves(history, unknown, (history.moves[unknown] + 1) % n_moves), state, TRAIN
    )
    assert altered.probabilities(steps[:-7]) == pytest.approx(chances[:-7])


def test_the_pool_of_the_present_step_holds_only_earlier_movers():
    history = random_play(3, pooled=True, order=(1, 2, 0), pool=np.hstack([NUMBERS, NUMBERS[::-1]]))

    def at_last_step_with(shares):
        pool = np.vstack([history.pool[:-1], shares])
        return Controls(replace(history, pool=pool), 0, TRAIN).pool(0.5)[-1]

    assert at_last_step_with([1, 0, 0, 1, 0, 0]) == pytest.approx(at_last_step_with([0, 0, 1, 1, 0, 0]))
    assert at_last_step_with([1, 0, 0, 1, 0, 0]) != pytest.approx(at_last_step_with([1, 0, 0, 0, 0, 1]))


def test_given_states_may_be_constant_or_far_from_zero():
    def slopes(given):
        return EWA().fit(random_play(given=given, independent=True)).coef_

    plain = slopes(NUMBERS[:, :2])
    assert slopes(NUMBERS[:, :2] + 1.7e9) == pytest.approx(plain, abs=1e-3)
    with_constant = slopes(np.column_stack([NUMBERS[:, :2], np.full(120, 0.1)]))
    assert with_constant == pytest.approx(np.pad(plain, ((0, 0), (0, 1))), abs=1e-3)


@pytest.mark.parametrize("learner", [EWA, Foresight, Behaviours])
@pytest.mark.parametrize(
    ("history", "message"),
    [
        (History.from_moves([[0, 0], [1, 1]], 2), "Fewer than two steps"),
        (with_moves(random_play(), np.s_[:, 0], 1), "did the same in all 116 steps"),
        (with_moves(random_play(), np.s_[:, 1], MISSING), "follows known moves of all the others"),
    ],
    ids=["two steps", "constant play", "no known situation"],
)
def test_play_that_reveals_nothing_is_degenerate(learner, history, message):
    model = learner().fit(history)
    assert model.status_ == "degenerate"
    assert message in model.message_
    assert np.isnan(model.intercept_).all()


@pytest.mark.parametrize("learner", [EWA, Foresight, Behaviours])
def test_three_steps_give_finite_payoffs(learner):
    assert np.isfinite(learner().fit(History.from_moves([[0, 0], [1, 1], [0, 1]], 2)).coef_).all()


@pytest.mark.parametrize(
    ("kind", "behaviour"),
    [
        ("beliefs", "beliefs"),
        ("δ = 0.4", "experience"),
        ("look ahead, paid against current moves", "foresight"),
    ],
)
def test_the_average_favours_the_true_behaviour(kind, behaviour):
    game, _ = played(kind, np.random.default_rng(6))
    assert Behaviours().fit(game.history).behaviours_[behaviour] > 0.5


def test_a_long_history_is_thinned_without_losing_its_situations_or_its_cycles():
    history = History.from_moves(np.arange(200_000)[:, None] % [2, 3], 3)
    game = Game(history, "beliefs")
    steps = affordable_steps(Method(Behaviours), game, np.arange(len(history)))
    assert len(steps) == step_limit(game) == 100_000
    assert len(Training(history, state_named("beliefs", {}), steps, steps).states(0).situations) == 3
    assert history.moves[steps, 0].mean() == 0.5


def test_the_baselines_chances_are_smoothed_shares_of_the_training():
    history = History.from_moves(np.array([[0, 0, 0, 1, 0, 1, 1], [0] * 7]).T, 2)
    training = Training(history, state_named("beliefs", {}), np.arange(5), np.arange(5))
    frequent, last = (each().fit(training, [0])[0] for each in (MostFrequent, LastAction))
    usual, held_out = 3.5 / 5, np.array([5, 6])
    assert frequent.probabilities(held_out)[:, 0] == pytest.approx((3 + usual) / 5)
    assert last.probabilities(held_out)[:, 0] == pytest.approx([(2 + usual) / 4, (1 + usual) / 2])


def test_evidence_agrees_with_the_textbook_tests():
    means, leads = np.array([0.5, -2.0, 4.0]), np.random.default_rng(7).normal(0.2, 1, (12, 5))
    draws = means + norm.ppf(np.arange(1, 1000) / 1000)[:, None]
    assert p_values(means, draws) == pytest.approx(2 * norm.sf(abs(means)), rel=1e-3)
    by_t = ttest_1samp(leads.mean(axis=1), 0, alternative="greater").pvalue
    assert chance_of_lead(leads.ravel(), np.repeat(np.arange(12), 5)) == pytest.approx(by_t)
    assert discoveries([0.02, np.nan, 0.03, 0.06]).tolist() == [True, False, True, False]
