"""What the learners meet: each kind of synthetic game, or each group of a data file, in a spec."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, get_args

from pie_dist.errors import InputError
from pie_dist.games.game import MAX_GAME_VALUES, Game
from pie_dist.games.simulation import Simulation, settings_of
from pie_dist.learners.base import Status
from pie_dist.registry import revision
from pie_dist.scoring.metrics import METRICS
from pie_dist.sweep.axes import combinations
from pie_dist.sweep.fingerprints import digest, seed_from
from pie_dist.sweep.spec import DataBlock, GamesBlock, Spec
from pie_dist.sweep.versions import code_version
from pie_dist.tables.guard import file_digest

_PLAIN = bool | int | float | str | None
RESERVED = {"cell", "repeat", "game_seed", "player", "learner", "node", "status", "message", *METRICS}
RESERVED |= {"trial", "metric", "score", "scored", "failed", "seconds", "chosen", "tuned", *get_args(Status)}
RESERVED |= {"action", "feature", "value"}


@dataclass(frozen=True, eq=False)
class Scenario:
    """A kind of game to repeat, or one group of a data file.

    Attributes:
        identity: what it is.
        source: what its payoffs follow from. With `seed` and a repeat number this gives a game's seed, so
            scenarios that differ only in how they are played meet the same payoffs.
        version: stands for the family's and the behaviour's code, or for the data.
        fields: its columns in the results. Those in `derived` follow from the others, and make no axis.
        family, behaviour, settings: what generates a synthetic game. `game` holds real data instead.
        usual, unusual: the behaviour's settings that are at their defaults, and those that are not.
    """

    identity: str
    source: str
    version: str
    seed: int
    fields: dict[str, Any]
    players: tuple[str, ...]
    repeats: int
    n_values: int
    uses_alpha: bool
    derived: tuple[str, ...] = ()
    family: str = ""
    behaviour: str = ""
    usual: tuple[str, ...] = ()
    unusual: tuple[str, ...] = ()
    settings: dict[str, Any] | None = None
    game: Game | None = None
    notes: tuple[str, ...] = ()


def game_seed(seed: int, source: str, repeat: int) -> int:
    return seed_from(seed, source, repeat)


def synthetic(block: GamesBlock, spec: Spec) -> Iterator[Scenario]:
    parts = [(block.family_name, block.family), (block.behaviour_name, block.behaviour)]
    version = digest([code_version(name, cls) for name, cls in parts if cls], revision("truth"))
    known = settings_of(block.family, block.behaviour)
    defaults = plain({name: setting.default for name, setting in known.items()})
    for given in combinations(block.axes):
        try:
            simulation = Simulation(block.family, block.behaviour, given)
            players = simulation.player_names
        except (ValueError, AttributeError) as error:
            shown = {name: as_column(value) for name, value in given.items()}
            raise InputError(f"{block.where} with {shown}: {error}") from None
        settings = defaults | given
        fields = {f"game_{k}" if k in RESERVED else k: as_column(v) for k, v in settings.items()}
        of_behaviour = [name for name in known if known[name].owner is block.behaviour and name in fields]
        yield Scenario(
            identity=digest(block.family_name, block.behaviour_name, settings),
            source=digest(
                block.family_name, {k: settings[k] for k in simulation.payoff_settings if k in settings}
            ),
            version=version,
            seed=spec.seed,
            fields={"family": block.family_name, "behaviour": block.behaviour_name, "players": len(players)}
            | fields,
            players=players,
            repeats=block.repeats,
            n_values=simulation.n_values,
            uses_alpha=not simulation.given_states,
            family=block.family_name,
            behaviour=block.behaviour_name,
            usual=tuple(name for name in of_behaviour if settings[name] == defaults.get(name)),
            unusual=tuple(name for name in of_behaviour if settings[name] != defaults.get(name)),
            settings=given,
        )


def observed(block: DataBlock, spec: Spec) -> Iterator[Scenario]:
    siblings = [other.options for other in spec.blocks if isinstance(other, DataBlock)]
    files = block.source.files
    options = {key: files[key].name if key in files else value for key, value in block.options.items()}
    # Only what tells the blocks apart becomes a column.
    differing = {key for each in siblings for key in each if any(each[key] != o.get(key) for o in siblings)}
    apart = {f"data_{key}": str(options.get(key, "")) for key in sorted(differing - {"path", "state"})}
    name = distinct_name(block, spec)
    truth = (file_digest(files["truth"]), revision("truth")) if "truth" in files else None
    for group in block.source.read():
        history, state = group.game.history, group.game.state
        players = tuple(history.players[i].name for i in history.learned)
        fields = {"data": name, "state": state, "players": len(players), "length": len(history)} | apart
        by = {f"by_{k}" if k in fields or k in RESERVED else k: v for k, v in group.by.items()}
        sizes = [len(player.taken) - 1 for player in history.players]
        width = min(math.prod(sizes) // min(sizes), len(history)) if state == "beliefs" else 0
        n_actions = sum(len(player.actions) for player in history.players)
        yield Scenario(
            identity=digest(name, options, group.by),
            source=digest(name, options, group.by),
            version=digest(history, state, truth),
            seed=spec.seed,
            fields=fields | by,
            players=players,
            repeats=1,
            n_values=min(len(history) * max(width, n_actions), MAX_GAME_VALUES),
            uses_alpha=state != "given",
            derived=("players", "length"),
            game=group.game,
            notes=group.notes,
        )


def distinct_name(block: DataBlock, spec: Spec) -> str:
    """The data file's name, with as many of its folders as tell it from the spec's other files."""
    path = block.source.files["path"].resolve()
    others = {b.source.files["path"].resolve() for b in spec.blocks if isinstance(b, DataBlock)} - {path}
    depth = next(n for n in range(1, 99) if all(other.parts[-n:] != path.parts[-n:] for other in others))
    return "/".join(path.parts[-depth:])


def plain(defaults: Mapping[str, Any]) -> dict[str, Any]:
    """The defaults that can be named in keys and results. The others are left to the class, and its version."""
    return {name: value for name, value in defaults.items() if isinstance(value, _PLAIN)}


def as_column(value: Any) -> Any:
    """A setting as the results hold it: a list or a mapping becomes text."""
    return value if isinstance(value, _PLAIN) else str(value)
