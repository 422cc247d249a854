"""The SVM beside scikit-learn's classifiers on PIE's long vectors.

A linear row times five separate fits of one player at noise 0.1, one for each of PIE's values of C, and none
starts from another's answer. Our side is all of `SVM(C).fit(X, y)`. A peer is given the long vectors ready
made, and for each C is timed at the loosest tolerance that brings its objective within `ACCURACY` of ours.
`LinearSVC` penalises the shared intercept, so at C = 0.01 it may never get there; the note says how near.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.svm import SVC, LinearSVC

from benchmarks.harness import Row, Timing, geometric_mean, growth, measure, speed_up
from benchmarks.hinge_support import (
    PIE_COSTS,
    Size,
    choices,
    from_long_vectors,
    long_vectors,
    one_player,
    size_text,
    svm_objective,
)
from pie_dist import SVM

ACCURACY = 1e-3
PATIENCE = 20.0
"""Seconds after which a peer is excused the remaining values of C. Its ratio is then a lower bound."""
MIDDLE_SIZES = ((3, 3, 1000), (5, 5, 1000), (10, 10, 2000))


def liblinear(C: float, tol: float, max_iter: int = 100_000) -> LinearSVC:
    return LinearSVC(C=C, loss="hinge", tol=tol, max_iter=max_iter, random_state=0)


def libsvm(C: float, tol: float) -> SVC:
    return SVC(C=C, kernel="linear", tol=tol, cache_size=2000)


def five_fits(X, y) -> Timing:
    timing = measure(lambda: [SVM(C).fit(X, y) for C in PIE_COSTS])
    assert all(model.status_ == "ok" for model in timing.result)
    return timing


def linear_row(
    rng: np.random.Generator,
    size: Size,
    against: str,
    peer: Callable,
    tolerances: Sequence[float],
    target: float | None,
    patience: float = PATIENCE,
) -> Row:
    X, y = one_player(rng, size)
    Y, ours = choices(y), five_fits(X, y)
    vectors, labels = long_vectors(X, Y.shape[1]), Y.T.ravel()
    seconds, megabytes, excesses = 0.0, 0.0, []
    for C, model in zip(PIE_COSTS, ours.result, strict=True):
        if seconds > patience:
            break
        objective = svm_objective(X, Y, C, model.coef_, model.intercept_)
        for tol in tolerances:
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                timing = measure(partial(peer(C, tol).fit, vectors, labels), budget=0.05)
            excess = svm_objective(X, Y, C, *from_long_vectors(timing.result, Y.shape[1])) / objective - 1
            if excess <= ACCURACY:
                break
        assert excess > -ACCURACY, f"{against} found a better objective at C = {C}"
        seconds, megabytes = seconds + timing.seconds, max(megabytes, timing.megabytes)
        excesses.append(excess)
    note = f"their objective up to {max(excesses):.0e} above ours"
    if len(excesses) < len(PIE_COSTS):
        note = f"a lower bound: they ran {len(excesses)} of the five fits; {note}"
    work = f"Linear SVM, five values of C, {size_text(size)}"
    return speed_up(work, against, ours, Timing(seconds, megabytes), target, note)


def rbf_row(rng: np.random.Generator, size: Size) -> Row:
    """Both sides choose C by five folds of whole steps, on the share of actions predicted, and refit."""
    X, y = one_player(rng, size)
    Y, grid = choices(y), {"C": PIE_COSTS}
    n_steps, n_actions = Y.shape
    folds = list(KFold(5).split(X))
    blocks = n_steps * np.arange(n_actions)[:, None]
    long_folds = [[(blocks + steps).ravel() for steps in fold] for fold in folds]

    def accuracy(machine, vectors, labels) -> float:
        best = machine.decision_function(vectors).reshape(n_actions, -1).argmax(axis=0)
        return np.mean(best == labels.reshape(n_actions, -1).argmax(axis=0))

    ours = measure(partial(GridSearchCV(SVM(kernel="rbf"), grid, cv=folds).fit, X, y))
    vectors = long_vectors(X, n_actions)
    searches = (
        partial(
            GridSearchCV(SVC(cache_size=2000), grid, cv=long_folds, scoring=accuracy).fit, form, Y.T.ravel()
        )
        for form in (vectors, vectors.toarray())
    )
    peer = min(map(measure, searches), key=lambda timing: timing.seconds)
    scores = ours.result.best_score_, peer.result.best_score_
    assert scores[0] >= scores[1] - 0.02
    note = "cross-validated accuracy {:.3f} and {:.3f}".format(*scores)
    return speed_up(f"RBF SVM with C tuned, {size_text(size)}", "GridSearchCV(SVC)", ours, peer, 1, note)


def run(rng: np.random.Generator) -> Iterator[Row]:
    SVM().warm_up()
    SVM(kernel="rbf").warm_up()

    ladder = (1, 0.3, 0.1, 0.03, 0.01)
    yield linear_row(rng, (3, 3, 200), "LinearSVC", liblinear, ladder, 10)
    rows = [linear_row(rng, size, "LinearSVC", liblinear, ladder, 10) for size in MIDDLE_SIZES]
    yield from rows
    yield geometric_mean("Linear SVM, geometric mean of the three sizes above", rows, 10)
    # One pass over the five values takes the peer two minutes here, so it gets one loose tolerance.
    yield linear_row(rng, (20, 10, 20_000), "LinearSVC", partial(liblinear, max_iter=3000), [0.3], 10, np.inf)

    # libsvm's time hardly depends on its tolerance.
    targets = zip(MIDDLE_SIZES, (None, 100, 100), strict=True)
    rows = [linear_row(rng, size, "SVC", libsvm, [0.01], target) for size, target in targets]
    yield from rows
    yield geometric_mean("Linear SVM, geometric mean of the three sizes above", rows, 50)

    for size in ((2, 3, 100), (3, 3, 1000)):
        yield rbf_row(rng, size)

    for size in ((3, 3, 1_000_000), (10, 10, 50_000)):
        X, y = one_player(rng, size)
        small, large = five_fits(X[: len(X) // 10], y[: len(X) // 10]), five_fits(X, y)
        yield from growth(f"Linear SVM, five values of C, {size_text(size)}", small, large)
