"""PIE's centroid based solution."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from pie_dist.arrays import Flags, Floats
from pie_dist.errors import Inapplicable
from pie_dist.learners.base import Solution
from pie_dist.learners.constraints import ConstraintLearner, no_payoffs
from pie_dist.settings import Count, Positive, PositiveShare, Several

if TYPE_CHECKING:
    from pie_dist.learners.cbs.polytope import Polytope

MAX_PAYOFFS = 512
MAX_ARRAY_VALUES = 20_000_000
"""The most numbers in the constraints, and in the samples."""


@dataclass(eq=False)
class CBS(ConstraintLearner):
    """The centroid of all payoffs under which every choice was ε-rational, by hit-and-run.

        {0 ≤ coef ≤ 1 :  ε·coef[b]·x_t ≤ coef[a]·x_t  for each step t, action a taken and b not taken}

    Args:
        epsilon: ε. At 1 every choice must be a best response, which noisy play does not allow.
        ess: the effective sample size to reach in every coefficient.
        chains: how many chains to run.
        max_work: the sampler gives up before it has visited constraints this many times.

    Attributes:
        coef_, intercept_: (actions, features), the mean of the samples, and (actions,) zeros. For
            simultaneous actions, both are the lead over inaction.
        samples_: (chains, draws, actions, features), uniform on the set. No draws where there is no answer.
        intercept_samples_: (chains, draws, actions), the intercepts that go with them.
        ess_, r_hat_: the least effective sample size and the greatest R-hat of any coefficient.
    """

    epsilon: PositiveShare = 0.9
    ess: Count = 400
    chains: Several = 4
    max_work: Positive = 1e11
    random_state: Annotated[int, Field(ge=0)] | None = None

    quick_up_to = (5000, 40)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.ess_ = self.r_hat_ = math.nan
        super().fit(X, y)
        if math.isnan(self.ess_):
            self.samples_ = np.empty((self.chains, 0, *self.coef_.shape))
            self.intercept_samples_ = np.empty(self.samples_.shape[:-1])
        self.diagnostics_ = {"ess": self.ess_, "r_hat": self.r_hat_}
        return self

    def solve_constraints(self, X: Floats, Y: Flags) -> Solution:
        from pie_dist.learners.cbs.hit_and_run import MAX_R_HAT, draws_for, sample_uniformly
        from pie_dist.learners.cbs.polytope import direction_inside, round_polytope

        n_actions, n_features = Y.shape[1], X.shape[1]
        size = n_actions * n_features
        _check_size(f"{n_actions} actions × {n_features:,} features", size, MAX_PAYOFFS, "Use Logit or SVM.")
        n_draws = self.chains * draws_for(self.ess, self.chains)
        _check_size(
            f"{n_draws:,} samples × {size} payoffs", n_draws * size, MAX_ARRAY_VALUES, "Lower ess or chains."
        )
        polytope = rational_payoffs(X, Y, self.epsilon)

        inside = np.full(size, 0.5)
        if self.epsilon > 1 - 1e-6:
            # Equal payoffs now lie on every facet, or too near it to start from.
            direction = direction_inside(polytope.normals[: -2 * size])
            if direction is None:
                reason = (
                    "The constraints have no interior: no payoffs make every choice a strict best response. "
                    "Lower epsilon below 1, or use SCA or Logit."
                )
                return no_payoffs(X, Y, reason)
            inside += 0.25 * direction

        # What all actions share is bounded by little but the box, so it deserves axes of its own.
        shared_first = np.linalg.qr(np.ones((n_actions, 1)), mode="complete").Q
        rounding = round_polytope(polytope, inside, np.kron(shared_first, np.eye(n_features)))
        rng = np.random.default_rng(self.random_state)
        sample = sample_uniformly(rounding, self.chains, self.ess, self.max_work, rng)

        draws = sample.draws.reshape(self.chains, -1, n_actions, n_features)
        self.samples_ = np.full((*draws.shape[:2], *self.coef_.shape), np.nan)
        self.intercept_samples_ = np.full(self.samples_.shape[:-1], np.nan)
        self.samples_[:, :, self.played_], self.intercept_samples_[:, :, self.played_] = self._as_payoffs(
            draws
        )
        self.ess_, self.r_hat_ = sample.ess, sample.r_hat
        centroid, intercept = draws.mean(axis=(0, 1)), np.zeros(n_actions)
        if sample.is_enough(self.ess):
            return Solution(centroid, intercept)
        reason = (
            f"The sampler reached an effective sample size of {sample.ess:.0f} (wanted: {self.ess:,}) and an "
            f"R-hat of {sample.r_hat:.2f} (wanted: at most {MAX_R_HAT}). Raise max_work, or lower ess."
        )
        return Solution(centroid, intercept, "unconverged", reason)


def rational_payoffs(X: Floats, Y: Flags, epsilon: float) -> "Polytope":
    """PIE's constraints on the flattened (actions, features) payoffs, each once, and then the unit box."""
    from pie_dist.learners.cbs.polytope import Polytope

    steps = np.column_stack([X, Y])[X.any(axis=1)]
    distinct = np.unique(steps.view(f"V{steps.strides[0]}")).view(float).reshape(-1, steps.shape[1])
    states, taken = distinct[:, : X.shape[1]], distinct[:, X.shape[1] :] > 0
    size, n_constraints = Y.shape[1] * X.shape[1], int(taken.sum(axis=1) @ (~taken).sum(axis=1))
    remedy = "Use fewer steps, or Logit or SVM."
    _check_size(
        f"{n_constraints:,} constraints × {size} payoffs", n_constraints * size, MAX_ARRAY_VALUES, remedy
    )

    step, better, worse = np.nonzero(taken[:, :, None] & ~taken[:, None, :])
    directions, rows = states[step] / states[step].max(axis=1, keepdims=True), np.arange(n_constraints)
    normals = np.zeros((n_constraints, Y.shape[1], X.shape[1]))
    normals[rows, worse], normals[rows, better] = epsilon * directions, -directions
    return Polytope(
        np.vstack([normals.reshape(-1, size), -np.eye(size), np.eye(size)]),
        np.append(np.zeros(n_constraints + size), np.ones(size)),
    )


def _check_size(what: str, size: int, limit: int, remedy: str) -> None:
    if size > limit:
        raise Inapplicable(f"Too large for CBS: {what} is {size:,} numbers; the limit is {limit:,}. {remedy}")
