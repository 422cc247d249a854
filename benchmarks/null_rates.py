"""Rates with no transfer between players, in the shapes that tempt a learner to find one."""

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit

from pie_dist.arrays import Floats

NULLS = ("none", "trend", "shocks", "seasons", "wandering", "persistent", "outliers")


def null_rates(kind: str, n_players: int, n_profiles: int, rng: np.random.Generator) -> Floats:
    shape, step = (n_profiles, n_players), np.arange(n_profiles)[:, None]
    base, loading = rng.uniform(0.3, 0.6, n_players), rng.uniform(0.5, 1.5, n_players)
    noise = rng.standard_normal(shape) * rng.uniform(0.01, 0.05, n_players)
    shocks = loading * rng.standard_normal((n_profiles, 1))
    rates = {
        "none": base + noise,
        "trend": base + noise + 0.2 * loading * step / n_profiles,
        "shocks": base + noise + 0.05 * shocks,
        "seasons": base * expit(step % 12 - rng.uniform(4, 7, n_players)) + noise / 2,
        "wandering": base + noise + 0.1 * shocks.cumsum(axis=0) / n_profiles**0.5,
        "persistent": base + lfilter([0.5], [1, -0.9], noise, axis=0),
        "outliers": np.where(rng.random((n_profiles, 1)) < 0.1, rng.random(shape), base + noise),
    }
    return rates[kind].clip(0, 1)
