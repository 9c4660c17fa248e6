"""The solver's view of a kernel matrix, which is seldom held whole."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from kernsift.compute.arrays import Array, spans
from kernsift.compute.jit import compiled
from kernsift.solvers.smo.steps import MAX_BLOCK

MIN_BLOCK = 64  # rows, whatever the budget
COSTLY = 150  # multiplications for a value; above this, copying an old value beats computing it again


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
    precise : Kernel or None
        The same matrix in float64, if this one's rounding errors can add up to more than the tolerance.
    """

    dtype: np.dtype[Any]
    memory: float
    cost: float = 1.0
    normalised: bool = False
    local: bool = False
    thread_safe: bool = True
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
        """The side of the largest block. There must be room for the next block, or a Newton step, beside it."""
        return int(np.clip(np.sqrt(self.memory / 2 / self.dtype.itemsize), MIN_BLOCK, MAX_BLOCK))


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
        _add_rows(self.matrix, columns, coef, total)
        return total[rows]


class BlockCache:
    """Makes square blocks of a kernel. Where values are costly, those in the last block are not computed again."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.rows = np.zeros(0, np.intp)
        self.values = np.zeros((0, 0), kernel.dtype)

    def order(self, rows: Array) -> Array:
        """The order in which `block` must be given these rows: those that are in the last block come first."""
        return np.argsort(~np.isin(rows, self.rows), kind="stable")

    def block(self, rows: Array) -> Array:
        """K[rows, rows]"""
        if self.kernel.cost <= COSTLY:
            return self.kernel.between(rows, rows)
        known = np.count_nonzero(np.isin(rows, self.rows))
        old, new = rows[:known], rows[known:]
        by_row = np.argsort(self.rows)
        places = by_row[np.searchsorted(self.rows, old, sorter=by_row)]
        block = np.empty((len(rows), len(rows)), self.kernel.dtype)
        _gather(self.values, places, places.astype(np.uintp), block)
        self.rows, self.values = rows, block
        if len(new):
            block[known:, known:] = self.kernel.between(new, new)
        if len(new) and known:
            block[known:, :known] = self.kernel.between(new, old)
            _mirror(block, known)
        return block


@compiled()
def _gather(matrix: Array, rows: Array, columns: Array, out: Array) -> None:
    """Fill the top left corner of `out`. The columns are unsigned, which spares a test for negative indices."""
    for i in range(len(rows)):
        source, target = matrix[rows[i]], out[i]
        for j in range(len(columns)):
            target[j] = source[columns[j]]


@compiled()
def _mirror(block: Array, edge: int) -> None:
    """Copy block[edge:, :edge] across the diagonal, in strips that stay in the processor's cache."""
    for first in range(edge, len(block), 64):
        for i in range(edge):
            for j in range(first, min(first + 64, len(block))):
                block[i, j] = block[j, i]


@compiled()
def _add_rows(matrix: Array, rows: Array, coef: Array, total: Array) -> None:
    for i in range(len(rows)):
        amount, row = coef[i], matrix[rows[i]]
        for j in range(len(total)):
            total[j] += amount * row[j]
