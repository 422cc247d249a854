"""Uniform draws from a game's ε-equilibria, and π, their share of all profiles.

In the compiled loops `x` is (players, profiles), and Δ_i = a[i] + b[i]·r_i.
"""

import math
from collections.abc import Mapping

import numpy as np

from pie_dist.arrays import Flags, Floats, Ints, kernel
from pie_dist.games.ids.game import RiskGame

PARTICLES = 1000
_SWEEPS_A_LEVEL = 3
_SWEEPS_A_DRAW = 40
_MAX_REJECTIONS = 200
_PARTICLES_FOR_MEANS = 20_000
_MIN_PARTICLES = 200
_MAX_WORK = 25_000_000
_MAX_LEVELS_A_PLAYER = 40

Edges = tuple[Ints, Ints, Ints, Floats]
"""`starts`, `sources`, `targets` and `q`. The edges into player i are those at `starts[i]:starts[i + 1]`."""


class Particles:
    """Profiles spread uniformly over the ε-equilibria, by subset simulation (Au and Beck).

    They start uniform on the cube. At each level the half with the largest regret is replaced by copies of
    the rest, and Gibbs sweeps spread them out again. The shares that survive multiply to π, so the work grows
    with −log π and not with 1/π. Players in `fixed` keep the given rate whatever their regret.

    Attributes:
        log_share: the estimate of log π, or −∞ if no ε-equilibrium was reached.
    """

    def __init__(
        self,
        game: RiskGame,
        rng: np.random.Generator,
        count: int = PARTICLES,
        fixed: Mapping[int, float] | None = None,
    ) -> None:
        self._rng, self._epsilon = rng, float(game.epsilon)
        self._rates = rng.random((game.n_players, count))
        self._free = np.ones(game.n_players, dtype=bool)
        for player, rate in (fixed or {}).items():
            self._rates[player], self._free[player] = rate, False
        targets, sources = map(np.ascontiguousarray, np.nonzero(game.transfer.T))
        starts = np.searchsorted(targets, np.arange(game.n_players + 1))
        edges = starts, sources, targets, game.transfer[sources, targets].astype(float)
        self._game = np.where(self._free, game.intercept, 0.0), np.where(self._free, game.slope, 0.0), edges
        self.log_share = self._descend()

    def draw(self, n_profiles: int) -> Floats:
        """(profiles, players). Each particle is a Gibbs chain, and they take turns."""
        batches = []
        for _ in range(math.ceil(n_profiles / self._rates.shape[1])):
            self._move(self._epsilon, _SWEEPS_A_DRAW)
            batches.append(self._rates.T[self._rng.permutation(self._rates.shape[1])])
        return np.concatenate(batches)[:n_profiles]

    def _descend(self) -> float:
        log_share, (n_players, count) = 0.0, self._rates.shape
        for _ in range(_MAX_LEVELS_A_PLAYER * n_players):
            worst = np.zeros(count)
            _worst_regrets(self._rates, *self._game, worst)
            # Taking the level from a particle that is dropped keeps the estimate unbiased.
            level = max(float(np.partition(worst, count // 2)[count // 2]), self._epsilon)
            kept = np.flatnonzero(worst < level if level > self._epsilon else worst <= level)
            if not len(kept):
                break
            log_share += math.log(len(kept) / count)
            self._rates = self._rates.take(np.resize(self._rng.permutation(kept), count), axis=1)
            if level == self._epsilon:
                return log_share
            self._move(level, _SWEEPS_A_LEVEL)
        return -np.inf

    def _move(self, level: float, sweeps: int) -> None:
        for _ in range(sweeps):
            uniforms = self._rng.random(self._rates.shape)
            _gibbs_sweep(self._rates, *self._game, self._free, level, uniforms)


def draw_mixture(game: RiskGame, n_profiles: int, noise: float, rng: np.random.Generator) -> Floats:
    """Profiles uniform on the ε-equilibria or, with probability `noise`, on the rest of the cube."""
    rates = Particles(game, rng, _affordable(game, n_profiles)).draw(n_profiles)
    pending = np.flatnonzero(rng.random(n_profiles) < noise)
    # The limit matters only where nearly every profile is an equilibrium, and there is no rest to draw from.
    for _ in range(_MAX_REJECTIONS):
        if not len(pending):
            break
        rates[pending] = rng.random((len(pending), game.n_players))
        pending = pending[game.is_equilibrium(rates[pending])]
    return rates


def repeated_mean_rates(
    game: RiskGame, rng: np.random.Generator, repeats: int, fixed: Mapping[int, float] | None = None
) -> Floats:
    """(repeats, players): independent estimates of the mean over all ε-equilibria, with `fixed` rates held.

    The particles of one run share ancestors, so only separate runs show the error of sampling.
    """
    count = max(_affordable(game, _PARTICLES_FOR_MEANS) // repeats, _MIN_PARTICLES)
    return np.array([Particles(game, rng, count, fixed).draw(count).mean(axis=0) for _ in range(repeats)])


def _affordable(game: RiskGame, wanted: int) -> int:
    """Chains cross slowly between distant equilibria, so each draw gets its own particle while it can."""
    return max(min(wanted, _MAX_WORK // game.n_players**2), PARTICLES)


@kernel
def _safety(x: Floats, edges: Edges, i: int, skip: int, out: Floats) -> None:
    """1 − r_i, without the edge `skip`, or with all edges if that is −1."""
    starts, sources, _, q = edges
    for t in range(len(out)):
        out[t] = 1.0
    for edge in range(starts[i], starts[i + 1]):
        if edge != skip:
            rate, chance = x[sources[edge]], q[edge]
            for t in range(len(out)):
                out[t] *= 1 - (1 - rate[t]) * chance


@kernel
def _worst_regrets(x: Floats, a: Floats, b: Floats, edges: Edges, worst: Floats) -> None:
    """Raise `worst` to each profile's largest regret."""
    safety = np.empty(len(worst))
    for i in range(len(a)):
        _safety(x, edges, i, -1, safety)
        for t in range(len(worst)):
            gap = a[i] + b[i] * (1 - safety[t])
            worst[t] = max(worst[t], max(x[i, t] * gap, (x[i, t] - 1) * gap))


@kernel
def _gibbs_sweep(
    x: Floats, a: Floats, b: Floats, edges: Edges, free: Flags, epsilon: float, uniforms: Floats
) -> None:
    """Redraw each `free` rate on the interval that keeps its own and its children's regrets within ε."""
    (_, sources, targets, q), n_profiles = edges, x.shape[1]
    safety, low, high = np.empty(n_profiles), np.empty(n_profiles), np.empty(n_profiles)
    for j in range(len(a)):
        if not free[j]:
            continue
        _safety(x, edges, j, -1, safety)
        for t in range(n_profiles):
            gap = a[j] + b[j] * (1 - safety[t])
            low[t] = 1 - epsilon / max(-gap, epsilon)
            high[t] = epsilon / max(gap, epsilon)
        for edge in range(len(q)):
            i = targets[edge]
            if sources[edge] != j or b[i] == 0:
                continue
            _safety(x, edges, i, edge, safety)
            child, intercept, slope, chance = x[i], a[i], b[i], q[edge]
            for t in range(n_profiles):
                # Δ_i is linear in x_j, and must stay between −ε/(1 − x_i) and ε/x_i.
                at_one = intercept + slope * (1 - safety[t])
                step = 1 / (slope * safety[t] * chance)
                first = 1 - (epsilon / child[t] - at_one) * step
                second = 1 + (epsilon / (1 - child[t]) + at_one) * step
                low[t] = max(low[t], min(first, second))
                high[t] = min(high[t], max(first, second))
        for t in range(n_profiles):
            if low[t] < high[t]:  # Rounding can close an interval that holds a single point.
                x[j, t] = low[t] + uniforms[j, t] * (high[t] - low[t])
