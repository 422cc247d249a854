"""Gram matrices and Cholesky factors in place, by the BLAS and LAPACK routines that numba does not offer.

Matrices are C-ordered, and only their lower triangles are read or written. Fortran, which takes every
argument by address, sees those as upper triangles.
"""

from typing import Any

import numpy as np
from llvmlite.binding import add_symbol
from numba import types
from numba.extending import get_cython_function_address

from pie_dist.arrays import Floats, kernel

ROWS_AT_ONCE = 256
"""How many rows to gather for `add_gram`: BLAS reaches full speed, and they stay in the cache."""

_UPPER, _PLAIN = np.frombuffer(b"U", np.uint8), np.frombuffer(b"N", np.uint8)


def _routine(library: str, name: str, n_arguments: int) -> Any:
    # A kernel that calls a routine by name, not by address, can be kept on disk.
    add_symbol(f"pie_dist_{name}", get_cython_function_address(f"scipy.linalg.cython_{library}", name))
    return types.ExternalFunction(f"pie_dist_{name}", types.void(*[types.voidptr] * n_arguments))


_syrk, _potrf = _routine("blas", "dsyrk", 10), _routine("lapack", "dpotrf", 5)


@kernel
def add_gram(gram: Floats, rows: Floats, weight: float) -> None:
    """`gram += weight * rows.T @ rows`, in half the time of a general product."""
    sizes, factors = np.empty(2, np.int32), np.empty(2)
    sizes[0], sizes[1], factors[0], factors[1] = len(gram), len(rows), weight, 1.0
    n, k, alpha, beta = sizes.ctypes, sizes[1:].ctypes, factors.ctypes, factors[1:].ctypes
    _syrk(_UPPER.ctypes, _PLAIN.ctypes, n, k, alpha, rows.ctypes, n, beta, gram.ctypes, n)


@kernel
def factorise(matrix: Floats) -> bool:
    """Replace `matrix` by its Cholesky factor. Returns whether it was positive definite."""
    for i in range(len(matrix)):
        # Without this, rounding makes a matrix indefinite once its condition number nears 1e16.
        matrix[i, i] *= 1 + 1e-13
    size, failure = np.empty(1, np.int32), np.empty(1, np.int32)
    size[0] = len(matrix)
    _potrf(_UPPER.ctypes, size.ctypes, matrix.ctypes, size.ctypes, failure.ctypes)
    return failure[0] == 0


@kernel
def solve(factor: Floats, vector: Floats) -> None:
    """Replace `vector` by the solution of `factor @ factor.T @ x = vector`."""
    for i in range(len(vector)):
        total = vector[i]
        for j in range(i):
            total -= factor[i, j] * vector[j]
        vector[i] = total / factor[i, i]
    for i in range(len(vector) - 1, -1, -1):
        known = vector[i] = vector[i] / factor[i, i]
        for j in range(i):
            vector[j] -= factor[i, j] * known
