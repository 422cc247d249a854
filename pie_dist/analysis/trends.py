"""What time and the other players' general level predict of a rate. `rates` are in time order."""

import numpy as np
from numpy.polynomial.legendre import legvander

from pie_dist.arrays import Flags, Floats

MIN_PROFILES = 20
_MAX_WAVES = 30
_LEVEL_DEGREE = 5


def smooth_paths(rows: Flags) -> Floats:
    """(profiles, paths): a line, a constant and as many slow waves as the profiles in `rows` can carry."""
    time = np.linspace(0, 1, len(rows))
    waves = np.cos(np.pi * np.outer(time, np.arange(min(rows.sum() // 15, _MAX_WAVES) + 1)))
    return np.column_stack([time, waves])


def trend(rates: Floats, player: int, regular: Flags) -> Floats:
    """(profiles,): the player's rate as time and the other players' level predict it."""
    rows = np.isfinite(rates[:, player]) & regular
    if rows.sum() < MIN_PROFILES:
        return rates[:, player]
    rate, smooth = rates[rows, player], smooth_paths(rows)
    level = _level(np.delete(rates, player, axis=1), regular)
    # Parents of one child offset each other. A level that the player moves against is that, and no trend.
    if np.linalg.lstsq(np.column_stack([level, smooth])[rows], rate)[0][0] > 0:
        ranks = 2 * np.sort(level).searchsorted(level) / len(level) - 1
        curves = legvander(ranks, min(len(rate) // 20, _LEVEL_DEGREE))
        # The level's rate of change allows for a player who leads or lags it.
        smooth = np.column_stack([smooth, level, curves, np.gradient(level)])
    return smooth @ np.linalg.lstsq(smooth[rows], rate)[0]


def _level(rates: Floats, regular: Flags) -> Floats:
    """(profiles,): the mean of the standardised rates that are known."""
    masked = np.ma.masked_invalid(rates)
    scores = (masked - masked[regular].mean(axis=0)) / masked[regular].std(axis=0)
    return np.ma.filled(scores.mean(axis=1), 0.0)
