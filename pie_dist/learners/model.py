"""The model contract, through which sweeps, cross-validation and `infer` all fit and read a learner.

Payoffs have a place for each of the player's actions. It holds NaN for one that is not identified.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from pie_dist.arrays import Flags, Floats, Ints, rows_of
from pie_dist.errors import Inapplicable
from pie_dist.games.history import History
from pie_dist.games.states.base import State, States
from pie_dist.learners.base import Learner, Status, constant_play_message


@dataclass(frozen=True, eq=False)
class Training:
    """A history, the state that its players respond to, and the `steps` to learn from, which may repeat.

    The steps in `shaping` set the state's columns. A copy with other `steps` shares the states already made.
    """

    history: History
    state: State
    steps: Ints
    shaping: Ints
    _states: dict[int, States] = field(default_factory=dict, repr=False)

    def states(self, player: int) -> States:
        if player not in self._states:
            self._states[player] = self.state.of(self.history, player, self.shaping)
        return self._states[player]

    def refusal(self, player: int) -> "Fitted | None":
        """The fit of a player from whose own moves nothing can be learned."""
        history = self.history
        if history.rates is not None and history.moves.max() < 0:
            raise Inapplicable("These data hold rates, and this method needs moves.")
        moves = history.moves[self.state.steps(history, player, self.steps), player]
        if len(moves) > 1 and (moves != moves[0]).any():
            return None
        nothing = np.zeros(len(history.players[player].actions), dtype=bool)
        return Fitted(self, player, nothing, "degenerate", constant_play_message(len(moves)))


@dataclass(frozen=True, eq=False)
class Coefficients:
    """(actions, features), with their names."""

    actions: tuple[str, ...]
    features: list[str]
    values: Floats


@dataclass(frozen=True, eq=False)
class Fitted:
    """What was learned of one player. A method that gives None declares that this model has no such thing.

    Attributes:
        identified: (actions,), which of them have payoffs.
        learner: the fitted learner itself, whose results, such as `coef_`, can also be read from here.
    """

    training: Training
    player: int
    identified: Flags
    status: Status = "ok"
    message: str = ""
    learner: Any = None
    seconds: float = math.nan

    def __getattr__(self, name: str) -> Any:
        if name.endswith("_") and not name.startswith("_"):
            return getattr(self.learner, name)
        raise AttributeError(name)

    @property
    def actions(self) -> tuple[str, ...]:
        return self.training.history.players[self.player].actions

    def at(self, X: Floats) -> Floats:
        """(states, actions): the payoffs in these states."""
        return np.full((len(X), len(self.identified)), np.nan)

    def payoffs(self, steps: Ints) -> Floats | None:
        """(steps, actions), for steps that have a state."""
        return self.at(self._states_at(steps))

    def table(self, situations: Ints) -> Floats | None:
        """(actions, situations): the payoffs once the others have settled on each situation."""
        return None

    def taken(self, steps: Ints) -> Flags | None:
        """(steps, actions): those that a player who can take several at once is predicted to take."""
        return None

    def probabilities(self, steps: Ints) -> Floats | None:
        """(steps, actions)."""
        return None

    def coefficients(self) -> Coefficients | None:
        """Those of a model that is linear in the state."""
        return None

    def vectors(self) -> Floats | None:
        """(actions, features): the slopes of the linear payoffs that come nearest to these."""
        return None

    def report(self, steps: Ints) -> Mapping[str, float]:
        """Figures that only the learner can give, such as the likelihood of all players' play at `steps`."""
        return {}

    def _states_at(self, steps: Ints) -> Floats:
        rows = self.training.states(self.player)
        return rows_of(rows.X, rows.rows(steps))


class FittedOnStates(Fitted):
    """A model whose payoff table is its payoffs in the states where the others have settled."""

    def table(self, situations: Ints) -> Floats | None:
        settled = self.training.state.at(self.training.states(self.player), situations, self.training.steps)
        payoffs = None if settled is None else self.off_the_data(settled)
        return None if payoffs is None else payoffs.T

    def off_the_data(self, X: Floats) -> Floats | None:
        """The payoffs at states unlike the training's, if the model gives any."""
        return self.at(X)


class Model(ABC):
    """An unfitted learner. One that is `joint` learns all players in one fit, from their joint moves."""

    joint: ClassVar[bool] = False

    @abstractmethod
    def fit(self, training: Training, players: Sequence[int]) -> list[Fitted]:
        """Raises `Inapplicable`, with the reason, for data that the method cannot use."""


class HistoryLearner(Learner, ABC):
    """Learns one player's payoffs from the history itself, since states alone do not say what it did before."""

    @abstractmethod
    def learn(self, training: Training, player: int) -> Fitted:
        """As `Model.fit`, for one player."""
