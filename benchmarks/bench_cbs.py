"""CBS against hopsy's coordinate hit-and-run, in effective samples a second with rounding included."""

import time
from collections.abc import Iterator
from functools import partial

import hopsy
import numpy as np

from benchmarks.harness import Row, measure
from pie_dist import CBS
from pie_dist.games.families.linear import Linear
from pie_dist.learners.cbs.hit_and_run import Sample
from pie_dist.learners.cbs.learner import rational_payoffs

ESS, CHAINS = 400, 4
GAMES = [
    (3, 200, 0.0, 0.9),
    (3, 1000, 0.3, 0.9),
    (3, 200, 0.0, 1.0),
    (4, 300, 0.1, 0.9),
]


def run(rng: np.random.Generator) -> Iterator[Row]:
    CBS().warm_up()
    for size, length, noise, epsilon in GAMES:
        history = Linear(size, size, length, noise, held_out=1).generate(rng).history
        X, y = history.given[:length], history.moves[:length, 0]
        seed = int(rng.integers(2**31))
        ours = measure(partial(CBS(epsilon, ESS, CHAINS, random_state=seed).fit, X, y))
        model = ours.result
        polytope = rational_payoffs(X, y[:, None] == model.classes_, epsilon)
        peer = measure(partial(sample_with_hopsy, polytope, seed), budget=0)
        theirs, sampling_seconds = peer.result

        error = model.samples_.std(axis=(0, 1)).ravel() * np.sqrt(1 / model.ess_ + 1 / theirs.ess)
        assert model.status_ == "ok"
        assert (np.abs(theirs.draws.mean(axis=(0, 1)) - model.coef_.ravel()) < 5 * error).all()
        rate = model.ess_ / ours.seconds
        yield Row(
            f"CBS, effective samples a second, {size}×{size}×{length:,}, noise {noise:g}, ε = {epsilon:g}",
            "hopsy, with its rounding",
            rate / (theirs.ess / peer.seconds),
            3,
            ours,
            peer,
            f"{rate:,.0f} a second; {rate / (theirs.ess / sampling_seconds):.2g}× hopsy's sampling alone",
        )


def sample_with_hopsy(polytope, seed):
    """Draws of the same effective size as ours, and the seconds that the sampling alone took."""
    # Removing redundant constraints first takes hopsy far longer than it saves.
    problem = hopsy.round(hopsy.Problem(polytope.normals, polytope.bounds), simplify=False)
    size = polytope.normals.shape[1]
    proposal = hopsy.UniformCoordinateHitAndRunProposal
    chains = [hopsy.MarkovChain(problem, proposal, np.zeros(size)) for _ in range(CHAINS)]
    rngs = [hopsy.RandomNumberGenerator(seed, chain) for chain in range(CHAINS)]
    batches, seconds = [], 0.0
    while True:
        start = time.process_time()
        batches.append(hopsy.sample(chains, rngs, n_samples=100, thinning=4 * size)[1])
        seconds += time.process_time() - start
        draws = np.concatenate(batches, axis=1)
        sample = Sample.of(draws[:, draws.shape[1] // 10 :])
        if sample.is_enough(ESS):
            return sample, seconds
