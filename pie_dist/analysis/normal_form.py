"""The players' payoff tables as one game in normal form, where they are complete."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pie_dist.analysis.estimates import Estimate
from pie_dist.arrays import Floats
from pie_dist.games.equilibria import pure_equilibria
from pie_dist.games.history import History, Player
from pie_dist.layouts.subjects import profile_name

MAX_JOINT_ACTIONS = 10_000


@dataclass(frozen=True, eq=False)
class NormalForm:
    """`payoffs` is (players, actions of player 0, …, actions of the last player).

    `equilibria` holds each pure equilibrium's actions, and the share of the draws in which it is one too.
    """

    players: tuple[Player, ...]
    payoffs: Floats
    equilibria: list[tuple[tuple[str, ...], float]]
    symmetric: bool


def normal_form(histories: Sequence[History], estimates: Sequence[Estimate]) -> NormalForm | None:
    """From one history, or one for each role. None unless all take one action at once, and every payoff is known."""
    history = histories[0]
    if len(history.players) < 2 or history.order or any(who.simultaneous for who in history.players):
        return None
    if any(each.probes.moves is None or np.isnan(each.payoffs).any() for each in estimates):
        return None
    players = tuple(each.players[i] for each in histories for i in each.learned)
    if len(histories) > 1 and not _one_in_each_role(histories):
        return None
    n_draws = min(len(each.draws) for each in estimates)
    # Each player's (1 + draws, situations, actions): the estimate, and then the draws.
    tables = [
        np.vstack([each.payoffs[None], each.draws[:n_draws, : len(each.payoffs)]]) for each in estimates
    ]
    found = _symmetric(history, tables[0]) if len(players) == 1 else _asymmetric(players, tables)
    if found is None:
        return None
    players, games = found
    stable = np.array([pure_equilibria(game) for game in games])
    equilibria = []
    for joint in np.argwhere(stable[0]):
        actions = tuple(who.actions[a] for who, a in zip(players, joint, strict=True))
        equilibria.append((actions, float(stable[1:, *joint].mean()) if n_draws else math.nan))
    return NormalForm(players, games[0], equilibria, symmetric=len(estimates) == 1)


def _one_in_each_role(histories: Sequence[History]) -> bool:
    """Whether each role faces exactly the other roles, so that their tables make one game."""
    sides = [[(who.name, who.actions) for who in each.players] for each in histories]
    return all(own[1:] == [other[0] for other in sides if other is not own] for own in sides)


def _asymmetric(
    players: tuple[Player, ...], tables: Sequence[Floats]
) -> tuple[tuple[Player, ...], Floats] | None:
    shape = [len(who.actions) for who in players]
    if any(table[0].size != math.prod(shape) for table in tables):
        return None
    own_last = [table.reshape(-1, *shape[:i], *shape[i + 1 :], shape[i]) for i, table in enumerate(tables)]
    return players, np.stack([np.moveaxis(t, -1, i + 1) for i, t in enumerate(own_last)], axis=1)


def _symmetric(history: History, table: Floats) -> tuple[tuple[Player, ...], Floats] | None:
    """The game of a whole group, if every way for the others to split over the actions was met."""
    subject, others = history.players
    n_actions = len(subject.actions)
    size = 2
    while math.comb(size + n_actions - 2, size - 1) < len(others.actions):
        size += 1
    if n_actions**size > MAX_JOINT_ACTIONS:
        return None
    games = np.empty((len(table), size) + (n_actions,) * size)
    for joint in np.ndindex(games.shape[2:]):
        for i, action in enumerate(joint):
            name = profile_name(np.bincount(np.delete(joint, i), minlength=n_actions), subject.actions)
            if name not in others.actions:
                return None
            games[:, i][..., *joint] = table[:, others.actions.index(name), action]
    return tuple(Player(f"subject {i + 1}", subject.actions) for i in range(size)), games
