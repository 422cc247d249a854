"""PIE's support vector machine."""

from dataclasses import dataclass

import numpy as np

from pie_dist.arrays import Flags, Floats
from pie_dist.learners.base import PlayerLearner, Solution
from pie_dist.settings import Positive


@dataclass(eq=False)
class SVM(PlayerLearner):
    """Payoffs that separate the actions taken from those not taken, by the widest soft margin."""

    C: Positive = 1.0

    def solve(self, X: Floats, Y: Flags) -> Solution:
        import cvxpy as cp

        coef, own, shared = cp.Variable((Y.shape[1], X.shape[1])), cp.Variable((1, Y.shape[1])), cp.Variable()
        payoffs = X @ coef.T + np.ones((len(X), 1)) @ own + shared
        loss = cp.sum(cp.pos(1 - cp.multiply(2.0 * Y - 1, payoffs)))
        cp.Problem(cp.Minimize((cp.sum_squares(coef) + cp.sum_squares(own)) / 2 + self.C * loss)).solve(
            "CLARABEL"
        )
        return Solution(coef.value, own.value[0] + shared.value)
