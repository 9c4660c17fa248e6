"""The terms that a streaming model can be made of: each function, against each row of a sample in memory."""

from collections.abc import Sequence

import numpy as np

from kernsift.compare.comparers import Comparer, VectorComparer, fit_comparers
from kernsift.compare.functions import Function
from kernsift.compute.arrays import Array
from kernsift.compute.backend import Backend, Term
from kernsift.compute.points import Frame, Points
from kernsift.data.sources import Objects, take
from kernsift.model.expansion import Part

SINGLE_ALLOWANCE = 2e-5  # relative to a function's spread


class Entry:
    """One function on the sample. Rows are positions in the sample."""

    def __init__(self, comparer: Comparer, prepared: Objects, points: Points | None, backend: Backend) -> None:
        self.comparer, self.prepared, self.points, self.backend = comparer, prepared, points, backend

    def columns(self, objects: Array, rows: Array | slice) -> Array:
        """(objects, rows)"""
        if isinstance(self.comparer, VectorComparer) and self.points is not None:
            return self.backend.compare(self.comparer.forms, self.points[objects], self.points[rows])[0]
        return self.comparer.matrices(take(self.prepared, objects), take(self.prepared, rows), self.backend)[0]

    def correlations(self, objects: Array, rows: Array, values: Array) -> Array:
        """columns(objects, rows) @ values"""
        if isinstance(self.comparer, VectorComparer) and self.points is not None:
            return self.backend.apply(Term(self.comparer.forms, self.points[objects], self.points[rows], values[None]))
        return self.columns(objects, rows) @ values

    def part(self, objects: Array, numbers: Array, weights: Array, tolerance: float) -> Part:
        return Part(self.comparer, take(self.prepared, objects), numbers[objects], weights[None], tolerance)


def make_entries(functions: Sequence[Function], objects: Objects, single: bool, backend: Backend) -> list[Entry]:
    """An entry for each function, in order. `single` permits single precision where it is accurate enough."""
    entries = {}
    for comparer, prepared in fit_comparers(functions, objects):
        points = None
        if isinstance(comparer, VectorComparer):
            points = Frame.around(prepared, comparer.forms, SINGLE_ALLOWANCE * single).place(prepared)
        for k, position in enumerate(comparer.positions):
            entries[position] = Entry(comparer.keep(np.array([k])), prepared, points, backend)
    return [entries[position] for position in range(len(functions))]
