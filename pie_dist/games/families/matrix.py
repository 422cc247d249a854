"""Games with random payoff tables."""

from dataclasses import dataclass

import numpy as np

from pie_dist.games.stage import StageGame, Terms, numbered_players, others
from pie_dist.settings import Several

MAX_WHOLE_TABLE = 99_999
"""With more joint actions than this, a payoff is the mean of one term for each other player."""


@dataclass(frozen=True)
class Matrix:
    """Payoffs are independent and uniform on [0, 1]."""

    players: Several = 3
    actions: Several = 3

    @property
    def n_payoffs(self) -> int:
        return (self.players * self.actions) ** 2

    def draw_payoffs(self, rng: np.random.Generator) -> StageGame:
        n_actions, watched = (self.actions,) * self.players, others(self.players)
        if self.actions**self.players <= MAX_WHOLE_TABLE:
            own_first = rng.random((self.players, *n_actions))
            terms = Terms.of(list(np.moveaxis(own_first, 1, -1)[:, None]), watched[:, None])
        else:
            pairs = rng.random((self.players, self.players, self.actions, self.actions))
            terms = Terms.of([pairs[i, rest] for i, rest in enumerate(watched)], watched[..., None])
        return StageGame(numbered_players(n_actions), terms, scaled=True)
