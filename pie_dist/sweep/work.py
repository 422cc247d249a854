"""What a worker is told to do, and what it answers."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pie_dist.games.game import Game
from pie_dist.learners.base import ShardedLearner
from pie_dist.registry import is_users
from pie_dist.scoring.evaluation import Outcome
from pie_dist.scoring.splits import Folds
from pie_dist.sweep.own_code.workspace import Inputs, Workspace
from pie_dist.sweep.plan import Cell, Plan
from pie_dist.sweep.scenarios import game_seed


@dataclass(frozen=True)
class Work:
    """All that a worker needs to fit a cell, or with `folds` to cross-validate a candidate.

    A fit is known by its number, repeat × players + player. Classes go by name, so that a worker imports
    them itself.

    Attributes:
        metrics: the user's own, as `module:function`.
        data: a pickled game, or Ray's reference to one.
        workspace: where the user's code is. None says that Ray has put it in the worker's folder.
        run: tells this run from earlier ones on the same workers, whose modules may since have been edited.
    """

    learner: str
    settings: dict[str, Any]
    joint: bool
    sharded: bool
    family: str
    behaviour: str
    game_settings: dict[str, Any]
    metrics: dict[str, str]
    data: Any
    seed: int
    identity: str
    source: str
    version: str
    n_players: int
    n_values: int
    workspace: Workspace | None
    run: str
    time_limit: float
    keep_coefficients: bool
    folds: Folds | None = None
    tuning_metric: str = ""

    def for_tuning(self, folds: Folds, metric: str) -> "Work":
        own = {name: path for name, path in self.metrics.items() if name == metric}
        return replace(self, folds=folds, tuning_metric=metric, metrics=own)

    def having(self, settings: dict[str, Any]) -> "Work":
        return replace(self, settings=self.settings | settings)

    @property
    def kind(self) -> str:
        """The learner and the settings that choose its code, as opposed to its numbers."""
        choices = [(name, value) for name, value in self.settings.items() if not isinstance(value, float)]
        return f"{self.learner}{choices}"

    @property
    def has_own_game(self) -> bool:
        return is_users(self.family) or is_users(self.behaviour)

    @property
    def own_parts(self) -> list[tuple[str, dict[str, Any]]]:
        """Those of the parts that are the user's, with their settings."""
        parts = [(self.learner, self.settings), *((path, {}) for path in self.metrics.values())]
        parts += [(self.family, self.game_settings), (self.behaviour, self.game_settings)]
        return [part for part in parts if is_users(part[0])]

    @property
    def own_names(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.own_parts)

    @property
    def own_texts(self) -> frozenset[str]:
        return frozenset(_strings([settings for _, settings in self.own_parts]))


class Works:
    """Makes each cell's `Work`. Each data set goes through `share` once."""

    def __init__(self, plan: Plan, share: Callable[[Game], Any], shipped: bool = False) -> None:
        self._spec, self._share, self._run = plan.spec, share, uuid.uuid4().hex
        self._workspace = None if shipped else plan.workspace
        self._data: dict[str, Any] = {}

    def of(self, cell: Cell) -> Work:
        scenario = cell.scenario
        if scenario.game is not None and scenario.identity not in self._data:
            self._data[scenario.identity] = self._share(scenario.game)
        return Work(
            learner=cell.learner.name,
            settings=cell.settings,
            joint=cell.learner.method.joint,
            sharded=issubclass(cell.learner.method.cls, ShardedLearner),
            family=scenario.family,
            behaviour=scenario.behaviour,
            game_settings=scenario.settings or {},
            metrics=self._spec.own_metrics,
            data=self._data.get(scenario.identity),
            seed=scenario.seed,
            identity=scenario.identity,
            source=scenario.source,
            version=scenario.version,
            n_players=len(scenario.players),
            n_values=scenario.n_values,
            workspace=self._workspace if cell.has_own_code else None,
            run=self._run,
            time_limit=self._spec.time_limit,
            keep_coefficients=self._spec.payoffs,
        )


@dataclass(frozen=True)
class Fits:
    """The outcomes of some of a `Work`'s fits, each with its repeat and its game's seed."""

    outcomes: list[tuple[int, int, Outcome]]
    seconds: float = 0.0
    node: str = ""
    inputs: Inputs = field(default_factory=dict)

    @classmethod
    def all_alike(cls, work: Work, numbers: Sequence[int], outcome: Outcome) -> "Fits":
        fits = (divmod(number, work.n_players) for number in numbers)
        return cls([(r, game_seed(work.seed, work.source, r), replace(outcome, player=p)) for r, p in fits])

    def unless(self, objection: str) -> "Fits":
        """These fits as failures, if there is an objection to them."""
        if not objection:
            return self
        failures = [(r, seed, Outcome(each.player, "failed", objection)) for r, seed, each in self.outcomes]
        return replace(self, outcomes=failures)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)
