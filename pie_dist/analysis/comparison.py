"""Tuning the learners that apply to one game, choosing among them, and scoring them beside the baselines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from pie_dist.analysis.budget import affordable_steps
from pie_dist.errors import InputError
from pie_dist.games.game import Game
from pie_dist.games.history import MANY_EPISODES, History
from pie_dist.games.states import state_named
from pie_dist.games.states.base import DEFAULT_ALPHA
from pie_dist.learners.adapter import REQUIREMENT, can_learn
from pie_dist.learners.method import Method
from pie_dist.learners.rules.learner import RuleLearner
from pie_dist.registry import BASELINES, LEARNERS, load
from pie_dist.scoring.evaluation import Evaluation, Outcome
from pie_dist.scoring.metrics import METRICS, Metric
from pie_dist.scoring.splits import hold_out
from pie_dist.scoring.validation import Score, best, cross_validate, for_tuning
from pie_dist.settings import defaults_of

FOLDS = 4
MAX_TUNING_STEPS = 20_000
_ALPHAS = (DEFAULT_ALPHA, 0.0, 0.3, 0.6, 0.8, 0.97)
_REFINEMENTS = 2
_MAX_QUICK_VALUES = 30_000_000
"""Of players × tuning steps × actions × features."""
_STEPS_OF_OVERHEAD = 2000
"""A fit on fewer steps is hardly quicker."""
_TOO_SLOW = "Too slow on a game of this size to run unless asked for by name."


@dataclass(frozen=True)
class Candidate:
    """A learner, with the values to try for its settings, and unless it was named the largest game to run it on."""

    name: str
    method: Method
    grid: Mapping[str, Sequence[float]]
    quick_up_to: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class Contender:
    """A tuned learner or a baseline, with an outcome for each fold and player, and for each player."""

    name: str
    method: Method
    tuned: Mapping[str, float] = field(default_factory=dict)
    validation: Sequence[Outcome] = ()
    held_out: Sequence[Outcome] = ()


@dataclass(frozen=True, eq=False)
class Comparison:
    """The first of the `learners` is the one whose payoffs are reported."""

    learners: list[Contender]
    baselines: list[Contender]

    @property
    def chosen(self) -> Contender:
        return self.learners[0]

    def with_best_first(self, metric: str) -> "Comparison":
        chosen = _choose(self.learners, metric)
        return replace(self, learners=sorted(self.learners, key=lambda each: each is not chosen))


def candidates(learners: Sequence[Any], prefix: str) -> list[Candidate]:
    """The learners asked for by name, as `module:Class` or as instances; by default all that are registered."""
    if learners:
        return [_candidate(each.strip() if isinstance(each, str) else each, prefix) for each in learners]
    offered = [_candidate(name, prefix) for name in LEARNERS]
    limits = [getattr(each.method.cls, "quick_up_to", (np.inf, np.inf)) for each in offered]
    return [replace(each, quick_up_to=limit) for each, limit in zip(offered, limits, strict=True) if limit]


def _candidate(learner: Any, prefix: str) -> Candidate:
    """An instance keeps its settings."""
    name = learner if isinstance(learner, str) else type(learner).__name__
    if isinstance(learner, str):
        name = name if ":" in name else name.lower()
        learner = load(name, LEARNERS, f"{prefix}learner")
    if not can_learn((method := Method(learner)).cls):
        raise InputError(f"{prefix}learner: {name} {REQUIREMENT}.")
    space = getattr(learner, "search_space", {}) if learner is method.cls else {}
    return Candidate(name, method, {key: space[key] for key in space if key in defaults_of(method.cls)})


def compare(
    game: Game,
    entrants: Sequence[Candidate],
    alpha: float | None,
    seed: int,
    metrics: Mapping[str, Metric] = METRICS,
) -> Comparison:
    """Tuning and the choice see the training steps only, so the held-out scores are fair to all.

    The discount describes the players and not the learner, so the first that needs it tunes it for the rest.
    """
    tuning, players = for_tuning(game), game.history.learned
    tuning = replace(tuning, history=_thinned(tuning.history))
    n_actions = max(len(game.history.players[i].actions) for i in players)
    n_features = state_named(game.state, {}).of(tuning.history, 0, only=np.arange(0)).X.shape[1]
    size = [
        n_actions * len(game.history),
        n_actions * n_features,
        len(players) * max(len(tuning.history), _STEPS_OF_OVERHEAD) * n_actions * n_features,
    ]

    def scored(contender: Contender) -> Contender:
        return replace(contender, held_out=held_out(contender.method, game, players, seed, metrics))

    learners, discount = [], DEFAULT_ALPHA if game.state == "given" else alpha
    for entrant in entrants:
        if entrant.quick_up_to and np.greater(size, [*entrant.quick_up_to, _MAX_QUICK_VALUES]).any():
            skipped = [Outcome(i, "skipped", _TOO_SLOW) for i in players]
            learners.append(Contender(entrant.name, entrant.method, held_out=skipped))
        elif issubclass(entrant.method.cls, RuleLearner):
            method = entrant.method.having({} if alpha is None else {"alpha": alpha})
            folds = cross_validate(method, tuning, players, FOLDS, seed=seed) if len(entrants) > 1 else []
            learners.append(scored(Contender(entrant.name, method, validation=folds)))
        else:
            learners.append(scored(_tuned(entrant, tuning, discount, seed)))
            discount = learners[-1].tuned["alpha"]
    baselines = [scored(Contender(name, Method(load(name, BASELINES, name)))) for name in BASELINES]
    return Comparison(learners, baselines)


def choosing_metric(game: Game) -> str:
    """One that every learner has. NSCC ranks actions within a step, and cannot see whether a player acts at all."""
    return "accuracy" if any(who.simultaneous for who in game.history.players) else "nscc"


def held_out(
    method: Method, game: Game, players: Sequence[int], seed: int, metrics: Mapping[str, Metric]
) -> list[Outcome]:
    split = hold_out(game)
    split = replace(split, train=affordable_steps(method, game, split.train))
    return Evaluation(method, game, split, seed, metrics=metrics, keep_steps=True).outcomes(players)


def _tuned(entrant: Candidate, game: Game, alpha: float | None, seed: int) -> Contender:
    """Search one setting at a time, and narrow in on the discount unless it is given."""
    metric = entrant.method.tuning_metric

    @cache
    def attempt(**values: float) -> Contender:
        settings = {name: values[name] for name in entrant.grid}
        method = Method(entrant.method.learner, settings, {"alpha": values["alpha"]})
        outcomes = cross_validate(method, game, game.history.learned, FOLDS, seed=seed)
        return Contender(entrant.name, method, values, outcomes)

    def varied(leader: Contender, name: str, options: Sequence[float]) -> list[Contender]:
        return [attempt(**{**leader.tuned, name: option}) for option in options]

    def winner(attempts: Sequence[Contender]) -> Contender:
        return attempts[best([Score.of(each.validation, metric) for each in attempts])]

    def with_best_settings(leader: Contender) -> Contender:
        for name, options in entrant.grid.items():
            leader = winner(varied(leader, name, options))
        return leader

    defaults = {name: options[0] for name, options in entrant.grid.items()}
    leader = with_best_settings(attempt(**defaults, alpha=DEFAULT_ALPHA if alpha is None else alpha))
    if alpha is not None:
        return leader
    alphas = list(_ALPHAS)
    for _ in range(_REFINEMENTS):
        centre, ends = winner(varied(leader, "alpha", alphas)).tuned["alpha"], np.unique([*alphas, 1.0])
        at = int(np.searchsorted(ends, centre))
        alphas += ((ends[max(at - 1, 0) : at + 2] + centre) / 2).round(3).tolist()
    return with_best_settings(winner(varied(leader, "alpha", alphas)))


def _choose(learners: Sequence[Contender], metric: str) -> Contender:
    """The first learner that could be scored, unless another leads it clearly.

    Scores move in coarse steps, so among near ties the highest score would be a matter of luck.
    """
    ran = [each for each in learners if each.held_out[0].status not in ("skipped", "failed")] or learners
    counts = [Score.of(each.validation, metric).scored for each in ran]
    usable = [each for each, count in zip(ran, counts, strict=True) if count == max(counts)]
    return max(usable, key=lambda rival: _clear_lead(rival, usable[0], metric))


def _clear_lead(rival: Contender, leader: Contender, metric: str) -> float:
    """The rival's mean lead over the folds and players, or 0 if it is within two standard errors."""
    pairs = [(a.metrics, b.metrics) for a, b in zip(rival.validation, leader.validation, strict=False)]
    leads = np.array([a[metric] - b[metric] for a, b in pairs if metric in a and metric in b])
    leads = -leads if METRICS[metric].lower_is_better else leads
    if len(leads) < 3 or leads.mean() <= 2 * leads.std(ddof=1) / np.sqrt(len(leads)):
        return 0.0
    return float(leads.mean())


def _thinned(history: History) -> History:
    """About `MAX_TUNING_STEPS` steps at most: evenly spaced episodes, and the start of each."""
    if len(history) <= MAX_TUNING_STEPS:
        return history
    episode = np.cumsum(history.starts) - 1
    position = np.arange(len(history)) - np.flatnonzero(history.starts)[episode]
    stride = max(min(round(len(history) / MAX_TUNING_STEPS), (episode[-1] + 1) // MANY_EPISODES), 1)
    kept = episode % stride == 0
    longest = np.searchsorted(np.cumsum(np.bincount(position[kept])), 1.5 * MAX_TUNING_STEPS)
    return history.take(np.flatnonzero(kept & (position <= longest)))
