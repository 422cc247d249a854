"""Array types, and the one decorator for compiled loops."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile `function` with numba on first call, and keep the result on disk.

    Sums may be reordered, which lets loops vectorise; NaN and infinity keep their meaning.
    Importing numba takes 0.3 s, so modules that a spec check loads import their kernels where they call them.
    """
    from numba import njit

    options = {"cache": True, "nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
    return cast(_Function, njit(**options)(function))


def rows_of(array: NDArray[Any], rows: Ints) -> NDArray[Any]:
    """`array[rows]` for increasing `rows`, without a copy when they are consecutive."""
    if len(rows) and rows[-1] - rows[0] == len(rows) - 1:
        return array[rows[0] : rows[-1] + 1]
    return array[rows]
