"""Fit one method on a game's training steps and score it on the others. Every fit goes through here."""

import copy
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, TypeVar, get_args

import numpy as np

from pie_dist.arrays import Flags, Floats, Ints, rows_of
from pie_dist.errors import Inapplicable
from pie_dist.games.contract import BrokenContract
from pie_dist.games.game import DEFAULT_ALPHA, Game
from pie_dist.games.history import History
from pie_dist.games.states import States, situations_met, states, steps_with_state
from pie_dist.learners.base import (
    JointLearner,
    ShardedLearner,
    Status,
    constant_play_message,
    unplayed_message,
)
from pie_dist.learners.baselines import Baseline
from pie_dist.learners.seeding import new_learner, seeded_globals
from pie_dist.registry import is_built_in
from pie_dist.scoring import metrics
from pie_dist.scoring.splits import Split

MOST_SITUATIONS = 2048
"""Larger payoff tables are compared with the truth on this many situations, the same for every learner."""

_OWN_FIGURES = ("ess", "r_hat", "log_loss", "log_likelihood", "pi_hat", "pi")
_NOT_FINITE = "Some of the learner's payoffs are NaN or infinite, so it has no scores."
_ROUNDING = 1e-4
_Data = TypeVar("_Data")
Guard = Callable[[], AbstractContextManager[Any]]


@dataclass(frozen=True)
class Method:
    """A learner's class or an unfitted one, the discount of the state that it is given, and its settings."""

    learner: Any
    alpha: float = DEFAULT_ALPHA
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def cls(self) -> type:
        return self.learner if isinstance(self.learner, type) else type(self.learner)

    @contextmanager
    def fresh(self, *entropy: int) -> Iterator[Any]:
        """A learner to fit inside the block, seeded from `entropy`."""
        seed = int(np.random.SeedSequence(entropy).generate_state(1)[0])
        with nullcontext() if is_built_in(self.cls.__module__) else seeded_globals(seed):
            yield new_learner(self.learner, self.settings, seed)


@dataclass(frozen=True, eq=False)
class Coefficients:
    """(actions, features) with their names; NaN where not identified."""

    actions: tuple[str, ...]
    features: list[str]
    values: Floats


@dataclass(frozen=True, eq=False)
class Outcome:
    """How one player's fit went. `metrics` holds only those that are defined.

    `chosen` holds the settings that were left as None, and that the learner filled in as `name_`.
    """

    player: int
    status: Status
    message: str = ""
    metrics: dict[str, float] = field(default_factory=dict)
    coefficients: Coefficients | None = None
    chosen: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Part:
    """One player's share of a `ShardedLearner`'s fit."""

    value: Any
    seconds: float


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One method on one split of one game. `guard` is entered around each fit and its scoring."""

    method: Method
    game: Game
    split: Split
    seed: int = 0
    keep_coefficients: bool = False
    guard: Guard = nullcontext

    def outcomes(self, players: Sequence[int], parts: Sequence[Part] | None = None) -> list[Outcome]:
        """An outcome for each of `players`. A fit that raises is `failed`, and the others go on."""
        if issubclass(self.method.cls, JointLearner):
            return self._caught(players, (), lambda model: self._joint(model, players, parts))
        evaluate = self._baseline if issubclass(self.method.cls, Baseline) else self._player
        return [each for i in players for each in self._caught([i], [i], lambda m, i=i: [evaluate(m, i)])]  # type: ignore[misc]

    def part(self, player: int) -> Part:
        """One player's share of a `ShardedLearner`'s fit, for `outcomes` to join."""
        timing = dict[str, float]()
        training = self._lend(self.game.history.take(self.split.train))
        with self.guard(), self.method.fresh(self.seed) as learner, _timed(timing):
            value = learner.fit_player(training, player)
        return Part(value, timing["fit_seconds"])

    def _player(self, model: Any, player: int) -> Outcome:
        if (unlearnable := self._unlearnable(player)) is not None:
            return unlearnable
        history, who = self.game.history, self.game.history.players[player]
        rows = states(history, player, self.game.state, self.method.alpha, self.split.train)
        train, test = rows.rows(self.split.train), rows.rows(self.split.test)
        choices = rows.choices
        played = np.asarray(choices[train].any(axis=0))
        y = choices[:, played] if who.simultaneous else history.moves[rows.steps, player]
        scores = dict[str, float]()
        X_train, y_train = self._lend(rows_of(rows.X, train)), y[train]
        with _timed(scores):
            model.fit(X_train, y_train)
        status: Status = getattr(model, "status_", "ok")
        message: str = getattr(model, "message_", "")
        scores |= _own_figures(getattr(model, "diagnostics_", {}))
        payoffs = _spread(
            model.payoffs(self._lend(rows_of(rows.X, test if len(test) else train[:1]))), played, -np.inf
        )
        if len(payoffs) != max(len(test), 1):
            raise BrokenContract(f"The learner gave shape {payoffs.shape} for {len(test)} steps.")
        if not (np.isfinite(payoffs[:, played]).all() and np.isfinite(getattr(model, "coef_", 0)).all()):
            return _outcome(player, "degenerate", message or _NOT_FINITE, scores)
        if status == "ok" and not played.all():
            status, message = "degenerate", unplayed_message(np.array(who.actions)[~played])
        if len(test):
            scores |= _held_out_scores(
                model, payoffs, self._lend(rows_of(rows.X, test)), choices[test], played, who.simultaneous
            )
        outcome = replace(_outcome(player, status, message, scores), chosen=_chosen(model))
        if self.keep_coefficients and (linear := _coefficients(model, rows, played)) is not None:
            outcome = replace(outcome, coefficients=linear)
        truth = self.game.truth
        if truth is not None and truth.coef is not None and hasattr(model, "coef_"):
            return _with_pccs(outcome, truth.coef[player][played], _by_action(model.coef_, played))
        if truth is not None and truth.table is not None:
            situations = self._situations(player)
            learned = model.payoffs(rows.at(situations, train)).T
            return _with_pccs(outcome, truth.table(player, situations)[played], learned)
        return outcome

    def _baseline(self, model: Baseline, player: int) -> Outcome:
        if (unlearnable := self._unlearnable(player)) is not None:
            return unlearnable
        history = self.game.history
        train, test = (self._with_state(player, steps) for steps in (self.split.train, self.split.test))
        if not len(test):
            return _outcome(player, "ok", "", {})
        chances = model.chances(history, player, train, test)
        taken = chances > 0.5 if history.players[player].simultaneous else None
        return _outcome(player, "ok", "", _choice_scores(chances, history.choices(player, test), taken))

    def _joint(self, model: Any, players: Sequence[int], parts: Sequence[Part] | None) -> list[Outcome]:
        history, truth = self.game.history, self.game.truth
        scores = dict[str, float]()
        training = self._lend(history.take(self.split.train))
        with _timed(scores):
            if parts is not None and isinstance(model, ShardedLearner):
                model.join(training, [part.value for part in parts])
            else:
                model.fit_history(training)
        # A share for each player keeps times comparable with those of the per-player learners.
        seconds = scores["fit_seconds"] + sum(part.seconds for part in parts or ())
        scores["fit_seconds"] = seconds / len(history.learned)
        if all(model.status_of(player)[0] == "degenerate" for player in history.learned):
            return [self._joint_player(model, player, scores) for player in players]
        scores |= _own_figures(model.held_out_metrics(self._lend(history.take(self.split.test))))
        if truth is not None and truth.transfer is not None and hasattr(model, "transfer_"):
            scores |= metrics.edge_metrics(truth.transfer, model.transfer_, model.edge_strength_)
        if truth is not None and truth.weights is not None and hasattr(model, "weights_"):
            scores["weight_cosine"] = metrics.cosine(truth.weights, model.weights_)
        return [
            replace(self._joint_player(model, player, scores), chosen=_chosen(model)) for player in players
        ]

    def _joint_player(self, model: JointLearner, player: int, shared: dict[str, float]) -> Outcome:
        """Score a joint model's payoff table as a per-player learner's would be."""
        history, truth = self.game.history, self.game.truth
        status, message = model.status_of(player)
        outcome = _outcome(player, status, message, shared)
        if outcome.status == "degenerate" or not len(self._with_state(player, self.split.train)):
            return outcome
        try:
            beliefs = states(history, player, "beliefs", self.method.alpha, self.split.train, self.split.test)
        except Inapplicable as reason:
            return replace(outcome, message=outcome.message or f"No held-out choices were scored. {reason}")
        assert beliefs.situations is not None
        table, test = model.payoff_table(player, beliefs.situations), beliefs.rows(self.split.test)
        if not np.isfinite(table).all():
            return _outcome(player, "degenerate", message or _NOT_FINITE, shared)
        if beliefs.X.any():  # In a large game, no held-out situation may have been met in training.
            scores = _choice_scores(rows_of(beliefs.X, test) @ table.T, beliefs.choices[test], None)
            outcome = _outcome(player, outcome.status, outcome.message, shared | scores)
        if self.keep_coefficients:
            actions = history.players[player].actions
            outcome = replace(outcome, coefficients=Coefficients(actions, beliefs.features, table))
        if truth is None or truth.table is None:
            return outcome
        situations = self._situations(player)
        return _with_pccs(outcome, truth.table(player, situations), model.payoff_table(player, situations))

    def _unlearnable(self, player: int) -> Outcome | None:
        history = self.game.history
        if history.rates is not None and history.moves.max() < 0:
            return Outcome(player, "skipped", "These data hold rates, and this method needs moves.")
        moves = history.moves[self._with_state(player, self.split.train), player]
        if len(moves) < 2 or (moves == moves[0]).all():
            return Outcome(player, "degenerate", constant_play_message(len(moves)))
        return None

    def _with_state(self, player: int, steps: Ints) -> Ints:
        usable = steps_with_state(self.game.history, player, self.game.state)
        return steps[np.isin(steps, usable, kind="table")]

    def _situations(self, player: int) -> Ints:
        met, _ = situations_met(self.game.history, player, self.split.train)
        return met[np.linspace(0, len(met) - 1, min(len(met), MOST_SITUATIONS), dtype=int)]

    def _caught(
        self, players: Sequence[int], entropy: Sequence[int], evaluate: Callable[[Any], list[Outcome]]
    ) -> list[Outcome]:
        try:
            with self.guard(), self.method.fresh(self.seed, *entropy) as model:
                return evaluate(model)
        except Exception as error:
            return outcomes_of_error(players, error)

    def _lend(self, data: _Data) -> _Data:
        """A game's arrays serve many fits, so a user's learner, which may write to its input, gets a copy."""
        return data if is_built_in(self.method.cls.__module__) else copy.deepcopy(data)


@cache
def warm_up_scoring() -> None:
    """Compile what states and metrics need, so that no fit's time limit is spent on it."""
    rows = states(History.from_moves([[0, 1], [1, 0], [0, 0]], 2), 0, "beliefs")
    states(rows.history, 0, "history")
    _choice_scores(rows.X, rows.choices, None)


@contextmanager
def _timed(scores: dict[str, float]) -> Iterator[None]:
    start = time.perf_counter()
    yield
    scores["fit_seconds"] = time.perf_counter() - start


def outcomes_of_error(players: Sequence[int], error: BaseException) -> list[Outcome]:
    if isinstance(error, Inapplicable):
        return [Outcome(player, "skipped", str(error)) for player in players]
    return [Outcome(player, "failed", f"{type(error).__name__}: {error}") for player in players]


def _outcome(player: int, status: Status, message: str, scores: dict[str, float]) -> Outcome:
    if not isinstance(status, str) or status not in get_args(Status):
        raise BrokenContract(f"status_ is {status!r:.40}. Set it to 'ok', 'degenerate' or 'unconverged'.")
    return Outcome(player, status, str(message), {k: float(v) for k, v in scores.items() if np.isfinite(v)})


def _own_figures(reported: Mapping[str, float]) -> dict[str, float]:
    """A learner reports on its sampler and its likelihood, but never gives itself any other score."""
    return {name: reported[name] for name in _OWN_FIGURES if name in reported}


def _chosen(model: Any) -> dict[str, float]:
    filled = {name: getattr(model, f"{name}_", None) for name, value in vars(model).items() if value is None}
    return {name: value for name, value in filled.items() if isinstance(value, float)}


def _held_out_scores(
    model: Any, payoffs: Floats, X: Floats, choices: Flags, played: Flags, simultaneous: bool
) -> dict[str, float]:
    """Scores over all actions. One that the model never saw played ranks last."""
    taken = _spread(model.predict(X), played, 0.0) > 0 if simultaneous else None
    scores = _choice_scores(payoffs, choices, taken)
    if hasattr(model, "predict_proba"):
        chances = _spread(model.predict_proba(X), played, 0.0)
        in_range = ((chances >= 0) & (chances <= 1 + _ROUNDING)).all()
        if not (in_range and (simultaneous or np.abs(chances.sum(axis=1) - 1).max() < _ROUNDING)):
            raise BrokenContract("predict_proba must give numbers from 0 to 1, which sum to 1 at each step.")
        scores["log_likelihood"] = metrics.log_likelihood(chances, choices, simultaneous)
    return scores


def _choice_scores(payoffs: Floats, choices: Flags, taken: Flags | None) -> dict[str, float]:
    """`taken` holds the predicted actions, for simultaneous actions only."""
    payoffs = np.ascontiguousarray(payoffs, dtype=float)
    if taken is None:
        # Only differences between actions mean anything, so steps are comparable once centred.
        known = np.isfinite(payoffs[0])
        comparable = payoffs - (payoffs[:, known] @ np.full(known.sum(), 1 / known.sum()))[:, None]
        accuracy = metrics.accuracy(payoffs, choices)
    else:
        comparable, accuracy = payoffs, float(np.mean(taken == choices))
    return {
        "nscc": metrics.nscc(payoffs, choices),
        "accuracy": accuracy,
        "auc": metrics.auc(comparable, choices),
    }


def _spread(columns: Floats, played: Flags, fill: float) -> Floats:
    """The columns of the played actions, placed among all actions."""
    columns = np.asarray(columns, dtype=float)
    if columns.ndim != 2 or columns.shape[1] != played.sum():
        raise ValueError(f"The learner gave shape {columns.shape}, not (steps, {played.sum()} actions).")
    spread = np.full((len(columns), len(played)), fill)
    spread[:, played] = columns
    return spread


def _by_action(coef: Floats, played: Flags) -> Floats:
    """A row for each action. For two, scikit-learn's classifiers keep only the second's lead."""
    if len(coef) == 1 and played.sum() == 2:
        return np.vstack([-coef, coef]) / 2
    if len(coef) != played.sum():
        raise ValueError(f"coef_ has shape {np.shape(coef)}, not ({played.sum()} actions, features).")
    return coef


def _coefficients(model: Any, rows: States, played: Flags) -> Coefficients | None:
    if np.shape(getattr(model, "coef_", ()))[1:] != rows.X.shape[1:]:
        return None
    intercept = np.broadcast_to(getattr(model, "intercept_", 0.0), len(model.coef_))
    values = _by_action(np.column_stack([model.coef_, intercept]), played)
    actions = rows.history.players[rows.player].actions
    return Coefficients(
        tuple(map(str, actions)), [*rows.features, "intercept"], _spread(values.T, played, np.nan).T
    )


def _with_pccs(outcome: Outcome, true: Floats, learned: Floats) -> Outcome:
    pccs = {"pcc": metrics.pcc(true, learned), "pcc_identified": metrics.pcc_identified(true, learned)}
    defined = {name: value for name, value in pccs.items() if not np.isnan(value)}
    outcome = replace(outcome, metrics=outcome.metrics | defined)
    if len(defined) < len(pccs) and outcome.status == "ok":
        reason = "The learned or true payoffs are the same for every action, so they have no correlation."
        return replace(outcome, status="degenerate", message=reason)
    return outcome
