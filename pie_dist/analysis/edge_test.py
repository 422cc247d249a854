"""Whether the edges of a fitted game show more than a shared trend, a tie between two rates and chance would.

A game fitted to any rates has edges, if only to hold each player near its mean. Each null below says that part
of some rates could be swapped between like profiles at no cost to the target's regret. A true edge shows itself
because the swapped profiles are no longer ε-equilibria, and it must beat all three:

- The source follows time and the other players' level, and is otherwise its own.
- The source is tied to another parent, and the target ignores them both. A player who mixes holds its parents'
  risk nearly still, so any two rates that offset each other fit as the parents of any bystander.
- The target is tied to one source by a straight line, which has no direction.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import pdtr
from scipy.stats import false_discovery_control

from pie_dist.analysis.trends import MIN_PROFILES, smooth_paths, trend
from pie_dist.arrays import Flags, Floats, Ints
from pie_dist.games.ids.game import RiskGame, regret

LEVEL = 0.05
_NEIGHBOURS = 10
_TOLERANCE = 0.02
"""The share of profiles that swapping a source may spoil under the null, since no trend is measured exactly."""
_CLOSE = 0.5
"""A tie is close if its line leaves less than this share of the variance."""
_TRIMMINGS = 4
_STRAY = 4.5
"""In median distances from a fitted path, which makes three standard deviations of normal noise."""


def edge_p_values(game: RiskGame, rates: Floats) -> Floats:
    """(players, players): a p-value for each edge, and 1 elsewhere. `rates` are distinct and in time order.

    The game was chosen on these data, so the p-values allow for the choices that could have led to it: those
    about a source by Bonferroni's method, and those about a target by Benjamini and Hochberg's. `LEVEL` then
    bounds the false discovery rate.
    """
    n = game.n_players
    broken = game.regrets(rates) > game.epsilon
    n_broken = broken.sum(axis=1)
    sources = np.flatnonzero(game.transfer.any(axis=1)).tolist()
    trends = {source: trend(rates, source, n_broken == 0) for source in sources}
    about_source, about_target = np.ones((n, n)), np.zeros((n, n))
    for target, parents in enumerate(game.parents):
        # A profile that is off equilibrium for others is erratic in every rate at once, which is no transfer.
        usable = (n_broken == broken[:, target]) & np.isfinite(rates[:, [target, *parents]]).all(axis=1)
        if usable.sum() < MIN_PROFILES or not len(parents):
            continue
        swaps = _Swaps(game, target, rates[usable], smooth_paths(usable)[usable])
        n_choices = n * math.comb(n - 1, len(parents))
        for source in parents:
            about_source[source, target] = swaps.of_source(source, trends[source][usable]) * n_choices
        if len(passed := parents[about_source[parents, target] < LEVEL]):
            own = swaps.of_target(passed)
            for source in passed:
                about_target[source, target] = max(own, swaps.of_source_with_partner(source))
    # Any player could have been made the target of each source that passed.
    candidates = about_source < LEVEL
    about_target[candidates] = n * false_discovery_control(about_target[candidates])
    return np.maximum(about_source, about_target).clip(max=1)


@dataclass(frozen=True, eq=False)
class _Swaps:
    """The chance under each null that `target` has as few regrets above ε as it does.

    Attributes:
        rates: (profiles, players), without gaps for the target or its parents.
        smooth: (profiles, paths), the smooth paths in time.
    """

    game: RiskGame
    target: int
    rates: Floats
    smooth: Floats

    def of_source(self, source: int, expected: Floats) -> float:
        departures = self.rates[:, source] - expected
        # The allowance is doubled here, where the search among all sets of parents has had its way.
        allowance = 2 * self._n_parameters
        return self._chance([source], departures[:, None], expected, allowance, _TOLERANCE)

    def of_target(self, sources: Ints) -> float:
        """The target follows time, and perhaps one of `sources` in a straight line, and is otherwise its own."""
        alone = self._departures(self.target, [])
        lines = [self._departures(self.target, [each]) for each in sources]
        if len(lines) > 1:
            # A game ties most players loosely to their parents, so a loose line is no rival to several edges.
            lines = [each for each in lines if np.median(each**2) < _CLOSE * np.median(alone**2)]
        path = self.rates[:, self.target] - alone
        return max(
            self._chance([self.target], each[:, None], path, self._n_parameters) for each in [alone, *lines]
        )

    def of_source_with_partner(self, source: int) -> float:
        """The source is swapped together with the parent that offsets it most, which keeps their tie."""
        others = [each for each in self.game.parents[self.target] if each != source]
        if len(others) < 2:
            return 0.0  # To swap all the parents together is to swap the target.
        own, *theirs = (self._departures(each, []) for each in [source, *others])
        partner = int(np.argmin([own @ each / (np.linalg.norm(each) or 1) for each in theirs]))
        departures = np.column_stack([own, theirs[partner]])
        return self._chance(
            [source, others[partner]], departures, self.rates[:, source] - own, self._n_parameters
        )

    @property
    def _n_parameters(self) -> int:
        return len(self.game.parents[self.target]) + 1

    def _departures(self, player: int, tied_to: list[int]) -> Floats:
        """From least squares on time and `tied_to`, without the stray profiles that would flatten a tie."""
        rate, predictors = self.rates[:, player], np.column_stack([self.smooth, self.rates[:, tied_to]])
        near: Flags = np.ones(len(rate), dtype=bool)
        for _ in range(_TRIMMINGS if tied_to else 1):
            departures = rate - predictors @ np.linalg.lstsq(predictors[near], rate[near])[0]
            near = np.abs(departures) <= _STRAY * np.median(np.abs(departures))
        return departures

    def _chance(
        self, players: list[int], departures: Floats, likeness: Floats, dodged: int, tolerance: float = 0
    ) -> float:
        """Profiles that are neighbours in `likeness` swap the (profiles, `players`) `departures`.

        A fitted boundary can dodge about a profile for each parameter, so `dodged` more count as broken.
        """
        order = np.argsort(likeness, kind="stable")
        swapped, departures = self.rates[order], departures[order]
        rest = swapped[:, players] - departures
        block, place = np.divmod(np.arange(len(order)), _NEIGHBOURS)
        size, counts = np.bincount(block)[block], []
        for turn in range(1, _NEIGHBOURS):
            swapped[:, players] = (rest + departures[block * _NEIGHBOURS + (place + turn) % size]).clip(0, 1)
            counts.append(self._n_broken(swapped))
        observed = self._n_broken(self.rates) + dodged
        return float(pdtr(observed, max(np.mean(counts) - tolerance * len(order), 0)))

    def _n_broken(self, rates: Floats) -> int:
        game, target = self.game, self.target
        gaps = game.intercept[target] + game.slope[target] * game.risk(rates, target)
        return int((regret(rates[:, target], gaps) > game.epsilon).sum())
