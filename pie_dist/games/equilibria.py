"""Equilibria of a game in normal form.

`payoffs` is (players, actions of player 0, …, actions of the last player).
"""

import numpy as np

from pie_dist.arrays import Flags, Floats


def pure_equilibria(payoffs: Floats) -> Flags:
    """(actions of player 0, …): whether no player gains by leaving each joint action. Ties stay."""
    tolerance = 1e-12 * np.abs(payoffs).max()
    content = [own >= own.max(axis=i, keepdims=True) - tolerance for i, own in enumerate(payoffs)]
    return np.all(content, axis=0)
