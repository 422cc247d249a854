"""One player's fitted rules, under the model contract."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from pie_dist.arrays import Flags, Floats, Ints
from pie_dist.errors import Inapplicable
from pie_dist.learners.base import Status, unplayed_message
from pie_dist.learners.model import Coefficients, FittedOnStates, Training
from pie_dist.learners.rules.averaging import Average
from pie_dist.learners.rules.decision import decisions_of

if TYPE_CHECKING:
    from pie_dist.learners.rules.learner import RuleLearner

MAX_COLUMNS = 3000
"""Of a decision's actions × features. Its information matrix is dense."""
MAX_VALUES = 100_000_000
_SWAY_LEVEL = 0.005
_UNCONVERGED = "The likelihood was still rising when the solver stopped."


@dataclass(frozen=True, eq=False)
class FittedRules(FittedOnStates):
    """`averages` has one entry for each of the player's decisions."""

    averages: list[Average] = field(default_factory=list)

    @classmethod
    def of(cls, learner: "RuleLearner", training: Training, player: int) -> Self:
        rows = training.states(player)
        steps = rows.steps[training.history.mask(training.steps)[rows.steps]]
        decisions = decisions_of(training, player, steps)
        n_columns = len(decisions[0].actions) * rows.X.shape[1]
        if n_columns > MAX_COLUMNS or n_columns * len(steps) > MAX_VALUES:
            raise Inapplicable(
                f"{n_columns:,} actions × features over {len(steps):,} steps are too many; the limits "
                f"are {MAX_COLUMNS:,}, and {MAX_VALUES:,} for the product. Use the state 'history', or logit."
            )
        # Of an action that is either taken or not, a lapse rate would only compete with the level.
        lapse = 0.0 if learner.lapse is None and decisions[0].optional else learner.lapse
        averages = [Average.of(learner.rules(each), each, lapse) for each in decisions]
        actions = np.array(training.history.players[player].actions)
        identified = np.isin(np.arange(len(actions)), [each.actions for each in decisions])
        played = training.history.choices(player, steps).any(axis=0)
        status: tuple[Status, str] = ("ok", "")
        if not played.all():
            status = "degenerate", unplayed_message(actions[~played])
        if not all(each.leader.mode.converged for each in averages):
            status = "unconverged", _UNCONVERGED
        return cls(training, player, identified, *status, learner, averages=averages)

    def at(self, X: Floats) -> Floats:
        return X @ self._values[:, :-1].T + self._values[:, -1]

    def payoffs(self, steps: Ints) -> Floats:
        """All that makes an action likely, habit and the other controls included, as log-odds."""
        chances = np.clip(self.probabilities(steps), 1e-300, 1 - 1e-16)
        odds = chances / (1 - chances) if self.averages[0].decision.optional else chances
        return np.where(self.identified, np.log(odds), np.nan)

    def taken(self, steps: Ints) -> Flags:
        return self.probabilities(steps) > 0.5

    def probabilities(self, steps: Ints) -> Floats:
        if (key := steps.astype(np.int64).tobytes()) not in self._chances:
            distinct = self._bearing_on(steps)
            always = self.training.history.choices(self.player, self.averages[0].decision.steps).all(axis=0)
            chances = np.tile(always.astype(float), (len(distinct), 1))
            for average in self.averages:
                chances[:, average.decision.actions] = average.chances(distinct).T
            self._chances[key] = chances[np.searchsorted(distinct, steps)]
        return self._chances[key]

    def _bearing_on(self, steps: Ints) -> Ints:
        """These steps in order, and the earlier ones of their episodes if leanings are learned from those."""
        history, known = self.training.history, self.training.states(self.player).steps
        if not self.averages[0].decision.has_leanings:
            return np.flatnonzero(history.mask(steps))
        episode = np.cumsum(history.starts) - 1
        last_asked = np.full(episode[-1] + 1, -1)
        np.maximum.at(last_asked, episode[steps], steps)
        return known[known <= last_asked[episode[known]]]

    def coefficients(self) -> Coefficients:
        features = self.training.states(self.player).features
        return Coefficients(self.actions, [*features, "intercept"], self._values)

    def vectors(self) -> Floats:
        return self._values[:, :-1]

    def draws(self, count: int, rng: np.random.Generator, effort: float) -> Floats:
        """(count, actions, features + 1): other slopes and intercepts that the data allow."""
        drawn = np.full((count, *self._values.shape), np.nan)
        for average in self.averages:
            drawn[:, average.decision.actions] = average.draws(count, rng, effort / len(self.averages))
        return drawn

    def behaviours(self) -> dict[str, float]:
        """The weight of each kind of behaviour, heaviest first."""
        weights = defaultdict[str, float](float)
        for average in self.averages:
            for fit, weight in zip(average.fits, average.weights, strict=True):
                weights[fit.behaviour] += float(weight) / len(self.averages)
        return dict(sorted(weights.items(), key=lambda item: -item[1]))

    def sways(self) -> list[str]:
        """The controls that are clearly needed. The opposite of `persistence` is `alternation`."""
        found = [average.plainest.sways() for average in self.averages]
        strongest = {name: min(each[name] for each in found) for name in found[0]}
        needed = {name: side for name, (p, side) in strongest.items() if p * len(found) < _SWAY_LEVEL}
        return [
            "alternation" if (name, side) == ("persistence", -1) else name for name, side in needed.items()
        ]

    def settings(self) -> dict[str, float]:
        """Those of the heaviest rule, with its lapse rate. Of several decisions, the medians."""
        each = [{**average.leader.settings, "lapse": average.leader.mode.lapse} for average in self.averages]
        return {name: float(np.median([found[name] for found in each])) for name in each[0]}

    @cached_property
    def _values(self) -> Floats:
        values = np.full((len(self.identified), self.training.states(self.player).X.shape[1] + 1), np.nan)
        for average in self.averages:
            values[average.decision.actions] = average.payoffs()
        return values

    @cached_property
    def _chances(self) -> dict[bytes, Floats]:
        """Every metric asks for those of the same steps."""
        return {}
