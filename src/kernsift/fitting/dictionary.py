"""The terms that a pursuit can choose from: each function, against each row of a sample in memory."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kernsift.compare.comparers import Comparer, VectorComparer
from kernsift.compute.arrays import Array
from kernsift.compute.backend import Backend, Term
from kernsift.compute.points import Frame, Points
from kernsift.data.sources import Objects, take


@dataclass(frozen=True)
class Entry:
    """One function on the sample. Objects and rows are positions in the sample.

    Attributes
    ----------
    comparer : Comparer
        Of this function alone.
    prepared : matrix or array of objects
        The sample, as the comparer prepares it.
    points : Points or None
        The same as points, if the function compares vectors.
    backend : Backend
    """

    comparer: Comparer
    prepared: Objects
    points: Points | None
    backend: Backend

    def columns(self, objects: Array, rows: Array | slice) -> Array:
        """Return the comparisons, of shape (objects, rows)."""
        if isinstance(self.comparer, VectorComparer) and self.points is not None:
            return self.backend.compare(self.comparer.forms, self.points[objects], self.points[rows])[0]
        return self.comparer.matrices(take(self.prepared, objects), take(self.prepared, rows), self.backend)[0]

    def correlations(self, objects: Array, rows: Array | slice, values: Array) -> Array:
        """Return ``columns(objects, rows) @ values``."""
        if isinstance(self.comparer, VectorComparer) and self.points is not None:
            return self.backend.apply(Term(self.comparer.forms, self.points[objects], self.points[rows], values[None]))
        return self.columns(objects, rows) @ values


def make_entries(comparers: Sequence[tuple[Comparer, Objects]], allowance: float, backend: Backend) -> list[Entry]:
    """Return an entry for each function, in order. `allowance` is the rounding error allowed in a comparison."""
    entries = {}
    for comparer, prepared in comparers:
        points = None
        if isinstance(comparer, VectorComparer):
            points = Frame.around(prepared, comparer.forms, allowance).place(prepared)
        for k, position in enumerate(comparer.positions):
            entries[position] = Entry(comparer.keep(np.array([k])), prepared, points, backend)
    return [entries[position] for position in sorted(entries)]
