"""Cheap first looks at the rates: which profiles seem to be equilibria, and who might be whose parent."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, gammaln, logit

from pie_dist.arrays import Floats, Ints

_MAX_PROFILES = 2000
_DEGREES_OF_FREEDOM = 8
_ITERATIONS = 8
_MAX_LOG_ODDS = 6.0
_SOFTNESS = 0.3


@dataclass(frozen=True, eq=False)
class Screen:
    """A sample of the profiles, as a Student's t cloud amid uniform noise.

    Attributes:
        log_odds: (profiles,), that each profile belongs to the cloud.
        centred: (players, profiles), the rates less their means, and 0 for a gap.
        covariance: (players, players), of the cloud.
    """

    columns: Floats
    log_odds: Floats
    centred: Floats
    covariance: Floats

    @classmethod
    def of(cls, columns: Floats) -> Self:
        columns = columns.take(spread(np.arange(columns.shape[1]), _MAX_PROFILES), axis=1)
        known, (n, n_profiles) = np.isfinite(columns), columns.shape
        weights, log_odds, nu = np.ones(n_profiles), np.full(n_profiles, 2.0), _DEGREES_OF_FREEDOM
        for _ in range(_ITERATIONS):
            mean = np.where(known, columns, 0) @ weights / (known @ weights + 1e-9)
            centred = np.where(known, columns - mean[:, None], 0)
            covariance = (centred * weights) @ centred.T / weights.sum()
            covariance += np.diag(np.diag(covariance) * 0.1 * n / n_profiles + 1e-8)
            precision = np.linalg.inv(covariance)
            distances = np.einsum("it,it->t", precision @ centred, centred)
            density = gammaln((nu + n) / 2) - gammaln(nu / 2) - n / 2 * np.log(nu * np.pi)
            density -= np.linalg.slogdet(covariance)[1] / 2 + (nu + n) / 2 * np.log1p(distances / nu)
            # A gap was put at the mean, and must not count as a close fit to it.
            density += np.log(2 * np.pi / np.diag(precision)) / 2 @ ~known
            log_odds = logit(np.clip(expit(log_odds).mean(), 0.5, 0.99)) + density
            # Where no cloud stands out, its denser half must still be looked at.
            log_odds += max(1 - np.median(log_odds), 0)
            weights = expit(log_odds) * (nu + n) / (nu + distances)
        return cls(columns, log_odds.clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS), centred, covariance)

    @cached_property
    def partners(self) -> Floats:
        """(players, players): minus the partial correlations. Two parents of one child offset each other."""
        precision = np.linalg.inv(self.covariance)
        scale = np.sqrt(np.diag(precision))
        return precision / np.outer(scale, scale) - np.eye(len(scale))

    def slopes(self, player: int) -> Floats:
        """(players,): the `w`, of either sign, of the linear Δ/ε that `linear_loss` prefers."""
        others = np.arange(len(self.columns)) != player
        used = (self.log_odds > 0) & np.isfinite(self.columns[player])
        slopes = np.zeros(len(others))
        if used.any():
            whitening = np.linalg.inv(np.linalg.cholesky(self.covariance[np.ix_(others, others)]))
            data = (self.columns[player, used], -self.centred[np.ix_(others, used)], whitening)
            found = minimize(
                linear_loss, slopes, args=data, jac=True, method="L-BFGS-B", options={"maxfun": 25}
            )
            slopes[others] = found.x[1:] @ whitening
        return slopes


def linear_loss(point: Floats, rate: Floats, risks: Floats, whitening: Floats) -> tuple[float, Floats]:
    """A convex loss that rewards a Δ/ε which leans the way the rate does, until the regret nears ε."""
    gap = point[0] + point[1:] @ whitening @ risks
    lever, lean = rate - (gap < 0), 1 - 2 * rate
    excess = np.maximum((lever * gap - 1) / _SOFTNESS + 1, 0)
    by_gap = (excess * lever / _SOFTNESS - lean) / len(rate)
    return float(np.mean(excess**2 / 2 - lean * gap)), np.append(by_gap.sum(), whitening @ (risks @ by_gap))


def spread(indices: Ints, most: int) -> Ints:
    """At most `most` of `indices`, evenly spaced."""
    return indices[np.linspace(0, len(indices) - 1, min(len(indices), most), dtype=int)]
