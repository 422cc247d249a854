"""Making each fit of a learner repeatable, however the learner comes by its random numbers."""

import copy
import random
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import numpy as np

from pie_dist.arrays import kernel
from pie_dist.settings import defaults_of


def new_learner(learner: Any, settings: Mapping[str, Any], seed: int) -> Any:
    """An unfitted learner, from a class or from an example. A `random_state` that is None becomes `seed`.

    The seed goes through the constructor, which may pass it on to an inner model.
    """
    if isinstance(learner, type):
        unseeded = settings.get("random_state", defaults_of(learner).get("random_state", 0)) is None
        fresh = learner(**copy.deepcopy({**settings, "random_state": seed} if unseeded else settings))
    else:
        names = defaults_of(type(learner))
        kept = {name: getattr(learner, name) for name in names if hasattr(learner, name)}
        rebuild = len(kept) == len(names) and kept.get("random_state", 0) is None
        fresh = new_learner(type(learner), kept, seed) if rebuild else copy.deepcopy(learner)
        if settings:
            fresh.set_params(**copy.deepcopy(settings))
    with suppress(AttributeError):  # Not every class has get_params, or keeps the settings that it reads.
        if inner := [k for k, v in fresh.get_params().items() if k.endswith("random_state") and v is None]:
            fresh.set_params(**dict.fromkeys(inner, seed))
    return fresh


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """For a user's code: seed the global generators, and afterwards undo what it did to global settings."""
    before = np.random.get_state(), random.getstate()  # noqa: NPY002
    np.random.seed(seed % 2**32)  # noqa: NPY002
    random.seed(seed)
    _compiled_seeder()(seed % 2**32)
    try:
        with np.errstate(), warnings.catch_warnings():
            yield
    finally:
        np.random.set_state(before[0])  # noqa: NPY002
        random.setstate(before[1])


@cache
def _compiled_seeder() -> Callable[[int], None]:
    return kernel(_seed_numba)


def _seed_numba(seed: int) -> None:
    """Code that numba has compiled draws from a generator of its own."""
    np.random.seed(seed)  # noqa: NPY002
