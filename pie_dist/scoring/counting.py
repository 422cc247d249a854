"""The compiled loops of the rank statistics."""

import numpy as np

from pie_dist.arrays import Flags, Floats, kernel


@kernel
def mean_lead(payoffs: Floats, choices: Flags) -> float:
    n_steps, n_actions = payoffs.shape
    total, counted = 0.0, 0
    for t in range(n_steps):
        lead, pairs = 0, 0
        for a in range(n_actions):
            if choices[t, a]:
                for b in range(n_actions):
                    if not choices[t, b]:
                        lead += int(payoffs[t, a] > payoffs[t, b]) - int(payoffs[t, a] < payoffs[t, b])
                        pairs += 1
        if pairs:
            total += lead / pairs
            counted += 1
    return total / counted if counted else np.nan


@kernel
def pairs_won(positives: Floats, negatives: Floats) -> float:
    """One pass over two sorted arrays."""
    won, below, not_above = 0, 0, 0
    for score in positives:
        while below < len(negatives) and negatives[below] < score:
            below += 1
        while not_above < len(negatives) and negatives[not_above] <= score:
            not_above += 1
        won += below + not_above
    return won / 2
