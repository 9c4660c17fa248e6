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
from kernsift.solvers.smo import MOST_ROWS, smo

WHOLE_BELOW = 1500  # rows that are solved as one block
COSTLY_WHOLE_BELOW, COSTLY = 6000, 150  # the same where a comparison takes this many multiplications
LEAST_BOUNDED = 1024  # rows at a bound that a block takes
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
        return self.backend.compare([self.form], points, points)[0]

    def times(self, rows: Points, objects: Points, coef: Array) -> Array:
        return self.backend.apply(Term([self.form], rows, objects, coef[None, :, None]))[:, 0]


def solve_svm(
    kernel: Kernel,
    points: Points,
    signs: Array,
    costs: Array,
    tol: float,
    start: Sequence[Array] | None = None,
) -> Svm:
    """`start` is a feasible (coef, residuals). Both classes must have rows of positive cost."""
    count = len(points)
    lower, upper = np.minimum(signs * costs, 0), np.maximum(signs * costs, 0)
    coef, residuals = (np.zeros(count), signs.astype(float)) if start is None else (a.copy() for a in start)
    most = int(np.clip(np.sqrt(kernel.memory / points.dtype.itemsize), 64, MOST_ROWS))
    whole = count <= min(most, COSTLY_WHOLE_BELOW if points.cost > COSTLY and start is None else WHOLE_BELOW)
    rows, block, goal = np.arange(count), kernel.block(points if whole else points[:0]), 0.9 * tol
    steps = 0
    for number in range(MOST_ROUNDS + 1):
        rises, falls = coef < upper, coef > lower
        top, bottom = np.where(rises, residuals, -np.inf).max(), np.where(falls, residuals, np.inf).min()
        free = rises & falls
        intercept = float(residuals[free].mean() if free.any() else (top + bottom) / 2)
        if not top - bottom >= tol or number == MOST_ROUNDS or steps >= MOST_STEPS:
            break
        if not whole:
            del block  # so that two never exist at once
            rows = _working_set(residuals - intercept, rises, falls, top - bottom, most)
            block, goal = kernel.block(points[rows]), max(0.7 * tol, 0.05 * (top - bottom))
        part = coef[rows]
        centred = (residuals[rows] - intercept).astype(block.dtype)
        taken = smo(block, centred, part, lower[rows], upper[rows], goal, 1000 * len(rows))
        if not taken:  # rounding hides what is left
            break
        steps += taken
        change, coef[rows] = part - coef[rows], part
        if whole:
            residuals -= np.einsum("ij,j->i", block, change.astype(block.dtype))
        else:
            residuals -= kernel.times(points, points[rows[change != 0]], change[change != 0])
    if not np.isfinite(residuals).all():
        raise ValueError("the kernel overflows on these rows: scale the features, or lower gamma or degree")
    return Svm(coef, intercept, residuals, float(top - bottom))


def _working_set(excess: Array, rises: Array, falls: Array, violation: float, most: int) -> Array:
    """The free rows, and on each side the rows at a bound that most want to leave it."""
    free = np.flatnonzero(rises & falls)
    if len(free) > 0.75 * most:
        order = np.argsort(excess[free])
        free = free[np.append(order[: most // 3], order[-(most // 3) :])]
    each = min(max(LEAST_BOUNDED, len(free)), most - len(free)) // 2
    chosen = [free]
    for side, wish in ((rises & ~falls, excess), (falls & ~rises, -excess)):
        rows = np.flatnonzero(side & (wish > -violation))
        chosen.append(rows if len(rows) <= each else rows[np.argpartition(-wish[rows], each)[:each]])
    return np.sort(np.concatenate(chosen))
