"""`check_learner`: checks of what sweeps, scoring and scikit-learn rely on in a learner."""

from traceback import format_exception_only
from typing import Any

from pie_dist.learners.base import JointLearner
from pie_dist.learners.classifiers import Classifier, is_classifier
from pie_dist.learners.conformance.common import ConformanceError, unfitted_copy
from pie_dist.learners.conformance.from_history import HistoryChecks
from pie_dist.learners.conformance.joint import JointChecks
from pie_dist.learners.conformance.per_player import PerPlayerChecks
from pie_dist.learners.model import HistoryLearner

__all__ = ["ConformanceError", "check_learner"]


def check_learner(learner: Any) -> None:
    """Raise `ConformanceError`, listing each promise that `learner` breaks. `learner` itself is not fitted.

    Args:
        learner: a `PlayerLearner`, a `JointLearner`, a scikit-learn classifier, or any estimator with
            `fit(X, y)`, `predict(X)` and `payoffs(X)`. A class stands for its default settings.
    """
    learner = learner() if isinstance(learner, type) else learner
    name = type(learner).__name__
    suites = {JointLearner: JointChecks, HistoryLearner: HistoryChecks}
    suite: Any = next((suites[kind] for kind in suites if isinstance(learner, kind)), PerPlayerChecks)()
    checks = suite.checks
    if is_classifier(type(learner)) and not hasattr(learner, "payoffs"):
        # The rest are scikit-learn's own promises, or the adapter's.
        learner = Classifier(unfitted_copy(learner))
        checks = [suite.inputs, suite.determinism, suite.pickling, suite.recovery]
    elif missing := [method for method in suite.methods if not callable(getattr(learner, method, None))]:
        raise ConformanceError(
            f"{name} has no method {', '.join(missing)}. Subclass pie_dist.PlayerLearner and write `solve`, "
            "or subclass scikit-learn's BaseEstimator and write `fit`, `predict` and `payoffs`."
        )
    failures: list[tuple[str, Exception]] = []
    for check in checks:
        try:
            check(unfitted_copy(learner))
        except Exception as error:
            found = error if isinstance(error, ConformanceError) else " ".join(format_exception_only(error))
            failures.append((f"- {check.__name__}: {check.__doc__}\n    Found: {found}".rstrip(), error))
    if failures:
        listed = "\n".join(text for text, _ in failures)
        raise ConformanceError(
            f"{name} fails {len(failures)} of {len(checks)} checks.\n{listed}"
        ) from failures[0][1]
