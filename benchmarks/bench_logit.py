"""Logit against scikit-learn's `LogisticRegression`, on the same objective and to the same accuracy."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import sparse
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression

from benchmarks.harness import Row, Timing, growth, measure, speed_up
from pie_dist import History, Logit, states
from pie_dist.games.behaviours.beliefs import BeliefBased
from pie_dist.games.families.linear import Linear
from pie_dist.games.families.matrix import Matrix
from pie_dist.games.simulation import Simulation
from pie_dist.learners.logit.design import typical_size

C = 100.0
ACCURACY = 1e-6
"""Both sides must come this close to the least objective, as a share of it."""
SIZES = [(3, 3, 200), (5, 5, 1000), (10, 10, 2000), (20, 10, 20_000), (2, 2, 1_000_000)]


def run(rng: np.random.Generator) -> Iterator[Row]:
    Logit().warm_up()
    for size in SIZES:
        yield from against_peer("×".join(f"{n:,}" for n in size), *linear_play(rng, *size))
    yield from against_peer("30,000 collinear, repeated states", *habitual_play(rng))
    yield from against_peer("5×5×1,000 beliefs", *responses_to_beliefs(rng))
    for players, actions, length in [(5, 5, 100_000), (50, 10, 5000)]:
        small, large = (
            measure(partial(Logit().fit, *linear_play(rng, players, actions, steps)))
            for steps in (length, 10 * length)
        )
        yield from growth(f"Logit, {players}×{actions}×{10 * length:,}", small, large)


def linear_play(rng, players, actions, length):
    history = Linear(players, actions, length, noise=0.1, held_out=1).generate(rng).history
    return history.given[:length], history.moves[:length, 0]


def habitual_play(rng):
    """Two players who mostly keep to their last move, in episodes of six steps."""
    moves = np.cumsum(rng.random((36_000, 2)) < 0.2, axis=0) % 3
    rows = states(History.from_moves(moves, 3, episode_length=6), 0, "history", alpha=0.5)
    return rows.X, moves[rows.steps, 0]


def responses_to_beliefs(rng):
    history = (
        Simulation(
            Matrix,
            BeliefBased,
            {"players": 5, "actions": 5, "episodes": 40, "held_out_episodes": 1, "noise": 0.1},
        )
        .generate(rng)
        .history
    )
    rows = states(history, 0, "beliefs")
    return rows.X, history.moves[rows.steps, 0]


def against_peer(name, X, y) -> Iterator[Row]:
    plain, fitted = (measure(partial(Logit(C, lapse).fit, X, y)) for lapse in (0.0, None))
    assert plain.result.status_ == fitted.result.status_ == "ok"
    constant = typical_size(X)
    extended = np.column_stack([X, np.full(len(X), constant)])
    ours = objective(extended, y, np.column_stack([plain.result.coef_, plain.result.intercept_ / constant]))
    if np.mean(X != 0) < 0.1:
        extended = sparse.csr_array(extended)
    solvers = ["lbfgs", "newton-cg"] + (["newton-cholesky"] if X.shape[1] <= 100 else [])
    peer = min((accurate_fit(solver, extended, y, ours) for solver in solvers), key=lambda each: each.seconds)
    against = f"`LogisticRegression`, {peer.result.solver}"
    yield speed_up(f"Logit without lapses, {name}", against, plain, peer, 2)
    yield speed_up(f"Logit with the lapse rate fitted, {name}", against, fitted, peer, 1)


def accurate_fit(solver, X, y, ours) -> Timing:
    """The peer's fit at the loosest tolerance that is accurate enough."""
    binary = y.max() == 1
    for tolerance in 10 ** -np.arange(3, 9, 0.5):
        # For two classes the peer has one vector, the difference of our two, so twice C is the same penalty.
        model = LogisticRegression(
            C=2 * C if binary else C, fit_intercept=False, solver=solver, tol=tolerance, max_iter=5000
        )
        with warnings.catch_warnings(action="ignore"):
            timing = measure(partial(model.fit, X, y), budget=0.1)
        theirs = objective(X, y, np.vstack([-model.coef_, model.coef_]) / 2 if binary else model.coef_)
        assert ours <= theirs * (1 + ACCURACY), "Logit stopped short of the optimum."
        if theirs <= ours * (1 + ACCURACY):
            return timing
    return Timing(np.inf, np.nan, model)


def objective(X, y, weights):
    return -log_softmax(X @ weights.T, axis=1)[np.arange(len(y)), y].sum() + (weights**2).sum() / (2 * C)
