"""Embeddings: from objects to vectors.

An embedding is a frozen dataclass. Its settings decide equality, so equal ones are fitted and applied once.
What `fit` learns goes into fields that are not compared, as JSON values and arrays, so a model can save it.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from kernsift.compute.arrays import Array, Matrix, dense, with_width
from kernsift.compute.points import SPARSE_BELOW
from kernsift.compute.records import record
from kernsift.data.sources import Objects
from kernsift.objectives.loss import SmoothLoss


@dataclass(frozen=True)
class Embedding(ABC):
    """A way to turn objects into vectors.

    Attributes
    ----------
    supervised : bool
        Whether it learns from the labels. A search must then fit it anew in every fold.
    """

    supervised: ClassVar[bool] = False

    def fit(self, objects: Objects) -> Self:
        """Return a copy that has learned what it needs from the training objects."""
        return self

    def fit_to_loss(self, objects: Objects, loss: SmoothLoss) -> Self:
        """`fit`, for a learner that has labels to offer: `loss` is that of these same objects."""
        return self.fit(objects)

    @abstractmethod
    def transform(self, objects: Objects) -> Matrix:
        """Return a vector for each object, as the rows of an array or a sparse matrix."""


@record("raw")
@dataclass(frozen=True)
class Raw(Embedding):
    """The features as given, or some of their columns, by position or by name."""

    columns: tuple[int | str, ...] | None = None

    def __post_init__(self) -> None:
        if self.columns is not None:
            listed = np.atleast_1d(np.asarray(self.columns, object))
            object.__setattr__(self, "columns", tuple(c.item() if isinstance(c, np.generic) else c for c in listed))

    def transform(self, objects: Objects) -> Matrix:
        if hasattr(objects, "iloc"):
            return _numbers(objects, self.columns, gaps=isinstance(self, Standardised))
        if objects.ndim != 2:
            raise ValueError("these objects are not vectors: give the function an embedding, such as TfIdf()")
        if self.columns is None:
            return objects
        if not all(isinstance(c, int) and -objects.shape[1] <= c < objects.shape[1] for c in self.columns):
            raise ValueError(f"columns {self.columns} are not positions among {objects.shape[1]} unnamed features")
        return objects[:, list(self.columns)]


@record("standardised")
@dataclass(frozen=True)
class Standardised(Raw):
    """Each column at unit spread, whatever its units.

    A column that is mostly zeros is divided by half its typical non-zero value instead, which keeps a rare
    word or pixel from outweighing the common ones. Sparse data is not centred, and stays sparse. A table's
    missing number becomes its column's centre.
    """

    emphasis: tuple[float, ...] | None = None  # a further factor for each column
    used: Any = field(default=None, compare=False, repr=False)  # the columns that vary
    centre: Any = field(default=None, compare=False, repr=False)
    factors: Any = field(default=None, compare=False, repr=False)

    def fit(self, objects: Objects) -> Self:
        vectors = super().transform(objects)
        if hasattr(objects, "iloc") and (gaps := np.isnan(vectors)).any():
            vectors = np.where(gaps, np.nansum(vectors, axis=0) / np.maximum((~gaps).sum(axis=0), 1), vectors)
        count, width = vectors.shape
        filled = vectors.count_nonzero() if sparse.issparse(vectors) else np.count_nonzero(vectors)
        thin = filled < SPARSE_BELOW * count * width
        used = np.unique(vectors.indices) if sparse.issparse(vectors) else np.arange(width)
        vectors = select_columns(vectors, used) if thin else dense(vectors)[:, used]
        mean, spread = column_scales(vectors)
        varies = spread > 0
        emphasis = np.array(self.emphasis)[used[varies]] if self.emphasis else 1.0
        centre = None if thin else mean[varies]
        return replace(self, used=used[varies], centre=centre, factors=emphasis / spread[varies])

    def transform(self, objects: Objects) -> Matrix:
        vectors = select_columns(super().transform(objects), self.used)
        if hasattr(objects, "iloc"):
            vectors = np.where(np.isnan(vectors), 0 if self.centre is None else self.centre, vectors)
        if self.centre is not None:
            vectors = dense(vectors) - self.centre
            vectors *= self.factors
            return vectors
        if not sparse.issparse(vectors):
            return vectors * self.factors
        parts = vectors.data * self.factors[vectors.indices], vectors.indices, vectors.indptr
        return sparse.csr_array(parts, vectors.shape)


def column_scales(vectors: Matrix) -> tuple[Array, Array]:
    """Each column's mean, and what `Standardised` divides it by: 0 for a constant column."""
    count = vectors.shape[0]
    mean = np.asarray(vectors.sum(axis=0, dtype=np.float64)).ravel() / count
    if sparse.issparse(vectors):
        columns, width = vectors.indices, vectors.shape[1]
        filled = np.bincount(columns, vectors.data != 0, width)
        unstored = count - np.bincount(columns, minlength=width)
        variance = (np.bincount(columns, (vectors.data - mean[columns]) ** 2, width) + unstored * mean**2) / count
    else:
        filled, variance = np.count_nonzero(vectors, axis=0), vectors.var(axis=0, dtype=np.float64)
    typical = np.sqrt((variance + mean**2) * count / np.maximum(filled, 1))
    spread = np.maximum(np.sqrt(variance), np.where(filled < count / 2, typical / 2, 0))
    return mean, np.where(spread > 1e-13 * np.abs(mean), spread, 0.0)


def select_columns(vectors: Matrix, columns: Array) -> Matrix:
    """These ascending columns. Sparse rows may be narrower, or too wide for anything to be sized by width."""
    if not len(columns) or columns[-1] == len(columns) - 1:
        return with_width(vectors, len(columns))
    if not sparse.issparse(vectors) or columns[-1] < 1 << 22:
        return with_width(vectors, columns[-1] + 1)[:, columns]
    positions = np.searchsorted(columns, vectors.indices)
    kept = np.append(columns, -1)[positions] == vectors.indices
    starts = np.append(0, np.cumsum(kept))[vectors.indptr]
    return sparse.csr_array((vectors.data[kept], positions[kept], starts), (vectors.shape[0], len(columns)))


def _numbers(table: Any, columns: tuple[int | str, ...] | None, gaps: bool) -> Array:
    if columns is not None:
        if missing := [c for c in columns if isinstance(c, str) and c not in table.columns]:
            raise ValueError(f"the table has no column {missing[0]!r}")
        table = table[[c if isinstance(c, str) else table.columns[c] for c in columns]]
    for name, dtype in table.infer_objects().dtypes.items():
        if dtype.kind not in "biuf":
            raise ValueError(f"column {name!r} is not numeric: use the embedding Table(), which encodes it")
    values = table.to_numpy(np.float64, na_value=np.nan)
    if (bad := (np.isinf(values) if gaps else ~np.isfinite(values)).any(axis=0)).any():
        name = table.columns[bad.argmax()]
        raise ValueError(f"column {name!r} holds NaN or infinity; standardising would fill a missing value")
    return values
