"""Congestion games with outcome features, played at a correlated equilibrium."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from pie_dist.arrays import Floats
from pie_dist.errors import InputError
from pie_dist.games.families.matrix import WholeTable
from pie_dist.games.game import Game, Truth, check_size
from pie_dist.games.history import History
from pie_dist.games.switches import switch_gains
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
    negative unit vector. Joint actions are independent draws from the correlated equilibrium of greatest
    entropy. `held_out` steps come on top of the `length` steps to learn from.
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
        gains = self._n_joint_actions * self.players * self.actions**2 * len(FEATURES)
        return gains + n_steps * max(self.players, min(self._n_joint_actions // self.actions, n_steps))

    @property
    def _n_joint_actions(self) -> int:
        return self.actions ** min(self.players, 64)

    def generate(self, rng: np.random.Generator) -> Game:
        shape, drivers = (self.actions,) * self.players, range(self.players)
        own_costs = rng.uniform(0, 3, (self.players, self.actions, len(FEATURES)))
        slopes = rng.random((self.actions, len(FEATURES)))
        weights = -np.abs(rng.standard_normal(len(FEATURES)))
        weights /= np.linalg.norm(weights)

        routes = np.indices(shape)
        loads = (routes[:, None] == routes).sum(axis=1)
        features = np.stack(
            [own_costs[i, routes[i]] + slopes[routes[i]] * loads[i, ..., None] for i in drivers]
        )
        payoffs = features @ weights
        play = _equilibrium(payoffs)
        drawn = rng.choice(len(play), self.length + self.held_out, p=play)

        history = History.from_moves(np.column_stack(np.unravel_index(drawn, shape)), self.actions)
        table = WholeTable(np.stack([np.moveaxis(payoffs[i], i, 0) for i in drivers]))
        truth = Truth(table=table, weights=weights)
        return Game(replace(history, features=features, independent=True), "beliefs", truth, self.held_out)


def _equilibrium(payoffs: Floats) -> Floats:
    """(joint actions,): the play of greatest entropy under which no switch gains more than `SLACK`."""
    from scipy.optimize import Bounds, minimize
    from scipy.special import logsumexp, softmax

    gains = switch_gains(payoffs[..., None])[:, :, 0]

    def dual(prices: Floats) -> tuple[float, Floats]:
        exponents = gains @ -prices
        return logsumexp(exponents) + SLACK * prices.sum(), SLACK - softmax(exponents) @ gains

    best = minimize(
        dual,
        np.zeros(gains.shape[1]),
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(0, np.inf),
        options={"ftol": 0.0, "gtol": 1e-4 * SLACK, "maxcor": 30},
    )
    return softmax(gains @ -best.x)
