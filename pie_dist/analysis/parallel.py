"""Independent pieces of work, on all cores."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

Result = TypeVar("Result")


def in_parallel(
    function: Callable[..., Result], arguments: Sequence[tuple[Any, ...]], worthwhile: bool
) -> Iterator[Result]:
    """`function(*each)` for each of `arguments`, in their order.

    Starting processes takes seconds, so the caller says whether the work is `worthwhile`. Each call has one
    BLAS thread either way, since the number of threads changes the rounding.
    """

    def call(each: tuple[Any, ...]) -> Result:
        with threadpool_limits(1):
            return function(*each)

    n_processes = min(cpu_count(), len(arguments)) if worthwhile else 1
    if n_processes < 2:
        return map(call, arguments)
    # Large arrays would otherwise arrive as read-only memory maps, which compiled kernels refuse.
    processes = Parallel(n_processes, return_as="generator", max_nbytes=None)
    return iter(processes(delayed(call)(each) for each in arguments))
