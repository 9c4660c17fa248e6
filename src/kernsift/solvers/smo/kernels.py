"""The solver's view of a kernel matrix, which is seldom held whole."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from kernsift.compute.arrays import Array, spans
from kernsift.compute.jit import compiled
from kernsift.solvers.smo.steps import MAX_BLOCK

MIN_BLOCK = 64  # rows, whatever the budget


class Kernel(ABC):
    """A symmetric matrix with a row for each training row. Row numbers may come in any order, and may repeat.

    Attributes
    ----------
    dtype : numpy.dtype
        The precision of its values.
    memory : float
        The bytes that blocks of it may take.
    cost : float
        Roughly the multiplications that one value takes.
    normalised : bool
        Whether it is positive definite with ones on its diagonal, so that no score moves further than the weight
        vector does.
    local : bool
        Whether most of its values vanish.
    thread_safe : bool
        Whether tasks may use it at the same time.
    keeps_scans : bool
        Whether its values cost so much that those of the scans are worth keeping.
    precise : Kernel or None
        The same matrix in float64, if this one's rounding errors can add up to more than the tolerance.
    """

    dtype: np.dtype[Any]
    memory: float
    cost: float = 1.0
    normalised: bool = False
    local: bool = False
    thread_safe: bool = True
    keeps_scans: bool = False
    precise: "Kernel | None" = None

    @abstractmethod
    def between(self, rows: Array, columns: Array) -> Array:
        """K[rows, columns], as a new array in C order."""

    def times(self, rows: Array, columns: Array, coef: Array) -> Array:
        """K[rows, columns] @ coef, in float64."""
        total = np.zeros(len(rows))
        side = self.max_block // 2
        for span in spans(len(rows), side):
            for part in spans(len(columns), side):
                total[span] += self.between(rows[span], columns[part]) @ coef[part]
        return total

    @property
    def max_block(self) -> int:
        """The side of the largest block, with room beside it for the values that replace some of its own."""
        return int(np.clip(np.sqrt(self.memory / 1.25 / self.dtype.itemsize), MIN_BLOCK, MAX_BLOCK))


class StoredKernel(Kernel):
    """A kernel matrix that is in memory, or mapped into it."""

    def __init__(self, matrix: Array, memory: float, normalised: bool = False) -> None:
        self.matrix = matrix
        self.dtype = matrix.dtype
        self.memory = memory
        self.normalised = normalised

    def between(self, rows: Array, columns: Array) -> Array:
        block = np.empty((len(rows), len(columns)), self.dtype)
        _gather(self.matrix, rows, columns.astype(np.uintp), block)
        return block

    def times(self, rows: Array, columns: Array, coef: Array) -> Array:
        total = np.zeros(self.matrix.shape[1])
        add_rows(self.matrix, columns, coef, total)
        return total[rows]


def product(kernel: Kernel, rows: Array, columns: Array, coef: Array) -> Array:
    """K[rows, columns] @ coef, without computing values for zero weights, or twice for a repeated row."""
    used = np.flatnonzero(coef)
    if not len(rows) or not len(used):
        return np.zeros(len(rows))
    distinct_rows, row_places = np.unique(rows, return_inverse=True)
    distinct_columns, column_places = np.unique(columns[used], return_inverse=True)
    return kernel.times(distinct_rows, distinct_columns, np.bincount(column_places, coef[used]))[row_places]


@compiled()
def _gather(matrix: Array, rows: Array, columns: Array, out: Array) -> None:
    """out = matrix[rows, columns]. The columns are unsigned, which spares a test for negative indices."""
    for i in range(len(rows)):
        source, target = matrix[rows[i]], out[i]
        for j in range(len(columns)):
            target[j] = source[columns[j]]


@compiled()
def add_rows(matrix: Array, rows: Array, coef: Array, total: Array) -> None:
    """total += coef @ matrix[rows], summed in float64."""
    for i in range(len(rows)):
        amount, row = coef[i], matrix[rows[i]]
        for j in range(len(total)):
            total[j] += amount * row[j]
