"""A family, a behaviour and their settings: everything that a synthetic game follows from, but its seed."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from pie_dist.errors import InputError, suggest
from pie_dist.games.contract import BrokenContract
from pie_dist.games.game import Game, Truth, check_size
from pie_dist.games.history import History
from pie_dist.games.stage import StageGame, numbered
from pie_dist.settings import REQUIRED, Count, Several, check_settings, defaults_of

PLAY_SETTINGS = ("noise", "length", "episodes", "episode_length", "held_out", "held_out_episodes", "state")
"""In a family that plays itself, these and its `play_settings` are taken to leave the payoffs as they are."""


@dataclass(frozen=True)
class Schedule:
    """How much a behaviour plays, and the `state` that learners are given.

    One long run would often settle on one action and identify nothing, so play comes in short episodes.
    `held_out_episodes` come on top of the `episodes` to learn from.
    """

    episodes: Count = 40
    episode_length: Several = 25
    held_out_episodes: Count = 20
    state: Literal["beliefs", "history"] = "beliefs"

    @property
    def all_episodes(self) -> int:
        return self.episodes + self.held_out_episodes

    def n_values(self, n_actions: tuple[int, ...]) -> int:
        """About how many numbers one player's states hold."""
        n_steps = self.all_episodes * self.episode_length
        situations = min(math.prod(n_actions) // min(n_actions), n_steps) if self.state == "beliefs" else 0
        return n_steps * max(sum(n_actions), situations)


@dataclass(frozen=True)
class Setting:
    """The class that declares a setting, and its default or `REQUIRED`."""

    owner: type
    default: Any


def default_behaviour(family: type) -> str | None:
    """The name of the behaviour that plays `family` when none is given, or None if it plays itself."""
    return None if hasattr(family, "generate") else "beliefs"


def settings_of(family: type, behaviour: type | None) -> dict[str, Setting]:
    """The settings that the pair accepts. Raises `InputError` if the two cannot go together."""
    _check_pair(family, behaviour)
    settings = {name: Setting(family, default) for name, default in defaults_of(family).items()}
    if behaviour is None:
        return settings
    settings = {name: settings[name] for name in _payoff_names(family)}
    for owner in (Schedule, behaviour):
        for name, default in defaults_of(owner).items():
            if name in settings:
                raise InputError(
                    f"{settings[name].owner.__name__} and {owner.__name__} both have a setting '{name}'. "
                    "Rename yours."
                )
            settings[name] = Setting(owner, default)
    return settings


def checked_settings(
    family: type, behaviour: type | None, values: Mapping[str, Any], where: str = "", *, strict: bool = True
) -> dict[str, Any]:
    """`values` as the types that their classes declare. Errors name a setting as `where.name`."""
    known, prefix = settings_of(family, behaviour), where and f"{where}."
    checked: dict[str, Any] = {}
    for name, value in values.items():
        if name not in known and name in defaults_of(family):
            raise InputError(
                f"{prefix}{name} applies only without a behaviour. Leave it out, and use episodes, "
                "episode_length and held_out_episodes for the amount of play."
            )
        if name not in known:
            pair = family.__name__ + (f" played by {behaviour.__name__}" if behaviour else "")
            raise InputError(f"{prefix}{name}: unknown setting for {pair}. {suggest(name, known)}")
        checked |= check_settings(known[name].owner, {name: value}, where, strict=strict)
    for name, setting in known.items():
        if setting.default is REQUIRED and name not in values:
            raise InputError(f"{prefix}{name}: missing. {setting.owner.__name__} has no default for it.")
    return checked


@dataclass(frozen=True)
class Simulation:
    """Games of `family`, played by `behaviour`, or by the family itself if that is None.

    Building it checks the settings and the size of a game, and draws nothing.
    """

    family: type
    behaviour: type | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        checked_settings(self.family, self.behaviour, self.settings)
        if not hasattr(self._family, "players") or (self.behaviour and not hasattr(self._family, "actions")):
            counts = "`players` and `actions`" if self.behaviour else "`players`"
            raise InputError(f"{self.family.__name__} must say how large its games are. Give it {counts}.")
        if self.behaviour is not None:
            check_size(self._n_payoffs, f"Lower {' or '.join(_payoff_names(self.family))}.")
            check_size(self.n_values, "Lower players, actions or episodes, or use the state 'history'.")

    @property
    def player_names(self) -> tuple[str, ...]:
        return tuple(getattr(self._family, "player_names", None) or numbered("p", self._family.players))

    @property
    def given_states(self) -> bool:
        return self.behaviour is None and getattr(self._family, "given_states", False)

    @property
    def n_values(self) -> int:
        """About how many numbers a game holds, with its states or while it is played. 0 if unknown."""
        if self.behaviour is None:
            return getattr(self._family, "n_values", 0)
        in_play = getattr(self._behaviour, "n_values", lambda *_: 0)(
            self._n_actions, self._schedule.all_episodes
        )
        return self._n_payoffs + max(in_play, self._schedule.n_values(self._n_actions))

    @property
    def payoff_settings(self) -> dict[str, Any]:
        """The settings on which the payoffs depend, defaults included. They are the same for any behaviour."""
        settings = defaults_of(self.family) | dict(self.settings)
        return {name: settings[name] for name in _payoff_names(self.family)}

    def generate(self, rng: np.random.Generator) -> Game:
        """A game. Its payoffs are drawn first, so that they do not depend on how it is played."""
        if self.behaviour is None:
            return self._family.generate(rng)
        game, schedule = self._draw_payoffs(rng), self._schedule
        shape = (schedule.all_episodes, schedule.episode_length, len(game.players))
        moves = np.asarray(self._behaviour.play(game.rescaled(), *shape[:2], rng))
        if moves.shape != shape or moves.dtype.kind not in "iub":
            raise BrokenContract(
                f"{self.behaviour.__name__}.play gave {moves.dtype} of shape {moves.shape}. It must give whole "
                f"numbers as (episodes, length, players), here {shape}."
            )
        history = History.from_moves(moves.reshape(-1, shape[2]), game.n_actions, schedule.episode_length)
        return Game(
            replace(history, players=game.players, features=game.features),
            schedule.state,
            Truth(table=game.payoffs, transfer=game.transfer, weights=game.weights),
            schedule.held_out_episodes * schedule.episode_length,
        )

    def _draw_payoffs(self, rng: np.random.Generator) -> StageGame:
        game, source = self._family.draw_payoffs(rng), f"{self.family.__name__}.draw_payoffs"
        if not isinstance(game, StageGame):
            raise BrokenContract(f"{source} returned a {type(game).__name__}. Return a pie_dist.StageGame.")
        if game.n_actions != self._n_actions:
            raise BrokenContract(
                f"{source} gave its players {game.n_actions} actions, but the family says {self._n_actions}."
            )
        return game

    @cached_property
    def _family(self) -> Any:
        return self._build(self.family)

    @cached_property
    def _behaviour(self) -> Any:
        return self.behaviour and self._build(self.behaviour)

    @cached_property
    def _schedule(self) -> Schedule:
        return self._build(Schedule)

    @property
    def _n_actions(self) -> tuple[int, ...]:
        actions = self._family.actions
        return tuple(actions) if np.ndim(actions) else (actions,) * self._family.players

    @property
    def _n_payoffs(self) -> int:
        return getattr(self._family, "n_payoffs", 0)

    def _build(self, owner: type) -> Any:
        known = settings_of(self.family, self.behaviour)
        return owner(**{name: value for name, value in self.settings.items() if known[name].owner is owner})


def _check_pair(family: type, behaviour: type | None) -> None:
    name, plays, draws = family.__name__, hasattr(family, "generate"), hasattr(family, "draw_payoffs")
    if not (plays or draws):
        raise InputError(
            f"{name} needs a method generate(rng) that returns a Game, or draw_payoffs(rng) that returns a "
            "StageGame."
        )
    if behaviour is None and not plays:
        raise InputError(
            f"{name} only draws payoffs. Give it a behaviour, such as '{default_behaviour(family)}'."
        )
    if behaviour is not None and not draws:
        raise InputError(f"{name} makes its own play, so it takes no behaviour. Leave the behaviour out.")
    if behaviour is not None and not hasattr(behaviour, "play"):
        raise InputError(f"{behaviour.__name__} needs a method play(game, episodes, length, rng).")


def _payoff_names(family: type) -> list[str]:
    of_play = (*PLAY_SETTINGS, *getattr(family, "play_settings", ())) if hasattr(family, "generate") else ()
    return [name for name in defaults_of(family) if name not in of_play]
