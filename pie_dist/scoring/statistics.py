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


def hits(payoffs: Floats, choices: Flags) -> Floats:
    """(steps,): whether the best-paying action was the one taken. Ties share the credit."""
    by_action = np.ascontiguousarray(payoffs.T)
    best = by_action == by_action.max(axis=0)
    return (best & choices.T).sum(axis=0) / best.sum(axis=0)


def true_regret(true: Floats, learned: Floats) -> float:
    """What a player loses by taking the learned best action. Both are (situations, actions)."""
    return _at_learned_best(np.nanmax(true, axis=1, keepdims=True) - true, learned)


def best_responses_right(true: Floats, learned: Floats) -> float:
    """The share of situations in which the learned best action is truly best."""
    rounding = 1e-12 * np.nanmax(np.abs(true))
    return _at_learned_best(true >= np.nanmax(true, axis=1, keepdims=True) - rounding, learned)


def _at_learned_best(values: Floats | Flags, learned: Floats) -> float:
    """Actions that tie are taken equally often."""
    return float(np.mean(values, axis=1, where=learned == learned.max(axis=1, keepdims=True)).mean())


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


def log_likelihoods(chances: Floats, choices: Flags, simultaneous: bool) -> Floats:
    """(steps,): the log-probability of each step's choice.

    No event counts as rarer than 1e-6, or one action unseen in training would sink every model alike.
    """
    events = np.where(choices, chances, 1 - chances) if simultaneous else chances[choices][:, None]
    return np.log(np.maximum(events, 1e-6)).sum(axis=1)
