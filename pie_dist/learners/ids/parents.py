"""The first stage: each player's likely parents, found without the other players' fits.

The equilibria end at a hard edge, where some player's regret reaches ε. A wrong response can also enclose the
data, by borrowing the band in which another player holds its parents, but the data thin out before they meet
its edge. So rates may move only within a small window here, which credits a response for the profiles at its
edge and not for the empty space beyond.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from pie_dist.arrays import Floats, Ints
from pie_dist.learners.ids.likelihood import USUAL_BEND
from pie_dist.learners.ids.response import Evidence, Fit, Limits, Response
from pie_dist.learners.ids.screening import Screen, spread

WINDOW = 0.1
SOFTNESS = 0.1
_FIRST_SOFTNESS = 0.3
_FIRST_PROFILES = 400
_CANDIDATES = 6
_PARTNERS = 3
_SHORTLIST = 6


@dataclass(frozen=True, eq=False)
class Proposal:
    """A player's best few responses, and (players,) how much each player looks like a parent."""

    responses: list[Response]
    association: Floats


def propose(screen: Screen, player: int, limits: Limits) -> Proposal:
    """Try many starts briefly on a few profiles, and the best of them on all that were screened."""
    columns, slopes = screen.columns, screen.slopes(player)
    few = spread(np.flatnonzero(screen.log_odds > 0), _FIRST_PROFILES)
    sample = columns.take(few, axis=1), screen.log_odds[few], limits
    wide, narrow = Evidence(*sample, 1.0), Evidence(*sample, WINDOW)
    starts = [_start(wide.columns, player, *choice) for choice in _choices(screen, player, slopes)]
    fits = [narrow.fit(wide.fit(start, _FIRST_SOFTNESS, 12).response, SOFTNESS, 12) for start in starts]
    whole = Evidence(columns, screen.log_odds, limits, WINDOW)
    fits = [whole.pruned(fit.response, SOFTNESS) for fit in _best(fits)]
    association = np.abs(slopes) * np.sqrt(np.diag(screen.covariance))
    return Proposal([fit.response for fit in _best(fits)], association)


def likeliest(merit: Floats, count: int, *excluded: int) -> Ints:
    order = np.argsort(-merit, kind="stable")[: count + len(excluded)]
    return order[[each not in excluded for each in order.tolist()]][:count]


def _choices(screen: Screen, player: int, slopes: Floats) -> list[tuple[int, Ints, Floats]]:
    """Signs, parents and their relative weights: all the candidates at once, each alone, and likely pairs."""
    merit, partners = slopes * np.sqrt(np.diag(screen.covariance)), screen.partners
    offsetting = {
        frozenset((one, other))
        for one in likeliest(np.abs(merit), _CANDIDATES + 2, player)
        for other in likeliest(partners[one], _PARTNERS, player, one)
    }
    choices = []
    for sign in (1, -1):
        parents = likeliest(sign * merit, _CANDIDATES, player)
        choices.append((sign, parents, (sign * slopes[parents]).clip(0) + 0.1 * np.abs(slopes).max() + 1e-6))
        subsets = {frozenset(subset) for size in (1, 2) for subset in combinations(parents, size)}
        choices += [
            (sign, np.array(each), np.ones(len(each))) for each in sorted(map(sorted, offsetting | subsets))
        ]
    return choices


def _start(columns: Floats, player: int, sign: int, parents: Ints, direction: Floats) -> Response:
    """Steep enough that Δ/ε varies by more than the ±1 within which the loss is flat."""
    risk, rate = direction @ (0.5 - columns[parents]), columns[player]
    known = np.isfinite(risk + rate)
    if not known.any():
        return Response.indifferent(player)
    risk, rate = risk[known], rate[known]
    scale = 2 / max(risk.std(), 1e-3)
    intercept = 4 * sign * (0.5 - rate.mean()) - scale * risk.mean()
    return Response(player, sign, parents, np.concatenate([[intercept, USUAL_BEND], scale * direction]))


def _best(fits: list[Fit]) -> list[Fit]:
    """The best few that differ in sign or parents."""
    distinct: dict[tuple[int, frozenset[int]], Fit] = {}
    for fit in sorted(fits, key=lambda fit: -fit.gain):
        distinct.setdefault((fit.response.sign, frozenset(fit.response.parents)), fit)
    return list(distinct.values())[:_SHORTLIST]
