"""Situations: what the others do in one step, as a row of moves in which the player's own is `MISSING`."""

import numpy as np

from pie_dist.arrays import Flags, Ints
from pie_dist.games.history import MISSING, History


def situations_met(history: History, player: int, train: Ints) -> tuple[Ints, Ints]:
    """The others' joint moves that some step of `train` could respond to, and each step's index among them.

    They are sorted. A step on which another's move is missing has the index -1, and one
    whose situation is not among them has the number of situations. For a player who sees only some of
    the others, a step's situation is the one that the next step faces: it has their moves of that next step.
    """
    moves = _with_next_seen(history, player) if history.sees_only_some(player) else history.moves
    others = np.delete(moves, player, axis=1)
    complete = (others != MISSING).all(axis=1)
    codes = np.zeros(len(history), dtype=np.int64)
    for column in others.T:
        if codes.max(initial=0) >= 2**31:
            codes = np.unique(codes, return_inverse=True)[1]
        codes = codes * (int(column.max(initial=0)) + 1) + np.maximum(column, 0)
    answered = np.flatnonzero(complete & responded_to(history, player, train))
    met, first = np.unique(codes[answered], return_index=True)
    index = np.searchsorted(met, codes)
    index[np.append(met, -1)[index] != codes] = len(met)
    index[~complete] = MISSING
    return without(moves[answered[first]], player), index


def responded_to(history: History, player: int, train: Ints) -> Flags:
    """(steps,): whether `player` can respond to each step's situation within `train`.

    One who sees all the others does so in that same step, and any other in the episode's next.
    """
    in_train = history.mask(train)
    if history.sees_all(player):
        return in_train & (history.moves[:, player] != MISSING)
    return in_train & np.roll(in_train & ~history.starts, -1)


def _with_next_seen(history: History, player: int) -> Ints:
    following = np.roll(np.where(history.starts[:, None], MISSING, history.moves), -1, axis=0)
    return np.where(history.sees(player), following, history.moves)


def describe(history: History, player: int, situation: Ints) -> str:
    """A situation in the user's words: `name=value`, joined by ` & `."""
    others = ((who, situation[i]) for i, who in enumerate(history.players) if i != player)
    return " & ".join(f"{who.name}={who.label(move)}" for who, move in others)


def without(situations: Ints, player: int) -> Ints:
    others = np.array(situations, dtype=np.int32, order="C")
    others[:, player] = MISSING
    return others
