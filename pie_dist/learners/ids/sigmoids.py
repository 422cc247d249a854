"""Chan and Ortiz's own objective, which counts equilibria with sigmoids and leaves π out."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import expit

from pie_dist.arrays import Floats
from pie_dist.games.ids.game import RiskGame

_MAX_TRANSFER = 0.999


def fit_sigmoids(columns: Floats, player: int, epsilon: float, lam: float, width: float) -> Floats:
    """The intercept, the slope and each q, from a start of each sign. A gap counts as a rate of ½."""
    known = np.isfinite(columns[player])
    low = np.append([-1, -1], np.zeros(len(columns)))
    high = np.append([1, 1], np.where(np.arange(len(columns)) == player, 0, _MAX_TRANSFER))
    if not known.any():
        return np.zeros(len(low))
    data = (columns[player, known], np.nan_to_num(1 - columns[:, known], nan=0.5), epsilon, lam, width)
    starts = (np.append([-sign / 4, sign / 2], high[2:] / len(columns)) for sign in (1, -1))
    fits = (
        minimize(
            sigmoid_loss, start, data, "L-BFGS-B", True, bounds=Bounds(low, high), options={"maxfun": 100}
        )
        for start in starts
    )
    return min(fits, key=lambda found: found.fun).x


def sigmoid_loss(
    point: Floats, rate: Floats, abstaining: Floats, epsilon: float, lam: float, width: float
) -> tuple[float, Floats]:
    """λ·Σq less the mean of σ((ε − x·Δ)/width) + σ((ε + (1 − x)·Δ)/width), and its gradient."""
    intercept, slope, transfer = point[0], point[1], point[2:]
    factors = 1 - transfer[:, None] * abstaining
    safety = factors.prod(axis=0)
    levers = np.stack([rate, rate - 1])
    met = expit((epsilon - levers * (intercept + slope * (1 - safety))) / width)
    by_gap = (met * (1 - met) * levers).sum(axis=0) / (width * len(rate))
    by_transfer = (abstaining / factors) @ (by_gap * slope * safety) + lam
    gradient = np.append([by_gap.sum(), by_gap @ (1 - safety)], by_transfer)
    return float(lam * transfer.sum() - met.sum(axis=0).mean()), gradient


def as_game(points: Sequence[Floats], epsilon: float) -> RiskGame:
    by_player = np.column_stack(points)
    return RiskGame(by_player[0], by_player[1], by_player[2:], epsilon)
