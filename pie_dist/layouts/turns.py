"""Players who move in turn within a step."""

from collections.abc import Sequence
from dataclasses import replace

from pie_dist.errors import InputError, suggest
from pie_dist.games.history import MISSING, History
from pie_dist.layouts.options import HistoryOptions
from pie_dist.tables.spelling import fold


class Turns:
    """The order in the options, checked against the `names` of the whole table's players, actors or roles."""

    def __init__(self, options: HistoryOptions, names: Sequence[str]) -> None:
        self.prefix = options.prefix
        field, named = f"{self.prefix}order", {fold(name): name for name in names} | {n: n for n in names}
        self.order: list[str] = []
        for entry in options.order:
            for written in (
                [entry] if fold(entry) in named else filter(None, map(str.strip, entry.split(",")))
            ):
                name = named.get(written, named.get(fold(written)))
                if name is None:
                    kind = "role" if options.role else "actor" if options.actor else "player"
                    raise InputError(f"{field}: there is no {kind} '{written}'. {suggest(written, names)}")
                if name in self.order:
                    raise InputError(f"{field}: '{name}' is named twice. Each moves once in a step.")
                self.order.append(name)

    def applied(self, history: History, names: Sequence[str] = ()) -> History:
        """The history with its turns. `names` are its players' names in the order, if not their own."""
        names = names or [who.name for who in history.players]
        places = [self.order.index(name) if name in self.order else len(self.order) for name in names]
        if len(turns := sorted(set(places))) < 2:
            return history
        history = replace(history, order=tuple(map(turns.index, places)))
        known = history.moves != MISSING
        for player in history.learned:
            sees = history.sees(player)
            if sees.any() and not (known[:, player] & known[:, sees].all(axis=1)).any():
                raise InputError(
                    f"{self.prefix}order: no step has a move of {names[player]} and of all who move before it. "
                    f"Give the moves of one round the same {self.prefix}time, or leave out {self.prefix}order."
                )
        return history


def turn_notes(history: History) -> list[str]:
    if not history.order:
        return []
    names: dict[int, list[str]] = {turn: [] for turn in sorted(history.order)}
    for who, turn in zip(history.players, history.order, strict=True):
        names[turn].append(who.name)
    turns = ", then ".join(" and ".join(together) for together in names.values())
    return [f"Order within a step: {turns}. A later mover sees the earlier moves."]
