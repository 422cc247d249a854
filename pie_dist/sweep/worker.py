"""What runs inside a Ray task: make the games, fit them, and return outcomes. It writes nothing."""

import pickle
import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import ray

from pie_dist.cluster.workers import node_name, prepare_worker, time_limit
from pie_dist.games.contract import check_game
from pie_dist.games.families import FAMILIES
from pie_dist.games.game import DEFAULT_ALPHA, Game
from pie_dist.registry import is_built_in, load_class
from pie_dist.scoring.evaluation import Evaluation, Method, Outcome, Part, outcomes_of_error, warm_up_scoring
from pie_dist.scoring.splits import Folds, hold_out
from pie_dist.scoring.validation import cross_validate, for_tuning
from pie_dist.settings import defaults_of
from pie_dist.sweep.own_code import OwnCode, activate
from pie_dist.sweep.plan import Cell, game_seed, own_code
from pie_dist.sweep.spec import KNOWN_LEARNERS, Spec

_CACHED_VALUES = 20_000_000
_CACHED_GAMES = 256

_games: dict[tuple[str, int], tuple[Game, int]] = {}
_warm: set[str] = set()


@dataclass(frozen=True)
class Work:
    """All that a worker needs to fit a cell, or with `folds` to cross-validate a candidate.

    A fit is known by its number, repeat × players + player. Classes go by name, so that a worker imports
    them itself.
    """

    learner: str
    settings: dict[str, Any]
    joint: bool
    family: str
    family_settings: dict[str, Any]
    data: "ray.ObjectRef[bytes] | None"
    seed: int
    identity: str
    version: str
    n_players: int
    n_values: int
    own_code: OwnCode
    shipped: bool
    time_limit: float
    keep_coefficients: bool
    folds: Folds | None = None

    def having(self, settings: dict[str, Any]) -> "Work":
        return replace(self, settings=self.settings | settings)

    @property
    def kind(self) -> str:
        """The learner and the settings that choose its code, as opposed to its numbers."""
        choices = [(name, value) for name, value in self.settings.items() if not isinstance(value, float)]
        return f"{self.learner}{choices}"


class Works:
    """Makes each cell's `Work`, and puts each data set in Ray's object store once."""

    def __init__(self, spec: Spec, shipped: bool) -> None:
        self._spec, self._own_code, self._shipped = spec, own_code(spec), shipped
        self._data: dict[str, ray.ObjectRef[bytes]] = {}

    def of(self, cell: Cell) -> Work:
        scenario = cell.scenario
        if scenario.game is not None and scenario.identity not in self._data:
            # As arrays, the data would arrive read-only, and numba would compile every kernel again.
            self._data[scenario.identity] = ray.put(pickle.dumps(scenario.game))
        return Work(
            learner=cell.learner.name,
            settings=cell.settings,
            joint=cell.joint,
            family=scenario.family,
            family_settings=scenario.settings or {},
            data=self._data.get(scenario.identity),
            seed=scenario.seed,
            identity=scenario.identity,
            version=scenario.version,
            n_players=len(scenario.players),
            n_values=scenario.n_values,
            own_code=self._own_code,
            shipped=self._shipped,
            time_limit=self._spec.time_limit,
            keep_coefficients=self._spec.payoffs,
        )


@dataclass(frozen=True)
class Fits:
    """The outcomes of some of a `Work`'s fits, each with its repeat and its game's seed."""

    outcomes: list[tuple[int, int, Outcome]]
    seconds: float = 0.0
    node: str = ""


def run_shard(batches: Sequence[tuple[Work, Sequence[int]]]) -> list[Fits]:
    return [_run(work, numbers, None) for work, numbers in batches]


def run_parts(work: Work, repeat: int, players: Sequence[int]) -> list[Part] | Outcome:
    """Some players' shares of a `ShardedLearner`'s fit, or how that went wrong."""
    try:
        evaluation = _evaluation(work, _method(work), repeat)
        return [evaluation.part(player) for player in players]
    except Exception as error:
        return outcomes_of_error([0], error)[0]


def run_join(work: Work, numbers: Sequence[int], *shares: list[Part] | Outcome) -> list[Fits]:
    parts: list[Part] = []
    for share in shares:
        if isinstance(share, Outcome):
            return [all_alike(work, numbers, share, node_name())]
        parts += share
    return [_run(work, numbers, parts)]


def all_alike(work: Work, numbers: Sequence[int], outcome: Outcome, node: str = "") -> Fits:
    """The same outcome for each of these fits."""
    fits = (divmod(number, work.n_players) for number in numbers)
    return Fits(
        [(r, game_seed(work.seed, work.identity, r), replace(outcome, player=p)) for r, p in fits], 0, node
    )


def _run(work: Work, numbers: Sequence[int], parts: list[Part] | None) -> Fits:
    try:
        method = _method(work)
    except Exception as error:
        return all_alike(work, numbers, outcomes_of_error([0], error)[0], node_name())
    start, results = time.perf_counter(), []
    for repeat, of_game in groupby(numbers, lambda number: number // work.n_players):
        players = [number % work.n_players for number in of_game]
        seed = game_seed(work.seed, work.identity, repeat)
        try:
            if work.folds is None:
                outcomes = _evaluation(work, method, repeat).outcomes(players, parts)
            else:
                game, guard = for_tuning(_game(work, repeat)), partial(time_limit, work.time_limit)
                outcomes = cross_validate(method, game, players, work.folds, seed, guard)
        except Exception as error:
            outcomes = outcomes_of_error(players, error)
        results += [(repeat, seed, outcome) for outcome in outcomes]
    return Fits(results, time.perf_counter() - start, node_name())


def _method(work: Work) -> Method:
    prepare_worker()
    warm_up_scoring()
    activate(work.own_code, work.shipped)
    cls = load_class(work.learner, KNOWN_LEARNERS, "class")
    settings = dict(work.settings)
    alpha = DEFAULT_ALPHA if "alpha" in defaults_of(cls) else settings.pop("alpha", DEFAULT_ALPHA)
    # A user's learner is fitted on the sweep's games only, where the time limit holds.
    if work.kind not in _warm and is_built_in(cls.__module__):
        cls(**settings).warm_up()
        _warm.add(work.kind)
    return Method(cls, alpha, settings)


def _evaluation(work: Work, method: Method, repeat: int) -> Evaluation:
    game, seed = _game(work, repeat), game_seed(work.seed, work.identity, repeat)
    guard = partial(time_limit, work.time_limit)
    return Evaluation(method, game, hold_out(game), seed, work.keep_coefficients, guard)


def _game(work: Work, repeat: int) -> Game:
    """The game, from this worker's recent ones if it can: trials, learners and players all share games."""
    seed = game_seed(work.seed, work.identity, repeat)
    key = (work.version, seed)
    if key not in _games:
        room = _CACHED_VALUES - work.n_values
        while _games and (len(_games) >= _CACHED_GAMES or sum(size for _, size in _games.values()) > room):
            del _games[next(iter(_games))]
        if work.data is not None:
            game = pickle.loads(ray.get(work.data))
        else:
            family = load_class(work.family, FAMILIES, "family")(**work.family_settings)
            # A built-in family ends, but may first have to compile.
            with nullcontext() if is_built_in(type(family).__module__) else time_limit(work.time_limit):
                game = family.generate(np.random.default_rng(seed))
                check_game(game, work.n_players)
        _games[key] = game, work.n_values or _CACHED_VALUES
    return _games[key][0]
