"""What sways a choice without being a payoff: habit, leanings, drift, and the level of the matching pool.

Each control uses only the play before a step, so none is biased by how the others answer the player. All but
habit are centred on the training steps, so payoffs hold for the average episode and the average time.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pie_dist.arrays import Flags, Floats, Ints, kernel
from pie_dist.games.history import MISSING, History
from pie_dist.games.states.memory import discounted, traces

_HABIT_MEMORIES = (0.0, 0.6, 0.9)
"""The discounts of the player's own past. A habit that they could not imitate would pass for reinforcement."""
# The priors' standard deviations, in log-odds.
_HABIT_SCALE = 3.0
_RECORD_SCALE = 1.0
_POOL_SCALE = 4.0
_DRIFT_SCALE = 1.5
_LEANING_SCALE = 0.5
_MAX_WAVES = 12
_PRIOR_STEPS = 3
"""An episode's record counts for half of its face value after this many steps."""


@dataclass(frozen=True, eq=False)
class Controls:
    """One player's, at every step of the history. Columns come last, and each is scaled by its prior."""

    history: History
    player: int
    train: Ints

    @cached_property
    def habits(self) -> Floats:
        """(steps, actions, columns). A simultaneous action's are centred, since it has no rival habit to offset."""
        habits = _HABIT_SCALE * np.stack(
            [traces(self.history, self.player, each) for each in _HABIT_MEMORIES], axis=-1
        )
        return self._centred(habits) if self.history.players[self.player].simultaneous else habits

    @cached_property
    def usual_habits(self) -> Floats:
        """(actions, columns)."""
        return self.habits[self.train].mean(axis=0)

    def pool(self, alpha: float) -> Floats:
        """(steps, columns): what the player might have met, remembered as the others' moves are."""
        history = self.history
        if history.pool is None:
            return np.zeros((len(history), 0))
        now = np.nan_to_num(history.pool[:, self._seen_in_pool(history.pool)])
        return _POOL_SCALE * self._centred(np.hstack([discounted(history, history.pool, alpha), now]))

    def _seen_in_pool(self, pool: Floats) -> Flags:
        """(columns,): those of earlier movers. A later mover's hold its answer to the player's own move."""
        seen = np.delete(self.history.sees(self.player), self.player)
        if seen.all() or not seen.any():
            return np.full(pool.shape[1], seen.any())
        # Each other player's shares sum to 1, which tells where its columns end.
        shares = np.nansum(pool, axis=0) / np.maximum(np.isfinite(pool).sum(axis=0), 1)
        return seen.take((np.cumsum(shares) - shares / 2).astype(int), mode="clip") & (shares > 0)

    @cached_property
    def has_leanings(self) -> bool:
        """In a single episode, a leaning cannot be told from a payoff."""
        return self.history.episode[self.train[0]] != self.history.episode[self.train[-1]]

    @cached_property
    def partner_records(self) -> Floats:
        """(steps, columns). Partners who stay together may share a leaning, which shows in their records too."""
        history = self.history
        partners = [i for i in range(len(history.players)) if i != self.player and history.pool is None]
        return _RECORD_SCALE * np.hstack([np.zeros((len(history), 0)), *map(self._record, partners)])

    def _record(self, player: int) -> Floats:
        """(steps, actions): how far a player's episode so far departs from the average episode."""
        history = self.history
        first = np.maximum.accumulate(np.where(history.starts, np.arange(len(history)), 0))
        known = history.moves[:, player] != MISSING
        before = np.cumsum(known) - known
        weight = (1 - _PRIOR_STEPS / (_PRIOR_STEPS + before - before[first]))[:, None]
        record = weight * traces(history, player, 1.0)
        return record - weight * record[self.train].sum(axis=0) / max(weight[self.train].sum(), 1e-9)

    @cached_property
    def drift(self) -> Floats:
        """(steps, columns): cosines in the episode's time, with a random walk's priors; flat after training."""
        clock = self.history.clock
        start, end = clock[self.train].min(), clock[self.train].max()
        waves = np.arange(1, min(math.ceil((end - start) ** (1 / 3)), _MAX_WAVES) + 1)
        progress = np.clip((clock - start) / max(end - start, 1), 0, 1)
        return self._centred(np.cos(np.pi * np.outer(progress, waves))) * _DRIFT_SCALE / waves

    def _centred(self, columns: Floats) -> Floats:
        return columns - columns[self.train].mean(axis=0)


@kernel
def leanings(scores: Floats, taken: Floats, starts: Flags) -> Floats:
    """(options, steps): the episode's taste for each option, as far as its earlier surprises reveal it.

    This is a Kalman filter for standard normal tastes that are added to `scores`.
    """
    n_options, n_steps = scores.shape
    found = np.empty(scores.shape)
    tastes, precisions, odds = np.zeros(n_options), np.ones(n_options), np.empty(n_options)
    for t in range(n_steps):
        best, total = -math.inf, 0.0
        for a in range(n_options):
            if starts[t]:
                tastes[a], precisions[a] = 0.0, 1.0
            found[a, t], best = _LEANING_SCALE * tastes[a], max(best, scores[a, t] + tastes[a])
        for a in range(n_options):
            odds[a] = math.exp(scores[a, t] + tastes[a] - best)
            total += odds[a]
        for a in range(n_options):
            chance = odds[a] / total
            precisions[a] += chance * (1 - chance) * n_options / (n_options - 1)
            tastes[a] += (taken[a, t] - chance) / precisions[a]
    return found
