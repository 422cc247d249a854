from dataclasses import replace

import numpy as np
import pytest

from pie_dist import Game, History, Truth
from pie_dist.games.contract import BrokenContract, check_game

PAYOFFS = np.array([[3.0, 0.0], [5.0, 1.0]])
HISTORY = History.from_moves([[0, 1], [1, 0], [1, 1]], 2)
GAME = Game(HISTORY, "beliefs", Truth(table=lambda i, situations: PAYOFFS[:, situations[:, 1 - i]]), 1)
GIVEN = replace(HISTORY, given=np.ones((3, 5)))


def test_sound_games_pass():
    check_game(GAME, 2)
    check_game(Game(GIVEN, "given", Truth(coef=np.ones((2, 2, 5)))), 2)
    with pytest.raises(BrokenContract, match="the family says 3"):
        check_game(GAME, 3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"truth": Truth(table=lambda i, s: PAYOFFS[:, s[:, 1 - i]].T)}, r"must be \(actions, situations\)"),
        ({"truth": Truth(table=lambda i, s: PAYOFFS)}, r"must be \(actions, situations\)"),
        ({"truth": Truth(table=PAYOFFS)}, "must be a function"),
        ({"history": GIVEN, "truth": Truth(coef=np.ones((2, 5, 2)))}, "players, actions, features"),
        ({"history": replace(HISTORY, moves=HISTORY.moves + 1)}, "Number them from 0 to 1"),
        ({"history": replace(HISTORY, given=np.ones((5, 3)))}, "History.given has shape"),
        ({"held_out": 3}, "held_out is 3"),
    ],
)
def test_a_slip_is_named(change, message):
    with pytest.raises(BrokenContract, match=message):
        check_game(replace(GAME, **change), 2)
