"""Regret matching, after Hart and Mas-Colell."""

from dataclasses import dataclass

import numpy as np

from pie_dist.arrays import Ints
from pie_dist.games.behaviours.choice import Stepwise
from pie_dist.games.stage import StageGame
from pie_dist.settings import Positive, Share


@dataclass(frozen=True, kw_only=True)
class RegretMatching(Stepwise):
    """A player who last played x switches to y with probability regret(x → y) / `inertia`, and else stays.

    The regret is what playing y whenever it played x would have added to its `true_alpha`-discounted mean
    payoff, or 0 if that is negative. Probabilities that add up to more than 1 are scaled down to it.
    """

    true_alpha: Share = 1.0
    inertia: Positive = 0.2

    def n_values(self, n_actions: tuple[int, ...], episodes: int) -> int:
        return episodes * len(n_actions) * max(n_actions) ** 2

    def play(self, game: StageGame, episodes: int, length: int, rng: np.random.Generator) -> Ints:
        from pie_dist.games.behaviours.kernels import play_by_regrets

        choice = self.softmax_choice(game, episodes, 1.0, rng)
        return play_by_regrets(game.terms, float(self.true_alpha), float(self.inertia), choice, length, rng)
