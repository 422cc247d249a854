"""How well Markov chains have mixed. Draws are (chains, draws, coordinates).

Both measures split each chain in half, so that they also notice a drift (Gelman and others, "Bayesian Data
Analysis", third edition, sections 11.4 and 11.5).
"""

import numpy as np

from pie_dist.arrays import Floats


def r_hat(draws: Floats) -> Floats:
    """(coordinates,): the spread of all draws over the spread within a chain, which tends to 1."""
    within, overall = _variances(_halves(draws))
    return np.sqrt(overall / within)


def effective_sample_size(draws: Floats) -> Floats:
    """(coordinates,): how many independent draws would give as good a mean; at most the number of draws."""
    halves = _halves(draws)
    n_halves, length, _ = halves.shape
    within, overall = _variances(halves)
    waves = np.fft.rfft(halves - halves.mean(axis=1, keepdims=True), 2 * length, axis=1)
    covariance = np.fft.irfft((waves.real**2 + waves.imag**2).mean(axis=0), axis=0)[:length] / length
    correlation = 1 - (within - covariance) / overall
    correlation[0] = 1.0
    # Geyer's rule: sums of neighbouring lags are positive and decreasing, and what breaks that is noise.
    pairs = correlation[: length - 1 : 2] + correlation[1::2]
    steps_per_sample = 2 * np.minimum.accumulate(pairs).clip(min=0).sum(axis=0) - 1
    return n_halves * length / steps_per_sample.clip(min=1)


def _halves(draws: Floats) -> Floats:
    length = draws.shape[1] // 2
    return np.concatenate([draws[:, :length], draws[:, -length:]])


def _variances(chains: Floats) -> tuple[Floats, Floats]:
    within = chains.var(axis=1, ddof=1).mean(axis=0)
    return within, within * (1 - 1 / chains.shape[1]) + chains.mean(axis=1).var(axis=0, ddof=1)
