"""A rule and the controls as one conditional logit.

The attractions are linearised in the rule's settings. Their slopes stay in the final model, so that doubt about the
settings widens the intervals.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pie_dist.arrays import Floats, Ints
from pie_dist.learners.rules.controls import leanings
from pie_dist.learners.rules.decision import Decision
from pie_dist.learners.rules.likelihood import Block, Problem
from pie_dist.learners.rules.rule import Rule

SETTING_STEP = 0.01
"""Settings are multiples of this, so that decisions can share their states. The slopes do the rest."""
SETTING_SCALE = 0.15


@dataclass(frozen=True, eq=False)
class Linearised:
    """A rule at some settings, and `around` the parameters of an earlier round, of which the first round has none.

    The parameters are those of the payoffs, the settings, the doubts, the controls and the leanings, in that order.
    """

    rule: Rule
    decision: Decision
    settings: Mapping[str, float]
    around: Floats | None = None

    @property
    def free(self) -> list[str]:
        return [name for name, each in self.rule.ranges.items() if each.low < each.high]

    @property
    def basis(self) -> Floats:
        return self.decision.basis(self.rule.sees_common)

    @property
    def n_payoffs(self) -> int:
        return self.basis.shape[-1]

    @property
    def n_sharpened(self) -> int:
        """How many parameters grow with the player's precision."""
        return self.n_payoffs + len(self.free) + self.rule.n_doubts

    def problem(self, steps: Ints, earlier: Problem | None = None) -> Problem:
        """`earlier` is the last round's for these steps, which is overwritten if only its leanings have changed."""
        decision, unchanged = self.decision, self.rule.linear and not self.free
        problem = earlier if earlier is not None and unchanged else self._without_leanings(steps)
        if self.around is not None and decision.has_leanings:
            starts = np.diff(decision.history.episode[steps], prepend=-1) != 0
            found = leanings(self._scores_without_leanings(problem, self.around), problem.taken, starts)
            problem.columns[:, -1] = found[: len(decision.actions)]
        return problem

    def _scores_without_leanings(self, problem: Problem, z: Floats) -> Floats:
        """Habit is held at its mean. Otherwise it would explain a leaning first, and leave no surprises."""
        decision, plain = self.decision, z.copy()
        usual = decision.controls.usual_habits[decision.actions]
        habit = slice(self.n_sharpened, self.n_sharpened + usual.shape[1])
        plain[habit] = plain[-1 - decision.n_record_parameters :] = 0
        scores = problem.scores(plain)
        scores[: len(usual)] += (usual @ z[habit])[:, None]
        return scores

    def _without_leanings(self, steps: Ints) -> Problem:
        decision = self.decision
        z = np.zeros(self.n_payoffs) if self.around is None else self.around[: self.n_payoffs]
        block = self.rule.attractions(decision, steps, self.settings, z)
        slopes = np.zeros((len(decision.actions), len(self.free), len(steps)))
        for k, name in enumerate(self.free if z.any() else ()):
            near = round(abs(self.settings[name] - SETTING_STEP), 2)
            moved = self.rule.attractions(decision, steps, {**self.settings, name: near}, z)
            slopes[:, k] = (moved.scores(z) - block.scores(z)) / (near - self.settings[name])
        doubts = Block.shared(self.rule.doubts(decision, steps, self.settings, z), 1.0)
        controls = decision.control_blocks(steps, self.settings.get("alpha", 0.0))
        blocks = [block, Block.shared(slopes, SETTING_SCALE), doubts, *controls.values()]
        return Problem.of(blocks, decision.taken(steps))

    def settings_at(self, z: Floats) -> dict[str, float]:
        moved = dict(zip(self.free, SETTING_SCALE * z[self.n_payoffs :], strict=False))
        return {
            name: float(min(max(self.settings[name] + moved.get(name, 0), each.low), each.high))
            for name, each in self.rule.ranges.items()
        }
