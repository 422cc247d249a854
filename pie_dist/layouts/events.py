"""The layout with a row for each event."""

import numpy as np

from pie_dist.arrays import Flags, Floats, Ints
from pie_dist.errors import InputError
from pie_dist.games.game import MAX_GAME_VALUES
from pie_dist.games.history import MISSING, History, Player
from pie_dist.layouts import variables
from pie_dist.layouts.options import HistoryOptions
from pie_dist.layouts.selection import combined
from pie_dist.layouts.timeline import Steps, Timeline
from pie_dist.layouts.turns import Turns
from pie_dist.tables.spelling import fold
from pie_dist.tables.table import Table

MAX_ACTORS = 100


class Events:
    """Each actor is a player.

    With a period, a player takes all of a period's actions at once, and none in a period without events.
    Without one, a player has at most one row at each time, and its move is missing where it has none.
    """

    def __init__(self, table: Table, options: HistoryOptions) -> None:
        assert options.actor is not None
        self.actors = table.column(options.actor, "actor").without(options.missing).labels()
        self.actions = variables.moves(table.columns(table.split(options.action, "+"), "action"), options)
        self.targets = None
        if options.target is not None:
            targets = table.column(options.target, "target").without(options.missing).labels()
            actor_of = {fold(name): code for code, name in enumerate(self.actors.names)}
            as_actors = [actor_of.get(fold(name), MISSING) for name in targets.names]
            self.targets = np.array([*as_actors, MISSING])[targets.codes]
        self.environment, self.environment_names = variables.environment(table, options)
        self.timeline = Timeline.of(table, options)
        self.turns = Turns(options, self.actors.names)
        self.options, self.source = options, table.origin.name

    def history(self, rows: Ints) -> tuple[History, list[str]]:
        events = self.timeline.steps(rows)
        actor = self.actors.codes[events.rows]
        actors = np.unique(actor[actor != MISSING])
        counted, notes = self._counted(events.rows, actors)
        step, episode, clock = self._steps(events, len(actors))
        players, moves = [], []
        for code in actors:
            own = counted & (actor == code)
            player, own_moves = self._player(self.actors.names[code], events.rows[own], step[own], len(clock))
            if player.actions:
                players.append(player)
                moves.append(own_moves)
                notes += variables.missing_notes(player.name, own_moves)
            else:
                notes.append(f"{player.name} has no action that counts, and is left out.")
        if len(players) < 2 and not (players and self.environment_names):
            raise InputError(
                f"{self.source}: fewer than two actors have events that count. Check "
                f"{self.options.prefix}actor, {self.options.prefix}target and {self.options.prefix}where."
            )
        if self.options.period:
            idle = len(clock) - len(np.unique(step[counted]))
            notes.append(f"Periods without events, which count as inaction: {idle:,} of {len(clock):,}.")
        else:
            notes += events.gap_notes()
        environment = None if self.environment is None else _means(self.environment[events.rows], step)
        joint = np.column_stack(moves)
        history = History(tuple(players), joint, episode, clock, environment, self.environment_names)
        return self.turns.applied(history), notes

    def _counted(self, rows: Ints, actors: Ints) -> tuple[Flags, list[str]]:
        if len(actors) > MAX_ACTORS:
            raise InputError(
                f"{self.source} has {len(actors):,} actors; the limit is {MAX_ACTORS}. Choose the players "
                f"with {self.options.prefix}where {self.options.actor}=A,B."
            )
        counted = self.actors.codes[rows] != MISSING
        notes = [] if counted.all() else [f"Events left out for want of an actor: {(~counted).sum():,}."]
        if self.targets is not None:
            counted &= np.isin(self.targets[rows], actors)
            notes.append(f"{counted.sum():,} of {len(rows):,} events have a player as target, and count.")
        if self.options.period and (unknown := (counted & (self.actions.codes[rows] == MISSING)).sum()):
            notes.append(f"Events left out for want of an action: {unknown:,}.")
        return counted, notes

    def _steps(self, events: Steps, n_actors: int) -> tuple[Ints, Ints, Ints]:
        """Each event's step, and each step's episode and clock."""
        if not self.options.period:
            first = ~events.repeats
            return np.cumsum(first) - 1, events.episode[first], events.clock[first]
        lengths = events.clock[np.append(np.diff(events.episode) != 0, True)] + 1
        if lengths.sum() * n_actors * len(self.actions.names) > MAX_GAME_VALUES:
            raise InputError(
                f"{self.source} spans {lengths.sum():,} periods, which is too many. Look for a mistyped "
                f"date, or choose a longer {self.options.prefix}period."
            )
        starts = np.cumsum(lengths) - lengths
        episode = np.repeat(np.arange(len(lengths)), lengths)
        return starts[events.episode] + events.clock, episode, np.arange(len(episode)) - starts[episode]

    def _player(self, name: str, rows: Ints, step: Ints, n_steps: int) -> tuple[Player, Ints]:
        """A player, whose actions are those that it took, and its moves."""
        known = self.actions.codes[rows] != MISSING
        used, action = np.unique(self.actions.codes[rows[known]], return_inverse=True)
        actions = tuple(self.actions.names[code] for code in used)
        moves = np.full(n_steps, MISSING, dtype=np.int32)
        if not self.options.period:
            if len(again := np.flatnonzero(np.diff(step) == 0)):
                p = self.options.prefix
                remedy = (
                    f"{name} acts twice. Gather events with {p}period, or tell runs apart with {p}episode."
                )
                raise self.timeline.repeated(rows[again[0] + 1], rows[again[0]], remedy)
            moves[step[known]] = action
            return Player(name, actions), moves
        taken = np.zeros((n_steps, len(used)), dtype=bool)
        taken[step[known], action] = True
        moves[:] = combined(list(np.packbits(taken, axis=1).T), n_steps)
        combinations = np.zeros((moves.max() + 1, len(used)), dtype=bool)
        combinations[moves] = taken
        # A period whose only events lack their action was not one of inaction.
        moves[np.setdiff1d(step[~known], step[known])] = MISSING
        return Player(name, actions, combinations), moves


def _means(values: Floats, step: Ints) -> Floats:
    """Each variable's mean over a step's events, NaN where none gives it."""
    known = ~np.isnan(values)
    sums = np.column_stack([np.bincount(step, column) for column in np.where(known, values, 0).T])
    counts = np.column_stack([np.bincount(step, column) for column in known.T])
    return np.divide(sums, counts, out=np.full(sums.shape, np.nan), where=counts > 0)
