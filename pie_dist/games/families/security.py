"""An attacker and a defender over targets."""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from pie_dist.errors import InputError
from pie_dist.games.history import Player
from pie_dist.games.stage import StageGame, numbered
from pie_dist.settings import Count

MAX_ACTIONS = 500


@dataclass(frozen=True)
class Security:
    """The attacker strikes one of the `targets`, while the defender covers `guards` of them.

    The defender wins if the target struck is covered, and otherwise the attacker does. At each target each
    player has a reward for winning and a penalty for losing, uniform on [0, 1]. With `zero_sum`, the defender
    loses what the attacker gains.
    """

    targets: Annotated[int, Field(ge=2, le=MAX_ACTIONS)] = 4
    guards: Count = 1
    zero_sum: bool = False

    players: ClassVar[int] = 2
    player_names: ClassVar[tuple[str, ...]] = ("attacker", "defender")

    def __post_init__(self) -> None:
        if self.guards >= self.targets:
            raise InputError(
                f"guards: {self.guards} would cover all {self.targets} targets. Use at most {self.targets - 1}."
            )
        if self.actions[1] > MAX_ACTIONS:
            raise InputError(
                f"{self.guards} guards can cover {self.targets} targets in {self.actions[1]:,} ways; the limit "
                f"is {MAX_ACTIONS}. Lower targets or guards."
            )

    @property
    def actions(self) -> tuple[int, int]:
        return self.targets, math.comb(self.targets, self.guards)

    def draw_payoffs(self, rng: np.random.Generator) -> StageGame:
        rewards, penalties = rng.random((2, self.players, self.targets, 1))
        targets = numbered("t", self.targets)
        covers = list(combinations(targets, self.guards))
        caught = np.array([np.isin(targets, cover) for cover in covers]).T
        attacker = np.where(caught, -penalties[0], rewards[0])
        defender = -attacker if self.zero_sum else np.where(caught, rewards[1], -penalties[1])
        actions = targets, tuple("_".join(cover) for cover in covers)
        return StageGame.from_table([attacker, defender], list(map(Player, self.player_names, actions)))
