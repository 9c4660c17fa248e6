"""f(x) = b + sum over functions k and objects l of a[k, l] * S_k(object_l, x)"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from kernsift.compare.comparers import Comparer, VectorComparer
from kernsift.compute.arrays import Array
from kernsift.compute.backend import Backend, Term
from kernsift.compute.points import Frame, Points
from kernsift.compute.records import record
from kernsift.data.sources import Objects

SINGLE_ABOVE = 256  # objects; a smaller part gains too little from single precision


@record("part")
@dataclass(frozen=True)
class Part:
    """One comparer's share of the sum."""

    comparer: Comparer
    stored: Objects
    numbers: Array  # each stored object's row in the training set; -1 for a weight vector
    weights: Array  # (functions, stored objects, outputs)
    tolerance: float = 0.0  # the rounding error allowed in a score, which may permit single precision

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
            return self.comparer.matrices(self.stored, prepared, backend)[0].T @ self.weights[0]
        frame, points = self.placed
        return backend.apply(Term(self.comparer.forms, frame.place(prepared), points, self.weights))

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
            len(p.numbers) * (p.placed[1].cost if isinstance(p.comparer, VectorComparer) else 1) for p in self.parts
        )

    def terms(self) -> tuple[Array, Array, Array, Array]:
        """The non-zero weights as (function, training row, output, weight)."""
        found = [(np.zeros(0, int),) * 3 + (np.zeros(0),)]
        for part in self.parts:
            functions, rows, outputs = np.nonzero(part.weights)
            positions = np.array(part.comparer.positions)[functions]
            found.append((positions, part.numbers[rows], outputs, part.weights[functions, rows, outputs]))
        function, row, output, weight = map(np.concatenate, zip(*found, strict=True))
        return function, row, output, weight

    @property
    def relevant_objects(self) -> Array:
        return np.unique(np.concatenate([np.zeros(0, int), *(part.numbers for part in self.parts)]))

    @property
    def relevant_functions(self) -> Array:
        return np.array(sorted(k for part in self.parts for k in part.comparer.positions), int)
