"""The paper's model of rate profiles."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pie_dist.arrays import Floats
from pie_dist.games.ids.game import RiskGame


@dataclass(frozen=True, eq=False)
class Mixture:
    """With probability `weight` a profile is uniform on the ε-equilibria, and otherwise on the rest.

    `log_pi` is the log of the equilibria's share of the cube. π itself can be too small for a float.
    """

    game: RiskGame
    weight: float
    log_pi: float

    @classmethod
    def fitted(cls, game: RiskGame, rates: Floats, rng: np.random.Generator) -> Self:
        """The weight is π̂ with half a profile added to each side, so that no profile is impossible."""
        from pie_dist.games.ids.sampling import Particles

        weight = (game.is_equilibrium(rates).sum() + 0.5) / (len(rates) + 1)
        return cls(game, float(weight), Particles(game, rng).log_share)

    @property
    def pi(self) -> float:
        return float(np.exp(self.log_pi))

    def log_densities(self, rates: Floats) -> Floats:
        """(profiles,). Their mean is KL(π̂ ‖ π) when `weight` is π̂, and 0 for a game that says nothing.

        A profile with gaps is judged on the regrets that can be computed, and those players' share of log π
        stands in for the volume that they exclude.
        """
        regrets = self.game.regrets(rates)
        log_pi = self.log_pi * np.isfinite(regrets).mean(axis=1)
        with np.errstate(divide="ignore"):
            outside = np.log1p(-self.weight) - np.log(-np.expm1(log_pi))
        densities = np.where((regrets > self.game.epsilon).any(axis=1), outside, np.log(self.weight) - log_pi)
        return np.where(log_pi < 0, densities, 0.0)
