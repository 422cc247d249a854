"""Awkward data on which the SVM and SCA must still reach their optimum. Each case gives `X` and `y`."""

import numpy as np

from benchmarks.hinge_support import one_player
from pie_dist import History, states


def noisy(rng):
    return one_player(rng, (3, 3, 150))


def noise_free(rng):
    return one_player(rng, (2, 4, 120), noise=0.0)


def pure_noise(rng):
    return one_player(rng, (1, 5, 150), noise=1.0)


def two_actions(rng):
    return one_player(rng, (2, 2, 100))


def two_steps(rng):
    return rng.random((2, 3)), np.arange(2)


def duplicate_rows(rng):
    X, y = noisy(rng)
    return X[rng.integers(6, size=len(X))], y


def constant_column(rng):
    X, y = noisy(rng)
    return np.column_stack([X, np.full(len(X), 30.0), np.zeros(len(X))]), y


def more_features_than_rows(rng):
    return one_player(rng, (12, 3, 20))


def rare_action(rng):
    X, y = noisy(rng)
    y[7] = 3
    return X, y


def one_hot_means(rng):
    moves = rng.integers(3, size=(240, 2))
    moves[1:, 0] = np.where(rng.random(239) < 0.7, moves[:-1, 1], moves[1:, 0])
    return tuple(states(History.from_moves(moves, 3, episode_length=3), 0))


def unscaled_features(rng):
    X, y = noisy(rng)
    return X * np.geomspace(0.01, 100, X.shape[1]) + 10, y


def simultaneous(rng):
    X = rng.random((120, 4))
    return X, X[:, :3] + rng.normal(0, 0.1, (120, 3)) > 0.6


CASES = [
    noisy,
    noise_free,
    pure_noise,
    two_actions,
    two_steps,
    duplicate_rows,
    constant_column,
    more_features_than_rows,
    rare_action,
    one_hot_means,
    unscaled_features,
    simultaneous,
]
