"""PIE's soft constraints approach."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from pie_dist.arrays import Flags, Floats
from pie_dist.errors import Inapplicable
from pie_dist.learners.base import Solution
from pie_dist.learners.constraints import ConstraintLearner
from pie_dist.settings import PositiveShare

TOLERANCE = 1e-5
"""The solver stops at this duality gap, relative to the objective."""
MAX_PAYOFFS = 10_000
"""The most actions × features. Their normal equations take 800 MB."""
MAX_CONSTRAINTS = 20_000_000
"""The most pairs of an action taken and one not taken, over all steps. They take 2.5 GB."""


@dataclass(eq=False)
class SCA(ConstraintLearner):
    """The payoffs in [0, 1] that violate the rationality constraints least.

    With `w̄` the mean of the payoff vectors, over steps `t`, actions `a` taken and actions `b` not taken:

        min  Σ max(0, ε·(w_b − w̄)·x_t − (w_a − w̄)·x_t + δ·‖x_t‖₁),    0 ≤ w ≤ 1

    Adding one vector to every action's changes nothing, so the answer is the least such: each feature's worst
    action gets 0. Where the differences between actions have several optima, it lies amid them.

    Args:
        epsilon: ε. An action taken need only beat this share of another's payoff.
        margin: δ, the lead asked of an action taken. Without one, constant payoffs would always be optimal.

    Attributes:
        coef_, intercept_: `w`, (actions, features), and zeros, (actions,). For simultaneous actions, both are
            the lead over inaction.
    """

    epsilon: PositiveShare = 1.0
    margin: PositiveShare = 0.02

    search_space: ClassVar = {"epsilon": (1.0, 0.8)}
    quick_up_to = (50_000, 300)

    def solve_constraints(self, X: Floats, Y: Flags) -> Solution:
        by_action = Y.T.copy()
        _check_size(X, by_action)

        from pie_dist.learners.sca.interior_point import minimise

        epsilon, margin = float(self.epsilon), float(self.margin)
        solution = Solution(np.empty((Y.shape[1], X.shape[1])), np.zeros(Y.shape[1]))
        # Scaling the states scales the objective only.
        scaled = X / X.max()
        if not minimise(scaled, by_action, epsilon, margin * scaled.sum(axis=1), TOLERANCE, solution.coef):
            from pie_dist.learners.programs import last_resort
            from pie_dist.learners.sca.program import sca_program

            remedy = "Scale each feature to [0, 1]."
            solution = last_resort(lambda: sca_program(scaled, Y, epsilon, margin), X, Y, solution, remedy)
        return replace(solution, coef=solution.coef - solution.coef.min(axis=0))


def _check_size(X: Floats, by_action: Flags) -> None:
    n_actions, n_taken = len(by_action), by_action.sum(axis=0)
    sizes = {
        "actions × features": (n_actions * X.shape[1], MAX_PAYOFFS),
        "constraints": (int(n_taken @ (n_actions - n_taken)), MAX_CONSTRAINTS),
    }
    for name, (size, limit) in sizes.items():
        if size > limit:
            raise Inapplicable(f"SCA would have {size:,} {name}; the limit is {limit:,}. Use Logit or SVM.")
