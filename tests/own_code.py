"""A user's learners and family. Tests copy this file beside a spec."""

import ctypes
import os
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pie_dist import Game, History, Truth


class Ridge:
    """A plain scikit-learn-style learner. `pause` slows each fit, so that a sweep can be caught at work."""

    def __init__(self, penalty=1.0, pause=0.0, layers=(1, 2)):
        self.penalty, self.pause, self.layers = penalty, pause, layers

    def fit(self, X, y):
        time.sleep(self.pause)
        self.classes_ = np.unique(y)
        gram = X.T @ X + self.penalty * np.eye(X.shape[1])
        self.coef_ = np.linalg.solve(gram, X.T @ (y[:, None] == self.classes_)).T
        return self

    def payoffs(self, X):
        return X @ self.coef_.T

    def predict(self, X):
        return self.classes_[self.payoffs(X).argmax(axis=1)]


class Troublesome(Ridge):
    """Misbehaves on the one fit whose seed is given, for as long as the file `switch` exists."""

    def __init__(self, trouble, on_seed, switch, random_state=None):
        super().__init__()
        self.trouble, self.on_seed, self.switch, self.random_state = trouble, on_seed, switch, random_state
        if trouble == "never built" and random_state == on_seed and Path(switch).exists():
            time.sleep(600)

    def fit(self, X, y):
        if self.random_state == self.on_seed and Path(self.switch).exists():
            if self.trouble == "raise":
                raise ValueError("no such luck")
            if self.trouble == "hang":
                time.sleep(600)
            if self.trouble == "freeze":
                ctypes.PyDLL(None).system(b"exec sleep 15")  # Holds the interpreter, as compiled code would.
            if self.trouble == "status":
                self.status_ = 0
            if self.trouble == "bytes":
                raise ValueError("half a character \udc80" + "!" * 10**6)
            if self.trouble == "crash":
                os._exit(1)
        return super().fit(X, y)


class Clock(Ridge):
    """Reports when each fit began and ended, in the places of two diagnostics."""

    def fit(self, X, y):
        began = time.time()
        super().fit(X, y)
        self.diagnostics_ = {"ess": began, "r_hat": time.time()}
        return self


@dataclass(frozen=True)
class Coin:
    """Each player calls whichever of two numbers is larger."""

    players: int = 2
    length: int = 60
    n_values: int = 1000

    def generate(self, rng):
        given = rng.random((self.length + 20, 2))
        moves = np.tile(given.argmax(axis=1)[:, None], self.players)
        history = replace(History.from_moves(moves, 2), given=given, independent=True)
        return Game(history, "given", Truth(coef=np.tile(np.eye(2), (self.players, 1, 1))), held_out=20)
