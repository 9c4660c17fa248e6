"""The exact SVM on more rows than memory holds: solve on a pool of rows, scan the others for violators of
the margin, admit them, and repeat until a scan finds none.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.compute.forms import Kind
from kernsift.compute.points import Points
from kernsift.solvers.svm import Kernel, Svm, solve_svm

DIRECT_BELOW = 5000  # rows that are solved without scanning
FIRST_POOL = 2048
RUN = 64  # neighbouring rows are scanned together, which keeps the reads of a file long
NEAR = 0.07  # rows this close outside the margin stay in the pool
WATCH = 0.6  # and these get a second look before the first full scan, which then seldom needs repeating
ROUGH = 0.4  # the tolerance until then
MOST_SCANS = 200


class Rows(NamedTuple):
    """The way to the data. Row numbers are always ascending."""

    fetch: Callable[[Array], Points]
    scores: Callable[[Array, Points, Array], Array]  # (rows, objects, coef) -> K[rows, objects] @ coef
    capacity: int  # rows that fit in memory


class Support(NamedTuple):
    rows: Array
    coef: Array
    intercept: float
    violation: float


def solve_exact(kernel: Kernel, data: Rows, signs: Array, costs: Array, tol: float) -> Support:
    count = len(signs)
    if count <= min(DIRECT_BELOW, data.capacity):
        pool = np.arange(count)
        return _support(pool, solve_svm(kernel, data.fetch(pool), signs, costs, tol))
    runs = np.random.default_rng(0).permutation(-(-count // RUN))
    order = (runs[:, None] * RUN + np.arange(RUN)).ravel()
    order = order[order < count]
    seen = min(FIRST_POOL, data.capacity // 2)
    pool = np.unique(np.concatenate([order[signs[order] == sign][: seen // 2 + 1] for sign in (-1, 1)]))
    points = data.fetch(pool)
    svm = solve_svm(kernel, points, signs[pool], costs[pool], max(tol, ROUGH))
    # Each row's margin minus one when it was last scanned, and how far it may have moved since.
    slack, drift = np.full(count, -np.inf), np.zeros(count)
    seen, final = 0, False
    for _ in range(MOST_SCANS):
        slack[pool], drift[pool] = signs[pool] * (svm.intercept - svm.residuals), 0
        swept = seen >= count
        due = slack < (drift if final else WATCH)
        if not swept:  # the first sweep doubles the rows seen each time, so that early scans are cheap
            fresh = order[seen : 2 * seen + FIRST_POOL]
            due[:], seen = False, seen + len(fresh)
            due[fresh] = True
        due[pool] = False
        scanned, support = np.flatnonzero(due), svm.coef != 0
        residuals = signs[scanned] - data.scores(scanned, points[support], svm.coef[support])
        slack[scanned], drift[scanned] = signs[scanned] * (svm.intercept - residuals), 0
        violation = _violation(svm, signs[pool], costs[pool], signs[scanned], residuals)
        if final and violation <= max(tol, svm.violation):
            return _support(pool, svm._replace(violation=violation))

        stays = support | (slack[pool] < 2 * NEAR) if support.any() else ~support
        enters = np.flatnonzero(slack[scanned] < NEAR)
        if stays.sum() + len(enters) > data.capacity:
            stays, room = support, data.capacity - int(support.sum())
            if room < data.capacity / 20:
                raise MemoryError(
                    f"the support vectors alone (over {support.sum():,}) fill the memory budget: "
                    "raise memory_mb, or use MeanRuleSVC or StreamingRelevanceClassifier"
                )
            enters = np.sort(enters[np.argsort(slack[scanned[enters]], kind="stable")[:room]])
        pool = np.append(pool[stays], scanned[enters])
        points = Points.join([points[stays], data.fetch(scanned[enters])])
        start = (np.append(svm.coef[stays], np.zeros(len(enters))), np.append(svm.residuals[stays], residuals[enters]))
        final, before = swept, svm.intercept
        svm = solve_svm(kernel, points, signs[pool], costs[pool], tol if final else max(tol, ROUGH), start)
        # With K(x, x) = 1, no score moves further than the weight vector did, so most rows need no new scan.
        moved = np.sqrt(abs(((svm.coef - start[0]) * (start[1] - svm.residuals)).sum()))
        drift += moved + abs(svm.intercept - before) if kernel.form.kind == Kind.RBF else np.inf
    return _support(pool, svm._replace(violation=violation))


def _violation(svm: Svm, signs: Array, costs: Array, other_signs: Array, other_residuals: Array) -> float:
    """LIBSVM's measure, over the pool and other rows whose coefficients are zero."""
    rising = np.append(svm.residuals[svm.coef < np.maximum(signs * costs, 0)], other_residuals[other_signs > 0])
    falling = np.append(svm.residuals[svm.coef > np.minimum(signs * costs, 0)], other_residuals[other_signs < 0])
    return float(rising.max() - falling.min())


def _support(pool: Array, svm: Svm) -> Support:
    kept = np.flatnonzero(svm.coef)
    kept = kept[np.argsort(pool[kept])]
    return Support(pool[kept], svm.coef[kept], svm.intercept, svm.violation)
