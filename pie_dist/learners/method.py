"""A learner with its settings, and the parameters of the state that it is to be given."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pie_dist.games.states import state_named
from pie_dist.games.states.base import OverSituations, State
from pie_dist.games.states.discounted import Beliefs
from pie_dist.learners.adapter import as_model
from pie_dist.learners.base import JointLearner
from pie_dist.learners.model import Model
from pie_dist.learners.seeding import new_learner, seeded_globals
from pie_dist.registry import is_built_in
from pie_dist.settings import REQUIRED, defaults_of, takes_any_setting


@dataclass(frozen=True)
class Method:
    """`learner` is a class, or an unfitted example."""

    learner: Any
    settings: Mapping[str, Any] = field(default_factory=dict)
    state: Mapping[str, float] = field(default_factory=dict)

    def having(self, values: Mapping[str, Any]) -> Self:
        """With a spec's values, among which the state's stand beside the learner's."""
        own = {name: value for name, value in values.items() if not self.is_of_state(name)}
        of_state = {name: value for name, value in values.items() if name not in own}
        return replace(self, settings={**self.settings, **own}, state={**self.state, **of_state})

    def is_of_state(self, name: str) -> bool:
        return name in defaults_of(Beliefs) and name not in self.defaults

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """Every setting that the learner takes, with its default or `REQUIRED`."""
        named = defaults_of(self.cls)
        if not hasattr(self.cls, "get_params"):
            return named
        if self.learner is not self.cls:
            return self.learner.get_params()
        # Some libraries name most of their settings in a base class, and take them as **kwargs.
        if takes_any_setting(self.cls) and REQUIRED not in named.values():
            return self.cls().get_params() | named
        return named

    @property
    def cls(self) -> type:
        return self.learner if isinstance(self.learner, type) else type(self.learner)

    @property
    def joint(self) -> bool:
        return issubclass(self.cls, JointLearner) or (issubclass(self.cls, Model) and self.cls.joint)

    @property
    def tuning_metric(self) -> str:
        return getattr(self.learner, "tuning_metric", "nscc")

    def state_for(self, name: str) -> State:
        """A joint model learns a table, which is read at a distribution of situations whatever the game's own state."""
        state = state_named(name, self.state)
        fits_the_model = isinstance(state, OverSituations) or not self.joint
        return state if fits_the_model else state_named("beliefs", self.state)

    @contextmanager
    def model(self, seed: int, player: int) -> Iterator[Model]:
        """A new model to fit and read inside the block, seeded from the game's `seed` and its own player."""
        seed = int(np.random.SeedSequence([seed] if self.joint else [seed, player]).generate_state(1)[0])
        with nullcontext() if is_built_in(self.cls.__module__) else seeded_globals(seed):
            yield as_model(new_learner(self.learner, self.settings, seed))
