"""SCA's linear program, by Mehrotra's predictor-corrector interior-point method.

Notation: `X` is (T, d), `Y` is (A, T), `W` is (A, d), and `V` is `W` less its mean over actions. Each of the
m constraints is a step t with an action a taken and an action b not taken, and is violated by

    z = (ε V[b] - V[a]) · X[t] + margins[t]

The program minimises Σ ξ subject to ξ ≥ z, ξ ≥ 0 and 0 ≤ W ≤ 1. Inequalities thus come in twos, and their
`slacks` and `duals` are each (2, m + A·d):

              the first m columns    the others
    slacks    ξ - z, and ξ           W, and 1 - W
    duals     λ, and 1 - λ           the multipliers of those

Every iterate is feasible. The constraints of the pair (a, b) are at `steps[starts[p] : starts[p + 1]]`, where
p = a·A + b. They add one (d, d) Gram matrix to four blocks of the normal equations.
"""

import numpy as np

from pie_dist.arrays import Flags, Floats, Ints, kernel
from pie_dist.learners.symmetric import ROWS_AT_ONCE, add_gram, factorise, solve
from pie_dist.learners.vectors import add, longest_step

_MAX_STEPS = 200

Rows = tuple[Floats, Ints, Ints, float]
"""`X`, `steps`, `starts` and ε, which stand for the (m, A·d) matrix that takes `W` to `z - margins`."""
Iterate = tuple[Floats, Floats, Floats, Floats]
"""`slacks` and `duals`, and the step of each."""


@kernel
def minimise(X: Floats, Y: Flags, epsilon: float, margins: Floats, tolerance: float, W: Floats) -> bool:
    """Write the minimiser to `W`. Returns whether the relative duality gap met `tolerance`."""
    steps, starts = _constraints(Y)
    rows, (A, d), m = (X, steps, starts, epsilon), W.shape, len(steps)
    n = A * d
    slacks, duals, targets = np.empty((2, m + n)), np.empty((2, m + n)), np.empty((2, m + n))
    slack_steps, dual_steps = np.empty((2, m + n)), np.empty((2, m + n))
    iterate = slacks, duals, slack_steps, dual_steps
    weights, pull, normal = np.empty(m), np.empty(n), np.empty((n, n))

    # The start is the middle of the box, where every constraint is violated by its margin.
    constant_loss = 0.0
    for i in range(m):
        constant_loss += margins[steps[i]]
    room = 2 * constant_loss / m
    for i in range(m):
        slacks[0, i], slacks[1, i], duals[0, i], duals[1, i] = room, room + margins[steps[i]], 0.2, 0.8
    _multiply_transposed(rows, duals[0], pull)
    for k in range(n):
        slacks[0, m + k], slacks[1, m + k] = 0.5, 0.5
        duals[0, m + k], duals[1, m + k] = max(pull[k], 0.0) + room, max(-pull[k], 0.0) + room

    for _ in range(_MAX_STEPS):
        _multiply_transposed(rows, duals[0], pull)
        loss, lower_bound = 0.0, 0.0
        for i in range(m):
            loss += max(slacks[1, i] - slacks[0, i], 0.0)
            lower_bound += duals[0, i] * margins[steps[i]]
        for k in range(n):
            lower_bound += min(pull[k], 0.0)
            W[k // d, k % d] = min(slacks[0, m + k], 1.0)
        # Where no loss is left, going on for a while leads to the middle of the optimal payoffs.
        if loss - lower_bound <= tolerance * max(loss, 1e-4 * constant_loss):
            return True

        for i in range(m):
            weights[i] = duals[0, i] * duals[1, i] / (slacks[0, i] * duals[1, i] + slacks[1, i] * duals[0, i])
        _normal_matrix(rows, weights, normal)
        for k in range(n):
            normal[k, k] += duals[0, m + k] / slacks[0, m + k] + duals[1, m + k] / slacks[1, m + k]
        if not factorise(normal):
            return False

        targets[:] = 0.0
        _newton(rows, normal, weights, pull, iterate, targets)
        _correct(iterate, targets)
        _newton(rows, normal, weights, pull, iterate, targets)
        # Going nearer the boundary saves a step on short histories, and costs many on long ones.
        for values, step in ((slacks.ravel(), slack_steps.ravel()), (duals.ravel(), dual_steps.ravel())):
            add(values, 0.9 * longest_step(values, step), step)
    return False


@kernel
def _constraints(Y: Flags) -> tuple[Ints, Ints]:
    A, T = Y.shape
    starts = np.empty(A * A + 1, np.int64)
    starts[0] = 0
    for pair in range(A * A):
        taken, other, count = Y[pair // A], Y[pair % A], 0
        for t in range(T):
            count += taken[t] > other[t]
        starts[pair + 1] = starts[pair] + count
    steps, i = np.empty(starts[-1] + 1, np.int64), 0
    for pair in range(A * A):
        taken, other = Y[pair // A], Y[pair % A]
        for t in range(T):
            steps[i] = t
            i += taken[t] > other[t]
    return steps[:-1], starts


@kernel
def _centre(blocks: Floats, A: int) -> None:
    """Take from each of a vector's `A` blocks their mean."""
    d = len(blocks) // A
    for j in range(d):
        total = 0.0
        for a in range(A):
            total += blocks[a * d + j]
        for a in range(A):
            blocks[a * d + j] -= total / A


@kernel
def _multiply(rows: Rows, w: Floats, out: Floats) -> None:
    X, steps, starts, epsilon = rows
    A = len(w) // X.shape[1]
    centred = w.copy()
    _centre(centred, A)
    payoffs = np.dot(centred.reshape(A, -1), X.T)
    for pair in range(A * A):
        taken, other = payoffs[pair // A], payoffs[pair % A]
        for i in range(starts[pair], starts[pair + 1]):
            out[i] = epsilon * other[steps[i]] - taken[steps[i]]


@kernel
def _multiply_transposed(rows: Rows, values: Floats, out: Floats) -> None:
    X, steps, starts, epsilon = rows
    A = len(out) // X.shape[1]
    totals = np.zeros((A, len(X)))
    for pair in range(A * A):
        taken, other = totals[pair // A], totals[pair % A]
        for i in range(starts[pair], starts[pair + 1]):
            other[steps[i]] += epsilon * values[i]
            taken[steps[i]] -= values[i]
    np.dot(totals, X, out.reshape(A, -1))
    _centre(out, A)


@kernel
def _normal_matrix(rows: Rows, weights: Floats, out: Floats) -> None:
    """The constraints' matrix, transposed, times diag(weights), times that matrix."""
    X, steps, starts, epsilon = rows
    d = X.shape[1]
    A = len(out) // d
    gram, scaled = np.empty((d, d)), np.empty((ROWS_AT_ONCE, d))
    out[:] = 0.0
    for pair in range(A * A):
        if starts[pair] == starts[pair + 1]:
            continue
        gram[:] = 0.0
        for start in range(starts[pair], starts[pair + 1], ROWS_AT_ONCE):
            count = min(ROWS_AT_ONCE, starts[pair + 1] - start)
            for i in range(count):
                x, root = X[steps[start + i]], np.sqrt(weights[start + i])
                for j in range(d):
                    scaled[i, j] = root * x[j]
            add_gram(gram, scaled[:count], 1.0)
        a, b = pair // A * d, pair % A * d
        for i in range(d):
            for j in range(d):
                value = gram[max(i, j), min(i, j)]
                out[a + i, a + j] += value
                out[b + i, b + j] += epsilon * epsilon * value
                out[a + i, b + j] -= epsilon * value
                out[b + i, a + j] -= epsilon * value
    # That was the matrix for V. Centring its rows and its columns gives the one for W.
    for k in range(len(out)):
        _centre(out[k], A)
    _centre(out.reshape(-1), A)


@kernel
def _newton(
    rows: Rows, factor: Floats, weights: Floats, pull: Floats, iterate: Iterate, targets: Floats
) -> None:
    """The steps that take each `slacks * duals` to its target, to first order, and keep all else feasible."""
    slacks, duals, slack_steps, dual_steps = iterate
    m, n = len(weights), len(pull)
    offsets, direction, moves = dual_steps[0], np.empty(n), slack_steps[0]
    for i in range(m):
        excess = targets[0, i] / duals[0, i] - targets[1, i] / duals[1, i] + slacks[1, i] - slacks[0, i]
        offsets[i] = weights[i] * excess
    _multiply_transposed(rows, offsets, direction)
    for k in range(n):
        barrier = targets[0, m + k] / slacks[0, m + k] - targets[1, m + k] / slacks[1, m + k]
        direction[k] = barrier - pull[k] - direction[k]
    solve(factor, direction)
    _multiply(rows, direction, moves)
    for i in range(m):
        change = weights[i] * moves[i] + offsets[i]
        dual_steps[0, i], dual_steps[1, i] = change, -change
    for k in range(n):
        slack_steps[0, m + k], slack_steps[1, m + k] = direction[k], -direction[k]
    for side in range(2):
        slack, dual, target = slacks[side], duals[side], targets[side]
        slack_step, dual_step = slack_steps[side], dual_steps[side]
        for i in range(m):
            slack_step[i] = (target[i] - slack[i] * dual_step[i]) / dual[i] - slack[i]
        for i in range(m, m + n):
            dual_step[i] = (target[i] - dual[i] * slack_step[i]) / slack[i] - dual[i]


@kernel
def _correct(iterate: Iterate, targets: Floats) -> None:
    """Mehrotra's targets: as low as the predicting step showed possible, less that step's second order."""
    slacks, duals, slack_steps, dual_steps = iterate
    primal_length = longest_step(slacks.ravel(), slack_steps.ravel())
    dual_length = longest_step(duals.ravel(), dual_steps.ravel())
    now, predicted = 0.0, 0.0
    for side in range(2):
        for i in range(slacks.shape[1]):
            slack, dual = slacks[side, i], duals[side, i]
            now += slack * dual
            reached = slack + primal_length * slack_steps[side, i]
            predicted += reached * (dual + dual_length * dual_steps[side, i])
    target = (predicted / now) ** 3 * now / slacks.size
    for side in range(2):
        for i in range(slacks.shape[1]):
            targets[side, i] = target - slack_steps[side, i] * dual_steps[side, i]
