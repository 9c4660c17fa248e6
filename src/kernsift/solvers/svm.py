"""The SVM dual on points in memory:

    maximise  y.c - c'K c / 2   over c = y * alpha,  0 <= alpha <= C,  sum(c) = 0

SMO runs on a block of the free rows and the worst violators; then the change reaches every other row through
one fused product. Only that block of the kernel matrix is ever stored.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kernsift.compute.arrays import Array, Matrix
from kernsift.compute.backend import Backend, Term
from kernsift.compute.forms import Form
from kernsift.compute.points import Frame, Points
from kernsift.solvers.smo import MOST_ROWS, optimality, smo, smo_pairs

WHOLE_BELOW = 1500  # rows that are solved as one block
COSTLY_WHOLE_BELOW, COSTLY = 6000, 150  # the same where a comparison takes this many multiplications
LEAST_BOUNDED = 1024  # rows at a bound that a block takes
COARSE, FINE = (0.05, 0.001)  # the share of the violation that a block leaves; less where kernel values cost more
MOST_ROUNDS = 10_000
MOST_STEPS = 100_000_000


class Svm(NamedTuple):
    coef: Array
    intercept: float
    residuals: Array  # y - K coef
    violation: float  # of the optimality conditions, as LIBSVM measures it against tol


@dataclass(frozen=True)
class Kernel:
    """A form, where to evaluate it, and the bytes that blocks of it may take."""

    form: Form
    backend: Backend
    memory: int

    def frame(self, vectors: Matrix, count: int, cost: float, tol: float) -> Frame:
        """Single precision where its errors, summed over a few thousand rows at the bound, stay near tol."""
        allowance = 2 * tol / (cost * np.sqrt(min(count, 4096)))
        return Frame.around(vectors, [self.form], min(allowance, 1e-5))

    def block(self, points: Points) -> Array:
        block = self.backend.compare([self.form], points, points)[0]
        _finite(block.diagonal().max())
        return block

    def times(self, rows: Points, objects: Points, coef: Array) -> Array:
        return self.backend.apply(Term([self.form], rows, objects, coef[None, :, None]))[:, 0]


def solve_svm(
    kernel: Kernel, points: Points, signs: Array, costs: Array, tol: float, start: Sequence[Array] | None = None
) -> Svm:
    """`start` is a feasible (coef, residuals). Both classes must have rows of positive cost."""
    count = len(points)
    lower, upper = np.minimum(signs * costs, 0), np.maximum(signs * costs, 0)
    coef, residuals = (np.zeros(count), signs.astype(float)) if start is None else (a.copy() for a in start)
    most = int(np.clip(np.sqrt(kernel.memory / points.dtype.itemsize), 64, MOST_ROWS))
    if count <= min(most, COSTLY_WHOLE_BELOW if points.cost > COSTLY and start is None else WHOLE_BELOW):
        smo(kernel.block(points), residuals, coef, lower, upper, tol)
    else:
        steps = 0
        for _ in range(MOST_ROUNDS):
            intercept, violation = optimality(residuals, coef, lower, upper)
            if not violation >= tol or steps > MOST_STEPS:
                break
            rows = _working_set(residuals - intercept, coef < upper, coef > lower, violation, most)
            goal = max(0.8 * tol, (FINE if points.cost > COSTLY else COARSE) * violation)
            part, inside = coef[rows], residuals[rows]
            if not (taken := smo(kernel.block(points[rows]), inside, part, lower[rows], upper[rows], goal)):
                break
            change = part - coef[rows]
            # Copying the other rows is worth it only when a good part of the work is saved.
            others = np.delete(np.arange(count), rows) if len(rows) > count / 8 else slice(None)
            residuals[others] -= kernel.times(points[others], points[rows[change != 0]], change[change != 0])
            coef[rows], residuals[rows], steps = part, inside, steps + taken
    intercept, violation = optimality(residuals, coef, lower, upper)
    return Svm(coef, intercept, residuals, _finite(violation))


def solve_pairs(kernel: Kernel, points: Points, sizes: Array, costs: Array, tol: float) -> tuple[Array, Array, float]:
    """One against one on few rows, sorted by class, from one kernel matrix: (weights, intercepts, violation)."""
    pairs = len(sizes) * (len(sizes) - 1) // 2
    weights, results = np.zeros((len(points), pairs)), np.empty((pairs, 2))
    smo_pairs(kernel.block(points), np.append(0, np.cumsum(sizes)), costs, tol, weights, results)
    return weights, results[:, 0].copy(), _finite(results[:, 1].max())


def _finite(violation: float) -> float:
    if not violation < np.inf:
        raise ValueError("the kernel overflows on these rows: scale the features, or lower gamma or degree")
    return violation


def _working_set(excess: Array, rises: Array, falls: Array, violation: float, most: int) -> Array:
    """The free rows, and on each side the rows at a bound that most want to leave it."""
    free = np.flatnonzero(rises & falls)
    if len(free) > 0.75 * most:
        order = np.argsort(excess[free])
        free = free[np.append(order[: most // 3], order[-(most // 3) :])]
    each = min(max(LEAST_BOUNDED, len(free) // 2), most - len(free)) // 2
    chosen = [free]
    for side, wish in ((rises & ~falls, excess), (falls & ~rises, -excess)):
        rows = np.flatnonzero(side & (wish > -violation))
        chosen.append(rows if len(rows) <= each else rows[np.argpartition(-wish[rows], each)[:each]])
    return np.sort(np.concatenate(chosen))
