"""Experience-weighted attraction as a rule."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from pie_dist.arrays import Floats, Ints
from pie_dist.games.states.memory import remember
from pie_dist.learners.rules.decision import Decision
from pie_dist.learners.rules.likelihood import Block
from pie_dist.learners.rules.rule import Range, Rule

# Where one description of a behaviour gives way to the next.
_SHORT_MEMORY, _OWN_PAYOFFS_ONLY, _ALL_PAYOFFS = 0.25, 0.2, 0.8


@dataclass(frozen=True)
class Attraction(Rule):
    """An action attracts by its α-discounted mean payoff, in which a step when it was not played counts δ times."""

    alpha: Range
    delta: Range

    linear = True

    @property
    def ranges(self) -> Mapping[str, Range]:
        return {"alpha": self.alpha, "delta": self.delta}

    @property
    def sees_common(self) -> bool:
        return self.delta.low < 1

    def attractions(self, decision: Decision, steps: Ints, settings: Mapping[str, float], z: Floats) -> Block:
        alpha, delta = settings["alpha"], settings["delta"]
        if not self.sees_common:
            return decision.expected_payoffs(alpha, steps)
        compute = partial(_by_own_move, decision, alpha, steps)
        joint = decision.kept(("by own move", alpha), compute) if steps is decision.steps else compute()
        columns = joint[decision.actions]
        columns *= 1 - delta
        columns += delta * joint.sum(axis=0)
        return Block(columns, decision.basis(True))

    def describe(self, settings: Mapping[str, float]) -> str:
        if settings["delta"] < _ALL_PAYOFFS:
            return "reinforcement" if settings["delta"] < _OWN_PAYOFFS_ONLY else "experience"
        return "last move" if settings["alpha"] < _SHORT_MEMORY else "beliefs"


def _by_own_move(decision: Decision, alpha: float, steps: Ints) -> Floats:
    """(own moves + 1, situations + 1, steps): the beliefs, split by what the player did, and then their sum.

    The last of the own moves is a missing one.
    """
    history, situation = decision.history, decision.situation
    n_moves, width = len(history.players[decision.player].actions) + 1, decision.rows.X.shape[1] + 1
    codes = np.where(situation < 0, -1, history.moves[:, decision.player] % n_moves * width + situation)
    joint = np.zeros((n_moves * width, len(steps)))
    remember(joint.T, history, codes, np.arange(n_moves * width)[:, None], alpha, steps)
    joint = joint.reshape(n_moves, width, -1)
    # Until now the last place held the situations that were not met in training.
    joint[:, -1] = joint.sum(axis=1)
    return joint
