"""One player's payoffs and effects, with the draws from which their intervals come."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pie_dist.analysis.comparison import Comparison
from pie_dist.analysis.exact import consistent_payoffs, share_ranked_rightly
from pie_dist.analysis.probes import Probes, probes
from pie_dist.analysis.resampling import LEVEL, Resampling
from pie_dist.arrays import Flags, Floats, Ints
from pie_dist.games.states.base import States
from pie_dist.learners.base import constant_play_message, unplayed_message
from pie_dist.learners.logit import Logit
from pie_dist.learners.method import Method
from pie_dist.learners.model import Fitted, Training
from pie_dist.settings import defaults_of

# A fit that gets fewer of its own steps right than this is not of an exact best responder.
_NEARLY_EXACT = 0.95
# Between the two, choices flip too sharply for a bootstrap, and err too often for a set.
_SHARP = 0.88
_SHARP_MESSAGE = "Nearly always takes its best action, so these intervals may be too narrow."
_MIN_DRAWS = 20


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
    if len(draws) < _MIN_DRAWS:
        return np.full_like(value, np.nan), np.full_like(value, np.nan)
    low, high = np.quantile(draws, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0, method="weibull")
    return np.minimum(low, value), np.maximum(high, value)


def estimate(comparison: Comparison, player: int, n_draws: int, seed: int) -> Estimate:
    """Fit the chosen learner on every step, and draw what else the payoffs could be."""
    game, method, steps = comparison.game, comparison.chosen.method, np.arange(len(comparison.game.history))
    fitter = _Fitter(Training(game.history, method.state_for(game.state), steps, steps), player, method, seed)
    rows, asked = fitter.rows, fitter.probes
    unknown = np.full((len(asked.identified), fitter.choices.shape[1]), np.nan)
    nothing = Estimate(player, asked, unknown, unknown[None][:0])
    if not fitter.ranked.any():
        taken = np.flatnonzero(fitter.played)
        only_action = int(taken[0]) if len(taken) == 1 else None
        return replace(nothing, message=constant_play_message(len(rows.steps)), only_action=only_action)
    model, values = fitter.whole, fitter.normalised(fitter.answers(fitter.whole, rows.steps))
    if np.isnan(values).all():
        reason = "The steps do not show how this player's choices depend on the others' or the environment."
        return replace(nothing, message=model.message or reason)
    played, actions = fitter.played, np.array(game.history.players[player].actions)
    message = "" if played.all() else unplayed_message(actions[~played])
    if model.status == "unconverged":
        message = f"{message} {model.message}".strip()
    found = replace(nothing, values=values, message=message)
    if not n_draws:
        return found
    rng = np.random.default_rng([seed, player])
    rightly = 0.0
    if not method.joint:
        rightly = share_ranked_rightly(model.at(rows.X)[:, played], fitter.choices[:, played])
    if samples := _set_samples(fitter, rightly, comparison.chosen.alpha):
        return replace(found, draws=_from_sets(fitter, samples, n_draws, rng), source="consistent set")
    resampling = Resampling.of(rows, comparison.chosen.alpha)
    draws = _bootstrap(fitter, resampling, comparison, n_draws, rng)
    if resampling.share < 1:
        draws = values + (draws - draws.mean(axis=0)) * np.sqrt(resampling.share)
    if rightly >= _SHARP:
        found = replace(found, message=f"{message} {_SHARP_MESSAGE}".strip())
    return replace(found, draws=draws, source=f"bootstrap by {resampling.unit}")


@dataclass(frozen=True, eq=False)
class _Fitter:
    """Fits a method to some of a player's steps, and answers the probes."""

    training: Training
    player: int
    method: Method
    seed: int

    @property
    def rows(self) -> States:
        return self.training.states(self.player)

    @cached_property
    def choices(self) -> Flags:
        return self.rows.choices

    @cached_property
    def whole(self) -> Fitted:
        return self.fit(self.rows.steps)

    @cached_property
    def probes(self) -> Probes:
        return probes(self.rows, linear=not self.ranked.any() or self.whole.coefficients() is not None)

    @cached_property
    def played(self) -> Flags:
        return np.asarray(self.choices.any(axis=0))

    @cached_property
    def ranked(self) -> Flags:
        """The actions that were taken at some steps and not at others. Data bound no other's payoff."""
        return self.played & ~self.choices.all(axis=0)

    def fit(self, steps: Ints) -> Fitted:
        with self.method.model(self.seed, self.player) as model:
            return model.fit(replace(self.training, steps=steps), [self.player])[0]

    def answers(self, model: Fitted, steps: Ints) -> Floats:
        """(probes, actions), from the fit to `steps`. An action that those lack ranks last."""
        payoffs, choices = model.at(self.probes.points), self.training.history.choices(self.player, steps)
        if (choices == choices[0]).all():
            payoffs[:] = choices[0]
        elif (known := payoffs[:, model.identified]).size:
            payoffs[:, ~model.identified] = known.min(axis=1, keepdims=True) - known.std()
        return self.probes.weights @ payoffs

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
    fitter: _Fitter, resampling: Resampling, comparison: Comparison, count: int, rng: np.random.Generator
) -> Floats:
    """The samples are shared out among the plausible discounts, so that doubt about it widens the intervals."""
    game, alphas, method, answers = comparison.game, comparison.alphas, fitter.method, []
    if issubclass(method.cls, Logit) and "C" in defaults_of(method.cls):
        # The penalty that predicts best pulls every sample the same way, which a bootstrap cannot see.
        method = method.having({"C": max(10 * fitter.whole.learner.C, Logit.C)})
    for alpha, draws in zip(alphas, np.array_split(range(count), len(alphas)), strict=True):
        state = replace(method, state={"alpha": alpha}).state_for(game.state)
        training = Training(game.history, state, fitter.training.steps, fitter.training.steps)
        refitter = replace(fitter, training=training, method=method)
        samples = (fitter.rows.steps[sample] for sample in resampling.samples(len(draws), rng))
        answers += [fitter.answers(refitter.fit(steps), steps) for steps in samples]
    scaled = fitter.normalised(np.array(answers))
    return scaled[~np.isnan(scaled).all(axis=(1, 2))]


def _from_sets(fitter: _Fitter, samples: Sequence[Floats], count: int, rng: np.random.Generator) -> Floats:
    asked, played = fitter.probes, fitter.played
    coef = np.concatenate([rng.choice(each, math.ceil(count / len(samples))) for each in samples])[:count]
    answers = np.zeros((count, len(asked.identified), len(played)))
    answers[..., played] = (asked.weights @ asked.points) @ coef.mT
    return fitter.normalised(answers)


def _set_samples(fitter: _Fitter, ranked_rightly: float, alpha: float) -> list[Floats]:
    """Samples of the payoffs that fit every move, where the data leave open a set of those."""
    if (draws := fitter.whole.draws()) is not None:
        return [draws[:, fitter.played]]
    if ranked_rightly < _NEARLY_EXACT or fitter.whole.coefficients() is None:
        return []
    return consistent_payoffs(fitter.rows, alpha, fitter.seed)
