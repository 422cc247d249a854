"""An α-IDS game: its risks, costs and regrets."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pie_dist.arrays import Flags, Floats, Ints

# Adding a constant to a player's costs changes nothing, and this one keeps C and p above zero.
_COST_OFFSET = 0.1


@dataclass(frozen=True, eq=False)
class Parameters:
    """The paper's C, L, p and α, each (players,)."""

    cost: Floats
    loss: Floats
    direct_risk: Floats
    exposure: Floats


@dataclass(frozen=True, eq=False)
class RiskGame:
    """Each player invests in protection or abstains, and those who abstain may pass a risk on.

        r_i(x) = 1 − Π_j (1 − (1 − x_j)·transfer[j, i])     the risk that reaches i
        Δ_i(x) = intercept[i] + slope[i]·r_i(x)             the cost of investing less that of abstaining

    Each player's costs span 1, so `gap_span` is at most 1. A profile is an ε-equilibrium when no player's
    regret exceeds `epsilon`.
    """

    intercept: Floats
    slope: Floats
    transfer: Floats
    epsilon: float

    @property
    def n_players(self) -> int:
        return len(self.intercept)

    @cached_property
    def parents(self) -> list[Ints]:
        return [np.flatnonzero(column) for column in self.transfer.T]

    @cached_property
    def joined(self) -> Flags:
        """(players, players): whether a chain of edges, in either direction, links two players."""
        from scipy.sparse.csgraph import connected_components

        component = connected_components(self.transfer, directed=False)[1]
        return np.asarray(component[:, None] == component)

    @property
    def greatest_risk(self) -> Floats:
        """(players,): the risk when nobody invests."""
        return 1 - np.prod(1 - self.transfer, axis=0)

    @property
    def gap_span(self) -> Floats:
        """(players,): the length of the shortest interval that holds 0 and every value of Δ."""
        swing = self.slope * self.greatest_risk
        return np.abs([self.intercept, swing, self.intercept + swing]).max(axis=0)

    def among(self, players: Flags) -> "RiskGame":
        """The game of these players alone, who must have no parents among the rest."""
        transfer = self.transfer[np.ix_(players, players)]
        return RiskGame(self.intercept[players], self.slope[players], transfer, self.epsilon)

    def risk(self, rates: Floats, player: int) -> Floats:
        parents = self.parents[player]
        return 1 - np.prod(1 - (1 - rates[..., parents]) * self.transfer[parents, player], axis=-1)

    def gaps(self, rates: Floats) -> Floats:
        """Δ, in the shape of `rates`. NaN where a parent's rate is unknown."""
        risks = np.stack([self.risk(rates, i) for i in range(self.n_players)], axis=-1)
        return self.intercept + self.slope * risks

    def regrets(self, rates: Floats) -> Floats:
        """What each player would save by its best response. NaN where a gap in `rates` hides it."""
        return regret(rates, self.gaps(rates))

    def is_equilibrium(self, rates: Floats) -> Flags:
        """For each profile, whether no regret that can be computed exceeds ε."""
        return np.asarray(~(self.regrets(rates) > self.epsilon).any(axis=-1))

    def share_in_equilibrium(self, rates: Floats) -> float:
        """π̂, over the profiles that show some player's regret. NaN if none does."""
        regrets = self.regrets(rates)
        shown = np.isfinite(regrets).any(axis=1).sum()
        return float(1 - (regrets > self.epsilon).any(axis=1).sum() / shown) if shown else np.nan

    @cached_property
    def parameters(self) -> Parameters:
        """One choice of C, L, p and α that gives this Δ and costs that span 1. There are many."""
        greatest = self.greatest_risk
        at_greatest = self.intercept + self.slope * greatest
        abstaining = np.maximum(-self.intercept, 0)
        # Without parents the risk is always 0, so any growth with it will do.
        growth = (1 - np.maximum(at_greatest, 0) - abstaining) / np.where(greatest > 0, greatest, 1)
        growth = growth.clip(np.maximum(-self.slope, 0))
        loss = growth + np.maximum(abstaining, self.slope) + _COST_OFFSET
        return Parameters(
            cost=loss - growth + self.intercept,
            loss=loss,
            direct_risk=1 - growth / loss,
            exposure=(growth + self.slope) / loss,
        )

    def costs(self, player: int, rates: Floats) -> Floats:
        """(2, profiles): the expected cost of abstaining, then of investing."""
        given, risk = self.parameters, self.risk(rates, player)
        loss, direct = given.loss[player], given.direct_risk[player]
        investing = given.cost[player] + given.exposure[player] * risk * loss
        return np.stack([(direct + (1 - direct) * risk) * loss, investing])

    def payoff_table(self, player: int, situations: Ints) -> Floats:
        """(2, situations): minus the costs, where a situation is a row of 0/1 moves."""
        return -self.costs(player, situations)  # type: ignore[arg-type]


def regret(rate: Floats, gap: Floats) -> Floats:
    return np.maximum(rate * gap, (rate - 1) * gap)


def distinct_profiles(rates: Floats) -> Floats:
    """Without the profiles that are empty or repeat the one before, which are no new draw from the model."""
    gaps = np.isnan(rates)
    repeats = np.append(False, ((rates[1:] == rates[:-1]) | (gaps[1:] & gaps[:-1])).all(axis=1))
    return rates[~repeats & ~gaps.all(axis=1)]
