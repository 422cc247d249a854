"""What SCA and CBS share: both choose payoffs in [0, 1] under which an action taken beats one not taken."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from pie_dist.arrays import Flags, Floats
from pie_dist.errors import Inapplicable
from pie_dist.learners.base import PlayerLearner, Solution


class ConstraintLearner(PlayerLearner):
    """A learner from PIE's rationality constraints. A subclass writes `solve_constraints`.

    The constraints only rank actions, so among simultaneous ones they would miss a rise in all together.
    Inaction is then one more action, which each action taken beats and which beats each one not taken.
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
        if self.simultaneous_:
            # As large as the largest feature, so that the unit of the states does not matter.
            self._constant = float(X.max()) or 1.0
            X, Y = with_inaction(X, Y, self._constant)
        elif not X.any():
            return no_payoffs(X, Y, "No step ranks two actions: every state is all zeros.")
        solution = self.solve_constraints(X, Y)
        coef, intercept = self._as_payoffs(solution.coef)
        return replace(solution, coef=coef, intercept=intercept)

    def _as_payoffs(self, weights: Floats) -> tuple[Floats, Floats]:
        """Coefficients and intercepts, from weights (…, actions, features) that `solve_constraints` found."""
        if not self.simultaneous_:
            # Where there is no answer, the intercept is NaN too.
            return weights, 0 * weights[..., 0]
        leads = weights[..., :-1, :] - weights[..., -1:, :]
        return leads[..., :-1], self._constant * leads[..., -1]


def with_inaction(X: Floats, Y: Flags, constant: float) -> tuple[Floats, Flags]:
    """The steps with a constant as the last feature, and inaction as the last action.

    A step gives one row in which inaction is not taken, and so loses to the actions that are, and one in
    which it is taken, and so beats the rest. A row that would rank nothing is left out.
    """
    loses, wins = np.flatnonzero(Y.any(axis=1)), np.flatnonzero(~Y.all(axis=1))
    steps = np.append(loses, wins)
    states = np.column_stack([X[steps], np.full(len(steps), constant)])
    return states, np.column_stack([Y[steps], np.arange(len(steps)) >= len(loses)])


def no_payoffs(X: Floats, Y: Flags, reason: str) -> Solution:
    """A degenerate fit, which has a reason in the place of numbers."""
    coef, intercept = np.full((Y.shape[1], X.shape[1]), np.nan), np.full(Y.shape[1], np.nan)
    return Solution(coef, intercept, "degenerate", reason)
