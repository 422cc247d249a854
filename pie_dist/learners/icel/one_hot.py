"""What makes the program cheap without features, where θ is long and `gains` is sparse.

No coordinate of θ enters two joint actions, and most belong to situations that never occurred. In the loops a
is a joint action, f a switch, g a rival, k a feature, and j the place of (f, k) in the flat θ.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import sparse

from pie_dist.arrays import Floats, Ints, kernel
from pie_dist.learners.icel.problem import Problem

Rows = tuple[Ints, Ints, Floats]
"""`gains` in compressed rows: where each row starts, and its entries' places and signs."""


def condense(problem: Problem) -> tuple[Problem, Callable[[Floats], Floats]]:
    """The same program with a shorter θ, and the map from that θ to the full one.

    Where no rival gains, a constraint says only that `σ(a) ≤ ν`, or nothing. Each joint action keeps one such
    constraint, in any switch that has room, and the copies share its multiplier evenly.
    """
    (n_joint, size), (n_switches, _, n_rivals) = problem.gains.shape, problem.observed.shape
    joint, sign = np.zeros(size, int), np.zeros(size)
    joint[problem.gains.indices] = np.repeat(np.arange(n_joint), np.diff(problem.gains.indptr))
    sign[problem.gains.indices] = problem.gains.data
    observed = problem.observed.reshape(size, n_rivals)
    kept = np.abs(observed) @ np.ones(n_rivals) > 0
    n_kept = kept.reshape(n_switches, -1).sum(axis=1)
    width = max(n_kept.max(), (n_kept.sum() + n_joint) // n_switches + 1)
    taken = np.arange(width) < n_kept[:, None]
    place = np.flatnonzero(~taken)[joint]
    share = sign / np.bincount(joint, np.abs(sign) * ~kept).clip(1)[joint]
    place[kept], share[kept] = np.flatnonzero(taken), 1.0

    rivals = np.zeros((n_switches, width, n_rivals))
    rivals[taken] = observed[kept]
    used = np.flatnonzero(sign)
    entries = (sign * share)[used], (joint[used], place[used])
    condensed = Problem(sparse.csr_array(entries, shape=(n_joint, taken.size)), rivals, problem.C)
    return condensed, lambda theta: (theta.ravel()[place] * share).reshape(n_switches, -1)


@kernel
def covariance_times(gains: Rows, weights: Floats, vector: Floats) -> Floats:
    """The sum over joint actions of `weights · (r − r̄)(r − r̄)ᵀ`, times `vector`."""
    starts, places, signs = gains
    values, out = np.zeros(len(weights)), np.zeros(len(vector))
    total, weighted = 0.0, 0.0
    for a in range(len(weights)):
        for entry in range(starts[a], starts[a + 1]):
            values[a] += signs[entry] * vector[places[entry]]
        total, weighted = total + weights[a], weighted + weights[a] * values[a]
    for a in range(len(weights)):
        deviation = weights[a] * (values[a] - weighted / total)
        for entry in range(starts[a], starts[a + 1]):
            out[places[entry]] = signs[entry] * deviation
    return out


@kernel
def woodbury_matrix(
    gains: Rows, play: Floats, inverse: Floats, rivals: Floats, budget: Floats
) -> tuple[Floats, Floats]:
    """The lower triangle of `I + Vᵀ(D + Cov)⁻¹V`, where V is `rivals` and then `budget`, and D⁻¹ is `inverse`.

    Also the weights of the covariance Cov′ for which `(D + Cov)⁻¹ = D⁻¹ − D⁻¹·Cov′·D⁻¹`.
    """
    starts, places, signs = gains
    small, damped = _diagonal_part(inverse, rivals, budget), np.empty(len(play))
    (_, size, n_rivals), last = rivals.shape, len(small) - 1
    # A joint action meets the rivals of few switches, so its row of cross terms is listed by `columns`.
    columns, cross = np.empty(last + 1, np.uint32), np.empty(last + 1)
    mean, total = np.zeros(last + 1), 0.0
    for a in range(len(play)):
        looseness, spent, count = 1 / play[a], 0.0, 0
        for entry in range(starts[a], starts[a + 1]):
            j = places[entry]
            (f, k), factor = divmod(j, size), signs[entry] * inverse[j]
            looseness, spent = looseness + inverse[j], spent + factor * budget[j]
            # Places are in order, so a switch's entries are neighbours.
            if count == 0 or columns[count - n_rivals] != f * n_rivals:
                for g in range(n_rivals):
                    columns[count], cross[count], count = f * n_rivals + g, 0.0, count + 1
            latest = cross[count - n_rivals :]
            for g in range(n_rivals):
                latest[g] += factor * rivals[f, k, g]
        columns[count], cross[count] = last, spent
        damped[a], total = 1 / looseness, total + 1 / looseness
        for i in range(count + 1):
            row, weighted = small[columns[i]], damped[a] * cross[i]
            mean[columns[i]] += weighted
            for other in range(i + 1):
                row[columns[other]] -= weighted * cross[other]
    for i in range(last + 1):
        weighted = mean[i] / total
        for column in range(i + 1):
            small[i, column] += weighted * mean[column]
    return small, damped


@kernel
def _diagonal_part(inverse: Floats, rivals: Floats, budget: Floats) -> Floats:
    """The lower triangle of `I + VᵀD⁻¹V`."""
    n_switches, size, n_rivals = rivals.shape
    small = np.zeros((n_switches * n_rivals + 1, n_switches * n_rivals + 1))
    scaled = np.empty((n_rivals + 1, size))
    for f in range(n_switches):
        own_inverse, own_budget = inverse[f * size :], budget[f * size :]
        for k in range(size):
            root = math.sqrt(own_inverse[k])
            scaled[n_rivals, k] = root * own_budget[k]
            for g in range(n_rivals):
                scaled[g, k] = root * rivals[f, k, g]
        for g in range(n_rivals + 1):
            for other in range(g + 1):
                total = 0.0
                for k in range(size):
                    total += scaled[g, k] * scaled[other, k]
                row = f * n_rivals + g if g < n_rivals else -1
                small[row, f * n_rivals + other if other < n_rivals else -1] += total
    for i in range(len(small)):
        small[i, i] += 1
    return small
