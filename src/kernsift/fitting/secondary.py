"""Secondary features: the rows' comparisons with candidate objects, a column for each function and object."""

from collections.abc import Sequence

import numpy as np

from kernsift.compare.comparers import fit_comparers
from kernsift.compare.functions import Function, VectorFunction
from kernsift.compute.arrays import Array, spans
from kernsift.compute.backend import Backend
from kernsift.data.sources import Objects, take
from kernsift.model.expansion import Expansion, Part
from kernsift.objectives.loss import SmoothLoss

BLOCK = 512  # objects that are compared at a time
ROUNDING = 1e-10  # a column whose spread is below this share of its mean varies only by rounding error


class SecondaryFeatures:
    """The standardised columns of some training rows.

    Constant columns are left out. So are all but the first of any columns that are equal up to sign, since a penalty
    would share a weight among them, and keep objects and functions that add nothing.

    Parameters
    ----------
    functions : sequence of Function
        They are fitted to the objects.
    objects : objects
        The training rows.
    numbers : ndarray of shape (n_rows,)
        The number of each of these rows in the training data.
    candidates : array-like or None
        The numbers of the rows that may become relevant objects. None means all.
    backend : Backend
    loss : SmoothLoss, default=None
        On these rows. A supervised embedding learns from those that have weight in it.

    Attributes
    ----------
    columns : ndarray of shape (n_columns, n_rows)
        Each column is stored as a row.
    function_of, row_of : ndarray of shape (n_columns,)
        Each column's position in `functions`, and its object's position in `objects`.
    """

    def __init__(
        self,
        functions: Sequence[Function],
        objects: Objects,
        numbers: Array,
        candidates: Array | None,
        backend: Backend,
        loss: SmoothLoss | None = None,
    ) -> None:
        self.names = [function.label for function in functions]
        self.numbers = numbers
        self.backend = backend
        self.is_supervised = any_supervised(functions)
        self._arguments = functions, objects, numbers, candidates, backend
        if loss is not None and self.is_supervised:
            rows = np.flatnonzero(loss.weights)
            fitted = fit_comparers(functions, take(objects, rows), loss[rows])
            self._comparers = [(comparer, comparer.prepare(objects)) for comparer, _ in fitted]
        else:
            self._comparers = fit_comparers(functions, objects)
        candidate_rows = np.flatnonzero(np.isin(numbers, numbers if candidates is None else candidates))
        columns, means, spreads = self._standardised_comparisons(candidate_rows)
        kept = _first_of_equals(columns, np.flatnonzero(spreads))
        for span in spans(len(kept), BLOCK):  # in place, since the matrix is most of the memory that a fit needs
            columns[span] = columns[kept[span]]
        self.columns = columns[: len(kept)]
        self.function_of = np.arange(len(functions)).repeat(len(candidate_rows))[kept]
        self.row_of = np.tile(candidate_rows, len(functions))[kept]
        self._means, self._spreads = means[kept], spreads[kept]

    def learned_from(self, loss: SmoothLoss) -> "SecondaryFeatures":
        """Return the features of the same rows, with any supervised embedding learned again from this loss."""
        return SecondaryFeatures(*self._arguments, loss) if self.is_supervised else self

    def expansion(self, columns: Array, coef: Array, intercept: Array) -> Expansion:
        """Return the model with these weights on these columns, with the standardisation folded into it."""
        raw_coef = coef / self._spreads[columns, None]
        weights = np.zeros((len(self.names), len(self.numbers), len(intercept)))
        weights[self.function_of[columns], self.row_of[columns]] = raw_coef
        parts = [
            Part.of_nonzeros(comparer, prepared, self.numbers, weights[list(comparer.positions)])
            for comparer, prepared in self._comparers
        ]
        used = [part for part in parts if len(part.numbers)]
        return Expansion(used, intercept - self._means[columns] @ raw_coef, self.names)

    def _standardised_comparisons(self, candidate_rows: Array) -> tuple[Array, Array, Array]:
        """Every column, by function and then by object, with its mean and its spread: 0 if it is constant."""
        n_rows = len(self.numbers)
        columns = np.empty((len(self.names), len(candidate_rows), n_rows))
        means, spreads = np.empty((2, *columns.shape[:2]))
        for comparer, prepared in self._comparers:
            for span in spans(len(candidate_rows), BLOCK):
                rows = candidate_rows[span]
                stored = comparer.store(prepared, rows, self.numbers[rows])
                matrices = comparer.matrices(stored, prepared, self.backend)
                for function, matrix in zip(comparer.positions, matrices, strict=True):
                    means[function, span], spreads[function, span] = _standardise(matrix, columns[function, span])
        return columns.reshape(-1, n_rows), means.ravel(), spreads.ravel()


def any_supervised(functions: Sequence[Function]) -> bool:
    """Return whether any of the functions has an embedding that learns from the labels."""
    return any(isinstance(function, VectorFunction) and function.vectors.supervised for function in functions)


def _standardise(matrix: Array, out: Array) -> tuple[Array, Array]:
    """Write the standardised rows of `matrix` to `out`, and return their means and spreads."""
    means = matrix.mean(axis=1, dtype=np.float64)
    np.subtract(matrix, means[:, None], out=out)
    spreads = np.sqrt(np.einsum("cr,cr->c", out, out) / out.shape[1])
    spreads[spreads <= ROUNDING * np.abs(means)] = 0
    out *= np.divide(1, spreads, out=np.zeros(len(spreads)), where=spreads > 0)[:, None]
    return means, spreads


def _first_of_equals(columns: Array, among: Array) -> Array:
    """The first of each set of these columns that are equal up to sign, told apart by two random projections."""
    if not len(among):
        return among
    n_rows = columns.shape[1]
    projections = np.abs(columns @ np.random.default_rng(0).normal(size=(n_rows, 2)))[among]
    order = np.argsort(projections[:, 0])
    differs = np.abs(np.diff(projections[order], axis=0)).max(axis=1) > ROUNDING / 10 * n_rows
    starts = np.flatnonzero(np.append(True, differs))
    return np.sort(np.minimum.reduceat(among[order], starts))
