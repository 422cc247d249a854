"""The layout with a column for each player."""

import numpy as np

from pie_dist.arrays import Ints
from pie_dist.errors import InputError
from pie_dist.games.history import MISSING, History, Player
from pie_dist.layouts import variables
from pie_dist.layouts.options import HistoryOptions
from pie_dist.layouts.timeline import Timeline
from pie_dist.layouts.turns import Turns
from pie_dist.tables.column import Column
from pie_dist.tables.table import Table


class PlayerColumns:
    """A row for each step, and one or more columns for each player."""

    def __init__(self, table: Table, options: HistoryOptions) -> None:
        columns = _columns_by_player(table, options)
        labels = {name: variables.moves(each, options) for name, each in columns.items()}
        self.players = tuple(Player(name, each.names) for name, each in labels.items())
        self.moves = np.column_stack([each.codes for each in labels.values()])
        self.environment, self.environment_names = variables.environment(table, options)
        actions = [column.name for each in columns.values() for column in each]
        self.given = variables.given_states(table, options, actions)
        self.timeline = Timeline.of(table, options)
        self.turns = Turns(options, list(columns))
        self.options = options

    def history(self, rows: Ints) -> tuple[History, list[str]]:
        """The history in one group's rows, and notes on it."""
        p = self.options.prefix
        remedy = f"Tell separate runs apart with {p}episode or {p}by, or add a finer column to {p}time."
        steps = self.timeline.distinct_steps(rows, remedy)
        history = History(
            self.players,
            self.moves.take(steps.rows, axis=0),
            steps.episode,
            steps.clock,
            None if self.environment is None else self.environment[steps.rows],
            self.environment_names,
            None if self.given is None else self.given[steps.rows],
            independent=self.given is not None and not self.options.episode,
        )
        notes = steps.gap_notes()
        for player, moves in zip(self.players, history.moves.T, strict=True):
            if (moves == MISSING).all():
                raise InputError(
                    f"Every move of {player.name} is missing. Leave out the player, or these rows with {p}where."
                )
            notes += variables.missing_notes(player.name, moves)
        return self.turns.applied(history), notes


def _columns_by_player(table: Table, options: HistoryOptions) -> dict[str, list[Column]]:
    players = []
    for entry in table.split(options.players):
        name, _, columns = ("", "", entry) if entry in table or "=" not in entry else entry.partition("=")
        parts = table.split([columns], "+")
        found = table.columns(parts, "players")
        if name or len(parts) > 1:
            players.append((name.strip() or "+".join(column.name for column in found), found))
        else:
            players += [(column.name, [column]) for column in found]
    if len(dict(players)) < len(players) or not all(columns for _, columns in players):
        raise InputError(f"{options.prefix}players: name each player once, as COLUMN or NAME=COLUMN+COLUMN.")
    if len(players) < 2 and not (options.given or options.environment):
        raise InputError(f"{options.prefix}players: a game needs two players or more, as COLUMN,COLUMN.")
    return dict(players)
