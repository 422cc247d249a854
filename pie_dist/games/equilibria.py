"""Equilibria of a game in normal form.

`payoffs` is (players, actions of player 0, …, actions of the last player).
"""

import numpy as np

from pie_dist.arrays import Flags, Floats, Ints
from pie_dist.games.switches import switch_gains


def pure_equilibria(payoffs: Floats) -> Flags:
    """(actions of player 0, …): whether no player gains by leaving each joint action. Ties stay."""
    tolerance = 1e-12 * np.abs(payoffs).max()
    content = [own >= own.max(axis=i, keepdims=True) - tolerance for i, own in enumerate(payoffs)]
    return np.all(content, axis=0)


def correlated_equilibrium(payoffs: Floats, slack: float) -> Floats:
    """(actions of player 0, …): the play of greatest entropy under which no switch gains more than `slack`."""
    from scipy.optimize import Bounds, minimize
    from scipy.special import logsumexp, softmax

    gains = switch_gains(payoffs[..., None])[:, :, 0]

    def dual(prices: Floats) -> tuple[float, Floats]:
        exponents = gains @ -prices
        return logsumexp(exponents) + slack * prices.sum(), slack - softmax(exponents) @ gains

    best = minimize(
        dual,
        np.zeros(gains.shape[1]),
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(0, np.inf),
        options={"ftol": 0.0, "gtol": 1e-4 * slack, "maxcor": 30},
    )
    return softmax(gains @ -best.x).reshape(payoffs.shape[1:])


def draw_joint_actions(chances: Floats, count: int, rng: np.random.Generator) -> Ints:
    """(count, players): independent draws from `chances`, which has an axis for each player."""
    drawn = rng.choice(chances.size, count, p=chances.ravel())
    return np.column_stack(np.unravel_index(drawn, chances.shape))
