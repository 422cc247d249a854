"""Reading and checking a sweep file. Nothing here is slow to import, so a mistake is reported at once."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from pie_dist.errors import InputError, suggest
from pie_dist.games.families.table import Table
from pie_dist.games.families.textbook import TEXTBOOK
from pie_dist.games.normal_form import lists_games
from pie_dist.games.simulation import default_behaviour, settings_of
from pie_dist.games.states.discounted import Beliefs
from pie_dist.layouts.payoffs import read_payoffs
from pie_dist.layouts.source import DataSource, data_source
from pie_dist.learners.adapter import REQUIREMENT, can_learn, has_probabilities
from pie_dist.learners.method import Method
from pie_dist.registry import BASELINES, FAMILIES, LEARNERS, NO_BEHAVIOUR, load, load_behaviour
from pie_dist.scoring.metrics import Metric, with_own
from pie_dist.settings import (
    Count,
    Positive,
    Several,
    check_settings,
    check_value,
    defaults_of,
)
from pie_dist.sweep.axes import Space, as_mapping, axis, check_names, checker, search_space
from pie_dist.sweep.document import read_document

DEFAULT_REPEATS = 10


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
    """One family with one behaviour. `files` are those of its payoffs, by what the spec calls them."""

    where: str
    learners: tuple[str, ...]
    family_name: str
    family: type
    behaviour_name: str
    behaviour: type | None
    axes: dict[str, tuple[Any, ...]]
    repeats: int
    files: dict[str, Path]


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
    metrics: Any = None
    tune: Any = field(default_factory=dict)
    payoffs: bool = False
    time_limit: Annotated[Positive, Field(le=1e8)] = 3600.0


@dataclass(frozen=True)
class Spec:
    """A checked sweep file. `document` is what the file said, and `folder` is where it lies.

    `metrics` are all of them, and `own_metrics` gives the user's as `module:function`.
    """

    name: str
    seed: int
    blocks: tuple[GamesBlock | DataBlock, ...]
    learners: dict[str, LearnerBlock]
    metrics: dict[str, Metric]
    own_metrics: dict[str, str]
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
        return _spec(as_mapping(document, "The file"), path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _spec(document: dict[str, Any], path: Path) -> Spec:
    top = _TopLevel(**check_settings(_TopLevel, {"name": path.stem} | document, ""))
    tuning = Tuning(**check_settings(Tuning, as_mapping(top.tune or {}, "tune"), "tune"))
    own_metrics = as_mapping(top.metrics or {}, "metrics")
    metrics = with_own(own_metrics, "metrics")
    tunable = [name for name, metric in metrics.items() if metric.tunable]
    if tuning.metric not in (None, *tunable):
        raise InputError(
            f"tune.metric: cannot tune by '{tuning.metric}', since tuning sees held-out choices only. "
            + suggest(tuning.metric, tunable)
        )
    if (top.games is None) == (top.data is None):
        raise InputError("Give either `games` (synthetic) or `data` (a file), and not both.")
    if not top.learners:
        raise InputError("learners: name at least one, as in `learners: {svm: {}}`.")
    entries = as_mapping(top.learners, "learners")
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
        labels = axis(
            entry.pop("learners", list(learners)), f"{where}.learners", partial(_label, learners, where)
        )
        if top.data is None:
            blocks += _games(entry, where, labels, folder)
        else:
            blocks.append(DataBlock(where, (*labels, *BASELINES), data_source(entry, where, folder), entry))
    if top.data is not None:
        learners = {label: _learner(label, {}) for label in BASELINES} | learners
    payoffs = top.payoffs or top.data is not None
    return Spec(
        top.name,
        top.seed,
        tuple(blocks),
        learners,
        metrics,
        own_metrics,
        tuning,
        payoffs,
        top.time_limit,
        document,
        folder,
    )


def _gives(method: Method, metric: str) -> bool:
    if metric == "log_likelihood" and has_probabilities(method.learner):
        return True
    return metric == method.tuning_metric or metric not in ("log_likelihood", "log_loss")


def _blocks(key: str, value: Any) -> list[tuple[str, dict[str, Any]]]:
    if not isinstance(value, list):
        return [(key, as_mapping(value, key))]
    if not value:
        raise InputError(f"{key}: the list is empty. Give at least one block.")
    return [(f"{key}[{i}]", as_mapping(block, f"{key}[{i}]")) for i, block in enumerate(value)]


def _games(block: dict[str, Any], where: str, labels: tuple[str, ...], folder: Path) -> Iterator[GamesBlock]:
    """A block for each behaviour, with those of the settings that it has."""
    name = check_value(TypeAdapter(str), block.pop("family", "linear"), f"{where}.family")
    family = load(name, FAMILIES, f"{where}.family")
    if not isinstance(family, type):
        raise InputError(f"{where}.family: {name} is not a class. Name the family's class.")
    repeats = check_value(TypeAdapter(Count), block.pop("repeats", DEFAULT_REPEATS), f"{where}.repeats")
    # A family that plays itself may have a `behaviour` of its own among its settings.
    given = None if "behaviour" in defaults_of(family) else block.pop("behaviour", None)
    as_text = partial(check_value, TypeAdapter(str), field=f"{where}.behaviour")
    names = axis(given or default_behaviour(family) or NO_BEHAVIOUR, f"{where}.behaviour", as_text)
    behaviours = {each: load_behaviour(each, f"{where}.behaviour") for each in names}
    try:
        accepted = {each: settings_of(family, behaviours[each]) for each in names}
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    defaults = {key: setting.default for known in accepted.values() for key, setting in known.items()}
    check_names(defaults, block, where, also=("family", "behaviour", "repeats", "learners"))
    files = {}
    if issubclass(family, Table):
        tables = block["payoffs"] if lists_games(block["payoffs"]) else [block["payoffs"]]
        files = {each: folder / each for each in tables if isinstance(each, str) and each not in TEXTBOOK}
        block["payoffs"] = games = [read_payoffs(each, folder, f"{where}.payoffs") for each in tables]
        if len(set(map(str, games))) < len(set(games)):
            raise InputError(f"{where}.payoffs: two different files have the same name. Rename one.")
    for each, known in accepted.items():
        axes = {
            k: axis(v, f"{where}.{k}", checker(known[k].owner, k, where))
            for k, v in block.items()
            if k in known
        }
        yield GamesBlock(where, labels, name, family, each, behaviours[each], axes, repeats, files)


def _learner(label: str, entry: Any) -> LearnerBlock:
    where = f"learners.{label}"
    settings = as_mapping({} if entry is None else entry, where)
    name = check_value(TypeAdapter(str), settings.pop("class", label), f"{where}.class")
    method = Method(load(name, LEARNERS | BASELINES, where if name == label else f"{where}.class"))
    if not can_learn(method.cls):
        raise InputError(f"{where}.class: {name} {REQUIREMENT}.")
    check_names(method.defaults, settings, where, also=("class", *defaults_of(Beliefs)))
    axes: dict[str, tuple[Any, ...]] = {}
    spaces: dict[str, Space] = {}
    for key, value in settings.items():
        check = checker(Beliefs if method.is_of_state(key) else method.cls, key, where)
        if isinstance(value, dict):
            spaces[key] = search_space(value, f"{where}.{key}", check)
        else:
            axes[key] = axis(value, f"{where}.{key}", check)
    return LearnerBlock(label, name, method, axes, spaces)


def _label(learners: Mapping[str, LearnerBlock], where: str, label: Any) -> Any:
    if not isinstance(label, str) or label not in learners:
        raise InputError(f"{where}.learners: '{label}' is not among the learners. {suggest(label, learners)}")
    return label


def _yaml_names(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.glob("*.y*ml"))
