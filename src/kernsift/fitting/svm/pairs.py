"""Several classes, one against one.

Small classes are taken in batches. All the pairs between two batches share one block of the kernel matrix and one
compiled loop, so that a thousand classes do not cost half a million calls.
"""

from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement, product

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.compute.progress import meter
from kernsift.fitting.svm.machine import Machine, Solutions
from kernsift.fitting.svm.settings import SvmSettings
from kernsift.model.pairwise import pair_number
from kernsift.objectives.svm_duals import c_classification
from kernsift.parallel import Tasks
from kernsift.solvers.smo.decomposition import SMALL_BLOCK, require_finite
from kernsift.solvers.smo.kernels import Kernel
from kernsift.solvers.smo.solver import Solution, solve
from kernsift.solvers.smo.steps import smo_pairs

STEPS_PER_ROW = 50  # in the compiled loop; a pair that needs more goes on to the whole solver, with its Newton steps


@dataclass(frozen=True)
class _Job:
    kernel: Kernel
    settings: SvmSettings
    members: list[Array]  # the rows of each class
    weights: Array
    start: Array | None


def train_pairs(
    kernel: Kernel,
    settings: SvmSettings,
    rows: Array,
    codes: Array,
    n_classes: int,
    weights: Array,
    start: Array | None,
) -> Machine:
    """An SVM for each pair of classes. `codes`, `weights` and `start` have a row for each row of the kernel."""
    sizes = np.bincount(codes[rows], minlength=n_classes)
    members = np.split(rows[np.argsort(codes[rows], kind="stable")], np.cumsum(sizes)[:-1])
    batches = _batches(sizes, min(SMALL_BLOCK, kernel.max_block) // 2)
    items = [(a, b) for a, b in combinations_with_replacement(batches, 2) if a != b or len(a) > 1]

    tasks = Tasks(work=len(rows) ** 2 * kernel.cost * 4)
    largest = max(np.sort(sizes)[-2:].sum(), SMALL_BLOCK)
    affordable = max(1, int((kernel.max_block / largest) ** 2)) if kernel.thread_safe else 1
    tasks.most = min(tasks.most or affordable, affordable)
    job = tasks.share(_Job(kernel, settings, members, weights, start))
    found: list[Solutions] = []
    with meter("pairs of classes") as report:
        for done, solutions in enumerate(tasks.map(_solve_batches, items, job), 1):
            found += solutions
            report(done / len(items))
    return Machine.collect(found, codes, n_classes)


def _batches(sizes: Array, max_rows: int) -> list[range]:
    """Runs of classes with at most `max_rows` rows, or of one class."""
    batches, first = [], 0
    for last in range(1, len(sizes) + 1):
        if last == len(sizes) or sizes[first : last + 1].sum() > max_rows:
            batches.append(range(first, last))
            first = last
    return batches


def _solve_batches(job: _Job, batches: tuple[range, range]) -> list[Solutions]:
    left, right = batches
    pairs = np.array(list(combinations(left, 2) if left == right else product(left, right)))
    n_rows = sum(len(job.members[k]) for k in {*left, *right})
    found = []
    if job.settings.problem is c_classification and 0 < n_rows <= min(SMALL_BLOCK, job.kernel.max_block):
        solutions, pairs = _solve_together(job, pairs)
        found = [solutions] if len(solutions.outputs) else []
    return found + [_solve_pair(job, first, second) for first, second in pairs]


def _solve_together(job: _Job, pairs: Array) -> tuple[Solutions, Array]:
    """The solutions that the compiled loop finds, and the pairs that it leaves unsolved."""
    classes, places = np.unique(pairs, return_inverse=True)
    places = places.reshape(pairs.shape)
    rows = np.concatenate([job.members[k] for k in classes])
    edges = np.cumsum([0] + [len(job.members[k]) for k in classes])

    # The variables: for each pair in turn, the rows of its first class and then those of its second.
    lengths = np.diff(edges)[places].ravel()
    offsets = np.cumsum(lengths) - lengths
    variable_rows = rows[np.repeat(edges[places.ravel()] - offsets, lengths) + np.arange(lengths.sum())]
    columns = np.repeat(np.column_stack([pairs[:, 1] - 1, pairs[:, 0]]).ravel().astype(np.int16), lengths)
    coef = np.zeros(len(columns)) if job.start is None else job.start[variable_rows, columns]

    block = (job.kernel.precise or job.kernel).between(rows, rows)
    require_finite(block.diagonal().max())
    pair_sizes = lengths[::2] + lengths[1::2]
    max_steps = min(STEPS_PER_ROW * int(pair_sizes.max()), job.settings.max_iter or np.iinfo(np.int64).max)
    costs, results = job.settings.parameters["C"] * job.weights[rows], np.empty((len(pairs), 3))
    smo_pairs(block, edges, places, costs, job.settings.tol, max_steps, coef, results)

    solved = results[:, 1] < job.settings.tol
    kept = np.repeat(solved, pair_sizes) & (coef != 0)
    outputs = pair_number(pairs[solved, 0], pairs[solved, 1], len(job.members))
    return Solutions(variable_rows[kept], columns[kept], coef[kept], outputs, *results[solved].T), pairs[~solved]


def _solve_pair(job: _Job, first: int, second: int) -> Solutions:
    sizes = [len(job.members[first]), len(job.members[second])]
    if min(sizes) == 0:  # a fold may lack a class
        solution = Solution(np.zeros(0, np.intp), np.zeros(0), float(np.sign(sizes[0] - sizes[1])), 0.0, 0)
    else:
        rows = np.concatenate([job.members[first], job.members[second]])
        dual = job.settings.dual(rows, np.repeat([1.0, -1.0], sizes), job.weights[rows])
        if job.start is not None:
            dual = dual.starting_from(job.start[rows, np.repeat([second - 1, first], sizes)])
        solution = solve(job.kernel, dual, job.settings.tol, job.settings.max_iter)
    return Solutions.of_one(solution, pair_number(first, second, len(job.members)), second, first)
