"""Whether the edges of a fitted game show more than a shared trend and chance would.

A game fitted to any rates has edges, if only to hold each player near its mean. Under the null for an edge,
the source's rate follows a smooth path in time and the level of the other players, and is otherwise its own.
Its departures from that trend could then be swapped between like profiles at no cost to the target's regret.
A true edge shows itself because the swapped profiles are no longer ε-equilibria.
"""

import math

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import pdtr

from pie_dist.arrays import Flags, Floats
from pie_dist.games.ids.game import RiskGame, regret

LEVEL = 0.05
MIN_PROFILES = 20
_MAX_WAVES = 30
_LEVEL_DEGREE = 5
_NEIGHBOURS = 10
_TOLERANCE = 0.02
"""The share of profiles that swapping may spoil under the null, since no trend is measured exactly."""


def edge_p_values(game: RiskGame, rates: Floats) -> Floats:
    """(players, players): a p-value for each edge, and 1 elsewhere. `rates` are distinct and in time order.

    The game was chosen on these data, so each p-value is multiplied by the number of ways to choose a player
    and as many parents. `LEVEL` then bounds the chance of any false edge.
    """
    n = game.n_players
    broken = game.regrets(rates) > game.epsilon
    n_broken = broken.sum(axis=1)
    sources = np.flatnonzero(game.transfer.any(axis=1)).tolist()
    trends = {source: _trend(rates, source, n_broken == 0) for source in sources}
    p_values = np.ones((n, n))
    for target, parents in enumerate(game.parents):
        # A profile that is off equilibrium for others is erratic in every rate at once, which is no transfer.
        usable = (n_broken == broken[:, target]) & np.isfinite(rates[:, [target, *parents]]).all(axis=1)
        if usable.sum() < MIN_PROFILES:
            continue
        # A fitted boundary can dodge about two profiles for each parameter.
        observed = broken[usable, target].sum() + 2 * (len(parents) + 1)
        for source in parents:
            expected = _broken_by_swaps(game, rates[usable], trends[source][usable], source, target)
            chance = pdtr(observed, max(expected - _TOLERANCE * usable.sum(), 0))
            p_values[source, target] = min(chance * n * math.comb(n - 1, len(parents)), 1)
    return p_values


def _trend(rates: Floats, player: int, regular: Flags) -> Floats:
    """(profiles,): the player's rate as time and the other players' level predict it."""
    known = np.isfinite(rates)
    rows = known[:, player] & regular
    if rows.sum() < MIN_PROFILES:
        return rates[:, player]
    rate, time = rates[rows, player], np.linspace(0, 1, len(rates))
    waves = np.cos(np.pi * np.outer(time, np.arange(min(len(rate) // 15, _MAX_WAVES) + 1)))
    smooth = np.column_stack([time, waves])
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


def _broken_by_swaps(game: RiskGame, rates: Floats, trend: Floats, source: int, target: int) -> float:
    """The mean count of the target's regrets above ε, once like profiles swap the source's departures."""
    order = np.argsort(trend, kind="stable")
    swapped, trend = rates[order], trend[order]
    departures = swapped[:, source] - trend
    block, place = np.divmod(np.arange(len(order)), _NEIGHBOURS)
    size, counts = np.bincount(block)[block], []
    for turn in range(1, _NEIGHBOURS):
        swapped[:, source] = (trend + departures[block * _NEIGHBOURS + (place + turn) % size]).clip(0, 1)
        gaps = game.intercept[target] + game.slope[target] * game.risk(swapped, target)
        counts.append((regret(swapped[:, target], gaps) > game.epsilon).sum())
    return float(np.mean(counts))
