"""The learner behind `infer`'s findings: an average over the ways in which players may behave."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import chi2_contingency

from pie_dist.learners.ewa.rule import Attraction
from pie_dist.learners.foresight.learner import Foresight
from pie_dist.learners.rules.decision import Decision
from pie_dist.learners.rules.learner import Lapse, RuleLearner
from pie_dist.learners.rules.rule import Range, Rule
from pie_dist.settings import Share

NAME = "behaviours"
MAX_PAYOFFS_WITH_EXPERIENCE = 200
MAX_PAYOFFS_WITH_FORESIGHT = 32
# Each stretch of memory is a rule of its own, so that the data cannot pick the one that flatters chance.
_MEMORIES = (Range(0.0, 0.0, 0.0), Range(0.5, 0.2, 0.7), Range(0.9, 0.7, 1.0))
_BELIEFS, _EXPERIENCE = Range(1.0, 1.0, 1.0), Range(0.4, 0.0, 0.9)
_ANSWER_LEVEL = 0.01


@dataclass(eq=False)
class Behaviours(RuleLearner):
    """The rules of `ewa` and `foresight` that apply, weighed by held-out likelihood. `alpha` fixes the memory."""

    alpha: Share | None = None
    lapse: Lapse = None

    def rules(self, decision: Decision) -> list[Rule]:
        if not decision.remembers:
            return [Attraction(_MEMORIES[0], _BELIEFS)]
        memories = dict.fromkeys(Range.unless(self.alpha, *each) for each in _MEMORIES)
        rules: list[Rule] = [Attraction(each, _BELIEFS) for each in memories]
        if decision.repeated and decision.n_payoffs <= MAX_PAYOFFS_WITH_EXPERIENCE:
            rules.append(Attraction(Range.unless(self.alpha, 0.8, 0.0, 1.0), _EXPERIENCE))
        if self.alpha is None and _may_look_ahead(decision):
            rules += Foresight().rules(decision)
        return rules


def _may_look_ahead(decision: Decision) -> bool:
    """Only a player whose partners stay, and answer its moves, has anything to look ahead to."""
    history, steps = decision.history, decision.steps
    if not decision.repeated or decision.n_payoffs > MAX_PAYOFFS_WITH_FORESIGHT or history.pool is not None:
        return False
    pairs = np.array([history.moves[steps - 1, decision.player], decision.situation[steps]])
    codes = [np.unique(each, return_inverse=True)[1] for each in pairs[:, (pairs >= 0).all(axis=0)]]
    counts = np.zeros([each.max(initial=0) + 1 for each in codes])
    np.add.at(counts, tuple(codes), 1)
    return min(counts.shape) > 1 and bool(chi2_contingency(counts).pvalue < _ANSWER_LEVEL)
