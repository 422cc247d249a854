"""From a history to `X` and `y`: the state before each step, and what one player then did."""

from collections.abc import Mapping

from pie_dist.arrays import Ints
from pie_dist.errors import InputError, suggest
from pie_dist.games.history import History
from pie_dist.games.states.base import DEFAULT_ALPHA, Given, State, States
from pie_dist.games.states.discounted import Beliefs, WeightedHistory
from pie_dist.settings import check_settings, defaults_of

STATES: dict[str, type[State]] = {"given": Given, "beliefs": Beliefs, "history": WeightedHistory}


def state_named(name: str, parameters: Mapping[str, float]) -> State:
    """A state, with those of `parameters` that it has."""
    if name not in STATES:
        raise InputError(f"There is no state '{name}'. {suggest(name, STATES)}")
    own = {key: value for key, value in parameters.items() if key in defaults_of(STATES[name])}
    return STATES[name](**check_settings(STATES[name], own, "", strict=False))


def states(
    history: History,
    player: int | str,
    state: str = "history",
    alpha: float = DEFAULT_ALPHA,
    train: Ints | None = None,
) -> States:
    """The state before each of a player's observed moves. See `State.of` for `train`."""
    return state_named(state, {"alpha": alpha}).of(history, history.index(player), train)
