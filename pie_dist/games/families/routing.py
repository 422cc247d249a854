"""Congestion games with outcome features."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from pie_dist.errors import InputError
from pie_dist.games.equilibria import correlated_equilibrium, draw_joint_actions
from pie_dist.games.game import Game, Truth, check_size
from pie_dist.games.history import History
from pie_dist.games.stage import StageGame
from pie_dist.settings import Count, Several

MAX_JOINT_ACTIONS = 70_000
MAX_ROUTES = 20
FEATURES = ("time", "distance", "fuel", "toll")
SLACK = 1e-3
"""The most that any player could expect to gain by any switch of route."""


@dataclass(frozen=True)
class Routing:
    """Drivers choose among `actions` routes, and each route costs more the more of them take it.

    Each of a trip's `FEATURES` is a cost of that route to that driver, uniform on [0, 3], plus the number of
    drivers on the route times the route's own slope, uniform on [0, 1]. All drivers weigh the features by one
    negative unit vector. Without a behaviour, joint actions are independent draws from the correlated
    equilibrium of greatest entropy. `held_out` steps come on top of the `length` steps to learn from.
    """

    players: Several = 5
    actions: Annotated[int, Field(ge=2, le=MAX_ROUTES)] = 3
    length: Count = 100
    held_out: Count = 500

    def __post_init__(self) -> None:
        if self._n_joint_actions > MAX_JOINT_ACTIONS:
            size = f"{self._n_joint_actions:,}" if self.players < 32 else f"{self.actions}^{self.players}"
            raise InputError(
                f"{self.players} players with {self.actions} routes have {size} joint actions, too many to "
                f"enumerate; the limit is {MAX_JOINT_ACTIONS:,}. Lower players or actions."
            )
        check_size(self.n_values, "Lower length or held_out.")

    @property
    def n_values(self) -> int:
        n_steps = self.length + self.held_out
        gains = self.n_payoffs * self.actions**2
        return gains + n_steps * max(self.players, min(self._n_joint_actions // self.actions, n_steps))

    @property
    def n_payoffs(self) -> int:
        return self._n_joint_actions * self.players * len(FEATURES)

    @property
    def _n_joint_actions(self) -> int:
        return self.actions ** min(self.players, 64)

    def draw_payoffs(self, rng: np.random.Generator) -> StageGame:
        own_costs = rng.uniform(0, 3, (self.players, self.actions, len(FEATURES)))
        slopes = rng.random((self.actions, len(FEATURES)))
        weights = -np.abs(rng.standard_normal(len(FEATURES)))
        weights /= np.linalg.norm(weights)

        routes = np.indices((self.actions,) * self.players)
        loads = (routes[:, None] == routes).sum(axis=1)
        features = np.stack(
            [own_costs[i, routes[i]] + slopes[routes[i]] * loads[i, ..., None] for i in range(self.players)]
        )
        return replace(StageGame.from_table(features @ weights), features=features, weights=weights)

    def generate(self, rng: np.random.Generator) -> Game:
        game = self.draw_payoffs(rng)
        equilibrium = correlated_equilibrium(game.table(), SLACK)
        moves = draw_joint_actions(equilibrium, self.length + self.held_out, rng)
        history = replace(History.from_moves(moves, self.actions), features=game.features, independent=True)
        return Game(history, "beliefs", Truth(table=game.payoffs, weights=game.weights), self.held_out)
