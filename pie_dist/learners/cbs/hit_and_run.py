"""Uniform draws from a polytope, by coordinate hit-and-run on exact chords.

Half of the steps go to a uniform point of the chord. The others go to the mirror image of the present point,
which also keeps the uniform distribution, and travels further.

Many constraints never end a chord, so the walk heeds only those it has *watched*. Each draw is then checked
against them all. One that breaks a constraint is rejected, as by Metropolis and Hastings, which keeps the
distribution exact, and that constraint is watched from then on.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pie_dist.arrays import Floats, Ints, kernel
from pie_dist.learners.cbs.polytope import Rounding, whitening
from pie_dist.learners.mixing import effective_sample_size, r_hat

MAX_R_HAT = 1.05
_WARM_UP_DRAWS, _WARM_ESS = 100, 50
_STEP_OVERHEAD = 200
"""A step takes as long as this many more visits to a constraint would."""
_SINGLE_PRECISION_MARGIN = 1e-4
"""Draws move this share of the way to the centre, so that none is outside by a rounding error."""
Singles = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Sample:
    """(chains, draws, dimensions), with the worst diagnostics of any dimension."""

    draws: Floats
    ess: float
    r_hat: float

    @classmethod
    def of(cls, draws: Floats) -> "Sample":
        return cls(draws, float(effective_sample_size(draws).min()), float(r_hat(draws).max()))

    def is_enough(self, ess: int) -> bool:
        return self.ess >= ess and self.r_hat <= MAX_R_HAT


def draws_for(ess: int, n_chains: int) -> int:
    """The draws that each chain keeps: an even number, and together 2.5 for each effective sample."""
    return 2 * max(math.ceil(1.25 * ess / n_chains), 50)


def sample_uniformly(
    rounding: Rounding, n_chains: int, ess: int, max_work: float, rng: np.random.Generator
) -> Sample:
    """Draws with `ess` effective samples in each dimension, or fewer if `max_work` runs out first."""
    chains, n_draws, sweeps = _Chains(rounding, n_chains, max_work, rng), draws_for(ess, n_chains), 1
    while True:
        trial = chains.run(_WARM_UP_DRAWS, sweeps)
        if np.mean(np.diff(trial[..., 0]) == 0) > 0.6 and chains.n_watched < len(chains.order):
            # Where most constraints bind, rejections cost more than watching them all.
            chains.n_watched = len(chains.order)
            continue
        is_warm = effective_sample_size(chains.original(trial)).min() >= _WARM_ESS
        chains.reshape(trial)
        if is_warm or not chains.can_afford(_WARM_UP_DRAWS + n_draws, 2 * sweeps):
            break
        sweeps *= 2
    sample = Sample.of(chains.original(chains.run(n_draws, sweeps)))
    # Doubling the run and its thinning together keeps the number of draws, and so the memory, fixed.
    while not sample.is_enough(ess) and chains.can_afford(n_draws // 2, 2 * sweeps):
        sweeps *= 2
        later = chains.original(chains.run(n_draws // 2, sweeps))
        sample = Sample.of(np.concatenate([sample.draws[:, 1::2], later], axis=1))
    return sample


class _Chains:
    """Points that walk in a round body. The first `n_watched` constraints in `order` are watched."""

    def __init__(self, rounding: Rounding, n_chains: int, max_work: float, rng: np.random.Generator) -> None:
        self.rounding, self.work_left, self.rng = rounding, max_work, rng
        n_constraints, n_dimensions = rounding.normals.shape
        self.points = np.zeros((n_chains, n_dimensions))
        nearest = np.argsort(-np.einsum("ij,ij->i", rounding.normals, rounding.normals))
        self.order, self.n_watched = nearest, min(3 * n_dimensions, n_constraints)
        self._lay_out(np.eye(n_dimensions))

    def run(self, n_draws: int, sweeps: int) -> Floats:
        """(chains, draws, dimensions) in the body's coordinates, `sweeps` over all dimensions apart."""
        draws = np.empty((len(self.points), n_draws, self.points.shape[1]))
        for point, out in zip(self.points, draws, strict=True):
            self.n_watched = _walk(self.columns, self.order, self.n_watched, point, sweeps, self.rng, out)
        self.work_left -= self._cost(n_draws, sweeps)
        return draws

    def original(self, draws: Floats) -> Floats:
        return self.rounding.centre + draws @ ((1 - _SINGLE_PRECISION_MARGIN) * self.axes.T)

    def can_afford(self, n_draws: int, sweeps: int) -> bool:
        return self._cost(n_draws, sweeps) <= self.work_left

    def reshape(self, draws: Floats) -> None:
        """Change coordinates to make `draws` uncorrelated, as far as their number can be trusted."""
        n_dimensions = draws.shape[2]
        covariance = np.atleast_2d(np.cov(draws.reshape(-1, n_dimensions), rowvar=False))
        doubt = n_dimensions / (n_dimensions + 2 * np.median(effective_sample_size(draws)))
        shrunk = (1 - doubt) * covariance + doubt * np.diag(np.diag(covariance))
        change = whitening(np.linalg.inv(shrunk))
        self.points = np.ascontiguousarray(np.linalg.solve(change, self.points.T).T)
        self._lay_out(self.shape @ change)

    def _lay_out(self, shape: Floats) -> None:
        self.shape, self.axes = shape, self.rounding.axes @ shape
        columns = (self.rounding.normals @ shape).T.astype(np.float32)
        watched = np.zeros(len(self.order), dtype=bool)
        # A facet at both ends of each axis keeps every chord finite.
        watched[np.concatenate([self.order[: self.n_watched], columns.argmin(1), columns.argmax(1)])] = True
        self.order, self.n_watched = np.argsort(~watched, kind="stable"), int(watched.sum())
        self.columns = np.ascontiguousarray(columns[:, self.order])

    def _cost(self, n_draws: int, sweeps: int) -> int:
        return self.points.size * n_draws * (sweeps * (self.n_watched + _STEP_OVERHEAD) + len(self.order))


@kernel
def _walk(
    columns: Singles,
    order: Ints,
    n_watched: int,
    point: Floats,
    sweeps: int,
    rng: np.random.Generator,
    out: Floats,
) -> int:
    """Move `point` in `{y : y · columns ≤ 1}`, fill `out` with draws, and return the new `n_watched`."""
    n_dimensions, n_constraints = columns.shape
    slack, proposal = np.empty(n_constraints, np.float32), np.empty(n_dimensions)
    _fill_slack(columns, point, slack)
    for draw in range(len(out)):
        for j in range(n_dimensions):
            proposal[j] = point[j]
        # Sweeping either way with equal chance makes the proposal reversible.
        backwards = rng.random() < 0.5
        move, moved = np.float32(0), 0
        for step in range(sweeps * n_dimensions):
            j = n_dimensions - 1 - step % n_dimensions if backwards else step % n_dimensions
            low, high = _chord(slack[:n_watched], move, columns[moved], columns[j])
            along = 2 * rng.random()
            move, moved = np.float32(low + (high - low) * along if along < 1 else low + high), j
            proposal[j] += move
        _fill_slack(columns, proposal, slack)
        inside = True
        for c in range(n_constraints):
            inside &= slack[c] > 0
        if inside:
            for j in range(n_dimensions):
                point[j] = proposal[j]
        else:
            n_watched = _watch_broken(columns, order, n_watched, slack)
            _fill_slack(columns, point, slack)
        for j in range(n_dimensions):
            out[draw, j] = point[j]
    return n_watched


@kernel
def _chord(
    slack: Singles, last_move: np.float32, last_column: Singles, column: Singles
) -> tuple[float, float]:
    """Bring `slack` up to date with the last move, and find how far back and forth the next may go.

    Comparing a float's bits as integers vectorises where comparing floats does not: the greatest signed
    integer is the greatest positive float, and the greatest unsigned one is the most negative.
    """
    ahead, behind = np.int32(0), np.uint32(0)
    for c in range(len(slack)):
        room = slack[c] - last_move * last_column[c]
        slack[c] = room = room if room > np.float32(1e-12) else np.float32(1e-12)
        nearness = np.float32(column[c] / room)
        ahead, behind = max(ahead, nearness.view(np.int32)), max(behind, nearness.view(np.uint32))
    return 1 / float(np.uint32(behind).view(np.float32)), 1 / float(np.int32(ahead).view(np.float32))


@kernel
def _watch_broken(columns: Singles, order: Ints, n_watched: int, slack: Singles) -> int:
    for c in range(n_watched, len(slack)):
        if slack[c] <= 0:
            order[c], order[n_watched] = order[n_watched], order[c]
            for j in range(len(columns)):
                columns[j, c], columns[j, n_watched] = columns[j, n_watched], columns[j, c]
            n_watched += 1
    return n_watched


@kernel
def _fill_slack(columns: Singles, point: Floats, slack: Singles) -> None:
    for c in range(len(slack)):
        slack[c] = 1.0
    for j in range(len(point)):
        coordinate = np.float32(point[j])
        for c in range(len(slack)):
            slack[c] -= coordinate * columns[j, c]
