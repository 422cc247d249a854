"""What every learner provides.

A learner is a dataclass whose fields are its settings. `PlayerLearner` learns one player's payoffs from
states and choices; `JointLearner` learns all players' from their joint play.

Notation: `X` is (steps, features), `Y` is (steps, actions) and 0/1, and action `a` pays
`coef[a] · x + intercept[a]`.
"""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pie_dist.arrays import Flags, Floats, Ints
from pie_dist.errors import Inapplicable, InputError
from pie_dist.games.history import History
from pie_dist.settings import check_settings, defaults_of

if TYPE_CHECKING:
    from sklearn.utils import Tags

Status = Literal["ok", "degenerate", "unconverged", "skipped", "failed"]


class Learner:
    """scikit-learn's estimator protocol.

    It stands in for `BaseEstimator`, whose import takes a second in every worker and every spec check.
    """

    tuning_metric: ClassVar[str] = "nscc"
    search_space: ClassVar[Mapping[str, Sequence[float]]] = {}
    """The values that `infer` tries for each setting. The first wins a tie."""
    quick_up_to: ClassVar[tuple[float, float] | None] = (math.inf, math.inf)
    """The steps × actions, and actions × features, up to which `infer` runs it unasked. None is never."""
    status_: Status
    message_: str

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in defaults_of(type(self))}

    def set_params(self, **params: Any) -> Self:
        unknown = {name: value for name, value in params.items() if name not in defaults_of(type(self))}
        check_settings(type(self), unknown, type(self).__name__)
        vars(self).update(params)
        return self

    def warm_up(self) -> None:
        """Load and compile what a fit needs, so that no fit's time includes it."""

    def _check_settings(self) -> None:
        check_settings(type(self), self.get_params(), type(self).__name__, strict=False)

    def _keep_names(self, table: ArrayLike) -> None:
        vars(self).pop("feature_names_in_", None)
        if (names := _column_names(table)) is not None:
            self.feature_names_in_ = names

    def _check_fitted(self) -> None:
        if not hasattr(self, "status_"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _check_against_fit(self, table: ArrayLike) -> None:
        """As in scikit-learn, a DataFrame must have the columns of the one that was fitted, in their order."""
        self._check_fitted()
        fitted, given = getattr(self, "feature_names_in_", None), _column_names(table)
        if (fitted is None) != (given is None):
            fault = "has feature names" if fitted is None else "does not have valid feature names"
            warnings.warn(f"X {fault}, unlike the X that {type(self).__name__} was fitted on.", stacklevel=3)
        elif not np.array_equal(fitted, given):  # type: ignore[arg-type]
            raise InputError(
                "The feature names should match those that were passed during fit, and be in the same order. "
                "Select the columns with X[model.feature_names_in_]."
            )

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))


@dataclass(frozen=True, eq=False)
class Solution:
    """What a solver found: (actions, features) and (actions,). Either is NaN where there is no answer."""

    coef: Floats
    intercept: Floats
    status: Status = "ok"
    message: str = ""


class PlayerLearner(Learner, ABC):
    """Learns one player's payoffs. A subclass writes `solve`, and sees only actions that were played.

    Attributes:
        coef_, intercept_: (actions, features) and (actions,); NaN for an action that was never played.
        classes_: the labels in `y`, sorted, or the column numbers of a 0/1 matrix.
        feature_names_in_: the columns of `X`, if it was a DataFrame.
        played_: (actions,), whether each action was ever played.
        simultaneous_: whether some step took several actions, or none.
        status_, message_: `ok`, or else `degenerate` or `unconverged` with the reason.
    """

    @abstractmethod
    def solve(self, X: Floats, Y: Flags) -> Solution:
        """Payoffs from C-ordered finite `X`, and `Y` with at least two different rows."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from states `X` and from `y`: labels, or a 0/1 matrix for simultaneous actions."""
        self._check_settings()
        self._keep_names(X)
        X = _as_states(X)
        self.classes_, Y = _as_choices(y, len(X))
        self.n_features_in_ = X.shape[1]
        self.played_ = Y.any(axis=0)
        self.simultaneous_ = np.ndim(y) == 2 and bool((Y.sum(axis=1) != 1).any())
        self._predicts_matrix = np.ndim(y) == 2
        self._constant_choice = Y[0] if (Y[0] == Y).all() else None
        self.coef_ = np.full((Y.shape[1], X.shape[1]), np.nan)
        self.intercept_ = np.full(Y.shape[1], np.nan)
        if self._constant_choice is not None:
            self.status_, self.message_ = "degenerate", constant_play_message(len(X))
            return self
        solution = self.solve(X, Y if self.played_.all() else np.ascontiguousarray(Y[:, self.played_]))
        self.coef_[self.played_], self.intercept_[self.played_] = solution.coef, solution.intercept
        self.status_, self.message_ = solution.status, solution.message
        if self.status_ == "ok" and not self.played_.all():
            self.status_, self.message_ = "degenerate", unplayed_message(self.classes_[~self.played_])
        return self

    def payoffs(self, X: ArrayLike) -> Floats:
        """(steps, actions): each action's payoff in each state; NaN where it is not identified.

        Simultaneous actions are measured against not acting, which pays 0.
        """
        self._check_against_fit(X)
        X = _as_states(X)
        if X.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        if self._constant_choice is not None:
            return np.full((len(X), len(self.classes_)), np.nan)
        return self._payoffs(X)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The best action in each state, or the actions worth taking, in the form that `y` had."""
        payoffs = self.payoffs(X)
        if self._constant_choice is not None:
            taken = np.tile(self._constant_choice, (len(payoffs), 1))
        elif np.isnan(payoffs).all():
            raise InputError(f"This fit has no payoffs to predict from. {self.message_}")
        elif self.simultaneous_:
            taken = payoffs > 0
        else:
            taken = np.eye(len(self.classes_), dtype=bool)[np.nanargmax(payoffs, axis=1)]
        return taken.astype(int) if self._predicts_matrix else self.classes_[taken.argmax(axis=1)]

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """Accuracy: the share of labels, or of the entries of a 0/1 matrix, predicted rightly."""
        return float(np.mean(self.predict(X) == np.asarray(y)))

    def warm_up(self) -> None:
        X = np.random.default_rng(0).random((30, 3))
        for y in (X.argmax(axis=1), X.mean(axis=1, keepdims=True) < X):
            type(self)(**self.get_params()).fit(X, y).payoffs(X)

    def _payoffs(self, X: Floats) -> Floats:
        return X @ self.coef_.T + self.intercept_

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags(multi_label=True))


class JointLearner(Learner, ABC):
    """Learns every player's payoffs from their joint play."""

    @abstractmethod
    def fit_history(self, history: History) -> Self:
        """Learn from training steps. Raises `Inapplicable` with the reason if the method does not apply."""

    @abstractmethod
    def payoff_table(self, player: int, situations: Ints) -> Floats:
        """(actions, situations), where a situation is a row of moves and the player's own is unused."""

    @abstractmethod
    def held_out_metrics(self, history: History) -> dict[str, float]:
        """How likely the fitted model finds other steps, under the names in `pie_dist.scoring.metrics`."""

    def status_of(self, player: int) -> tuple[Status, str]:
        """The status and message of one player's payoffs, which may be better than those of the whole fit."""
        return self.status_, self.message_


class ShardedLearner(JointLearner):
    """A joint learner whose first stage is separate for each player, so that tasks can share it."""

    @abstractmethod
    def fit_player(self, history: History, player: int) -> Any:
        """One player's share of the work. It leaves `self` as it was."""

    @abstractmethod
    def join(self, history: History, parts: Sequence[Any]) -> Self:
        """Finish the fit from every player's share, in order."""

    def fit_history(self, history: History) -> Self:
        return self.join(history, [self.fit_player(history, player) for player in history.learned])


def refuse_turns(history: History, method: str) -> None:
    """For a method whose players all move at once."""
    if any(history.order):
        raise Inapplicable(
            f"{method} needs players who move at once, and these move in turn. Use Logit or SVM."
        )


def constant_play_message(n_steps: int) -> str:
    if n_steps < 2:
        return "Fewer than two steps to learn from, so no payoff is identified. Use a longer history."
    return f"The player did the same in all {n_steps:,} steps, so no payoff is identified."


def unplayed_message(actions: Sequence[Any] | NDArray[Any]) -> str:
    return f"Never played, so not identified: action {', '.join(map(str, actions))}."


def as_table(values: ArrayLike, name: str, remedy: str, min_rows: int = 1) -> Floats:
    """The argument `name` as (rows, columns) numbers."""
    try:
        table = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not a table of numbers: {error}. {remedy}") from None
    if table.ndim != 2 or len(table) < min_rows or not table.shape[1]:
        raise InputError(f"{name} has shape {table.shape}. {remedy}")
    return table


def _column_names(table: ArrayLike) -> NDArray[Any] | None:
    names = list(getattr(table, "columns", ()))
    return np.array(names, dtype=object) if names and all(isinstance(name, str) for name in names) else None


def _as_states(X: ArrayLike) -> Floats:
    remedy = "Reshape your data to a dense array of (steps, features), neither empty."
    states = np.ascontiguousarray(as_table(X, "X", remedy))
    if not np.isfinite(states.sum()):
        raise InputError("X holds NaN or infinity. Drop or fill those rows.")
    return states


def _as_choices(y: ArrayLike, n_steps: int) -> tuple[NDArray[Any], Flags]:
    y = np.asarray(y)
    if y.ndim not in (1, 2) or len(y) != n_steps:
        raise InputError(f"y has shape {y.shape}. It needs a label or a 0/1 row for each of {n_steps} steps.")
    if y.ndim == 2:
        if y.dtype != bool and not np.isin(y, (0, 1)).all():
            raise InputError("A matrix y must hold only 0 and 1. Pass labels as a flat array.")
        return np.arange(y.shape[1]), np.ascontiguousarray(y, dtype=bool)
    if y.dtype.kind == "f" and not (np.isfinite(y) & (y == np.round(y))).all():
        raise InputError("y holds missing or continuous values, not actions. Drop or bin them.")
    try:
        classes = np.unique(y)
    except TypeError:
        raise InputError(
            "y mixes types or holds missing values. Drop them, or make all labels text."
        ) from None
    return classes, y[:, None] == classes
