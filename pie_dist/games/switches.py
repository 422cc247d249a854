"""The regrets that define a correlated equilibrium.

A *switch* (i, x → y) has player i play y whenever it would have played x. Switches are ordered by player,
then by x, then by y. Joint actions are flattened in C order, so the last player's action varies fastest.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pie_dist.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Switch:
    """It turns each joint action in `before` into the one at the same place in `after`."""

    player: int
    before: Ints
    after: Ints


def count_switches(n_actions: tuple[int, ...]) -> int:
    return sum(count * (count - 1) for count in n_actions)


def switches(n_actions: tuple[int, ...]) -> Iterator[Switch]:
    joint_actions = np.arange(math.prod(n_actions)).reshape(n_actions)
    for player, count in enumerate(n_actions):
        playing = np.moveaxis(joint_actions, player, 0).reshape(count, -1)
        yield from (
            Switch(player, playing[x], playing[y]) for x in range(count) for y in range(count) if x != y
        )


def switch_gains(features: Floats) -> Floats:
    """(joint actions, switches, features): what each switch adds to its player's outcome features.

    `features` is (players, actions of the first player, …, actions of the last, features).
    """
    n_actions = features.shape[1:-1]
    by_joint_action = features.reshape(len(features), -1, features.shape[-1])
    gains = np.zeros((by_joint_action.shape[1], count_switches(n_actions), features.shape[-1]))
    for f, switch in enumerate(switches(n_actions)):
        outcomes = by_joint_action[switch.player]
        gains[switch.before, f] = outcomes.take(switch.after, axis=0) - outcomes.take(switch.before, axis=0)
    return gains
