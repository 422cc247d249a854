"""`ewa` at fixed α and δ against the faster of xlogit and statsmodels, which are given its columns ready-made.

Our time is the whole fit, from the history. It includes making the columns, and the rounds that settle the
payoffs' prior and the leanings. The peers have no prior, so the answers agree only as far as the data outweigh it.
"""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.linalg import qr
from scipy.special import log_softmax
from statsmodels.discrete.conditional_models import ConditionalLogit
from xlogit import MultinomialLogit

from benchmarks.harness import Row, Timing, growth, measure, speed_up
from benchmarks.players import played
from pie_dist import EWA
from pie_dist.learners.rules.likelihood import chances
from pie_dist.learners.rules.rounds import first_mode

ALPHA, DELTA = 0.9, 0.4
SIZES = [(2, 3, 5000), (3, 3, 50_000)]
AGREEMENT = 0.01
"""The most by which the two sides' chances may differ, on average."""
ACCURACY = 1e-3
"""In log-likelihood, as for our solver."""
MAX_STEPS_FOR_STATSMODELS = 5000
"""It loops over the steps in Python, and is far behind xlogit already."""


def run(rng: np.random.Generator) -> Iterator[Row]:
    EWA().warm_up()
    for size in SIZES:
        yield from against_peers("×".join(f"{n:,}" for n in size), play(rng, *size))
    small, large = (
        measure(partial(fit, play(rng, 3, 3, steps)), fresh_pages=True) for steps in (20_000, 200_000)
    )
    yield from growth("EWA, 3×3×200,000", small, large)


def play(rng, players, actions, length):
    """Precision is low enough for every action to be tried in every situation, so the peers' optimum is finite."""
    settings = {"players": players, "actions": actions, "true_alpha": ALPHA, "precision": 3}
    return played(f"δ = {DELTA}", rng, length // 25, **settings)[0].history


def fit(history):
    return EWA(alpha=ALPHA, delta=DELTA, lapse=0).fit(history, 0)


def against_peers(name, history) -> Iterator[Row]:
    ours = measure(partial(fit, history))
    assert ours.result.status_ == "ok"
    rule = ours.result._fitted.averages[0].leader
    X, taken = ready_made(rule.problem), rule.problem.taken.T
    peers = {"xlogit's `MultinomialLogit`": by_xlogit(X, taken)}
    if len(history) <= MAX_STEPS_FOR_STATSMODELS:
        peers["statsmodels' `ConditionalLogit`"] = by_statsmodels(X, taken)
    our_chances = rule.chances(rule.model.decision.steps).T
    gaps = [
        np.abs(np.exp(log_softmax(X @ each.result, axis=1)) - our_chances).mean() for each in peers.values()
    ]
    assert max(gaps) < AGREEMENT, "The answers differ."
    against = min(peers, key=lambda each: peers[each].seconds)
    note = f"{X.shape[-1]} columns; chances differ by {max(gaps):.4f}"
    note += "".join(f"; {peer} takes {each.seconds:.3g} s" for peer, each in peers.items() if peer != against)
    yield speed_up(f"EWA at fixed α and δ, {name}", against, ours, peers[against], 5, note)
    alone = measure(partial(first_mode, rule.problem, rule.scales, 0.0))
    assert np.abs(chances(rule.problem.scores(alone.result.z), 0.0).T - our_chances).mean() < AGREEMENT
    yield speed_up(f"Its solver alone, on ready-made columns, {name}", against, alone, peers[against], 5)


def ready_made(problem):
    """(steps, actions, columns): those of the last round of our fit, without any that the others make redundant."""
    n_actions, width, _ = problem.columns.shape
    X = (problem.columns.mT @ problem.loadings.reshape(n_actions, width, -1)).transpose(1, 0, 2)
    triangle, order = qr((X[:, 1:] - X[:, :1]).reshape(-1, X.shape[-1]), mode="economic", pivoting=True)[1:]
    sizes = np.abs(triangle.diagonal())
    return np.ascontiguousarray(X[..., np.sort(order[sizes > 1e-9 * sizes[0]])])


def by_xlogit(X, taken) -> Timing:
    steps, actions = np.indices(taken.shape).reshape(2, -1)
    long, y, names = X.reshape(taken.size, -1), taken.ravel(), [f"x{j}" for j in range(X.shape[-1])]

    def solve():
        model = MultinomialLogit()
        model.fit(long, y, names, actions, steps, verbose=0, tol_opts={"ftol": ACCURACY}, skip_std_errs=True)
        return model.coeff_

    return measure(solve)


def by_statsmodels(X, taken) -> Timing:
    steps, long, y = np.indices(taken.shape)[0].ravel(), X.reshape(taken.size, -1), taken.ravel()
    with warnings.catch_warnings(action="ignore"):
        return measure(lambda: ConditionalLogit(y, long, groups=steps).fit().params)
