"""From draws to intervals and p-values, and from p-values to findings."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri, stdtr
from scipy.stats import false_discovery_control

from pie_dist.arrays import Flags, Floats, Ints

LEVEL = 0.95
FALSE_DISCOVERY_RATE = 0.05
_TAIL = (1 - LEVEL) / 2
_MIN_DRAWS = 20


def interval(value: Floats, draws: Floats) -> tuple[Floats, Floats]:
    """The central `LEVEL` of the draws, widened where need be to hold the value."""
    if len(draws) < _MIN_DRAWS:
        return np.full_like(value, np.nan), np.full_like(value, np.nan)
    low, high = np.quantile(draws, [_TAIL, 1 - _TAIL], axis=0, method="weibull")
    return np.minimum(low, value), np.maximum(high, value)


def p_values(value: Floats, draws: Floats) -> Floats:
    """Two-sided, against 0 and for the sign of `value`.

    Draws are too few to count in a far tail, so the half of them that faces 0 is continued as a normal curve.
    """
    if len(draws) < _MIN_DRAWS:
        return np.full_like(value, np.nan)
    near, middle = np.quantile(np.sign(value) * draws, [_TAIL, 0.5], axis=0, method="weibull")
    return np.minimum(2 * ndtr(ndtri(_TAIL) * middle / np.maximum(middle - near, 1e-12)), 1)


def p_of_difference(higher: float, its_low: float, lower: float, its_high: float) -> float:
    """Two-sided, for two independent estimates, from the ends of their intervals that face each other."""
    reach = max(np.hypot(higher - its_low, its_high - lower), 1e-12)
    return min(float(2 * ndtr(ndtri(_TAIL) * (higher - lower) / reach)), 1.0)


def chance_of_lead(leads: Floats, clusters: Ints) -> float:
    """The one-sided p-value of a mean of step-by-step `leads` this high, by Student's t over the clusters."""
    mean, n_clusters = leads.mean(), clusters.max() + 1
    variance = (np.bincount(clusters, leads - mean) ** 2).sum() * n_clusters / max(n_clusters - 1, 1)
    if n_clusters < 2 or not (variance or mean):
        return 0.5
    return float(stdtr(n_clusters - 1, -leads.sum() / np.sqrt(max(variance, 1e-300))))


def discoveries(p: ArrayLike) -> Flags:
    """Those that pass Benjamini and Hochberg's rule. NaN is no test."""
    p = np.asarray(p, dtype=float)
    passed, tested = np.zeros(len(p), dtype=bool), ~np.isnan(p)
    if tested.any():
        passed[tested] = false_discovery_control(p[tested]) <= FALSE_DISCOVERY_RATE
    return passed
