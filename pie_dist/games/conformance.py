"""`check_family`: checks of what sweeps and scoring rely on in a family, and in a behaviour that plays it."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pie_dist.arrays import Floats, Ints
from pie_dist.games.behaviours.beliefs import BeliefBased
from pie_dist.games.contract import BrokenContract, check_game
from pie_dist.games.game import Game, Truth
from pie_dist.games.history import MISSING
from pie_dist.games.simulation import Simulation, default_behaviour, settings_of
from pie_dist.games.states import states
from pie_dist.registry import BEHAVIOURS, FAMILIES, load

_N_GAMES = 4
_N_PROBES = 50
# Play need not follow the payoffs closely, so only a clear case for another reading of them counts.
_CLEAR_SHARE, _CLEAR_LEAD = 0.7, 0.2


def check_family(family: Any, behaviour: Any = None, **settings: Any) -> None:
    """Raise `BrokenContract` at the first promise that `family`, or the `behaviour` that plays it, breaks.

    Args:
        family: a family, its class or its name. One that only draws payoffs is played by `beliefs` by default.
        behaviour: a behaviour, its class or its name.
        settings: further settings, as in a spec's block.
    """
    family = load(family, FAMILIES, "family") if isinstance(family, str) else family
    behaviour = load(behaviour, BEHAVIOURS, "behaviour") if isinstance(behaviour, str) else behaviour
    if behaviour is None and default_behaviour(_class_of(family)):
        behaviour = BeliefBased
    classes = _class_of(family), behaviour and _class_of(behaviour)
    for name, setting in settings_of(*classes).items():
        for each in (family, behaviour):
            if type(each) is setting.owner and hasattr(each, name):
                settings.setdefault(name, getattr(each, name))
    simulation = Simulation(*classes, settings)
    games = [simulation.generate(np.random.default_rng(seed)) for seed in range(_N_GAMES)]
    for game in games:
        check_game(game, len(simulation.player_names))
        _check_names(game, simulation)
        _check_payoffs(game)
    _check_seeding(games, simulation)
    if behaviour is None:
        _check_orientation(games)


def _class_of(given: Any) -> type:
    return given if isinstance(given, type) else type(given)


def _check_names(game: Game, simulation: Simulation) -> None:
    names = tuple(game.history.players[i].name for i in game.history.learned)
    if hasattr(simulation.family, "player_names") and names != simulation.player_names:
        raise BrokenContract(
            f"The game's players are {names}, but player_names is {simulation.player_names}."
        )


def _check_payoffs(game: Game) -> None:
    truth = game.truth or Truth()
    if truth.coef is not None and not np.isfinite(truth.coef).all():
        raise BrokenContract("Truth.coef holds NaN or infinity. Give finite payoffs.")
    if truth.table is None:
        return
    for player in game.history.learned:
        situations = _probes(game, player)
        payoffs = truth.table(player, situations)
        if not np.isfinite(payoffs).all():
            raise BrokenContract(
                f"Truth.table({player}, situations) holds NaN or infinity. Give finite payoffs."
            )
        one_by_one = np.hstack([truth.table(player, situation[None]) for situation in situations])
        if not _same(payoffs, one_by_one):
            raise BrokenContract(
                f"Truth.table({player}, situations) changes with the number or the order of the situations. "
                "It must be (actions, situations), with column k for row k of `situations`."
            )
        situations[:, player] = 0
        if not _same(payoffs, truth.table(player, situations)):
            raise BrokenContract(
                f"Truth.table({player}, situations) reads column {player}, the player's own move. Its actions "
                "belong in the rows of the result, and only the others' moves in a situation count."
            )


def _check_seeding(games: list[Game], simulation: Simulation) -> None:
    first, *rest = (list(_arrays(game)) for game in games)
    if not all(map(_same, first, _arrays(simulation.generate(np.random.default_rng(0))))):
        raise BrokenContract(
            "One seed gave two games. Draw from `rng` alone, and keep nothing between games."
        )
    if all(all(map(_same, first, other)) for other in rest):
        raise BrokenContract(
            f"{_N_GAMES} seeds gave the same game, so repeats would be copies. Draw from `rng`."
        )


def _check_orientation(games: list[Game]) -> None:
    """Where two axes are equally long, only the play can tell that they are the wrong way round."""
    shares: dict[str, list[tuple[float, float]]] = {}
    for game in games:
        for player in game.history.learned:
            for swap, stated, swapped in _shares_best(game, player):
                shares.setdefault(swap, []).append((stated, swapped))
    for swap, pairs in shares.items():
        stated, swapped = np.mean(pairs, axis=0)
        if swapped >= max(_CLEAR_SHARE, stated + _CLEAR_LEAD):
            raise BrokenContract(
                f"{stated:.0%} of the moves pay best by the truth as given, but {swapped:.0%} with {swap} "
                "swapped. Its axes seem to be the wrong way round."
            )


def _shares_best(game: Game, player: int) -> Iterator[tuple[str, float, float]]:
    """For each pair of axes that could be mistaken, the share of moves that pay best without and with a swap."""
    history, truth, swaps = game.history, game.truth or Truth(), {}
    if truth.coef is not None:
        rows, stated = states(history, player, "given"), truth.coef[player]
        for (i, first), (j, second) in combinations(enumerate(("players", "actions", "features")), 2):
            if truth.coef.shape[i] == truth.coef.shape[j]:
                swaps[f"the {first} and {second} of Truth.coef"] = truth.coef.swapaxes(i, j)[player]
    elif truth.table is not None and len(history.players) == 2 and not history.environment_names:
        rows = states(history, player, "beliefs")
        assert rows.situations is not None
        stated = truth.table(player, rows.situations)
        if stated.shape[0] == stated.shape[1] == len(history.players[1 - player].actions):
            swaps["the actions and situations of Truth.table"] = stated.T

    def share_best(coef: Floats) -> float:
        payoffs = rows.X @ coef.T
        best = payoffs == payoffs.max(axis=1, keepdims=True)
        return float(np.mean((best & rows.choices).sum(axis=1) / best.sum(axis=1)))

    for swap, swapped in swaps.items():
        yield swap, share_best(stated), share_best(swapped)


def _probes(game: Game, player: int) -> Ints:
    """Situations from all over the history, in no order and with repeats."""
    steps = np.random.default_rng(0).integers(len(game.history), size=_N_PROBES)
    situations = np.maximum(game.history.moves[steps], 0)
    situations[:, player] = MISSING
    return situations


def _arrays(game: Game) -> Iterator[NDArray[Any]]:
    truth = game.truth or Truth()
    parts = (*vars(game.history).values(), *vars(truth).values())
    yield from (part for part in parts if isinstance(part, np.ndarray))
    if truth.table is not None:
        yield from (truth.table(player, _probes(game, player)) for player in game.history.learned)


def _same(first: NDArray[Any], second: NDArray[Any]) -> bool:
    return np.shape(first) == np.shape(second) and np.allclose(first, second, 1e-9, 1e-12, equal_nan=True)
