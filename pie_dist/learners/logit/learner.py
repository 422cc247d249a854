"""Quantal response with lapses."""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from pie_dist.arrays import Flags, Floats
from pie_dist.learners.base import PlayerLearner, Solution
from pie_dist.settings import Positive


@dataclass(eq=False)
class Logit(PlayerLearner):
    """Payoffs of a player who favours better actions, and now and then moves at random.

        P(a | x) = (1 − η)·softmax(coef·x + intercept)[a] + η / actions
        min  −Σ_t log P(y_t | x_t) + (‖coef‖² + ‖intercept / s‖²) / (2C)

    `s` is the size of a typical entry of `X`, Σx² / Σ|x|, so the intercept is penalised like any feature.
    With simultaneous actions each is taken with probability `(1 − η)·sigmoid(payoff) + η / 2`.

    Args:
        C: the inverse strength of the penalty.
        lapse: η, the share of moves made at random. `None` fits it.

    Attributes:
        coef_, intercept_: (actions, features) and (actions,).
        lapse_: η as used; NaN for a player who always did the same.
    """

    C: Positive = 100.0
    lapse: Annotated[float, Field(ge=0, lt=1)] | None = None

    tuning_metric: ClassVar[str] = "log_likelihood"
    search_space: ClassVar = {"C": (100, 10, 1, 0.1, 1000, 10_000)}

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.lapse_ = math.nan
        return super().fit(X, y)

    def solve(self, X: Floats, Y: Flags) -> Solution:
        from pie_dist.learners.logit.solver import fit_logit

        lapse = None if self.lapse is None else float(self.lapse)
        solution, self.lapse_ = fit_logit(X, Y, self.simultaneous_, float(self.C), lapse)
        return solution

    def predict_proba(self, X: ArrayLike) -> Floats:
        """(steps, actions): the probability of each action, which is 0 for one never played."""
        payoffs = self.payoffs(X)
        if self._constant_choice is not None:
            return np.tile(self._constant_choice.astype(float), (len(payoffs), 1))
        payoffs[:, ~self.played_] = -np.inf
        if self.simultaneous_:
            deliberate, at_random = np.exp(-np.logaddexp(0, -payoffs)), self.played_ / 2
        else:
            odds = np.exp(payoffs - payoffs.max(axis=1, keepdims=True))
            deliberate, at_random = odds / odds.sum(axis=1, keepdims=True), self.played_ / self.played_.sum()
        return (1 - self.lapse_) * deliberate + self.lapse_ * at_random
