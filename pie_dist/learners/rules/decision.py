"""One choice that a player makes at every step: among its actions, or whether to take one simultaneous action."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, ClassVar, TypeVar

import numpy as np
from scipy.linalg import helmert

from pie_dist.arrays import Flags, Floats, Ints
from pie_dist.games.history import History
from pie_dist.games.states.base import Given, OverSituations, States
from pie_dist.games.states.discounted import Beliefs, Discounted, WeightedHistory, history_columns
from pie_dist.games.states.situations import situations_met
from pie_dist.learners.model import Training
from pie_dist.learners.rules.controls import Controls
from pie_dist.learners.rules.likelihood import Block

_Value = TypeVar("_Value")
_MAX_KEPT = 12
_SLOPE_SIZE, _LEVEL_SIZE = 0.5, 1.5
"""A priori, against an entry of a table. Most of many causes do nothing, and a rare action has a level far below 0."""


@dataclass(frozen=True, eq=False)
class Decision:
    """`actions` are the player's that are at stake, and `steps` those to learn from."""

    REPEATED: ClassVar[str] = "the state 'beliefs', and players who take one action each, at the same time"

    training: Training
    player: int
    actions: Ints
    steps: Ints
    controls: Controls
    _kept: dict[Hashable, Any] = field(repr=False)
    _bases: dict[bool, Floats] = field(default_factory=dict, repr=False)

    @property
    def history(self) -> History:
        return self.training.history

    @property
    def rows(self) -> States:
        return self.training.states(self.player)

    @property
    def optional(self) -> bool:
        """Whether not acting is the one alternative."""
        return self.history.players[self.player].simultaneous

    @property
    def remembers(self) -> bool:
        """Whether the state holds any of the others' past."""
        seen = self.history.sees(self.player).sum()
        return isinstance(self.rows.state, Discounted) and seen < len(self.history.players) - 1

    @property
    def repeated(self) -> bool:
        """Whether this is a repeated game in normal form: see `REPEATED`."""
        return isinstance(self.rows.state, Beliefs) and not self.optional and self.remembers

    @property
    def has_leanings(self) -> bool:
        return not self.history.independent and self.controls.has_leanings

    @property
    def n_record_parameters(self) -> int:
        return self.contrasts.shape[1] * self.controls.partner_records.shape[1]

    @property
    def n_payoffs(self) -> int:
        return len(self.actions) * self.rows.X.shape[1]

    @cached_property
    def situation(self) -> Ints:
        """For each step of the history, its situation's index among those met in training."""
        return situations_met(self.history, self.player, self.training.shaping)[1]

    def expected_payoffs(self, alpha: float, steps: Ints) -> Block:
        """Those in the states at this discount, as linear in the parameters of `basis(False)`."""
        compute = partial(self._states, alpha, steps)
        columns = self.kept(("states", alpha), compute) if steps is self.steps else compute()
        loadings = self.basis(False).copy()
        loadings[:, -1] += self._origin @ loadings[:, :-1]
        return Block(columns[None], loadings)

    def _states(self, alpha: float, steps: Ints) -> Floats:
        """(features + 1, steps): the states less `_origin`, and a constant."""
        state = self.rows.state
        state = replace(state, alpha=alpha) if isinstance(state, Discounted) else state
        X = state.of(self.history, self.player, self.training.shaping, steps).X
        columns = np.vstack([X.T, np.ones(len(X))])
        columns[:-1] -= self._origin[:, None]
        return columns

    @cached_property
    def _origin(self) -> Floats:
        """(features,). Given states may lie so far from 0 that rounding would swamp their squares' differences."""
        rows = self.rows
        given = isinstance(rows.state, Given)
        return rows.X[rows.rows(self.steps)].mean(axis=0) if given else np.zeros(rows.X.shape[1])

    def kept(self, key: Hashable, compute: Callable[[], _Value]) -> _Value:
        """`compute()`, unless one of the player's decisions asked for `key` lately."""
        value = self._kept[key] = self._kept.pop(key) if key in self._kept else compute()
        if len(self._kept) > _MAX_KEPT:
            del self._kept[next(iter(self._kept))]
        return value

    def taken(self, steps: Ints) -> Floats:
        """(options, steps), 0/1."""
        taken = self.history.choices(self.player, steps)[:, self.actions].T
        return np.ascontiguousarray(np.vstack([taken, ~taken]) if self.optional else taken, dtype=float)

    @cached_property
    def contrasts(self) -> Floats:
        """(actions, contrasts): orthonormal ways for the actions' payoffs to differ."""
        return np.ones((1, 1)) if self.optional else helmert(len(self.actions)).T

    def basis(self, with_common: bool) -> Floats:
        """(actions, features + 1, parameters): from parameters to each action's slopes and intercept.

        A basis `with_common` also holds what a situation pays whichever action is taken.
        """
        if with_common not in self._bases:
            actions = np.eye(len(self.actions)) if with_common else self.contrasts
            self._bases[with_common] = np.kron(actions[:, None], self._terms).astype(float)
        return self._bases[with_common]

    def control_blocks(self, steps: Ints, alpha: float) -> dict[str, Block]:
        """By name. Steps that have no order have none, and the column of `leanings` is left for the rule to fill."""
        if self.history.independent:
            return {}
        controls = self.controls
        blocks = {
            "habit": Block.shared(controls.habits.take(steps, axis=0).transpose(1, 2, 0)[self.actions], 1.0),
            "drift": self._for_each(controls.drift, steps),
            "pool": self._for_each(controls.pool(alpha), steps),
        }
        if self.has_leanings:
            blocks["records"] = self._for_each(controls.partner_records, steps)
            blocks["leanings"] = Block.shared(np.zeros((len(self.actions), 1, len(steps))), 1.0)
        return blocks

    def _for_each(self, columns: Floats, steps: Ints) -> Block:
        return Block(
            columns.take(steps, axis=0).T[None],
            np.kron(self.contrasts[:, None], np.eye(columns.shape[1])).astype(float),
        )

    @cached_property
    def _terms(self) -> Floats:
        """(features + 1, terms): the parts of one action's payoff, whose priors are alike and independent.

        Over situations they are its table's entries, and elsewhere its slopes and its level at the mean state.
        """
        if isinstance(self.rows.state, OverSituations):
            return np.eye(self.rows.X.shape[1] + 1, self.rows.X.shape[1])
        X = self.rows.X[self.rows.rows(self.steps)]
        sizes = X.std(axis=0) if isinstance(self.rows.state, Given) else np.ones(X.shape[1])
        # Rounding leaves a constant column a standard deviation above 0.
        slopes = np.diag(_SLOPE_SIZE / np.where((X[0] != X).any(axis=0), sizes, 1))[:, self._causes]
        return np.block([[slopes, np.zeros((len(slopes), 1))], [-X.mean(axis=0) @ slopes, _LEVEL_SIZE]])

    @property
    def _causes(self) -> Flags:
        """The features that payoffs depend on. The past of the actions at stake is habit."""
        causes = np.ones(self.rows.X.shape[1], dtype=bool)
        if isinstance(self.rows.state, WeightedHistory) and not self.history.pooled:
            own = causes[history_columns(self.history)[self.player]]
            own[self.actions if self.optional else slice(None)] = False
        return causes


def decisions_of(training: Training, player: int, steps: Ints) -> list[Decision]:
    """A simultaneous action that was never or always taken is no decision."""
    choices, controls = training.history.choices(player, steps), Controls(training.history, player, steps)
    varied = np.flatnonzero(choices.any(axis=0) & ~choices.all(axis=0))
    stakes = varied[:, None] if training.history.players[player].simultaneous else [varied]
    shared: dict[Hashable, Any] = {}
    return [Decision(training, player, actions, steps, controls, shared) for actions in stakes]
