"""Firms that compete by the quantity they make."""

from dataclasses import dataclass

import numpy as np

from pie_dist.games.history import Player
from pie_dist.games.stage import StageGame, Terms, numbered, others
from pie_dist.settings import Several, Share


@dataclass(frozen=True)
class Cournot:
    """Each of n firms earns quantity × (1 − all firms' quantity − its own unit cost).

    The actions are evenly spaced quantities from 0 to 2 / (n + 1). Costs are uniform on
    [0, `cost_spread` / (n + 1)], which keeps the equilibrium, (1 + Σ costs) / (n + 1) − cost, among them.
    """

    players: Several = 2
    actions: Several = 5
    cost_spread: Share = 1.0

    @property
    def n_payoffs(self) -> int:
        return (self.players * self.actions) ** 2

    def draw_payoffs(self, rng: np.random.Generator) -> StageGame:
        costs = rng.uniform(0, self.cost_spread / (self.players + 1), self.players)
        unit = 2 / (self.players + 1) / (self.actions - 1)
        own = unit * np.arange(self.actions)
        rivals = unit * np.arange((self.players - 1) * (self.actions - 1) + 1)
        profits = [own * (1 - rivals[None, :, None] - own - cost) for cost in costs]
        quantities = tuple(f"q{k}" for k in range(self.actions))
        firms = tuple(Player(name, quantities) for name in numbered("p", self.players))
        return StageGame(firms, Terms.of(profits, others(self.players)[:, None]))
