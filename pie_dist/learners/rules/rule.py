"""Fitting one rule to one decision.

Each round linearises the attractions in the rule's settings, as Gauss–Newton does, and finds the mode. The
slopes in the settings stay in the final model, so that doubt about the settings widens the intervals.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import chdtrc

from pie_dist.arrays import Floats, Ints
from pie_dist.learners.rules.controls import leanings
from pie_dist.learners.rules.decision import Decision
from pie_dist.learners.rules.likelihood import Block, Problem, chances
from pie_dist.learners.rules.mode import Mode, climb, covariance_of

_MAX_ROUNDS = 30
_VALUES_AT_ONCE = 20_000_000
_FIRST_LAPSE = 0.02
_STEPS_FOR_A_PARAMETER = 50
_SETTING_STEP = 0.01
"""Settings are multiples of this, so that decisions can share their states. The slopes do the rest."""
_SETTING_SCALE = 0.15
_MIN_SCALE, _MAX_SCALE = 2.0, 400.0
"""Of the payoffs' prior: its standard deviation in log-odds, which MacKay's update fits."""
# Data tell habit and leanings from payoffs, but seldom from each other.
_SWAYS = {"habit": "persistence", "leanings": "persistence", "drift": "drift", "pool": "pool"}
_SETTLED = 0.3
"""In standard errors."""


class Range(NamedTuple):
    """Where a setting starts, and its bounds."""

    start: float
    low: float
    high: float

    @classmethod
    def unless(cls, value: float | None, start: float, low: float, high: float) -> "Range":
        """Just `value`, if there is one."""
        return cls(start, low, high) if value is None else cls(value, value, value)


class Rule(ABC):
    """How payoffs make actions attractive."""

    n_doubts: ClassVar[int] = 0
    linear: ClassVar[bool] = False
    """Whether, at given settings, the attractions have the same columns whatever the payoffs."""

    @property
    @abstractmethod
    def ranges(self) -> Mapping[str, Range]: ...

    @property
    @abstractmethod
    def sees_common(self) -> bool:
        """Whether what a situation pays for every action alike bears on choices."""

    @abstractmethod
    def attractions(self, decision: Decision, steps: Ints, settings: Mapping[str, float], z: Floats) -> Block:
        """Linear in the parameters of `decision.basis`, and exact at `z`."""

    def doubts(self, decision: Decision, steps: Ints, settings: Mapping[str, float], z: Floats) -> Floats:
        """(actions, `n_doubts`, steps): errors in the attractions, from whatever else the rule has to estimate."""
        return np.zeros((len(decision.actions), self.n_doubts, len(steps)))

    @abstractmethod
    def describe(self, settings: Mapping[str, float]) -> str:
        """The kind of behaviour that these settings amount to."""


@dataclass(frozen=True, eq=False)
class Linearised:
    """A rule at some settings, and `around` the parameters of an earlier round, of which the first round has none.

    The parameters are those of the payoffs, the settings, the doubts, the controls and the leanings, in that order.
    """

    rule: Rule
    decision: Decision
    settings: Mapping[str, float]
    around: Floats | None = None

    @property
    def free(self) -> list[str]:
        return [name for name, each in self.rule.ranges.items() if each.low < each.high]

    @property
    def basis(self) -> Floats:
        return self.decision.basis(self.rule.sees_common)

    @property
    def n_payoffs(self) -> int:
        return self.basis.shape[-1]

    @property
    def n_sharpened(self) -> int:
        """How many parameters grow with the player's precision."""
        return self.n_payoffs + len(self.free) + self.rule.n_doubts

    def problem(self, steps: Ints, earlier: Problem | None = None) -> Problem:
        """`earlier` is the last round's for these steps, which is overwritten if only its leanings have changed."""
        decision, unchanged = self.decision, self.rule.linear and not self.free
        problem = earlier if earlier is not None and unchanged else self._without_leanings(steps)
        if self.around is not None and decision.has_leanings:
            starts = np.diff(decision.history.episode[steps], prepend=-1) != 0
            found = leanings(self._scores_without_leanings(problem, self.around), problem.taken, starts)
            problem.columns[:, -1] = found[: len(decision.actions)]
        return problem

    def _scores_without_leanings(self, problem: Problem, z: Floats) -> Floats:
        """Habit is held at its mean. Otherwise it would explain a leaning first, and leave no surprises."""
        decision, plain = self.decision, z.copy()
        usual = decision.controls.usual_habits[decision.actions]
        habit = slice(self.n_sharpened, self.n_sharpened + usual.shape[1])
        plain[habit] = plain[-1 - decision.n_record_parameters :] = 0
        scores = problem.scores(plain)
        scores[: len(usual)] += (usual @ z[habit])[:, None]
        return scores

    def _without_leanings(self, steps: Ints) -> Problem:
        decision, z = (
            self.decision,
            np.zeros(self.n_payoffs) if self.around is None else self.around[: self.n_payoffs],
        )
        block = self.rule.attractions(decision, steps, self.settings, z)
        slopes = np.zeros((len(decision.actions), len(self.free), len(steps)))
        for k, name in enumerate(self.free if z.any() else ()):
            near = round(abs(self.settings[name] - _SETTING_STEP), 2)
            change = self.rule.attractions(decision, steps, {**self.settings, name: near}, z).scores(
                z
            ) - block.scores(z)
            slopes[:, k] = change / (near - self.settings[name])
        doubts = Block.shared(self.rule.doubts(decision, steps, self.settings, z), 1.0)
        controls = decision.control_blocks(steps, self.settings.get("alpha", 0.0))
        blocks = [block, Block.shared(slopes, _SETTING_SCALE), doubts, *controls.values()]
        return Problem.of(blocks, decision.taken(steps))

    def settings_at(self, z: Floats) -> dict[str, float]:
        moved = dict(zip(self.free, _SETTING_SCALE * z[self.n_payoffs :], strict=False))
        return {
            name: float(min(max(self.settings[name] + moved.get(name, 0), each.low), each.high))
            for name, each in self.rule.ranges.items()
        }


@dataclass(frozen=True, eq=False)
class RuleFit:
    """The posterior of one rule. `scales` are the priors' standard deviations, and `problem` is the training's."""

    model: Linearised
    problem: Problem
    scales: Floats
    mode: Mode
    covariance: Floats
    fits_lapse: bool

    @property
    def settings(self) -> dict[str, float]:
        return self.model.settings_at(self.mode.z)

    @property
    def behaviour(self) -> str:
        return self.model.rule.describe(self.settings) if self.model.decision.remembers else "present"

    def payoffs(self, z: Floats) -> Floats:
        """(…, actions, features + 1): the slopes and intercepts of (…, parameters)."""
        return np.tensordot(z[..., : self.model.n_payoffs], self.model.basis, (-1, -1))

    def chances(self, steps: Ints) -> Floats:
        """(options, steps)."""
        parts = np.array_split(steps, 1 + len(steps) * len(self.problem.loadings) // _VALUES_AT_ONCE)
        return chances(
            np.hstack([self.model.problem(each).scores(self.mode.z) for each in parts]), self.mode.lapse
        )

    def sways(self) -> dict[str, tuple[float, float]]:
        """For each kind of control, Wald's p-value against its absence, and the side of 0 that it is on."""
        decision, found = self.model.decision, {}
        blocks = decision.control_blocks(decision.steps[:1], 0.0)
        kinds = np.repeat(
            [_SWAYS.get(name, "") for name in blocks], [each.n_parameters for each in blocks.values()]
        )
        for kind in filter(None, dict.fromkeys(kinds.tolist())):
            own = self.model.n_sharpened + np.flatnonzero(kinds == kind)
            pull = np.linalg.solve(self.covariance[np.ix_(own, own)], self.mode.z[own])
            found[kind] = float(chdtrc(len(own), self.mode.z[own] @ pull)), float(np.sign(pull.sum()))
        return found


def first_mode(problem: Problem, scales: Floats, lapse: float) -> Mode:
    """From parameters of 0, at a fixed lapse rate."""
    start, n_steps = Mode(np.zeros(len(scales)), lapse), problem.taken.shape[1]
    # This curvature only guides the climb, so a sample of the steps will do.
    stride = max(n_steps // (_STEPS_FOR_A_PARAMETER * len(scales)), 1)
    sample = problem.at(np.arange(0, n_steps, stride)) if stride > 1 else problem
    return climb(
        problem, scales, start, covariance_of(stride * sample.information(start.z, lapse), scales), False
    )


def fit_rule(rule: Rule, decision: Decision, lapse: float | None) -> RuleFit:
    """`lapse` is fitted if it is None."""
    model = Linearised(rule, decision, {name: each.start for name, each in rule.ranges.items()})
    problem = model.problem(decision.steps)
    payoffs, of_settings = slice(model.n_payoffs), slice(model.n_payoffs, model.n_payoffs + len(model.free))
    scales = np.ones(problem.loadings.shape[1])
    scales[payoffs] = _MIN_SCALE
    # While the payoffs are still small no move looks like a lapse, and a free rate would stick at 0.
    mode = first_mode(problem, scales, _FIRST_LAPSE if lapse is None else lapse)
    settings = model.settings
    for _ in range(_MAX_ROUNDS):
        start = replace(mode, z=mode.z.copy())
        start.z[of_settings] = 0
        model = replace(model, settings=settings, around=start.z)
        problem = model.problem(decision.steps, problem)
        information = problem.information(start.z, start.lapse)
        # Each parameter counts as far as the data, and not the prior, have set it.
        determined = (1 - covariance_of(information, scales).diagonal() / scales**2)[payoffs].sum()
        scales[payoffs] = np.clip(
            np.linalg.norm(start.z[payoffs]) / max(determined, 1e-3) ** 0.5, _MIN_SCALE, _MAX_SCALE
        )
        covariance = covariance_of(information, scales)
        mode = climb(problem, scales, start, covariance, lapse is None)
        settings = {**settings, **{name: round(model.settings_at(mode.z)[name], 2) for name in model.free}}
        tolerances = _SETTLED * np.sqrt(covariance.diagonal())
        shifts = np.abs([settings[name] - model.settings[name] for name in model.free])
        still = (shifts <= np.maximum(_SETTING_SCALE * tolerances[of_settings], 1.5 * _SETTING_STEP)).all()
        if still and (np.abs(mode.z - start.z) <= tolerances)[payoffs].all():
            break
    return RuleFit(model, problem, scales, mode, covariance, lapse is None)
