"""The conditional logit with lapses.

    score[a, t] = (loadings[a] @ z) · columns[a, :, t] + offset[a, t]
    P(a | t) = (1 − η)·softmax(score[:, t])[a] + η / options

`z` holds the parameters and η is the lapse rate. If `taken` has one option more than `columns`, that last one
is not acting, and scores 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from pie_dist.arrays import Floats, Ints, kernel
from pie_dist.learners.softmax import softmax_losses

DELIBERATE_STEPS = 4
"""The prior of the lapse rate is worth this many steps without a lapse, so that it is 0 where data are silent."""
_STEPS_AT_ONCE = 512
"""So few that their weighted columns stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Block:
    """Some of the columns, (actions, width, steps), with their `loadings`, (actions, width, parameters).

    Columns that are the same for every action have a first axis of 1.
    """

    columns: Floats
    loadings: Floats
    offset: Floats | float = 0.0

    @classmethod
    def shared(cls, columns: Floats, scale: float) -> Self:
        """Each column has one coefficient for all actions, of about the size `scale`."""
        n_actions, width, _ = columns.shape
        return cls(columns, np.tile(scale * np.eye(width), (n_actions, 1, 1)))

    @property
    def n_parameters(self) -> int:
        return self.loadings.shape[-1]

    def scores(self, z: Floats) -> Floats:
        return ((self.loadings @ z)[:, None] @ self.columns)[:, 0] + self.offset


class Problem(NamedTuple):
    """`loadings` is flat, (actions × width, parameters), and `taken` is (options, steps) and 0/1."""

    columns: Floats
    loadings: Floats
    offset: Floats
    taken: Floats

    @classmethod
    def of(cls, blocks: Sequence[Block], taken: Floats) -> "Problem":
        n_actions, n_steps = len(blocks[0].loadings), taken.shape[1]
        ends = np.cumsum([(0, 0), *(block.loadings.shape[1:] for block in blocks)], axis=0)
        columns, loadings = np.empty((n_actions, ends[-1, 0], n_steps)), np.zeros((n_actions, *ends[-1]))
        offset = np.zeros(taken.shape)
        for block, (column, parameter), (next_column, next_parameter) in zip(
            blocks, ends, ends[1:], strict=False
        ):
            columns[:, column:next_column] = block.columns
            loadings[:, column:next_column, parameter:next_parameter] = block.loadings
            offset[:n_actions] += block.offset
        return cls(columns, loadings.reshape(-1, ends[-1, 1]), offset, taken)

    def at(self, steps: Ints) -> "Problem":
        columns, offset, taken = (
            each.take(steps, axis=-1) for each in (self.columns, self.offset, self.taken)
        )
        return Problem(columns, self.loadings, offset, taken)

    def scores(self, z: Floats) -> Floats:
        """(options, steps)."""
        return scores_of(self, z)

    def information(self, z: Floats, lapse: float) -> Floats:
        """(parameters, parameters): Fisher's, with the lapse rate held fixed."""
        n_actions, width, n_steps = self.columns.shape
        deliberate = chances(self.scores(z), 0.0)
        weights = (
            (1 - lapse) ** 2 * deliberate**2 / ((1 - lapse) * deliberate + lapse / len(deliberate) + 1e-300)
        )
        if n_actions == 1:
            weighted = self.columns[0] * np.sqrt(
                weights[0] * deliberate[1] ** 2 + weights[1] * deliberate[0] ** 2
            )
            return self.loadings.T @ (weighted @ weighted.T) @ self.loadings
        # Σ_a weight_a·(x_a − x̄)(x_a − x̄)ᵀ, expanded so that no centred copy of the columns is needed.
        leverage = weights - weights.sum(axis=0) * deliberate / 2
        half, own = np.zeros((n_actions * width, n_actions * width)), np.zeros((n_actions, width, width))
        for first in range(0, n_steps, _STEPS_AT_ONCE):
            part = np.s_[..., first : first + _STEPS_AT_ONCE]
            columns = self.columns[part]
            means = columns * deliberate[part][:, None]
            flat = means.reshape(len(half), -1)
            if lapse == 0:  # The weights are then the chances, and a symmetric product costs half.
                half -= flat @ flat.T / 2
                own += means @ columns.mT
            else:
                half -= (columns * leverage[part][:, None]).reshape(flat.shape) @ flat.T
                own += (columns * weights[part][:, None]) @ columns.mT
        for a, block in enumerate(own):
            span = slice(a * width, (a + 1) * width)
            half[span, span] += block / 2
        return self.loadings.T @ (half + half.T) @ self.loadings

    def slopes_by_cluster(self, z: Floats, lapse: float, firsts: Ints) -> Floats:
        """(clusters, parameters): the gradient of the loss of each run of steps that begins at one of `firsts`."""
        slopes = self.scores(z)
        softmax_losses(slopes, self.taken, lapse, np.zeros(len(slopes)))
        pulled = np.add.reduceat(self.columns * slopes[: len(self.columns), None], firsts, axis=-1)
        return pulled.reshape(-1, len(firsts)).T @ self.loadings


def chances(scores: Floats, lapse: float) -> Floats:
    """(options, steps)."""
    odds = np.exp(scores - scores.max(axis=0))
    return odds * ((1 - lapse) / odds.sum(axis=0)) + lapse / len(odds)


@kernel
def loss_and_gradient(problem: Problem, z: Floats, lapse: float) -> tuple[float, Floats, float]:
    """The negative log-likelihood, and its slopes in `z` and in the lapse rate."""
    slopes = scores_of(problem, z)
    loss, lapse_slope = softmax_losses(slopes, problem.taken, lapse, np.zeros(len(slopes)))
    pulled = np.empty(problem.columns.shape[:2])
    for a in range(len(pulled)):
        np.dot(problem.columns[a], slopes[a], pulled[a])
    return loss, np.dot(pulled.ravel(), problem.loadings), lapse_slope


@kernel
def scores_of(problem: Problem, z: Floats) -> Floats:
    columns, coefficients, scores = problem.columns, np.dot(problem.loadings, z), problem.offset.copy()
    n_actions, width, n_steps = columns.shape
    for a in range(n_actions):
        for first in range(0, n_steps, 4 * _STEPS_AT_ONCE):
            part = scores[a, first : first + 4 * _STEPS_AT_ONCE]
            for j in range(width):
                coefficient, column = coefficients[a * width + j], columns[a, j, first : first + len(part)]
                for t in range(len(part)):
                    part[t] += coefficient * column[t]
    return scores
