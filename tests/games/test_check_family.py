from dataclasses import dataclass, replace

import numpy as np
import pytest

from pie_dist import Game, History, Simulation, Truth, check_family
from pie_dist.games.behaviours.beliefs import BeliefBased
from pie_dist.games.contract import BrokenContract
from pie_dist.games.families.ids import Interdependent
from pie_dist.games.families.linear import Linear
from pie_dist.games.families.matrix import Matrix
from pie_dist.games.families.routing import Routing
from pie_dist.games.families.table import Table
from tests.own_code import Coin

DILEMMA = np.array([[3.0, 0.0], [5.0, 1.0]])
COEF = np.array([[[1.0, 1.0], [0.0, 3.0]], [[0.0, 2.0], [1.0, 0.5]]])


def dilemma(rng):
    return Simulation(Table, BeliefBased, {"payoffs": "prisoners_dilemma", "noise": 0.2}).generate(rng)


def given(rng, coef=COEF):
    states = rng.random((300, 2))
    moves = np.einsum("td,iad->tia", states, COEF).argmax(axis=2)
    return Game(replace(History.from_moves(moves, 2), given=states), "given", Truth(coef=coef), 100)


def with_table(table):
    return lambda rng: replace(dilemma(rng), truth=Truth(table=table))


def family_of(make, **attributes):
    return type("Mine", (), {"players": 2, "generate": lambda _, rng: make(rng)} | attributes)


@pytest.mark.parametrize(
    "family",
    [
        Linear,
        Linear(players=1, actions=4, noise=1.0),
        Matrix(players=2),
        Routing(2, 2),
        Interdependent(players=2, parents=1),
        Table("shapley"),
        Coin(),
        family_of(given),
        family_of(with_table(lambda i, s: DILEMMA[:, s[:, 1 - i]])),
    ],
)
def test_sound_families_pass(family):
    check_family(family)


@pytest.mark.parametrize(
    ("family", "message"),
    [
        (family_of(with_table(lambda i, s: DILEMMA[s[:, 1 - i]])), r"must be \(actions, situations\)"),
        (family_of(with_table(lambda i, s: DILEMMA.T[:, s[:, 1 - i]])), "situations of Truth.table swapped"),
        (family_of(with_table(lambda i, s: DILEMMA[:, np.sort(s[:, 1 - i])])), "order of the situations"),
        (family_of(with_table(lambda i, s: DILEMMA[:, s[:, i]])), "the player's own move"),
        (family_of(with_table(lambda i, s: np.full((2, len(s)), np.nan))), "finite"),
        (family_of(lambda rng: given(rng, COEF.swapaxes(1, 2))), "actions and features of Truth.coef"),
        (family_of(lambda rng: given(np.random.default_rng())), "One seed gave two games"),
        (family_of(lambda rng: given(np.random.default_rng(0))), "seeds gave the same game"),
        (family_of(lambda rng: replace(given(rng), held_out=300)), "held_out"),
        (family_of(given, players=3), "the family says 3"),
        (family_of(given, player_names=("us", "them")), "player_names"),
    ],
)
def test_each_broken_promise_is_named(family, message):
    with pytest.raises(BrokenContract, match=message):
        check_family(family)


@dataclass(frozen=True)
class Counting:
    first: int = 0

    def play(self, game, episodes, length, rng):
        return self.first + rng.integers(game.n_actions, size=(episodes, length, len(game.players)))


def test_a_behaviour_is_checked_with_its_own_settings():
    check_family(Matrix, Counting())
    with pytest.raises(BrokenContract, match="Number them from 0 to 4"):
        check_family(Matrix(actions=5), Counting(first=1))
