"""The metrics' names, which are the results' columns and MLflow's keys."""

METRICS = {
    "pcc_identified": "Correlation with the true payoffs, where choices can reveal them",
    "pcc": "Correlation with the true payoffs, as in PIE",
    "nscc": "Rank correlation of payoffs with held-out choices",
    "accuracy": "Share of held-out choices predicted",
    "auc": "Area under the ROC curve on held-out choices",
    "log_likelihood": "Mean log-likelihood of a held-out step",
    "log_loss": "Mean log-loss of a held-out joint action",
    "weight_cosine": "Cosine of the learned and true feature weights",
    "edge_auc": "Area under the ROC curve of the true transfer edges",
    "edge_precision": "Share of learned edges that are true",
    "edge_recall": "Share of true edges that are learned",
    "transfer_error": "Mean absolute error of q on the true edges",
    "pi_hat": "Share of held-out profiles that are ε-equilibria",
    "pi": "Share of all profiles that are ε-equilibria",
    "ess": "Smallest effective sample size",
    "r_hat": "Largest R-hat",
    "fit_seconds": "Seconds to fit",
}
LOWER_IS_BETTER = frozenset({"log_loss", "transfer_error", "pi", "r_hat", "fit_seconds"})

# These come from held-out choices alone, so tuning by them cannot see the truth.
TUNING_METRICS = ("nscc", "accuracy", "auc", "log_likelihood", "log_loss")


def tuning_metric(learner: object) -> str:
    return getattr(learner, "tuning_metric", "nscc")


def can_be_tuned_by(learner: object, metric: str) -> bool:
    has_likelihood = metric == "log_likelihood" and hasattr(learner, "predict_proba")
    return has_likelihood or metric in ("nscc", "accuracy", "auc", tuning_metric(learner))
