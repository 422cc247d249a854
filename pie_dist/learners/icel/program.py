"""The plain statement of ICEL's primal: the fast solver's oracle, baseline and last resort."""

import cvxpy as cp
import numpy as np
from scipy import sparse

from pie_dist.arrays import Floats
from pie_dist.learners.icel.problem import Problem
from pie_dist.learners.programs import solve_quietly


def solve_primal(problem: Problem, **options: float) -> tuple[Floats, float] | None:
    """θ, which is the constraints' multiplier, and the optimal value; or None if the solver fails."""
    n_switches, n_features, n_rivals = problem.observed.shape
    play = cp.Variable(problem.gains.shape[0])
    shares, slack = cp.Variable((n_switches, n_rivals), nonneg=True), cp.Variable()
    mixing = sparse.block_diag([sparse.csr_array(rivals) for rivals in problem.observed])
    # As a variable of its own, the excess puts the large matrices in the program once and not twice.
    excess = cp.Variable(n_switches * n_features)
    definition = excess == sparse.csr_array(problem.gains.T) @ play - mixing @ cp.vec(shares, order="C")
    above, below = excess <= slack, -excess <= slack
    program = cp.Problem(
        cp.Maximize(cp.sum(cp.entr(play)) - problem.C * slack),
        [definition, above, below, cp.sum(play) == 1, cp.sum(shares, axis=1) == 1],
    )
    if not solve_quietly(program, solver="CLARABEL", **options):
        return None
    return np.reshape(above.dual_value - below.dual_value, (n_switches, n_features)), float(program.value)
