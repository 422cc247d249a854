"""Weighing rules by held-out likelihood, and drawing from their average."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pie_dist.arrays import Floats, Ints
from pie_dist.learners.rules.decision import Decision
from pie_dist.learners.rules.likelihood import chances
from pie_dist.learners.rules.mode import climb
from pie_dist.learners.rules.rounds import RuleFit, fit_rule
from pie_dist.learners.rules.rule import Rule
from pie_dist.learners.rules.sampling import posterior_draws

FOLDS = 4
_MIN_WEIGHT = 0.005


@dataclass(frozen=True, eq=False)
class Average:
    """The rules that one decision's data cannot tell from the best, with weights that sum to 1.

    `plainest` is the best of those, if there are any, in which payoffs cannot stand in for a habit.
    """

    decision: Decision
    fits: list[RuleFit]
    weights: Floats
    plainest: RuleFit

    @classmethod
    def of(cls, rules: Sequence[Rule], decision: Decision, lapse: float | None) -> Self:
        fits = [fit_rule(rule, decision, lapse) for rule in rules]
        clusters, weights = decision.history.clusters(decision.steps), np.ones(len(fits))
        if len(fits) > 1 and clusters.max() > 0:
            weights = weights_of(np.array([_held_out(each, clusters) for each in fits]))
        # Several rules may amount to one behaviour, which then weighs as much as its best and no more.
        kinds = np.array([each.behaviour for each in fits])
        alike = np.where(kinds == kinds[:, None], weights, 0)
        weights = weights * alike.max(axis=1) / np.maximum(alike.sum(axis=1), 1e-300)
        kept = np.flatnonzero(weights >= _MIN_WEIGHT * weights.sum())
        plainest = max(range(len(fits)), key=lambda k: (not rules[k].sees_common, weights[k]))
        return cls(decision, [fits[k] for k in kept], weights[kept] / weights[kept].sum(), fits[plainest])

    @property
    def leader(self) -> RuleFit:
        return self.fits[int(self.weights.argmax())]

    def payoffs(self) -> Floats:
        """(actions, features + 1)."""
        return np.average([each.payoffs(each.mode.z) for each in self.fits], axis=0, weights=self.weights)

    def chances(self, steps: Ints) -> Floats:
        """(actions, steps)."""
        by_rule = [each.chances(steps)[: len(self.decision.actions)] for each in self.fits]
        return np.average(by_rule, axis=0, weights=self.weights)

    def draws(self, count: int, rng: np.random.Generator, effort: float) -> Floats:
        """(count, actions, features + 1). Each rule gives a share of them as large as its weight."""
        firsts = np.flatnonzero(np.diff(self.decision.history.clusters(self.decision.steps), prepend=-1))
        shares, drawn = np.diff(np.round(count * np.cumsum(self.weights)), prepend=0).astype(int), []
        for fit, share in zip(self.fits, shares, strict=True):
            z = posterior_draws(fit, share, rng, effort)
            drawn.append(fit.payoffs(fit.mode.z + (z - fit.mode.z) * _overdispersion(fit, firsts) ** 0.5))
        return rng.permutation(np.concatenate(drawn))


def weights_of(held_out: Floats) -> Floats:
    """Relative weights of the rules, from their (rules, clusters) held-out log-likelihoods.

    A rule that trails the best by Δ weighs exp(−Δ). Where the model is right and the rules are nested, Δ is about
    2t², with t its ratio to its standard error. A smaller t shows that a few clusters make the gap, and then
    exp(−2t²) is the weight.
    """
    gaps = held_out[held_out.sum(axis=1).argmax()] - held_out
    behind, variance = gaps.sum(axis=1), gaps.shape[1] * gaps.var(axis=1, ddof=1)
    return np.exp(-np.minimum(behind, 2 * behind**2 / np.maximum(variance, 1e-12)))


def _held_out(fit: RuleFit, clusters: Ints) -> Floats:
    """(clusters,): each one's log-likelihood, under a fit to the other folds."""
    by_step = np.empty(len(clusters))
    for fold in range(min(FOLDS, clusters.max() + 1)):
        test, train = np.flatnonzero(clusters % FOLDS == fold), np.flatnonzero(clusters % FOLDS != fold)
        mode, problem = (
            climb(fit.problem.at(train), fit.scales, fit.mode, fit.covariance, fit.fits_lapse),
            fit.problem,
        )
        predicted = (chances(problem.scores(mode.z)[:, test], mode.lapse) * problem.taken[:, test]).sum(
            axis=0
        )
        by_step[test] = np.log(np.maximum(predicted, 1e-6))
    return np.bincount(clusters, by_step).astype(float)


def _overdispersion(fit: RuleFit, firsts: Ints) -> float:
    """How many times more the clusters disagree about the payoffs than the model expects, and at least 1."""
    if len(firsts) < 2:
        return 1.0
    basis = fit.payoffs(fit.covariance)
    pulls = (basis - basis.mean(axis=1, keepdims=True) * (not fit.model.decision.optional)).reshape(
        len(basis), -1
    )
    slopes = fit.problem.slopes_by_cluster(fit.mode.z, fit.mode.lapse, firsts)
    seen = len(firsts) * (slopes @ pulls).var(axis=0, ddof=1).sum()
    expected = np.vdot(pulls, fit.problem.information(fit.mode.z, fit.mode.lapse) @ pulls)
    return max(seen / max(expected, 1e-12), 1.0)
