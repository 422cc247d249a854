"""Solving a learner's plain statement with cvxpy."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp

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


def last_resort(program: Callable[[], Program], X: Floats, Y: Flags, best: Solution, remedy: str) -> Solution:
    """The optimum by cvxpy, for a fit on which a fast solver stopped short at `best`."""
    if X.size * Y.shape[1] <= MAX_ENTRIES and (solution := program().solve()) is not None:
        return solution
    return replace(best, status="unconverged", message=f"The solver stopped short of the optimum. {remedy}")
