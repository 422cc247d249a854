"""The checks for a learner of one player's payoffs, from `X` and `y`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pie_dist.arrays import Floats, Ints
from pie_dist.learners.conformance.common import Check, CommonChecks, require, same, unfitted_copy

# In the easy game each of three actions pays one feature, and the first feature pays nothing.
_COEF = np.eye(4)[[2, 3, 1]]
_HELD_OUT = np.random.default_rng(2).random((300, 4))
_MIN_RECOVERY = 0.75


class PerPlayerChecks(CommonChecks):
    methods = ("fit", "predict", "payoffs", "get_params", "set_params")

    def data(self, seed: int, n_actions: int = 3) -> tuple[Floats, Ints]:
        X = np.random.default_rng(seed).random((150, 4))
        return X, (X @ _COEF[:n_actions].T).argmax(axis=1)

    def arrays(self, data: Any) -> list[NDArray[Any]]:
        return list(data)

    def fit(self, learner: Any, data: Any) -> Any:
        return learner.fit(*data)

    def payoffs(self, model: Any) -> Floats:
        return model.payoffs(_HELD_OUT.copy())

    @property
    def checks(self) -> list[Check]:
        own = [self.shapes, self.labels, self.recovery, self.grid_search, self.simultaneous, self.degenerate]
        return [*super().checks, *own]

    def shapes(self, learner: Any) -> None:
        """Each action has its column of `payoffs` and its row of `coef_`, even when there are only two."""
        for n_actions in (3, 2):
            X, y = self.data(0, n_actions)
            learner.fit(X, y)
            shapes = [
                ("payoffs(X)", learner.payoffs(X), (len(X), n_actions)),
                ("payoffs(X[:1])", learner.payoffs(X[:1]), (1, n_actions)),
                ("predict(X)", learner.predict(X), y.shape),
            ]
            for name, shape in {"coef_": (n_actions, X.shape[1]), "intercept_": (n_actions,)}.items():
                if hasattr(learner, name):
                    shapes.append((name, getattr(learner, name), shape))
            if hasattr(learner, "predict_proba"):
                shapes.append(("predict_proba(X)", learner.predict_proba(X), (len(X), n_actions)))
            for name, value, shape in shapes:
                found = np.shape(value)
                require(found == shape, f"With {n_actions} actions, {name} has shape {found}, not {shape}.")

    def labels(self, learner: Any) -> None:
        """Columns follow the sorted labels, which skip an action never played. `predict` gives the best."""
        X, y = self.data(0)
        names = np.array([0, 2, 5])
        plain = unfitted_copy(learner)
        plain.fit(X, y)
        learner.fit(X, names[y])
        payoffs = self.payoffs(learner)
        require(same(payoffs, self.payoffs(plain)), "Labels 0, 2, 5 give other payoffs than labels 0, 1, 2.")
        predicted = np.asarray(learner.predict(_HELD_OUT.copy()))[:, None] == names
        require(predicted.any(axis=1).all(), "predict gives something other than the labels 0, 2, 5.")
        best = payoffs.max(axis=1)
        require(same(payoffs[predicted], best), "predict gives an action that does not pay most.")

    def recovery(self, learner: Any) -> None:
        """The learner finds the payoffs of a noise-free game in which each action pays one feature."""
        self._fit_easy_game(learner)
        payoffs = self.payoffs(learner)
        require(np.isfinite(payoffs).all(), "Some payoffs are not finite.")
        right = np.mean(payoffs.argmax(axis=1) == (_HELD_OUT @ _COEF.T).argmax(axis=1))
        require(right >= _MIN_RECOVERY, f"The best action is right in {right:.0%} of new states.")
        if hasattr(learner, "coef_") and np.shape(learner.coef_) == _COEF.shape:
            true, learned = (coef - np.mean(coef, axis=0) for coef in (_COEF, learner.coef_))
            least = _MIN_RECOVERY * np.linalg.norm(true) * np.linalg.norm(learned)
            require(np.vdot(true, learned) > least, "coef_ is far from the true payoff vectors.")

    def grid_search(self, learner: Any) -> None:
        """scikit-learn's `GridSearchCV` can drive the learner."""
        from sklearn.model_selection import GridSearchCV

        def accuracy(model: Any, X: Floats, y: Ints) -> float:
            return float(np.mean(model.predict(X) == y))

        grid = {name: [value] for name, value in learner.get_params(deep=False).items()}
        scoring = None if hasattr(learner, "score") else accuracy
        search = GridSearchCV(learner, grid, scoring=scoring, cv=2, error_score="raise").fit(*self.data(0))
        require(np.isfinite(search.best_score_), f"The cross-validated score is {search.best_score_}.")

    def simultaneous(self, learner: Any) -> None:
        """A learner tagged `multi_label` learns from a 0/1 matrix, or else raises `Inapplicable`."""
        if not _takes_matrix(learner):
            return
        X, _ = self.data(0)
        Y, held_out = (states @ _COEF.T > 0.5 for states in (X, _HELD_OUT))
        if not self._try_fit(learner, (X, Y), "a 0/1 matrix"):
            return
        payoffs, predicted = self.payoffs(learner), learner.predict(_HELD_OUT.copy())
        require(np.shape(payoffs) == held_out.shape, f"payoffs(X) has shape {np.shape(payoffs)}.")
        is_matrix = np.shape(predicted) == held_out.shape and np.isin(predicted, (0, 1)).all()
        require(is_matrix, "predict(X) is not a 0/1 matrix of (steps, actions).")
        pairs = held_out[:, :, None] & ~held_out[:, None, :]
        right = (payoffs[:, :, None] > payoffs[:, None, :])[pairs].mean()
        require(
            right >= _MIN_RECOVERY, f"An action taken pays more than one not taken in {right:.0%} of pairs."
        )

    def degenerate(self, learner: Any) -> None:
        """Scant data give a status and a reason, or raise `Inapplicable`. They never crash a fit."""
        X, y = self.data(0)
        scant = {
            "two steps": (X[:2], np.array([0, 1])),
            "a state that never changes": (np.ones_like(X), y),
            "states of zeros": (np.zeros_like(X), y),
            "more features than steps": (np.tile(X[:6], 3), np.arange(6) % 3),
        }
        for name, (states, choices) in scant.items():
            model = unfitted_copy(learner)
            if self._try_fit(model, (states, choices), name) and self._status(model, name) == "ok":
                payoffs = model.payoffs(states)
                require(np.isfinite(payoffs).all(), f"An ok fit on {name} has no finite payoffs.")
        # Scoring keeps the cases below from a learner that reports no status.
        if not hasattr(model, "status_"):
            return
        unidentified: dict[str, NDArray[Any]] = {"a player who always does the same": np.zeros_like(y)}
        if _takes_matrix(learner):
            unidentified["an action never played"] = y[:, None] == np.arange(4)
        for name, choices in unidentified.items():
            model = unfitted_copy(learner)
            if self._try_fit(model, (X, choices), name):
                require(self._status(model, name) != "ok", f"status_ is 'ok' on {name}.")
                require(np.isnan(model.payoffs(X)[:, -1]).all(), f"Payoffs are made up for {name}, not NaN.")


def _takes_matrix(learner: Any) -> bool:
    tags = learner.__sklearn_tags__().classifier_tags if hasattr(learner, "__sklearn_tags__") else None
    return tags is not None and tags.multi_label
