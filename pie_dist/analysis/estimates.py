"""One player's payoffs and effects, with the draws from which their intervals come."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pie_dist.analysis.comparison import Comparison
from pie_dist.analysis.exact import consistent_payoffs, share_ranked_rightly
from pie_dist.analysis.probes import Probes, probes
from pie_dist.analysis.resampling import LEVEL, Resampling
from pie_dist.arrays import Flags, Floats, Ints
from pie_dist.games.states import States, states
from pie_dist.learners.base import JointLearner, constant_play_message, unplayed_message
from pie_dist.learners.logit import Logit
from pie_dist.scoring.evaluation import Method

# A fit that gets fewer of its own steps right than this is not of an exact best responder.
_NEARLY_EXACT = 0.95
# Between the two, choices flip too sharply for a bootstrap, and err too often for a set.
_SHARP = 0.88
_SHARP_MESSAGE = "Nearly always takes its best action, so these intervals may be too narrow."
_FEWEST_DRAWS = 20


@dataclass(frozen=True, eq=False)
class Estimate:
    """Centred over actions, and scaled so that the payoffs have unit norm. NaN is not identified.

    Attributes:
        values: (situations + causes, actions), in the order of `probes`.
        draws: (draws, situations + causes, actions), each centred and scaled like `values`.
        source: where the draws come from, in words.
        only_action: the action of a player who never took another.
    """

    player: int
    probes: Probes
    values: Floats
    draws: Floats
    source: str = ""
    message: str = ""
    only_action: int | None = None

    @property
    def payoffs(self) -> Floats:
        return self.values[: len(self.probes.situations)]


def interval(value: Floats, draws: Floats) -> tuple[Floats, Floats]:
    """The central `LEVEL` of the draws, widened where need be to hold the value."""
    if len(draws) < _FEWEST_DRAWS:
        return np.full_like(value, np.nan), np.full_like(value, np.nan)
    low, high = np.quantile(draws, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0, method="weibull")
    return np.minimum(low, value), np.maximum(high, value)


def estimate(comparison: Comparison, player: int, n_draws: int, seed: int) -> Estimate:
    """Fit the chosen learner on every step, and draw what else the payoffs could be."""
    game, method = comparison.game, comparison.chosen.method
    joint = isinstance(method.learner, JointLearner)
    rows = states(game.history, player, "beliefs" if joint else game.state, method.alpha)
    asked = probes(rows, linear=getattr(method.learner, "kernel", "linear") == "linear")
    fitter = _Fitter(rows, rows.choices, asked, method, seed)
    unknown = np.full((len(asked.identified), fitter.choices.shape[1]), np.nan)
    nothing = Estimate(player, asked, unknown, unknown[None][:0])
    if not fitter.ranked.any():
        taken = np.flatnonzero(fitter.played)
        only_action = int(taken[0]) if len(taken) == 1 else None
        return replace(nothing, message=constant_play_message(len(rows.steps)), only_action=only_action)
    model, raw = fitter.fit(slice(None))
    values = fitter.normalised(raw)
    if np.isnan(values).all():
        reason = "The steps do not show how this player's choices depend on the others' or the environment."
        return replace(nothing, message=getattr(model, "message_", "") or reason)
    played, actions = fitter.played, np.array(game.history.players[player].actions)
    message = "" if played.all() else unplayed_message(actions[~played])
    if getattr(model, "status_", "ok") == "unconverged":
        message = f"{message} {model.message_}".strip()
    found = replace(nothing, values=values, message=message)
    if not n_draws:
        return found
    rng = np.random.default_rng([seed, player])
    rightly = fitter.share_ranked_rightly(model)
    if samples := _set_samples(fitter, model, rightly):
        return replace(found, draws=_from_sets(fitter, samples, n_draws, rng), source="consistent set")
    resampling = Resampling.of(rows, method.alpha)
    draws = _bootstrap(fitter, resampling, comparison.alphas, n_draws, rng)
    if resampling.share < 1:
        draws = values + (draws - draws.mean(axis=0)) * np.sqrt(resampling.share)
    if rightly >= _SHARP:
        found = replace(found, message=f"{message} {_SHARP_MESSAGE}".strip())
    return replace(found, draws=draws, source=f"bootstrap by {resampling.unit}")


@dataclass(frozen=True, eq=False)
class _Fitter:
    """Fits a method to some of a player's rows, and answers the probes."""

    rows: States
    choices: Flags
    probes: Probes
    method: Method
    seed: int

    @cached_property
    def played(self) -> Flags:
        return np.asarray(self.choices.any(axis=0))

    @cached_property
    def ranked(self) -> Flags:
        """The actions that were taken at some steps and not at others. Data bound no other's payoff."""
        return self.played & ~self.choices.all(axis=0)

    def fit(self, sample: Ints | slice) -> tuple[Any, Floats]:
        """The model, and its answers as (probes, actions). An action that the sample lacks ranks last."""
        with self.method.fresh(self.seed, self.rows.player) as model:
            return self._fit(model, sample)

    def _fit(self, model: Any, sample: Ints | slice) -> tuple[Any, Floats]:
        rows, choices = self.rows, self.choices[sample]
        played = np.asarray(choices.any(axis=0))
        payoffs: Floats = np.zeros((len(self.probes.points), len(played)))
        if isinstance(model, JointLearner):
            assert rows.situations is not None
            model.fit_history(rows.history.take(rows.steps[sample]))
            payoffs = self.probes.points @ model.payoff_table(rows.player, rows.situations).T
        elif (choices == choices[0]).all():
            payoffs[:] = choices[0]
        else:
            simultaneous = rows.history.players[rows.player].simultaneous
            model.fit(rows.X[sample], choices[:, played] if simultaneous else choices.argmax(axis=1))
            payoffs[:, played] = known = model.payoffs(self.probes.points)
            payoffs[:, ~played] = known.min(axis=1, keepdims=True) - known.std()
        return model, self.probes.weights @ payoffs

    def share_ranked_rightly(self, model: Any) -> float:
        if isinstance(model, JointLearner):
            return 0.0
        return share_ranked_rightly(model.payoffs(self.rows.X), self.choices[:, self.played])

    def normalised(self, answers: Floats) -> Floats:
        """Answers as (…, probes, actions), without the level and the scale that choices cannot reveal."""
        identified = self.probes.identified
        centred = answers - answers[..., self.ranked].mean(axis=-1, keepdims=True)
        in_table = identified & (np.arange(len(identified)) < len(self.probes.situations))
        # Without a payoff table to set the scale, the effects set it.
        reference = centred[..., in_table if in_table.any() else identified, :][..., self.ranked]
        norm = np.linalg.norm(reference, axis=(-2, -1), keepdims=True)
        scaled = np.divide(centred, norm, out=np.zeros_like(centred), where=norm > 1e-9)
        return np.where(identified[:, None] & self.ranked & ~np.isnan(norm), scaled, np.nan)


def _bootstrap(
    fitter: _Fitter, resampling: Resampling, alphas: Sequence[float], count: int, rng: np.random.Generator
) -> Floats:
    """The samples are shared out among `alphas`, so that doubt about the discount widens the intervals."""
    rows, learner = fitter.rows, fitter.method.learner
    if isinstance(learner, Logit):
        # The penalty that predicts best pulls every sample the same way, which a bootstrap cannot see.
        learner = replace(learner, C=max(10 * learner.C, Logit.C))
    answers = []
    for alpha, draws in zip(alphas, np.array_split(range(count), len(alphas)), strict=True):
        discounted = states(rows.history, rows.player, rows.state, alpha)
        refitter = replace(fitter, rows=discounted, method=Method(learner, alpha))
        answers += [refitter.fit(sample)[1] for sample in resampling.samples(len(draws), rng)]
    scaled = fitter.normalised(np.array(answers))
    return scaled[~np.isnan(scaled).all(axis=(1, 2))]


def _from_sets(fitter: _Fitter, samples: Sequence[Floats], count: int, rng: np.random.Generator) -> Floats:
    asked, played = fitter.probes, fitter.played
    coef = np.concatenate([rng.choice(each, math.ceil(count / len(samples))) for each in samples])[:count]
    answers = np.zeros((count, len(asked.identified), len(played)))
    answers[..., played] = (asked.weights @ asked.points) @ coef.mT
    return fitter.normalised(answers)


def _set_samples(fitter: _Fitter, model: Any, ranked_rightly: float) -> list[Floats]:
    """Samples of the payoffs that fit every move, where the data leave open a set of those."""
    if hasattr(model, "samples_"):
        return [model.samples_.reshape(-1, *model.coef_.shape)]
    if ranked_rightly < _NEARLY_EXACT or not hasattr(model, "coef_"):
        return []
    return consistent_payoffs(fitter.rows, fitter.method.alpha, fitter.seed)
