"""A spec expands into cells: scenario × learner × fixed settings.

Names, seeds and keys come from content alone, never from a position in the spec, so results do not depend
on its order and a spec can grow without disturbing what is done.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from pathlib import Path
from typing import Any, get_args

from pie_dist.errors import InputError
from pie_dist.games.game import MAX_GAME_VALUES, Game, n_steps
from pie_dist.games.states.discounted import Beliefs
from pie_dist.learners.base import Status
from pie_dist.learners.baselines import Baseline
from pie_dist.registry import is_users
from pie_dist.scoring.metrics import METRICS
from pie_dist.settings import defaults_of
from pie_dist.sweep.fingerprints import digest, seed_from
from pie_dist.sweep.own_code.modules import OwnModules
from pie_dist.sweep.own_code.workspace import Workspace
from pie_dist.sweep.spec import (
    DataBlock,
    GamesBlock,
    LearnerBlock,
    Range,
    Space,
    Spec,
    natural_order,
    read_spec,
)
from pie_dist.sweep.versions import code_version
from pie_dist.tables.guard import file_digest

MAX_CELLS = 20_000
MAX_FITS = 100_000_000
"""Counting those of cross-validation."""

_PLAIN = bool | int | float | str | None
_RESERVED = {"cell", "repeat", "game_seed", "player", "learner", "node", "status", "message", *METRICS}
_RESERVED |= {"trial", "metric", "score", "scored", "failed", "seconds", "chosen", "tuned", *get_args(Status)}
_RESERVED |= {"action", "feature", "value"}


@dataclass(frozen=True, eq=False)
class Scenario:
    """A kind of game to repeat, or one group of a data file.

    Attributes:
        identity: what it is; with `seed` and a repeat number, this gives a game's seed.
        version: a hash of the family's code or of the data.
        fields: its columns in the results. Those in `derived` follow from the others, and make no axis.
        family, settings: what generates a synthetic game. `game` holds real data instead.
    """

    identity: str
    version: str
    seed: int
    fields: dict[str, Any]
    players: tuple[str, ...]
    repeats: int
    n_values: int
    uses_alpha: bool
    derived: tuple[str, ...] = ()
    family: str = ""
    settings: dict[str, Any] | None = None
    game: Game | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Cell:
    """One learner with fixed `settings` on one scenario. `spaces` holds the settings still to be tuned."""

    scenario: Scenario
    learner: LearnerBlock
    code: str
    settings: dict[str, Any]
    spaces: dict[str, Space]

    @cached_property
    def id(self) -> str:
        return (
            f"{self.learner.label}-{digest(self.scenario.identity, self.learner.label, self.settings)[:14]}"
        )

    @property
    def has_own_code(self) -> bool:
        return is_users(self.learner.name) or is_users(self.scenario.family)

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
        return f"learner_{setting}" if setting in self.scenario.fields or setting in _RESERVED else setting


@dataclass(frozen=True, eq=False)
class Plan:
    spec: Spec
    cells: tuple[Cell, ...]
    workspace: Workspace

    @cached_property
    def axes(self) -> list[str]:
        """The scenario fields that take more than one value."""
        scenarios = dict.fromkeys(cell.scenario for cell in self.cells)
        return _varying([{k: v for k, v in s.fields.items() if k not in s.derived} for s in scenarios])

    def variant(self, cell: Cell) -> dict[str, Any]:
        """The fixed settings that tell this cell from the others of its learner."""
        axes = cell.learner.axes
        return {cell.column(k): v for k, v in cell.settings.items() if len(axes.get(k, ())) > 1}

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
    for block in spec.blocks:
        for scenario in _synthetic(block, spec) if isinstance(block, GamesBlock) else _observed(block, spec):
            by_label = chosen.setdefault(scenario.identity, {})
            for label in block.learners:
                # Blocks may overlap. Their games are the same, so the longer run covers both.
                if label not in by_label or by_label[label].repeats < scenario.repeats:
                    by_label[label] = scenario
    cells = {
        cell.id: cell
        for by_label in chosen.values()
        for label, scenario in by_label.items()
        for cell in _cells(
            scenario,
            spec.learners[label],
            version(spec.learners[label].name, spec.learners[label].method.cls),
        )
    }
    _check_cells(len(cells))
    plan = Plan(spec, tuple(sorted(cells.values(), key=_order)), workspace)
    if (n_fits := sum(cell.n_fits + plan.n_tuning_fits(cell) for cell in plan.cells)) > MAX_FITS:
        raise InputError(
            f"The plan has {n_fits:,} fits, tuning included; the limit is {MAX_FITS:,}. "
            "Lower games.repeats or tune.games, or split the sweep."
        )
    return plan


def game_seed(seed: int, identity: str, repeat: int) -> int:
    return seed_from(seed, identity, repeat)


def combinations(axes: Mapping[str, tuple[Any, ...]]) -> Iterator[dict[str, Any]]:
    names = sorted(axes)
    return (dict(zip(names, values, strict=True)) for values in product(*(axes[name] for name in names)))


def _synthetic(block: GamesBlock, spec: Spec) -> Iterator[Scenario]:
    version = code_version(block.name, block.cls)
    for given in combinations(block.axes):
        settings = _plain_defaults(block.cls) | given
        try:
            family = block.cls(**given)
            players = tuple(f"p{i + 1}" for i in range(family.players))
        except (ValueError, AttributeError) as error:
            raise InputError(f"{block.where} with {given}: {error}") from None
        fields = {f"game_{k}" if k in _RESERVED else k: as_column(v) for k, v in settings.items()}
        yield Scenario(
            identity=digest(block.name, settings),
            version=version,
            seed=spec.seed,
            fields={"family": block.name, "players": len(players)} | fields,
            players=players,
            repeats=block.repeats,
            n_values=getattr(family, "n_values", 0),
            uses_alpha=not getattr(family, "given_states", False),
            family=block.name,
            settings=given,
        )


def _observed(block: DataBlock, spec: Spec) -> Iterator[Scenario]:
    siblings = [other.options for other in spec.blocks if isinstance(other, DataBlock)]
    files = block.source.files
    options = {key: files[key].name if key in files else value for key, value in block.options.items()}
    # Only what tells the blocks apart becomes a column.
    differing = {key for each in siblings for key in each if any(each[key] != o.get(key) for o in siblings)}
    apart = {f"data_{key}": str(options.get(key, "")) for key in sorted(differing - {"path", "state"})}
    name = distinct_name(block, spec)
    truth = file_digest(files["truth"]) if "truth" in files else None
    for group in block.source.read():
        history, state = group.game.history, group.game.state
        players = tuple(history.players[i].name for i in history.learned)
        fields = {"data": name, "state": state, "players": len(players), "length": len(history)} | apart
        by = {f"by_{k}" if k in fields or k in _RESERVED else k: v for k, v in group.by.items()}
        sizes = [len(player.taken) - 1 for player in history.players]
        width = min(math.prod(sizes) // min(sizes), len(history)) if state == "beliefs" else 0
        n_actions = sum(len(player.actions) for player in history.players)
        yield Scenario(
            identity=digest(name, options, group.by),
            version=digest(history, state, truth),
            seed=spec.seed,
            fields=fields | by,
            players=players,
            repeats=1,
            n_values=min(len(history) * max(width, n_actions), MAX_GAME_VALUES),
            uses_alpha=state != "given",
            derived=("players", "length"),
            game=group.game,
            notes=group.notes,
        )


def distinct_name(block: DataBlock, spec: Spec) -> str:
    """The data file's name, with as many of its folders as tell it from the spec's other files."""
    path = block.source.files["path"].resolve()
    others = {b.source.files["path"].resolve() for b in spec.blocks if isinstance(b, DataBlock)} - {path}
    depth = next(n for n in range(1, 99) if all(other.parts[-n:] != path.parts[-n:] for other in others))
    return "/".join(path.parts[-depth:])


def _cells(scenario: Scenario, block: LearnerBlock, code: str) -> Iterator[Cell]:
    defaults = _plain_defaults(block.method.cls)
    if scenario.uses_alpha and not issubclass(block.method.cls, Baseline):
        defaults |= {k: v for k, v in defaults_of(Beliefs).items() if block.method.is_of_state(k)}
    used = defaults.keys() | defaults_of(block.method.cls).keys()
    spaces = {name: space for name, space in block.spaces.items() if name in used}
    for given in combinations({name: values for name, values in block.axes.items() if name in used}):
        settings = {name: value for name, value in (defaults | given).items() if name not in spaces}
        yield Cell(scenario, block, code, settings, spaces)


def _plain_defaults(cls: type) -> dict[str, Any]:
    """The defaults that can be named in keys and results. The others are left to the class, and its code's hash."""
    return {name: value for name, value in defaults_of(cls).items() if isinstance(value, _PLAIN)}


def as_column(value: Any) -> Any:
    """A setting as the results hold it: a list or a mapping becomes text."""
    return value if isinstance(value, _PLAIN) else str(value)


def _n_cells(block: GamesBlock | DataBlock, spec: Spec) -> int:
    scenarios = math.prod(map(len, block.axes.values())) if isinstance(block, GamesBlock) else 1
    return scenarios * sum(math.prod(map(len, spec.learners[each].axes.values())) for each in block.learners)


def _check_cells(n_cells: int) -> None:
    if n_cells > MAX_CELLS:
        raise InputError(
            f"The plan has {n_cells:,} cells; the limit is {MAX_CELLS:,}. "
            "Shorten the lists under games and learners, or split the sweep."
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
