"""Equilibria by regret minimisation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pie_dist.arrays import Flags, Floats
from pie_dist.games.ids.continuation import Curve
from pie_dist.games.ids.game import RiskGame, regret

SHRINKING = (1, 1 / 2, 1 / 5, 1 / 10, 1 / 100, 1 / 1000)
"""The multiples of a game's ε at which equilibria are sought."""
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
    game: RiskGame, start: Floats, fixed: Mapping[int, float] | None = None
) -> list[Equilibrium]:
    """An equilibrium for each ε of `SHRINKING`, each found from the one before, and the first from `start`.

    Where descent stalls at a local minimum there is no equilibrium nearby, and a `Curve` leads on to one.
    Players in `fixed` keep the given rate, and their regret does not count.
    """
    rates, free = np.array(start, dtype=float), np.ones(game.n_players, dtype=bool)
    for player, rate in (fixed or {}).items():
        rates[player], free[player] = rate, False

    def worst(profile: Floats) -> float:
        return float(game.regrets(profile)[free].max(initial=0))

    path, curve = [], None
    for epsilon in (share * game.epsilon for share in SHRINKING):
        if worst(rates) > epsilon:
            rates = min(rates, _descend(game, rates, free, epsilon), key=worst)
        if worst(rates) > epsilon:
            curve = curve or Curve(game, np.where(free, rates.clip(0.01, 0.99), rates), free).follow()
            rates = next((profile for profile in curve if worst(profile) <= epsilon), rates)
        path.append(Equilibrium(epsilon, rates, worst(rates)))
    return path


def excess_regret(rates: Floats, game: RiskGame, free: Flags, epsilon: float) -> tuple[float, Floats]:
    """Half the sum of the free players' squared regrets beyond ε, in units of ε, and its gradient."""
    factors = 1 - (1 - rates)[:, None] * game.transfer
    safety = factors.prod(axis=0)
    gaps = game.intercept + game.slope * (1 - safety)
    excess = np.maximum(regret(rates, gaps) / epsilon - 1, 0) * free
    by_gap = excess * (rates - (gaps < 0))
    through_children = (game.transfer / np.maximum(factors, 1e-300)) @ (by_gap * game.slope * safety)
    return float(excess @ excess / 2), (excess * gaps - through_children) / epsilon


def _descend(game: RiskGame, start: Floats, free: Flags, epsilon: float) -> Floats:
    from scipy.optimize import Bounds, minimize

    # With rates in units of about ε the curvature is about 1, so the first step is no leap to a far corner.
    unit = 2.0 ** np.floor(np.log2(epsilon))
    bounds = Bounds(np.where(free, 0, start) / unit, np.where(free, 1, start) / unit)

    def loss(point: Floats) -> tuple[float, Floats]:
        value, gradient = excess_regret(point * unit, game, free, _AIM * epsilon)
        return value, gradient * unit

    options: Any = {"maxiter": 1000, "ftol": 1e-11}
    return minimize(loss, start / unit, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x * unit
