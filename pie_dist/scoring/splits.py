"""Which steps to learn from and which to score on.

Independent steps are split into blocks, and many episodes by episode. Anything else is split forward in time,
because later states contain earlier moves. No split is random, so none needs a seed.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pie_dist.arrays import Flags, Floats, Ints
from pie_dist.games.game import Game
from pie_dist.games.history import MANY_EPISODES, History

Folds = int | Literal["loo"]

HELD_OUT_PART = 4
"""One part in this many of real data is kept from tuning, for the reported scores."""


@dataclass(frozen=True, eq=False)
class Split:
    """Increasing step numbers."""

    train: Ints
    test: Ints


def hold_out(game: Game) -> Split:
    """The steps for learning and tuning, and those kept for the reported scores."""
    history = game.history
    if game.held_out is not None:
        return _split(np.arange(len(history)) >= len(history) - game.held_out)
    if _has_many_episodes(history, HELD_OUT_PART):
        return _split(_episode_number(history) % HELD_OUT_PART == HELD_OUT_PART - 1)
    return _split(_progress(history) > 1 - 1 / HELD_OUT_PART)


def cross_validation_splits(history: History, folds: Folds) -> list[Split]:
    """`folds` splits of a history, or with `"loo"` PIE's leave-one-out. Empty splits are dropped."""
    steps = np.arange(len(history))
    if folds == "loo":
        splits = [_split(steps == step) for step in steps]
    elif history.independent:
        splits = [_split(steps * folds // len(steps) == fold) for fold in range(folds)]
    elif _has_many_episodes(history, folds):
        fold_of = _episode_number(history) % folds
        splits = [_split(fold_of == fold) for fold in range(folds)]
    else:
        block = np.floor(_progress(history) * (folds + 1))
        splits = [Split(steps[block <= fold], steps[block == fold + 1]) for fold in range(folds)]
    return [split for split in splits if len(split.train) and len(split.test)]


def _split(held_out: Flags) -> Split:
    return Split(np.flatnonzero(~held_out), np.flatnonzero(held_out))


def _has_many_episodes(history: History, parts: int) -> bool:
    return int(history.starts.sum()) >= max(parts, MANY_EPISODES)


def _episode_number(history: History) -> Ints:
    return np.cumsum(history.starts) - 1


def _progress(history: History) -> Floats:
    """How far through its episode the middle of each step is, between 0 and 1."""
    episode = _episode_number(history)
    position = np.arange(len(history)) - np.flatnonzero(history.starts)[episode]
    return (position + 0.5) / np.bincount(episode)[episode]
