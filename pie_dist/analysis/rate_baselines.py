"""Whether a game predicts held-out profiles better than descriptions of the rates that have no game in them.

A baseline is a normal cloud of the rates' probits, Φ⁻¹(rate). Like the game it is mixed with uniform rates,
whose probits are standard normal, so that neither is ruined by a few erratic profiles.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, ndtri, stdtrit

from pie_dist.analysis.edge_test import LEVEL
from pie_dist.arrays import Flags, Floats
from pie_dist.games.ids.game import RiskGame
from pie_dist.games.ids.mixture import Mixture

BASELINES = ("independent", "correlated")
_BLOCKS = 10
_VOLUMES = 5
_ITERATIONS = 12
_EDGE = 1e-3  # Rates of 0 and 1 have no probit.


@dataclass(frozen=True)
class Comparison:
    """The game's `advantage` in mean log-likelihood of a held-out profile, and its interval."""

    baseline: str
    advantage: float
    low: float
    high: float

    @property
    def result(self) -> str:
        return "beats" if self.low > 0 else "loses" if self.high < 0 else "undecided"


def compare(game: RiskGame, train: Floats, test: Floats, rng: np.random.Generator) -> list[Comparison]:
    """With each of `BASELINES`, or with none if `test` is too short. `game` was fitted to `train`.

    The intervals hold together with probability 1 − `LEVEL`. They allow for the error in the game's π, and
    for persistence, by treating blocks of consecutive profiles as the observations.
    """
    if len(test) < _BLOCKS:
        return []
    of_game = np.array([Mixture.fitted(game, train, rng).log_densities(test) for _ in range(_VOLUMES)])
    volume_variance = of_game.mean(axis=1).var(ddof=1) / _VOLUMES
    quantile, comparisons = stdtrit(_BLOCKS - 1, 1 - LEVEL / 2 / len(BASELINES)), []
    for baseline in BASELINES:
        lead = of_game.mean(axis=0) - Cloud.fitted(train, baseline == "correlated").log_densities(test)
        blocks = [block.mean() for block in np.array_split(lead, _BLOCKS)]
        margin = quantile * np.sqrt(np.var(blocks, ddof=1) / _BLOCKS + volume_variance)
        comparisons.append(Comparison(baseline, lead.mean(), lead.mean() - margin, lead.mean() + margin))
    return comparisons


@dataclass(frozen=True, eq=False)
class Cloud:
    """With probability `weight` a profile's probits are normal, and otherwise its rates are uniform."""

    mean: Floats
    covariance: Floats
    weight: float

    @classmethod
    def fitted(cls, rates: Floats, correlated: bool) -> Self:
        """By expectation-maximisation, over both the gaps and which profiles are erratic."""
        probits, n = _probits(rates), rates.shape[1]
        masked = np.ma.masked_invalid(probits)
        variances = np.ma.filled(masked.var(axis=0), 1.0) + _EDGE**2
        cloud = cls(np.ma.filled(masked.mean(axis=0), 0.0), np.diag(variances), 0.9)
        for _ in range(_ITERATIONS):
            weights, filled, spread = cloud._expectations(probits)
            mean = np.average(filled, axis=0, weights=weights)
            scatter = ((filled - mean).T * weights) @ (filled - mean) + spread
            own = np.diag(np.diag(scatter) / weights.sum() + _EDGE**2)
            # One more profile of independent players, or as many as it takes to outnumber the players.
            prior = max(1, 2 * n - weights.sum())
            covariance = (scatter + prior * own) / (weights.sum() + prior) if correlated else own
            cloud = cls(mean, covariance, (weights.sum() + 0.5) / (len(rates) + 1))
        return cloud

    def log_densities(self, rates: Floats) -> Floats:
        """(profiles,), of the rates that are known. Uniform rates score 0."""
        return np.log1p(-self.weight) + np.logaddexp(0, self._log_odds(_probits(rates)))

    def _log_odds(self, probits: Floats) -> Floats:
        """(profiles,): that each profile belongs to the cloud."""
        log_odds = np.full(len(probits), np.log(self.weight / (1 - self.weight)))
        for known, rows in _by_gaps(probits):
            seen, covariance = probits[np.ix_(rows, known)], self.covariance[np.ix_(known, known)]
            centred = seen - self.mean[known]
            distances = (centred * np.linalg.solve(covariance, centred.T).T).sum(axis=1)
            log_odds[rows] += ((seen**2).sum(axis=1) - distances - np.linalg.slogdet(covariance)[1]) / 2
        return log_odds

    def _expectations(self, probits: Floats) -> tuple[Floats, Floats, Floats]:
        """Each profile's weight, the probits with their gaps expected, and the gaps' summed covariance."""
        weights = expit(self._log_odds(probits)).clip(1e-12)
        filled, spread = probits.copy(), np.zeros_like(self.covariance)
        for known, rows in _by_gaps(probits):
            gaps, across = np.ix_(~known, ~known), self.covariance[np.ix_(known, ~known)]
            slopes = np.linalg.solve(self.covariance[np.ix_(known, known)], across)
            centred = probits[np.ix_(rows, known)] - self.mean[known]
            filled[np.ix_(rows, ~known)] = self.mean[~known] + centred @ slopes
            spread[gaps] += weights[rows].sum() * (self.covariance[gaps] - across.T @ slopes)
        return weights, filled, spread


def _probits(rates: Floats) -> Floats:
    return ndtri(rates.clip(_EDGE, 1 - _EDGE))


def _by_gaps(probits: Floats) -> list[tuple[Flags, Flags]]:
    """Each set of players that are known together, and the profiles in which just those are."""
    patterns, which = np.unique(np.isfinite(probits), axis=0, return_inverse=True)
    return [(known, which.ravel() == number) for number, known in enumerate(patterns)]
