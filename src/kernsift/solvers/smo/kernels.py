"""The solver's view of a kernel matrix, which is seldom held whole."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from kernsift.compute.arrays import Array, spans
from kernsift.compute.jit import compiled
from kernsift.solvers.smo.steps import MAX_BLOCK

MIN_BLOCK = 64  # rows, whatever the budget
COPY_COST = 25  # multiplications that take as long as keeping a value in the block, in place of computing it again
HEADROOM = 1.12  # a block that must be resized leaves this much room to grow
FULLNESS = 0.75  # a block that is emptier than this is made smaller, since every step visits the spare slots too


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
        _add_rows(self.matrix, columns, coef, total)
        return total[rows]


class BlockCache:
    """A square block of a kernel that is kept from round to round, so that only the newcomers' values are computed.

    Each variable of the working set has a slot: a row and a column of the block. Spare slots hold stale values.
    """

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.numbers = np.zeros(0, np.intp)  # of the variable in each slot, or -1
        self.rows = np.zeros(0, np.intp)
        self.block = np.zeros((0, 0), kernel.dtype)

    def load(self, numbers: Array, rows: Array) -> Array:
        """Make the block hold the variables with these numbers and kernel rows, and return their slots."""
        count, size = len(numbers), len(self.block)
        self.numbers[~np.isin(self.numbers, numbers)] = -1
        kept = np.flatnonzero(self.numbers >= 0)
        worth_keeping = len(kept) * self.kernel.cost > count * COPY_COST
        if worth_keeping and not FULLNESS * size <= count <= size:
            new_size = max(count, min(int(HEADROOM * count), self.kernel.max_block))
            worth_keeping = size**2 + new_size**2 <= self.kernel.max_block**2  # both exist for a moment
            if worth_keeping:
                self._resize(kept, new_size)
        if not worth_keeping:
            self.block = np.zeros((0, 0), self.kernel.dtype)  # let go of the old one first
            self.numbers, self.rows = numbers.copy(), rows.copy()
            self.block = self.kernel.between(self.rows, self.rows)
            return np.arange(count)
        is_new = ~np.isin(numbers, self.numbers)
        self._admit(numbers[is_new], rows[is_new])
        by_number = np.argsort(self.numbers)
        return by_number[np.searchsorted(self.numbers, numbers, sorter=by_number)]

    def _admit(self, numbers: Array, rows: Array) -> None:
        """Put newcomers in spare slots. They come in strips, each compared with itself and all that came before."""
        spare = np.flatnonzero(self.numbers < 0)[: len(numbers)]
        for span in spans(len(numbers), self.kernel.max_block // 8):
            self.numbers[spare[span]], self.rows[spare[span]] = numbers[span], rows[span]
            used = np.flatnonzero(self.numbers >= 0)
            _scatter(self.kernel.between(rows[span], self.rows[used]), spare[span], used, self.block)

    def _resize(self, kept: Array, size: int) -> None:
        block = np.zeros((size, size), self.kernel.dtype)
        _gather(self.block, kept, kept.astype(np.uintp), block)
        spare = np.full(size - len(kept), -1)
        self.block = block
        self.numbers = np.append(self.numbers[kept], spare)
        self.rows = np.append(self.rows[kept], spare)


@compiled()
def _gather(matrix: Array, rows: Array, columns: Array, out: Array) -> None:
    """Fill the top left corner of `out`. The columns are unsigned, which spares a test for negative indices."""
    for i in range(len(rows)):
        source, target = matrix[rows[i]], out[i]
        for j in range(len(columns)):
            target[j] = source[columns[j]]


@compiled()
def _scatter(strip: Array, rows: Array, columns: Array, block: Array) -> None:
    """Write block[rows, columns] and its mirror image, the latter in bands that stay in the processor's cache."""
    for i in range(len(rows)):
        source, target = strip[i], block[rows[i]]
        for j in range(len(columns)):
            target[np.uintp(columns[j])] = source[j]
    for first in range(0, len(rows), 64):
        for j in range(len(columns)):
            target = block[columns[j]]
            for i in range(first, min(first + 64, len(rows))):
                target[np.uintp(rows[i])] = strip[i, j]


@compiled()
def _add_rows(matrix: Array, rows: Array, coef: Array, total: Array) -> None:
    for i in range(len(rows)):
        amount, row = coef[i], matrix[rows[i]]
        for j in range(len(total)):
            total[j] += amount * row[j]
