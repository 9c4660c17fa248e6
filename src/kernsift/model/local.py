"""The part of a local model: a router, and an expansion for each cell."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.compute.backend import Backend
from kernsift.compute.jit import compiled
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
        vectors = self.comparer.prepare(objects)
        cells = nearest(vectors, self.centres)
        order = np.argsort(cells, kind="stable")  # so that a cell's objects are read from memory once
        scores = np.zeros((len(vectors), self.weights.shape[2]))
        _add_cell_scores(vectors, cells, order, self.starts, self.gammas, self.stored, self.weights[0], scores)
        return scores

    @property
    def n_compared(self) -> float:
        return len(self.centres) + len(self.numbers) / len(self.centres)

    @cached_property
    def placed(self) -> tuple[Frame, Points]:
        """The router's centres as points."""
        frame = Frame(self.centres.shape[1], compressed=False)
        return frame, frame.place(self.centres)


@compiled(fastmath=True)
def _add_cell_scores(
    vectors: Array, cells: Array, order: Array, starts: Array, gammas: Array, stored: Array, weights: Array, out: Array
) -> None:
    """A block has only a few rows of each cell, too few for a matrix product. Differences are also more exact."""
    for row in order:
        vector, scores, gamma = vectors[row], out[row], np.float32(gammas[cells[row]])
        for k in range(np.uint64(starts[cells[row]]), np.uint64(starts[cells[row] + 1])):
            square = np.float32(0)
            for c in range(len(vector)):
                square += (vector[c] - stored[k, c]) * (vector[c] - stored[k, c])
            comparison = np.exp(-gamma * np.sqrt(square))
            for output in range(len(scores)):
                scores[output] += np.float64(comparison) * weights[k, output]
