"""What the benchmarks and tests of the SVM and SCA share: data, PIE's long vectors, and objectives."""

import numpy as np
from scipy import sparse

from pie_dist.arrays import Flags, Floats, Ints
from pie_dist.games.families.linear import Linear

PIE_COSTS = (0.01, 0.1, 1.0, 10.0, 100.0)

Size = tuple[int, int, int]
"""Players, actions and steps."""


def size_text(size: Size) -> str:
    return "×".join(f"{count:,}" for count in size)


def one_player(rng: np.random.Generator, size: Size, noise: float = 0.1) -> tuple[Floats, Ints]:
    """The states and the first player's actions in a `linear` game."""
    history = Linear(*size, noise, held_out=1).generate(rng).history
    return history.given[:-1], history.moves[:-1, 0]


def choices(y: Ints | Flags) -> Flags:
    return y if y.ndim == 2 else y[:, None] == np.unique(y)


def long_vectors(X: Floats, n_actions: int) -> sparse.csr_matrix:
    """`[1, x]` in block `a`, by action and then by step. Their labels are `choices(y).T.ravel()`."""
    return sparse.block_diag([sparse.csr_matrix(np.column_stack([np.ones(len(X)), X]))] * n_actions, "csr")


def from_long_vectors(machine, n_actions: int) -> tuple[Floats, Floats]:
    """`coef` and `intercept` from a linear scikit-learn classifier of the long vectors."""
    weights = sparse.csr_matrix(machine.coef_).toarray().reshape(n_actions, -1)
    return weights[:, 1:], weights[:, 0] + machine.intercept_[0]


def svm_objective(X: Floats, Y: Flags, C: float, coef: Floats, intercept: Floats) -> float:
    """The shared intercept is not penalised, so it takes the intercepts' mean."""
    penalty = (np.sum(coef**2) + np.sum((intercept - intercept.mean()) ** 2)) / 2
    return penalty + C * np.maximum(0, 1 - np.where(Y, 1, -1) * (X @ coef.T + intercept)).sum()


def sca_objective(X: Floats, Y: Flags, epsilon: float, margin: float, coef: Floats) -> float:
    payoffs = X @ (coef - coef.mean(axis=0)).T
    step, taken, other = np.nonzero(Y[:, :, None] & ~Y[:, None, :])
    shortfall = epsilon * payoffs[step, other] - payoffs[step, taken] + margin * X.sum(axis=1)[step]
    return np.maximum(0, shortfall).sum()
