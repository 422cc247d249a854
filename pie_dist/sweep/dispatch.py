"""Running shards as Ray tasks, a bounded number at a time, so that a crash costs only the fit that caused it."""

import math
import pickle
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from queue import Empty, SimpleQueue
from typing import Any

import ray
from ray.exceptions import NodeDiedError, OutOfMemoryError, RayError

from pie_dist.arrays import Ints
from pie_dist.cluster.workers import node_name
from pie_dist.scoring.evaluation import Outcome
from pie_dist.sweep import fitting
from pie_dist.sweep.plan import Plan
from pie_dist.sweep.shards import Packer, Shard
from pie_dist.sweep.work import Fits, Work, Works

SHORTEST_TASK = 0.25
TASKS_A_SECOND = 200
"""On a large cluster, tasks grow longer so that the driver handles no more than this many."""
_ATTEMPTS = 2
_MIN_MEMORY = 2**27
_BYTES_A_VALUE = 8 * 5  # The game, its states, a fold's copy of them, and a solver's working arrays.
_PLAYERS_A_PART = 8
_TICK = 0.5


@dataclass(frozen=True)
class Capacity:
    """The cluster's processors, and the most memory that one task can be given."""

    cpus: int
    memory: float

    @classmethod
    def now(cls) -> "Capacity":
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and "CPU" in node["Resources"]]
        memory = max((node.get("memory", 0.0) for node in nodes), default=math.inf)
        return cls(max(int(sum(node["CPU"] for node in nodes)), 1), memory)


class Dispatcher:
    """Runs fits on `share` of the cluster, and remembers how long they take.

    `variables` are set in its workers. Ray reuses a worker only for tasks that ask for the same ones.
    """

    def __init__(self, share: float = 1.0, variables: Mapping[str, str] = {}) -> None:
        self._share, self._variables = share, tuple(variables.items())
        self._costs: dict[str, float] = {}
        self._capacity, self._measured = Capacity.now(), time.monotonic()

    def run(self, pending: Iterable[tuple[Work, Ints]]) -> Iterator[tuple[int, Fits] | None]:
        """Yield each fit exactly once, with the position of its work, and None at times while waiting."""
        packer, again = Packer(pending, self._costs), deque[Shard]()
        finished: SimpleQueue[tuple[Shard, Any]] = SimpleQueue()
        running = 0
        while packer or again or running:
            if time.monotonic() - self._measured > 2:  # Nodes come and go.
                self._capacity, self._measured = Capacity.now(), time.monotonic()
            cpus = self._capacity.cpus
            while (packer or again) and running < math.ceil(2 * cpus * self._share) + 1:
                seconds = max(SHORTEST_TASK, cpus / TASKS_A_SECOND)
                self._submit(again.popleft() if again else packer.next_shard(seconds), finished)
                running += 1
            try:
                shard, future = finished.get(timeout=_TICK)
            except Empty:
                yield None
                continue
            running -= 1
            try:
                results = future.result()
            except RayError as error:
                yield from _recover(shard, error, again)
                continue
            for batch, fits in zip(shard.batches, results, strict=True):
                packer.learn(batch, fits.seconds)
                yield batch.index, fits

    def _submit(self, shard: Shard, finished: "SimpleQueue[tuple[Shard, Any]]") -> None:
        memory = int(min(max(memory_for(batch.work) for batch in shard.batches), self._capacity.memory))
        work, numbers = shard.batches[0].work, shard.batches[0].numbers
        task = partial(_task, memory=memory, variables=self._variables)
        if len(shard.batches) == 1 and len(numbers) == work.n_players and _splits_by_player(work):
            repeat, players = numbers[0] // work.n_players, range(work.n_players)
            shares = [
                task(fitting.run_share).remote(work, repeat, players[start : start + _PLAYERS_A_PART])
                for start in players[::_PLAYERS_A_PART]
            ]
            result = task(_run_join).remote(work, numbers, *shares)
        else:
            result = task(_run_shard).remote([(b.work, b.numbers) for b in shard.batches])
        # `result` is named in the callback to keep Ray from freeing it first.
        result.future().add_done_callback(lambda future, result=result: finished.put((shard, future)))


def works_on_ray(plan: Plan, shipped: bool) -> Works:
    # As arrays, the data would arrive read-only, and numba would compile every kernel again.
    return Works(plan, lambda game: ray.put(pickle.dumps(game)), shipped)


def _run_shard(batches: Sequence[tuple[Work, Sequence[int]]]) -> list[Fits]:
    return [replace(fitting.run(work, numbers), node=node_name()) for work, numbers in batches]


def _run_join(work: Work, numbers: Sequence[int], *shares: fitting.Share) -> list[Fits]:
    return [replace(fitting.run(work, numbers, shares), node=node_name())]


def memory_for(work: Work) -> int:
    """Bytes to declare, as a power of two, because Ray queues each distinct request apart."""
    return 1 << (max(work.n_values * _BYTES_A_VALUE, _MIN_MEMORY) - 1).bit_length()


@cache
def _task(function: Any, memory: int, variables: tuple[tuple[str, str], ...]) -> Any:
    runtime_env = {"env_vars": dict(variables)} if variables else {}
    # "DEFAULT" frees a trial's tasks from the trial's placement group, which holds no processor.
    return ray.remote(
        num_cpus=1, memory=memory, max_retries=0, scheduling_strategy="DEFAULT", runtime_env=runtime_env
    )(function)


def _splits_by_player(work: Work) -> bool:
    return work.sharded and work.folds is None and work.n_players > _PLAYERS_A_PART


def _recover(shard: Shard, error: RayError, again: deque[Shard]) -> Iterator[tuple[int, Fits]]:
    """Queue a dead task's fits again, one to a task, until the one that kills its worker stands alone."""
    if isinstance(error, NodeDiedError):
        again.append(shard)
    elif len(pieces := shard.pieces()) > 1:
        again.extend(pieces)
    elif shard.crashes + 1 < _ATTEMPTS:
        again.append(replace(shard, crashes=shard.crashes + 1))
    else:
        (batch,) = shard.batches
        limit = batch.work.time_limit
        cause = f"killed its worker, or passed the time limit of {limit:g} s in compiled code"
        if isinstance(error, OutOfMemoryError):
            cause = "ran its node out of memory"
        failure = Outcome(0, "failed", f"The fit {cause} ({type(error).__name__}).")
        yield batch.index, Fits.all_alike(batch.work, batch.numbers, failure)
