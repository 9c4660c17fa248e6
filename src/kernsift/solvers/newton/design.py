"""The design matrix X, and the working set: the few of its columns that the solver holds."""

from functools import reduce

import numpy as np
from scipy.linalg.blas import dgemm, dgemv

from kernsift.compute.arrays import Array, spans
from kernsift.compute.jit import compiled
from kernsift.compute.threads import map_threads

CACHED_ENTRIES = 1 << 17  # a piece of a matrix with this many entries stays in the processor's cache
THREADS_ABOVE = 4e6  # entries; below, starting threads costs more than they save
ROUNDING = 1e-13  # a column whose spread is below this share of its mean is constant


def multiply(matrix: Array, vectors: Array) -> Array:
    """Return matrix @ vectors on SciPy's BLAS, which the Cholesky steps use too: two thread pools slow each other."""
    if not matrix.size:
        return np.zeros((len(matrix), vectors.shape[1]))
    transposed = not matrix.flags.f_contiguous
    stored = matrix.T if transposed else matrix
    if vectors.shape[1] == 1:
        return dgemv(1.0, stored, vectors[:, 0], trans=transposed)[:, None]
    return np.ascontiguousarray(dgemm(1.0, stored, vectors, trans_a=transposed))


def weighted_sum(rows: Array, coef: Array) -> Array:
    """Return rows.T @ coef, without reading the rows whose weight is zero."""
    totals = np.zeros((coef.shape[1], rows.shape[1]))
    _add_weighted_rows(rows, coef, totals)
    return np.ascontiguousarray(totals.T)


class Design:
    """X with the mean and the scale of each column. X itself is neither changed nor copied.

    Parameters
    ----------
    X : ndarray of shape (rows, columns)
    groups : ndarray of shape (columns,), default=None
        Each column's group number, if the penalty has a group term.

    Attributes
    ----------
    means, scales : ndarray of shape (columns,)
    varying : ndarray of shape (columns,)
        False for the constant columns, which never enter a model.
    """

    def __init__(self, X: Array, groups: Array | None = None) -> None:
        self.X = X
        self.n_columns = X.shape[1]
        self.means = multiply(X.T, np.ones((len(X), 1)))[:, 0] / len(X)
        variances = self._centred_square_sums() / len(X)
        if not np.isfinite(variances).all():
            raise ValueError(f"column {np.argmin(np.isfinite(variances))} of X holds NaN, infinity or a huge value")
        self.varying = np.sqrt(variances) > ROUNDING * np.abs(self.means)
        variances *= self.varying
        if groups is None:
            groups = np.zeros(self.n_columns, np.intp)
        else:  # the group term's proximal step has a closed form only if a group's columns share one scale
            counts = np.maximum(np.bincount(groups, self.varying), 1)
            variances = (np.bincount(groups, variances) / counts)[groups]
        self.groups = groups
        self._last: tuple[Array, Array] = np.zeros(1), np.zeros(1)  # multipliers, and their products with X
        self.scales = np.where(variances > 0, np.sqrt(variances), 1.0)

    def correlations(self, multipliers: Array) -> Array:
        """Return the centred columns' products with `multipliers`, of shape (columns, outputs)."""
        products = self._products(multipliers) - np.outer(self.means, multipliers.sum(axis=0))
        return products * self.varying[:, None]

    def _products(self, multipliers: Array) -> Array:
        """X' multipliers. Most multipliers of a hinge stay at their bounds, and then their rows are not read again."""
        last_multipliers, last_products = self._last
        change = multipliers - last_multipliers
        if self.X.flags.c_contiguous and np.count_nonzero(change) < len(change) / 2:
            products = last_products + weighted_sum(self.X, change)
        else:
            products = multiply(self.X.T, multipliers)
        self._last = multipliers, products
        return products

    def _centred_square_sums(self) -> Array:
        X = self.X
        max_threads = None if X.size > THREADS_ABOVE else 1

        def of_piece(rows: slice = slice(None), columns: slice = slice(None)) -> Array:
            centred = X[rows, columns] - self.means[columns]
            return np.einsum("rc,rc->c", centred, centred)

        if X.flags.c_contiguous:
            pieces = spans(len(X), 1 + CACHED_ENTRIES // max(self.n_columns, 1))
            return reduce(np.add, map_threads(of_piece, pieces, max_threads))
        pieces = spans(self.n_columns, 1 + CACHED_ENTRIES // len(X))
        return np.concatenate(list(map_threads(lambda columns: of_piece(columns=columns), pieces, max_threads)))


class WorkingSet:
    """Some columns of a design, centred and scaled, each stored as one contiguous row of `matrix`.

    Position 0 is always the intercept's column of ones.

    Attributes
    ----------
    indices : ndarray
        The design's column at each position from 1 on.
    keys : ndarray
        For each position, a number that follows its column when the set changes: 0, and then the indices plus 1.
    """

    def __init__(self, design: Design) -> None:
        self.design = design
        self.indices = np.zeros(0, np.intp)
        self.keys = np.zeros(1, np.intp)
        self._buffer = np.ones((1, len(design.X)))

    def __len__(self) -> int:
        return 1 + len(self.indices)

    @property
    def matrix(self) -> Array:
        return self._buffer[: len(self)]

    def scores(self, coef: Array) -> Array:
        """Return the scores of the rows, for weights of shape (positions, outputs)."""
        return weighted_sum(self.matrix, coef)

    def correlations(self, multipliers: Array) -> Array:
        """Return the columns' products with `multipliers`, of shape (positions, outputs)."""
        return multiply(self.matrix, multipliers)

    def unscaled(self, coef: Array) -> Array:
        """Return the weights without the intercept, in the units of the design's own columns."""
        return coef[1:] / self.design.scales[self.indices, None]

    def change(self, keep: Array, entering: Array, coef: Array) -> Array:
        """Drop the `indices` outside the mask `keep`, and add others. Return `coef` in the new order."""
        order = compact(self._buffer[1:], keep)
        n_kept = 1 + len(order)
        self.indices = np.append(self.indices[order], entering)
        self.keys = np.append(0, self.indices + 1)
        if len(self) > len(self._buffer):
            larger = np.empty((min(2 * len(self), 1 + self.design.n_columns), self._buffer.shape[1]))
            larger[:n_kept] = self._buffer[:n_kept]
            self._buffer = larger
        for span in spans(len(entering), 1 + CACHED_ENTRIES // self._buffer.shape[1]):
            indices, target = entering[span], self._buffer[n_kept:][span]
            np.subtract(self.design.X[:, indices].T, self.design.means[indices, None], out=target)
            target /= self.design.scales[indices, None]
        return np.vstack([coef[:1], coef[1:][order], np.zeros((len(entering), coef.shape[1]))])


def compact(rows: Array, keep: Array) -> Array:
    """Gather the rows in the mask `keep` at the front, moving as few as possible. Return where each of them was."""
    n_kept = np.count_nonzero(keep)
    holes = np.flatnonzero(~keep[:n_kept])
    order = np.arange(n_kept)
    order[holes] = n_kept + np.flatnonzero(keep[n_kept:])
    rows[holes] = rows[order[holes]]
    return order


@compiled(fastmath=True)
def _add_weighted_rows(rows: Array, coef: Array, totals: Array) -> None:
    for position in range(len(rows)):
        for output in range(len(totals)):
            weight = coef[position, output]
            if weight != 0:
                row, total = rows[position], totals[output]
                for j in range(len(row)):
                    total[j] += weight * row[j]
