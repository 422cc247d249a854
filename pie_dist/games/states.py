"""From a history to `X` and `y`: the state before each step, and what one player then did."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from pie_dist.arrays import Flags, Floats, Ints, rows_of
from pie_dist.errors import Inapplicable, InputError, suggest
from pie_dist.games.game import DEFAULT_ALPHA, MOST_VALUES, StateName
from pie_dist.games.history import MISSING, History


@dataclass(frozen=True, eq=False)
class States:
    """One player's rows. Unpacks as `X, y`.

    Attributes:
        X: (rows, features).
        steps: (rows,), the step of the history behind each row.
        situations: for `beliefs`, the others' joint move behind each feature, as (features, players).
    """

    history: History
    player: int
    state: StateName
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
        history = self.history
        if self.state == "given":
            return [f"x{j + 1}" for j in range(self.X.shape[1])]
        if self.situations is not None:
            return [describe(history, self.player, situation) for situation in self.situations]
        watched = [history.players[i] for i in history_columns(history)]
        return [f"{who.name}={a}" for who in watched for a in who.actions] + list(history.environment_names)

    def rows(self, steps: Ints) -> Ints:
        """The rows of those of `steps` that have one."""
        return np.flatnonzero(_mask(self.history, steps)[self.steps])

    def at(self, situations: Ints, rows: Ints) -> Floats:
        """(situations, features): the state once the others have settled on each situation.

        What a situation leaves open, such as the player's own past, is at its mean over `rows`. For
        `beliefs`, a situation that was never met gives zeros.
        """
        if self.situations is not None:
            column_of = {met.tobytes(): j for j, met in enumerate(self.situations)}
            settled = np.zeros((len(situations), len(column_of)))
            for row, situation in enumerate(_without(situations, self.player)):
                if (j := column_of.get(situation.tobytes())) is not None:
                    settled[row, j] = 1.0
            return settled
        settled = np.tile(rows_of(self.X, rows).mean(axis=0), (len(situations), 1))
        for i, columns in history_columns(self.history).items():
            if i != self.player:
                settled[:, columns] = self.history.players[i].taken[situations[:, i]]
        return settled

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return iter((self.X, self.y))


def states(
    history: History,
    player: int | str,
    state: StateName = "history",
    alpha: float = DEFAULT_ALPHA,
    train: Ints | None = None,
    only: Ints | None = None,
) -> States:
    """The state before each of a player's observed moves.

    `beliefs` is the α-discounted distribution of the others' joint moves. `history` is the α-discounted mean
    of every player's actions, then the environment as last seen. Both use earlier steps of the episode only,
    so its first step gives no row. The columns of `beliefs` and the scale of the environment come from the
    steps in `train` (by default all), so that held-out steps shape neither. With `only`, just those steps
    give rows.
    """
    if state not in get_args(StateName):
        raise InputError(f"There is no state '{state}'. {suggest(state, get_args(StateName))}")
    if not 0 <= alpha <= 1:
        raise InputError(f"alpha: {alpha!r} is not allowed. It must lie between 0 and 1.")
    player = history.index(player)
    train = np.arange(len(history)) if train is None else train
    steps = steps_with_state(history, player, state)
    if only is not None:
        steps = steps[_mask(history, only)[steps]]
    if state == "given":
        if history.given is None:
            raise InputError("These data come with no states. Use the state 'beliefs' or 'history'.")
        return States(history, player, state, rows_of(history.given, steps), steps)
    if state == "beliefs":
        return _beliefs(history, player, alpha, steps, train)
    return States(history, player, state, _weighted_history(history, alpha, steps, train), steps)


def steps_with_state(history: History, player: int, state: StateName) -> Ints:
    """The steps that give `player` a row."""
    usable = history.moves[:, player] != MISSING
    if state != "given":
        usable &= ~history.starts
    if state == "history" and history.environment is not None:
        usable &= ~np.isnan(_last_seen(history, history.environment)).any(axis=1)
    return np.flatnonzero(usable)


def situations_met(history: History, player: int, train: Ints) -> tuple[Ints, Ints]:
    """The others' joint moves that some step of `train` could respond to, and each step's index among them.

    Situations are sorted rows of moves, with the player's own `MISSING`. A step on which another's move is
    missing has the index -1, and one whose situation is not among them has the number of situations.
    """
    others = np.delete(history.moves, player, axis=1)
    complete = (others != MISSING).all(axis=1)
    codes = np.zeros(len(history), dtype=np.int64)
    for column in others.T:
        if codes.max(initial=0) >= 2**31:
            codes = np.unique(codes, return_inverse=True)[1]
        codes = codes * (int(column.max(initial=0)) + 1) + np.maximum(column, 0)
    in_train = _mask(history, train)
    answered = np.flatnonzero(complete[:-1] & in_train[:-1] & in_train[1:] & ~history.starts[1:])
    met, first = np.unique(codes[answered], return_index=True)
    index = np.searchsorted(met, codes)
    index[np.append(met, -1)[index] != codes] = len(met)
    index[~complete] = MISSING
    return _without(history.moves[answered[first]], player), index


def history_columns(history: History) -> dict[int, slice]:
    """For each player whose moves are in the `history` state, their columns."""
    columns, start = {}, 0
    for i in range(1 if history.pooled else 0, len(history.players)):
        columns[i] = slice(start, start + len(history.players[i].actions))
        start = columns[i].stop
    return columns


def describe(history: History, player: int, situation: Ints) -> str:
    """A situation in the user's words: `name=value`, joined by ` & `."""
    others = ((who, situation[i]) for i, who in enumerate(history.players) if i != player)
    return " & ".join(f"{who.name}={who.label(move)}" for who, move in others)


def _beliefs(history: History, player: int, alpha: float, steps: Ints, train: Ints) -> States:
    if history.environment_names:
        raise Inapplicable("Beliefs have no place for environment variables. Use the state 'history'.")
    situations, index = situations_met(history, player, train)
    X = _empty_states(len(steps), len(situations), "Use the state 'history', or fewer players or actions.")
    # A situation met only in held-out steps takes its share of the belief, but has no column.
    columns = np.append(np.arange(len(situations)), -1)[:, None]
    _fill(X, history, index, columns, alpha, steps)
    return States(history, player, "beliefs", X, steps, situations)


def _weighted_history(history: History, alpha: float, steps: Ints, train: Ints) -> Floats:
    blocks = history_columns(history)
    n_actions = max(block.stop for block in blocks.values())
    X = _empty_states(len(steps), n_actions + len(history.environment_names), "Use fewer steps or actions.")
    for i, block in blocks.items():
        taken = history.players[i].taken
        columns = np.sort(np.where(taken, np.arange(taken.shape[1]), -1), axis=1)
        width = max(taken.sum(axis=1).max(), 1)
        _fill(X[:, block], history, history.moves[:, i], columns[:, -width:], alpha, steps)
    if history.environment is not None and len(steps):
        seen = _last_seen(history, history.environment)[steps]
        learned_from = seen[_mask(history, train)[steps]]
        low = learned_from.min(axis=0, initial=np.inf)
        span = learned_from.max(axis=0, initial=-np.inf) - low
        scaled = np.divide(seen - low, span, out=np.zeros_like(seen), where=span > 0)
        X[:, n_actions:] = scaled.clip(0, 1)
    return X


def _fill(out: Floats, history: History, codes: Ints, columns: Ints, alpha: float, steps: Ints) -> None:
    from pie_dist.games.discounting import discounted_means

    row_of = np.full(len(history), -1)
    row_of[steps] = np.arange(len(steps))
    codes, columns, clock = (np.array(a, np.int64, order="C") for a in (codes, columns, history.clock))
    discounted_means(codes, columns, history.starts, clock, float(alpha), row_of, out)


def _last_seen(history: History, values: Floats) -> Floats:
    """Each column's latest known value before each step of the episode, or NaN."""
    step = np.arange(len(history))[:, None]
    latest = np.roll(np.maximum.accumulate(np.where(np.isnan(values), -1, step)), 1, axis=0)
    first = np.maximum.accumulate(np.where(history.starts[:, None], step, 0))
    return np.where((latest >= first) & (latest < step), np.take_along_axis(values, latest, axis=0), np.nan)


def _empty_states(n_rows: int, n_features: int, remedy: str) -> Floats:
    if n_rows * n_features > MOST_VALUES:
        raise Inapplicable(
            f"The states would hold {n_rows:,} × {n_features:,} numbers; the limit is {MOST_VALUES:,}. "
            + remedy
        )
    return np.zeros((n_rows, n_features))


def _without(situations: Ints, player: int) -> Ints:
    others = np.array(situations, dtype=np.int32, order="C")
    others[:, player] = MISSING
    return others


def _mask(history: History, steps: Ints) -> Flags:
    mask = np.zeros(len(history), dtype=bool)
    mask[steps] = True
    return mask
