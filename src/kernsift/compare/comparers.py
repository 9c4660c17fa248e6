"""Comparers: functions fitted to training objects. Those that share an embedding share one comparer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, Self

import numpy as np
from scipy import sparse

from kernsift.compare.embeddings import Embedding
from kernsift.compare.functions import Custom, EditDistance, Function, Precomputed, VectorFunction
from kernsift.compare.text import as_strings
from kernsift.compute.arrays import Array, Matrix, dense
from kernsift.compute.backend import Backend
from kernsift.compute.forms import Form
from kernsift.compute.points import Frame
from kernsift.compute.records import record
from kernsift.compute.threads import thread_count
from kernsift.data.sources import Objects, take
from kernsift.objectives.loss import SmoothLoss


@dataclass(frozen=True)
class Comparer(ABC):
    positions: Sequence[int]  # of its functions, in the user's list

    def prepare(self, objects: Objects) -> Objects:
        """Objects in the form that is compared."""
        return objects

    def store(self, prepared: Objects, rows: Array, numbers: Array) -> Objects:
        """What a model keeps of these prepared rows, whose numbers in the training set are `numbers`."""
        return take(prepared, rows)

    def keep(self, functions: Array) -> Self:
        """The comparer of only these of its functions."""
        return self

    @abstractmethod
    def matrices(self, stored: Objects, prepared: Objects, backend: Backend) -> Array:
        """Comparisons as (functions, stored objects, objects)."""


@record("vector_comparer")
@dataclass(frozen=True)
class VectorComparer(Comparer):
    embedding: Embedding
    forms: Sequence[Form]

    def prepare(self, objects: Objects) -> Matrix:
        return self.embedding.transform(objects)

    def keep(self, functions: Array) -> Self:
        return replace(self, positions=[self.positions[k] for k in functions], forms=[self.forms[k] for k in functions])

    def matrices(self, stored: Matrix, prepared: Matrix, backend: Backend) -> Array:
        frame = Frame.around(stored, self.forms, allowance=0)
        points = frame.place(stored)
        return backend.compare(self.forms, points, points if prepared is stored else frame.place(prepared))


@record("edit_comparer")
@dataclass(frozen=True)
class EditComparer(Comparer):
    column: str | None
    normalised: bool

    def prepare(self, objects: Objects) -> Array:
        return np.array(as_strings(objects, self.column), object)

    def matrices(self, stored: Array, prepared: Array, backend: Backend) -> Array:
        from rapidfuzz.distance import Levenshtein
        from rapidfuzz.process import cdist

        scorer: Any = Levenshtein.normalized_distance if self.normalised else Levenshtein.distance
        return cdist(stored.tolist(), prepared.tolist(), scorer=scorer, dtype=np.float64, workers=thread_count())[None]


@record("custom_comparer")
@dataclass(frozen=True)
class CustomComparer(Comparer):
    name: str
    function: Callable[[Any, Any], Any] | None = field(default=None, metadata={"saved": False})

    def matrices(self, stored: Objects, prepared: Objects, backend: Backend) -> Array:
        assert self.function is not None
        batches = [batch.tolist() if batch.ndim == 1 else batch for batch in (prepared, stored)]
        matrix = np.asarray(dense(self.function(*batches)), np.float64)
        if matrix.shape != (wanted := (prepared.shape[0], stored.shape[0])):
            raise ValueError(f"the function {self.name} returned shape {matrix.shape} for batches that need {wanted}")
        if not np.isfinite(matrix).all():
            raise ValueError(f"the function {self.name} returned NaN or infinity; missing values reach it as NaN")
        return matrix.T[None]


@record("stack_comparer")
@dataclass(frozen=True)
class StackComparer(Comparer):
    layer: int

    def prepare(self, objects: Array) -> Array:
        return objects[:, :, self.layer]

    def store(self, prepared: Array, rows: Array, numbers: Array) -> Array:
        return numbers

    def matrices(self, stored: Array, prepared: Array, backend: Backend) -> Array:
        return prepared[:, stored].T[None]


def fit_comparers(
    functions: Sequence[Function], objects: Objects, loss: SmoothLoss | None = None
) -> list[tuple[Comparer, Objects]]:
    """Return each comparer, with the training objects as it prepares them.

    A supervised embedding learns from `loss`, which is that of the first objects. It does not see the others.
    """
    shared: dict[Embedding, dict[int, VectorFunction]] = {}
    others: list[Comparer] = []
    for position, function in enumerate(functions):
        match function:
            case VectorFunction():
                shared.setdefault(function.vectors, {})[position] = function
            case EditDistance():
                others.append(EditComparer([position], function.column, function.normalised))
            case Custom():
                others.append(CustomComparer([position], function.label, function.function))
            case Precomputed():
                others.append(StackComparer([position], function.layer))
    fitted: list[tuple[Comparer, Objects]] = []
    for unfitted, members in shared.items():
        if unfitted.supervised and loss is not None:
            embedding = unfitted.fit_to_loss(take(objects, slice(len(loss))), loss)
        else:
            embedding = unfitted.fit(objects)
        vectors = embedding.transform(objects)
        variance = cache(partial(summed_variance, vectors))
        forms = [function.form(variance) for function in members.values()]
        fitted.append((VectorComparer(list(members), embedding, forms), vectors))
    return fitted + [(comparer, comparer.prepare(objects)) for comparer in others]


def summed_variance(vectors: Matrix) -> float:
    """The mean squared distance to the centre."""
    if not sparse.issparse(vectors):
        return float(vectors.var(axis=0, dtype=np.float64).sum())
    _, columns, counts = np.unique(vectors.indices, return_inverse=True, return_counts=True)
    means = np.bincount(columns, vectors.data) / vectors.shape[0]
    squares = np.square(vectors.data - means[columns]).sum() + ((vectors.shape[0] - counts) * means**2).sum()
    return float(squares / vectors.shape[0])
