"""The second stage: all players refitted together.

In an ε-equilibrium a rate, given all the others, is uniform on the interval that its own regret and its
children's leave open. The product of those densities is a pseudo-likelihood that needs no π. It is raised
one player at a time, while the soft edges of the constraints sharpen.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from pie_dist.arrays import Floats
from pie_dist.learners.ids.parents import SOFTNESS, WINDOW, Proposal, likeliest
from pie_dist.learners.ids.response import MIN_PROFILES, Evidence, Limits, Reach, Response

_WINDOWS = (WINDOW, 1.0)
_NEWCOMERS = 3
_REFIT_STEPS = 2
_PRIOR_LOG_ODDS = 2.0
_MAX_LOG_ODDS = 25.0
_MISFIT = 0.02  # The chance that a response is wrong, so that no one player can rule a profile out.
_CUBE_POINTS = 512
_MARGIN = 2.0


class Refit:
    """The current responses, and what each implies for every profile."""

    def __init__(self, columns: Floats, limits: Limits, rng: np.random.Generator) -> None:
        self.columns, self.limits = columns, limits
        n_players, n_profiles = columns.shape
        self.responses = [Response.indifferent(i) for i in range(n_players)]
        self._cube = rng.random((n_players, _CUBE_POINTS))
        # The log-likelihood ratio, from each player's regret, that each profile is an equilibrium.
        self._support = np.zeros((n_players, n_profiles))
        self._total_support = np.zeros(n_profiles)
        # For each rate, how far up and down each player's regret lets it move.
        self._reach: list[dict[int, Reach]] = [{} for _ in range(n_players)]

    def choose(self, proposals: Sequence[Proposal]) -> None:
        """Settle each player's sign and parents, under the L1 penalty."""
        for proposal in proposals:
            self.adopt(proposal.responses[0])
        for window in _WINDOWS:
            for player, proposal in enumerate(proposals):
                evidence = self._context(player, window, self.limits)
                starts = [self.responses[player], *proposal.responses]
                best = max((evidence.fit(start, SOFTNESS) for start in starts), key=lambda fit: fit.gain)
                newcomers = likeliest(proposal.association, _NEWCOMERS, *best.response.members)
                fits = [evidence.fit(best.response.joined_by(other), SOFTNESS, 20) for other in newcomers]
                best = max([best, *fits], key=lambda fit: fit.gain)
                self.adopt(evidence.pruned(best.response, SOFTNESS).response)

    def sharpen(self) -> list[Response]:
        """Refit without the penalty, until the edges are about as sharp as the profiles can place them."""
        sharpest = float(np.clip(1.5 / np.sqrt(self.columns.shape[1]), 0.02, SOFTNESS))
        for softness in np.geomspace(SOFTNESS, sharpest, _REFIT_STEPS + 1)[1:]:
            for player, response in enumerate(self.responses):
                evidence = self._context(player, 1.0, replace(self.limits, penalty=0.0))
                self.adopt(evidence.pruned(response, softness).response, softness)
        return [self._hardened(response) for response in self.responses]

    def adopt(self, response: Response, softness: float = SOFTNESS) -> None:
        """Make `response` its player's own, and record the limits and the support that follow from it."""
        player, rate = response.player, self.columns[response.player]
        for member in self.responses[player].members:
            self._reach[member].pop(player, None)
        self.responses[player] = response
        gap, slopes = response.gaps(self.columns)
        known = response.observed(self.columns)
        with np.errstate(divide="ignore", invalid="ignore"):
            above, below = 1 / rate - gap, 1 / (1 - rate) + gap
            ups = [1 / np.maximum(gap, 1) - rate, *np.maximum(above / slopes, -below / slopes)]
            downs = [rate - 1 + 1 / np.maximum(-gap, 1), *np.maximum(below / slopes, -above / slopes)]
        for member, up, down in zip(response.members, ups, downs, strict=True):
            self._reach[member][player] = (np.where(known, up.clip(0), 1), np.where(known, down.clip(0), 1))
        volume = np.mean(1 / np.abs(response.gaps(self._cube)[0]).clip(1))
        fit = np.exp(-(((response.regrets(self.columns) - 1).clip(0) / (2 * softness)) ** 2) / 2)
        support = np.where(known, np.log((1 - _MISFIT) * fit / volume + _MISFIT), 0.0)
        self._total_support += support - self._support[player]
        self._support[player] = support

    def _log_odds(self, player: int) -> Floats:
        """That each profile is an equilibrium, by the other players' regrets."""
        return np.minimum(_PRIOR_LOG_ODDS + self._total_support - self._support[player], _MAX_LOG_ODDS)

    def _context(self, player: int, window: float, limits: Limits) -> Evidence:
        def reaches(member: int) -> list[Reach]:
            return [reach for owner, reach in self._reach[member].items() if owner != player]

        return Evidence(self.columns, self._log_odds(player), limits, window, reaches)

    def _hardened(self, response: Response) -> Response:
        """Scale Δ so that a hard edge falls just past the last profile that is worth including."""
        known = response.observed(self.columns)
        regrets = response.regrets(self.columns)[known]
        if len(regrets) < MIN_PROFILES:
            return Response.indifferent(response.player)
        order = np.argsort(regrets)
        log_odds = (self._log_odds(response.player) + self._support[response.player].max())[known][order]
        edges = regrets[order].clip(0.5)
        # Widening the edge by a factor widens the set of equilibria by about as much.
        worth = np.cumsum(np.logaddexp(0, log_odds)) - np.cumsum(expit(log_odds)) * np.log(edges)
        # New profiles pass the outermost of T by about one part in T for each parameter.
        margin = _MARGIN * len(response.theta) * np.log1p(len(self.responses)) / len(regrets)
        return response.scaled(1 / (edges[np.argmax(worth)] * (1 + margin)))
