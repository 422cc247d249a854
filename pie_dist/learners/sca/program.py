"""The plain statement of SCA: the fast solver's oracle, baseline and last resort."""

import cvxpy as cp
import numpy as np

from pie_dist.arrays import Flags, Floats
from pie_dist.learners.programs import Program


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
