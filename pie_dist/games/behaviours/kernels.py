"""The compiled loops of play. All episodes advance together, and moves are (episodes, length, players).

Arrays of (episodes, players, actions) are as wide as the player with the most actions needs. The order
of the random draws is fixed, even of those that go unused, since it decides which game a seed gives.
Both loops spell out a step's three calls, because one more compiled call around them slows long episodes by half.
"""

import math

import numpy as np

from pie_dist.arrays import Floats, Ints, kernel
from pie_dist.games.behaviours.choice import Choice
from pie_dist.games.stage import Terms

_OPEN = -1
_TIE = 1e-12
"""Scores this close differ only by rounding."""


@kernel
def play_by_attractions(
    terms: Terms, alpha: float, delta: float, choice: Choice, length: int, rng: np.random.Generator
) -> Ints:
    """An action is worth the α-discounted mean of its payoffs, counted δ times on steps when not played."""
    episodes, players, _ = shape = choice.leanings.shape
    moves = np.empty((length, episodes, players), np.int32)
    worth, traces, paid = np.zeros(shape), np.zeros(shape), np.zeros(shape)
    n_actions, experience = terms.n_actions, 0.0
    for step in range(length):
        latest = moves[step]
        _lapse(n_actions, choice.noise if step else 1.0, choice.common_multiple, rng, latest)
        _choose(worth, n_actions, choice, traces, step, rng, latest)
        _pay(terms, latest, paid)
        experience = alpha * experience + 1
        for e in range(episodes):
            for i in range(players):
                for a in range(n_actions[i]):
                    felt = paid[e, i, a] * (1.0 if a == latest[e, i] else delta)
                    worth[e, i, a] = _blend(worth[e, i, a], felt, 1 / experience)
    return moves.transpose(1, 0, 2)


@kernel
def play_by_regrets(
    terms: Terms, alpha: float, inertia: float, choice: Choice, length: int, rng: np.random.Generator
) -> Ints:
    """An action is worth the logarithm of the chance of switching to it, which follows from its regret."""
    episodes, players, width = shape = choice.leanings.shape
    moves = np.empty((length, episodes, players), np.int32)
    worth, traces, paid = np.zeros(shape), np.zeros(shape), np.zeros(shape)
    # Only the regrets of the last action are read, so each action's are discounted when it is next played.
    regrets, last_played = np.zeros((episodes, players, width, width)), np.zeros(shape, np.int64)
    n_actions, experience = terms.n_actions, 0.0
    for step in range(length):
        latest = moves[step]
        _lapse(n_actions, choice.noise if step else 1.0, choice.common_multiple, rng, latest)
        _choose(worth, n_actions, choice, traces, step, rng, latest)
        _pay(terms, latest, paid)
        experience = alpha * experience + 1
        for e in range(episodes):
            for i in range(players):
                own, leaving = latest[e, i], 0.0
                kept = alpha ** (step - last_played[e, i, own]) if alpha < 1 else 1.0
                last_played[e, i, own] = step
                for a in range(n_actions[i]):
                    regrets[e, i, own, a] = kept * regrets[e, i, own, a] + (paid[e, i, a] - paid[e, i, own])
                    odds = max(regrets[e, i, own, a] / (experience * inertia), 0.0)
                    worth[e, i, a] = math.log(odds) if odds > 0 else -np.inf
                    leaving += odds
                worth[e, i, own] = math.log(1 - leaving) if leaving < 1 else -np.inf
    return moves.transpose(1, 0, 2)


@kernel
def _lapse(
    n_actions: Ints, noise: float, common_multiple: int, rng: np.random.Generator, moves: Ints
) -> None:
    """Set each of `moves`, (episodes, players), at random with probability `noise`, and else to `_OPEN`."""
    for e in range(len(moves)):
        for i in range(len(n_actions)):
            moves[e, i] = 0 if rng.random() < noise else _OPEN
    uniform = rng.integers(0, common_multiple, moves.size)
    for e in range(len(moves)):
        for i in range(len(n_actions)):
            if moves[e, i] != _OPEN:
                moves[e, i] = uniform[e * len(n_actions) + i] % n_actions[i]


@kernel
def _choose(
    worth: Floats,
    n_actions: Ints,
    choice: Choice,
    traces: Floats,
    step: int,
    rng: np.random.Generator,
    moves: Ints,
) -> None:
    """Fill the open `moves`, and bring `traces` up to date."""
    quantal, precision, epsilon, _, habit, memory, leanings, _ = choice
    share = 1 / (step + 1) if memory == 1 or not habit else (1 - memory) / (1 - memory ** (step + 1.0))

    def score(e: int, i: int, a: int) -> float:
        return precision * worth[e, i, a] + habit * traces[e, i, a] + leanings[e, i, a]

    for e in range(len(moves)):
        for i in range(len(n_actions)):
            best_score = best_worth = -np.inf
            for a in range(n_actions[i]):
                best_score, best_worth = max(best_score, score(e, i, a)), max(best_worth, worth[e, i, a])
            good_enough = best_score - (1 - epsilon) * best_worth - _TIE
            move, highest = 0, -np.inf
            for a in range(n_actions[i]):
                luck = rng.random()
                if quantal:  # The first of exponential clocks with rates exp(score) is a softmax draw.
                    behind = best_score - score(e, i, a)
                    rank = (
                        -np.inf
                        if behind == np.inf
                        else math.log(1 - luck) * (math.exp(behind) if behind else 1.0)
                    )
                else:
                    rank = (score(e, i, a) >= good_enough) + luck
                if rank > highest:
                    move, highest = a, rank
            if moves[e, i] == _OPEN:
                moves[e, i] = move
            if habit:
                for a in range(n_actions[i]):
                    traces[e, i, a] = _blend(traces[e, i, a], 1.0 if a == moves[e, i] else 0.0, share)


@kernel
def _pay(terms: Terms, moves: Ints, paid: Floats) -> None:
    """Fill `paid` with what each action would have paid against the others' `moves`."""
    values, starts, watched, strides, n_actions = terms
    players, n_terms, n_watched = watched.shape
    paid.fill(0.0)
    for e in range(len(moves)):
        for i in range(players):
            for k in range(n_terms):
                first = starts[i, k]
                for w in range(n_watched):
                    first += strides[i, k, w] * moves[e, watched[i, k, w]]
                for a in range(n_actions[i]):
                    paid[e, i, a] += values[first + a] * (1 / n_terms)


@kernel
def _blend(mean: float, latest: float, share: float) -> float:
    blended = mean + (latest - mean) * share
    # Left to decay, a mean turns subnormal, and every sum over it runs many times slower.
    return blended if abs(blended) > 1e-30 else 0.0
