"""The working set: the few columns of X that a solver holds, centred and scaled."""

import copy
from functools import partial, reduce

import numpy as np
from scipy.linalg.blas import dgemv

from kernsift.compute.arrays import Array, spans
from kernsift.compute.jit import compiled
from kernsift.compute.threads import map_threads

PIECE, THREADS_ABOVE = 1 << 17, 4e6  # entries


def times(matrix: Array, vector: Array) -> Array:
    """matrix @ vector on SciPy's BLAS, which the Cholesky steps use too: two thread pools slow each other."""
    if matrix.flags.f_contiguous:
        return dgemv(1.0, matrix, vector)
    return dgemv(1.0, matrix.T, vector, trans=True)


@compiled(fastmath=True)
def _some_products(rows: Array, wanted: Array, vector: Array, out: Array) -> None:
    for i in range(len(rows)):
        row, total = rows[i], 0.0
        for j in range(len(vector) * wanted[i]):
            total += row[j] * vector[j]
        out[i] = total


class Design:
    """X with its columns' means and spreads. Constant columns have spread 0 and never enter a model."""

    def __init__(self, X: Array, groups: Array | None = None) -> None:
        self.X = X
        self.means = times(X.T, np.ones(len(X))) / len(X) if X.size else np.zeros(0)

        def square_sums(rows: slice, columns: slice) -> Array:
            centred = X[rows, columns] - self.means[columns]
            return np.einsum("ij,ij->j", centred, centred)

        # Pieces follow the layout in memory, and fit the cache.
        step, everything = 1 + PIECE // max(X.shape[X.flags.c_contiguous], 1), slice(None)
        most = None if X.size > THREADS_ABOVE else 1
        if X.flags.c_contiguous:
            squares = reduce(np.add, map_threads(lambda rows: square_sums(rows, everything), spans(len(X), step), most))
        else:
            squares = np.concatenate(list(map_threads(partial(square_sums, everything), spans(X.shape[1], step), most)))
        if not np.isfinite(squares).all():
            raise ValueError(f"column {np.argmin(np.isfinite(squares))} of X holds NaN, infinity or a huge value")
        spreads = np.sqrt(squares / len(X))
        self.varying = spreads > 1e-13 * np.abs(self.means)
        self.groups = np.zeros(X.shape[1], np.intp) if groups is None else groups
        self.scales = np.where(self.varying, spreads, 1.0)
        if groups is not None:  # the group term's proximal step has a closed form only for one scale a group
            counts = np.maximum(np.bincount(groups, self.varying), 1)
            self.scales = np.sqrt(np.bincount(groups, spreads**2 * self.varying) / counts)[groups]
            self.scales[self.scales == 0] = 1.0

    def only(self, allowed: Array) -> "Design":
        """The same matrix, with the columns outside the mask barred from the model."""
        narrower = copy.copy(self)
        narrower.varying = self.varying & allowed
        return narrower

    def correlations(self, multipliers: Array) -> Array:
        if not self.X.size:
            return np.zeros(0)
        if self.X.flags.f_contiguous and np.count_nonzero(self.varying) < 0.7 * len(self.varying):
            _some_products(self.X.T, self.varying, multipliers, products := np.zeros(len(self.varying)))
        else:
            products = times(self.X.T, multipliers)
        return (products - self.means * multipliers.sum()) * self.varying


class WorkingSet:
    """Columns as contiguous rows. Row 0 is the intercept's column of ones, and `ids` names the others."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self._hold(np.zeros(0, np.intp))
        self._buffer = np.ones((1, len(design.X)))

    def _hold(self, ids: Array) -> None:
        self.ids, self.scales = ids, self.design.scales[ids]
        # These two are for every row, so 0 stands for the intercept.
        self.names, self.groups = np.concatenate([[0], ids + 1]), np.concatenate([[0], self.design.groups[ids] + 1])

    def __len__(self) -> int:
        return len(self.ids) + 1

    @property
    def rows(self) -> Array:
        return self._buffer[: len(self)]

    def change(self, keep: Array, entering: Array) -> Array:
        """Drop the columns outside the mask `keep` and add others. Returns the old row of each row that stays."""
        count = int(keep.sum())
        order = np.arange(count)
        holes, movers = np.flatnonzero(~keep[:count]), count + np.flatnonzero(keep[count:])
        order[holes] = movers
        self._buffer[holes + 1] = self._buffer[movers + 1]
        self._hold(np.concatenate([self.ids[order], entering]))
        if len(self) > len(self._buffer):
            larger = np.empty((min(2 * len(self), len(self.design.means) + 1), self._buffer.shape[1]))
            larger[: count + 1] = self._buffer[: count + 1]
            self._buffer = larger
        for span in spans(len(entering), 256):
            ids, target = entering[span], self._buffer[count + 1 + span.start : count + 1 + span.stop]
            np.subtract(self.design.X[:, ids].T, self.design.means[ids, None], out=target)
            target /= self.design.scales[ids, None]
        return np.append(0, order + 1)
