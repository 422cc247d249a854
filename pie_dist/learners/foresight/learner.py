"""Payoffs of a player who looks ahead."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from pie_dist.errors import Inapplicable
from pie_dist.learners.rules.learner import Lapse, RuleLearner

if TYPE_CHECKING:
    from pie_dist.learners.rules.decision import Decision
    from pie_dist.learners.rules.rule import Rule

MAX_STATES = 256


@dataclass(eq=False)
class Foresight(RuleLearner):
    """A player who weighs what a move pays now against how the others will answer it.

        Q(s, a) = u(a, the others' moves) + β·E[V(a, the others' next moves) | s]        V(s) = log Σ_a exp Q(s, a)
        P(a | s) = (1 − η)·softmax(Q(s, ·) + controls)[a] + η / actions

    The state s is the last joint move, and the others are expected to answer it as they have done.

    Args:
        beta: the discount of the future. `None` fits it.
        paid_against: the others' `current` moves, as in a repeated game, or their `last`, as when players
            take turns. `None` weighs the two by held-out likelihood.
        lapse: η, the share of moves made at random. `None` fits it.

    Attributes:
        beta_: as used.
    """

    beta: Annotated[float, Field(ge=0, lt=1)] | None = None
    paid_against: Literal["current", "last"] | None = None
    lapse: Lapse = None

    quick_up_to = None
    _estimated = ("beta",)

    def rules(self, decision: "Decision") -> "list[Rule]":
        from pie_dist.learners.foresight.rule import LookAhead
        from pie_dist.learners.rules.rule import Range

        if not decision.repeated:
            raise Inapplicable(f"Looking ahead needs {decision.REPEATED}. Use ewa or logit.")
        if decision.n_payoffs > MAX_STATES:
            raise Inapplicable(
                f"Looking ahead plans for every joint move, and this game has over {MAX_STATES}. Use ewa or logit."
            )
        beta = Range.unless(self.beta, 0.8, 0.0, 0.98)
        return [LookAhead(beta, each) for each in ("current", "last") if self.paid_against in (None, each)]
