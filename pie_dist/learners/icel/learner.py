"""Inverse correlated equilibrium learning (Waugh, Ziebart and Bagnell, "Computational Rationalization")."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from pie_dist.arrays import Floats, Ints
from pie_dist.errors import Inapplicable, InputError
from pie_dist.games.history import History
from pie_dist.games.switches import switch_gains, switches
from pie_dist.learners.base import JointLearner, Status, constant_play_message, unplayed_message
from pie_dist.learners.icel import inputs
from pie_dist.settings import Positive

if TYPE_CHECKING:
    from pie_dist.learners.icel.problem import Problem

_MAX_VALUES_FOR_CVXPY = 2_000_000
_MIN_EXPLAINED = 1e-6
_UNCONVERGED = "The solver stopped short of the optimum. Lower C, or scale the features to about 1."


@dataclass(eq=False)
class ICEL(JointLearner):
    """The joint play of greatest entropy that has no more regret than the observed, whatever the weights.

    Player i's payoff is `w · φ_i(a)` for outcome features φ, which are one-hot in (player, joint action) if
    none are given. Switch f = (i, x → y) gains `r_f(a) = 1[a_i = x]·(φ_i(y, a_−i) − φ_i(a))`, whose observed
    mean is `ρ_f`; and `ρ_0 = 0`.

        min  Σ_f max_g ρ_g·θ_f + log Σ_a exp(−Σ_f r_f(a)·θ_f)    s.t.  Σ_f ‖θ_f‖₁ ≤ C
        σ(a) ∝ exp(−Σ_f r_f(a)·θ_f),    w = Σ_f θ_f

    Attributes:
        distribution_: σ, with an axis for each player's action.
        weights_: (features,), w. Only with outcome features.
        objective_: the minimum above.
        status_, message_: `ok`, or else `degenerate` or `unconverged` with the reason.
    """

    C: Positive = 100.0

    tuning_metric: ClassVar[str] = "log_loss"
    quick_up_to = (50_000, 100)

    def fit(
        self,
        joint_actions: ArrayLike,
        features: ArrayLike | None = None,
        n_actions: int | Sequence[int] | None = None,
    ) -> Self:
        """Learn from (steps, players) action numbers. Steps with a missing one, -1 or NaN, are left out.

        `features` is (players, actions of the first player, …, actions of the last, features). The numbers of
        actions are `n_actions`, or else those of `features`, or else as many as the play shows.
        """
        self._keep_names(joint_actions)
        moves = inputs.as_moves(joint_actions)
        outcomes = None if features is None else inputs.as_features(features)
        if n_actions is None:
            n_actions = moves.max(axis=0, initial=0) + 1 if outcomes is None else outcomes.shape[1:-1]
        counts = np.full(moves.shape[1], n_actions) if np.ndim(n_actions) == 0 else np.asarray(n_actions)
        return self._fit(moves, outcomes, [range(int(count)) for count in counts])

    def fit_history(self, history: History) -> Self:
        inputs.check_applies(history)
        outcomes = None if history.features is None else inputs.as_features(history.features)
        return self._fit(history.moves, outcomes, [who.actions for who in history.players])

    def payoff_table(self, player: int, situations: Ints) -> Floats:
        self._check_fitted()
        table = np.moveaxis(self._payoffs[player], player, -1)
        return table[*np.delete(situations, player, axis=1).T].T

    def status_of(self, player: int) -> tuple[Status, str]:
        return self._statuses[player]

    def transfer(self, features: ArrayLike) -> Floats:
        """The predicted joint play in a changed game, which may have other players and actions."""
        from pie_dist.learners.icel.problem import with_features

        self._check_fitted()
        if not hasattr(self, "weights_"):
            raise InputError("Only outcome features carry over to another game. Fit with features first.")
        if self.status_ == "degenerate":
            raise InputError(f"This fit has nothing to transfer. {self.message_}")
        outcomes = inputs.as_features(features)
        if outcomes.shape[-1] != len(self.weights_):
            raise InputError(
                f"The game has {outcomes.shape[-1]} features, but the fit had {len(self.weights_)}."
            )
        inputs.check_size(outcomes.shape[1:-1], outcomes.shape[-1])
        problem = with_features(switch_gains(outcomes), self._observed, float(self.C))
        theta, converged = _solve(problem)
        if not converged:
            raise InputError(_UNCONVERGED)
        return np.exp(problem.play(theta)[0]).reshape(outcomes.shape[1:-1])

    def score(self, joint_actions: ArrayLike) -> float:
        """The mean log-probability of these joint actions; NaN if none is complete."""
        self._check_against_fit(joint_actions)
        return self._log_likelihood(inputs.as_moves(joint_actions))

    def _log_likelihood(self, moves: Ints) -> float:
        seen = inputs.flat_joint_actions(moves, self.distribution_.shape)
        return float(self._log_play[seen].mean()) if len(seen) else math.nan

    def held_out_metrics(self, history: History) -> dict[str, float]:
        return {"log_loss": -self._log_likelihood(history.moves)}

    def warm_up(self) -> None:
        moves = [[0, 0], [0, 0], [1, 1]]
        for features in (None, np.arange(16).reshape(2, 2, 2, 2) % 3):
            ICEL().fit(moves, features)

    def _fit(self, moves: Ints, features: Floats | None, names: Sequence[Sequence[object]]) -> Self:
        self._check_settings()
        shape = tuple(map(len, names))
        if len(shape) < 2:
            raise Inapplicable("ICEL learns from joint play, and needs at least two players.")
        inputs.check_size(shape, None if features is None else features.shape[-1])
        if features is not None and features.shape[1:-1] != shape:
            raise InputError(
                f"The features are for {features.shape[1:-1]} actions, but the game has {shape}."
            )
        seen = inputs.flat_joint_actions(moves, shape)
        counts = np.bincount(seen, minlength=math.prod(shape)).reshape(shape)
        vars(self).pop("weights_", None)
        if features is not None:
            self.weights_ = np.full(features.shape[-1], np.nan)
        self._payoffs = np.full((len(shape), *shape), np.nan)
        self._log_play, self.objective_ = np.full(counts.size, np.nan), math.nan

        if np.count_nonzero(counts) < 2:
            reason = f"The {len(seen):,} complete steps show no two joint actions"
            self.status_, self.message_ = "degenerate", f"{reason}, so no payoff is identified."
        else:
            self.status_, self.message_ = self._rationalise(counts / len(seen), features)
        self.distribution_ = np.exp(self._log_play).reshape(shape)
        self._statuses = [(self.status_, self.message_)] * len(shape)
        if features is None and self.status_ != "degenerate":
            self._mark_unplayed(counts, names)
        return self

    def _rationalise(self, frequencies: Floats, features: Floats | None) -> tuple[Status, str]:
        from pie_dist.learners.icel.problem import observed_gains, with_features, without_features

        shape = frequencies.shape
        if features is None:
            problem = without_features(shape, frequencies.ravel(), float(self.C))
        else:
            gains = switch_gains(features)
            self._observed = observed_gains(gains, frequencies.ravel())
            problem = with_features(gains, self._observed, float(self.C))
        theta, converged = _solve(problem)
        self._log_play, self.objective_ = problem.play(theta)[0], problem.dual_value(theta)
        if converged and math.log(frequencies.size) - self.objective_ < _MIN_EXPLAINED:
            reason = "No payoffs explain the play better than chance does. Use more steps, or raise C."
            return "degenerate", reason
        if features is None:
            self._payoffs[:] = 0.0
            for switch, part in zip(switches(shape), theta, strict=True):
                self._payoffs[switch.player] += part.reshape(shape)
        else:
            self.weights_ = theta.sum(axis=0)
            self._payoffs = features @ self.weights_
        return ("ok", "") if converged else ("unconverged", _UNCONVERGED)

    def _mark_unplayed(self, counts: Ints, names: Sequence[Sequence[object]]) -> None:
        """Without features, nothing ties the payoff of an action that was never played to the others'."""
        for player, actions in enumerate(names):
            unplayed = ~np.moveaxis(counts, player, 0).reshape(len(actions), -1).any(axis=1)
            if (~unplayed).sum() == 1:
                unplayed, reason = np.ones(len(actions), bool), constant_play_message(int(counts.sum()))
            elif unplayed.any():
                reason = unplayed_message(np.array(actions)[unplayed])
            else:
                continue
            np.moveaxis(self._payoffs[player], player, 0)[unplayed] = np.nan
            self._statuses[player] = "degenerate", reason
            if self.status_ == "ok":
                self.status_, self.message_ = "degenerate", f"Player {player}: {reason}"


def _solve(problem: "Problem") -> tuple[Floats, bool]:
    """(switches, features) θ, and whether it is optimal."""
    from pie_dist.learners.icel.interior_point import GAP, solve_dual

    theta, gap = solve_dual(problem)
    if gap > GAP and problem.gains.size <= _MAX_VALUES_FOR_CVXPY:
        from pie_dist.learners.icel.program import solve_primal

        solved = solve_primal(problem)
        if solved is not None and problem.dual_value(solved[0]) <= problem.dual_value(theta) + GAP:
            return solved[0], True
    return theta, gap <= GAP
