"""Scores of learned payoffs. Each is NaN where it is undefined, and never 0 in its place.

`payoffs` and `choices` are (steps, actions). Payoff vectors and tables are (actions, coordinates).
"""

import numpy as np

from pie_dist.arrays import Flags, Floats


def pcc(true: Floats, learned: Floats) -> float:
    """Pearson correlation of the flattened payoffs."""
    return _correlation(true - true.mean(), learned - learned.mean(), true, learned)


def pcc_identified(true: Floats, learned: Floats) -> float:
    """`pcc` without each coordinate's mean over actions, which no choice can reveal."""
    return _correlation(true - true.mean(axis=0), learned - learned.mean(axis=0), true, learned)


def cosine(first: Floats, second: Floats) -> float:
    return _correlation(first, second, first, second)


def _correlation(first: Floats, second: Floats, first_whole: Floats, second_whole: Floats) -> float:
    norms = np.linalg.norm(first), np.linalg.norm(second)
    # Centring a constant leaves rounding errors, which would correlate with anything.
    if not (
        norms[0] > 1e-10 * np.linalg.norm(first_whole) and norms[1] > 1e-10 * np.linalg.norm(second_whole)
    ):
        return np.nan
    return float(np.clip(np.vdot(first, second) / (norms[0] * norms[1]), -1, 1))


def nscc(payoffs: Floats, choices: Flags) -> float:
    """The mean over steps of 2·AUC − 1 within the step, which is PIE's normalised Spearman correlation.

    Ties count half. Steps on which all actions or none were taken are left out.
    """
    from pie_dist.scoring.counting import mean_lead

    return mean_lead(payoffs, choices)


def accuracy(payoffs: Floats, choices: Flags) -> float:
    """The share of steps on which the best-paying action was the one taken. Ties share the credit."""
    by_action = np.ascontiguousarray(payoffs.T)
    best = by_action == by_action.max(axis=0)
    return float(np.mean((best & choices.T).sum(axis=0) / best.sum(axis=0)))


def auc(payoffs: Floats, choices: Flags) -> float:
    """The mean over actions of how well an action's payoff separates the steps on which it was taken."""
    areas = [
        area_under_roc(scores, taken)
        for scores, taken in zip(payoffs.T.copy(), choices.T.copy(), strict=True)
    ]
    defined = [area for area in areas if not np.isnan(area)]
    return sum(defined) / len(defined) if defined else np.nan


def area_under_roc(scores: Floats, positive: Flags) -> float:
    """The chance that a positive outscores a negative, ties counting half."""
    from pie_dist.scoring.counting import pairs_won

    positives, negatives = np.sort(scores[positive]), np.sort(scores[~positive])
    if not (len(positives) and len(negatives)):
        return np.nan
    return pairs_won(positives, negatives) / (len(positives) * len(negatives))


def edge_metrics(true: Floats, learned: Floats, strength: Floats) -> dict[str, float]:
    """How well (players, players) transfer probabilities, ranked by `strength`, find the true network."""
    pairs = ~np.eye(len(true), dtype=bool)
    real, found = true[pairs] > 0, learned[pairs] > 0
    return {
        "edge_auc": area_under_roc(strength[pairs], real),
        "edge_precision": float(real[found].mean()) if found.any() else np.nan,
        "edge_recall": float(found[real].mean()) if real.any() else np.nan,
        "transfer_error": float(np.abs(true - learned)[true > 0].mean()) if real.any() else np.nan,
    }


def log_likelihood(chances: Floats, choices: Flags, simultaneous: bool) -> float:
    """The mean log-probability of a step's choice.

    No event counts as rarer than 1e-6, or one action unseen in training would sink every model alike.
    """
    events = np.where(choices, chances, 1 - chances) if simultaneous else chances[choices]
    return float(np.log(np.maximum(events, 1e-6)).sum() / len(choices))
