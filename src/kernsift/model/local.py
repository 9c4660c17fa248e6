"""The part of a local model: a router, and an expansion for each cell."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.compute.backend import Backend, Term
from kernsift.compute.forms import Form, Kind
from kernsift.compute.neighbours import nearest
from kernsift.compute.points import Frame, Points
from kernsift.compute.records import record
from kernsift.data.sources import Objects
from kernsift.model.expansion import Part


@record("local_part")
@dataclass(frozen=True)
class LocalPart(Part):
    """A row goes to the cell with the nearest centre, and is compared only with that cell's objects.

    The comparison is exp(-gamma d), with the cell's own gamma. A row near a border is an object of two cells.

    Attributes
    ----------
    centres : ndarray of shape (n_cells, n_dimensions)
    starts : ndarray of shape (n_cells + 1,)
        The first of each cell's stored objects, and last their number.
    gammas : ndarray of shape (n_cells,)
    """

    centres: Array = field(kw_only=True)
    starts: Array = field(kw_only=True)
    gammas: Array = field(kw_only=True)

    def scores(self, objects: Objects, backend: Backend) -> Array:
        vectors = self.comparer.prepare(objects).astype(np.float64)
        scores = np.empty((len(vectors), self.weights.shape[2]))
        for cell, rows in rows_by_cell(nearest(vectors, self.centres)):
            own = slice(self.starts[cell], self.starts[cell + 1])
            frame = Frame(vectors.shape[1], compressed=False, centre=self.centres[cell])
            form = Form(Kind.EXPONENTIAL, float(self.gammas[cell]))
            term = Term([form], frame.place(vectors[rows]), frame.place(self.stored[own]), self.weights[:, own])
            scores[rows] = backend.apply(term)
        return scores

    @property
    def n_compared(self) -> float:
        return len(self.centres) + len(self.numbers) / len(self.centres)

    @cached_property
    def placed(self) -> tuple[Frame, Points]:
        """The router's centres as points."""
        frame = Frame(self.centres.shape[1], compressed=False)
        return frame, frame.place(self.centres)


def rows_by_cell(cells: Array) -> list[tuple[int, Array]]:
    """Return each cell that occurs, with the positions where it does."""
    order = np.argsort(cells, kind="stable")
    distinct, firsts = np.unique(cells[order], return_index=True)
    return list(zip(distinct.tolist(), np.split(order, firsts[1:]), strict=True))
