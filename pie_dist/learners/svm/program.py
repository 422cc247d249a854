"""The plain statement of the SVM: the fast solver's oracle, baseline and last resort."""

import cvxpy as cp
import numpy as np

from pie_dist.arrays import Flags, Floats
from pie_dist.learners.programs import Program


def svm_program(X: Floats, Y: Flags, C: float) -> Program:
    n_actions = Y.shape[1]
    coef, own, shared = cp.Variable((n_actions, X.shape[1])), cp.Variable(n_actions), cp.Variable()
    signs = np.where(Y, 1.0, -1.0)
    loss = sum(
        cp.sum(cp.pos(1 - cp.multiply(signs[:, a], X @ coef[a] + own[a] + shared))) for a in range(n_actions)
    )
    penalty = (cp.sum_squares(coef) + cp.sum_squares(own)) / 2
    return Program(cp.Problem(cp.Minimize(penalty + C * loss)), coef, own + shared, "CLARABEL")
