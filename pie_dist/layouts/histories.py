"""From a user's table to histories, whole or by group."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from pie_dist.errors import InputError
from pie_dist.games.game import Game, Group, StateName
from pie_dist.games.history import History
from pie_dist.layouts.events import Events
from pie_dist.layouts.options import HistoryOptions
from pie_dist.layouts.players import PlayerColumns
from pie_dist.layouts.selection import chosen_rows, grouping, in_group
from pie_dist.layouts.subjects import Subjects
from pie_dist.layouts.truth import TruthTable
from pie_dist.tables.formats import Source

MAX_BELIEFS = 64
"""With more joint moves of the others than this, the state defaults to `history`."""


def read_history(source: Source, **options: Any) -> History:
    """The history in a file or DataFrame. The options are those of `pie infer` that describe the table.

    >>> read_history("plays.csv", players=["us", "them"], time="round", episode="pair")
    """
    if options.get("by"):
        raise InputError("by: read_history gives one history. Choose a group with where, or call infer.")
    return read_groups(source, HistoryOptions.checked(options))[0].game.history


def read_groups(source: Source, options: HistoryOptions, truth: Source | None = None) -> list[Group]:
    """A game for each combination of the `by` columns, in the order of their values."""
    table = chosen_rows(source, options, options.columns)
    # Labels and bins come from the whole table, so that its groups can be compared.
    layout = (PlayerColumns if options.players else Events if options.actor else Subjects)(table, options)
    by = grouping(table, options.by)
    payoffs = None if truth is None else TruthTable(truth, list(by.keys[0]), options.prefix)
    groups = []
    for key, rows in by:
        with in_group(key):
            history, notes = layout.history(rows)
        game = Game(history, options.state or _default_state(history))
        if payoffs is not None:
            game = replace(game, truth=payoffs.of(key, game))
        groups.append(Group(key, game, (*table.origin.notes, *notes, *_environment_notes(history))))
    return groups


def _default_state(history: History) -> StateName:
    """Beliefs give a payoff table, but need each joint move of the others to come up often."""
    if history.given is not None:
        return "given"
    if history.environment_names or any(player.simultaneous for player in history.players):
        return "history"
    counts = [len(player.actions) for player in history.players]
    n_situations = counts[1] if history.pooled else math.prod(counts) // min(counts)
    return "beliefs" if n_situations <= MAX_BELIEFS else "history"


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
