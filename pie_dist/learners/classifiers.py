"""Reading payoffs from a scikit-learn classifier or Pipeline, which knows nothing of them."""

import copy
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pie_dist.arrays import Floats
from pie_dist.games.contract import BrokenContract


def is_classifier(cls: type) -> bool:
    scores = hasattr(cls, "decision_function") or hasattr(cls, "predict_proba")
    return hasattr(cls, "fit") and (scores or any(base.__name__ == "ClassifierMixin" for base in cls.__mro__))


class Classifier:
    """An action's payoff is its decision function, or else its log-probability, or else 1 if it is predicted.

    With simultaneous actions a copy learns whether to take each one, and its payoff is its lead over not acting.

    Attributes:
        estimator_: the fitted classifier, or with simultaneous actions one for each action.
    """

    def __init__(self, estimator: Any) -> None:
        self._estimator = estimator

    def fit(self, X: Floats, y: NDArray[Any]) -> None:
        from sklearn.dummy import DummyClassifier
        from sklearn.exceptions import ConvergenceWarning

        # A forest gives many chances of 0. One more observation keeps their logarithms finite, and their order.
        self._least_chance, self._several = 1 / len(X), y.ndim == 2
        self._fitted = []
        with warnings.catch_warnings(record=True) as heard:
            warnings.simplefilter("always", ConvergenceWarning)
            for labels in y.T if self._several else [y]:
                # Some libraries take no labels but 0, 1, 2, …, and none an action that is always taken.
                codes = np.unique(labels, return_inverse=True)[1]
                estimator = copy.deepcopy(self._estimator) if codes.any() else DummyClassifier()
                estimator.fit(X.copy(), codes)
                if not hasattr(estimator, "classes_"):
                    raise BrokenContract(
                        "This is no classifier, since it has no classes_. Give it payoffs(X)."
                    )
                self._fitted.append(estimator)
        self.estimator_ = self._fitted if self._several else self._fitted[0]
        if stopped := [each.message for each in heard if issubclass(each.category, ConvergenceWarning)]:
            self.status_, self.message_ = "unconverged", str(stopped[0]).splitlines()[0]

    def payoffs(self, X: Floats) -> Floats:
        by_class = [self._by_class(estimator, X.copy()) for estimator in self._fitted]
        if not self._several:
            return by_class[0]
        always = -np.log(self._least_chance)
        return np.column_stack(
            [each[:, 1] - each[:, 0] if each.shape[1] > 1 else np.full(len(X), always) for each in by_class]
        )

    def predict(self, X: Floats) -> NDArray[Any]:
        return self.payoffs(X) > 0

    @property
    def predict_proba(self) -> Callable[[Floats], Floats]:
        """Absent where the classifier's is."""
        methods = [estimator.predict_proba for estimator in self._fitted]
        if not self._several:
            return lambda X: methods[0](X.copy())
        return lambda X: np.column_stack([method(X.copy())[:, -1] for method in methods])

    def _by_class(self, estimator: Any, X: Floats) -> Floats:
        if hasattr(estimator, "steps") and hasattr(estimator[-1], "payoffs"):
            return estimator[-1].payoffs(estimator[:-1].transform(X) if len(estimator) > 1 else X)
        if hasattr(estimator, "decision_function") and not _scores_pairs(estimator):
            scores = estimator.decision_function(X)
            return scores if scores.ndim == 2 else np.column_stack([-scores, scores]) / 2
        if hasattr(estimator, "predict_proba"):
            return np.log(estimator.predict_proba(X) + self._least_chance)
        return (np.reshape(estimator.predict(X), (-1, 1)) == estimator.classes_).astype(float)


def _scores_pairs(estimator: Any) -> bool:
    """Whether its decision function has a column for each pair of classes, which for three classes is three too."""
    chosen = getattr(estimator, "best_estimator_", estimator)
    settings = chosen.get_params() if hasattr(chosen, "get_params") else {}
    return any(
        name.endswith("decision_function_shape") and value == "ovo" for name, value in settings.items()
    )
