"""Discounted means of an episode's earlier steps, at every step of a history. An episode's first step has zeros."""

import numpy as np

from pie_dist.arrays import Floats, Ints
from pie_dist.games.history import History


def remember(out: Floats, history: History, codes: Ints, columns: Ints, alpha: float, steps: Ints) -> None:
    """Fill a row of `out` for each of the distinct `steps`. A step's vector has ones at `columns[its code]`."""
    from pie_dist.games.states.discounting import discounted_means

    row_of = np.full(len(history), -1)
    row_of[steps] = np.arange(len(steps))
    codes, columns, clock = (np.array(a, np.int64, order="C") for a in (codes, columns, history.clock))
    discounted_means(codes, columns, history.starts, clock, float(alpha), row_of, out)


def remember_actions(out: Floats, history: History, player: int, alpha: float, steps: Ints) -> None:
    """As `remember`, with a column for each of the player's actions."""
    taken = history.players[player].taken
    columns = np.sort(np.where(taken, np.arange(taken.shape[1]), -1), axis=1)
    width = max(taken.sum(axis=1).max(), 1)
    remember(out, history, history.moves[:, player], columns[:, -width:], alpha, steps)


def traces(history: History, player: int, alpha: float) -> Floats:
    """(steps, actions): each action's share of the player's own past."""
    shares = np.zeros((len(history), len(history.players[player].actions)))
    remember_actions(shares, history, player, alpha, np.arange(len(history)))
    return shares


def discounted(history: History, values: Floats, alpha: float) -> Floats:
    """The past of (steps, columns) `values`, each column over the steps on which it is not NaN."""
    from pie_dist.games.states.discounting import discounted_values

    return discounted_values(
        np.array(values), history.starts, np.array(history.clock, np.int64), float(alpha)
    )
