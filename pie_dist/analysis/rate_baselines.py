"""Whether a game predicts held-out profiles better than descriptions of the rates that have no game in them.

A baseline is a normal cloud of the rates' probits, Φ⁻¹(rate). Like the game it is mixed with uniform rates,
whose probits are standard normal, so that neither is ruined by a few erratic profiles.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit, ndtri, stdtrit

from pie_dist.analysis.edge_test import LEVEL
from pie_dist.arrays import Floats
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
            log_odds, filled, unseen = cloud._judge(probits)
            weights = expit(log_odds).clip(1e-12)
            mean = np.average(filled, axis=0, weights=weights)
            scatter = ((filled - mean).T * weights) @ (filled - mean) + unseen
            own = np.diag(np.diag(scatter) / weights.sum() + _EDGE**2)
            # One more profile of independent players, or as many as it takes to outnumber the players.
            prior = max(1, 2 * n - weights.sum())
            covariance = (scatter + prior * own) / (weights.sum() + prior) if correlated else own
            cloud = cls(mean, covariance, (weights.sum() + 0.5) / (len(rates) + 1))
        return cloud

    def log_densities(self, rates: Floats) -> Floats:
        """(profiles,), of the rates that are known. Uniform rates score 0."""
        return np.log1p(-self.weight) + np.logaddexp(0, self._judge(_probits(rates))[0])

    def _judge(self, probits: Floats) -> tuple[Floats, Floats, Floats]:
        """The log odds that each profile belongs to the cloud, and what the cloud expects of the gaps.

        That is the probits with the gaps at their expected values, and the scatter that this leaves out.
        """
        precision, centred = np.linalg.inv(self.covariance), np.nan_to_num(probits - self.mean)
        prior = logit(self.weight) - np.linalg.slogdet(self.covariance)[1] / 2
        log_odds, unseen = prior + np.nansum(probits**2, axis=1) / 2, np.zeros_like(precision)
        patterns, which = np.unique(np.isnan(probits), axis=0, return_inverse=True)
        for number, gaps in enumerate(patterns):
            rows, block = which.ravel() == number, np.ix_(gaps, gaps)
            doubt = np.linalg.inv(precision[block])
            centred[np.ix_(rows, gaps)] = -centred[rows] @ precision[:, gaps] @ doubt
            distances = (centred[rows] @ precision * centred[rows]).sum(axis=1)
            log_odds[rows] += (np.linalg.slogdet(doubt)[1] - distances) / 2
            unseen[block] += expit(log_odds[rows]).sum() * doubt
        return log_odds, self.mean + centred, unseen


def _probits(rates: Floats) -> Floats:
    return ndtri(rates.clip(_EDGE, 1 - _EDGE))
