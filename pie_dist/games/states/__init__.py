"""From a history to `X` and `y`: the state before each step, and what one player then did."""

import math
from collections.abc import Mapping

from pie_dist.arrays import Ints
from pie_dist.errors import InputError, suggest
from pie_dist.games.game import StateName
from pie_dist.games.history import History
from pie_dist.games.states.base import DEFAULT_ALPHA, Given, State, States
from pie_dist.games.states.discounted import Beliefs, WeightedHistory
from pie_dist.games.states.rates import Rates
from pie_dist.settings import check_settings, defaults_of

STATES: dict[str, type[State]] = {
    "given": Given,
    "beliefs": Beliefs,
    "history": WeightedHistory,
    "rates": Rates,
}
MAX_BELIEFS = 64
"""With more joint moves of the others than this, the state defaults to `history`."""


def default_state(history: History) -> StateName:
    """Beliefs give a payoff table, but need each joint move of the others to come up often."""
    if history.given is not None:
        return "given"
    if history.environment_names or any(player.simultaneous for player in history.players):
        return "history"
    if any(map(history.sees_only_some, history.learned)):
        return "history"
    counts = [len(player.actions) for player in history.players]
    n_situations = math.prod(counts[1:]) if history.pooled else math.prod(counts) // min(counts)
    return "beliefs" if n_situations <= MAX_BELIEFS else "history"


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
