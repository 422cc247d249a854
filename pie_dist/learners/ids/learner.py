"""Learning an α-IDS game from rate profiles."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from pie_dist.arrays import Flags, Floats, Ints
from pie_dist.errors import Inapplicable, InputError
from pie_dist.games.history import History
from pie_dist.games.ids.game import RiskGame, distinct_profiles
from pie_dist.games.ids.mixture import Mixture
from pie_dist.learners.base import ShardedLearner, as_table, refuse_turns
from pie_dist.settings import NotNegative

if TYPE_CHECKING:
    from pie_dist.learners.ids.refit import Refit
    from pie_dist.learners.ids.response import Limits

USUAL_EPSILON = 0.02
SMALLEST_EPSILON = 0.001
MAX_PLAYERS = 1000


@dataclass(eq=False)
class IDS(ShardedLearner):
    """Finds the game under which profiles, (profiles, players), are most likely to be ε-equilibria.

    Each player's parents are proposed separately, and then all players are refitted together. A profile that
    repeats the one before it counts once. One with gaps serves each player whose regret it still shows.

    Args:
        lam: the L1 weight on each edge's effect on costs, about |slope|·q. By default 0.1/√profiles.
        epsilon: data identify only Δ/ε, and costs span 1, so ε bounds how steep Δ/ε can be. By default it is
            the largest that does not bind.
        objective: `likelihood`; or, for comparison, the `paper`'s sigmoids, or those `sharpened` to width ε.
        random_state: seeds the estimates of volumes.

    Attributes:
        game_: the `RiskGame`.
        transfer_: (players, players), where [j, i] is q_ji.
        edge_strength_: (players, players), ranks every pair as an edge, those in `transfer_` first.
        mixture_: the model of profiles, with the estimate of π.
        lam_, epsilon_: the values used.
        status_, message_: `degenerate`, with the reason, if no game found says anything about the data.
    """

    lam: NotNegative | None = None
    epsilon: Annotated[float, Field(ge=SMALLEST_EPSILON, lt=1)] | None = None
    objective: Literal["likelihood", "paper", "sharpened"] = "likelihood"
    random_state: int | None = 0

    tuning_metric: ClassVar[str] = "log_likelihood"
    quick_up_to = None

    def fit(self, rates: ArrayLike, y: None = None) -> Self:
        """Learn from (profiles, players) rates between 0 and 1, with NaN for a gap."""
        self._keep_names(rates)
        profiles = _as_rates(rates)
        return self.fit_history(History.from_rates(profiles, [""] * profiles.shape[1]))

    def fit_history(self, history: History) -> Self:
        return self.join(history, self._parts(history, history.learned))

    def fit_player(self, history: History, player: int) -> Any:
        return self._parts(history, [player])[0]

    def join(self, history: History, parts: Sequence[Any]) -> Self:
        from pie_dist.learners.ids import sigmoids

        columns = _columns(history)
        if self.objective != "likelihood":
            self._association = np.zeros((len(parts), len(parts)))
            return self._finish(sigmoids.as_game(parts, self.epsilon or USUAL_EPSILON), columns)
        self._association = np.column_stack([proposal.association for proposal in parts])
        refit = self._refit(columns)
        refit.choose(parts)
        return self._sharpen(refit)

    def restricted(self, edges: Flags, history: History) -> Self:
        """A copy that keeps only `edges`, (players, players), and is refitted on them by likelihood."""
        refit = self._refit(_columns(history))
        for response in self._responses:
            refit.adopt(response.keeping(edges[response.parents, response.player], refit.columns))
        return copy.copy(self)._sharpen(refit)

    def score(self, rates: ArrayLike, y: None = None) -> float:
        """The mean log-likelihood of a profile. Uniform rates, and a degenerate fit, score 0."""
        self._check_against_fit(rates)
        return self._log_likelihood(_as_rates(rates))

    def _log_likelihood(self, profiles: Floats) -> float:
        if profiles.shape[1] != len(self.transfer_):
            raise InputError(f"rates has {profiles.shape[1]} players, but the fit had {len(self.transfer_)}.")
        return float(self.mixture_.log_densities(profiles).mean()) if self.status_ == "ok" else 0.0

    def payoff_table(self, player: int, situations: Ints) -> Floats:
        self._check_fitted()
        return self.game_.payoff_table(player, situations)

    def held_out_metrics(self, history: History) -> dict[str, float]:
        rates = _rates(history)
        return {
            "log_likelihood": self._log_likelihood(rates),
            "pi_hat": self.game_.share_in_equilibrium(rates),
            "pi": self.mixture_.pi,
        }

    def warm_up(self) -> None:
        copy.copy(self).fit(np.random.default_rng(0).random((20, 2)))

    def _parts(self, history: History, players: Sequence[int]) -> list[Any]:
        from pie_dist.learners.ids.parents import propose
        from pie_dist.learners.ids.screening import Screen
        from pie_dist.learners.ids.sigmoids import fit_sigmoids

        self._check_settings()
        columns = _columns(history)
        if self.objective == "likelihood":
            screen = Screen.of(columns)
            return [propose(screen, player, self._limits(columns)) for player in players]
        epsilon = self.epsilon or USUAL_EPSILON
        width = 1.0 if self.objective == "paper" else epsilon
        return [fit_sigmoids(columns, player, epsilon, self._lam(columns), width) for player in players]

    def _lam(self, columns: Floats) -> float:
        return 0.1 / columns.shape[1] ** 0.5 if self.lam is None else float(self.lam)

    def _limits(self, columns: Floats) -> "Limits":
        from pie_dist.learners.ids.response import Limits

        penalty = self._lam(columns) * (self.epsilon or USUAL_EPSILON)
        return Limits(penalty, 1 / (self.epsilon or SMALLEST_EPSILON))

    def _refit(self, columns: Floats) -> "Refit":
        from pie_dist.learners.ids.refit import Refit

        return Refit(columns, self._limits(columns), np.random.default_rng(self.random_state))

    def _sharpen(self, refit: "Refit") -> Self:
        from pie_dist.learners.ids.response import as_game

        self._responses = refit.sharpen()
        span = float(as_game(self._responses, 1.0).gap_span.max())
        epsilon = self.epsilon or max(1 / max(span, 2.0), SMALLEST_EPSILON)
        return self._finish(as_game(self._responses, epsilon), refit.columns)

    def _finish(self, game: RiskGame, columns: Floats) -> Self:
        excess = np.maximum(game.gap_span, 1)
        game = replace(game, intercept=game.intercept / excess, slope=game.slope / excess)
        self.game_, self.transfer_ = game, game.transfer
        self.lam_, self.epsilon_ = self._lam(columns), game.epsilon
        effect = game.transfer * np.abs(game.slope)
        self.edge_strength_ = np.where(effect > 0, 1 + effect, self._association / (1 + self._association))
        self.mixture_ = Mixture.fitted(game, columns.T, np.random.default_rng(self.random_state))
        self.message_ = _fault(self.mixture_, columns.T)
        self.status_ = "degenerate" if self.message_ else "ok"
        return self


def _fault(mixture: Mixture, rates: Floats) -> str:
    """Why the fit says nothing, or else ''. A game must beat uniform rates by the price of its parameters."""
    from pie_dist.learners.ids.response import MIN_PROFILES

    if len(rates) < MIN_PROFILES:
        return f"A game needs {MIN_PROFILES} different profiles or more, and these data have {len(rates)}."
    if mixture.log_pi == -np.inf:
        return "The learned game has too few ε-equilibria to measure. Use a larger epsilon."
    n_parameters = mixture.game.n_players + np.count_nonzero(mixture.game.transfer)
    price = n_parameters * np.log(len(rates)) / 2
    if mixture.weight > mixture.pi and mixture.log_densities(rates).sum() > price:
        return ""
    return (
        f"No game explains these {len(rates):,} profiles well enough to be worth its parameters. "
        f"The best has {mixture.game.share_in_equilibrium(rates):.0%} of them as ε-equilibria, against "
        f"{100 * mixture.pi:.3g}% of all profiles. More profiles, or a smaller lam or epsilon, may help."
    )


def _rates(history: History) -> Floats:
    refuse_turns(history, "α-IDS")
    if history.rates is None:
        raise Inapplicable("α-IDS needs each player's rate of investing, and these data hold only moves.")
    return history.rates


def _columns(history: History) -> Floats:
    """The distinct profiles, as (players, profiles)."""
    rates = _rates(history)
    if not 2 <= (n_players := rates.shape[1]) <= MAX_PLAYERS:
        raise Inapplicable(f"α-IDS takes 2 to {MAX_PLAYERS:,} players, and these data have {n_players:,}.")
    if not ((rates > 0) & (rates < 1)).any():
        raise Inapplicable("α-IDS needs rates between 0 and 1, and these are all 0, 1 or missing.")
    columns = np.array(distinct_profiles(rates).T, dtype=np.float64, order="C")
    # A rate that never moves shows nothing, and holding it still would outweigh any true edge.
    columns[np.fmax.reduce(columns, axis=1) == np.fmin.reduce(columns, axis=1)] = np.nan
    return columns


def _as_rates(rates: ArrayLike) -> Floats:
    profiles = as_table(rates, "rates", "Reshape it to (profiles, players), neither empty.")
    if (outside := (profiles < 0) | (profiles > 1)).any():
        row, player = np.argwhere(outside)[0]
        raise InputError(
            f"rates[{row}, {player}] is {profiles[row, player]:g}, not between 0 and 1. "
            "Divide percentages by 100, and write a gap as NaN."
        )
    return profiles
