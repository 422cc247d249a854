"""The regrets that define a correlated equilibrium.

A *switch* (i, x → y) has player i play y whenever it would have played x. Switches are ordered by player,
then by x, then by y. Joint actions are flattened in C order, so the last player's action varies fastest.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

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
        yield from (Switch(player, playing[x], playing[y]) for x, y in permutations(range(count), 2))


def switch_gains(features: Floats) -> Floats:
    """(joint actions, switches, features): what each switch adds to its player's outcome features.

    `features` is (players, actions of the first player, …, actions of the last, features).
    """
    n_actions = features.shape[1:-1]
    gains, first = np.zeros((*n_actions, count_switches(n_actions), features.shape[-1])), 0
    for player, count in enumerate(n_actions):
        own_first, outcomes = gains.swapaxes(0, player), features[player].swapaxes(0, player)
        for f, (x, y) in enumerate(permutations(range(count), 2), first):
            np.subtract(outcomes[y], outcomes[x], out=own_first[x, ..., f, :])
        first += count * (count - 1)
    return gains.reshape(math.prod(n_actions), first, features.shape[-1])
