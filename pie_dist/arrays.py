"""Array types, and the one decorator for compiled loops."""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

PACKAGE = Path(__file__).parent

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile `function` with numba on first call, and keep the result on disk if that can be done.

    Sums may be reordered, which lets loops vectorise; NaN and infinity keep their meaning.
    Importing numba takes 0.3 s, so modules that a spec check loads import their kernels where they call them.
    """
    from numba import njit

    # numba checks only the function's own file, and would keep a stale copy of a kernel called from another.
    function.__qualname__ += f"_{_kernels_checksum():x}"
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
    return cast(_Function, njit(cache=can_cache(function), **options)(function))


def can_cache(function: Callable[..., Any]) -> bool:
    """Whether numba has a folder to write in: NUMBA_CACHE_DIR, beside the source, or in the user's home."""
    from numba.core.caching import FunctionCache

    try:
        FunctionCache(function)
    except RuntimeError:
        return False
    return True


@cache
def _kernels_checksum() -> int:
    sources = (path.read_bytes() for path in sorted(PACKAGE.rglob("*.py")))
    return zlib.crc32(b"".join(source for source in sources if b"@kernel" in source))


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view for a kernel whose input may be read-only, which numba would otherwise compile for twice."""
    view = array.view()
    view.flags.writeable = False
    return view


def rows_of(array: NDArray[Any], rows: Ints) -> NDArray[Any]:
    """`array[rows]`, without a copy when the rows are consecutive."""
    if len(rows) and 0 <= rows[0] <= rows[-1] < len(array) and (np.diff(rows) == 1).all():
        return array[rows[0] : rows[-1] + 1]
    return array[rows]
