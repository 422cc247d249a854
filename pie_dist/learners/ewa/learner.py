"""Payoffs of a player who learns from experience."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from pie_dist.errors import Inapplicable
from pie_dist.learners.rules.learner import Lapse, RuleLearner
from pie_dist.settings import Share

if TYPE_CHECKING:
    from pie_dist.learners.rules.decision import Decision
    from pie_dist.learners.rules.rule import Rule


@dataclass(eq=False)
class EWA(RuleLearner):
    """Experience-weighted attraction (Camerer and Ho), with the payoff table `u` unknown.

        attraction[a] ← α·attraction[a] + (δ + (1 − δ)·[a was played])·u(a, situation)        N ← α·N + 1
        P(a) = (1 − η)·softmax(attraction / N + controls)[a] + η / actions

    Args:
        alpha: the discount of the past. `None` fits it.
        delta: the weight of what other actions would have paid: 1 is beliefs, and 0 is reinforcement. `None`
            fits it where the state is `beliefs`, and is 1 elsewhere.
        lapse: η, the share of moves made at random. `None` fits it.

    Attributes:
        alpha_, delta_: as used.
    """

    alpha: Share | None = None
    delta: Share | None = None
    lapse: Lapse = None

    quick_up_to = None
    _estimated = ("alpha", "delta")

    def rules(self, decision: "Decision") -> "list[Rule]":
        from pie_dist.learners.ewa.rule import Attraction
        from pie_dist.learners.rules.rule import Range

        if not decision.repeated and self.delta not in (None, 1):
            raise Inapplicable(f"A delta below 1 needs {decision.REPEATED}. Leave delta out.")
        alpha = Range.unless(self.alpha if decision.remembers else 0.0, 0.7, 0.0, 1.0)
        return [Attraction(alpha, Range.unless(self.delta if decision.repeated else 1.0, 0.8, 0.0, 1.0))]
