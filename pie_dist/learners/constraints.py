"""What SCA and CBS share: both choose payoffs in [0, 1] under which an action taken beats one not taken."""

from abc import abstractmethod

import numpy as np

from pie_dist.arrays import Flags, Floats
from pie_dist.errors import Inapplicable
from pie_dist.learners.base import PlayerLearner, Solution


class ConstraintLearner(PlayerLearner):
    """A learner from PIE's rationality constraints. A subclass writes `solve_constraints`.

    The constraints rank actions, and say nothing of how many to take at once. Simultaneous actions are
    therefore predicted where their lead over the mean action passes a threshold, which is set so that as many
    are predicted on the training steps as were taken.
    """

    @abstractmethod
    def solve_constraints(self, X: Floats, Y: Flags) -> Solution:
        """Payoffs from states that are not negative, where some step yields a constraint."""

    def solve(self, X: Floats, Y: Flags) -> Solution:
        if X.min() < 0:
            step, feature = np.unravel_index(X.argmin(), X.shape)
            raise Inapplicable(
                f"Negative values in data: {type(self).__name__} needs states that are not negative, but "
                f"X[{step}, {feature}] is {X.min():g}. Scale each feature to [0, 1], or use Logit or SVM."
            )
        if not self.simultaneous_ and X.any():
            return self.solve_constraints(X, Y)
        if not (X.any(axis=1) & Y.any(axis=1) & ~Y.all(axis=1)).any():
            reason = "No step ranks two actions: each has a state of zeros, or takes all actions or none."
            return no_payoffs(X, Y, reason)
        solution = self.solve_constraints(X, Y)
        self._least_lead = np.quantile(_leads(X @ solution.coef.T), 1 - Y.mean())
        return solution

    def _worth_taking(self, payoffs: Floats) -> Flags:
        return _leads(payoffs) > self._least_lead


def no_payoffs(X: Floats, Y: Flags, reason: str) -> Solution:
    """A degenerate fit, which has a reason in the place of numbers."""
    coef, intercept = np.full((Y.shape[1], X.shape[1]), np.nan), np.full(Y.shape[1], np.nan)
    return Solution(coef, intercept, "degenerate", reason)


def _leads(payoffs: Floats) -> Floats:
    """Each payoff less the step's mean over the actions that have one."""
    known = ~np.isnan(payoffs[0])
    return payoffs - payoffs[:, known].sum(axis=1, keepdims=True) / max(known.sum(), 1)
