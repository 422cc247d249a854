"""Rates that move together, or against each other, beyond their paths in time. This needs no game."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr
from scipy.stats import false_discovery_control, rankdata

from pie_dist.analysis.edge_test import LEVEL
from pie_dist.analysis.trends import MIN_PROFILES, smooth_paths
from pie_dist.arrays import Flags, Floats

_TOLERANCE = 0.1
"""The correlation that the null allows, since no trend is measured exactly."""
_SHARED = 1 / 3
"""A rising pair is put down to the general level if it follows that at least this closely, for its own tie."""


@dataclass(frozen=True)
class Tie:
    """Two players' places, the rank correlation of their departures, and the profiles that hold both."""

    first: int
    second: int
    correlation: float
    p_value: float
    n_profiles: int


@dataclass(frozen=True, eq=False)
class Departures:
    """`scores`, (profiles, players): the ranks of each rate less their path in time, standardised.

    A score is 0 where `known` is false: at a gap, and for a player with too few rates or no departures.
    """

    scores: Floats
    known: Flags

    @classmethod
    def of(cls, rates: Floats) -> Self:
        """`rates` are distinct and in time order."""
        scores, known = np.zeros(rates.shape), np.zeros(rates.shape, dtype=bool)
        for player, rows in enumerate(np.isfinite(rates).T):
            if rows.sum() < MIN_PROFILES:
                continue
            ranks, smooth = rankdata(rates[rows, player]), smooth_paths(rows)[rows]
            departures = ranks - smooth @ np.linalg.lstsq(smooth, ranks)[0]
            if departures.std() > 1e-6:
                scores[rows, player], known[:, player] = departures / departures.std(), rows
        return cls(scores, known)

    def ties(self, explained: Flags) -> list[Tie]:
        """The closest first, at a false discovery rate of `LEVEL`. Pairs in `explained` are not tested."""
        correlations, p_values, counts = _correlations(self, self)
        tested = np.triu(~explained & (counts >= MIN_PROFILES), 1)
        # Those that the level explains stay in the count, or they would lower the bar for the others.
        shared = (correlations > 0) & (self._pairs_with_level() > _SHARED * correlations)
        adjusted = false_discovery_control(np.where(shared, 1, p_values)[tested])
        found = [
            Tie(int(a), int(b), float(correlations[a, b]), float(p_value), int(counts[a, b]))
            for (a, b), p_value in zip(np.argwhere(tested), adjusted, strict=True)
            if p_value < LEVEL
        ]
        return sorted(found, key=lambda tie: -abs(tie.correlation))

    def follow_level(self) -> Flags:
        """(players,): who rises and falls with the mean of the others, at a false discovery rate of `LEVEL`."""
        n_others = self.known.sum(axis=1, keepdims=True) - self.known
        level = (self.scores.sum(axis=1, keepdims=True) - self.scores) / n_others.clip(1)
        correlations, p_values, _ = map(np.diag, _correlations(self, Departures(level, n_others > 0)))
        return false_discovery_control(np.where(correlations > 0, p_values, 1)) < LEVEL

    def _pairs_with_level(self) -> Floats:
        """(players, players): the correlation of each pair's sum with the sum of all the other players."""
        products = self.scores.T @ self.scores
        own, with_all = np.diag(products), products.sum(axis=1)
        pair = own[:, None] + own + 2 * products
        with_rest = with_all[:, None] + with_all - pair
        rest = products.sum() - pair - 2 * with_rest
        return with_rest / np.sqrt(pair.clip(1) * rest.clip(1))


def _correlations(left: Departures, right: Departures) -> tuple[Floats, Floats, Floats]:
    """For each pair of columns: the correlation, its two-sided p-value, and the profiles that hold both."""
    left_squares, right_squares = left.scores**2, right.scores**2
    counts = left.known.T.astype(float) @ right.known
    scale = ((left_squares.T @ right.known) * (left.known.T @ right_squares)).clip(1e-12)
    correlations = (left.scores.T @ right.scores / np.sqrt(scale)).clip(-1, 1)
    # Chance does more where both are erratic in the same profiles, and where both persist (Bartlett's formula).
    erratic = (counts * (left_squares.T @ right_squares) / scale).clip(1)
    persistent = (1 + 2 * _autocorrelations(left.scores).T @ _autocorrelations(right.scores)).clip(1)
    excess = np.arctanh(np.abs(correlations).clip(max=1 - 1e-12)) - np.arctanh(_TOLERANCE)
    p_values = 2 * ndtr(-excess * np.sqrt((counts / (erratic * persistent) - 3).clip(0)))
    return correlations, np.where(counts < MIN_PROFILES, 1, p_values.clip(max=1)), counts


def _autocorrelations(scores: Floats) -> Floats:
    """(lags, columns), from lag 1 to a fifth of the profiles."""
    products = np.fft.irfft(np.abs(np.fft.rfft(scores, 2 * len(scores), axis=0)) ** 2, axis=0)
    return products[1 : len(scores) // 5 + 1] / products[0].clip(1e-12)
