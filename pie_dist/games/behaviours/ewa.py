"""Experience-weighted attraction, after Camerer and Ho."""

from dataclasses import dataclass
from typing import Literal

from pie_dist.games.behaviours.beliefs import BeliefBased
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

    @property
    def _delta(self) -> float:
        return float(self.true_delta)
