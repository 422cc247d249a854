"""What ICEL can learn from, and why it refuses the rest."""

import math
from decimal import Decimal

import numpy as np
from numpy.typing import ArrayLike

from pie_dist.arrays import Floats, Ints
from pie_dist.errors import Inapplicable, InputError
from pie_dist.games.history import MISSING, History
from pie_dist.games.switches import count_switches
from pie_dist.learners.base import as_table, refuse_turns

MAX_REGRETS = 3000
MAX_GAINS = 30_000_000
"""The most joint actions × regrets."""


def check_applies(history: History) -> None:
    refuse_turns(history, "ICEL")
    if history.given is not None or history.environment_names:
        extra = "environment variables" if history.given is None else "given states"
        raise Inapplicable(f"ICEL learns from joint actions alone, and has no place for {extra}.")
    if history.pooled:
        raise Inapplicable("ICEL needs the same players at every step, and these subjects are rematched.")
    if any(who.simultaneous for who in history.players):
        raise Inapplicable("ICEL needs one action from each player at each step, not simultaneous actions.")
    if history.rates is not None and (history.moves == MISSING).all():
        raise Inapplicable("These data hold rates, and ICEL needs moves.")


def check_size(n_actions: tuple[int, ...], n_features: int | None) -> None:
    """Without features, a switch is compared with each of its player's switches and with none."""
    n_joint, most = math.prod(n_actions), max(n_actions)
    n_regrets = max(count_switches(n_actions), 1) * (n_features or most * (most - 1) + 1)
    if n_regrets > MAX_REGRETS:
        limit = f"{MAX_REGRETS:,}"
    elif n_joint * n_regrets > MAX_GAINS:
        limit = f"{MAX_GAINS // n_regrets:,} joint actions at that many regrets"
    else:
        return
    joint = f"{n_joint:,}" if n_joint < 10**15 else f"{Decimal(n_joint):.1e}"
    raise Inapplicable(
        f"The game is too large for ICEL to enumerate: it has {joint} joint actions and {n_regrets:,} "
        f"regrets; the limit is {limit}. Use fewer players or actions, or Logit or SVM."
    )


def as_moves(joint_actions: ArrayLike) -> Ints:
    remedy = "Give (steps, players) action numbers from 0, with -1 or NaN for a missing one."
    moves = np.nan_to_num(as_table(joint_actions, "joint_actions", remedy, min_rows=0), nan=MISSING)
    if (wrong := (moves != moves.round()) | (moves < MISSING) | (moves >= 2**31)).any():
        raise InputError(f"joint_actions holds {moves[wrong][0]:g}. {remedy}")
    return moves.astype(int)


def as_features(features: ArrayLike) -> Floats:
    outcomes = np.asarray(features, dtype=float)
    if outcomes.ndim < 3 or len(outcomes) != outcomes.ndim - 2 or not outcomes.size:
        raise InputError(
            f"features has shape {outcomes.shape}. It must be "
            "(players, actions of the first player, …, actions of the last, features)."
        )
    if not np.isfinite(outcomes).all():
        raise InputError("features holds NaN or infinity. Give every outcome a number.")
    return outcomes


def flat_joint_actions(moves: Ints, n_actions: tuple[int, ...]) -> Ints:
    """The place of each complete step among all joint actions."""
    if moves.shape[1] != len(n_actions):
        raise InputError(f"joint_actions has {moves.shape[1]} players, but the game has {len(n_actions)}.")
    if (moves >= n_actions).any():
        step, player = np.argwhere(moves >= n_actions)[0]
        raise InputError(
            f"Player {player} takes action {moves[step, player]}, but has only {n_actions[player]}. "
            "Actions are numbered from 0; n_actions says how many there are."
        )
    return np.ravel_multi_index(tuple(moves[(moves != MISSING).all(axis=1)].T), n_actions)
