"""What is asked of a fitted model: its payoff table, and the effects of others' actions and the environment.

Each is a weighted sum of the model's payoffs in chosen states, so it suits any kernel.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pie_dist.arrays import Flags, Floats, Ints
from pie_dist.games.history import MISSING, History
from pie_dist.games.states.base import Given, States
from pie_dist.games.states.discounted import Beliefs, history_columns
from pie_dist.games.states.situations import describe, responded_to, situations_met

MAX_SITUATIONS = 1024
"""A larger payoff table is cut down to the situations that were met most often."""
# Most combinations of simultaneous actions occur once or twice, and say nothing that the effects do not.
_MIN_MEETINGS, _MAX_COMBINATIONS = 5, 32
_BACKGROUND_STATES = 24
# Not 0, or two rare actions that coincided once would take the mean state, and so every payoff, with them.
_MAX_UNSEEN = 0.1


@dataclass(frozen=True, eq=False)
class Probes:
    """`weights @ payoffs(points)` has a row for each of `situations` and then for each of `causes`.

    Attributes:
        moves: (situations, players), the joint moves behind the situations. Given states have none.
        seen: (situations,), how often each was met.
        identified: for each row, whether the data can tell its value.
    """

    points: Floats
    weights: sparse.csr_array
    situations: list[str]
    causes: list[str]
    moves: Ints | None
    seen: Ints | None
    identified: Flags


def probes(rows: States, linear: bool) -> Probes:
    """For a `linear` model the mean state stands for all, and for another some states spread over time."""
    X = rows.X
    if isinstance(rows.state, Given):
        # Each feature's coefficient is both the payoff vector's entry and the feature's effect.
        d = X.shape[1]
        weights = sparse.csr_array(np.tile(np.column_stack([np.eye(d), -np.ones(d)]), (2, 1)))
        points = np.eye(d + 1, d)
        size = np.abs(X).max(axis=0, initial=np.finfo(float).tiny)
        identified = _spanned(X / size, points, weights)
        return Probes(points, weights, rows.features, rows.features, None, None, identified)
    moves, seen = _situations(rows.history, rows.player)
    table = rows.state.at(rows, moves, rows.steps) if len(X) else np.zeros((len(moves), X.shape[1]))
    assert table is not None
    if isinstance(rows.state, Beliefs):
        causes, shifts = _belief_effects(rows.history, rows.player, moves, seen)
        points, weights = table, sparse.csr_array(np.vstack([np.eye(len(moves)), shifts]))
    else:
        spread = np.linspace(0, len(X) - 1, min(len(X), _BACKGROUND_STATES), dtype=int)
        background = X[spread] if len(X) and not linear else X.sum(axis=0, keepdims=True) / max(len(X), 1)
        causes, changed, signs = _history_effects(rows, background)
        points = np.vstack([table, changed])
        weights = sparse.csr_array(sparse.block_diag([sparse.eye_array(len(moves)), signs]))
    identified = _spanned(X, points, weights) & (abs(weights).sum(axis=1) > 0)
    identified[: len(moves)] &= seen > 0
    names = [describe(rows.history, rows.player, situation) for situation in moves]
    return Probes(points, weights, names, causes, moves, seen, identified)


def _situations(history: History, player: int) -> tuple[Ints, Ints]:
    """The others' joint moves to report on, and how often the player could respond to each."""
    steps = np.arange(len(history))
    met, index = situations_met(history, player, steps)
    answered = index[responded_to(history, player, steps)]
    counts = np.bincount(answered[answered >= 0], minlength=len(met) + 1)[:-1]
    others = [who for i, who in enumerate(history.players) if i != player]
    shape = [len(who.actions) for who in others]
    if not others or math.prod(shape) > MAX_SITUATIONS or any(who.simultaneous for who in others):
        n_kept = MAX_SITUATIONS
        if any(who.simultaneous for who in others):
            n_kept = int(np.clip((counts >= _MIN_MEETINGS).sum(), 1, _MAX_COMBINATIONS))
        commonest = np.sort(np.argsort(-counts, kind="stable")[:n_kept])
        return met[commonest], counts[commonest]
    seen = np.zeros(shape, dtype=int)
    seen[*np.delete(met, player, axis=1).T] = counts
    return np.insert(np.indices(shape).reshape(len(shape), -1).T, player, MISSING, axis=1), seen.ravel()


def _belief_effects(history: History, player: int, moves: Ints, seen: Ints) -> tuple[list[str], Floats]:
    """Weights on the situations that compare each action of another with what that player usually did.

    The remaining players' moves are held fixed, and averaged over where the comparison can be made.
    """
    causes, shifts = [], []
    for i, who in enumerate(history.players):
        if i == player:
            continue
        stratum = np.unique(np.delete(moves, i, axis=1), axis=0, return_inverse=True)[1].ravel()
        total = np.bincount(stratum, seen)[stratum]
        for action, taken in zip(who.actions, who.taken[moves[:, i]].T, strict=True):
            with_it = np.bincount(stratum, seen * taken)[stratum]
            comparable = (with_it > 0) & (with_it < total)
            # One of several simultaneous actions is compared with its absence.
            usual = ~taken * total / np.maximum(total - with_it, 1) if who.simultaneous else 1
            shift = comparable * seen * (taken * total / np.maximum(with_it, 1) - usual)
            causes.append(f"{who.name}={action}")
            shifts.append(shift / max((comparable * seen).sum(), 1))
    return causes, np.reshape(shifts, (len(causes), len(moves)))


def _history_effects(rows: States, background: Floats) -> tuple[list[str], Floats, sparse.sparray]:
    """For each cause, the `background` states with it and without it, and the weights that compare them."""
    history, features = rows.history, rows.features
    blocks = history_columns(history)
    block_of = {j: i for i, block in blocks.items() for j in range(block.start, block.stop)}
    columns = [j for j in range(len(features)) if block_of.get(j) != rows.player]
    changed = np.tile(background, (len(columns), 2, 1, 1))
    for (present, absent), j in zip(changed, columns, strict=True):
        if j in block_of and not history.players[block_of[j]].simultaneous:
            present[:, blocks[block_of[j]]] = 0
        else:
            absent[:, j] = 0
        present[:, j] = 1
    signs = np.repeat([[1, -1]], len(background), axis=1) / len(background)
    weights = sparse.kron(sparse.eye_array(len(columns)), signs)
    return [features[j] for j in columns], changed.reshape(-1, len(features)), weights


def _spanned(X: Floats, points: Floats, weights: sparse.csr_array) -> Flags:
    """Whether each weighted sum of points is a combination of the states that occurred.

    One that is not, such as the effect of a variable that never changed, is set by the penalty alone.
    Features are to be of size 1.
    """
    sums = X.sum(axis=0)
    values, vectors = np.linalg.eigh(np.block([[X.T @ X, sums[:, None]], [sums, len(X)]]))
    asked = weights @ np.column_stack([points, np.ones(len(points))])
    return np.linalg.norm(asked @ vectors[:, values <= 1e-12 * values[-1]], axis=1) <= _MAX_UNSEEN
