"""The checks for every kind of learner. A check's docstring is the promise that a failure quotes."""

import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import deepcopy
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pie_dist.arrays import Floats
from pie_dist.errors import Inapplicable
from pie_dist.learners.seeding import new_learner

Check = Callable[[Any], None]


class ConformanceError(AssertionError):
    """A learner breaks a promise that the rest of the package relies on."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise ConformanceError(otherwise)


def unfitted_copy(learner: Any) -> Any:
    """A copy as a sweep makes it, which seeds a `random_state` that is None."""
    return new_learner(learner, {}, 0)


def same(first: Floats, second: Floats) -> bool:
    return np.shape(first) == np.shape(second) and np.allclose(first, second, 1e-9, 1e-12, equal_nan=True)


def require_numbers(metrics: Any, source: str) -> None:
    numeric = isinstance(metrics, dict) and all(isinstance(value, Real) for value in metrics.values())
    require(numeric, f"{source} is {metrics!r}, not a dict of numbers.")


class CommonChecks(ABC):
    """A subclass says how one kind of learner is fitted and read."""

    @abstractmethod
    def data(self, seed: int) -> Any:
        """Play in an easy game."""

    @abstractmethod
    def arrays(self, data: Any) -> list[NDArray[Any]]: ...

    @abstractmethod
    def fit(self, learner: Any, data: Any) -> Any: ...

    @abstractmethod
    def payoffs(self, model: Any) -> Floats: ...

    @property
    def checks(self) -> list[Check]:
        return [self.settings, self.fitting, self.inputs, self.determinism, self.refitting, self.pickling]

    def settings(self, learner: Any) -> None:
        """The constructor only stores its arguments, so that `clone` and `set_params` work."""
        from sklearn.base import clone

        params = clone(learner).get_params()
        require(learner.set_params(**params) is learner, "set_params does not return the learner.")

    def fitting(self, learner: Any) -> None:
        """A fit returns the learner, and leaves its settings as they were."""
        before = {name: pickle.dumps(value) for name, value in learner.get_params(deep=False).items()}
        require(self.fit(learner, self.data(0)) is learner, "The fit does not return self.")
        after = learner.get_params(deep=False)
        changed = [name for name in before if pickle.dumps(after[name]) != before[name]]
        require(not changed, f"The fit changed {', '.join(changed)}.")
        require_numbers(getattr(learner, "diagnostics_", {}), "diagnostics_")

    def inputs(self, learner: Any) -> None:
        """A fit does not write to its input, which other fits share and which may be read-only."""
        data = self.data(0)
        self.fit(unfitted_copy(learner), data)
        require(all(map(same, self.arrays(data), self.arrays(self.data(0)))), "The fit changed its input.")
        for array in self.arrays(data):
            array.flags.writeable = False
        self.fit(learner, data)

    def determinism(self, learner: Any) -> None:
        """The same data give the same payoffs. Randomness comes from a `random_state` setting only."""
        first, second = (self._payoffs_after(unfitted_copy(learner), 0) for _ in range(2))
        require(same(first, second), "Two fits differ.")

    def refitting(self, learner: Any) -> None:
        """A second fit forgets the first."""
        fresh = self._payoffs_after(unfitted_copy(learner), 0)
        require(same(self._payoffs_after(learner, 1, 0), fresh), "A refitted learner differs from a new one.")

    def pickling(self, learner: Any) -> None:
        """The learner can be pickled, before a fit and after it."""
        model = pickle.loads(pickle.dumps(learner))
        payoffs = self._payoffs_after(model, 0)
        copy = pickle.loads(pickle.dumps(model))
        require(same(self.payoffs(copy), payoffs), "Pickling changed the payoffs.")

    def _fit_easy_game(self, learner: Any) -> None:
        self.fit(learner, self.data(0))
        status = self._status(learner, "an easy game")
        require(status == "ok", f"The fit is {status}: {getattr(learner, 'message_', '')}")

    def _try_fit(self, learner: Any, data: Any, name: str) -> bool:
        """Fit on a copy of the data, which are called `name`. False if the learner does not apply to them."""
        try:
            self.fit(learner, deepcopy(data))
        except Inapplicable:
            return False
        except Exception as error:
            error.add_note(f"This was the fit on {name}.")
            raise
        return True

    def _status(self, model: Any, data: str) -> str:
        """A fitted model's status, which is `ok` for one that reports none."""
        status, message = getattr(model, "status_", "ok"), getattr(model, "message_", "")
        require(status in ("ok", "degenerate", "unconverged"), f"status_ is {status!r} on {data}.")
        require(status == "ok" or message, f"message_ is empty on {data}, a {status} fit.")
        return status

    def _payoffs_after(self, learner: Any, *seeds: int) -> Floats:
        for seed in seeds:
            self.fit(learner, self.data(seed))
        return self.payoffs(learner)
