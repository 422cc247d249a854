"""Tuning the learners that apply to one game, choosing among them, and scoring them beside the baselines."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from pie_dist.errors import InputError, suggest
from pie_dist.games.game import DEFAULT_ALPHA, Game
from pie_dist.games.history import History
from pie_dist.games.states import situations_met
from pie_dist.learners import BASELINES
from pie_dist.learners.cbs import CBS
from pie_dist.learners.icel import ICEL
from pie_dist.learners.logit import Logit
from pie_dist.learners.sca import SCA
from pie_dist.learners.svm import SVM
from pie_dist.registry import load_class
from pie_dist.scoring.evaluation import Evaluation, Method, Outcome
from pie_dist.scoring.names import LOWER_IS_BETTER, tuning_metric
from pie_dist.scoring.splits import MANY_EPISODES, hold_out
from pie_dist.scoring.validation import Score, best, cross_validate, for_tuning

FOLDS = 4
MOST_TUNING_STEPS = 20_000
_ALPHAS = (DEFAULT_ALPHA, 0.0, 0.3, 0.6, 0.8, 0.97)
_REFINEMENTS = 2


@dataclass(frozen=True)
class Candidate:
    """A learner, with the values to try for its settings. The first value wins a tie.

    Unless it is asked for by name, it sits out a game with more than `most_choices` steps × actions or
    `most_weights` actions × features, on which it would keep the user waiting.
    """

    name: str
    learner: Any
    grid: Mapping[str, Sequence[float]] = field(default_factory=dict)
    most_choices: float = np.inf
    most_weights: float = np.inf


_OFFERED = (
    Candidate("logit", Logit(), {"C": (100, 10, 1, 0.1, 1000, 10_000)}),
    Candidate("svm", SVM(), {"C": (1, 10, 0.1, 100)}, most_choices=500_000),
    Candidate("svm-rbf", SVM(kernel="rbf"), {"C": (1, 10, 0.1)}, most_choices=1500),
    Candidate("sca", SCA(), {"epsilon": (1.0, 0.8)}, most_choices=50_000, most_weights=300),
    Candidate("cbs", CBS(), most_choices=5000, most_weights=40),
    Candidate("icel", ICEL(), most_choices=50_000, most_weights=100),
)


@dataclass(frozen=True, eq=False)
class Contender:
    """A tuned learner or a baseline, with an outcome for each fold and player, and for each player.

    `plausible_alphas` are the discounts that cross-validation could not tell from the best, if it tuned them.
    """

    name: str
    method: Method
    tuned: Mapping[str, float] = field(default_factory=dict)
    validation: Sequence[Outcome] = ()
    held_out: Sequence[Outcome] = ()
    plausible_alphas: Sequence[float] = ()


@dataclass(frozen=True, eq=False)
class Comparison:
    """`game` has the state on which the learners were compared."""

    game: Game
    learners: list[Contender]
    baselines: list[Contender]
    chosen: Contender

    @property
    def alphas(self) -> Sequence[float]:
        """The discounts that the data leave open."""
        return self.learners[0].plausible_alphas or [self.chosen.method.alpha]


def candidates(learners: Sequence[Any], prefix: str) -> list[Candidate]:
    """The learners asked for by name, as `module:Class` or as instances; by default all that are offered."""
    offered, asked = {each.name: each for each in _OFFERED}, []
    for learner in (each.strip() if isinstance(each, str) else each for each in learners):
        if not isinstance(learner, str):
            asked.append(Candidate(type(learner).__name__, learner))
        elif ":" in learner:
            asked.append(Candidate(learner, load_class(learner, {}, f"{prefix}learner")()))
        elif learner.lower() in offered:
            asked.append(replace(offered[learner.lower()], most_choices=np.inf, most_weights=np.inf))
        else:
            raise InputError(f"{prefix}learner: '{learner}' is unknown. {suggest(learner, offered)}")
    return asked or list(_OFFERED)


def compare(
    game: Game, entrants: Sequence[Candidate], alpha: float | None, seed: int, free_state: bool = False
) -> Comparison:
    """Tuning and the choice see the training steps only, so the held-out scores are fair to all.

    The discount describes the players and not the learner, so the first learner tunes it for the rest. With
    `free_state` it also trades `beliefs` for `history` if that predicts clearly better, as habit makes it do.
    """
    tuning = for_tuning(game)
    tuning = replace(tuning, history=_thinned(tuning.history))
    alpha = DEFAULT_ALPHA if game.state == "given" else alpha
    first = _tuned(entrants[0], tuning, alpha, seed)
    if free_state and game.state == "beliefs" and not game.history.pooled:
        with_habit = _tuned(entrants[0], replace(tuning, state="history"), alpha, seed)
        if _clear_lead(with_habit, first, tuning_metric(first.method.learner)):
            first, game, tuning = with_habit, replace(game, state="history"), replace(tuning, state="history")
    players, split = game.history.learned, hold_out(game)

    def scored(contender: Contender) -> Contender:
        return replace(contender, held_out=Evaluation(contender.method, game, split, seed).outcomes(players))

    learners = [scored(first)]
    n_actions = max(len(game.history.players[i].actions) for i in players)
    n_choices, n_weights = n_actions * len(game.history), n_actions * _n_features(tuning)
    for entrant in entrants[1:]:
        if n_choices > entrant.most_choices or n_weights > entrant.most_weights:
            reason = "Too slow on a game of this size to run unless asked for by name."
            skipped = [Outcome(i, "skipped", reason) for i in players]
            learners.append(Contender(entrant.name, Method(entrant.learner), held_out=skipped))
        else:
            learners.append(scored(_tuned(entrant, tuning, first.method.alpha, seed)))
    baselines = [scored(Contender(name, Method(load_class(name, BASELINES, name)()))) for name in BASELINES]
    return Comparison(game, learners, baselines, _choose(learners))


def _tuned(entrant: Candidate, game: Game, alpha: float | None, seed: int) -> Contender:
    """Search one setting at a time, and narrow in on the discount unless it is given."""
    metric = tuning_metric(entrant.learner)

    @cache
    def attempt(**values: float) -> Contender:
        learner = copy.deepcopy(entrant.learner)
        vars(learner).update({name: values[name] for name in entrant.grid})
        method = Method(learner, values["alpha"])
        outcomes = cross_validate(method, game, game.history.learned, FOLDS, seed)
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
        centre, ends = winner(varied(leader, "alpha", alphas)).method.alpha, np.unique([*alphas, 1.0])
        at = int(np.searchsorted(ends, centre))
        alphas += ((ends[max(at - 1, 0) : at + 2] + centre) / 2).round(3).tolist()
    attempts = varied(leader, "alpha", list(dict.fromkeys(alphas)))
    leader = winner(attempts)
    plausible = sorted(each.method.alpha for each in attempts if not _clear_lead(leader, each, metric))
    return replace(with_best_settings(leader), plausible_alphas=plausible)


def _choose(learners: Sequence[Contender]) -> Contender:
    """The first learner that could be scored, unless another leads it clearly.

    NSCC moves in coarse steps, so among near ties the highest score would be a matter of luck.
    """
    ran = [each for each in learners if each.held_out[0].status not in ("skipped", "failed")] or learners
    counts = [Score.of(each.validation, "nscc").scored for each in ran]
    usable = [each for each, count in zip(ran, counts, strict=True) if count == max(counts)]
    return max(usable, key=lambda rival: _clear_lead(rival, usable[0], "nscc"))


def _clear_lead(rival: Contender, leader: Contender, metric: str) -> float:
    """The rival's mean lead over the folds and players, or 0 if it is within two standard errors."""
    pairs = [(a.metrics, b.metrics) for a, b in zip(rival.validation, leader.validation, strict=False)]
    leads = np.array([a[metric] - b[metric] for a, b in pairs if metric in a and metric in b])
    leads = -leads if metric in LOWER_IS_BETTER else leads
    if len(leads) < 3 or leads.mean() <= 2 * leads.std(ddof=1) / np.sqrt(len(leads)):
        return 0.0
    return float(leads.mean())


def _n_features(game: Game) -> int:
    history = game.history
    if history.given is not None:
        return history.given.shape[1]
    if game.state == "beliefs":
        return len(situations_met(history, 0, np.arange(len(history)))[0])
    return sum(len(who.actions) for who in history.players) + len(history.environment_names)


def _thinned(history: History) -> History:
    """About `MOST_TUNING_STEPS` steps at most: evenly spaced episodes, and the start of each."""
    if len(history) <= MOST_TUNING_STEPS:
        return history
    episode = np.cumsum(history.starts) - 1
    position = np.arange(len(history)) - np.flatnonzero(history.starts)[episode]
    stride = max(min(round(len(history) / MOST_TUNING_STEPS), (episode[-1] + 1) // MANY_EPISODES), 1)
    kept = episode % stride == 0
    longest = np.searchsorted(np.cumsum(np.bincount(position[kept])), 1.5 * MOST_TUNING_STEPS)
    return history.take(np.flatnonzero(kept & (position <= longest)))
