"""The recursion behind the `beliefs` and `history` states."""

import numpy as np

from pie_dist.arrays import Flags, Floats, Ints, kernel


@kernel
def discounted_means(
    codes: Ints, columns: Ints, starts: Flags, clock: Ints, alpha: float, row_of: Ints, out: Floats
) -> None:
    """Write to `out[row_of[t]]` the α-discounted mean of the 0/1 vectors of the episode's steps before t.

    Step t's vector has ones at `columns[codes[t]]`, which is padded with -1. A negative code is a step that
    was not observed, and a negative row a step whose state is not wanted.
    """
    mean = np.zeros(out.shape[1])
    weight, updated = 0.0, 0
    for t in range(len(codes)):
        if starts[t]:
            mean[:] = 0.0
            weight, updated = 0.0, clock[t]
        if row_of[t] >= 0:
            for j in range(len(mean)):
                out[row_of[t], j] = mean[j]
        if codes[t] < 0:
            continue
        weight = weight * alpha ** (clock[t] - updated) + 1.0
        updated = clock[t]
        share = 1.0 / weight
        for j in range(len(mean)):
            # Left to decay, an entry turns subnormal, and every sum over it runs many times slower.
            mean[j] = mean[j] * (1.0 - share) if mean[j] > 1e-30 else 0.0
        for j in columns[codes[t]]:
            if j >= 0:
                mean[j] += share


@kernel
def discounted_values(values: Floats, starts: Flags, clock: Ints, alpha: float) -> Floats:
    """As `discounted_means`, for any numbers. NaN is a value that was not observed."""
    out = np.empty(values.shape)
    for j in range(values.shape[1]):
        mean, weight, updated = 0.0, 0.0, 0
        for t in range(len(values)):
            if starts[t]:
                mean, weight, updated = 0.0, 0.0, clock[t]
            out[t, j] = mean
            if not np.isnan(values[t, j]):
                weight, updated = weight * alpha ** (clock[t] - updated) + 1.0, clock[t]
                mean += (values[t, j] - mean) / weight
    return out
