"""A curve of ε-equilibria that leads from any rates to an exact equilibrium.

Each player minimises its regret plus ε times the cross-entropy of its rate x from its starting rate m:

    Δ_i(x) + ε·((1 − m_i)/(1 − x_i) − m_i/x_i) = 0

Any solution leaves every regret below ε. For a huge ε the only one is m, and a curve of solutions runs from
there to an exact equilibrium. Descending on the regrets themselves stalls at local minima, which that curve
passes by letting ε rise for a while. A point on it is each free player's log-odds, followed by log ε.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pie_dist.arrays import Flags, Floats
from pie_dist.games.ids.game import RiskGame

_FIRST_EPSILON = 1e3
_MAX_STEPS = 10_000
_MAX_WORK = 25_000_000  # Steps × players², which gives up within seconds on a large game.
_LONGEST_STEP, _SHORTEST_STEP = 0.5, 1e-9
_CORRECTIONS = 4
_STRAIGHTNESS = 0.95  # The least cosine between successive directions. A sharper turn may be another curve.


@dataclass(frozen=True, eq=False)
class Curve:
    """Only the `free` players move, and their rates in `start` lie strictly between 0 and 1."""

    game: RiskGame
    start: Floats
    free: Flags

    def follow(self) -> Iterator[Floats]:
        """Profiles along the curve, by steps on its tangent and Newton's corrections across it."""
        anchor = self.start[self.free]
        point = np.append(np.log(anchor / (1 - anchor)), np.log(_FIRST_EPSILON))
        tangent, length = -np.eye(len(point))[-1], _LONGEST_STEP
        for _ in range(min(_MAX_STEPS, _MAX_WORK // len(point) ** 2)):
            found = self._corrected(point + length * tangent, tangent, length)
            if found is not None and found[1] @ tangent > _STRAIGHTNESS:
                (point, tangent), length = found, min(1.5 * length, _LONGEST_STEP)
                yield self._rates(point)
            elif (length := length / 2) < _SHORTEST_STEP:
                return

    def equations(self, point: Floats) -> tuple[Floats, Floats]:
        """Each free player's condition, and (free players, coordinates) its derivatives."""
        game, free, rates = self.game, self.free, self._rates(point)
        factors = 1 - (1 - rates)[:, None] * game.transfer
        safety, odds, epsilon = factors.prod(axis=0), np.exp(point[:-1]), np.exp(point[-1])
        upward, downward = (1 - self.start[free]) * odds, self.start[free] / odds
        pull = epsilon * (upward - downward + 1 - 2 * self.start[free])
        by_rate = -(game.transfer / np.maximum(factors, 1e-300) * game.slope * safety)[np.ix_(free, free)].T
        by_log_odds = by_rate * odds / (1 + odds) ** 2 + np.diag(epsilon * (upward + downward))
        return (game.intercept + game.slope * (1 - safety))[free] + pull, np.column_stack([by_log_odds, pull])

    def _corrected(self, point: Floats, tangent: Floats, length: float) -> tuple[Floats, Floats] | None:
        """The point of the curve beside `point` and the tangent there, if Newton's method finds it."""
        for _ in range(_CORRECTIONS):
            values, derivatives = self.equations(point)
            wanted = np.zeros((len(point), 2))
            wanted[:-1, 0], wanted[-1, 1] = -values, 1
            correction, onward = np.linalg.solve(np.vstack([derivatives, tangent]), wanted).T
            if not (size := np.linalg.norm(correction)) < length / 3:
                break
            point = point + correction
            if size < 1e-4 * length:
                return point, onward / np.linalg.norm(onward)
        return None

    def _rates(self, point: Floats) -> Floats:
        rates = self.start.copy()
        rates[self.free] = 1 / (1 + np.exp(-point[:-1]))
        return rates
