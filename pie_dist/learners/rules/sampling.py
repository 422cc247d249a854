"""Draws from the posterior of a fitted rule: the one source of intervals.

Where the posterior is nearly normal, the draws come from the normal approximation at the mode. Elsewhere, as for
a player who seldom errs, they come from Markov chains that start at such draws.
"""

import math
from functools import partial

import numpy as np
from joblib import Parallel, delayed

from pie_dist.arrays import Floats
from pie_dist.learners.mixing import r_hat
from pie_dist.learners.rules.chain import Target, log_density, run_chain
from pie_dist.learners.rules.rounds import RuleFit

_DRAWS_OF_A_CHAIN = 50
_STEPS_OF_A_DRAW, _MIXED = (60, 400), 1.15
"""Chains are run again at the greater length unless their R-hat is below this."""
_MIN_STEPS_OF_A_DRAW = 20
_PROBES = 24
_NEARLY_NORMAL = 0.8
"""The spread of the log importance weights below which the approximation's own draws are kept."""
_SHARPER, _RULED_OUT = 10.0, 8.0
"""Nor are they kept unless payoffs this many times as large lose this much in log-likelihood."""
_STEP_COST_FOR_THREADS = 20_000
_MAX_GROWTH = 1.25
"""Sharpness has no upper bound in the data, so a draw's payoffs are scaled back to this multiple of the mode's."""


def posterior_draws(fit: RuleFit, count: int, rng: np.random.Generator, effort: float) -> Floats:
    """(count, parameters). `effort` bounds the multiplications that one draw may cost."""
    root = np.linalg.cholesky(fit.covariance)
    normal = rng.standard_normal((max(count, _PROBES), len(root)))
    approximate = fit.mode.z + normal @ root.T
    step_cost = fit.problem.columns.size + fit.problem.loadings.size
    if (affordable := int(effort / step_cost)) < _MIN_STEPS_OF_A_DRAW or not count:
        return approximate[:count]
    levers = fit.model.basis * fit.scales[: fit.model.n_payoffs]
    target = Target(fit.problem, fit.scales, fit.model.n_sharpened, fit.mode.lapse, fit.fits_lapse)
    if _is_nearly_normal(target, fit.mode.z, approximate[:_PROBES], normal[:_PROBES]):
        return approximate[:count]
    threads = Parallel(n_jobs=-1 if step_cost > _STEP_COST_FOR_THREADS else 1, require="sharedmem")
    for n_steps in sorted({min(each, affordable) for each in _STEPS_OF_A_DRAW}):
        generators = rng.spawn(max(math.ceil(count / _DRAWS_OF_A_CHAIN), 2))
        chain = partial(delayed(run_chain), target, fit.mode.z, root, levers, _DRAWS_OF_A_CHAIN, n_steps)
        chains = np.array(threads(map(chain, generators)))
        payoffs = chains[..., : fit.model.n_payoffs]
        sizes = np.linalg.norm(payoffs, axis=-1, keepdims=True)
        if r_hat(payoffs / sizes).max() < _MIXED:
            break
    payoffs *= np.minimum(_MAX_GROWTH * np.linalg.norm(fit.mode.z[: fit.model.n_payoffs]) / sizes, 1)
    return rng.permutation(np.concatenate(chains))[:count]


def _is_nearly_normal(target: Target, mode: Floats, draws: Floats, normal: Floats) -> bool:
    weights = [log_density(target, z, 0.0) for z in draws] + (normal**2).sum(axis=1) / 2
    sharper = mode * np.where(np.arange(len(mode)) < target.n_sharpened, _SHARPER, 1)
    lost = log_density(target, mode, 0.0) - log_density(target, sharper, math.log(_SHARPER))
    return bool(weights.std() < _NEARLY_NORMAL and lost > _RULED_OUT)
