"""What a state is: a way to turn a history into one player's rows, which owns its parameters."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pie_dist.arrays import Flags, Floats, Ints, rows_of
from pie_dist.errors import Inapplicable, InputError
from pie_dist.games.game import MAX_GAME_VALUES
from pie_dist.games.history import MISSING, History
from pie_dist.games.states.situations import describe, without

DEFAULT_ALPHA = 0.9


@dataclass(frozen=True, eq=False)
class States:
    """One player's rows. Unpacks as `X, y`.

    Attributes:
        X: (rows, features).
        steps: (rows,), the step of the history behind each row.
        situations: where each feature is the chance of a situation, those, as (features, players).
    """

    history: History
    player: int
    state: "State"
    X: Floats
    steps: Ints
    situations: Ints | None = None

    @property
    def choices(self) -> Flags:
        """(rows, actions): the actions taken."""
        return self.history.choices(self.player, self.steps)

    @property
    def y(self) -> NDArray[Any]:
        """(rows,) action labels, or `choices` for a player with simultaneous actions."""
        who = self.history.players[self.player]
        if who.simultaneous:
            return self.choices
        return np.array(who.actions)[self.history.moves[self.steps, self.player]]

    @property
    def features(self) -> list[str]:
        """The name of each column of `X`."""
        return self.state.features(self)

    def rows(self, steps: Ints) -> Ints:
        """The rows of those of `steps` that have one, repeats included."""
        row_of = np.full(len(self.history), -1)
        row_of[self.steps] = np.arange(len(self.steps))
        return row_of[steps][row_of[steps] >= 0]

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return iter((self.X, self.y))


class State(ABC):
    def of(
        self, history: History, player: int, train: Ints | None = None, only: Ints | None = None
    ) -> States:
        """The player's rows, or with `only` just those of some steps.

        Columns and scales come from the steps in `train` (by default all), so held-out steps shape neither.
        """
        steps = self.steps(history, player, np.arange(len(history)) if only is None else only)
        return self._rows(history, player, steps, np.arange(len(history)) if train is None else train)

    def steps(self, history: History, player: int, among: Ints) -> Ints:
        """Those of the steps `among` that give `player` a row."""
        return among[(self._known(history, player) & (history.moves[:, player] != MISSING))[among]]

    @abstractmethod
    def features(self, rows: States) -> list[str]: ...

    def at(self, rows: States, situations: Ints, train: Ints) -> Floats | None:
        """(situations, features): the state once the others have settled on each situation, if there is one.

        What a situation leaves open, such as the player's own past, is at its mean over the steps `train`.
        """
        return None

    def _known(self, history: History, player: int) -> Flags:
        return np.ones(len(history), dtype=bool)

    @abstractmethod
    def _rows(self, history: History, player: int, steps: Ints, train: Ints) -> States: ...


@dataclass(frozen=True)
class Given(State):
    """The states that come with the data."""

    def features(self, rows: States) -> list[str]:
        return [f"x{j + 1}" for j in range(rows.X.shape[1])]

    def _rows(self, history: History, player: int, steps: Ints, train: Ints) -> States:
        if history.given is None:
            raise InputError("These data come with no states. Use the state 'beliefs' or 'history'.")
        return States(history, player, self, rows_of(history.given, steps), steps)


class OverSituations(State):
    """A distribution of the others' joint moves, with a feature for each situation."""

    def features(self, rows: States) -> list[str]:
        assert rows.situations is not None
        return [describe(rows.history, rows.player, situation) for situation in rows.situations]

    def at(self, rows: States, situations: Ints, train: Ints) -> Floats:
        """A situation that was never met gives zeros."""
        assert rows.situations is not None
        column_of = {met.tobytes(): j for j, met in enumerate(rows.situations)}
        settled = np.zeros((len(situations), len(column_of)))
        for row, situation in enumerate(without(situations, rows.player)):
            if (j := column_of.get(situation.tobytes())) is not None:
                settled[row, j] = 1.0
        return settled


def empty_states(n_rows: int, n_features: int, remedy: str) -> Floats:
    if n_rows * n_features > MAX_GAME_VALUES:
        raise Inapplicable(
            f"The states would hold {n_rows:,} × {n_features:,} numbers; the limit is {MAX_GAME_VALUES:,}. "
            + remedy
        )
    return np.zeros((n_rows, n_features))
