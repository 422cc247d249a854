"""Loops over vectors that the compiled solvers share. They allocate nothing."""

from pie_dist.arrays import Floats, kernel


@kernel
def sum_of(values: Floats) -> float:
    total = 0.0
    for j in range(len(values)):
        total += values[j]
    return total


@kernel
def dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for j in range(len(first)):
        total += first[j] * second[j]
    return total


@kernel
def add(target: Floats, factor: float, vector: Floats) -> None:
    """`target += factor * vector`."""
    for j in range(len(target)):
        target[j] += factor * vector[j]


@kernel
def longest_step(values: Floats, step: Floats) -> float:
    """The longest part of a whole step that keeps `values` from turning negative."""
    length = 1.0
    for j in range(len(values)):
        if values[j] + length * step[j] < 0:
            length = -values[j] / step[j]
    return length
