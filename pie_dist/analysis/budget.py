"""Keeping the average over behaviours within minutes: first by fewer steps, and then by merging rare actions.

Fitting a decision with c columns to T steps costs about T·c² + c³. Neither cut looks at who reacts to whom, so
neither biases a finding.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pie_dist.analysis.behaviours import Behaviours
from pie_dist.analysis.groups import unused_name
from pie_dist.arrays import Ints
from pie_dist.games.game import Game
from pie_dist.games.history import MANY_EPISODES, MISSING, History, Player
from pie_dist.learners.method import Method

MAX_COST = 2e10
MIN_STEPS, MAX_STEPS = 10_000, 100_000
"""The bounds of the limit on steps."""
_CONTROL_COLUMNS = 8
_RUN = 50
_REST = "(other)"


class Merged(Player):
    """A player whose last action stands for all its rarer ones."""


def cost(game: Game, most_actions: float = math.inf) -> float:
    """With no more than `most_actions` for each player, on as few steps as are allowed."""
    widths = _widths(game, most_actions)
    return float((min(len(game.history), MIN_STEPS) * widths**2 + widths**3).sum())


def step_limit(game: Game) -> int:
    return int(np.clip(MAX_COST / (_widths(game, math.inf) ** 2).sum(), MIN_STEPS, MAX_STEPS))


def affordable_steps(method: Method, game: Game, steps: Ints) -> Ints:
    """Those of `steps` to fit on: for the average, evenly spaced episodes if there are many, or else runs.

    Lone steps would not do: a situation is met only by two steps in a row, and play may cycle with the stride.
    """
    if method.cls is not Behaviours or (stride := math.ceil(len(steps) / step_limit(game))) < 2:
        return steps
    episode = np.unique(game.history.episode[steps], return_inverse=True)[1]
    unit = episode if episode[-1] >= stride * MANY_EPISODES else np.arange(len(steps)) // _RUN
    return steps[unit % stride == 0]


def coarsened(game: Game) -> tuple[Game, list[str]]:
    """The game as far as it can be afforded, with notes on what was cut."""
    notes, history = [], game.history
    most = largest = max(len(who.actions) for who in history.players)
    while most > 2 and cost(game, most) > MAX_COST:
        most -= 1
    if most < largest:
        players, moves = zip(*(_merged(history, i, most) for i in range(len(history.players))), strict=True)
        history = replace(history, players=players, moves=np.column_stack(moves), features=None)
        game = Game(history, game.state)
        notes.append(
            f"This game is too large to learn in full, so each player keeps {most} actions: its commonest, and "
            f"'{_REST}' for all the rest. No true payoffs are scored. To keep more, choose fewer players, or name a "
            "learner."
        )
    if len(history) > (limit := step_limit(game)):
        notes.append(f"The payoffs are learned from about {limit:,} steps, evenly spread over the data.")
    return game, notes


def _widths(game: Game, most_actions: float) -> np.ndarray:
    """The columns of each decision."""
    history = game.history
    counts: Sequence[int] = [int(min(len(who.actions), most_actions)) for who in history.players]
    widths = []
    for i in history.learned:
        n_features = sum(counts) + len(history.environment_names)
        if game.state == "beliefs":
            n_features = min(math.prod(counts) // counts[i], len(history))
        elif game.state == "given" and history.given is not None:
            n_features = history.given.shape[1]
        in_episodes = history.episode[0] != history.episode[-1]
        width = n_features + (sum(counts) - counts[i]) * in_episodes + _CONTROL_COLUMNS
        widths += [width] * counts[i] if history.players[i].simultaneous else [width * counts[i]]
    return np.array(widths, dtype=float)


def _merged(history: History, player: int, most: int) -> tuple[Player, Ints]:
    who, moves = history.players[player], history.moves[:, player]
    if len(who.actions) <= most:
        return who, moves
    counts = np.bincount(moves[moves != MISSING], minlength=len(who.taken)) @ who.taken
    kept = np.sort(np.argsort(-counts, kind="stable")[: most - 1])
    names = [who.actions[a] for a in kept]
    actions = (*names, unused_name(_REST, names))
    taken = np.column_stack([who.taken[:-1, kept], np.delete(who.taken[:-1], kept, axis=1).any(axis=1)])
    combinations, codes = np.unique(taken, axis=0, return_inverse=True)
    codes = np.append(codes if who.simultaneous else taken.argmax(axis=1), MISSING).astype(moves.dtype)
    return Merged(who.name, actions, combinations if who.simultaneous else None), codes[moves]
