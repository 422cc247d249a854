"""The one cross-validation, which Ray Tune and `infer` both call."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pie_dist.games.game import Game
from pie_dist.learners.method import Method
from pie_dist.scoring.evaluation import Evaluation, Outcome
from pie_dist.scoring.metrics import METRICS, Metric
from pie_dist.scoring.splits import Folds, cross_validation_splits, hold_out


def for_tuning(game: Game) -> Game:
    """The game as a tuner may see it: without the truth, and without the steps kept for reported scores."""
    return Game(game.history.take(hold_out(game).train), game.state)


def folds_of(method: Method, game: Game, folds: Folds, **options: Any) -> list[Evaluation]:
    """The `options` are those of `Evaluation`."""
    return [
        Evaluation(method, game, split, **options) for split in cross_validation_splits(game.history, folds)
    ]


def cross_validate(
    method: Method, game: Game, players: Sequence[int], folds: Folds, seed: int = 0
) -> list[Outcome]:
    """An outcome for each fold and player."""
    return [
        outcome for fold in folds_of(method, game, folds, seed=seed) for outcome in fold.outcomes(players)
    ]


@dataclass(frozen=True)
class Score:
    """A candidate's mean cross-validated metric, over the `scored` fits that gave one."""

    metric: str
    mean: float | None
    scored: int
    failed: int

    @classmethod
    def of(cls, outcomes: Iterable[Outcome], metric: str) -> "Score":
        # Whole multiples of 2⁻⁶⁰ add exactly, so the mean does not depend on the order of arrival.
        total = scored = failed = 0
        for outcome in outcomes:
            failed += outcome.status == "failed"
            if metric in outcome.metrics:
                total += round(outcome.metrics[metric] * 2**60)
                scored += 1
        return cls(metric, total / (scored * 2**60) if scored else None, scored, failed)

    def merit(self, metrics: Mapping[str, Metric] = METRICS) -> float | None:
        """The mean, signed so that higher is better."""
        return -self.mean if self.mean is not None and metrics[self.metric].lower_is_better else self.mean


def best(scores: Sequence[Score], metrics: Mapping[str, Metric] = METRICS) -> int:
    """The index of the best score, the first among equals.

    A candidate that could score only the easier fits would look better than it is, so those that scored the
    most fits are the only ones compared.
    """
    return max(range(len(scores)), key=lambda i: (scores[i].scored, scores[i].merit(metrics) or 0.0))
