"""f(x) = b + sum over functions k and objects l of a[k, l] * S_k(object_l, x)"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from kernsift.compare.comparers import Comparer, VectorComparer
from kernsift.compute.arrays import Array, Matrix, spans, stack
from kernsift.compute.backend import Backend, Term
from kernsift.compute.points import Frame, Points
from kernsift.compute.records import record
from kernsift.data.sources import Objects
from kernsift.model.pairwise import pair_scores, pair_weights

SINGLE_ABOVE = 256  # objects; a smaller part gains too little from single precision
VALUES_AT_ONCE = 1 << 20  # comparisons that are stored on their way to the scores of pairs


@record("part")
@dataclass(frozen=True)
class Part:
    """One comparer's share of the sum."""

    comparer: Comparer
    stored: Objects
    numbers: Array  # each stored object's row in the training set; -1 for a weight vector
    weights: Array  # (functions, stored objects, outputs)
    tolerance: float = 0.0  # the rounding error allowed in a score, which may permit single precision
    # With these, the outputs are the pairs of classes, and `weights` is (1, stored objects, classes - 1): see pairwise.
    class_sizes: Array | None = None

    @staticmethod
    def of_nonzeros(
        comparer: Comparer, prepared: Objects, numbers: Array, weights: Array, tolerance: float = 0.0
    ) -> "Part":
        """Only the functions and the prepared training objects that have a weight."""
        functions, rows = np.flatnonzero(weights.any(axis=(1, 2))), np.flatnonzero(weights.any(axis=(0, 2)))
        stored = comparer.store(prepared, rows, numbers[rows])
        return Part(comparer.keep(functions), stored, numbers[rows], weights[functions][:, rows], tolerance)

    def scores(self, objects: Objects, backend: Backend) -> Array:
        prepared = self.comparer.prepare(objects)
        if not isinstance(self.comparer, VectorComparer):
            return self._weigh(self.comparer.matrices(self.stored, prepared, backend)[0].T)
        frame, points = self.placed
        rows = frame.place(prepared)
        if self.class_sizes is None:
            return backend.apply(Term(self.comparer.forms, rows, points, self.weights))
        pieces = spans(len(rows), max(1, VALUES_AT_ONCE // len(points)))
        return stack([self._weigh(backend.compare(self.comparer.forms, rows[span], points)[0]) for span in pieces])

    @property
    def n_compared(self) -> float:
        """The stored objects that a row is compared with."""
        return len(self.numbers)

    def output_weights(self) -> Array:
        """The weights as (functions, stored objects, outputs), whatever their layout."""
        return self.weights if self.class_sizes is None else self.sparse_weights(0).toarray()[None]

    def sparse_weights(self, function: int) -> Matrix:
        """One function's weights, as a sparse matrix of shape (stored objects, outputs)."""
        if self.class_sizes is None:
            return sparse.csr_array(self.weights[function])
        return pair_weights(self.weights[0], self.class_sizes)

    def weight_vectors(self) -> Matrix:
        """For each output, the weighted sum of the stored vectors. It is sparse if they are."""
        weights = self.sparse_weights(0).T.tocsr()
        if not sparse.issparse(self.stored):
            return weights @ self.stored
        used, columns = np.unique(self.stored.indices, return_inverse=True)  # nothing may be sized by the width
        sums = weights @ sparse.csr_array(
            (self.stored.data, columns, self.stored.indptr), (weights.shape[1], len(used))
        )
        sums.sort_indices()
        return sparse.csr_array((sums.data, used[sums.indices], sums.indptr), (weights.shape[0], self.stored.shape[1]))

    def _weigh(self, values: Array) -> Array:
        """The outputs, from the comparisons by a single function."""
        if self.class_sizes is None:
            return values @ self.weights[0]
        return pair_scores(values, self.weights[0], self.class_sizes)

    @cached_property
    def placed(self) -> tuple[Frame, Points]:
        assert isinstance(self.comparer, VectorComparer)
        size = float(np.sqrt(np.square(self.weights).sum(axis=(0, 1)).max()))
        allowance = self.tolerance / size if len(self.numbers) > SINGLE_ABOVE else 0.0
        frame = Frame.around(self.stored, self.comparer.forms, allowance)
        return frame, frame.place(self.stored)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "placed"}


@record("expansion")
@dataclass(frozen=True)
class Expansion:
    parts: Sequence[Part]
    intercept: Array  # one for each output
    functions: Sequence[str]  # the names of all the functions that training was given

    def scores(self, objects: Objects, backend: Backend) -> Array:
        total = np.tile(self.intercept, (objects.shape[0], 1))
        for part in self.parts:
            total += part.scores(objects, backend)
        return total

    @cached_property
    def cost(self) -> float:
        """Roughly the multiplications that one object's scores take."""
        return sum(
            p.n_compared * (p.placed[1].cost if isinstance(p.comparer, VectorComparer) else 1) for p in self.parts
        )

    def terms(self) -> tuple[Array, Array, Array, Array]:
        """The non-zero weights as (function, training row, output, weight)."""
        found = [(np.zeros(0, int),) * 3 + (np.zeros(0),)]
        for part in self.parts:
            for k, position in enumerate(part.comparer.positions):
                weights = part.sparse_weights(k).tocoo()
                found.append((np.full(weights.nnz, position), part.numbers[weights.row], weights.col, weights.data))
        function, row, output, weight = map(np.concatenate, zip(*found, strict=True))
        return function, row, output, weight

    @property
    def relevant_objects(self) -> Array:
        numbers = np.unique(np.concatenate([np.zeros(0, int), *(part.numbers for part in self.parts)]))
        return numbers[numbers >= 0]

    @property
    def relevant_functions(self) -> Array:
        return np.array(sorted(k for part in self.parts for k in part.comparer.positions), int)
