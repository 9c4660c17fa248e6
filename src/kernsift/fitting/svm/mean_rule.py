"""Kurbakov's mean decision rule: the average of SVMs on a few smart or plain random samples of the rows."""

import time
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kernsift.compute.arrays import Array, spans
from kernsift.compute.points import Points
from kernsift.fitting.svm.kernels import VectorKernel
from kernsift.fitting.svm.machine import Machine, Solutions
from kernsift.fitting.svm.settings import SvmSettings
from kernsift.fitting.svm.training import train_exact
from kernsift.fitting.training import Training
from kernsift.model.heads import Vote
from kernsift.parallel import Tasks
from kernsift.solvers.smo.solver import solve

MAX_SWEEPS = 3  # of the data, after which a pool that is still not full will not be
SAMPLING_TOL = 0.01  # a subsample's SVM only has to tell its support vectors


@dataclass(frozen=True)
class Sampling:
    """How the samples are drawn. Without a `subsample_size` they are plain. None is begun after the `deadline`."""

    n_samples: int
    size: int
    subsample_size: int | None
    seed: int
    deadline: float


class MeanRule(NamedTuple):
    machine: Machine
    n_samples: int
    sampling_seconds: float
    training_seconds: float


@dataclass(frozen=True)
class _Job:
    kernel: VectorKernel
    settings: SvmSettings
    sampling: Sampling
    sides: list[tuple[int, int | None]]
    pairwise: bool
    codes: Array
    weights: Array  # zero for a row that takes no part


def train_mean_rule(
    kernel: VectorKernel, data: Training, settings: SvmSettings, sampling: Sampling, head: Vote, rows: Array | None
) -> MeanRule:
    """Average SVMs for each output of the head, on these rows or on all."""
    weights = settings.weights(data)
    if rows is not None:
        weights = np.where(np.isin(np.arange(len(data)), rows), weights, 0.0)
    sizes = np.bincount(data.targets if weights.all() else data.targets[weights > 0], minlength=len(head.classes))
    sides = head.sides()
    # A problem that fits in one sample has one exact answer, so it is solved once.
    sampled = [(sizes.sum() if j is None else sizes[i] + sizes[j]) > sampling.size for i, j in sides]
    if head.pairwise and not any(sampled):
        began = time.perf_counter()
        machine = train_exact(kernel.holding_all(), data, settings, np.flatnonzero(weights))
        return MeanRule(machine, 1, 0.0, time.perf_counter() - began)

    items = [
        (n, output) for n in range(sampling.n_samples) for output in range(len(sides)) if n == 0 or sampled[output]
    ]
    size = min(sampling.size, len(data))
    if len(items) * size > 2 * len(data):
        kernel = kernel.holding_all()
    tasks = Tasks(work=len(items) * size**2 * kernel.point_bytes)
    job = tasks.share(_Job(kernel, settings, sampling, sides, head.pairwise, data.targets, weights))
    members = [member for member in tasks.map(_train_member, items, job, label="samples") if member is not None]
    found, sampling_seconds, training_seconds = zip(*members, strict=True)
    machine = Machine.collect(found, data.targets, len(head.classes) if head.pairwise else None)
    n_samples = np.bincount([solutions.outputs[0] for solutions in found]).max()
    return MeanRule(machine, int(n_samples), sum(sampling_seconds), sum(training_seconds))


class _TwoClasses:
    """The rows of one output's two sides."""

    def __init__(self, job: _Job, positive: int, negative: int | None) -> None:
        self.job, self.positive = job, positive
        inside = job.weights > 0
        if negative is not None:
            inside &= (job.codes == positive) | (job.codes == negative)
        self.members = None if inside.all() else np.flatnonzero(inside)  # None spares an array as long as the data
        self.count = int(np.count_nonzero(inside))

    def rows(self, positions: Array) -> Array:
        return positions if self.members is None else self.members[positions]

    def signs(self, rows: Array) -> Array:
        return np.where(self.job.codes[rows] == self.positive, 1.0, -1.0)

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        """Distinct random rows, among them at least one of each side."""
        rows = self.rows(rng.choice(self.count, size, replace=False, shuffle=False))
        signs = self.signs(rows)
        if (signs == signs[0]).all():
            others = self.rows(rng.integers(self.count, size=8 * size))
            if (self.signs(others) == signs[0]).all():
                others = self.rows(np.arange(self.count))
            others = others[self.signs(others) != signs[0]]
            if len(others):
                rows[rng.integers(size)] = rng.choice(others)
        return np.sort(rows)


def _train_member(job: _Job, item: tuple[int, int]) -> tuple[Solutions, float, float] | None:
    """One SVM, with the seconds spent on sampling and on training; or None if the time is up."""
    number, output = item
    if number > 0 and time.time() > job.sampling.deadline:
        return None
    began = time.perf_counter()
    positive, negative = job.sides[output]
    problem, size = _TwoClasses(job, positive, negative), job.sampling.size
    rng = np.random.default_rng([job.sampling.seed, number, output])
    if size < problem.count and job.sampling.subsample_size is not None:
        rows, points = _smart_sample(problem, size, min(job.sampling.subsample_size, size), rng)
    else:
        rows = problem.draw(min(size, problem.count), rng)
        points = job.kernel.points(rows)
    sampled = time.perf_counter()
    dual = job.settings.dual(rows, problem.signs(rows), job.weights[rows])
    solution = solve(job.kernel.holding(rows, points), dual, job.settings.tol)
    solutions = Solutions.of_one(solution, output, negative if job.pairwise else None, positive)
    return solutions, sampled - began, time.perf_counter() - sampled


def _smart_sample(
    problem: _TwoClasses, size: int, subsample_size: int, rng: np.random.Generator
) -> tuple[Array, Points]:
    """Pool the support vectors of small random subsamples until there are `size` distinct ones."""
    job = problem.job
    pool, parts, drawn = np.zeros(0, np.intp), [], 0
    while len(pool) < size and drawn < MAX_SWEEPS * problem.count:
        # Rows are read for several subsamples at once: as many as the yield so far says are needed.
        needed = (size - len(pool)) * (drawn + 1) / (len(pool) + 1) / subsample_size
        n_subsamples = int(np.clip(needed, 1, max(1, size // (2 * subsample_size))))
        rows = np.concatenate([problem.draw(subsample_size, rng) for _ in range(n_subsamples)])
        drawn += len(rows)
        kernel = replace(job.kernel, exact=True).holding(rows, job.kernel.points(rows))
        found = []
        for span in spans(len(rows), subsample_size):
            dual = job.settings.dual(rows[span], problem.signs(rows[span]), job.weights[rows[span]])
            found.append(solve(kernel, dual, SAMPLING_TOL).rows)
        new = rng.permutation(np.setdiff1d(np.concatenate(found), pool))[: size - len(pool)]
        pool = np.append(pool, new)
        parts.append(kernel.points(new))
    return pool, Points.join(parts)
