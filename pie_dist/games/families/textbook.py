"""Well-known games of two players, `row` and `column`, who have the same actions."""

from pie_dist.games.history import Player
from pie_dist.games.normal_form import NormalForm

_GAMES = {
    "battle_of_the_sexes": (("opera", "football"), [[(3, 2), (0, 0)], [(0, 0), (2, 3)]]),
    "chicken": (("swerve", "dare"), [[(6, 6), (2, 7)], [(7, 2), (0, 0)]]),
    "matching_pennies": (("heads", "tails"), [[(1, -1), (-1, 1)], [(-1, 1), (1, -1)]]),
    "prisoners_dilemma": (("cooperate", "defect"), [[(3, 3), (0, 5)], [(5, 0), (1, 1)]]),
    "rock_paper_scissors": (
        ("rock", "paper", "scissors"),
        [[(0, 0), (-1, 1), (1, -1)], [(1, -1), (0, 0), (-1, 1)], [(-1, 1), (1, -1), (0, 0)]],
    ),
    "shapley": (
        ("a1", "a2", "a3"),
        [[(0, 0), (0, 1), (1, 0)], [(1, 0), (0, 0), (0, 1)], [(0, 1), (1, 0), (0, 0)]],
    ),
    "stag_hunt": (("stag", "hare"), [[(4, 4), (0, 3)], [(3, 0), (2, 2)]]),
}
TEXTBOOK = {
    name: NormalForm.from_cells(cells, name, [Player("row", actions), Player("column", actions)])
    for name, (actions, cells) in _GAMES.items()
}
