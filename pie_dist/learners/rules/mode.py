"""The most probable parameters of a conditional logit, under independent normal priors."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from pie_dist.arrays import Floats, kernel
from pie_dist.learners.rules.likelihood import DELIBERATE_STEPS, Problem, loss_and_gradient

_MAX_ITERATIONS = 300
_TOLERANCE = 1e-3
"""In log-likelihood. A gain of this much is a move of a twentieth of a standard error."""
_MIN_FIRST_LAPSE = 0.005


@dataclass(frozen=True, eq=False)
class Mode:
    z: Floats
    lapse: float
    converged: bool = True


def covariance_of(information: Floats, scales: Floats) -> Floats:
    """The inverse of the posterior's curvature, where `scales` are the priors' standard deviations."""
    outer = np.outer(scales, scales)
    inverse = np.tril(
        lapack.dpotri(np.linalg.cholesky(information * outer + np.eye(len(scales))), lower=True)[0]
    )
    return (inverse + np.tril(inverse, -1).T) * outer


def climb(problem: Problem, scales: Floats, start: Mode, covariance: Floats, fit_lapse: bool) -> Mode:
    """The mode, by BFGS from a `covariance` that is about right."""
    # The rate is the squared sine of an angle, for which 0 is a stationary point, and so no place to start.
    lapse = max(start.lapse, _MIN_FIRST_LAPSE) if fit_lapse else start.lapse
    point, inverse = np.append(start.z, math.asin(math.sqrt(lapse))), np.pad(covariance, (0, 1))
    inverse[-1, -1] = fit_lapse / (problem.taken.shape[1] + 2 * DELIBERATE_STEPS)
    converged = _minimise(problem, 1 / scales**2, point, inverse)
    return Mode(point[:-1], math.sin(point[-1]) ** 2 if fit_lapse else lapse, converged)


@kernel
def _objective(problem: Problem, precisions: Floats, point: Floats, gradient: Floats) -> float:
    z, angle = point[:-1], point[-1]
    lapse = math.sin(angle) ** 2
    value, slopes, lapse_slope = loss_and_gradient(problem, z, lapse)
    for j in range(len(z)):
        value += 0.5 * precisions[j] * z[j] ** 2
        gradient[j] = slopes[j] + precisions[j] * z[j]
    gradient[-1] = (lapse_slope + DELIBERATE_STEPS / (1 - lapse)) * math.sin(2 * angle)
    return value - DELIBERATE_STEPS * math.log(1 - lapse)


@kernel
def _minimise(problem: Problem, precisions: Floats, point: Floats, inverse: Floats) -> bool:
    size = len(point)
    gradient, trial, trial_gradient, change = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    value = _objective(problem, precisions, point, gradient)
    for _ in range(_MAX_ITERATIONS):
        ascent = np.dot(inverse, gradient)
        gain, step = np.dot(gradient, ascent), 1.0
        if gain <= 2 * _TOLERANCE:
            return True
        while True:
            for j in range(size):
                trial[j] = point[j] - step * ascent[j]
            reached = _objective(problem, precisions, trial, trial_gradient)
            if reached <= value - 1e-4 * step * gain:
                break
            step *= 0.3
            if step < 1e-12:
                return False
        for j in range(size):
            change[j] = trial_gradient[j] - gradient[j]
            point[j], gradient[j] = trial[j], trial_gradient[j]
        value, bend = reached, -step * np.dot(change, ascent)
        if bend > 0:  # With lapses the loss is concave in places, and says nothing of its curvature there.
            turned = np.dot(inverse, change)
            stretch = step * (1 + np.dot(change, turned) / bend)
            for i in range(size):
                for j in range(size):
                    inverse[i, j] += (
                        step * (ascent[i] * (stretch * ascent[j] + turned[j]) + turned[i] * ascent[j]) / bend
                    )
    return False
