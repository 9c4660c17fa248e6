"""A trained SVM, in LIBSVM's layout."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from kernsift.compute.arrays import Array, spans
from kernsift.compute.forms import Kind
from kernsift.fitting.svm.kernels import TrainingKernel, VectorKernel
from kernsift.model.expansion import Expansion, Part
from kernsift.model.pairwise import pair_scores
from kernsift.solvers.smo.kernels import Kernel, product
from kernsift.solvers.smo.solver import Solution

MAX_WEIGHT_VECTORS = 256  # outputs; with more, a linear model is smaller as its support vectors


class Solutions(NamedTuple):
    """What a task found: first an entry for each of its non-zero weights, and then one for each of its outputs."""

    rows: Array
    columns: Array  # of `Machine.coef`
    coef: Array
    outputs: Array
    intercepts: Array
    violations: Array
    steps: Array

    @classmethod
    def of_one(cls, solution: Solution, output: int, negative: int | None = None, positive: int = 0) -> Self:
        """One solution. For a pair of classes, say which they are."""
        columns = np.full(len(solution.rows), output)
        if negative is not None:
            columns = np.where(solution.coef > 0, negative - 1, positive)
        by_output = [output], [solution.intercept], [solution.violation], [solution.steps]
        return cls(solution.rows, columns, solution.coef, *map(np.array, by_output))


@dataclass(frozen=True)
class Machine:
    """The support vectors and weights of all the outputs.

    Attributes
    ----------
    rows : ndarray of shape (n_support,)
        Their numbers in the training data. A classifier's are sorted by class.
    coef : ndarray of shape (n_support, n_columns)
        A column for each output; or with `class_sizes`, one for each of the other classes, as in `Part`.
    intercept, steps : ndarray of shape (n_outputs,)
    violation : float
        The worst violation of the optimality conditions.
    class_sizes : ndarray of shape (n_classes,) or None
        How many of the rows each class has, if there is an output for each of several pairs of classes.
    """

    rows: Array
    coef: Array
    intercept: Array
    steps: Array
    violation: float
    class_sizes: Array | None = None

    @classmethod
    def collect(cls, found: Sequence[Solutions], codes: Array | None, n_paired: int | None = None) -> Self:
        """Join the tasks' solutions. Several solutions of one output are averaged.

        `codes` has the class of each training row. `n_paired` is the number of classes, if they were set in pairs.
        """
        outputs = np.concatenate([each.outputs for each in found])
        counts = np.bincount(outputs)
        rows = np.unique(np.concatenate([np.unique(each.rows) for each in found]))
        coef = np.zeros((len(rows), len(counts) if n_paired is None else n_paired - 1))
        for each in found:
            coef[np.searchsorted(rows, each.rows), each.columns] += each.coef / counts[each.outputs[0]]
        class_sizes = None
        if codes is not None:
            order = np.argsort(codes[rows], kind="stable")
            rows, coef = rows[order], coef[order]
            class_sizes = None if n_paired is None else np.bincount(codes[rows], minlength=n_paired)
        intercept = np.bincount(outputs, np.concatenate([each.intercepts for each in found])) / counts
        steps = np.bincount(outputs, np.concatenate([each.steps for each in found])).astype(np.int64)
        violation = max(each.violations.max() for each in found)
        return cls(rows, coef, intercept, steps, float(violation), class_sizes)

    def scores(self, kernel: Kernel, rows: Array) -> Array:
        """The outputs for some rows of the kernel that it was trained on."""
        if self.class_sizes is None:
            return (
                np.column_stack([product(kernel, rows, self.rows, column) for column in self.coef.T]) + self.intercept
            )
        pieces = spans(len(rows), max(1, kernel.max_block**2 // 4 // max(len(self.rows), len(self.intercept))))
        sums = [pair_scores(kernel.between(rows[span], self.rows), self.coef, self.class_sizes) for span in pieces]
        return np.concatenate(sums) + self.intercept

    def part(self, kernel: TrainingKernel, tol: float) -> Part:
        """The support vectors with their weights."""
        return Part(kernel.comparer, kernel.stored(self.rows), self.rows, self.coef[None], tol, self.class_sizes)

    def expansion(self, kernel: TrainingKernel, part: Part) -> Expansion:
        """What a model holds. With a linear kernel, that is one weight vector for each output."""
        n_outputs = len(self.intercept)
        if isinstance(kernel, VectorKernel) and kernel.form.kind == Kind.LINEAR and n_outputs <= MAX_WEIGHT_VECTORS:
            part = Part(part.comparer, part.weight_vectors(), np.full(n_outputs, -1), np.eye(n_outputs)[None])
        return Expansion([part] if len(part.numbers) else [], self.intercept, [kernel.name])
