"""Maximum-entropy inverse correlated equilibrium (Waugh, Ziebart and Bagnell) as arrays.

With r_f(a) what switch f gains at joint action a, and ρ_g the mean gain of switch g in the observed play:

    primal   max  H(σ) − C·ν    s.t.  ‖E_σ[r_f] − Σ_g η_fg·ρ_g‖_∞ ≤ ν,  each η_f and σ a distribution
    dual     min  Σ_f max_g ρ_g·θ_f + log Σ_a exp(−Σ_f r_f(a)·θ_f)    s.t.  Σ_f ‖θ_f‖₁ ≤ C
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from pie_dist.arrays import Floats
from pie_dist.games.switches import switches


@dataclass(frozen=True, eq=False)
class Problem:
    """One instance of the program.

    Attributes:
        gains: (joint actions, switches × features), r. Dense with outcome features, and sparse without.
        observed: (switches, features, rivals), the ρ_g that each switch is compared with. One of them is 0.
    """

    gains: Any
    observed: Floats
    C: float

    @property
    def one_hot(self) -> bool:
        return not isinstance(self.gains, np.ndarray)

    def play(self, theta: Floats) -> tuple[Floats, float]:
        """The log of σ for `theta`, and the log of its normaliser."""
        exponents = self.gains @ -theta.ravel()
        greatest = exponents.max()
        log_normaliser = greatest + math.log(np.exp(exponents - greatest).sum())
        return exponents - log_normaliser, log_normaliser

    def dual_value(self, theta: Floats) -> float:
        return float((theta[:, None] @ self.observed).max(axis=2).sum() + self.play(theta)[1])


def observed_gains(gains: Floats, frequencies: Floats) -> Floats:
    """(switches + 1, features): ρ, from (joint actions, switches, features) `gains`. The last is 0."""
    seen = np.flatnonzero(frequencies)
    return np.vstack([np.tensordot(frequencies[seen], gains[seen], 1), np.zeros(gains.shape[2])])


def with_features(gains: Floats, observed: Floats, C: float) -> Problem:
    """`gains` and `observed` come from one game for a fit, and from two for a transfer."""
    rivals = np.tile(observed.T, (gains.shape[1], 1, 1))
    return Problem(gains.reshape(len(gains), -1), np.ascontiguousarray(rivals), C)


def without_features(n_actions: tuple[int, ...], frequencies: Floats, C: float) -> Problem:
    """Features are one-hot in (player, joint action).

    No switch then shares a feature with another player's, so θ_f needs only its own player's features, and
    only that player's switches as rivals.
    """
    size, every = len(frequencies), list(switches(n_actions))
    owner = np.array([switch.player for switch in every])
    rank = np.arange(len(every)) - owner.searchsorted(owner)
    observed = np.zeros((len(n_actions), size, rank.max() + 2))
    for switch, g in zip(every, rank, strict=True):
        observed[switch.player, switch.after, g] = frequencies[switch.before]
        observed[switch.player, switch.before, g] = -frequencies[switch.before]
    switched = np.tile(np.arange(size), (len(every), 1))
    for row, switch in zip(switched, every, strict=True):
        row[switch.before] = switch.after
    f, before = np.nonzero(switched != np.arange(size))
    places = np.tile(before, 2), np.tile(f * size, 2) + np.append(switched[f, before], before)
    gains = sparse.csr_array((np.repeat([1.0, -1.0], len(f)), places), shape=(size, switched.size))
    return Problem(gains, observed[owner], C)
