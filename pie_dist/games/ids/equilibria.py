"""Equilibria by regret minimisation."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pie_dist.arrays import Flags, Floats
from pie_dist.games.ids.game import SecurityGame, regret

SHRINKING = (1, 1 / 2, 1 / 5, 1 / 10, 1 / 100, 1 / 1000)
"""The multiples of a game's ε at which equilibria are sought."""
_RESTARTS = 30
_AIM = 0.9  # A descent nears its goal from above, so it aims below ε in order to pass it.


@dataclass(frozen=True, eq=False)
class Equilibrium:
    """The `rates` found for `epsilon`, and the largest `regret` of a player who is free to move."""

    epsilon: float
    rates: Floats
    regret: float

    @property
    def reached(self) -> bool:
        return self.regret <= self.epsilon


def equilibrium_path(
    game: SecurityGame, start: Floats, rng: np.random.Generator, fixed: Mapping[int, float] | None = None
) -> list[Equilibrium]:
    """An equilibrium for each ε of `SHRINKING`, each found from the one before, and the first from `start`.

    Players in `fixed` keep the given rate, and their regret does not count.
    """
    rates, free = np.array(start, dtype=float), np.ones(game.n_players, dtype=bool)
    for player, rate in (fixed or {}).items():
        rates[player], free[player] = rate, False
    path = []
    for share in SHRINKING:
        epsilon = share * game.epsilon
        rates = _settle(game, rates, free, epsilon, rng)
        path.append(Equilibrium(epsilon, rates, float(game.regrets(rates)[free].max(initial=0))))
    return path


def excess_regret(rates: Floats, game: SecurityGame, free: Flags, epsilon: float) -> tuple[float, Floats]:
    """Half the sum of the free players' squared regrets beyond ε, in units of ε, and its gradient."""
    factors = 1 - (1 - rates)[:, None] * game.transfer
    safety = factors.prod(axis=0)
    gaps = game.intercept + game.slope * (1 - safety)
    excess = np.maximum(regret(rates, gaps) / epsilon - 1, 0) * free
    by_gap = excess * (rates - (gaps < 0))
    through_children = (game.transfer / np.maximum(factors, 1e-300)) @ (by_gap * game.slope * safety)
    return float(excess @ excess / 2), (excess * gaps - through_children) / epsilon


def _settle(
    game: SecurityGame, start: Floats, free: Flags, epsilon: float, rng: np.random.Generator
) -> Floats:
    """Descend from `start`. At a local minimum, shake the players with regret and their parents."""
    from scipy.optimize import Bounds, minimize

    bounds = Bounds(np.where(free, 0, start), np.where(free, 1, start))
    best, least, rates = start, np.inf, start
    for restart in range(1, _RESTARTS + 1):
        found = minimize(
            excess_regret,
            rates,
            args=(game, free, _AIM * epsilon),
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            options={"maxiter": 1000, "ftol": 1e-7},
        )
        if found.fun < least:
            best, least = found.x, found.fun
        stuck = free & (game.regrets(best) > epsilon)
        if not stuck.any():
            break
        shaken = free & (stuck | game.transfer[:, stuck].any(axis=1))
        # Short jumps come first, so that the equilibrium found is a near one.
        rates = best + shaken * min(2 * restart / _RESTARTS, 1) * (rng.random(len(best)) - best)
    return best
