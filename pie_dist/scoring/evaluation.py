"""Fit one method on a game's training steps and score it on the others. Every score comes from here."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, get_args

import numpy as np

from pie_dist.arrays import Floats
from pie_dist.errors import Inapplicable
from pie_dist.games.contract import BrokenContract
from pie_dist.games.game import Game
from pie_dist.games.history import History
from pie_dist.games.states import states
from pie_dist.learners.adapter import JointModel, Part
from pie_dist.learners.base import Status
from pie_dist.learners.method import Method
from pie_dist.learners.model import Coefficients, Fitted, Training
from pie_dist.learners.seeding import seeded_globals
from pie_dist.scoring import statistics
from pie_dist.scoring.fit import Fit, NotFinite
from pie_dist.scoring.metrics import BY_STEP, METRICS, Metric, whole_figures
from pie_dist.scoring.splits import Split

_NO_CORRELATION = "The learned or true payoffs are the same for every action, so they have no correlation."


@dataclass(frozen=True, eq=False)
class Outcome:
    """How one player's fit went. `metrics` holds only those that are defined.

    `chosen` holds the settings that were left as None, and that the learner filled in as `name_`.
    `by_step` holds, if they were asked for, the scores of each held-out step.
    """

    player: int
    status: Status
    message: str = ""
    metrics: dict[str, float] = field(default_factory=dict)
    coefficients: Coefficients | None = None
    chosen: dict[str, float] = field(default_factory=dict)
    by_step: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def of_error(cls, player: int, error: Exception) -> "Outcome":
        if isinstance(error, Inapplicable):
            return cls(player, "skipped", str(error))
        return cls(player, "failed", f"{type(error).__name__}: {error}")


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One method on one split of one game. `limit` is entered around each fit and its scoring."""

    method: Method
    game: Game
    split: Split
    seed: int = 0
    keep_coefficients: bool = False
    limit: Callable[[], AbstractContextManager[Any]] = nullcontext
    metrics: Mapping[str, Metric] = field(default_factory=lambda: METRICS)
    keep_steps: bool = False

    def outcomes(self, players: Sequence[int], parts: Sequence[Part] = ()) -> list[Outcome]:
        """An outcome for each of `players`. A fit that raises is `failed`, and the others go on."""
        groups = [players] if self.method.joint else [[player] for player in players]
        return [outcome for together in groups for outcome in self._of_one_fit(together, parts)]

    def part(self, player: int) -> Part:
        """One player's share of a `ShardedLearner`'s fit, for `outcomes` to join."""
        with self.limit(), self.method.model(self.seed, player) as model:
            assert isinstance(model, JointModel)
            return model.part(self._training(), player)

    def _of_one_fit(self, players: Sequence[int], parts: Sequence[Part]) -> list[Outcome]:
        try:
            with self.limit(), self.method.model(self.seed, players[0]) as model:
                model = replace(model, parts=parts) if isinstance(model, JointModel) else model
                fitted = model.fit(self._training(), players)
                scorable = [each for each in fitted if each.identified.any()]
                shared = whole_figures(scorable[0], self.game, self.split.test) if scorable else {}
                return [self._scored(each, {"fit_seconds": each.seconds, **shared}) for each in fitted]
        except Exception as error:
            return [Outcome.of_error(player, error) for player in players]

    def _training(self) -> Training:
        state = self.method.state_for(self.game.state)
        return Training(self.game.history, state, self.split.train, self.split.train)

    def _scored(self, model: Fitted, figures: Mapping[str, float]) -> Outcome:
        if not isinstance(model.status, str) or model.status not in get_args(Status):
            raise BrokenContract(
                f"status_ is {model.status!r:.40}. Set it to 'ok', 'degenerate' or 'unconverged'."
            )
        outcome = Outcome(model.player, model.status, str(model.message), _defined(figures))
        if not model.identified.any():
            return outcome
        outcome = replace(outcome, chosen=_chosen(model.learner))
        steps = model.training.state.steps(self.game.history, model.player, self.split.test)
        fit, scores = Fit(model, self.game, steps), dict[str, float]()
        for name, metric in self.metrics.items():
            try:
                scores |= _defined({name: metric.score and metric.score(fit)})
            except NotFinite as fault:
                return replace(outcome, status="degenerate", message=outcome.message or str(fault))
            except Inapplicable as reason:
                outcome = replace(
                    outcome, message=outcome.message or f"No held-out choices were scored. {reason}"
                )
        if outcome.status == "ok" and fit.beside_truth and not scores.keys() >= {"pcc", "pcc_identified"}:
            outcome = replace(outcome, status="degenerate", message=_NO_CORRELATION)
        if self.keep_steps:
            by_step = {name: BY_STEP[name](fit) for name in BY_STEP if name in scores}
            outcome = replace(
                outcome, by_step={name: each for name, each in by_step.items() if each is not None}
            )
        if self.keep_coefficients:
            with suppress(Inapplicable):
                outcome = replace(outcome, coefficients=model.coefficients())
        return replace(outcome, metrics=outcome.metrics | scores)


@cache
def warm_up_scoring() -> None:
    """Compile what states and metrics need, so that no fit's time limit is spent on it."""
    rows = states(History.from_moves([[0, 1], [1, 0], [0, 0]], 2), 0, "beliefs")
    states(rows.history, 0, "history")
    with seeded_globals(0):
        statistics.nscc(rows.X, rows.choices)
        statistics.auc(rows.X, rows.choices)


def _defined(scores: Mapping[str, float | None]) -> dict[str, float]:
    return {name: float(value) for name, value in scores.items() if value is not None and np.isfinite(value)}


def _chosen(learner: Any) -> dict[str, float]:
    unset = [name for name, value in vars(learner).items() if value is None]
    filled = {name: getattr(learner, f"{name}_", None) for name in unset}
    return {name: value for name, value in filled.items() if isinstance(value, float)}
