"""What runs inside a task: make the games, fit them, and return outcomes. It writes nothing."""

import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from pie_dist.cluster.workers import prepare_worker, time_limit
from pie_dist.games.contract import check_game
from pie_dist.games.game import Game
from pie_dist.games.simulation import Simulation
from pie_dist.learners.adapter import Part
from pie_dist.learners.base import Learner
from pie_dist.learners.method import Method
from pie_dist.learners.seeding import seeded_globals
from pie_dist.registry import BASELINES, FAMILIES, LEARNERS, is_users, load, load_behaviour
from pie_dist.scoring.evaluation import Evaluation, Outcome, warm_up_scoring
from pie_dist.scoring.metrics import Metric, with_own
from pie_dist.scoring.splits import hold_out
from pie_dist.scoring.validation import folds_of, for_tuning
from pie_dist.sweep.own_code.recording import Recording
from pie_dist.sweep.own_code.workspace import Inputs, Workspace
from pie_dist.sweep.scenarios import game_seed
from pie_dist.sweep.work import Fits, Work

_CACHED_VALUES = 20_000_000
_CACHED_GAMES = 256
_CACHED_RECORDINGS = 32
_MIN_IMPORT_SECONDS = 120

_games: dict[tuple[object, str, int], tuple[Game, int]] = {}
_warm: set[str] = set()


@dataclass(frozen=True)
class Share:
    """Some players' parts of a `ShardedLearner`'s fit, or how that went wrong.

    The parts are pickled, since they may be of a user's class, which Ray could not import.
    """

    parts: bytes | Outcome
    inputs: Inputs


def run(work: Work, numbers: Sequence[int], shares: Sequence[Share] = ()) -> Fits:
    """These fits. A `ShardedLearner`'s may be finished from the `shares` of all its players."""
    inputs = {name: state for share in shares for name, state in share.inputs.items()}
    failure = next((share.parts for share in shares if isinstance(share.parts, Outcome)), None)
    with _own_code(work) as used:
        try:
            pickled = (share.parts for share in shares if isinstance(share.parts, bytes))
            parts = [part for each in pickled for part in pickle.loads(each)]
            fits = Fits.all_alike(work, numbers, failure) if failure else _fits(work, numbers, parts)
        except Exception as error:
            fits = Fits.all_alike(work, numbers, Outcome.of_error(0, error))
    return replace(fits, inputs=inputs | used())


def run_share(work: Work, repeat: int, players: Sequence[int]) -> Share:
    parts: bytes | Outcome
    with _own_code(work) as used:
        try:
            parts = pickle.dumps(list(map(_evaluations(work, _load(work), repeat)[0].part, players)))
        except Exception as error:
            parts = Outcome.of_error(0, error)
    return Share(parts, used())


def recording_of(work: Work) -> Recording:
    return _recording(work.run, work.own_names, work.workspace)


@lru_cache(maxsize=_CACHED_RECORDINGS)
def _recording(run: str, names: tuple[str, ...], workspace: Workspace | None) -> Recording:
    return Recording(workspace or Workspace.of(Path.cwd()))


@contextmanager
def _own_code(work: Work) -> Iterator[Callable[[], Inputs]]:
    """Let the user's code be imported. After the block, the result tells what it has used."""
    prepare_worker()
    warm_up_scoring()
    if not work.own_parts:
        yield dict
        return
    recording = recording_of(work)
    with recording.running(work.own_texts):
        yield recording.inputs


@dataclass(frozen=True)
class _Loaded:
    """The parts that a `Work` names."""

    method: Method
    metrics: dict[str, Metric]
    family: Any
    behaviour: type | None


def _load(work: Work) -> _Loaded:
    with time_limit(max(work.time_limit, _MIN_IMPORT_SECONDS)):
        method = Method(load(work.learner, LEARNERS | BASELINES, "class")).having(work.settings)
        metrics = with_own(work.metrics, "metrics")
        family = work.family and load(work.family, FAMILIES, "family")
        behaviour = load_behaviour(work.behaviour, "behaviour") if family else None
    # A user's learner is fitted on the sweep's games only, where the time limit holds.
    if work.kind not in _warm and not is_users(work.learner) and issubclass(method.cls, Learner):
        method.cls(**method.settings).warm_up()
        _warm.add(work.kind)
    needed = {work.tuning_metric: metrics[work.tuning_metric]} if work.folds else metrics
    return _Loaded(method, needed, family, behaviour)


def _fits(work: Work, numbers: Sequence[int], parts: list[Part]) -> Fits:
    loaded = _load(work)
    start, results = time.perf_counter(), []
    for repeat, of_game in groupby(numbers, lambda number: number // work.n_players):
        players = [number % work.n_players for number in of_game]
        try:
            evaluations = _evaluations(work, loaded, repeat)
            outcomes = [outcome for each in evaluations for outcome in each.outcomes(players, parts)]
        except Exception as error:
            outcomes = [Outcome.of_error(player, error) for player in players]
        results += [(repeat, game_seed(work.seed, work.source, repeat), outcome) for outcome in outcomes]
    return Fits(results, time.perf_counter() - start)


def _evaluations(work: Work, loaded: _Loaded, repeat: int) -> list[Evaluation]:
    """One for the held-out steps, or else one for each fold."""
    seed = game_seed(work.seed, work.source, repeat)
    game = _game(work, loaded, seed)
    options: dict[str, Any] = {
        "seed": seed,
        "limit": partial(time_limit, work.time_limit),
        "metrics": loaded.metrics,
    }
    if work.folds is not None:
        return folds_of(loaded.method, for_tuning(game), work.folds, **options)
    return [
        Evaluation(loaded.method, game, hold_out(game), keep_coefficients=work.keep_coefficients, **options)
    ]


def _game(work: Work, loaded: _Loaded, seed: int) -> Game:
    """The game, from this worker's recent ones if it can: trials, learners and players all share games."""
    # A game from another recording's modules would hide what the family used to make it.
    key = (recording_of(work) if work.has_own_game else None, work.version + work.identity, seed)
    if key not in _games:
        room = _CACHED_VALUES - work.n_values
        while _games and (len(_games) >= _CACHED_GAMES or sum(size for _, size in _games.values()) > room):
            del _games[next(iter(_games))]
        game = _generate(work, loaded, seed) if work.data is None else pickle.loads(_fetched(work.data))
        _games[key] = game, work.n_values or _CACHED_VALUES
    return _games[key][0]


def _generate(work: Work, loaded: _Loaded, seed: int) -> Game:
    # A built-in game ends, but may first have to compile.
    with time_limit(work.time_limit) if work.has_own_game else nullcontext(), seeded_globals(seed):
        simulation = Simulation(loaded.family, loaded.behaviour, work.game_settings)
        game = simulation.generate(np.random.default_rng(seed))
        check_game(game, work.n_players)
    return game


def _fetched(data: object) -> bytes:
    if isinstance(data, bytes):
        return data
    import ray

    return ray.get(data)  # type: ignore[call-overload]
