"""The metrics, whose names are the results' columns and MLflow's keys. One that is undefined gives None or NaN."""

import copy
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from pie_dist.arrays import Floats, Ints
from pie_dist.errors import InputError, brief
from pie_dist.games.contract import BrokenContract
from pie_dist.games.game import Game, Truth
from pie_dist.learners.model import Fitted
from pie_dist.registry import load
from pie_dist.scoring import statistics
from pie_dist.scoring.fit import Fit


@dataclass(frozen=True)
class Metric:
    """Without a `score` for each player, it is one of the `whole_figures`.

    One that is `tunable` comes from held-out choices alone, so tuning by it needs no truth.
    """

    meaning: str
    score: Callable[[Fit], float | None] | None = None
    lower_is_better: bool = False
    tunable: bool = False


def _against_truth(compare: Callable[[Floats, Floats], float]) -> Callable[[Fit], float | None]:
    return lambda fit: (
        fit.beside_truth and compare(*(each.T[fit.model.identified] for each in fit.beside_truth))
    )


def _nscc(fit: Fit) -> float | None:
    return None if fit.payoffs is None else statistics.nscc(fit.payoffs, fit.choices)


def _hits(fit: Fit) -> Floats | None:
    if fit.payoffs is None:
        return None
    if fit.taken is None:
        return statistics.hits(fit.payoffs, fit.choices)
    return np.mean(fit.taken == fit.choices, axis=1)


def _auc(fit: Fit) -> float | None:
    if (payoffs := fit.payoffs) is None:
        return None
    if fit.taken is None:
        # Only differences between actions mean anything, so steps are comparable once centred.
        known = fit.model.identified
        payoffs = payoffs - (payoffs[:, known] @ np.full(known.sum(), 1 / known.sum()))[:, None]
    return statistics.auc(payoffs, fit.choices)


def _log_likelihoods(fit: Fit) -> Floats | None:
    chances = None if fit.payoffs is None else fit.model.probabilities(fit.steps)
    several = fit.game.history.players[fit.player].simultaneous
    return None if chances is None else statistics.log_likelihoods(chances, fit.choices, several)


def _mean(by_step: Callable[[Fit], Floats | None]) -> Callable[[Fit], float | None]:
    return lambda fit: None if (scores := by_step(fit)) is None else float(scores.mean())


BY_STEP = {"log_likelihood": _log_likelihoods, "accuracy": _hits}
"""The metrics that are means over the steps, the more telling first. Both can see a step without action."""
METRICS = {
    "pcc_identified": Metric(
        "Correlation with the true payoffs, where choices can reveal them",
        _against_truth(statistics.pcc_identified),
    ),
    "pcc": Metric("Correlation with the true payoffs, as in PIE", _against_truth(statistics.pcc)),
    "nscc": Metric("Rank correlation of payoffs with held-out choices", _nscc, tunable=True),
    "accuracy": Metric("Share of held-out choices predicted", _mean(_hits), tunable=True),
    "auc": Metric("Area under the ROC curve on held-out choices", _auc, tunable=True),
    "best_responses_right": Metric(
        "Share of the learned best responses that are right",
        lambda fit: fit.decisions and statistics.best_responses_right(*fit.decisions),
    ),
    "true_regret": Metric(
        "True payoff lost by acting on the learned payoffs",
        lambda fit: fit.decisions and statistics.true_regret(*fit.decisions),
        lower_is_better=True,
    ),
    "log_likelihood": Metric("Mean log-likelihood of a held-out step", _mean(_log_likelihoods), tunable=True),
    "log_loss": Metric("Mean log-loss of a held-out joint action", lower_is_better=True, tunable=True),
    "weight_cosine": Metric("Cosine of the learned and true feature weights"),
    "edge_auc": Metric("Area under the ROC curve of the true transfer edges"),
    "edge_precision": Metric("Share of learned edges that are true"),
    "edge_recall": Metric("Share of true edges that are learned"),
    "transfer_error": Metric("Mean absolute error of q on the true edges", lower_is_better=True),
    "pi_hat": Metric("Share of held-out profiles that are ε-equilibria"),
    "pi": Metric("Share of all profiles that are ε-equilibria", lower_is_better=True),
    "ess": Metric("Smallest effective sample size"),
    "r_hat": Metric("Largest R-hat", lower_is_better=True),
    "fit_seconds": Metric("Seconds to fit", lower_is_better=True),
}
_REPORTED = ("ess", "r_hat", "log_loss", "log_likelihood", "pi_hat", "pi")
"""A learner reports on its sampler and its likelihood, but never gives itself any other score."""


def _own_metric(function: Callable[[Fit], float | None], name: str) -> Metric:
    """A user's function as a metric. It can be tuned by, since a tuner's games hold no truth for it to see."""

    def score(fit: Fit) -> float | None:
        if fit.payoffs is None:
            return None
        try:
            # The game serves other fits too, and the function may write to it.
            value = function(replace(fit, game=copy.deepcopy(fit.game), steps=fit.steps.copy()))
        except Exception as error:
            raise BrokenContract(f"The metric {name} raised {type(error).__name__}: {error}") from error
        if not (value is None or isinstance(value, Real | np.bool_)):
            raise BrokenContract(f"The metric {name} gave {brief(value)}. It must give one number, or None.")
        return value

    meaning = (inspect.getdoc(function) or "").partition("\n")[0]
    return Metric(meaning, score, bool(getattr(function, "lower_is_better", False)), tunable=True)


def with_own(functions: Mapping[str, Any], field: str) -> dict[str, Metric]:
    """All the metrics, given a user's own as functions or as `module:function`. Errors name `field`."""
    own = {}
    for name, given in functions.items():
        if name in METRICS or not (name.isascii() and name.isidentifier()):
            raise InputError(
                f"{field}: {brief(name)} is taken, or is not made of letters, digits and _. Rename it."
            )
        function = load(given, {}, f"{field}.{name}") if isinstance(given, str) else given
        if not callable(function):
            raise InputError(f"{field}.{name}: {brief(given)} is not a function. Give 'module:function'.")
        own[name] = _own_metric(function, name)
    return METRICS | own


def whole_figures(model: Fitted, game: Game, test: Ints) -> Mapping[str, float]:
    """Those that all the players of one fit share."""
    figures = {name: value for name, value in model.report(test).items() if name in _REPORTED}
    truth = game.truth or Truth()
    if truth.transfer is not None and hasattr(model, "transfer_"):
        figures |= statistics.edge_metrics(truth.transfer, model.transfer_, model.edge_strength_)
    if truth.weights is not None and hasattr(model, "weights_"):
        figures["weight_cosine"] = statistics.cosine(truth.weights, model.weights_)
    return figures
