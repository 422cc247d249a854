"""States that discount the past, which an episode's first step lacks.

Where players move in turn, an earlier mover's move of this very step takes the place of its past.
"""

from dataclasses import dataclass

import numpy as np

from pie_dist.arrays import Flags, Floats, Ints, rows_of
from pie_dist.errors import Inapplicable
from pie_dist.games.history import MISSING, History
from pie_dist.games.states.base import DEFAULT_ALPHA, OverSituations, State, States, empty_states
from pie_dist.games.states.memory import remember, remember_actions
from pie_dist.games.states.situations import situations_met
from pie_dist.settings import Share


@dataclass(frozen=True)
class Discounted(State):
    alpha: Share = DEFAULT_ALPHA

    def _known(self, history: History, player: int) -> Flags:
        seen = (history.moves[:, history.sees(player)] != MISSING).all(axis=1)
        return seen & ~history.starts if self._needs_past(history, player) else seen

    def _needs_past(self, history: History, player: int) -> bool:
        return not history.sees_all(player)


class Beliefs(Discounted, OverSituations):
    """The discounted distribution of the others' joint moves, or the present one for a player who sees it."""

    def _rows(self, history: History, player: int, steps: Ints, train: Ints) -> States:
        if history.environment_names:
            raise Inapplicable("Beliefs have no place for environment variables. Use the state 'history'.")
        if history.sees_only_some(player):
            raise Inapplicable(
                f"Beliefs are about all the others at once, and {history.players[player].name} sees only some "
                "of them move first. Use the state 'history'."
            )
        situations, index = situations_met(history, player, train)
        X = empty_states(len(steps), len(situations), "Use the state 'history', or fewer players or actions.")
        # A situation met only in held-out steps takes its share of the belief, but has no column.
        if history.sees_all(player):
            met = np.flatnonzero(index[steps] < len(situations))
            X[met, index[steps[met]]] = 1.0
        else:
            remember(X, history, index, np.append(np.arange(len(situations)), -1)[:, None], self.alpha, steps)
        return States(history, player, self, X, steps, situations)


class WeightedHistory(Discounted):
    """The discounted mean of every player's actions, and then the environment as last seen."""

    def features(self, rows: States) -> list[str]:
        watched = [rows.history.players[i] for i in history_columns(rows.history)]
        return [*(f"{who.name}={a}" for who in watched for a in who.actions), *rows.history.environment_names]

    def at(self, rows: States, situations: Ints, train: Ints) -> Floats:
        settled = np.tile(rows_of(rows.X, rows.rows(train)).mean(axis=0), (len(situations), 1))
        for i, columns in history_columns(rows.history).items():
            if i != rows.player:
                settled[:, columns] = rows.history.players[i].taken[situations[:, i]]
        return settled

    def _known(self, history: History, player: int) -> Flags:
        known = super()._known(history, player)
        if history.environment is None:
            return known
        return known & ~np.isnan(_last_seen(history, history.environment)).any(axis=1)

    def _needs_past(self, history: History, player: int) -> bool:
        return super()._needs_past(history, player) or player in history_columns(history)

    def _rows(self, history: History, player: int, steps: Ints, train: Ints) -> States:
        blocks = history_columns(history)
        n_actions = max(block.stop for block in blocks.values())
        n_features = n_actions + len(history.environment_names)
        X = empty_states(len(steps), n_features, "Use fewer steps or actions.")
        seen_now = history.sees(player)
        for i, block in blocks.items():
            if seen_now[i]:
                X[:, block] = history.choices(i, steps)
            else:
                remember_actions(X[:, block], history, i, self.alpha, steps)
        if history.environment is not None and len(steps):
            last_seen = _last_seen(history, history.environment)
            seen, learned_from = last_seen[steps], last_seen[self.steps(history, player, train)]
            low = learned_from.min(axis=0, initial=np.inf)
            span = learned_from.max(axis=0, initial=-np.inf) - low
            scaled = np.divide(seen - low, span, out=np.zeros_like(seen), where=span > 0)
            X[:, n_actions:] = scaled.clip(0, 1)
        return States(history, player, self, X, steps)


def history_columns(history: History) -> dict[int, slice]:
    """For each player whose moves are in the `history` state, their columns."""
    columns, start = {}, 0
    for i in range(1 if history.pooled else 0, len(history.players)):
        columns[i] = slice(start, start + len(history.players[i].actions))
        start = columns[i].stop
    return columns


def _last_seen(history: History, values: Floats) -> Floats:
    """Each column's latest known value before each step of the episode, or NaN."""
    step = np.arange(len(history))[:, None]
    latest = np.roll(np.maximum.accumulate(np.where(np.isnan(values), -1, step)), 1, axis=0)
    first = np.maximum.accumulate(np.where(history.starts[:, None], step, 0))
    return np.where((latest >= first) & (latest < step), np.take_along_axis(values, latest, axis=0), np.nan)
