import numpy as np
import pytest

from pie_dist import CBS, History, check_learner, states
from pie_dist.errors import Inapplicable
from pie_dist.games.families.linear import Linear
from pie_dist.learners.cbs.learner import rational_payoffs
from pie_dist.learners.mixing import effective_sample_size
from pie_dist.scoring.statistics import pcc, pcc_identified


def linear_play(players, actions, length, noise=0.0, seed=0):
    game = Linear(players, actions, length, noise).generate(np.random.default_rng(seed))
    return game.history.given[:length], game.history.moves[:length, 0], game.truth.coef[0]


def are_rational(coef, X, Y, epsilon):
    """Whether (…, actions, features) payoffs lie in the box, and each action taken ε-beats each other."""
    payoffs = X @ np.swapaxes(coef, -1, -2)
    least_taken = np.where(Y, payoffs, np.inf).min(axis=-1)
    best_left = np.where(Y, -np.inf, payoffs).max(axis=-1)
    return (epsilon * best_left <= least_taken).all() and coef.min() >= 0 and coef.max() <= 1


@pytest.mark.parametrize("player", [0, 1])
def test_pie_example_4(player):
    low, medium, high = range(3)
    history = History.from_moves([[medium, low], [high, medium]], 3)
    rows = states(history, player, "beliefs", alpha=0.9)
    normals = rational_payoffs(rows.X, rows.choices, epsilon=0.8).normals[:-6]
    # Each player has met one situation, so its payoffs are those of its three actions there.
    seen, expected = [(low, [[0.8, 0, -1], [0, 0.8, -1]]), (medium, [[0.8, -1, 0], [0, -1, 0.8]])][player]
    assert rows.situations[:, 1 - player].tolist() == [seen]
    assert normals.tolist() == expected


@pytest.mark.parametrize(("noise", "epsilon"), [(0.0, 1.0), (0.0, 1 - 1e-12), (0.3, 0.999), (0.3, 0.5)])
def test_pie_proposition_3_the_centroid_is_a_solution(noise, epsilon):
    X, y, _ = linear_play(3, 3, 300, noise)
    model, Y = CBS(epsilon, random_state=0).fit(X, y), np.eye(3, dtype=bool)[y]
    assert model.status_ == "ok"
    assert model.samples_.shape == (4, 250, 3, 9)
    assert are_rational(model.samples_, X, Y, epsilon)
    assert are_rational(model.coef_, X, Y, epsilon)
    assert model.ess_ >= 400
    assert model.r_hat_ <= 1.05
    assert model.diagnostics_ == {"ess": model.ess_, "r_hat": model.r_hat_}


def test_two_opposite_choices_leave_two_triangles():
    model = CBS(epsilon=1, ess=10_000, random_state=0).fit(np.eye(2), [0, 1])
    assert model.coef_ == pytest.approx(np.array([[2, 1], [1, 2]]) / 3, abs=0.01)


@pytest.mark.parametrize(("noise", "epsilon"), [(0.2, 0.9), (0.0, 1.0)])
def test_it_matches_hopsy_within_monte_carlo_error(noise, epsilon):
    hopsy = pytest.importorskip("hopsy")
    X, y, _ = linear_play(2, 3, 40, noise, seed=1)
    normals = [
        np.outer(epsilon * np.eye(3)[other] - np.eye(3)[taken], state).ravel()
        for state, taken in zip(X, y, strict=True)
        for other in {0, 1, 2} - {taken}
    ]
    problem = hopsy.add_box_constraints(
        hopsy.Problem(np.array(normals), np.zeros(len(normals))), 0, 1, simplify=False
    )
    problem = hopsy.round(problem, simplify=False)
    chain = hopsy.MarkovChain(problem, hopsy.UniformCoordinateHitAndRunProposal, np.zeros(18))
    theirs = hopsy.sample(chain, hopsy.RandomNumberGenerator(0), n_samples=8000, thinning=150)[1]
    ours = CBS(epsilon, ess=4000, random_state=0).fit(X, y).samples_.reshape(4, -1, 18)
    for power in (1, 2):
        first, second = ours**power, theirs**power
        variance = sum(each.var(axis=(0, 1)) / effective_sample_size(each) for each in (first, second))
        assert (np.abs(first.mean(axis=(0, 1)) - second.mean(axis=(0, 1))) < 4 * np.sqrt(variance)).all()


def test_it_recovers_payoffs_from_noise_free_play():
    plays = [linear_play(3, 3, 1000, seed=seed) for seed in range(20)]
    fits = [(CBS(random_state=0).fit(X, y).coef_, true) for X, y, true in plays if len(set(y)) == 3]
    assert np.median([pcc(true, coef) for coef, true in fits]) >= 0.7
    assert np.median([pcc_identified(true, coef) for coef, true in fits]) >= 0.95


def test_each_simultaneous_action_taken_beats_inaction_which_beats_each_left():
    rng = np.random.default_rng(2)
    X = rng.random((200, 3))
    Y = X.mean(axis=1, keepdims=True) < X
    model = CBS(epsilon=1, random_state=0).fit(X, Y)
    payoffs = X @ model.samples_.mT + model.intercept_samples_[..., None, :]
    assert ((payoffs > 0) == Y).all()
    assert model.score(X, Y) > 0.9


def test_an_empty_interior_gives_a_reason_and_no_numbers():
    model = CBS(epsilon=1, random_state=0).fit(*linear_play(3, 3, 100)[:2])
    model.fit(*linear_play(3, 3, 300, noise=0.3)[:2])
    assert model.status_ == "degenerate"
    assert "no interior" in model.message_
    assert np.isnan([model.ess_, model.r_hat_, *model.coef_.ravel()]).all()
    assert model.samples_.shape == (4, 0, 3, 9)


def test_an_action_never_played_has_no_samples():
    model = CBS(random_state=0).fit(np.eye(2), [[1, 0, 0], [0, 0, 1]])
    assert model.status_ == "degenerate"
    assert np.isnan(model.samples_).any(axis=(0, 1, 3)).tolist() == [False, True, False]


def test_states_of_zeros_and_repeats_add_no_constraint():
    X, y, _ = linear_play(2, 2, 50)
    padded = CBS(random_state=0).fit(np.vstack([X, X, 0 * X]), np.tile(y, 3))
    assert np.array_equal(padded.samples_, CBS(random_state=0).fit(X, y).samples_)


def test_running_out_of_work_is_unconverged():
    model = CBS(max_work=1e6, random_state=0).fit(*linear_play(4, 4, 300, noise=0.1)[:2])
    assert model.status_ == "unconverged"
    assert model.ess_ < 400
    assert "max_work" in model.message_


@pytest.mark.parametrize(
    ("learner", "X", "reason"),
    [
        (CBS(), np.ones((10, 300)), "600 numbers; the limit is 512"),
        (CBS(), np.arange(1.0, 50_001)[:, None] + np.zeros(250), "50,000 constraints"),
        (CBS(ess=10**8), np.ones((10, 2)), "Lower ess"),
        (CBS(), -np.ones((10, 2)), r"X\[0, 0\] is -1"),
    ],
)
def test_what_it_cannot_sample_is_refused(learner, X, reason):
    with pytest.raises(Inapplicable, match=reason):
        learner.fit(X, np.arange(len(X)) % 2)


def test_it_keeps_the_learner_contract():
    check_learner(CBS())
