"""The results of several groups of rows as one set of tables."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Protocol

import pandas as pd

from pie_dist.games.game import Group


class OfGroup(Protocol):
    @property
    def group(self) -> Group: ...


def joined(results: Sequence[OfGroup], tables: type) -> dict[str, pd.DataFrame]:
    """Each field of the dataclass `tables`, from all results as one table with the groups' values in front."""
    wholes = {}
    for table in (field.name for field in fields(tables)):
        parts = [getattr(each, table) for each in results]
        wholes[table] = whole = pd.concat(parts, ignore_index=True)
        for position, name in enumerate(results[0].group.by):
            values = pd.Series([each.group.by[name] for each in results]).repeat(list(map(len, parts)))
            whole.insert(position, unused_name(name, list(whole.columns)), values.to_numpy())
    return wholes


def common_notes(results: Sequence[OfGroup]) -> list[str]:
    return [note for note in results[0].group.notes if all(note in each.group.notes for each in results)]


def unused_name(name: str, taken: Sequence[str]) -> str:
    """A user's column name, kept apart from ours."""
    return unused_name(f"{name}_", taken) if name in taken else name
