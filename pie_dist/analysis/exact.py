"""The payoffs under which every move was a best response.

For a player who never errs, the data bound the payoffs to a set and say nothing of where in it they lie.
A refit on resampled steps lands in much the same spot each time, so a bootstrap would be too sure.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import takewhile

import numpy as np
from scipy.optimize import minimize_scalar

from pie_dist.arrays import Flags, Floats
from pie_dist.errors import Inapplicable
from pie_dist.games.states.base import States
from pie_dist.games.states.discounted import Discounted
from pie_dist.learners.cbs import CBS
from pie_dist.learners.logit import Logit
from pie_dist.scoring.statistics import log_likelihood

# The set that the first rows give holds the true set, so intervals from it are safe.
_MAX_ROWS = 5000
_ALPHA_REACH = 0.15
_ALPHA_OFFSETS = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4)


def share_ranked_rightly(payoffs: Floats, choices: Flags) -> float:
    """The share of steps on which each action taken pays more than each action not taken."""
    worst_taken = np.where(choices, payoffs, np.inf).min(axis=1)
    lead = worst_taken - np.where(choices, -np.inf, payoffs).max(axis=1)
    # A step with all actions or none ranks nothing.
    return float((lead[np.isfinite(lead)] > 0).sum() / max(np.isfinite(lead).sum(), 1))


def consistent_payoffs(rows: States, alpha: float, seed: int) -> list[Floats]:
    """Samples of the set, as (draws, actions played, features), for discounts near `alpha` that have one."""
    choices = rows.choices[:, rows.choices.any(axis=0)]
    if not choices[:_MAX_ROWS].any(axis=0).all():
        return []
    choices = choices[:_MAX_ROWS]

    def states_at(discount: float) -> Floats:
        state = replace(rows.state, alpha=discount) if isinstance(rows.state, Discounted) else rows.state
        return state.of(rows.history, rows.player, only=rows.steps[:_MAX_ROWS]).X

    @cache
    def misfit(discount: float) -> float:
        """0 if some payoffs rank every step rightly, or else the loss of an all but unpenalised logit."""
        X = states_at(discount)
        model = Logit(C=1e9, lapse=0).fit(X, choices)
        if share_ranked_rightly(model.payoffs(X), choices) == 1:
            return 0.0
        return -log_likelihood(model.predict_proba(X), choices, model.simultaneous_)

    samples = []
    discounts = _discounts(misfit, alpha) if isinstance(rows.state, Discounted) else [alpha]
    for discount in (each for each in discounts if misfit(each) == 0 or len(discounts) > 1):
        with suppress(Inapplicable):
            model = CBS(epsilon=1.0, random_state=seed).fit(states_at(discount), choices)
            if model.status_ != "degenerate":
                samples.append(model.samples_.reshape(-1, *model.coef_.shape))
    return samples


def _discounts(misfit: Callable[[float], float], alpha: float) -> list[float]:
    """The ends and the middle of the range of discounts without misfit, if there is one near `alpha`."""
    if misfit(alpha) > 0:
        bounds = max(alpha - _ALPHA_REACH, 0), min(alpha + _ALPHA_REACH, 1)
        alpha = float(minimize_scalar(misfit, bounds=bounds, options={"xatol": 1e-4}).x)
        if misfit(alpha) > 0:
            return []
    ends = []
    for sign in (-1, 1):
        further = (float(np.clip(alpha + sign * offset, 0, 1)) for offset in _ALPHA_OFFSETS)
        ends.append([alpha, *takewhile(lambda each: misfit(each) == 0, further)][-1])
    return sorted({ends[0], sum(ends) / 2, ends[1]})
