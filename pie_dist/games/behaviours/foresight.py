"""Players who look ahead to how the others will answer."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from pie_dist.arrays import Floats, Ints
from pie_dist.errors import Inapplicable, InputError
from pie_dist.games.behaviours.choice import Stepwise
from pie_dist.games.stage import StageGame, Terms, joint_actions
from pie_dist.settings import Positive

MAX_JOINT_ACTIONS = 1024
MAX_ROUNDS = 5000
TOLERANCE = 1e-8
"""Plans have settled when a round would move no action's log-odds by more than this."""
_DAMPING = 0.5


@dataclass(frozen=True, kw_only=True)
class ForwardLooking(Stepwise):
    """A logit Markov perfect equilibrium, whose state s is the last joint move.

    A move is paid against the others' last moves, and changes what they do next:

        Q(s, a) = payoff(a, the others' moves in s) + β·E[V(a, the others' next moves) | s]
        V(s) = log Σ_a exp(precision·Q(s, a)) / precision

    β is `true_beta`, and a player draws from softmax(`precision` × Q). Players plan for everyone's `noise`,
    but not for habit and leanings, which only sway the choice.
    """

    true_beta: Annotated[float, Field(ge=0, lt=1)] = 0.9
    precision: Positive = 5.0

    def n_values(self, n_actions: tuple[int, ...], episodes: int) -> int:
        if (n_states := math.prod(n_actions)) > MAX_JOINT_ACTIONS:
            raise InputError(
                "The behaviour 'foresight' plans for every joint action, and this game has over "
                f"{MAX_JOINT_ACTIONS:,}. Use fewer players or actions, or another behaviour."
            )
        return n_states**2

    def play(self, game: StageGame, episodes: int, length: int, rng: np.random.Generator) -> Ints:
        from pie_dist.games.behaviours.kernels import play_by_attractions

        # Following the plans is a response to the last joint move alone, with Q in the place of the payoffs.
        everyone = np.tile(np.arange(len(game.players)), (len(game.players), 1, 1))
        plans = Terms.of([own.reshape(1, *game.n_actions, -1) for own in self.plans(game)], everyone)
        choice = self.softmax_choice(game, episodes, self.precision, rng)
        return play_by_attractions(plans, 0.0, 1.0, choice, length, rng)

    def plans(self, game: StageGame) -> list[Floats]:
        """Each player's Q, as (joint actions, actions), up to a constant.

        A game may have several equilibria. This is the one that damped value iteration reaches from β = 0.
        """
        states = joint_actions(game.n_actions)
        plans = payoffs = [game.payoffs(i, states).T for i in range(len(game.players))]
        for _ in range(MAX_ROUNDS):
            policies, values = zip(*map(self._policy_and_values, plans), strict=True)
            changes = [
                payoffs[i] + self.true_beta * _expected(values[i].reshape(game.n_actions), policies, i) - plan
                for i, plan in enumerate(plans)
            ]
            if self.precision * max(np.abs(change).max() for change in changes) <= TOLERANCE:
                return plans
            plans = [plan + _DAMPING * change for plan, change in zip(plans, changes, strict=True)]
        raise Inapplicable(
            f"The plans of the 'foresight' players did not settle in {MAX_ROUNDS:,} rounds. "
            "Lower precision or true_beta, or add noise."
        )

    def _policy_and_values(self, plan: Floats) -> tuple[Floats, Floats]:
        best = plan.max(axis=1)
        odds = np.exp(self.precision * (plan - best[:, None]))
        total, care = odds.sum(axis=1), 1 - self.noise
        policy = care * odds / total[:, None] + self.noise / plan.shape[1]
        values = care * (best + np.log(total) / self.precision) + self.noise * plan.mean(axis=1)
        # The level of the values changes no choice, and would be the slowest part to settle.
        return policy, values - values.mean()


def _expected(values: Floats, policies: tuple[Floats, ...], player: int) -> Floats:
    """(states, actions): the mean of `values`, which has an axis for each player, over the others' moves."""
    chances = np.ones((values.size, 1))
    for policy in policies[:player] + policies[player + 1 :]:
        chances = (chances[:, :, None] * policy[:, None]).reshape(values.size, -1)
    return chances @ np.moveaxis(values, player, -1).reshape(chances.shape[1], -1)
