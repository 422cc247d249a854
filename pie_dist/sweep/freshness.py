"""Telling a current result from a stale one, where the user's own files went into it.

Which files those are is known only once a fit has run, so they cannot be in its key. Each row lists them
instead. A key has a series of variants, and the current one is the first whose rows' inputs are all unchanged.
"""

import json
from functools import cache
from itertools import count
from typing import Any

import pyarrow.compute as pc

from pie_dist.sweep.fingerprints import digest
from pie_dist.sweep.own_code.workspace import CHANGED, WRITTEN, Inputs, Workspace
from pie_dist.sweep.plan import Cell
from pie_dist.sweep.store import Kind, Store


class Freshness:
    def __init__(self, store: Store, workspace: Workspace) -> None:
        self._store, self._state = store, cache(workspace.state)
        self._variants: dict[str, str] = {}
        self._inputs: dict[str, Inputs] = {}

    def key(self, kind: Kind, cell: Cell, *parts: Any) -> str:
        """The key under which the cell's current rows are, or are to go."""
        first = cell.key(*parts)
        if cell.has_own_code and first not in self._variants:
            keys = (digest(first, number) if number else first for number in count())
            self._variants[first] = next(key for key in keys if self._is_current(kind, key))
        return self._variants.get(first, first)

    def objection(self, key: str, inputs: Inputs) -> str:
        """Why rows with these inputs cannot join the others under `key`, or else nothing."""
        return merge(self._inputs.setdefault(key, {}), inputs)

    def _is_current(self, kind: Kind, key: str) -> bool:
        # What failed is done again in any case.
        failure = pc.field("status") == "failed" if kind == "fits" else pc.field("failed") > 0
        rows = self._store.read(kind, key, ["inputs", "status" if kind == "fits" else "failed"])
        self._inputs[key] = inputs = Inputs()
        for text in rows.filter(~failure)["inputs"].drop_null().unique().to_pylist():
            merge(inputs, json.loads(text))
        return all(self._is_unchanged(name, state) for name, state in inputs.items())

    def _is_unchanged(self, name: str, recorded: str) -> bool:
        # No import finds a module in a folder that the code itself adds. Its file is an input too.
        return recorded in (WRITTEN, self._state(name)) or (
            name.startswith("import:") and not self._state(name)
        )


def merge(known: Inputs, new: Inputs) -> str:
    """Add `new` to `known`. If they disagree, leave it and return the reason to give."""
    for name, state in new.items():
        both = (state, known.get(name, state))
        # The code may itself add files to a folder that it lists. Then the next run does the fits again.
        if WRITTEN not in both and not name.startswith("list:") and (state == CHANGED or both[0] != both[1]):
            return f"{name.partition(':')[2]} changed while the sweep ran, or differs between nodes. Run it again."
    known |= {name: state for name, state in new.items() if name not in known or state == WRITTEN}
    return ""


def as_text(inputs: Inputs) -> str | None:
    return json.dumps(inputs, sort_keys=True) if inputs else None
