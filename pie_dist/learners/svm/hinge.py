"""Newton's method for the linear SVM, on a hinge whose corner is rounded over a shrinking width.

Notation: `X` is (T, n - 1), and stands for itself with a last column of ones. `Y` is (A, T). `W` is (A, n),
and its last column holds the intercepts. `Z = 1 - (2Y - 1) * (W @ X.T)` is how far each row falls short of
its margin. The shared intercept is best at the intercepts' mean, which leaves

    ½ ‖W, with its last column centred‖² + C Σ max(0, Z)

Rounded over a width h, the hinge has the slope clip(Z/h + ½, 0, 1). Only the rows inside that *band* add to
the Hessian, which has one (n, n) block for each action. The slopes times C are a point of the dual problem,
and the duality gap there is ½ ‖gradient‖², which Newton steps remove, plus a *slack*, which a narrower band
removes.
"""

import numpy as np

from pie_dist.arrays import Flags, Floats, Ints, kernel
from pie_dist.learners.symmetric import ROWS_AT_ONCE, add_gram, factorise, solve

_MAX_STEPS = 500
_NARROWING = 0.3


@kernel
def minimise(
    X: Floats, Y: Flags, C: float, tolerance: float, W: Floats, widths: Floats, warm: bool, work: Floats
) -> bool:
    """Move `W` to the minimiser. Returns whether the relative duality gap met `tolerance`.

    `W` and `widths` are zeros and ones, or if `warm`, what an earlier call left in them. `work` is (2, A, T),
    and comes from the caller because NumPy gets large arrays from the system faster than numba does.
    """
    (A, T), n = Y.shape, W.shape[1]
    Z, scratch, rows = work[0], work[1], np.empty(T, np.int64)
    bands, grams = np.empty((A, T), np.bool_), np.zeros((A, n, n))
    gradients, directions, responses = np.empty((A, n)), np.empty((A, n)), np.zeros((A, n))
    gains, slacks, objectives = np.empty(A), np.empty(A), np.empty(A)
    moving, narrowed = np.empty(A, np.bool_), np.empty(A, np.bool_)
    gains[:], moving[:] = np.inf, True
    _start(X, Y, W, warm, Z, bands, grams, rows)

    for step in range(_MAX_STEPS):
        shared, least_squares = _mean_intercept(W), step == 0 and not warm
        for a in range(A):
            narrowed[a] = False
            if moving[a]:
                settled = not least_squares and _update_band(X, Z[a], widths[a], bands[a], grams[a], rows)
                objectives[a], slacks[a] = _objective_and_slack(W[a], shared, Z[a], widths[a], C)
                excess = slacks[a] / (tolerance * objectives[a])
                # The band is left as it was for one more step, which then predicts where its rows will go.
                if excess > 0.8 and (settled or gains[a] < 0.5 * slacks[a]):
                    widths[a] *= min(max(0.7 / excess, _NARROWING), 0.7)
                    narrowed[a] = True
        _gradients(X, Y, C, W, Z, bands, widths, scratch, gradients)

        unfinished, objective, imbalance = False, 0.0, 0.0
        for a in range(A):
            gap = slacks[a]
            for j in range(n):
                gap += gradients[a, j] * gradients[a, j] / 2
            moving[a] = narrowed[a] or not gap <= tolerance * objectives[a]
            unfinished |= moving[a]
            objective += objectives[a]
            imbalance += gradients[a, n - 1]
        # The dual point is feasible only if it is balanced. What that hides from the gap is the imbalance
        # times the shared intercept's error, taken as a Newton step but as no less than the margin.
        stiffness = _shared_stiffness(responses)
        if not unfinished and abs(imbalance) * max(abs(imbalance) / stiffness, 1.0) <= tolerance * objective:
            return True

        # Actions converge faster each at its own pace, unless the data barely hold the shared intercept.
        together = least_squares or not unfinished or stiffness < 0.1 * A
        for a in range(A):
            moving[a] |= together
            if moving[a] and not _newton(grams[a], C / widths[a], gradients[a], directions[a], responses[a]):
                return False
        shift = _couple(directions, responses) if together else 0.0
        _signed_payoffs(X, Y, directions, scratch)
        size = A if together else 1
        for first in range(0, A, size):
            if moving[first]:
                i = slice(first, first + size)
                gains[i] = _advance(W[i], directions[i], shared, shift, Z[i], scratch[i], widths[i], C) / size
    return False


@kernel
def _start(
    X: Floats, Y: Flags, W: Floats, warm: bool, Z: Floats, bands: Flags, grams: Floats, rows: Ints
) -> None:
    """A cold start puts every row in the band. Its first step is then least squares, with one Gram matrix."""
    _signed_payoffs(X, Y, W, Z)
    for a in range(len(Z)):
        for t in range(len(X)):
            Z[a, t], bands[a, t] = 1 - Z[a, t], a > 0 and not warm
    if not warm:
        _update_band(X, Z[0], np.inf, bands[0], grams[0], rows)
        for a in range(1, len(Z)):
            for i in range(W.shape[1]):
                for j in range(i + 1):
                    grams[a, i, j] = grams[0, i, j]


@kernel
def _signed_payoffs(X: Floats, Y: Flags, W: Floats, out: Floats) -> None:
    np.dot(W[:, :-1].copy(), X.T, out)
    for a in range(len(W)):
        intercept = W[a, -1]
        for t in range(len(X)):
            payoff = out[a, t] + intercept
            out[a, t] = payoff if Y[a, t] else -payoff


@kernel
def _gradients(
    X: Floats,
    Y: Flags,
    C: float,
    W: Floats,
    Z: Floats,
    bands: Flags,
    widths: Floats,
    slopes: Floats,
    out: Floats,
) -> None:
    shared = _mean_intercept(W)
    for a in range(len(W)):
        total, steepness = 0.0, 1 / widths[a]
        for t in range(len(X)):
            inside, outside = Z[a, t] * steepness + 0.5, 1.0 if Z[a, t] > 0 else 0.0
            slope = inside if bands[a, t] else outside
            slope = slope if Y[a, t] else -slope
            slopes[a, t] = slope
            total += slope
        out[a, -1] = W[a, -1] - shared - C * total
    pulls = np.dot(slopes, X)
    for a in range(len(W)):
        for j in range(X.shape[1]):
            out[a, j] = W[a, j] - C * pulls[a, j]


@kernel
def _mean_intercept(W: Floats) -> float:
    total = 0.0
    for a in range(len(W)):
        total += W[a, -1]
    return total / len(W)


@kernel
def _objective_and_slack(w: Floats, shared: float, z: Floats, h: float, C: float) -> tuple[float, float]:
    """One action's share of the objective, and of the duality gap that is due to the rounding."""
    squares = (w[-1] - shared) * (w[-1] - shared)
    for j in range(len(w) - 1):
        squares += w[j] * w[j]
    loss, slack, steepness = 0.0, 0.0, 1 / h
    for t in range(len(z)):
        hinge = max(z[t], 0.0)
        loss += hinge
        slack += hinge - z[t] * min(max(z[t] * steepness + 0.5, 0.0), 1.0)
    return squares / 2 + C * loss, C * slack


@kernel
def _update_band(X: Floats, z: Floats, h: float, band: Flags, gram: Floats, rows: Ints) -> bool:
    """Bring `band`, and `gram = X[band].T @ X[band]`, up to date. Returns whether they already were."""
    T, n = len(X), len(gram)
    changes, size = 0, 0
    for t in range(T):
        inside = abs(z[t]) < h / 2
        rows[changes] = t
        changes += inside != band[t]
        size += inside
        band[t] = inside
    if size < changes:
        gram[:] = 0.0
        size = 0
        for t in range(T):
            rows[size] = t
            size += band[t]
    count = min(size, changes)
    gathered = np.empty((min(count, ROWS_AT_ONCE), n))
    for entering in (True, False):
        filled = 0
        for i in range(count):
            if band[rows[i]] == entering:
                x, row = X[rows[i]], gathered[filled]
                for j in range(n - 1):
                    row[j] = x[j]
                row[n - 1] = 1.0
                filled += 1
            if filled == ROWS_AT_ONCE or (filled and i == count - 1):
                add_gram(gram, gathered[:filled], 1.0 if entering else -1.0)
                filled = 0
    return changes == 0


@kernel
def _newton(gram: Floats, weight: float, gradient: Floats, direction: Floats, response: Floats) -> bool:
    """One action's step while the shared intercept stays, and its `response` to a unit move of that."""
    n = len(gram)
    hessian = np.empty((n, n))
    for i in range(n):
        for j in range(i + 1):
            hessian[i, j] = weight * gram[i, j]
        hessian[i, i] += 1.0
        direction[i], response[i] = -gradient[i], 1.0 if i == n - 1 else 0.0
    if not factorise(hessian):
        return False
    solve(hessian, direction)
    solve(hessian, response)
    return True


@kernel
def _shared_stiffness(responses: Floats) -> float:
    """The objective's second derivative in the shared intercept, when all else follows it."""
    return len(responses) * (1 + 1e-12 - _mean_intercept(responses))


@kernel
def _couple(directions: Floats, responses: Floats) -> float:
    """Turn the actions' own steps into the Newton step of the whole. Returns the shared intercept's."""
    shift = len(directions) * _mean_intercept(directions) / _shared_stiffness(responses)
    for a in range(len(directions)):
        for j in range(directions.shape[1]):
            directions[a, j] += shift * responses[a, j]
    return shift


@kernel
def _advance(
    W: Floats, D: Floats, shared: float, shift: float, Z: Floats, Q: Floats, widths: Floats, C: float
) -> float:
    """Move `W` and `Z` to near the minimum along `D`, whose signed payoffs are `Q`.

    Returns about how much that gained, as a guide to how much is left. A step that was cut short is no guide,
    and gives infinity.
    """
    (A, T), n = Z.shape, W.shape[1]
    linear, quadratic = 0.0, 0.0
    for a in range(A):
        for j in range(n):
            w, d = (W[a, j] - shared, D[a, j] - shift) if j == n - 1 else (W[a, j], D[a, j])
            linear += w * d
            quadratic += d * d
    descent = -linear - C * _loss_derivatives(Z, Q, widths, 0.0)[0]
    if not descent > 0:
        return np.inf
    low, length, high = 0.0, 1.0, np.inf
    for _ in range(60):
        slope, bend = _loss_derivatives(Z, Q, widths, length)
        slope, bend = linear + length * quadratic + C * slope, quadratic + C * bend
        if abs(slope) <= 0.02 * descent:
            break
        low, high = (low, length) if slope > 0 else (length, high)
        length -= slope / bend
        if not low < length < high:
            length = (low + high) / 2
    for a in range(A):
        for j in range(n):
            W[a, j] += length * D[a, j]
        for t in range(T):
            Z[a, t] -= length * Q[a, t]
    return descent * length / 2 if length > 0.5 else np.inf


@kernel
def _loss_derivatives(Z: Floats, Q: Floats, widths: Floats, length: float) -> tuple[float, float]:
    """The first and second derivative, by `length`, of the rounded hinges of `Z - length * Q`."""
    slope, bend = 0.0, 0.0
    for a in range(len(Z)):
        steepness = 1 / widths[a]
        for t in range(Z.shape[1]):
            q = Q[a, t]
            position = (Z[a, t] - length * q) * steepness + 0.5
            clipped = min(max(position, 0.0), 1.0)
            slope -= q * clipped
            bend += q * q * steepness if position == clipped else 0.0
    return slope, bend
