"""From a table of who did what to payoffs, and how far to trust them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import groupby
from typing import Any, Self

import pandas as pd
from pydantic import NonNegativeInt, TypeAdapter

from pie_dist.analysis import behaviours, budget, payoff_tables, score_tables
from pie_dist.analysis.behaviours import Behaviours
from pie_dist.analysis.comparison import (
    Candidate,
    Comparison,
    Contender,
    candidates,
    choosing_metric,
    compare,
    held_out,
)
from pie_dist.analysis.estimates import Estimate, estimate
from pie_dist.analysis.findings import mark_findings
from pie_dist.analysis.groups import joined
from pie_dist.analysis.normal_form import NormalForm, normal_form
from pie_dist.analysis.parallel import in_parallel
from pie_dist.errors import InputError
from pie_dist.games.game import Game, Group
from pie_dist.layouts.histories import read_groups
from pie_dist.layouts.options import HistoryOptions
from pie_dist.layouts.selection import in_group
from pie_dist.learners.method import Method
from pie_dist.learners.rules.learner import RuleLearner
from pie_dist.scoring.evaluation import Outcome
from pie_dist.scoring.metrics import Metric, with_own
from pie_dist.settings import Share, check_value
from pie_dist.tables.formats import Source

DEFAULT_DRAWS = 400
Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]
"""Passes on a stage's results, given its name and how many there are."""
_ACTIONS_WORTH_PROCESSES, _STEPS_WORTH_PROCESSES = 24, 20_000
_NO_INTERVALS = "This game is too large for intervals, so nothing is marked as clear."


@dataclass(frozen=True, eq=False)
class Tables:
    """What is found for one group, or for all.

    Attributes:
        payoffs: each action's payoff in each situation, with its interval.
        effects: how another's action or an environment variable shifts a payoff, and whether that is clear.
        best_responses: the best action in each situation, and whether it is clear.
        equilibria: the pure equilibria of each complete payoff table, and whether each is likely.
        behaviours: the weight of each way in which a player may behave.
        scores: each learner's and baseline's held-out scores.
        players: for each player, the model beside the baselines.
    """

    payoffs: pd.DataFrame
    effects: pd.DataFrame
    best_responses: pd.DataFrame
    equilibria: pd.DataFrame
    behaviours: pd.DataFrame
    scores: pd.DataFrame
    players: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Analysis(Tables):
    """One group's results. `games` has one entry, or with roles one for each; `group` holds the first."""

    group: Group
    games: list[Game]
    normal_form: NormalForm | None


@dataclass(frozen=True, eq=False)
class Inference(Tables):
    """The results for all groups. Each table starts with the columns of `by`, which those in `analyses` lack."""

    analyses: list[Analysis]


@dataclass(frozen=True)
class Procedure:
    """How each group is analysed. Unless the `learners` were `named`, they are only scored."""

    learners: Sequence[Candidate]
    named: bool
    alpha: float | None
    draws: int
    seed: int
    metrics: Mapping[str, Metric]

    @classmethod
    def checked(
        cls, learner: Any, alpha: float | None, draws: int, seed: int, metrics: Mapping[str, Any], prefix: str
    ) -> Self:
        asked = learner if isinstance(learner, list | tuple) else [] if learner is None else [learner]
        asked = [name for each in asked for name in (each.split(",") if isinstance(each, str) else [each])]
        if alpha is not None:
            alpha = check_value(TypeAdapter(Share), alpha, f"{prefix}alpha", strict=False)
        if draws != 0 and draws not in range(40, 10_001):
            raise InputError(
                f"{prefix}draws: {draws!r} is not allowed. Use 40 to 10,000, or 0 for no intervals."
            )
        seed = check_value(TypeAdapter(NonNegativeInt), seed, f"{prefix}seed", strict=False)
        own = with_own(metrics, f"{prefix}metric")
        return cls(candidates(asked, prefix), bool(asked), alpha, int(draws), seed, own)

    @property
    def average(self) -> Method:
        return Method(Behaviours, {"alpha": self.alpha})


def infer(
    source: Source,
    *,
    learner: Any = None,
    alpha: float | None = None,
    truth: Source | None = None,
    metrics: Mapping[str, Any] = {},
    draws: int = DEFAULT_DRAWS,
    seed: int = 0,
    **options: Any,
) -> Inference:
    """Learn the players' payoffs from a file or a DataFrame.

    Args:
        learner: a name or an unfitted learner, or a list of them to choose from. By default the payoffs are
            averaged over behaviours, and the other learners are scored beside that average.
        alpha: the discount of the past. By default it is fitted.
        truth: true payoffs to score against.
        metrics: your own, by name, each a function of a `Fit`. They join the scores.
        draws: how many draws make an interval; 0 for no intervals.
        options: those of `pie infer` that describe the table, such as `players`, `time` and `by`.
    """
    table = HistoryOptions.checked(options)
    procedure = Procedure.checked(learner, alpha, draws, seed, metrics, table.prefix)
    return analyse(read_groups(source, table, truth), procedure)


def analyse(
    groups: Sequence[Group], procedure: Procedure, progress: Progress = lambda results, *_: results
) -> Inference:
    """First each group's learners and then each of its players, on all cores if there is enough to do."""
    groups = [_affordable(group, procedure) for group in groups]
    histories = [group.game.history for group in groups]
    learned = [(len(each), len(each.players[i].actions)) for each in histories for i in each.learned]
    steps, actions = map(sum, zip(*learned, strict=True))
    worthwhile = actions >= _ACTIONS_WORTH_PROCESSES or steps >= _STEPS_WORTH_PROCESSES

    def stage(name: str, function: Callable[..., Any], arguments: list[tuple[Any, ...]]) -> list[Any]:
        return list(progress(in_parallel(function, arguments, worthwhile), name, len(arguments)))

    comparisons = stage("Scoring learners", _compared, [(group, procedure) for group in groups])
    tasks = [
        (group, player, comparison.chosen.method if procedure.named else None, procedure)
        for group, comparison in zip(groups, comparisons, strict=True)
        for player in group.game.history.learned
    ]
    found = iter(stage("Learning payoffs", _learned, tasks))
    parts = [
        _Part.of(group, comparison, [next(found) for _ in group.game.history.learned], procedure)
        for group, comparison in zip(groups, comparisons, strict=True)
    ]
    analyses = [_analysis(by, list(roles), procedure) for by, roles in groupby(parts, _Part.by)]
    mark_findings(
        *([getattr(each, name) for each in analyses] for name in ("effects", "best_responses", "players"))
    )
    return Inference(**joined(analyses, Tables), analyses=analyses)


@dataclass(frozen=True, eq=False)
class _Part:
    """What was learned of one game: a group's, or one role's in it."""

    group: Group
    comparison: Comparison
    estimates: list[Estimate]

    @classmethod
    def of(
        cls,
        group: Group,
        comparison: Comparison,
        found: list[tuple[Estimate, list[Outcome]]],
        procedure: Procedure,
    ) -> Self:
        if not procedure.named:
            outcomes = [outcome for _, own in found for outcome in own]
            average = Contender(behaviours.NAME, procedure.average, held_out=outcomes)
            comparison = replace(comparison, learners=[average, *comparison.learners])
        return cls(group, comparison, [each for each, _ in found])

    def by(self) -> dict[str, Any]:
        return {name: value for name, value in self.group.by.items() if name != self.group.role}


def _affordable(group: Group, procedure: Procedure) -> Group:
    if procedure.named:
        too_large = procedure.draws and budget.cost(group.game) > budget.MAX_COST
        return replace(group, notes=(*group.notes, _NO_INTERVALS)) if too_large else group
    game, notes = budget.coarsened(group.game)
    return replace(group, game=game, notes=(*group.notes, *notes))


def _compared(group: Group, procedure: Procedure) -> Comparison:
    with in_group(group.by):
        comparison = compare(
            group.game, procedure.learners, procedure.alpha, procedure.seed, procedure.metrics
        )
        if procedure.named:
            comparison = comparison.with_best_first(choosing_metric(group.game))
            for refusal in (
                each for each in comparison.chosen.held_out if each.status in ("skipped", "failed")
            ):
                raise InputError(f"{comparison.chosen.name} cannot learn from these data. {refusal.message}")
    return comparison


def _learned(
    group: Group, player: int, named: Method | None, procedure: Procedure
) -> tuple[Estimate, list[Outcome]]:
    """With the average's held-out outcome, unless a learner was `named`. One of behaviour gives its own intervals."""
    game, seed, shown = group.game, procedure.seed, named or procedure.average
    posterior = shown if issubclass(shown.cls, RuleLearner) else procedure.average
    n_draws = 0 if _NO_INTERVALS in group.notes else procedure.draws
    with in_group(group.by):
        outcomes = [] if named else held_out(shown, game, [player], seed, procedure.metrics)
        return estimate(game, player, shown, posterior, n_draws, seed), outcomes


def _analysis(by: dict[str, Any], parts: Sequence[_Part], procedure: Procedure) -> Analysis:
    games = [part.group.game for part in parts]
    found = [(part.group.game, each) for part in parts for each in part.estimates]
    form = normal_form([each.history for each in games], [each for _, each in found])
    pieces = {
        "payoffs": [payoff_tables.payoffs(*each) for each in found],
        "effects": [payoff_tables.effects(*each) for each in found],
        "best_responses": [payoff_tables.best_responses(*each) for each in found],
        "equilibria": [payoff_tables.equilibria(form)],
        "behaviours": [payoff_tables.behaviours(*each) for each in found],
        "scores": [
            score_tables.scores(part.group.game, part.comparison, procedure.metrics) for part in parts
        ],
        "players": [score_tables.players(part.group.game, part.comparison, part.estimates) for part in parts],
    }
    notes = tuple(dict.fromkeys(note for part in parts for note in part.group.notes))
    tables = {each.name: pd.concat(pieces[each.name], ignore_index=True) for each in fields(Tables)}
    return Analysis(**tables, group=Group(by, games[0], notes), games=games, normal_form=form)
