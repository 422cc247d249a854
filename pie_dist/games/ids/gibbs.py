"""Compiled loops over many profiles at once.

`x` is (players, profiles). The edges into player i are `starts[i]:starts[i + 1]` of `sources` and `q`, and
Δ_i = a[i] + b[i]·r_i.
"""

import numpy as np

from pie_dist.arrays import Flags, Floats, Ints, kernel


@kernel
def _safety(x: Floats, starts: Ints, sources: Ints, q: Floats, i: int, skip: int, out: Floats) -> None:
    """1 − r_i, without the edge `skip`."""
    for t in range(len(out)):
        out[t] = 1.0
    for edge in range(starts[i], starts[i + 1]):
        if edge != skip:
            rate, chance = x[sources[edge]], q[edge]
            for t in range(len(out)):
                out[t] *= 1 - (1 - rate[t]) * chance


@kernel
def worst_regrets(
    x: Floats, a: Floats, b: Floats, starts: Ints, sources: Ints, q: Floats, worst: Floats
) -> None:
    """Raise `worst` to each profile's largest regret."""
    safety = np.empty(len(worst))
    for i in range(len(a)):
        _safety(x, starts, sources, q, i, len(q), safety)
        for t in range(len(worst)):
            gap = a[i] + b[i] * (1 - safety[t])
            worst[t] = max(worst[t], max(x[i, t] * gap, (x[i, t] - 1) * gap))


@kernel
def sweep(
    x: Floats,
    a: Floats,
    b: Floats,
    starts: Ints,
    sources: Ints,
    q: Floats,
    targets: Ints,
    free: Flags,
    epsilon: float,
    uniforms: Floats,
) -> None:
    """Redraw each `free` rate on the interval that keeps its own and its children's regrets within ε."""
    n_profiles = x.shape[1]
    safety, low, high = np.empty(n_profiles), np.empty(n_profiles), np.empty(n_profiles)
    for j in range(len(a)):
        if not free[j]:
            continue
        _safety(x, starts, sources, q, j, len(q), safety)
        for t in range(n_profiles):
            gap = a[j] + b[j] * (1 - safety[t])
            low[t] = 1 - epsilon / max(-gap, epsilon)
            high[t] = epsilon / max(gap, epsilon)
        for edge in range(len(q)):
            i = targets[edge]
            if sources[edge] != j or b[i] == 0:
                continue
            _safety(x, starts, sources, q, i, edge, safety)
            child, intercept, slope, chance = x[i], a[i], b[i], q[edge]
            for t in range(n_profiles):
                # Δ_i is linear in x_j, and must stay between −ε/(1 − x_i) and ε/x_i.
                at_one = intercept + slope * (1 - safety[t])
                step = 1 / (slope * safety[t] * chance)
                first = 1 - (epsilon / child[t] - at_one) * step
                second = 1 + (epsilon / (1 - child[t]) + at_one) * step
                low[t] = max(low[t], min(first, second))
                high[t] = min(high[t], max(first, second))
        for t in range(n_profiles):
            if low[t] < high[t]:  # Rounding can close an interval that holds a single point.
                x[j, t] = low[t] + uniforms[j, t] * (high[t] - low[t])
