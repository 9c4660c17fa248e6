"""One member of Kurbakov's mean decision rule: an SVM on a smart or a plain random sample."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kernsift.compute.arrays import Array, spans
from kernsift.compute.points import Points
from kernsift.solvers.exact import Support
from kernsift.solvers.svm import Kernel, solve_svm

MOST_SWEEPS = 3  # of the data, after which a pool that is still not full will not be
SAMPLING_TOL = 0.01  # a subsample's SVM only has to tell its support vectors


class Problem(NamedTuple):
    """Two classes. `fetch` keeps the order of the row numbers that it is given."""

    signs: Array
    costs: Callable[[Array], Array]
    fetch: Callable[[Array], Points]


class Member(NamedTuple):
    support: Support
    sampling_seconds: float
    training_seconds: float


def train_member(
    kernel: Kernel, problem: Problem, size: int, subsample_size: int | None, tol: float, random: np.random.Generator
) -> Member:
    """With no `subsample_size`, the sample is plain. Data that fits one sample is used whole."""
    began = time.perf_counter()
    if size >= len(problem.signs):
        rows = np.arange(len(problem.signs))
        points = problem.fetch(rows)
    elif subsample_size is None:
        rows = _draw(problem.signs, size, random)
        points = problem.fetch(rows)
    else:
        rows, points = _smart_sample(kernel, problem, size, min(subsample_size, size), random)
    sampled = time.perf_counter()
    svm = solve_svm(kernel, points, problem.signs[rows], problem.costs(rows), tol)
    kept = svm.coef != 0
    support = Support(rows[kept], svm.coef[kept], svm.intercept, svm.violation)
    return Member(support, sampled - began, time.perf_counter() - sampled)


def _smart_sample(
    kernel: Kernel, problem: Problem, size: int, subsample_size: int, random: np.random.Generator
) -> tuple[Array, Points]:
    """Pool the support vectors of small random subsamples until there are `size` distinct ones."""
    pooled: dict[int, None] = {}
    parts: list[Points] = []
    drawn = 0
    while len(pooled) < size and drawn < MOST_SWEEPS * len(problem.signs):
        # Rows are read for several subsamples at once: as many as the yield so far says are needed.
        needed = (size - len(pooled)) * (drawn + 1) / (len(pooled) + 1) / subsample_size
        batch = int(np.clip(needed, 1, max(1, size // (2 * subsample_size))))
        rows = np.concatenate([_draw(problem.signs, subsample_size, random) for _ in range(batch)])
        points, signs, costs = problem.fetch(rows), problem.signs[rows], problem.costs(rows)
        drawn += len(rows)
        taken = []
        for span in spans(len(rows), subsample_size):
            svm = solve_svm(kernel, points[span], signs[span], costs[span], SAMPLING_TOL)
            support = span.start + random.permutation(np.flatnonzero(svm.coef))
            for position, row in zip(support.tolist(), rows[support].tolist(), strict=True):
                if row not in pooled and len(pooled) < size:
                    pooled[row] = None
                    taken.append(position)
        parts.append(points[np.array(taken, np.intp)])
    return np.array(list(pooled)), Points.join(parts)


def _draw(signs: Array, size: int, random: np.random.Generator) -> Array:
    """Distinct random rows, among them at least one of each class."""
    rows = random.choice(len(signs), size, replace=False, shuffle=False)
    if np.ptp(signs[rows]) == 0:
        guesses = random.integers(len(signs), size=8 * size)
        others = guesses[signs[guesses] != signs[rows[0]]]
        if not len(others):
            others = np.flatnonzero(signs != signs[rows[0]])
        rows[random.integers(size)] = random.choice(others)
    return np.sort(rows)
