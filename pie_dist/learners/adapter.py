"""Learners as models. Only this file knows about `X` and `y`, and what a user's class may or may not have."""

import copy
import time
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from pie_dist.arrays import Flags, Floats, Ints, rows_of
from pie_dist.games.contract import BrokenContract
from pie_dist.learners.base import JointLearner, ShardedLearner, unplayed_message
from pie_dist.learners.classifiers import Classifier, is_classifier
from pie_dist.learners.model import Coefficients, Fitted, FittedOnStates, HistoryLearner, Model, Training
from pie_dist.registry import is_built_in

_Data = TypeVar("_Data")
_ROUNDING = 1e-4
_STATES_READ = 2048
REQUIREMENT = "must have the methods fit(X, y) and payoffs(X), or be a scikit-learn classifier or Pipeline"


def can_learn(cls: type) -> bool:
    has_payoffs = hasattr(cls, "fit") and hasattr(cls, "payoffs")
    return has_payoffs or is_classifier(cls) or issubclass(cls, Model | JointLearner | HistoryLearner)


def has_probabilities(learner: Any) -> bool:
    return hasattr(learner, "predict_proba")


def as_model(learner: Any) -> Model:
    if isinstance(learner, Model):
        return learner
    if isinstance(learner, JointLearner):
        return JointModel(learner)
    if isinstance(learner, HistoryLearner):
        return HistoryModel(learner)
    return PlayerModel(learner if hasattr(learner, "payoffs") else Classifier(learner))


@dataclass(frozen=True)
class PlayerModel(Model):
    """An estimator with `fit(X, y)` and `payoffs(X)`. It is shown only the actions that were played."""

    learner: Any

    def fit(self, training: Training, players: Sequence[int]) -> list[Fitted]:
        (player,) = players
        if refusal := training.refusal(player):
            return [refusal]
        rows, who, learner = training.states(player), training.history.players[player], self.learner
        train = rows.rows(training.steps)
        moves = training.history.moves[rows.steps[train], player]
        played = np.asarray(who.taken[np.unique(moves)].any(axis=0))
        X = _lent(learner, rows_of(rows.X, train))
        y = who.taken[moves][:, played] if who.simultaneous else moves
        start = time.perf_counter()
        learner.fit(X, y)
        seconds = time.perf_counter() - start
        status, message = getattr(learner, "status_", "ok"), getattr(learner, "message_", "")
        if status == "ok" and not played.all():
            status, message = "degenerate", unplayed_message(np.array(who.actions)[~played])
        return [_FittedPlayer(training, player, played, status, message, learner, seconds)]  # type: ignore[arg-type]


class _FittedPlayer(FittedOnStates):
    def at(self, X: Floats) -> Floats:
        return self._ask(self.learner.payoffs, X, np.nan)

    def taken(self, steps: Ints) -> Flags:
        return self._ask(self.learner.predict, self._states_at(steps), 0.0) > 0

    def probabilities(self, steps: Ints) -> Floats | None:
        if not has_probabilities(self.learner):
            return None
        chances = self._ask(self.learner.predict_proba, self._states_at(steps), 0.0)
        several = self.training.history.players[self.player].simultaneous
        in_range = ((chances >= 0) & (chances <= 1 + _ROUNDING)).all()
        if not (in_range and (several or np.abs(chances.sum(axis=1) - 1).max() < _ROUNDING)):
            raise BrokenContract("predict_proba must give numbers from 0 to 1, which sum to 1 at each step.")
        return chances

    def coefficients(self) -> Coefficients | None:
        rows, coef = self.training.states(self.player), getattr(self.learner, "coef_", ())
        if np.shape(coef)[1:] == rows.X.shape[1:]:
            intercept = np.broadcast_to(getattr(self.learner, "intercept_", 0.0), len(coef))
            values = np.column_stack([coef, intercept])
            if len(values) == 1:  # For two actions, scikit-learn's classifiers keep only the second's lead.
                values = np.vstack([-values, values]) / 2
            values = self._spread(values.T, np.nan)
        elif (probed := self._probed(rows.X[:_STATES_READ])) is not None:
            values = probed
        else:
            return None
        return Coefficients(self.actions, [*rows.features, "intercept"], values.T)

    def vectors(self) -> Floats:
        if (linear := self.coefficients()) is not None:
            return linear.values[:, :-1]
        X = self.training.states(self.player).X
        X = X[np.unique(np.linspace(0, len(X) - 1, max(_STATES_READ, 4 * X.shape[1]), dtype=int))]
        return (np.linalg.pinv(np.column_stack([X, np.ones(len(X))])) @ self.at(X))[:-1].T

    def _probed(self, X: Floats) -> Floats | None:
        """(features + 1, actions): slopes and intercepts, if the payoffs turn out to be linear at `X`."""
        if X.shape[1] > _STATES_READ:
            return None
        if (corners := self.off_the_data(np.eye(X.shape[1] + 1, X.shape[1]))) is None:
            return None
        payoffs, slopes = self.at(X), corners[:-1] - corners[-1]
        error = np.abs(X @ slopes + corners[-1] - payoffs)[:, self.identified].max()
        is_linear = error < 1e-6 * np.ptp(payoffs[:, self.identified])
        return np.vstack([slopes, corners[-1]]) if is_linear else None

    def off_the_data(self, X: Floats) -> Floats | None:
        """A learner may refuse such states, as a logarithm does zeros."""
        try:
            with warnings.catch_warnings(action="ignore"):
                return self.at(X)
        except BrokenContract:
            raise
        except ValueError:
            return None

    def report(self, steps: Ints) -> Mapping[str, float]:
        return getattr(self.learner, "diagnostics_", {})

    def _ask(self, method: Any, X: Floats, fill: float) -> Floats:
        answer = np.asarray(method(_lent(self.learner, X)), dtype=float)
        if answer.shape != (shape := (len(X), int(self.identified.sum()))):
            raise BrokenContract(f"The learner gave shape {answer.shape}, not (steps, actions): {shape}.")
        return self._spread(answer, fill)

    def _spread(self, columns: Floats, fill: float) -> Floats:
        """The columns of the played actions, placed among all actions."""
        spread = np.full((*columns.shape[:-1], len(self.identified)), fill)
        spread[..., self.identified] = columns
        return spread


@dataclass(frozen=True)
class HistoryModel(Model):
    learner: HistoryLearner

    def fit(self, training: Training, players: Sequence[int]) -> list[Fitted]:
        (player,) = players
        training.states(player)
        start = time.perf_counter()
        return [replace(self.learner.learn(training, player), seconds=time.perf_counter() - start)]


@dataclass(frozen=True, eq=False)
class Part:
    """One player's share of a `ShardedLearner`'s fit."""

    value: Any
    seconds: float


@dataclass(frozen=True)
class JointModel(Model):
    """A `JointLearner`. One that is sharded may be given the `parts` that other processes have fitted."""

    learner: JointLearner
    parts: Sequence[Part] = ()

    joint = True

    def part(self, training: Training, player: int) -> Part:
        assert isinstance(self.learner, ShardedLearner)
        history, start = _lent(self.learner, training.history.take(training.steps)), time.perf_counter()
        return Part(self.learner.fit_player(history, player), time.perf_counter() - start)

    def fit(self, training: Training, players: Sequence[int]) -> list[Fitted]:
        history, start = _lent(self.learner, training.history.take(training.steps)), time.perf_counter()
        if self.parts and isinstance(self.learner, ShardedLearner):
            self.learner.join(history, [part.value for part in self.parts])
        else:
            self.learner.fit_history(history)
        seconds = time.perf_counter() - start + sum(part.seconds for part in self.parts)
        # A share for each player keeps times comparable with those of the per-player learners.
        return [self._fitted(training, player, seconds / len(history.learned)) for player in players]

    def _fitted(self, training: Training, player: int, seconds: float) -> Fitted:
        status, message = self.learner.status_of(player)
        identified = np.ones(len(training.history.players[player].actions), dtype=bool)
        if status == "degenerate":
            any_situation = np.zeros((1, len(training.history.players)), dtype=np.int32)
            known = ~np.isnan(self.learner.payoff_table(player, any_situation)[:, 0])
            # Gaps mark actions that were never played. Without any, it is the whole fit that says nothing.
            identified = known & ~known.all()
        return _FittedJointly(training, player, identified, status, message, self.learner, seconds)


class _FittedJointly(Fitted):
    def at(self, X: Floats) -> Floats:
        return X @ self.table(self.training.states(self.player).situations).T

    def payoffs(self, steps: Ints) -> Floats | None:
        rows = self.training.state.of(self.training.history, self.player, self.training.shaping, steps)
        # In a large game, no held-out situation may have been met in training.
        return rows.X @ self.table(rows.situations).T if rows.X.any() else None

    def table(self, situations: Any) -> Floats:
        return self.learner.payoff_table(self.player, situations)

    def coefficients(self) -> Coefficients:
        rows = self.training.state.of(self.training.history, self.player, self.training.shaping, np.arange(0))
        return Coefficients(self.actions, rows.features, self.table(rows.situations))

    def report(self, steps: Ints) -> Mapping[str, float]:
        return self.learner.held_out_metrics(_lent(self.learner, self.training.history.take(steps)))


def _lent(learner: Any, data: _Data) -> _Data:
    """A game's arrays serve many fits, so a user's learner, which may write to its input, gets a copy."""
    return data if is_built_in(type(learner).__module__) else copy.deepcopy(data)
