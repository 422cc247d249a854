"""Polytopes `{x : normals · x ≤ bounds}`: a point inside, and the coordinates in which one is round."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from pie_dist.arrays import Floats

_MAX_ROUNDING_STEPS = 200
_THINNEST = 1e-9
"""A cone with less room than this, as an angle, is flat to within rounding errors."""


@dataclass(frozen=True, eq=False)
class Polytope:
    """(constraints, dimensions) `normals`, and (constraints,) `bounds`."""

    normals: Floats
    bounds: Floats

    def slack(self, points: Floats) -> Floats:
        return self.bounds - points @ self.normals.T


@dataclass(frozen=True, eq=False)
class Rounding:
    """The point `y` of the round body `{y : normals · y ≤ 1}` stands for `centre + axes · y`."""

    normals: Floats
    centre: Floats
    axes: Floats


def direction_inside(normals: Floats) -> Floats | None:
    """A unit vector with `normals · x < 0`, or `None` if that cone has no interior.

    The point of the normals' convex hull nearest to the origin points straight away from all of them, unless
    it is the origin. Lawson and Hanson find it by non-negative least squares.
    """
    units = normals / np.linalg.norm(normals, axis=1, keepdims=True)
    n_dimensions = units.shape[1]
    target, heeded = np.append(np.zeros(n_dimensions), 1.0), np.zeros(len(units), dtype=bool)
    # Few constraints decide the answer, so they join in batches, the most broken first.
    joining = np.arange(0, len(units), max(len(units) // (3 * n_dimensions), 1))
    while not heeded[joining].all():
        heeded[joining] = True
        weights, _ = nnls(
            np.vstack([units[heeded].T, np.ones(heeded.sum())]), target, maxiter=30 * len(units)
        )
        # The weighted sum loses a thin cone's direction to cancellation; the facets that it rests on keep it.
        facets = units[heeded][weights > 0]
        direction = np.linalg.lstsq(facets, -np.ones(len(facets)))[0]
        length, excess = np.linalg.norm(direction), units @ direction
        if excess.max() < -max(0.5, _THINNEST * length):
            return direction / length
        if excess[heeded].max() >= -0.5:
            break
        joining = np.argsort(-excess)[:n_dimensions]
    return None


def round_polytope(polytope: Polytope, inside: Floats, basis: Floats) -> Rounding:
    """Coordinates in which the polytope is roughly round, whose first k axes span those of `basis`.

    Newton steps on a log barrier alternate with setting each constraint's weight to the root of its leverage
    (Lewis weights), so that repeated and redundant constraints do little to push the centre aside.
    """
    centre, axes = inside.copy(), basis
    normals = polytope.normals @ basis / polytope.slack(inside)[:, None]
    weights = np.ones(len(normals))
    for _ in range(_MAX_ROUNDING_STEPS):
        # Changing coordinates at every step keeps each one well conditioned, however thin the body is.
        weighted = normals * np.sqrt(weights)[:, None]
        change = whitening(weighted.T @ weighted)
        normals, axes = normals @ change, axes @ change
        step = -weights @ normals
        approach = normals @ step
        if np.abs(approach).max() < 0.2:
            break
        weights = np.sqrt(weights * np.einsum("ij,ij->i", normals, normals))
        # The weights move with the centre, so whole steps would overshoot.
        length = 0.5 / max(approach.max(), 1)
        centre += length * (axes @ step)
        normals /= (1 - length * approach)[:, None]
    return Rounding(normals, centre, axes)


def whitening(precision: Floats) -> Floats:
    """Upper triangular axes of the ellipsoid `x · precision · x ≤ 1`, which keep the leading directions."""
    definite = precision + 1e-12 * np.diag(np.diag(precision))
    return solve_triangular(np.linalg.cholesky(definite), np.eye(len(definite)), lower=True).T
