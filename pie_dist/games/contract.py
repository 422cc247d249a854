"""What a generated game must be. A slip here would otherwise pass as a learner's poor score."""

import numpy as np

from pie_dist.games.game import Game, PayoffTable, Truth
from pie_dist.games.history import MISSING, History


class BrokenContract(ValueError):
    """A user's family, behaviour, learner or metric gave something other than what is documented."""


def check_game(game: object, n_players: int) -> None:
    """Raise `BrokenContract` unless `game` is well formed, for a family that declares `n_players`."""
    if not isinstance(game, Game):
        raise BrokenContract(f"generate returned a {type(game).__name__}. Return a pie_dist.Game.")
    history, truth = game.history, game.truth or Truth()
    if len(history.learned) != n_players:
        raise BrokenContract(f"The game has {len(history.learned)} players, but the family says {n_players}.")
    _check_history(history)
    if game.held_out is not None and not 0 <= game.held_out < len(history):
        raise BrokenContract(f"held_out is {game.held_out}. It counts the last of the {len(history)} steps.")
    if truth.coef is not None:
        if history.given is None:
            raise BrokenContract(
                "Truth.coef weighs given states, and the history has none. Give Truth.table."
            )
        shape = (n_players, len(history.players[0].actions), history.given.shape[1])
        _check_shape("Truth.coef", truth.coef, shape, "players, actions, features")
    if truth.table is not None:
        _check_table(truth.table, history)
    _check_shape("Truth.transfer", truth.transfer, (n_players, n_players), "players, players")
    if history.features is not None:
        _check_shape("Truth.weights", truth.weights, history.features.shape[-1:], "features")


def _check_history(history: History) -> None:
    n_steps, n_players = len(history), len(history.players)
    _check_shape("History.moves", history.moves, (n_steps, n_players), "steps, players")
    _check_shape("History.rates", history.rates, (n_steps, n_players), "steps, players")
    for name in ("episode", "clock"):
        _check_shape(f"History.{name}", getattr(history, name), (n_steps,), "steps")
    for name in ("given", "environment"):
        if (values := getattr(history, name)) is not None:
            _check_shape(f"History.{name}", values, (n_steps, np.shape(values)[-1]), "steps, variables")
    for who, moves in zip(history.players, history.moves.T, strict=True):
        if moves.min() < MISSING or moves.max() > (last := len(who.taken) - 2):
            raise BrokenContract(
                f"Player {who.name} has moves from {moves.min()} to {moves.max()}. Number them from 0 to {last}."
            )


def _check_table(table: PayoffTable, history: History) -> None:
    if not callable(table):
        raise BrokenContract("Truth.table must be a function (player, situations) → (actions, situations).")
    for player in history.learned:
        # With more situations than actions, a table that lies the other way round cannot pass as square.
        n_actions = len(history.players[player].actions)
        situations = np.maximum(history.moves[np.arange(n_actions + 1) % len(history)], 0)
        situations[:, player] = MISSING
        name = f"Truth.table({player}, situations)"
        _check_shape(name, table(player, situations), (n_actions, n_actions + 1), "actions, situations")


def _check_shape(name: str, values: object, shape: tuple[int, ...], axes: str) -> None:
    if values is not None and (found := np.shape(values)) != shape:  # type: ignore[call-overload]
        raise BrokenContract(f"{name} has shape {found}. It must be ({axes}), here {shape}.")
