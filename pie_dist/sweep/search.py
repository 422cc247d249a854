"""One cell's search: which candidates to try, and which won. It does not use Ray.

Candidates are asked for in batches of a fixed size and their scores told in trial order, so a search takes the
same course however its trials are scheduled, and can be replayed from stored scores.
"""

import json
import time
from collections import deque
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from pie_dist.scoring.validation import Score, best
from pie_dist.sweep.axes import Range, combinations
from pie_dist.sweep.fingerprints import seed_from
from pie_dist.sweep.freshness import Freshness, as_text
from pie_dist.sweep.own_code.workspace import Inputs
from pie_dist.sweep.plan import Cell, Plan
from pie_dist.sweep.store import Store, storable

if TYPE_CHECKING:
    import optuna

BATCH = 4


@dataclass(frozen=True)
class TrialResult:
    """`message` is the first failure, or else why nothing was scored."""

    score: Score
    seconds: float
    message: str
    inputs: Inputs = field(default_factory=dict)


class Search:
    def __init__(self, cell: Cell, plan: Plan, store: Store, freshness: Freshness) -> None:
        self.cell, self._freshness = cell, freshness
        self.metric = plan.spec.tuning.metric or cell.learner.method.tuning_metric
        self.n_trials, self.n_games = plan.n_trials(cell), plan.n_tuning_games(cell)
        folds, self._metrics = plan.spec.tuning.folds, plan.spec.metrics
        measure = self.metric + cell.own_metrics.get(self.metric, "")
        self.key = freshness.key(
            "trials", cell, cell.settings, cell.spaces, measure, folds, self.n_trials, self.n_games
        )
        self.candidates: list[dict[str, Any]] = []
        self.scores: dict[int, Score] = {}
        self._store = store
        self._stored = {row["number"]: row for row in store.read("trials", self.key).to_pylist()}
        self._ready = deque[int]()
        self._study = self._new_study()
        self._advance()

    @property
    def done(self) -> bool:
        return len(self.scores) == self.n_trials

    @property
    def winner(self) -> int:
        return best([self.scores[number] for number in range(self.n_trials)], self._metrics)

    def ask(self) -> int | None:
        """The next trial to run, or None until those that are running have been told."""
        return self._ready.popleft() if self._ready else None

    def tell(self, number: int, result: TrialResult) -> TrialResult:
        """Store a trial's result, and return it as it then stands."""
        if not result.score.failed and (objection := self._freshness.objection(self.key, result.inputs)):
            result = TrialResult(Score(self.metric, None, 0, 1), result.seconds, objection)
        score = asdict(result.score)
        row = {"number": number, "finished": time.time_ns() // 10**6, "candidate": self._text(number)}
        texts = {"message": storable(result.message), "inputs": as_text(result.inputs)}
        row |= {"score": score.pop("mean"), "seconds": result.seconds, **texts, **score}
        self._store.add("trials", self.key, [row])
        self.scores[number] = result.score
        self._advance()
        return result

    def _advance(self) -> None:
        while len(self.scores) == len(self.candidates) < self.n_trials:
            first = len(self.candidates)
            self.candidates += self._next_batch()
            for number in range(first, len(self.candidates)):
                row = self._stored.get(number)
                # A trial with a failed fit is tried again, as the fit itself would be.
                if row and row["candidate"] == self._text(number) and not row["failed"]:
                    self.scores[number] = Score(row["metric"], row["score"], row["scored"], row["failed"])
                else:
                    self._ready.append(number)

    def _text(self, number: int) -> str:
        return json.dumps(self.candidates[number], sort_keys=True, default=str)

    def _new_study(self) -> "optuna.Study | None":
        if not any(isinstance(space, Range) for space in self.cell.spaces.values()):
            return None
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        seed = seed_from(self.cell.scenario.seed, self.cell.id) % 2**32
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=2 * BATCH)
        return optuna.create_study(direction="maximize", sampler=sampler)

    def _next_batch(self) -> list[dict[str, Any]]:
        spaces, study, asked = self.cell.spaces, self._study, len(self.candidates)
        if study is None:
            return list(
                combinations({k: space for k, space in spaces.items() if not isinstance(space, Range)})
            )
        from optuna.trial import TrialState

        for number in range(max(asked - BATCH, 0), asked):
            merit = self.scores[number].merit(self._metrics)
            study.tell(number, merit, TrialState.FAIL if merit is None else TrialState.COMPLETE)
        return [self._suggest(study.ask()) for _ in range(min(BATCH, self.n_trials - asked))]

    def _suggest(self, trial: "optuna.Trial") -> dict[str, Any]:
        candidate: dict[str, Any] = {}
        for name, space in sorted(self.cell.spaces.items()):
            if isinstance(space, Range) and isinstance(space.low, int):
                candidate[name] = trial.suggest_int(name, space.low, int(space.high), log=space.log)
            elif isinstance(space, Range):
                # Rounding spares readers the digits, and the search the last-bit differences between machines.
                value = float(f"{trial.suggest_float(name, space.low, space.high, log=space.log):.4g}")
                candidate[name] = min(max(value, space.low), space.high)
            else:
                candidate[name] = space[trial.suggest_categorical(name, list(range(len(space))))]
        return candidate
