import numpy as np

from pie_dist.analysis.what_ifs import WhatIfs
from pie_dist.games.ids.game import RiskGame

# Player 0 passes risk to 1, whose Δ is x_0 − ½. Player 2 stands apart, and any rate suits 0 and 2.
GAME = RiskGame(np.array([0, 0.5, 0]), np.array([0, -2.0, 0]), np.diag([0.5, 0], 1), 0.05)


def test_the_interval_covers_a_change_that_is_known_exactly():
    # By symmetry 1's mean is ½. With x_0 = 0.9 its Δ is 0.4, so its rate is uniform up to ε/Δ.
    exact = 0.05 / 0.4 / 2 - 0.5
    answers = [WhatIfs(GAME, np.full(3, 0.5), seed).answer({0: 0.9}) for seed in range(20)]
    assert sum(abs(each.after[1] - each.before[1] - exact) < each.margin[1] for each in answers) >= 17
    assert max(each.margin[1] for each in answers) < 0.02
    assert all(each.after[2] == each.before[2] for each in answers)


def test_a_change_that_is_only_noise_is_rarely_beyond_its_margin():
    answers = [WhatIfs(GAME, np.full(3, 0.5), seed).answer({0: 0.5}) for seed in range(20)]
    assert sum(abs(each.after[1] - each.before[1]) > each.margin[1] for each in answers) <= 3
