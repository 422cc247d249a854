"""Situations: what the others do in one step, as a row of moves in which the player's own is `MISSING`."""

import numpy as np

from pie_dist.arrays import Ints
from pie_dist.games.history import MISSING, History


def situations_met(history: History, player: int, train: Ints) -> tuple[Ints, Ints]:
    """The others' joint moves that some step of `train` could respond to, and each step's index among them.

    They are sorted. A step on which another's move is missing has the index -1, and one
    whose situation is not among them has the number of situations.
    """
    others = np.delete(history.moves, player, axis=1)
    complete = (others != MISSING).all(axis=1)
    codes = np.zeros(len(history), dtype=np.int64)
    for column in others.T:
        if codes.max(initial=0) >= 2**31:
            codes = np.unique(codes, return_inverse=True)[1]
        codes = codes * (int(column.max(initial=0)) + 1) + np.maximum(column, 0)
    in_train = history.mask(train)
    answered = np.flatnonzero(complete[:-1] & in_train[:-1] & in_train[1:] & ~history.starts[1:])
    met, first = np.unique(codes[answered], return_index=True)
    index = np.searchsorted(met, codes)
    index[np.append(met, -1)[index] != codes] = len(met)
    index[~complete] = MISSING
    return without(history.moves[answered[first]], player), index


def describe(history: History, player: int, situation: Ints) -> str:
    """A situation in the user's words: `name=value`, joined by ` & `."""
    others = ((who, situation[i]) for i, who in enumerate(history.players) if i != player)
    return " & ".join(f"{who.name}={who.label(move)}" for who, move in others)


def without(situations: Ints, player: int) -> Ints:
    others = np.array(situations, dtype=np.int32, order="C")
    others[:, player] = MISSING
    return others
