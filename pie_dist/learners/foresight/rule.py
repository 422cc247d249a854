"""Looking ahead as a rule: the best soft policy against the others' observed one.

The state is the last joint move, with index `situation × actions + own action`. Given the player's own policy,
its values are linear in the payoffs. That linear map is also their derivative, since the policy is optimal, so
alternating the two is nested pseudo-likelihood (Aguirregabiria and Mira).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import entr

from pie_dist.arrays import Floats, Ints
from pie_dist.learners.rules.decision import Decision
from pie_dist.learners.rules.likelihood import Block, chances
from pie_dist.learners.rules.rule import Range, Rule

_MAX_POLICY_ROUNDS = 20
_SETTLED = 1e-3
_SHORT_SIGHT = 0.2


@dataclass(frozen=True)
class LookAhead(Rule):
    """A move is `paid_against` the others' moves of the same step, or of the last, and sways what they do next."""

    beta: Range
    paid_against: Literal["current", "last"]

    n_doubts = 10

    @property
    def ranges(self) -> Mapping[str, Range]:
        return {"beta": self.beta}

    @property
    def sees_common(self) -> bool:
        return True

    def attractions(self, decision: Decision, steps: Ints, settings: Mapping[str, float], z: Floats) -> Block:
        chain = decision.kept("chain", lambda: _chain(decision))
        columns = chain.at(steps, self._plans(decision, chain.answers, settings["beta"], z))
        return Block(columns[:, :-1], np.tile(np.eye(len(z)), (len(columns), 1, 1)), columns[:, -1])

    def doubts(self, decision: Decision, steps: Ints, settings: Mapping[str, float], z: Floats) -> Floats:
        """How the plans would change under other answers that the counts allow."""
        chain = decision.kept("chain", lambda: _chain(decision))
        plans = [
            self._plans(decision, each, settings["beta"], z) @ np.append(z, 1) for each in chain.other_answers
        ]
        return chain.at(steps, np.stack(plans - np.mean(plans, axis=0), axis=-1) / (self.n_doubts - 1) ** 0.5)

    def _plans(self, decision: Decision, answers: Floats, beta: float, z: Floats) -> Floats:
        """(actions, states, parameters + 1), by policy iteration. The last is the value of free choice."""
        basis, (n_states, n_situations) = decision.basis(True), answers.shape
        faced = (
            answers if self.paid_against == "current" else np.repeat(np.eye(n_situations), len(basis), axis=0)
        )
        plans = paid = np.pad(faced @ basis[:, :-1] + basis[:, -1:], ((0, 0), (0, 0), (0, 1)))
        point = np.append(z, 1)
        for _ in range(_MAX_POLICY_ROUNDS):
            scores = plans @ point
            policy = chances(scores, 0.0)
            flow = np.einsum("as,ask->sk", policy, paid)
            flow[:, -1] = entr(policy).sum(axis=0)
            moves = (answers[:, :, None] * policy.T[:, None]).reshape(n_states, n_states)
            values = np.linalg.solve(np.eye(n_states) - beta * moves, flow)
            plans = paid + beta * answers @ values.reshape(n_situations, len(basis), -1).transpose(1, 0, 2)
            plans -= plans.mean(axis=0)
            if np.ptp(plans @ point - scores, axis=0).max() < _SETTLED:
                break
        return plans

    def describe(self, settings: Mapping[str, float]) -> str:
        if settings["beta"] >= _SHORT_SIGHT:
            return "foresight"
        return "last move" if self.paid_against == "last" else "beliefs"


class _Chain(NamedTuple):
    """The others' play as a Markov chain.

    Attributes:
        state_of: (steps,), −1 where the last joint move is unknown.
        answers: (states, situations), the chances of the others' next move.
        other_answers: draws of `answers` from their Dirichlet posterior.
        visits: (states,), each one's share of the steps.
    """

    state_of: Ints
    answers: Floats
    other_answers: Floats
    visits: Floats

    def at(self, steps: Ints, by_state: Floats) -> Floats:
        """From (actions, states, columns) to (actions, columns, steps). An unknown state takes the mean."""
        filled = np.concatenate([by_state, (self.visits @ by_state)[:, None]], axis=1)
        return filled.transpose(0, 2, 1).take(self.state_of[steps], axis=-1)


def _chain(decision: Decision) -> _Chain:
    history, n_actions, steps = decision.history, len(decision.actions), decision.steps
    n_situations, situation = decision.rows.X.shape[1], decision.situation
    places = np.full(len(history.players[decision.player].actions) + 1, -1)
    places[decision.actions] = np.arange(n_actions)
    own, met = places[history.moves[:, decision.player]], (situation >= 0) & (situation < n_situations)
    state_of = np.roll(np.where(met & (own >= 0), situation * n_actions + own, -1), 1)
    state_of[history.starts] = -1
    counted = steps[(state_of[steps] >= 0) & met[steps]]
    counts = np.zeros((n_situations * n_actions, n_situations))
    np.add.at(counts, (state_of[counted], situation[counted]), 1)
    # Each state gets one more answer, spread as the answers are over all states.
    counts += (counts.sum(axis=0) + 1) / (counts.sum() + n_situations)
    drawn = np.random.default_rng(0).gamma(counts, size=(LookAhead.n_doubts, *counts.shape)) + 1e-12
    answers, other_answers = (each / each.sum(axis=-1, keepdims=True) for each in (counts, drawn))
    return _Chain(state_of, answers, other_answers, counts.sum(axis=1) / counts.sum())
