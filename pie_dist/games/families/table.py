"""One given game."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import InstanceOf

from pie_dist.errors import InputError, suggest
from pie_dist.games.families.textbook import TEXTBOOK
from pie_dist.games.history import Player
from pie_dist.games.normal_form import NormalForm
from pie_dist.games.stage import StageGame


@dataclass(frozen=True)
class Table:
    """`payoffs` is a textbook game's name, nested lists, or what `layouts.payoffs.read_payoffs` read."""

    payoffs: InstanceOf[NormalForm] | str | list[Any]

    @cached_property
    def game(self) -> NormalForm:
        if isinstance(self.payoffs, NormalForm):
            return self.payoffs
        if not isinstance(self.payoffs, str):
            return NormalForm.from_cells(self.payoffs)
        if self.payoffs not in TEXTBOOK:
            raise InputError(f"There is no textbook game '{self.payoffs}'. {suggest(self.payoffs, TEXTBOOK)}")
        return TEXTBOOK[self.payoffs]

    @property
    def players(self) -> int:
        return len(self.game.players)

    @property
    def player_names(self) -> tuple[str, ...]:
        return self.game.players

    @property
    def actions(self) -> tuple[int, ...]:
        return tuple(map(len, self.game.actions))

    @property
    def n_payoffs(self) -> int:
        return len(self.game.values)

    def draw_payoffs(self, rng: np.random.Generator) -> StageGame:
        return StageGame.from_table(self.game.table, list(map(Player, self.game.players, self.game.actions)))
