"""The plain statements of the SVM and of SCA: the fast solvers' oracle, baseline and last resort."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np

from pie_dist.arrays import Flags, Floats
from pie_dist.learners.base import Solution

MAX_ENTRIES = 5_000_000
"""The most steps × actions × features given to cvxpy as a last resort. More would take hours."""


@dataclass(frozen=True, eq=False)
class Program:
    """A cvxpy problem, its expressions for the payoffs, and the solver that is surest on it."""

    problem: Any
    coef: Any
    intercept: Any
    solver: str

    def solve(self, **options: Any) -> Solution | None:
        """The optimum, or None if the solver fails to reach it."""
        optimal = solve_quietly(self.problem, **{"solver": self.solver, **options})
        return Solution(self.coef.value, self.intercept.value) if optimal else None


def solve_quietly(problem: Any, **options: Any) -> bool:
    """Whether cvxpy reached the optimum. That says all that its warnings and errors do."""
    with warnings.catch_warnings(action="ignore"), suppress(cp.SolverError):
        problem.solve(**options)
        return problem.status == cp.OPTIMAL
    return False


def svm_program(X: Floats, Y: Flags, C: float) -> Program:
    n_actions = Y.shape[1]
    coef, own, shared = cp.Variable((n_actions, X.shape[1])), cp.Variable(n_actions), cp.Variable()
    signs = np.where(Y, 1.0, -1.0)
    loss = sum(
        cp.sum(cp.pos(1 - cp.multiply(signs[:, a], X @ coef[a] + own[a] + shared))) for a in range(n_actions)
    )
    penalty = (cp.sum_squares(coef) + cp.sum_squares(own)) / 2
    return Program(cp.Problem(cp.Minimize(penalty + C * loss)), coef, own + shared, "CLARABEL")


def sca_program(X: Floats, Y: Flags, epsilon: float, margin: float) -> Program:
    n_actions, n_features = Y.shape[1], X.shape[1]
    coef = cp.Variable((n_actions, n_features), bounds=[0, 1])
    # As a variable of its own, the mean stays out of the rows, which then touch two actions each.
    centred = cp.Variable((n_actions, n_features))
    loss = 0
    for a, b in np.argwhere(Y.T @ ~Y):
        rows = X[Y[:, a] & ~Y[:, b]]
        loss += cp.sum(cp.pos(rows @ (epsilon * centred[b] - centred[a]) + margin * rows.sum(axis=1)))
    centring = centred == (np.eye(n_actions) - 1 / n_actions) @ coef
    return Program(cp.Problem(cp.Minimize(loss), [centring]), coef, cp.Constant(np.zeros(n_actions)), "HIGHS")


def last_resort(program: Callable[[], Program], X: Floats, Y: Flags, best: Solution, remedy: str) -> Solution:
    """The optimum by cvxpy, for a fit on which a fast solver stopped short at `best`."""
    if X.size * Y.shape[1] <= MAX_ENTRIES and (solution := program().solve()) is not None:
        return solution
    return replace(best, status="unconverged", message=f"The solver stopped short of the optimum. {remedy}")
