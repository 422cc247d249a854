"""Experience-weighted attraction, after Camerer and Ho."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pie_dist.arrays import Ints
from pie_dist.games.behaviours.beliefs import BeliefBased
from pie_dist.games.stage import StageGame
from pie_dist.settings import NotNegative, Share


@dataclass(frozen=True, kw_only=True)
class ExperienceWeighted(BeliefBased):
    """Players count in full what they earned, and `true_delta` times what other actions would have paid.

        attraction[a] ← α·attraction[a] + (δ + (1 − δ)·[a was played])·payoff[a]        N ← α·N + 1

    They respond to attraction / N as `BeliefBased` players do to payoffs. At δ = 1 the two are the same, and
    δ = 0 is reinforcement.
    """

    response: Literal["best", "quantal"] = "quantal"
    precision: NotNegative = 5.0
    true_delta: Share = 0.5

    def play(self, game: StageGame, episodes: int, length: int, rng: np.random.Generator) -> Ints:
        from pie_dist.games.behaviours.kernels import play_by_attractions

        alpha, delta = float(self.true_alpha), float(self.true_delta)
        return play_by_attractions(game.terms, alpha, delta, self.choice(game, episodes, rng), length, rng)
