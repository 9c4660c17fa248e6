"""Secondary features: the comparisons of each object with every training object, one column each."""

from collections.abc import Sequence

import numpy as np

from kernsift.compare.comparers import fit_comparers
from kernsift.compare.functions import Function
from kernsift.compute.arrays import Array
from kernsift.compute.backend import Backend
from kernsift.data.sources import Objects
from kernsift.model.expansion import Expansion, Part
from kernsift.solvers.columns import Design


class SecondaryFeatures:
    """Standardised columns, by function and then by object. Everything is fitted on these objects alone."""

    def __init__(
        self,
        functions: Sequence[Function],
        objects: Objects,
        numbers: Array,
        candidates: Array | None,
        backend: Backend,
    ) -> None:
        self.names, self.numbers, self.backend = [function.label for function in functions], numbers, backend
        self.comparers = fit_comparers(functions, objects)
        self.shape = len(functions), len(numbers)
        columns = self._raw([prepared for _, prepared in self.comparers])
        self.means = columns.mean(axis=1)
        columns -= self.means[:, None]
        spreads = np.sqrt(np.einsum("ij,ij->i", columns, columns) / len(numbers))
        # A column that varies only by rounding error would otherwise be blown up into noise.
        self.factors = np.divide(1, spreads, out=np.zeros(len(spreads)), where=spreads > 1e-10 * np.abs(self.means))
        columns *= self.factors[:, None]
        allowed = np.tile(np.isin(numbers, numbers if candidates is None else candidates), len(functions))
        groups = np.repeat(np.arange(len(functions)), len(numbers))
        self.design = Design(columns.T, groups).only(_distinct(columns, np.flatnonzero(allowed)))

    def of(self, objects: Objects) -> Array:
        """The same columns for other objects, as (columns, objects)."""
        columns = self._raw([comparer.prepare(objects) for comparer, _ in self.comparers])
        columns -= self.means[:, None]
        columns *= self.factors[:, None]
        return columns

    def expansion(self, coef: Array, intercept: Array) -> Expansion:
        """Fold the standardisation into weights of shape (outputs, columns)."""
        weights = coef * self.factors
        cube = weights.T.reshape(*self.shape, len(coef))
        parts = [
            Part.of_nonzeros(comparer, prepared, self.numbers, cube[list(comparer.positions)])
            for comparer, prepared in self.comparers
        ]
        return Expansion([part for part in parts if len(part.numbers)], intercept - weights @ self.means, self.names)

    def _raw(self, batches: list[Objects]) -> Array:
        columns = np.empty((*self.shape, batches[0].shape[0]))
        everyone = np.arange(len(self.numbers))
        for (comparer, prepared), batch in zip(self.comparers, batches, strict=True):
            stored = comparer.store(prepared, everyone, self.numbers)
            columns[list(comparer.positions)] = comparer.matrices(stored, batch, self.backend)
        return columns.reshape(-1, columns.shape[2])


def _distinct(columns: Array, allowed: Array) -> Array:
    """A mask of the first of each set of allowed columns that are equal up to sign, found by two random projections.

    The penalty would share a weight among copies, and so keep objects and functions that add nothing.
    """
    first, second = np.abs(columns @ np.random.default_rng(0).normal(size=(columns.shape[1], 2)))[allowed].T
    order = np.argsort(first)
    apart = np.maximum(np.diff(first[order]), np.abs(np.diff(second[order]))) > 1e-11 * columns.shape[1]
    mask = np.zeros(len(columns), bool)
    if len(allowed):
        mask[np.minimum.reduceat(allowed[order], np.flatnonzero(np.append(True, apart)))] = True
    return mask
