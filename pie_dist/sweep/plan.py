"""A spec expands into cells: scenario × learner × fixed settings.

Names, seeds and keys come from content alone, never from a position in the spec, so results do not depend
on its order and a spec can grow without disturbing what is done.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from pie_dist.errors import InputError
from pie_dist.games.game import n_steps
from pie_dist.games.states.discounted import Beliefs
from pie_dist.learners.baselines import Baseline
from pie_dist.registry import NO_BEHAVIOUR, is_users
from pie_dist.settings import defaults_of
from pie_dist.sweep.axes import Range, Space, combinations, natural_order
from pie_dist.sweep.fingerprints import digest
from pie_dist.sweep.own_code.modules import OwnModules
from pie_dist.sweep.own_code.workspace import Workspace
from pie_dist.sweep.scenarios import RESERVED, Scenario, observed, plain, synthetic
from pie_dist.sweep.spec import DataBlock, GamesBlock, LearnerBlock, Spec, read_spec
from pie_dist.sweep.versions import code_version

MAX_CELLS = 20_000
MAX_FITS = 100_000_000
"""Counting those of cross-validation."""


@dataclass(frozen=True, eq=False)
class Cell:
    """One learner with fixed `settings` on one scenario. `spaces` holds the settings still to be tuned.

    `own_metrics` has the version of each of the user's metrics.
    """

    scenario: Scenario
    learner: LearnerBlock
    code: str
    settings: dict[str, Any]
    spaces: dict[str, Space]
    own_metrics: dict[str, str]

    @cached_property
    def id(self) -> str:
        return (
            f"{self.learner.label}-{digest(self.scenario.identity, self.learner.label, self.settings)[:14]}"
        )

    @property
    def has_own_code(self) -> bool:
        names = (self.learner.name, self.scenario.family, self.scenario.behaviour)
        return any(map(is_users, names)) or bool(self.own_metrics)

    @property
    def n_fits(self) -> int:
        return self.scenario.repeats * len(self.scenario.players)

    def key(self, *parts: Any) -> str:
        """A name in the store, which changes with the seed, the data, the code, or any of `parts`."""
        scenario = self.scenario
        return digest(
            scenario.identity, scenario.version, scenario.seed, self.learner.label, self.code, *parts
        )

    def column(self, setting: str) -> str:
        """The results' column for one of the learner's settings."""
        return f"learner_{setting}" if setting in self.scenario.fields or setting in RESERVED else setting


@dataclass(frozen=True, eq=False)
class Plan:
    spec: Spec
    cells: tuple[Cell, ...]
    workspace: Workspace

    @cached_property
    def axes(self) -> list[str]:
        """The scenario fields that take more than one value, unless only because behaviours' defaults differ."""
        scenarios = dict.fromkeys(cell.scenario for cell in self.cells)
        chosen = {name for each in scenarios for name in each.fields if name not in each.usual}
        varying = _varying([{k: v for k, v in s.fields.items() if k not in s.derived} for s in scenarios])
        return [name for name in varying if name in chosen]

    def variant(self, cell: Cell) -> dict[str, Any]:
        """The fixed settings that tell this cell from the others of its learner."""
        axes = cell.learner.axes
        return {cell.column(k): v for k, v in cell.settings.items() if len(axes.get(k, ())) > 1}

    def behaviour(self, scenario: Scenario) -> str:
        """The behaviour's name, with those of its settings that the sweep varies and that are not at their default."""
        varied = (name for name in scenario.unusual if name in self.axes)
        settings = (f"{name}={scenario.fields[name]}".removesuffix(".0") for name in varied)
        # Medians on different families cannot be compared, so each has columns of its own.
        family = [f"{scenario.family}:"] if "family" in self.axes else []
        return (
            "" if scenario.behaviour == NO_BEHAVIOUR else " ".join([*family, scenario.behaviour, *settings])
        )

    def n_trials(self, cell: Cell) -> int:
        lists = [space for space in cell.spaces.values() if not isinstance(space, Range)]
        if len(lists) < len(cell.spaces):
            return self.spec.tuning.trials
        return math.prod(map(len, lists)) if lists else 0

    def n_tuning_games(self, cell: Cell) -> int:
        return min(cell.scenario.repeats, self.spec.tuning.games or cell.scenario.repeats)

    def n_tuning_fits(self, cell: Cell) -> int:
        folds = self.spec.tuning.folds
        if folds == "loo":
            folds = n_steps(cell.scenario.fields)
        return self.n_trials(cell) * self.n_tuning_games(cell) * len(cell.scenario.players) * int(folds)


def load_plan(path: Path) -> Plan:
    """Read a sweep file and its data, and expand it. A plan past the size limits is refused."""
    workspace = Workspace.of(path.resolve().parent)
    with OwnModules(workspace).visible():
        return _expand(read_spec(path), workspace)


def _expand(spec: Spec, workspace: Workspace) -> Plan:
    _check_cells(sum(_n_cells(block, spec) for block in spec.blocks))
    chosen: dict[str, dict[str, Scenario]] = {}
    version = cache(code_version)
    metrics = {name: version(path) for name, path in spec.own_metrics.items()}
    for block in spec.blocks:
        for scenario in synthetic(block, spec) if isinstance(block, GamesBlock) else observed(block, spec):
            by_label = chosen.setdefault(scenario.identity, {})
            for label in block.learners:
                # Blocks may overlap. Their games are the same, so the longer run covers both.
                if label not in by_label or by_label[label].repeats < scenario.repeats:
                    by_label[label] = scenario
    codes = {label: version(block.name, block.method.cls) for label, block in spec.learners.items()}
    cells = {
        cell.id: cell
        for by_label in chosen.values()
        for label, scenario in by_label.items()
        for cell in _cells(scenario, spec.learners[label], codes[label], metrics)
    }
    _check_cells(len(cells))
    _check_metric_names(spec, cells.values())
    plan = Plan(spec, tuple(sorted(cells.values(), key=_order)), workspace)
    if (n_fits := sum(cell.n_fits + plan.n_tuning_fits(cell) for cell in plan.cells)) > MAX_FITS:
        raise InputError(
            f"The plan has {n_fits:,} fits, tuning included; the limit is {MAX_FITS:,}. "
            "Lower games.repeats or tune.games, or split the sweep."
        )
    return plan


def _cells(scenario: Scenario, block: LearnerBlock, code: str, metrics: dict[str, str]) -> Iterator[Cell]:
    defaults = plain(defaults_of(block.method.cls)) if isinstance(block.method.learner, type) else {}
    if scenario.uses_alpha and not issubclass(block.method.cls, Baseline):
        defaults |= {k: v for k, v in defaults_of(Beliefs).items() if block.method.is_of_state(k)}
    used = defaults.keys() | block.method.defaults.keys()
    spaces = {name: space for name, space in block.spaces.items() if name in used}
    for given in combinations({name: values for name, values in block.axes.items() if name in used}):
        settings = {name: value for name, value in (defaults | given).items() if name not in spaces}
        yield Cell(scenario, block, code, settings, spaces, metrics)


def _n_cells(block: GamesBlock | DataBlock, spec: Spec) -> int:
    scenarios = math.prod(map(len, block.axes.values())) if isinstance(block, GamesBlock) else 1
    return scenarios * sum(math.prod(map(len, spec.learners[each].axes.values())) for each in block.learners)


def _check_cells(n_cells: int) -> None:
    if n_cells > MAX_CELLS:
        raise InputError(
            f"The plan has {n_cells:,} cells; the limit is {MAX_CELLS:,}. "
            "Shorten the lists under games and learners, or split the sweep."
        )


def _check_metric_names(spec: Spec, cells: Iterable[Cell]) -> None:
    columns = {name for cell in cells for name in (*cell.scenario.fields, *cell.settings, *cell.spaces)}
    stored = {"number", "finished", "inputs", "actions", "features", "coefficients", "store_key"}
    for name in spec.own_metrics.keys() & (columns | RESERVED | stored):
        raise InputError(
            f"metrics.{name}: the results already have a column of that name. Rename the metric."
        )


def _varying(records: list[dict[str, Any]]) -> list[str]:
    values: dict[str, set[str]] = {}
    for record in records:
        for name, value in record.items():
            values.setdefault(name, set()).add(repr(value))
    return [name for name, seen in values.items() if len(seen) > 1]


def _order(cell: Cell) -> tuple[Any, ...]:
    scenario = cell.scenario
    fields = [natural_order(value) for name, value in scenario.fields.items() if name not in scenario.derived]
    settings = [natural_order(value) for value in cell.settings.values()]
    return (
        fields,
        scenario.identity,
        issubclass(cell.learner.method.cls, Baseline),
        cell.learner.label,
        settings,
    )
