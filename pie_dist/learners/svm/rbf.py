"""The SVM's RBF kernel, without PIE's long vectors.

Two vectors of one action are as far apart as their states. Those of two actions share no coordinate, so
their squared distance is the sum of their squared norms, and their kernel is the product of each one's
kernel with the origin.
"""

from dataclasses import dataclass

import numpy as np

from pie_dist.arrays import Flags, Floats
from pie_dist.errors import Inapplicable

MAX_POINTS = 15_000
"""The most distinct steps × actions. Their kernel matrix takes 1.8 GB."""

_VALUES_AT_ONCE = 4_000_000


@dataclass(frozen=True, eq=False)
class RadialPayoffs:
    """A fitted decision function. `support` is (states, features), and `weights` is (states, actions)."""

    support: Floats
    weights: Floats
    offset: float
    gamma: float

    def __call__(self, X: Floats) -> Floats:
        """(steps, actions): each action's payoff in each state."""
        chunks = np.array_split(X, 1 + len(X) * len(self.support) // _VALUES_AT_ONCE)
        own = np.vstack([_within_action(chunk, self.support, self.gamma) @ self.weights for chunk in chunks])
        pulls = _with_origin(self.support, self.gamma) @ self.weights
        return own + np.outer(_with_origin(X, self.gamma), pulls.sum() - pulls) + self.offset


def fit_radial(X: Floats, Y: Flags, C: float, gamma: float | None) -> RadialPayoffs:
    """Run libsvm on the distinct steps, each weighted by its count. Without `gamma`, scale it to the data."""
    n_actions = Y.shape[1]
    first, counts = _distinct_steps(X, Y)
    gamma = _scaled_gamma(X, n_actions) if gamma is None else gamma
    X, Y, n_steps = X[first], Y[first], len(first)

    from sklearn import config_context
    from sklearn.svm import SVC

    origin = np.tile(_with_origin(X, gamma), n_actions)
    matrix, within = np.outer(origin, origin), _within_action(X, X, gamma)
    for start in range(0, len(matrix), n_steps):
        matrix[start : start + n_steps, start : start + n_steps] = within
    with config_context(assume_finite=True):
        machine = SVC(C=C, kernel="precomputed").fit(matrix, Y.T.ravel(), np.tile(counts, n_actions))
    weights = np.zeros((n_actions, n_steps))
    weights.flat[machine.support_] = machine.dual_coef_[0]
    used = weights.any(axis=0)
    return RadialPayoffs(X[used], weights.T[used], float(machine.intercept_[0]), gamma)


def _distinct_steps(X: Floats, Y: Flags) -> tuple[list[int], list[int]]:
    """Where each distinct step first occurs, and how often. Stops as soon as there are too many."""
    n_actions = Y.shape[1]
    occurrences: dict[bytes, list[int]] = {}
    for step, (x, y) in enumerate(zip(X, Y, strict=True)):
        occurrences.setdefault(x.tobytes() + y.tobytes(), []).append(step)
        if len(occurrences) * n_actions > MAX_POINTS:
            raise Inapplicable(
                f"The RBF kernel's limit is {MAX_POINTS:,} distinct steps × actions, which these "
                f"{len(X):,} steps × {n_actions} actions exceed. Use the linear kernel, or fewer steps."
            )
    return [steps[0] for steps in occurrences.values()], [len(steps) for steps in occurrences.values()]


def _scaled_gamma(X: Floats, n_actions: int) -> float:
    """scikit-learn's `gamma="scale"` for the long vectors."""
    length = n_actions * (X.shape[1] + 1)
    mean_sum, mean_square = 1 + X.sum() / len(X), 1 + np.vdot(X, X) / len(X)
    spread = mean_square - mean_sum**2 / length
    return float(1 / spread) if spread > 0 else 1.0


def _within_action(first: Floats, second: Floats, gamma: float) -> Floats:
    # Measured from a point among the states, distances survive a feature with a large mean.
    first, second = first - second[0], second - second[0]
    exponent = (2 * gamma * first) @ second.T
    exponent -= gamma * (first**2).sum(axis=1)[:, None]
    exponent -= gamma * (second**2).sum(axis=1)
    return np.exp(exponent, out=exponent)


def _with_origin(X: Floats, gamma: float) -> Floats:
    return np.exp(-gamma * (1 + (X**2).sum(axis=1)))
