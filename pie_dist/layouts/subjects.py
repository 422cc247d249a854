"""The layout with a row for each decision of subjects who are rematched in a symmetric game."""

import numpy as np

from pie_dist.arrays import Floats, Ints
from pie_dist.errors import InputError
from pie_dist.games.history import MISSING, History, Player
from pie_dist.layouts import variables
from pie_dist.layouts.options import HistoryOptions
from pie_dist.layouts.selection import combined, identities
from pie_dist.layouts.timeline import Steps, Timeline
from pie_dist.tables.table import Table

OTHERS = "others"
# With more rows than this in groups of another size, the table mixes games and has not just lost rows.
_MAX_ODD_SHARE = 0.2
_FIXED = "Groups are in effect fixed: a subject mostly meets the same others."
_REMATCHED = "Subjects are rematched: whom a subject meets keeps changing."


class Subjects:
    """All subjects are one player, and each is an episode. The other player is the rest of their group."""

    def __init__(self, table: Table, options: HistoryOptions) -> None:
        columns = table.columns(table.split(options.action, "+"), "action")
        self.actions = variables.moves(columns, options)
        self.player = Player("+".join(column.name for column in columns), self.actions.names)
        subject = table.columns(options.subject, "subject")
        self.subject = combined([identities(column) for column in subject], len(table))
        self.timeline = Timeline.of(table, options, subject)
        self.groups = table.columns(options.group, "group")
        episodes = [identities(column) for column in table.columns(options.episode, "episode")]
        times = [np.unique(time, return_inverse=True)[1] for time in self.timeline.times]
        self.moment = combined(episodes + times, len(table))
        self.meeting = combined([*map(identities, self.groups), self.moment], len(table))
        self.environment, self.environment_names = variables.environment(table, options)
        self.prefix = options.prefix

    def history(self, rows: Ints) -> tuple[History, list[str]]:
        p = self.prefix
        remedy = f"A subject decides once in a step: add the session to {p}subject, or the match to {p}time."
        steps = self.timeline.distinct_steps(rows, remedy)
        own = self.actions.codes[steps.rows]
        meeting = combined([self.meeting[steps.rows]], len(own))
        size = self._group_size(steps, meeting)
        others, profiles = self._others(own, meeting, size)
        pool = self._pool(steps, own, meeting)
        history = History(
            (self.player, Player(OTHERS, profiles)),
            np.column_stack([own, others]),
            steps.episode,
            steps.clock,
            None if self.environment is None else self.environment[steps.rows],
            self.environment_names,
            pooled=True,
            pool=pool,
        )
        notes = [
            f"Subjects meet in groups of {size}.",
            _FIXED if pool is None else _REMATCHED,
            *steps.gap_notes(),
        ]
        notes += variables.missing_notes(self.player.name, own) + variables.missing_notes(OTHERS, others)
        return history, notes

    def _pool(self, steps: Steps, own: Ints, meeting: Ints) -> Floats | None:
        from pie_dist.layouts.matching import Rematching, shares

        rematching = Rematching.of(combined([self.subject[steps.rows]], len(own)), meeting)
        if rematching is None:
            return None
        # Without times, subjects' first rows are one moment, their second rows the next, and so on.
        moment = combined(
            [self.moment[steps.rows], *([] if self.timeline.times else [steps.clock])], len(own)
        )
        return shares(rematching.weights(moment, own, len(self.actions.names)))

    def _group_size(self, steps: Steps, meeting: Ints) -> int:
        p, column = self.prefix, self.groups[-1]
        pair = combined([meeting, steps.episode], len(meeting))
        if (twice := np.bincount(pair)[pair] > 1).any():
            problem = f"a subject is in this group more than once. Name the rounds with {p}time."
            raise column.error(steps.rows[twice.argmax()], problem)
        sizes = np.bincount(meeting)[meeting]
        size = int(np.bincount(sizes).argmax())
        if size < 2:
            raise InputError(
                f"{p}group: most groups of {column.origin.name} have one member. Name the columns whose "
                "values the members of a group share."
            )
        if np.mean(sizes != size) > _MAX_ODD_SHARE:
            odd = int((sizes != size).argmax())
            raise column.error(
                steps.rows[odd],
                f"this group has {sizes[odd]} members, and others have {size}. Each size is a game of its "
                f"own: part them with {p}by or {p}where. If each session numbers its groups anew, add the "
                f"session to {p}group.",
            )
        return size

    def _others(self, own: Ints, meeting: Ints, size: int) -> tuple[Ints, tuple[str, ...]]:
        """How many of the others took each action, as moves and their names."""
        names = self.actions.names
        took = np.eye(len(names) + 1, len(names), dtype=np.int32)[own]
        in_group = np.column_stack([np.bincount(meeting, each) for each in took.T]).astype(np.int32)
        counts = in_group[meeting] - took
        complete = (np.bincount(meeting)[meeting] == size) & (counts.sum(axis=1) == size - 1)
        if not complete.any():
            raise InputError(f"{self.groups[-1].origin.name} has no group whose moves are all known.")
        counts = counts[complete]
        moves = np.full(len(own), MISSING, dtype=np.int32)
        moves[complete] = combined(list(size - counts.T), len(counts))
        profiles = np.zeros((moves.max() + 1, len(names)), dtype=int)
        profiles[moves[complete]] = counts
        return moves, tuple(profile_name(profile, names) for profile in profiles)


def profile_name(counts: Ints, actions: tuple[str, ...]) -> str:
    """The name of the others' move when `counts` of them take each action."""
    if counts.sum() == 1:
        return actions[counts.argmax()]
    return ", ".join(f"{action} ×{count}" for action, count in zip(actions, counts, strict=True) if count)
