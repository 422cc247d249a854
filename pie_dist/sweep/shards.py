"""Packing fits into shards of a useful length, from the times of those already done. It does not use Ray."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from pie_dist.arrays import Ints
from pie_dist.sweep.work import Work

_SMALL_GAME = 200_000
"""Until its speed is known, a game with fewer numbers than this goes out whole, and a larger one by player."""
_MAX_FITS = 5_000


@dataclass(frozen=True)
class Batch:
    """Some fits of the `index`-th piece of work."""

    index: int
    work: Work
    numbers: list[int]


@dataclass(frozen=True)
class Shard:
    """One task's fits. `crashes` counts the workers that this very shard has killed."""

    batches: list[Batch]
    crashes: int = 0

    def pieces(self) -> list["Shard"]:
        """The smallest shards that this one divides into."""
        return [
            Shard([Batch(batch.index, batch.work, batch.numbers[start : start + _unit(batch.work)])])
            for batch in self.batches
            for start in range(0, len(batch.numbers), _unit(batch.work))
        ]


class Packer:
    """Hands out shards. `costs` holds the seconds a fit takes, by kind of work, and may outlive the packer."""

    def __init__(self, pending: Iterable[tuple[Work, Ints]], costs: dict[str, float]) -> None:
        self._pending = deque((i, work, numbers) for i, (work, numbers) in enumerate(pending) if len(numbers))
        self._costs = costs

    def __bool__(self) -> bool:
        return bool(self._pending)

    def next_shard(self, seconds: float) -> Shard:
        """Fits that should take about `seconds`, or a probe of work whose speed is not known."""
        batches: list[Batch] = []
        while self._pending and seconds > 0:
            index, work, numbers = self._pending[0]
            cost = self._costs.get(_cost_key(work))
            if batches and (cost is None or cost * _unit(work) > seconds):
                break
            if cost is None:
                count = work.n_players if work.joint or 0 < work.n_values < _SMALL_GAME else 1
            else:
                count = max(min(int(seconds / cost), _MAX_FITS) // _unit(work), 1) * _unit(work)
            batches.append(Batch(index, work, numbers[:count].tolist()))
            self._pending.popleft()
            if len(numbers) > count:
                self._pending.appendleft((index, work, numbers[count:]))
                break
            seconds -= seconds if cost is None else cost * len(numbers)
        return Shard(batches)

    def learn(self, batch: Batch, seconds: float) -> None:
        key, cost = _cost_key(batch.work), max(seconds / len(batch.numbers), 1e-5)
        self._costs[key] = (cost + self._costs.get(key, cost)) / 2


def _unit(work: Work) -> int:
    """How many fits cannot be parted: a joint learner fits all of a game's players at once."""
    return work.n_players if work.joint else 1


def _cost_key(work: Work) -> str:
    return f"{work.kind}{work.family}{work.behaviour}{work.n_values or work.identity}{work.folds}"
