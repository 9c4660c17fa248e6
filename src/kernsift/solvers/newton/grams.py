"""Gram matrices of the active columns. Few columns and rows change between Newton steps, so they are updated.

Only the lower triangle of each matrix is kept up to date.
"""

import numpy as np

from kernsift.compute.arrays import Array, spans
from kernsift.compute.backend import Backend
from kernsift.compute.jit import compiled
from kernsift.solvers.newton.design import WorkingSet, compact

REBUILD_ABOVE = 0.3  # the share of new columns at which an update costs as much as a symmetric product


class ColumnGrams:
    """X_A' diag(w) X_A for the active columns A, under each of several row weights w.

    Attributes
    ----------
    keys : ndarray
        The working set's keys of the active columns, in the order of the matrices.
    """

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.keys = np.zeros(0, np.intp)
        self._columns = np.zeros((0, 0))
        self._grams = np.zeros((0, 0, 0))
        self._row_weights = np.zeros((0, 0))

    @property
    def columns(self) -> Array:
        """The active columns, a row for each."""
        return self._columns[: len(self.keys)]

    def update(self, working_set: WorkingSet, active: Array, row_weights: Array) -> Array:
        """Follow the `active` positions and the weights. Return the position of each column of the matrices."""
        keys = working_set.keys
        positions = np.full(working_set.design.n_columns + 1, -1)
        positions[keys[active]] = active
        stays = positions[self.keys] >= 0
        if self._is_stale(len(active), int(stays.sum()), row_weights):
            self._rebuild(working_set.matrix, active, row_weights)
            self.keys = keys[active]
            return active
        if not stays.all():
            self._drop(stays)
        self._reweight(row_weights)
        if len(self.keys) < len(active):
            is_new = np.zeros(len(keys), bool)
            is_new[active] = True
            is_new[positions[self.keys]] = False
            self._append(working_set.matrix[is_new], keys[is_new])
        return positions[self.keys]

    def combination(self, factors: Array) -> Array:
        """Return the sum of the matrices, each times its factor."""
        total = np.zeros((len(self.keys), len(self.keys)))
        for gram, factor in zip(self._grams, factors, strict=True):
            _add_lower(total, gram, factor, len(total))
        return total

    def _is_stale(self, n_active: int, n_staying: int, row_weights: Array) -> bool:
        if n_active > len(self._columns) or n_active - n_staying > REBUILD_ABOVE * n_active:
            return True
        return np.count_nonzero(row_weights != self._row_weights) > row_weights.shape[1] / 2

    def _rebuild(self, matrix: Array, active: Array, row_weights: Array) -> None:
        size = len(active)
        if size > len(self._columns):
            capacity = size + size // 2 + 32  # room to grow
            self._columns = np.empty((capacity, matrix.shape[1]))
            self._grams = np.zeros((len(row_weights), capacity, capacity))
        columns = self._columns[:size]
        np.take(matrix, active, axis=0, out=columns, mode="clip")
        self._row_weights = row_weights
        for gram, weights in zip(self._grams, row_weights, strict=True):
            rows = slice(None) if weights.all() else weights > 0
            gram[:size, :size] = self.backend.gram(columns[:, rows], weights[rows])

    def _drop(self, stays: Array) -> None:
        order = compact(self._columns, stays)
        self.keys = self.keys[order]
        for gram in self._grams:
            _reorder_lower(gram, order)

    def _reweight(self, row_weights: Array) -> None:
        for gram, new, old in zip(self._grams, row_weights, self._row_weights, strict=True):
            (rows,) = (new != old).nonzero()
            if len(rows):
                part = self.columns.take(rows, axis=1)
                _add_lower(gram, self.backend.product(part * (new[rows] - old[rows]), part), 1.0, len(part))
        self._row_weights = row_weights

    def _append(self, columns: Array, keys: Array) -> None:
        old_size = len(self.keys)
        self.keys = np.append(self.keys, keys)
        size = len(self.keys)
        self._columns[old_size:size] = columns
        weighted = np.concatenate([columns * weights for weights in self._row_weights])
        products = self.backend.product(weighted, self.columns)
        self._grams[:, old_size:size, :size] = products.reshape(len(self._grams), len(keys), size)


class RowGram:
    """X diag(w) X' for the working set's columns X and weights w on them, which are zero for inactive columns."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._indices: Array | None = None
        self._column_weights = np.zeros(0)
        self._gram = np.zeros((0, 0))

    def update(self, working_set: WorkingSet, column_weights: Array) -> Array:
        """Return a copy of the matrix for these weights."""
        matrix = working_set.matrix
        change = column_weights
        if self._indices is not None and np.array_equal(self._indices, working_set.indices):
            change = column_weights - self._column_weights
        if np.count_nonzero(change) > np.count_nonzero(column_weights) / 2:
            self._gram = row_gram(matrix, column_weights, self.backend)
        else:
            self._gram += row_gram(matrix, change, self.backend)
            self._gram -= row_gram(matrix, -change, self.backend)
        self._indices, self._column_weights = working_set.indices, column_weights
        return self._gram.copy()


def row_gram(matrix: Array, column_weights: Array, backend: Backend) -> Array:
    """Return the lower triangle of matrix' diag(w) matrix, where w is the positive part of `column_weights`."""
    used = np.flatnonzero(column_weights > 0)
    n_rows = matrix.shape[1]
    gram = np.zeros((n_rows, n_rows))
    for span in spans(len(used), n_rows):  # so that no copy is larger than the result
        _add_lower(gram, backend.gram(matrix[used[span]].T, column_weights[used[span]]), 1.0, n_rows)
    return gram


@compiled()
def _add_lower(total: Array, matrix: Array, factor: float, size: int) -> None:
    for i in range(size):
        for j in range(i + 1):
            total[i, j] += factor * matrix[i, j]


@compiled()
def _reorder_lower(gram: Array, order: Array) -> None:
    """Renumber a lower triangle in place, after `compact` has moved columns from the back into the holes."""
    for i in range(len(order)):
        if order[i] != i:
            for j in range(len(order)):
                gram[max(i, j), min(i, j)] = gram[max(order[i], order[j]), min(order[i], order[j])]
