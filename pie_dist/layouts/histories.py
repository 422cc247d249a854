"""From a user's table to histories, whole or by group."""

from dataclasses import replace
from typing import Any

import numpy as np

from pie_dist.errors import InputError, brief, suggest
from pie_dist.games.game import Game, Group
from pie_dist.games.history import History
from pie_dist.games.states import default_state
from pie_dist.layouts.events import Events
from pie_dist.layouts.options import HistoryOptions
from pie_dist.layouts.players import PlayerColumns
from pie_dist.layouts.selection import chosen_rows, grouping, in_group
from pie_dist.layouts.subjects import Subjects
from pie_dist.layouts.truth import TruthTable
from pie_dist.layouts.turns import turn_notes
from pie_dist.tables.formats import Source
from pie_dist.tables.spelling import fold


def read_history(source: Source, *, as_role: object = None, **options: Any) -> History:
    """The history in a file or DataFrame. The options are those of `pie infer` that describe the table.

    With `role`, each role has a history of its own, and `as_role` says whose is wanted.

    >>> read_history("plays.csv", players=["us", "them"], time="round", episode="pair")
    """
    if options.get("by"):
        raise InputError("by: read_history gives one history. Choose a group with where, or call infer.")
    if as_role is not None and not options.get("role"):
        raise InputError("role is missing: as_role needs it. Name the column of the subjects' roles.")
    histories = [group.game.history for group in read_groups(source, HistoryOptions.checked(options))]
    if as_role is None and len(histories) == 1:
        return histories[0]
    names = [history.players[0].name for history in histories]
    if as_role is None:
        raise InputError(
            f"role: read_history gives one history, and each role has its own: {', '.join(names)}. "
            f"Choose one, as with as_role='{names[0]}', or call infer."
        )
    for name, history in zip(names, histories, strict=True):
        if fold(name) == fold(str(as_role)):
            return history
    raise InputError(f"as_role: there is no role {brief(as_role)}. {suggest(as_role, names)}")


def read_groups(source: Source, options: HistoryOptions, truth: Source | None = None) -> list[Group]:
    """A game for each combination of the `by` columns, and within it each role, in the order of their values."""
    table = chosen_rows(source, options, options.columns)
    # Labels and bins come from the whole table, so that its groups can be compared.
    layout = (PlayerColumns if options.players else Events if options.actor else Subjects)(table, options)
    by = grouping(table, options.by)
    role = table.column(options.role, "role").name if options.role else None
    payoffs = None if truth is None else TruthTable(truth, list(by.keys[0]), options.prefix, role)
    groups = []
    for key, rows in by:
        with in_group(key):
            parts = (
                list(layout.histories(rows))
                if isinstance(layout, Subjects)
                else [({}, *layout.history(rows))]
            )
        for of_role, history, notes in parts:
            game = Game(history, options.state or default_state(history))
            if payoffs is not None:
                game = replace(game, truth=payoffs.of(key | of_role, game))
            notes = [*table.origin.notes, *notes, *turn_notes(history), *_environment_notes(history)]
            groups.append(Group(key | of_role, game, tuple(notes), role=role))
    return groups


def _environment_notes(history: History) -> list[str]:
    if history.environment is None:
        return []
    counts = zip(history.environment_names, np.isnan(history.environment).sum(axis=0), strict=True)
    return [
        f"Missing values of {name}: {count:,} of {len(history):,}. The last one known stands in, "
        "and steps before an episode's first known one are not learned from."
        for name, count in counts
        if count
    ]
