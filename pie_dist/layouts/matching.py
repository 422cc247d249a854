"""Who meets whom, and what a rematched subject might have met.

Subjects who ignore each other still move together if their laboratory has a level of its own, or if all drift.
What the people whom a subject tends to meet did at the same moment tells that apart from a reaction.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from pie_dist.arrays import Floats, Ints, kernel

MAX_PRESENT_SHARE = 0.5
"""Groups are in effect fixed if the present group-mates carry more of a subject's meetings than this."""


@dataclass(frozen=True, eq=False)
class Rematching:
    """`subject` is each row's subject, and `times_met` (subjects, subjects) is 0 on its diagonal."""

    subject: Ints
    times_met: sparse.csr_array

    @classmethod
    def of(cls, subject: Ints, meeting: Ints) -> Self | None:
        """From each row's subject and meeting, both numbered from 0. None if groups are in effect fixed."""
        members, repeats = _distinct_groups(subject, meeting)
        if members.nnz == members.shape[1]:
            return None
        times_met = sparse.csr_array(members.T @ sparse.csr_array(members * repeats[:, None]))
        times_met.setdiag(0)
        times_met.eliminate_zeros()
        # Someone met n times is present at n steps, and carries the weight n at each.
        present = times_met.power(2).sum(axis=1) / np.maximum(times_met.sum(axis=1), 1)
        n_accompanied = (np.bincount(meeting)[meeting] > 1).sum()
        return None if present.sum() > MAX_PRESENT_SHARE * n_accompanied else cls(subject, times_met)

    def weights(self, moment: Ints, move: Ints, n_moves: int) -> Floats:
        """(rows, moves): how often each row's subject meets those who made each move at that row's moment."""
        order = np.argsort(moment, kind="stable")
        bounds = np.append(0, np.cumsum(np.bincount(moment)))
        met, weights = self.times_met, np.zeros((len(move), n_moves + 1))
        arrays = (order, bounds, self.subject, np.where(move < 0, n_moves, move), met.indptr, met.indices)
        _add_weights(tuple(each.astype(np.int64) for each in arrays), met.data, weights)
        return weights[:, :-1]


def shares(weights: Floats) -> Floats:
    """Each row over its sum, or NaN where that is 0."""
    total = weights.sum(axis=1, keepdims=True)
    return np.divide(weights, total, out=np.full(weights.shape, np.nan), where=total > 0)


def _distinct_groups(subject: Ints, meeting: Ints) -> tuple[sparse.csr_array, Ints]:
    """(groups, subjects) membership, and how often each group met. A large fixed group so costs one row."""
    members = sparse.csr_array((np.ones(len(subject)), (meeting, subject)))
    tags = np.random.default_rng(0).integers(2**64, size=members.shape[1], dtype=np.uint64)
    signatures = np.add.reduceat(tags[members.indices], members.indptr[:-1])
    _, first, repeats = np.unique(signatures, return_index=True, return_counts=True)
    return members[first], repeats


@kernel
def _add_weights(arrays: tuple[Ints, ...], times_met: Floats, weights: Floats) -> None:
    """`order[bounds[m]:bounds[m + 1]]` are the rows of moment m. The last column takes the unknown moves."""
    order, bounds, subject, move, starts, mates = arrays
    unknown = weights.shape[1] - 1
    move_of = np.full(len(starts) - 1, unknown)
    for moment in range(len(bounds) - 1):
        rows = order[bounds[moment] : bounds[moment + 1]]
        for row in rows:
            move_of[subject[row]] = move[row]
        for row in rows:
            for k in range(starts[subject[row]], starts[subject[row] + 1]):
                weights[row, move_of[mates[k]]] += times_met[k]
        for row in rows:
            move_of[subject[row]] = unknown
