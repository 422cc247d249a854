"""Reading and checking a sweep file. Nothing here is slow to import, so a mistake is reported at once."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from pie_dist.errors import InputError, brief, suggest
from pie_dist.games.states.discounted import Beliefs
from pie_dist.layouts.source import DataSource, data_source
from pie_dist.learners.adapter import can_learn, has_probabilities
from pie_dist.learners.method import Method
from pie_dist.registry import BASELINES, FAMILIES, LEARNERS, load
from pie_dist.scoring.metrics import METRICS
from pie_dist.settings import (
    REQUIRED,
    Count,
    Positive,
    Several,
    check_settings,
    check_value,
    defaults_of,
)
from pie_dist.sweep.document import read_document

DEFAULT_REPEATS = 10

Check = Callable[[Any], Any]


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool


Space = tuple[Any, ...] | Range


@dataclass(frozen=True)
class LearnerBlock:
    """One entry of `learners`. `axes` holds each fixed setting's values, and `spaces` what is tuned."""

    label: str
    name: str
    method: Method
    axes: dict[str, tuple[Any, ...]]
    spaces: dict[str, Space]


@dataclass(frozen=True)
class GamesBlock:
    where: str
    learners: tuple[str, ...]
    name: str
    cls: type
    axes: dict[str, tuple[Any, ...]]
    repeats: int


@dataclass(frozen=True)
class DataBlock:
    where: str
    learners: tuple[str, ...]
    source: DataSource
    options: dict[str, Any]


@dataclass(frozen=True)
class Tuning:
    """The `tune` block."""

    folds: Several | Literal["loo"] = 5
    trials: Annotated[int, Field(ge=1, le=10_000)] = 20
    metric: str | None = None
    games: Count | None = None


@dataclass(frozen=True)
class _TopLevel:
    name: Annotated[str, Field(min_length=1, max_length=200)] = ""
    seed: Annotated[int, Field(ge=0)] = 0
    games: Any = None
    data: Any = None
    learners: Any = None
    tune: Any = field(default_factory=dict)
    payoffs: bool = False
    time_limit: Annotated[Positive, Field(le=1e8)] = 3600.0


@dataclass(frozen=True)
class Spec:
    """A checked sweep file. `document` is what the file said, and `folder` is where it lies."""

    name: str
    seed: int
    blocks: tuple[GamesBlock | DataBlock, ...]
    learners: dict[str, LearnerBlock]
    tuning: Tuning
    payoffs: bool
    time_limit: float
    document: dict[str, Any]
    folder: Path


def read_spec(path: Path) -> Spec:
    """Read and check a sweep file. A user's own classes must be importable."""
    if not path.is_file():
        raise InputError(f"There is no sweep file {path}. {suggest(path.name, _yaml_names(path.parent))}")
    document = read_document(path)
    try:
        return _spec(_mapping(document, "The file"), path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _spec(document: dict[str, Any], path: Path) -> Spec:
    top = _TopLevel(**check_settings(_TopLevel, {"name": path.stem} | document, ""))
    tuning = Tuning(**check_settings(Tuning, _mapping(top.tune or {}, "tune"), "tune"))
    tunable = [name for name, metric in METRICS.items() if metric.tunable]
    if tuning.metric not in (None, *tunable):
        raise InputError(
            f"tune.metric: cannot tune by '{tuning.metric}', since tuning sees held-out choices only. "
            + suggest(tuning.metric, tunable)
        )
    if (top.games is None) == (top.data is None):
        raise InputError("Give either `games` (synthetic) or `data` (a file), and not both.")
    if not top.learners:
        raise InputError("learners: name at least one, as in `learners: {svm: {}}`.")
    entries = _mapping(top.learners, "learners")
    learners = {label: _learner(label, settings) for label, settings in entries.items()}
    for block in learners.values():
        if block.spaces and tuning.metric and not _gives(block.method, tuning.metric):
            raise InputError(
                f"tune.metric: {block.label} gives no {tuning.metric} to tune by. "
                "Leave the metric out, and each learner uses its own."
            )
    folder = path.resolve().parent
    blocks: list[GamesBlock | DataBlock] = []
    for where, entry in _blocks("games" if top.data is None else "data", top.data or top.games):
        labels = _values(
            entry.pop("learners", list(learners)), f"{where}.learners", partial(_label, learners, where)
        )
        if top.data is None:
            blocks.append(_games(entry, where, labels))
        else:
            blocks.append(DataBlock(where, (*labels, *BASELINES), data_source(entry, where, folder), entry))
    if top.data is not None:
        learners = {label: _learner(label, {}) for label in BASELINES} | learners
    payoffs = top.payoffs or top.data is not None
    return Spec(
        top.name, top.seed, tuple(blocks), learners, tuning, payoffs, top.time_limit, document, folder
    )


def _gives(method: Method, metric: str) -> bool:
    if metric == "log_likelihood" and has_probabilities(method.learner):
        return True
    return metric == method.tuning_metric or metric not in ("log_likelihood", "log_loss")


def _blocks(key: str, value: Any) -> list[tuple[str, dict[str, Any]]]:
    if not isinstance(value, list):
        return [(key, _mapping(value, key))]
    if not value:
        raise InputError(f"{key}: the list is empty. Give at least one block.")
    return [(f"{key}[{i}]", _mapping(block, f"{key}[{i}]")) for i, block in enumerate(value)]


def _games(block: dict[str, Any], where: str, labels: tuple[str, ...]) -> GamesBlock:
    name = check_value(TypeAdapter(str), block.pop("family", "linear"), f"{where}.family")
    cls = load(name, FAMILIES, f"{where}.family")
    if not hasattr(cls, "generate"):
        raise InputError(f"{where}.family: {name} needs a method generate(rng) that returns a Game.")
    repeats = check_value(TypeAdapter(Count), block.pop("repeats", DEFAULT_REPEATS), f"{where}.repeats")
    _check_names(cls, block, where, also=("family", "repeats", "learners"))
    axes = {key: _values(value, f"{where}.{key}", _checker(cls, key, where)) for key, value in block.items()}
    return GamesBlock(where, labels, name, cls, axes, repeats)


def _learner(label: str, entry: Any) -> LearnerBlock:
    where = f"learners.{label}"
    settings = _mapping({} if entry is None else entry, where)
    name = check_value(TypeAdapter(str), settings.pop("class", label), f"{where}.class")
    cls = load(name, LEARNERS | BASELINES, where if name == label else f"{where}.class")
    if not (isinstance(cls, type) and can_learn(cls)):
        raise InputError(f"{where}.class: {name} needs the methods fit(X, y) and payoffs(X).")
    _check_names(cls, settings, where, also=("class", *defaults_of(Beliefs)))
    axes: dict[str, tuple[Any, ...]] = {}
    spaces: dict[str, Space] = {}
    for key, value in settings.items():
        if isinstance(value, dict):
            spaces[key] = _space(value, f"{where}.{key}", _checker(cls, key, where))
        else:
            axes[key] = _values(value, f"{where}.{key}", _checker(cls, key, where))
    return LearnerBlock(label, name, Method(cls), axes, spaces)


def _label(learners: Mapping[str, LearnerBlock], where: str, label: Any) -> Any:
    if not isinstance(label, str) or label not in learners:
        raise InputError(f"{where}.learners: '{label}' is not among the learners. {suggest(label, learners)}")
    return label


def _check_names(cls: type, given: Mapping[str, Any], where: str, also: tuple[str, ...]) -> None:
    defaults = defaults_of(cls)
    for key in given:
        if key not in defaults and key not in also:
            raise InputError(f"{where}.{key}: unknown setting. {suggest(key, [*defaults, *also])}")
    for key, default in defaults.items():
        if default is REQUIRED and key not in given:
            raise InputError(f"{where}.{key}: missing. {cls.__name__} has no default for it.")


def _checker(cls: type, key: str, where: str) -> Check:
    return lambda value: check_settings(cls if key in defaults_of(cls) else Beliefs, {key: value}, where)[key]


def _space(setting: dict[str, Any], where: str, check: Check) -> Space:
    _, space = _only_entry(setting, ("tune",), where)
    where = f"{where}.tune"
    if not isinstance(space, dict):
        return _values(space, where, check)
    kind, ends = _only_entry(space, ("uniform", "loguniform"), where)
    pair = TypeAdapter[list[float]](Annotated[list[float], Field(min_length=2, max_length=2)])
    low, high = (check(end) for end in check_value(pair, ends, f"{where}.{kind}"))
    if low >= high or (kind == "loguniform" and low <= 0):
        needs = "0 < low < high" if kind == "loguniform" else "low < high"
        raise InputError(f"{where}.{kind}: {ends} is not a range. Give [low, high] with {needs}.")
    return Range(low, high, log=kind == "loguniform")


def _only_entry(mapping: dict[str, Any], allowed: tuple[str, ...], where: str) -> tuple[str, Any]:
    for key in mapping:
        if key not in allowed:
            raise InputError(f"{where}.{key}: unknown key. {suggest(key, allowed)}")
    if len(mapping) != 1:
        raise InputError(f"{where}: give exactly one of: {', '.join(allowed)}.")
    return next(iter(mapping.items()))


def _values(value: Any, where: str, check: Check) -> tuple[Any, ...]:
    """An axis: its checked values, without repeats, in an order that does not depend on the file's."""
    values = value if isinstance(value, list) else [value]
    if not values:
        raise InputError(f"{where}: the list is empty. Give at least one value.")
    return tuple(sorted({repr(each): each for each in map(check, values)}.values(), key=natural_order))


def natural_order(value: Any) -> tuple[int, Any]:
    """A sort key for settings of any type: numbers by size, then the rest as text."""
    return (0, value) if isinstance(value, int | float) else (1, str(value))


def _mapping(value: Any, where: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{where} must hold `key: value` pairs, not {brief(value)}.")
    return {str(key): entry for key, entry in value.items()}


def _yaml_names(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.glob("*.y*ml"))
