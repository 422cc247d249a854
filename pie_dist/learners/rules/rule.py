"""What a rule provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np

from pie_dist.arrays import Floats, Ints
from pie_dist.learners.rules.decision import Decision
from pie_dist.learners.rules.likelihood import Block


class Range(NamedTuple):
    """Where a setting starts, and its bounds."""

    start: float
    low: float
    high: float

    @classmethod
    def unless(cls, value: float | None, start: float, low: float, high: float) -> "Range":
        """Just `value`, if there is one."""
        return cls(start, low, high) if value is None else cls(value, value, value)


class Rule(ABC):
    """How payoffs make actions attractive."""

    n_doubts: ClassVar[int] = 0
    linear: ClassVar[bool] = False
    """Whether, at given settings, the attractions have the same columns whatever the payoffs."""

    @property
    @abstractmethod
    def ranges(self) -> Mapping[str, Range]: ...

    @property
    @abstractmethod
    def sees_common(self) -> bool:
        """Whether what a situation pays for every action alike bears on choices."""

    @abstractmethod
    def attractions(self, decision: Decision, steps: Ints, settings: Mapping[str, float], z: Floats) -> Block:
        """Linear in the parameters of `decision.basis`, and exact at `z`."""

    def doubts(self, decision: Decision, steps: Ints, settings: Mapping[str, float], z: Floats) -> Floats:
        """(actions, `n_doubts`, steps): errors in the attractions, from whatever else the rule has to estimate."""
        return np.zeros((len(decision.actions), self.n_doubts, len(steps)))

    @abstractmethod
    def describe(self, settings: Mapping[str, float]) -> str:
        """The kind of behaviour that these settings amount to."""
