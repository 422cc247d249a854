"""PIE's support vector machine."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from pie_dist.arrays import Flags, Floats, read_only
from pie_dist.errors import Inapplicable
from pie_dist.learners.base import PlayerLearner, Solution
from pie_dist.learners.svm.rbf import RadialPayoffs, fit_radial
from pie_dist.settings import Positive

TOLERANCE = 1e-4
"""The linear solver stops at this duality gap, relative to the objective."""
MAX_HESSIAN_VALUES = 250_000_000
"""The most actions × min(steps, features)² (2 GB) for the linear kernel."""

# With more than `_LONG` steps for each weight, a fit starts from the fit to one step in `_THINNING`.
_LONG, _THINNING = 300, 7


@dataclass(eq=False)
class SVM(PlayerLearner):
    """Payoffs that separate the actions taken from those not taken, by the widest soft margin.

    PIE encodes action `a` in state `x` as `[1, x]` in block `a` of a long vector, and classifies the vectors
    by whether the action was taken. With `s = 2Y − 1`, the linear kernel minimises

        ½ Σ_a (‖w_a‖² + c_a²) + C Σ_t Σ_a max(0, 1 − s_ta (w_a·x_t + c_a + b))

    Args:
        C: the cost of falling short of the margin.
        kernel: `rbf` is exp(−gamma·distance²) between the long vectors.
        gamma: for `rbf`. `scale` is 1 / (the long vectors' length × the variance of their entries).

    Attributes:
        coef_, intercept_: `w`, (actions, features), and `c + b`, (actions,). The RBF kernel has neither.
    """

    C: Positive = 1.0
    kernel: Literal["linear", "rbf"] = "linear"
    gamma: Positive | Literal["scale"] = "scale"

    search_space: ClassVar[dict[str, tuple[float, ...]]] = {"C": (1, 10, 0.1, 100)}
    quick_up_to = (500_000, np.inf)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._radial: RadialPayoffs | None = None
        super().fit(X, y)
        if self.kernel == "rbf":
            del self.coef_, self.intercept_
        return self

    def solve(self, X: Floats, Y: Flags) -> Solution:
        if self.kernel == "linear":
            return _solve_linear(X, Y, float(self.C))
        self._radial = fit_radial(X, Y, float(self.C), None if self.gamma == "scale" else float(self.gamma))
        return Solution(np.full((Y.shape[1], X.shape[1]), np.nan), np.full(Y.shape[1], np.nan))

    def _payoffs(self, X: Floats) -> Floats:
        if self._radial is None:
            return super()._payoffs(X)
        payoffs = np.full((len(X), len(self.classes_)), np.nan)
        payoffs[:, self.played_] = self._radial(X)
        return payoffs


@dataclass(eq=False)
class RadialSVM(SVM):
    kernel: Literal["linear", "rbf"] = "rbf"

    search_space: ClassVar = {"C": (1, 10, 0.1)}
    quick_up_to = (1500, np.inf)


def _solve_linear(X: Floats, Y: Flags, C: float) -> Solution:
    (n_steps, n_features), n_actions = X.shape, Y.shape[1]
    if (size := n_actions * min(n_steps, n_features) ** 2) > MAX_HESSIAN_VALUES:
        raise Inapplicable(
            f"The linear SVM needs actions × min(steps, features)² = {size:,} numbers; the limit is "
            f"{MAX_HESSIAN_VALUES:,}. Use fewer features, such as the state 'history'."
        )
    if n_features > n_steps:
        # The optimum lies in the span of the rows.
        basis, triangle = np.linalg.qr(X.T)
        reduced = _solve_linear(triangle.T, Y, C)
        return replace(reduced, coef=reduced.coef @ basis.T)
    weights, _, converged = _minimise(X, Y, C)
    solution = Solution(weights[:, :-1], weights[:, -1])
    if converged:
        return solution

    from pie_dist.learners.programs import last_resort
    from pie_dist.learners.svm.program import svm_program

    return last_resort(lambda: svm_program(X, Y, C), X, Y, solution, "Lower C, or scale X to [0, 1].")


def _minimise(X: Floats, Y: Flags, C: float) -> tuple[Floats, Floats, bool]:
    """The weights, intercepts last; the widths that the hinges ended at; and whether the solver converged."""
    from pie_dist.learners.svm.hinge import minimise

    n_steps, n_weights, warm = len(X), X.shape[1] + 1, False
    if n_steps > _LONG * n_weights:
        sample = slice(None, None, _THINNING)
        weights, widths, warm = _minimise(X[sample], Y[sample], C * _THINNING)
    if not warm:
        weights, widths = np.zeros((Y.shape[1], n_weights)), np.ones(Y.shape[1])
    states = read_only(np.ascontiguousarray(X))
    work = np.empty((2, Y.shape[1], n_steps))
    return weights, widths, minimise(states, Y.T.copy(), C, TOLERANCE, weights, widths, warm, work)
