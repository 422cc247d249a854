"""A learner that fails on one fit."""

from pie_dist import Logit


class Flaky(Logit):
    def __init__(self, random_state=None):
        super().__init__()
        self.random_state = random_state

    def solve(self, X, Y):
        if self.random_state % 4 == 0:
            raise ValueError("no such luck")
        return super().solve(X, Y)
