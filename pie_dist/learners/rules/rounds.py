"""Fitting one rule to one decision, by Gauss–Newton rounds that each linearise it and find the mode."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from pie_dist.arrays import Floats, Ints
from pie_dist.learners.rules.decision import Decision
from pie_dist.learners.rules.likelihood import Problem, chances
from pie_dist.learners.rules.linearised import SETTING_SCALE, SETTING_STEP, Linearised
from pie_dist.learners.rules.mode import Mode, climb, covariance_of
from pie_dist.learners.rules.rule import Rule

_MAX_ROUNDS = 30
_VALUES_AT_ONCE = 20_000_000
_FIRST_LAPSE = 0.02
_STEPS_FOR_A_PARAMETER = 50
_MIN_SCALE, _MAX_SCALE = 2.0, 400.0
"""Of the payoffs' prior: its standard deviation in log-odds, which MacKay's update fits."""
# Data tell habit and leanings from payoffs, but seldom from each other.
_SWAYS = {"habit": "persistence", "leanings": "persistence", "drift": "drift", "pool": "pool"}
_SETTLED = 0.3
"""In standard errors."""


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
        scores = np.hstack([self.model.problem(each).scores(self.mode.z) for each in parts])
        return chances(scores, self.mode.lapse)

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
    covariance = covariance_of(stride * sample.information(start.z, lapse), scales)
    return climb(problem, scales, start, covariance, fit_lapse=False)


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
        spread = np.linalg.norm(start.z[payoffs]) / max(determined, 1e-3) ** 0.5
        scales[payoffs] = np.clip(spread, _MIN_SCALE, _MAX_SCALE)
        covariance = covariance_of(information, scales)
        mode = climb(problem, scales, start, covariance, lapse is None)
        settings = {**settings, **{name: round(model.settings_at(mode.z)[name], 2) for name in model.free}}
        tolerances = _SETTLED * np.sqrt(covariance.diagonal())
        shifts = np.abs([settings[name] - model.settings[name] for name in model.free])
        still = (shifts <= np.maximum(SETTING_SCALE * tolerances[of_settings], 1.5 * SETTING_STEP)).all()
        if still and (np.abs(mode.z - start.z) <= tolerances)[payoffs].all():
            break
    return RuleFit(model, problem, scales, mode, covariance, lapse is None)
