"""The layout with a row for each decision of subjects who meet in groups."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pie_dist.arrays import Flags, Floats, Ints
from pie_dist.errors import InputError
from pie_dist.games.history import MISSING, History, Player
from pie_dist.layouts import variables
from pie_dist.layouts.options import HistoryOptions
from pie_dist.layouts.roles import MAX_ODD_SHARE, Roles, count_by_meeting
from pie_dist.layouts.selection import Key, combined, identities
from pie_dist.layouts.timeline import Steps, Timeline
from pie_dist.layouts.turns import Turns
from pie_dist.tables.table import Table

OTHERS = "others"
_FIXED = "Groups are in effect fixed: a subject mostly meets the same others."
_REMATCHED = "Subjects are rematched: whom a subject meets keeps changing."


@dataclass(frozen=True, eq=False)
class _Decisions:
    """Each row's meeting, role and move, and whether its group has the usual `mix` of roles."""

    meeting: Ints
    role: Ints
    move: Ints
    usual: Flags
    mix: Ints


class Subjects:
    """All subjects of a role are one player, and each is an episode. The others are the rest of their group."""

    def __init__(self, table: Table, options: HistoryOptions) -> None:
        columns = table.columns(table.split(options.action, "+"), "action")
        actions = variables.moves(columns, options)
        self.roles = Roles.of(table, options, actions, "+".join(column.name for column in columns))
        self.turns = Turns(options, [who.name for who in self.roles.players])
        subject = table.columns(options.subject, "subject")
        self.subject = combined([identities(column) for column in subject], len(table))
        self.timeline = Timeline.of(table, options, subject)
        self.groups = table.columns(options.group, "group")
        episodes = [identities(column) for column in table.columns(options.episode, "episode")]
        times = [np.unique(time, return_inverse=True)[1] for time in self.timeline.times]
        self.moment = combined(episodes + times, len(table))
        self.meeting = combined([*map(identities, self.groups), self.moment], len(table))
        self.environment, self.environment_names = variables.environment(table, options)
        self.options = options

    def histories(self, rows: Ints) -> Iterator[tuple[Key, History, list[str]]]:
        """Each role's key, history and notes. Without roles there is one history, and its key is empty."""
        p, roles = self.options.prefix, self.roles
        remedy = f"A subject decides once in a step: add the session to {p}subject, or the match to {p}time."
        steps = self.timeline.distinct_steps(rows, remedy)
        meeting = combined([self.meeting[steps.rows]], len(rows))
        size = self._group_size(steps, meeting)
        mix, usual = roles.usual_mix(steps.rows, meeting)
        decisions = _Decisions(meeting, roles.codes[steps.rows], roles.moves[steps.rows], usual, mix)
        pools = self._pools(steps, decisions)
        members = f": {roles.describe(mix)}" if self.options.role else ""
        shared = [f"Subjects meet in groups of {size}{members}.", _REMATCHED if pools else _FIXED]
        for role in np.flatnonzero(mix).tolist():
            own_steps = steps.among(decisions.role == role)
            history = self._history(role, own_steps, decisions, pools)
            notes = [*shared, *own_steps.gap_notes()]
            for who, moves in zip(history.players, history.moves.T, strict=True):
                notes += variables.missing_notes(who.name, moves)
            yield roles.keys[role], history, notes

    def _history(self, role: int, steps: Steps, decisions: _Decisions, pools: list[Floats]) -> History:
        own, players = decisions.role == role, self.roles.players
        mates = [other for other, count in enumerate(decisions.mix) if count > (other == role)]
        others, moves = zip(*(self._mates(role, other, decisions) for other in mates), strict=True)
        history = History(
            (players[role], *others),
            np.column_stack([decisions.move[own], *moves]),
            steps.episode,
            steps.clock,
            None if self.environment is None else self.environment[steps.rows],
            self.environment_names,
            pooled=True,
            pool=np.hstack([pools[other][own] for other in mates]) if pools else None,
        )
        return self.turns.applied(history, [players[each].name for each in (role, *mates)])

    def _mates(self, role: int, other: int, decisions: _Decisions) -> tuple[Player, Ints]:
        """The group-mates in the role `other` as one player, and its moves at the steps of `role`."""
        who, own = self.roles.players[other], decisions.role == role
        n_actions, n_mates = len(who.actions), decisions.mix[other] - (other == role)
        theirs = np.where(decisions.role == other, decisions.move, MISSING)
        counts = count_by_meeting(decisions.meeting, theirs, n_actions)[decisions.meeting[own]]
        counts -= who.taken[theirs[own]]
        complete = decisions.usual[own] & (counts.sum(axis=1) == n_mates)
        if not complete.any():
            raise InputError(f"{self.groups[-1].origin.name} has no group whose moves are all known.")
        name = OTHERS if not self.options.role else f"other {who.name}" if other == role else who.name
        counts, moves = counts[complete], np.full(len(complete), MISSING, dtype=np.int32)
        if self.options.role and n_mates == 1:
            # Actions never met stay, so that the roles' payoff tables fit together.
            moves[complete] = counts.argmax(axis=1)
            return Player(name, who.actions), moves
        moves[complete] = combined(list(n_mates - counts.T), len(counts))
        profiles = np.zeros((moves.max() + 1, n_actions), dtype=int)
        profiles[moves[complete]] = counts
        return Player(name, tuple(profile_name(profile, who.actions) for profile in profiles)), moves

    def _pools(self, steps: Steps, decisions: _Decisions) -> list[Floats]:
        """For each role, (rows, its actions): what each row's subject might have met. Empty for fixed groups."""
        from pie_dist.layouts.matching import Rematching, shares

        n_rows = len(steps.rows)
        rematching = Rematching.of(combined([self.subject[steps.rows]], n_rows), decisions.meeting)
        if rematching is None:
            return []
        # Without times, subjects' first rows are one moment, their second rows the next, and so on.
        moment = combined([self.moment[steps.rows], *([] if self.timeline.times else [steps.clock])], n_rows)
        starts = np.cumsum([0, *(len(who.actions) for who in self.roles.players)])
        column = np.where(decisions.move == MISSING, MISSING, starts[decisions.role] + decisions.move)
        weights = rematching.weights(moment, column, starts[-1])
        return [shares(block) for block in np.hsplit(weights, starts[1:-1])]

    def _group_size(self, steps: Steps, meeting: Ints) -> int:
        p, column = self.options.prefix, self.groups[-1]
        pair = combined([meeting, steps.episode], len(meeting))
        if (twice := np.bincount(pair)[pair] > 1).any():
            problem = f"a subject is in this group more than once. Name the rounds with {p}time."
            raise column.error(steps.rows[twice.argmax()], problem)
        sizes = np.bincount(meeting)[meeting]
        size = int(np.bincount(sizes).argmax())
        if size < 2:
            keep = f", and let {p}where keep every role" if self.options.role and self.options.where else ""
            raise InputError(
                f"{p}group: most groups of {column.origin.name} have one member. Name the columns whose "
                f"values the members of a group share{keep}."
            )
        if np.mean(sizes != size) > MAX_ODD_SHARE:
            odd = int((sizes != size).argmax())
            raise column.error(
                steps.rows[odd],
                f"this group has {sizes[odd]} members, and others have {size}. Each size is a game of its "
                f"own: part them with {p}by or {p}where. If each session numbers its groups anew, add the "
                f"session to {p}group.",
            )
        return size


def profile_name(counts: Ints, actions: tuple[str, ...]) -> str:
    """The name of the others' move when `counts` of them take each action."""
    if counts.sum() == 1:
        return actions[counts.argmax()]
    return ", ".join(f"{action} ×{count}" for action, count in zip(actions, counts, strict=True) if count)
