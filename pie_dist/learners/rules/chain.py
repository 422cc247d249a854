"""One Metropolis chain on the parameters `z` of a conditional logit.

The priors' scales of the payoffs are multiplied by a *sharpness* e^λ, with λ uniform from 0 to `_MAX_SHARPNESS`.
For a player who seldom errs it grows, until the draws fill the set of payoffs that make the deliberate moves best.
A lapse rate that is not given is at its best value for each `z`.
"""

import math
from typing import NamedTuple

import numpy as np

from pie_dist.arrays import Floats, kernel
from pie_dist.learners.rules.likelihood import DELIBERATE_STEPS, Problem, scores_of
from pie_dist.learners.softmax import chances_of_taken, sum_of_logs

_MAX_SHARPNESS = 8.0
_FIRST_MEMORIES = 12
_TOWARDS_MODE, _ONE_ACTION, _SHARPEN, _CONTROLS, _N_MOVES = 0, 2, 4, 6, 7


class Target(NamedTuple):
    """`scales` are the priors' standard deviations, of which sharpness multiplies the first `n_sharpened`."""

    problem: Problem
    scales: Floats
    n_sharpened: int
    lapse: float
    fits_lapse: bool


@kernel
def log_density(target: Target, z: Floats, sharpness: float) -> float:
    """Of `z` with its sharpened part divided by e^`sharpness`, up to a constant."""
    problem, n_options = target.problem, len(target.problem.taken)
    chances = chances_of_taken(scores_of(problem, z), problem.taken)
    lapse = _best_lapse(chances, 1 / n_options, target.lapse) if target.fits_lapse else target.lapse
    for t in range(len(chances)):
        chances[t] = (1 - lapse) * chances[t] + lapse / n_options
    prior = _size(target, z) * math.exp(-2 * sharpness)
    for j in range(target.n_sharpened, len(z)):
        prior += (z[j] / target.scales[j]) ** 2
    return sum_of_logs(chances) + DELIBERATE_STEPS * math.log(1 - lapse) - prior / 2


@kernel
def run_chain(
    target: Target,
    mode: Floats,
    root: Floats,
    levers: Floats,
    count: int,
    n_steps: int,
    rng: np.random.Generator,
) -> Floats:
    """`count` draws from the second half of `count` × `n_steps` steps.

    `root` is the Cholesky factor of the normal approximation. `levers` is (actions, features, payoff parameters),
    the directions that move one entry of the payoffs. Each kind of step is tried at all lengths.
    """
    size, n_sharpened, total = len(mode), target.n_sharpened, count * n_steps
    memories, drawn = (
        np.empty((_FIRST_MEMORIES + total // _N_MOVES + 1, n_sharpened)),
        np.empty((count, size)),
    )
    z = mode.copy()
    for k in range(_FIRST_MEMORIES):
        z = mode + np.dot(root, rng.standard_normal(size))
        memories[k] = z[:n_sharpened] / math.sqrt(_size(target, z))
    sharpness, n_memories = 0.0, _FIRST_MEMORIES
    density = log_density(target, z, sharpness)
    for step in range(total):
        move, length = step % _N_MOVES, 10 ** (-2 * rng.random() ** 2)
        trial, trial_sharpness, correction = z.copy(), sharpness, 0.0
        if move == _TOWARDS_MODE:
            correction = _crank_nicolson(trial, mode, root, length, rng)
        elif move == _ONE_ACTION:
            _move_one_action(trial, levers, length * math.exp(sharpness), rng)
        elif move == _SHARPEN:
            trial_sharpness = abs(sharpness + 3 * length * rng.standard_normal())
            trial[:n_sharpened] *= math.exp(trial_sharpness - sharpness)
        elif move == _CONTROLS and n_sharpened < size:
            _move_controls(trial, root, n_sharpened, 2.4 * length / math.sqrt(size - n_sharpened), rng)
        else:  # The difference of two recent directions has the posterior's shape: differential evolution.
            first, second = rng.integers(n_memories // 2, n_memories, 2)
            stride = length * math.sqrt(n_sharpened) * math.exp(sharpness)
            trial[:n_sharpened] += stride * (memories[first] - memories[second])
        reached = log_density(target, trial, trial_sharpness)
        if trial_sharpness < _MAX_SHARPNESS and reached + correction > density - rng.exponential():
            z, sharpness, density = trial, trial_sharpness, reached
        if move == _SHARPEN:  # Gibbs's step: given the payoffs, their size in prior units is χ².
            squares, fresh = _size(target, z), rng.chisquare(n_sharpened)
            implied = math.log(squares / fresh) / 2
            if 0 < implied < _MAX_SHARPNESS:
                density, sharpness = density + (squares * math.exp(-2 * sharpness) - fresh) / 2, implied
            memories[n_memories] = z[:n_sharpened] / math.sqrt(squares)
            n_memories += 1
        drawn[max(2 * step - total, 0) * count // total] = z
    return drawn


@kernel
def _size(target: Target, z: Floats) -> float:
    squares = 0.0
    for j in range(target.n_sharpened):
        squares += (z[j] / target.scales[j]) ** 2
    return squares


@kernel
def _crank_nicolson(z: Floats, mode: Floats, root: Floats, length: float, rng: np.random.Generator) -> float:
    """Take a step that keeps the normal approximation invariant. Returns its term in the log acceptance ratio."""
    before, after, correction = z - mode, np.empty(len(z)), 0.0
    for i in range(len(z)):
        for j in range(i):
            before[i] -= root[i, j] * before[j]
        before[i] /= root[i, i]
        after[i] = math.sqrt(1 - length**2) * before[i] + length * rng.standard_normal()
        correction += (after[i] ** 2 - before[i] ** 2) / 2
    z[:] = mode + np.dot(root, after)
    return correction


@kernel
def _move_one_action(z: Floats, levers: Floats, length: float, rng: np.random.Generator) -> None:
    """Data bound a seldom chosen action's payoffs on one side only, while they pin the others' differences."""
    n_actions, n_features, n_payoffs = levers.shape
    action, only = rng.integers(0, n_actions), rng.integers(-n_features, n_features)
    for feature in range(n_features):
        if only < 0 or only == feature:
            change = length * rng.standard_normal()
            for j in range(n_payoffs):
                z[j] += change * levers[action, feature, j]


@kernel
def _move_controls(z: Floats, root: Floats, first: int, length: float, rng: np.random.Generator) -> None:
    """Once the payoffs have grown far past the mode's, steps towards it fail, and no other moves the controls."""
    for j in range(first, len(z)):
        change = length * rng.standard_normal()
        for i in range(j, len(z)):
            z[i] += change * root[i, j]


@kernel
def _best_lapse(chances: Floats, at_random: float, start: float) -> float:
    """By Newton's method on a concave likelihood, in steps that keep the rate inside (0, 1)."""
    lapse = max(start, 1 / len(chances))
    for _ in range(40):
        slope, bend = -DELIBERATE_STEPS / (1 - lapse), DELIBERATE_STEPS / (1 - lapse) ** 2
        for t in range(len(chances)):
            gain = (at_random - chances[t]) / ((1 - lapse) * chances[t] + lapse * at_random)
            slope, bend = slope + gain, bend + gain * gain
        change = min(max(slope / bend, -0.9 * lapse), (1 - lapse) / 2)
        lapse += change
        if slope * change < 0.01:
            break
    return lapse
