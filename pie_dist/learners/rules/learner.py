"""A learner that fits rules. Its module loads no solver, so that a spec which names it is checked quickly."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

import numpy as np
from pydantic import Field

from pie_dist.arrays import Floats, Ints
from pie_dist.games.history import History
from pie_dist.games.states import default_state, state_named
from pie_dist.learners.model import Fitted, HistoryLearner, Training

if TYPE_CHECKING:
    from pie_dist.learners.rules.decision import Decision
    from pie_dist.learners.rules.rule import Rule

Lapse = Annotated[float, Field(ge=0, lt=1)] | None


class RuleLearner(HistoryLearner):
    """Payoffs apart from habit, leanings, drift and the pool's level.

    Attributes:
        coef_, intercept_: (actions, features) and (actions,), in log-odds. NaN where not identified.
        features_: the name of each feature.
        lapse_: the share of moves made at random.
        behaviours_: the weight of each kind of behaviour in the fit.
        status_, message_: `ok`, or else `degenerate` or `unconverged` with the reason.
    """

    tuning_metric: ClassVar[str] = "log_likelihood"
    lapse: Lapse

    @abstractmethod
    def rules(self, decision: "Decision") -> "list[Rule]":
        """Those to average over. Raises `Inapplicable` if none applies."""

    def fit(self, history: History, player: int | str = 0, state: str | None = None) -> Self:
        """Learn one player's payoffs from every step. `state` is chosen as `infer` chooses it."""
        steps = np.arange(len(history))
        training = Training(history, state_named(state or default_state(history), {}), steps, steps)
        self._fitted = self.learn(training, history.index(player))
        linear = self._fitted.coefficients()
        self.features_ = training.states(self._fitted.player).features
        unknown = np.full((len(self._fitted.actions), len(self.features_) + 1), np.nan)
        values = unknown if linear is None else linear.values
        self.coef_, self.intercept_ = values[:, :-1], values[:, -1]
        return self

    def payoff_table(self, situations: Ints) -> Floats | None:
        """(actions, situations), where a situation is a row of moves. Given states have no table."""
        self._check_fitted()
        return self._fitted.table(np.asarray(situations))

    def learn(self, training: Training, player: int) -> Fitted:
        from pie_dist.learners.rules.fitted import FittedRules

        self._check_settings()
        fitted = (
            training.refusal(player)
            or _without_situations(training, player)
            or FittedRules.of(self, training, player)
        )
        self.status_, self.message_ = fitted.status, fitted.message
        self.behaviours_ = fitted.behaviours() if isinstance(fitted, FittedRules) else {}
        found = fitted.settings() if isinstance(fitted, FittedRules) else {}
        vars(self).update({f"{name}_": found.get(name, np.nan) for name in ("lapse", *self._estimated)})
        return fitted

    def warm_up(self) -> None:
        history = History.from_moves(np.random.default_rng(0).integers(2, size=(40, 2)), 2, 5)
        type(self)().fit(history)

    _estimated: ClassVar[tuple[str, ...]] = ()
    """The rules' settings that a fit keeps as `name_`."""


def _without_situations(training: Training, player: int) -> Fitted | None:
    situations = training.states(player).situations
    if situations is None or len(situations):
        return None
    nothing = np.zeros(len(training.history.players[player].actions), dtype=bool)
    message = "No step to learn from follows known moves of all the others, so no payoff is identified."
    return Fitted(training, player, nothing, "degenerate", message)
