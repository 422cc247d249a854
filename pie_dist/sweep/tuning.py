"""Running every cell's search in one Ray Tune experiment.

A trial holds no processor. It sits on the head node and sends its fits out as tasks, just as the driver
does, so one large trial can fill a cluster and a lost worker node costs no trial.
"""

import json
import tempfile
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from ray import get_runtime_context, tune
from ray.tune.execution.class_cache import DEFAULT_ENV_VARS

from pie_dist.cluster.connection import quiet_logs
from pie_dist.scoring.splits import Folds
from pie_dist.scoring.validation import Score
from pie_dist.sweep.dispatch import Capacity, Dispatcher
from pie_dist.sweep.freshness import merge
from pie_dist.sweep.search import Search, TrialResult
from pie_dist.sweep.work import Work, Works

_MAX_TRIALS_AT_ONCE = 8
_HEAD_NODE = {"node:__internal_head__": 0.001}

Report = Callable[[Search, int, TrialResult], None]


def run_searches(
    searches: Sequence[Search], works: Works, folds: Folds, on_result: Report, on_wait: Callable[[], None]
) -> Dispatcher:
    """Run trials until every search is done, and return a dispatcher that reuses their warm workers."""
    at_once = min(max(Capacity.now().cpus, 2), _MAX_TRIALS_AT_ONCE)
    tasks = [(replace(works.of(s.cell), folds=folds), s.n_games, s.metric) for s in searches]
    trainable = tune.with_parameters(CrossValidation, tasks=tasks, share=1 / at_once)
    rays_folder = get_runtime_context().get_temp_dir()  # An embedded Ray's is removed even if we are killed.
    with tempfile.TemporaryDirectory(prefix="pie-tune-", dir=rays_folder) as scratch, quiet_logs("ray.tune"):
        tune.Tuner(
            tune.with_resources(trainable, tune.PlacementGroupFactory([_HEAD_NODE])),
            tune_config=tune.TuneConfig(
                search_alg=_Searches(searches, on_result),
                num_samples=-1,
                max_concurrent_trials=at_once,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                storage_path=scratch,
                verbose=0,
                callbacks=[_EachStep(on_wait)],
                failure_config=tune.FailureConfig(max_failures=2),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()
    return Dispatcher(variables=DEFAULT_ENV_VARS)


class CrossValidation(tune.Trainable):
    """One trial: a candidate's score over a cell's games."""

    def setup(
        self, config: dict[str, Any], tasks: Sequence[tuple[Work, int, str]] = (), share: float = 1
    ) -> None:
        self._tasks, self._dispatcher = tasks, Dispatcher(share)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True

    def step(self) -> dict[str, Any]:
        work, n_games, metric = self._tasks[self.config["search"]]
        pending = [(work.having(self.config["candidate"]), np.arange(n_games * work.n_players))]
        start, messages = time.perf_counter(), dict[bool, str]()
        inputs = dict[str, str]()

        def outcomes() -> Any:
            for _, fits in filter(None, self._dispatcher.run(pending)):
                for _, _, outcome in fits.unless(merge(inputs, fits.inputs)).outcomes:
                    if outcome.message:
                        failed = outcome.status == "failed"
                        messages[failed] = min(outcome.message, messages.get(failed, outcome.message))
                    yield outcome

        score = Score.of(outcomes(), metric)
        unscored = "" if score.scored else messages.get(False, f"No fit gave a {metric}.")
        seconds = time.perf_counter() - start
        return {
            "done": True,
            "score": asdict(score),
            "seconds": seconds,
            "message": messages.get(True, unscored),
            "inputs": json.dumps(inputs),  # Tune would flatten a mapping.
        }


class _Searches(tune.search.Searcher):
    """Presents many searches to Tune as one, so that its start-up is paid once."""

    def __init__(self, searches: Sequence[Search], on_result: Report) -> None:
        super().__init__(metric="seconds", mode="min")  # Tune wants a metric, but each search ranks its own.
        self._searches, self._on_result = searches, on_result
        self._open = deque(i for i, search in enumerate(searches) if not search.done)
        self._running: dict[str, tuple[int, int]] = {}

    def suggest(self, trial_id: str) -> Any:
        while self._open and self._searches[self._open[0]].done:
            self._open.popleft()
        for index in self._open:
            if (number := self._searches[index].ask()) is not None:
                self._running[trial_id] = index, number
                return {"search": index, "candidate": self._searches[index].candidates[number]}
        return None if self._open else self.FINISHED

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        index, number = self._running.pop(trial_id)
        search = self._searches[index]
        if error or result is None:
            outcome = TrialResult(Score(search.metric, None, 0, 1), 0.0, "The trial's process died.")
        else:
            score = Score(*(result[f"score/{name}"] for name in ("metric", "mean", "scored", "failed")))
            outcome = TrialResult(score, result["seconds"], result["message"], json.loads(result["inputs"]))
        self._on_result(search, number, search.tell(number, outcome))

    def __getstate__(self) -> dict[str, Any]:
        """Nothing: Tune pickles its searcher, but the store is what a sweep resumes from."""
        return {}


class _EachStep(tune.Callback):
    def __init__(self, action: Callable[[], None]) -> None:
        self._action = action

    def on_step_end(self, iteration: int, trials: list[Any], **info: Any) -> None:
        self._action()

    def __getstate__(self) -> dict[str, Any]:
        return {}
