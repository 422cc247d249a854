"""From a table of who did what to payoffs, and how far to trust them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd
from joblib import Parallel, delayed
from pydantic import NonNegativeInt, TypeAdapter
from threadpoolctl import threadpool_limits

from pie_dist.analysis import payoff_tables
from pie_dist.analysis.comparison import Candidate, candidates, compare
from pie_dist.analysis.estimates import estimate
from pie_dist.analysis.groups import joined
from pie_dist.analysis.normal_form import NormalForm, normal_form
from pie_dist.errors import InputError
from pie_dist.games.game import Group
from pie_dist.layouts.histories import read_groups
from pie_dist.layouts.options import HistoryOptions
from pie_dist.layouts.selection import in_group
from pie_dist.scoring.metrics import Metric, with_own
from pie_dist.settings import Share, check_value
from pie_dist.tables.formats import Source

DEFAULT_DRAWS = 200
_MANY_GROUPS = 16


@dataclass(frozen=True, eq=False)
class Tables:
    """What is found for one group, or for all.

    Attributes:
        payoffs: each action's payoff in each situation, with its interval.
        effects: how another's action or an environment variable shifts a payoff.
        best_responses: the best action in each situation, and whether the interval excludes a tie.
        equilibria: the pure equilibria of each complete payoff table.
        scores: each learner's and baseline's held-out scores.
        players: for each player, the chosen learner beside the baselines.
    """

    payoffs: pd.DataFrame
    effects: pd.DataFrame
    best_responses: pd.DataFrame
    equilibria: pd.DataFrame
    scores: pd.DataFrame
    players: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Analysis(Tables):
    """One group's results, with its history, notes and normal form."""

    group: Group
    normal_form: NormalForm | None


@dataclass(frozen=True, eq=False)
class Inference(Tables):
    """The results for all groups. Each table starts with the columns of `by`, which those in `analyses` lack."""

    analyses: list[Analysis]


@dataclass(frozen=True)
class Procedure:
    """How each group is analysed."""

    learners: Sequence[Candidate]
    alpha: float | None
    draws: int
    seed: int
    free_state: bool
    metrics: Mapping[str, Metric]

    @classmethod
    def checked(
        cls,
        learner: Any,
        alpha: float | None,
        draws: int,
        seed: int,
        table: HistoryOptions,
        metrics: Mapping[str, Any] = {},
    ) -> Self:
        prefix = table.prefix
        asked = learner if isinstance(learner, list | tuple) else [] if learner is None else [learner]
        asked = [name for each in asked for name in (each.split(",") if isinstance(each, str) else [each])]
        if alpha is not None:
            alpha = check_value(TypeAdapter(Share), alpha, f"{prefix}alpha", strict=False)
        if draws != 0 and draws not in range(40, 10_001):
            raise InputError(
                f"{prefix}draws: {draws!r} is not allowed. Use 40 to 10,000, or 0 for no intervals."
            )
        seed = check_value(TypeAdapter(NonNegativeInt), seed, f"{prefix}seed", strict=False)
        return cls(
            candidates(asked, prefix),
            alpha,
            int(draws),
            seed,
            table.state is None,
            with_own(metrics, f"{prefix}metric"),
        )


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
        learner: a name or an unfitted learner, or a list of them. By default all that apply are compared.
        alpha: the discount of the past. By default it is tuned.
        truth: true payoffs to score against.
        metrics: your own, by name, each a function of a `Fit`. They join the scores.
        draws: how many bootstrap samples make an interval; 0 for no intervals.
        options: those of `pie infer` that describe the table, such as `players`, `time` and `by`.
    """
    table = HistoryOptions.checked(options)
    procedure = Procedure.checked(learner, alpha, draws, seed, table, metrics)
    return gather(analyse_all(read_groups(source, table, truth), procedure))


def analyse_all(groups: Sequence[Group], procedure: Procedure) -> Iterator[Analysis]:
    """Each group's analysis in turn. With enough groups to pay for starting them, on all cores."""
    in_turn = Parallel(n_jobs=-1 if len(groups) >= _MANY_GROUPS else 1, return_as="generator")
    return in_turn(delayed(analyse)(group, procedure) for group in groups)


def analyse(group: Group, procedure: Procedure) -> Analysis:
    history = group.game.history
    # The matrices are small, and BLAS threads would only wait for each other.
    with threadpool_limits(1), in_group(group.by):
        comparison = compare(
            group.game,
            procedure.learners,
            procedure.alpha,
            procedure.seed,
            procedure.free_state,
            procedure.metrics,
        )
        game, outcomes = comparison.game, comparison.chosen.held_out
        if refusal := next((each for each in outcomes if each.status in ("skipped", "failed")), None):
            raise InputError(f"{comparison.chosen.name} cannot learn from these data. {refusal.message}")
        found = [estimate(comparison, i, procedure.draws, procedure.seed) for i in history.learned]
    form = normal_form(history, found)
    return Analysis(
        pd.concat([payoff_tables.payoffs(history, each) for each in found], ignore_index=True),
        pd.concat([payoff_tables.effects(history, each) for each in found], ignore_index=True),
        pd.concat([payoff_tables.best_responses(game, each) for each in found], ignore_index=True),
        payoff_tables.equilibria(form),
        payoff_tables.scores(history, comparison, procedure.metrics),
        payoff_tables.players(game, comparison, found),
        replace(group, game=game),
        form,
    )


def gather(analyses: Iterable[Analysis]) -> Inference:
    done = list(analyses)
    return Inference(**joined(done, Tables), analyses=done)
