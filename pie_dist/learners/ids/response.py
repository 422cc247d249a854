"""One player's Δ/ε as a function of its parents' rates, and how to fit it.

Data come as `columns`: (players, profiles), NaN for a gap. `likelihood` defines `theta`.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from pie_dist.arrays import Flags, Floats, Ints
from pie_dist.games.ids.game import RiskGame, regret
from pie_dist.learners.ids.likelihood import USUAL_BEND, bend, descend

Reach = tuple[Floats, Floats]
"""How far up, and how far down, a rate could move in each profile."""

MIN_PROFILES = 10
_WEAKEST = 0.5  # A parent that moves Δ by less than this many ε is lost in the softness of the edge.
_PRICE = 0.5  # Times log(profiles), as in the Bayesian information criterion.


@dataclass(frozen=True, eq=False)
class Response:
    """`sign` is +1 where risk deters investment and −1 where it prompts it. Δ/ε is `sign`·d."""

    player: int
    sign: int
    parents: Ints
    theta: Floats

    @classmethod
    def indifferent(cls, player: int) -> Self:
        return cls(player, 1, np.zeros(0, dtype=np.intp), np.array([0.0, USUAL_BEND]))

    @property
    def weights(self) -> Floats:
        return self.theta[2:]

    @property
    def members(self) -> Ints:
        """The players whose rates the regret depends on, the player first."""
        return np.append(self.player, self.parents)

    def observed(self, columns: Floats) -> Flags:
        return np.asarray(np.isfinite(columns[self.members]).all(axis=0))

    def gaps(self, columns: Floats) -> tuple[Floats, Floats]:
        """Δ/ε, and (parents, profiles) its derivative in each parent's rate."""
        kappa, weights = bend(self.theta)[0], self.weights[:, None]
        factors = 1 - kappa * weights * (0.5 - columns[self.parents])
        product = factors.prod(axis=0)
        return self.sign * (self.theta[0] + (1 - product) / kappa), -self.sign * weights * product / factors

    def regrets(self, columns: Floats) -> Floats:
        """In units of ε."""
        return regret(columns[self.player], self.gaps(columns)[0])

    def scaled(self, factor: float) -> Self:
        theta = self.theta * factor
        theta[1] = self.theta[1]
        return replace(self, theta=theta)

    def keeping(self, kept: Flags, columns: Floats) -> Self:
        """With only the `kept` parents, and the others at their means."""
        theta = self.theta[np.append([True, True], kept)]
        below_half = np.nan_to_num(0.5 - columns[self.members]).mean(axis=1)
        theta[0] += self.weights[~kept] @ below_half[1:][~kept]
        if not kept.any():
            theta[0] = np.copysign(1.5, self.sign * below_half[0])  # The loss is flat between −1 and 1.
        if kept.sum() < 2:
            theta[1] = USUAL_BEND
        return replace(self, parents=self.parents[kept], theta=theta)

    def joined_by(self, other: int) -> Self:
        """With a further parent, as yet of little weight."""
        theta = np.append(self.theta, 0.05 * self.weights.max(initial=1))
        return replace(self, parents=np.append(self.parents, other), theta=theta)

    def coefficients(self) -> tuple[float, float, Floats]:
        """The intercept and slope of Δ/ε in the risk, and each parent's q."""
        if not len(self.parents):
            return self.sign * self.theta[0], 0.0, np.zeros(0)
        kappa = bend(self.theta)[0]
        transfer = kappa * self.weights / (1 + kappa * self.weights / 2)
        slope = 1 / (kappa * np.prod(1 - transfer / 2))
        return self.sign * (self.theta[0] + 1 / kappa - slope), self.sign * slope, transfer


def as_game(responses: Sequence[Response], epsilon: float) -> RiskGame:
    n = len(responses)
    intercept, slope, transfer = np.zeros(n), np.zeros(n), np.zeros((n, n))
    for i, response in enumerate(responses):
        intercept[i], slope[i], transfer[response.parents, i] = response.coefficients()
    return RiskGame(epsilon * intercept, epsilon * slope, transfer, epsilon)


@dataclass(frozen=True)
class Limits:
    """The L1 weight on each `w`, and its bound."""

    penalty: float
    steepest: float


@dataclass(frozen=True, eq=False)
class Fit:
    """`gain` is what the response adds to a profile's log pseudo-likelihood, net of its parents' price."""

    response: Response
    gain: float


@dataclass(frozen=True, eq=False)
class Evidence:
    """What one player's responses are fitted to.

    Attributes:
        log_odds: (profiles,), that each profile is an equilibrium.
        window: the farthest that any rate may move.
        reaches: for each player, how far the others' regrets let its rate move.
    """

    columns: Floats
    log_odds: Floats
    limits: Limits
    window: float
    reaches: Callable[[int], Iterable[Reach]] = lambda _: ()
    _known_reach: dict[int, Reach] = field(default_factory=dict)

    def fit(self, start: Response, softness: float, evaluations: int = 40) -> Fit:
        """Descend from `start`, on the profiles that hold its members' rates."""
        rates = self.columns[start.members]
        up, down = (np.array(side) for side in zip(*map(self._reach, start.members), strict=True))
        data, known = (rates, up, down, self.log_odds), np.isfinite(rates.sum(axis=0))
        rates, up, down, log_odds = data if known.all() else (each.compress(known, axis=-1) for each in data)
        if len(log_odds) < MIN_PROFILES:
            return Fit(start, -np.inf)
        if start.sign < 0:
            # This is a response of sign +1 for the rate of abstaining, so the kernel needs no sign.
            rates[0], up[0], down[0] = 1 - rates[0], down[0].copy(), up[0].copy()
        theta = start.theta.copy()
        # A window shrinks every gain, so the charges against them shrink too.
        discount = np.sqrt(self.window)
        penalty = discount * self.limits.penalty
        loss = descend(
            theta, (rates, up, down, log_odds), softness, penalty, self.limits.steepest, evaluations
        )
        price = discount * _PRICE * np.log(len(log_odds)) / len(log_odds) * (len(start.parents) + 0.5)
        unconstrained = self._unconstrained[known].mean()
        return Fit(replace(start, theta=theta), -loss - unconstrained - price)

    def pruned(self, start: Response, softness: float) -> Fit:
        """Fit, and drop parents while the weakest is not worth its price."""
        best = self.fit(start, softness)
        while len(best.response.parents):
            response = best.response
            kept = response.weights >= _WEAKEST
            is_trial = bool(kept.all())
            kept[np.argmin(response.weights)] = False
            simpler = self.fit(response.keeping(kept, self.columns), softness)
            if is_trial and simpler.gain < best.gain:
                break
            best = simpler
        return best

    @cached_property
    def _unconstrained(self) -> Floats:
        return np.logaddexp(0, -self.log_odds)

    def _reach(self, player: int) -> Reach:
        if player not in self._known_reach:
            rate = self.columns[player]
            up, down = np.minimum(1 - rate, self.window), np.minimum(rate, self.window)
            for other_up, other_down in self.reaches(player):
                up, down = np.minimum(up, other_up), np.minimum(down, other_down)
            self._known_reach[player] = up, down
        return self._known_reach[player]
