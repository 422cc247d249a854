"""Rates with no transfer between players, in the shapes that tempt a learner to find one."""

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit

from pie_dist.arrays import Floats

NULLS = ("none", "trend", "shocks", "seasons", "wandering", "persistent", "outliers")
BYSTANDERS = ("noise", "persistent", "trend", "shocks", "outliers")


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


def tied_rates(
    direction: int, n_profiles: int, bystanders: str, n_bystanders: int, rng: np.random.Generator
) -> Floats:
    """The second player rises (`direction` 1) or falls (−1) with the first, and the rest ignore them both.

    `bystanders` is one of `BYSTANDERS`. With `trend` and `shocks`, the tied pair shares those too.
    """
    shape = (n_profiles, 2 + n_bystanders)
    draws = rng.uniform(-1, 1, shape) * rng.uniform(0.1, 0.25, shape[1])
    draws[:, 1] = rng.normal(0, rng.uniform(0.005, 0.04), n_profiles)
    loading = rng.uniform(0.5, 1.5, shape[1])
    if bystanders == "persistent":
        draws = lfilter([0.4], [1, -0.9], draws, axis=0)
    draws[:, 1] += direction * rng.uniform(0.6, 1) * draws[:, 0]
    rates = rng.uniform(0.4, 0.6, shape[1]) + draws
    if bystanders == "trend":
        rates += loading * np.linspace(-0.05, 0.05, n_profiles)[:, None]
    if bystanders == "shocks":
        rates += loading * rng.normal(0, 0.02, (n_profiles, 1))
    if bystanders == "outliers":
        rates = np.where(rng.random((n_profiles, 1)) < 0.1, rng.random(shape), rates)
    return rates.clip(0, 1)
