"""One α-IDS player's part of the pseudo-likelihood, with its gradient.

With z_j = ½ − x_j for each of k parents, the player's Δ/ε is

    d = a + (1 − Π_j (1 − κ·w_j·z_j)) / κ        κ = c / ‖w‖₈

so w_j is the slope in z_j at the centre of the cube, and c, which bends the surface, is about the largest
q_j/(1 − q_j/2). Data fix `a` and `w` well and `c` poorly, whereas in the game's own slope and q every
direction is poorly fixed. `theta` is (a, c, w_1, …, w_k).
"""

import math

import numpy as np

from pie_dist.arrays import Floats, kernel

USUAL_BEND = 2 / 3
"""The `c` of q = ½. A weak prior pulls towards it, and a lone parent, whose q no data reveal, keeps it."""
_BEND_SPREAD = 0.4
_MIN_BEND, _MAX_BEND = 0.02, 1.95
# A regret bounds about three rates, so the log-widths count it about three times.
_OVERCOUNT = 3.0
# The area under half a Gaussian: a soft edge that starts this many widths early encloses the same volume.
_EARLY = math.sqrt(math.pi / 2)

Profiles = tuple[Floats, Floats, Floats, Floats]
"""`x`, `up`, `down` and `log_odds`.

The rates `x` are (1 + k, profiles), the player's own first. `up` and `down`, of the same shape, say how far
each rate could move before another player's regret, or the cube, stopped it. `log_odds` are those that each
profile is an equilibrium.
"""


@kernel
def bend(theta: Floats) -> tuple[float, float]:
    """κ and ‖w‖₈."""
    total = 1e-40
    for j in range(2, len(theta)):
        total += theta[j] ** 8
    norm = total**0.125
    return theta[1] / norm, norm


@kernel
def loss(theta: Floats, profiles: Profiles, softness: float, penalty: float, gradient: Floats) -> float:
    """penalty·Σw − mean log(exp(gain − misfit) + exp(−log_odds)), over profiles. Fills in `gradient`.

    The gain is the log of the factor by which this player's constraint narrows the intervals open to its own
    rate and its parents'. The misfit is a half-Gaussian's, of width `softness` in regret/ε.
    """
    x, up, down, log_odds = profiles
    k, n = x.shape[0] - 1, x.shape[1]
    kappa, norm = bend(theta)
    floor, share = 0.05 * softness, 1 / _OVERCOUNT

    product, narrowing = np.empty(n), np.empty(n)
    for t in range(n):
        product[t] = 1.0
    for j in range(k):
        q = kappa * theta[2 + j]
        for t in range(n):
            product[t] *= 1 - q * (0.5 - x[1 + j, t])

    # Derivatives of the gain: by d, by the log of each parent's slope, and by all those logs at once.
    d, by_d, by_slope, by_slopes = np.empty(n), np.empty(n), np.empty((k, n)), np.empty(n)
    intercept = theta[0]
    for t in range(n):
        d[t] = intercept + (1 - product[t]) / kappa
        inverse = 1 / max(abs(d[t]), 1e-9)
        rising = d[t] > 0
        room = inverse - (x[0, t] if rising else 1 - x[0, t])
        reach, whole = up[0, t] if rising else down[0, t], up[0, t] + down[0, t] + floor
        width = whole - reach + min(reach, max(room, 0.0))
        narrowing[t] = whole / width
        by_d[t] = d[t] * inverse**3 / width if (room > 0) & (room < reach) else 0.0
        by_slopes[t] = 0.0
    for j in range(k):
        weight = max(theta[2 + j], 1e-9)
        for t in range(n):
            run = (1 - kappa * weight * (0.5 - x[1 + j, t])) / (weight * product[t])
            fall = max(1 / x[0, t] - d[t], 0.0) * run
            rise = max(1 / (1 - x[0, t]) + d[t], 0.0) * run
            stops_fall, stops_rise = fall < down[1 + j, t], rise < up[1 + j, t]
            inverse = 1 / (min(fall, down[1 + j, t]) + min(rise, up[1 + j, t]) + floor)
            narrowing[t] *= (up[1 + j, t] + down[1 + j, t] + floor) * inverse
            by_d[t] += (
                (run if stops_fall & (fall > 0) else 0.0) - (run if stops_rise & (rise > 0) else 0.0)
            ) * inverse
            by_slope[j, t] = ((fall if stops_fall else 0.0) + (rise if stops_rise else 0.0)) * inverse
            by_slopes[t] += by_slope[j, t]

    value, belief = 0.0, np.empty(n)
    for t in range(n):
        lever = x[0, t] if d[t] > 0 else x[0, t] - 1
        excess = max((lever * d[t] - 1) / softness + _EARLY, 0.0)
        score = share * math.log(narrowing[t]) - excess**2 / 2
        if score + log_odds[t] > 10:
            belief[t] = 1.0
            value += score
        else:
            ratio = math.exp(score + log_odds[t])
            belief[t] = ratio / (1 + ratio)
            value += math.log(1 + ratio) - log_odds[t]
        by_d[t] = belief[t] * (share * by_d[t] - excess * lever / softness)
        belief[t] *= share

    by_intercept, by_kappa = 0.0, 0.0
    for t in range(n):
        by_intercept += by_d[t]
        by_kappa -= by_d[t] * (1 - product[t]) / kappa**2
    for j in range(k):
        weight = max(theta[2 + j], 1e-9)
        by_q, direct = 0.0, 0.0
        for t in range(n):
            own = by_slope[j, t]
            z = 0.5 - x[1 + j, t]
            pull = by_d[t] * product[t] / kappa - belief[t] * (by_slopes[t] - own)
            by_q += pull * z / (1 - kappa * weight * z)
            direct += belief[t] * own
        gradient[2 + j] = penalty - (by_q * kappa + direct / weight) / n
        by_kappa += by_q * weight
    surprise = (theta[1] - USUAL_BEND) / _BEND_SPREAD
    gradient[0], gradient[1] = -by_intercept / n, (surprise / _BEND_SPREAD - by_kappa / norm) / n
    total = (surprise**2 / 2 - value) / n
    for j in range(k):
        gradient[2 + j] += by_kappa / n * kappa * (theta[2 + j] / norm) ** 7 / norm
        total += penalty * theta[2 + j]
    return total


@kernel
def descend(
    theta: Floats, profiles: Profiles, softness: float, penalty: float, steepest: float, evaluations: int
) -> float:
    """Move `theta` towards a local minimum of `loss` by projected BFGS, with w at most `steepest`.

    A search makes thousands of these small fits, and SciPy's cost for each call would exceed theirs.
    """
    m, n_profiles = len(theta), profiles[0].shape[1]
    low, high, inverse = np.zeros(m), np.zeros(m), np.zeros((m, m))
    gradient, new_gradient = np.zeros(m), np.zeros(m)
    trial, step, pushed = np.zeros(m), np.zeros(m), np.zeros(m)
    for i in range(m):
        high[i], inverse[i, i] = steepest, 150 * softness
    low[0], low[1], high[1] = -steepest, _MIN_BEND, _MAX_BEND
    inverse[0, 0], inverse[1, 1] = 10 * softness, 5 * softness
    for i in range(m):
        theta[i] = min(max(theta[i], low[i]), high[i])
    value, length = loss(theta, profiles, softness, penalty, gradient), 1.0
    for _ in range(evaluations):
        for i in range(m):
            held = (theta[i] <= low[i] and gradient[i] > 0) or (theta[i] >= high[i] and gradient[i] < 0)
            pushed[i] = 0.0 if held else gradient[i]
        expected = 0.0
        for i in range(m):
            direction = 0.0
            for j in range(m if pushed[i] else 0):
                direction -= inverse[i, j] * pushed[j]
            trial[i] = min(max(theta[i] + length * direction, low[i]), high[i])
            step[i] = trial[i] - theta[i]
            expected -= length * direction * pushed[i]
        if expected * n_profiles < 1e-3:
            break
        new_value = loss(trial, profiles, softness, penalty, new_gradient)
        if not new_value < value:
            length *= 0.25
            continue
        curvature, stretch = 0.0, 0.0
        for i in range(m):
            pushed[i] = 0.0
            for j in range(m):
                pushed[i] += inverse[i, j] * (new_gradient[j] - gradient[j])
            curvature += step[i] * (new_gradient[i] - gradient[i])
            stretch += pushed[i] * (new_gradient[i] - gradient[i])
        for i in range(m):
            for j in range(m if curvature > 0 else 0):
                along = (1 + stretch / curvature) * step[i] * step[j]
                inverse[i, j] += (along - pushed[i] * step[j] - step[i] * pushed[j]) / curvature
            theta[i], gradient[i] = trial[i], new_gradient[i]
        value, length = new_value, 1.0 if curvature > 0 else 2 * length
    return value
