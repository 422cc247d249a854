"""A matrix of states with a constant column, as a solver multiplies by it: dense, or by its entries.

Beliefs over many situations are nearly all zeros, and products that skip those are many times faster.
Their loops index with unsigned integers, which spares a check for negative ones.
"""

from typing import NamedTuple

import numpy as np

from pie_dist.arrays import Floats, Ints, kernel

_MAX_EXACT_AXES = 128
_SKETCHED_AXES = 32
_MAX_SPARSE_SHARE = 0.1


class Design(NamedTuple):
    """`X` and the value of the constant. If `X` is wide and sparse, the rest is its CSR form; else empty."""

    X: Floats
    constant: float
    starts: Ints
    columns: Ints
    values: Floats


class Spectrum(NamedTuple):
    """The mean outer product of a row, about `axes · diag(values) · axesᵀ` and `rest` in other directions.

    `rest` has an entry for each column. They differ only where there are no axes.
    """

    axes: Floats
    values: Floats
    rest: Floats


def design_of(X: Floats, constant: float) -> Design:
    if X.shape[1] < _MAX_EXACT_AXES or np.mean(X[:: len(X) // 100 + 1] != 0) > _MAX_SPARSE_SHARE:
        return Design(X, constant, np.empty(0, int), np.empty(0, int), np.empty(0))
    places = np.flatnonzero(X != 0)
    starts = places.searchsorted(np.arange(len(X) + 1) * X.shape[1])
    return Design(X, constant, starts, places % X.shape[1], X.ravel()[places])


def spectrum_of(design: Design) -> Spectrum:
    """Exact for few features. For many, the diagonal if they are sparse, and else the leading axes."""
    X, constant = design.X, design.constant
    n_steps, width = X.shape[0], X.shape[1] + 1
    if len(design.starts):
        squares = np.bincount(design.columns, design.values**2, minlength=X.shape[1]) / n_steps
        return Spectrum(np.empty((width, 0)), np.empty(0), np.append(squares, constant**2))
    if width <= _MAX_EXACT_AXES:
        gram = np.empty((width, width))
        gram[:-1, :-1], gram[-1, -1] = X.T @ X, n_steps * constant**2
        gram[-1, :-1] = np.full(n_steps, constant) @ X
        values, axes = np.linalg.eigh(gram / n_steps)
        return Spectrum(np.ascontiguousarray(axes), np.abs(values), np.full(width, values[-1]))
    projected = np.random.default_rng(0).standard_normal((n_steps, _SKETCHED_AXES))
    for _ in range(2):
        basis = np.linalg.qr(np.vstack([X.T @ projected, constant * projected.sum(axis=0)])).Q
        projected = X @ basis[:-1] + constant * basis[-1]
    values, rotation = np.linalg.eigh(projected.T @ projected / n_steps)
    rest = (np.vdot(X, X) / n_steps + constant**2 - values.sum()) / (width - _SKETCHED_AXES)
    return Spectrum(basis @ rotation, np.abs(values), np.full(width, abs(rest)))


@kernel
def typical_size(X: Floats) -> float:
    """The mean of |x| weighted by |x|, which zeros do not dilute; 1 if there is nothing else."""
    squares, sizes = 0.0, 0.0
    for t in range(X.shape[0]):
        for j in range(X.shape[1]):
            squares, sizes = squares + X[t, j] ** 2, sizes + abs(X[t, j])
    return squares / sizes if squares > 0 else 1.0


@kernel
def times_rows(design: Design, start: int, stop: int, coef: Floats) -> Floats:
    """`coef · X[start:stop]ᵀ`."""
    X, _, starts, columns, values = design
    if not len(starts):
        return np.dot(coef, X[start:stop].T)
    product = np.empty((len(coef), stop - start))
    for a in range(len(coef)):
        for t in range(start, stop):
            total = 0.0
            for entry in range(np.uint64(starts[t]), np.uint64(starts[t + 1])):
                total += values[entry] * coef[a, np.uint64(columns[entry])]
            product[a, t - start] = total
    return product


@kernel
def weighted_rows(design: Design, start: int, stop: int, weights: Floats) -> Floats:
    """`weights · X[start:stop]`."""
    X, _, starts, columns, values = design
    if not len(starts):
        return np.dot(weights, X[start:stop])
    product = np.zeros((len(weights), X.shape[1]))
    for a in range(len(weights)):
        for t in range(start, stop):
            weight = weights[a, t - start]
            for entry in range(np.uint64(starts[t]), np.uint64(starts[t + 1])):
                product[a, np.uint64(columns[entry])] += weight * values[entry]
    return product
