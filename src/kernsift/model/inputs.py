"""What a model takes, and the checks that make new objects look like the training ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from scipy import sparse

from kernsift.compute.arrays import Array, Matrix, dense, with_width
from kernsift.compute.records import record
from kernsift.data.sources import ArraySource, Objects, RowSource


@record("inputs")
@dataclass(frozen=True)
class Inputs:
    kind: Literal["vectors", "table", "objects", "stack"]
    shape: Sequence[int] = ()  # of one object
    names: Sequence[Any] = ()  # of a table's columns
    layout: dict[str, Any] = field(default_factory=dict)  # of the training file

    @staticmethod
    def describe(X: Any, precomputed: bool = False, opaque: bool = False) -> "Inputs":
        """`opaque` says that only the user's own functions will see the objects, so they are not converted."""
        if isinstance(X, RowSource):
            row = X.rows(slice(0, 1))
            first = Inputs.describe(row, precomputed or (row.ndim == 3 and not opaque), opaque)
            return Inputs(first.kind, first.shape, first.names, X.layout)
        if precomputed:
            shape = np.shape(X)
            if len(shape) not in (2, 3):
                raise ValueError(f"a precomputed X has 2 or 3 dimensions, not shape {shape}")
            return Inputs("stack", (shape[1], shape[2] if len(shape) == 3 else 1))
        if hasattr(X, "columns"):
            if len(set(X.columns)) < len(X.columns):
                raise ValueError("the table has two columns with one name")
            return Inputs("table", (X.shape[1],), X.columns.tolist())
        if sparse.issparse(X):
            return Inputs("vectors", X.shape[1:])
        if opaque and not (isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind == "f"):
            return Inputs("objects")
        try:
            array = np.asarray(X)
        except ValueError:  # items of different lengths
            return Inputs("objects")
        numeric = array.dtype.kind in "biufc" or (array.ndim == 2 and array.dtype.kind == "O" and hasattr(X, "dtype"))
        return Inputs("vectors", array.shape[1:]) if numeric and array.ndim <= 2 else Inputs("objects")

    def source(self, X: Any, owner: str = "the model") -> RowSource:
        """X as a row source. Its rows still need `conform`."""
        if not isinstance(X, RowSource):
            return ArraySource(self._checked(X, owner))
        return X.aligned(self.layout)

    def conform(self, rows: Objects) -> Objects:
        """Rows of a source. Sparse ones may have any width, since a libsvm file does not state its own."""
        if self.kind == "vectors" and sparse.issparse(rows):
            return with_width(rows, max(rows.shape[1], self.shape[0]))
        if self.kind == "table" and sparse.issparse(rows):
            raise ValueError("this model was trained on a table with named columns, not on a libsvm file")
        return self._checked(rows, "the model", values=False)

    def _checked(self, X: Any, owner: str, values: bool = True) -> Objects:
        if self.kind == "objects":
            return _objects(X)
        if self.kind == "table" and hasattr(X, "columns"):
            return self._by_name(X)
        array = _numbers(X, values)
        if self.kind == "stack":
            array = dense(array)
            array = array[:, :, None] if array.ndim == 2 else array
            if array.shape[1:] != tuple(self.shape) and array.ndim == 3 and self.shape[1] > 1:
                raise ValueError(
                    f"X has shape {array.shape}, but {owner} needs (objects, {self.shape[0]}, {self.shape[1]})"
                )
        if array.ndim != 1 + max(len(self.shape), 1):
            raise ValueError(f"Expected a row for each object, got shape {array.shape}. Reshape your data")
        if array.shape[1:] != tuple(self.shape):
            hint = "; to read a libsvm file at the right width, pass open_libsvm(path) itself" * sparse.issparse(array)
            found = np.prod(array.shape[1:])
            raise ValueError(
                f"X has {found} features, but {owner} is expecting {self.shape[0]} features as input{hint}"
            )
        if self.kind == "table":
            import pandas as pd

            return pd.DataFrame(dense(array), columns=list(self.names))
        return array

    def _by_name(self, table: Any) -> Any:
        if table.columns.tolist() == list(self.names):
            return table
        loose = {str(name).strip().casefold(): name for name in table.columns}
        found = [name if name in table.columns else loose.get(str(name).strip().casefold()) for name in self.names]
        if None in found:
            raise ValueError(
                f"the table lacks the column {self.names[found.index(None)]!r}, which the model was trained on"
            )
        return table[found].set_axis(list(self.names), axis=1)


def _objects(X: Any) -> Array:
    if isinstance(X, str | bytes) or not hasattr(X, "__len__") or hasattr(X, "columns") or sparse.issparse(X):
        raise ValueError("X must be a list of objects, as in training")
    if isinstance(X, np.ndarray):
        return X
    return np.fromiter(X, object, len(X))


def _numbers(X: Any, values: bool) -> Matrix:
    array: Any = sparse.csr_array(X) if sparse.issparse(X) and X.ndim == 2 else np.asarray(dense(X))
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if array.dtype.kind in "SU":
        raise ValueError("X holds strings, where numbers are needed")
    if array.dtype not in (np.float32, np.float64):
        array = array.astype(np.float64)
    if sparse.issparse(array) and not array.has_canonical_format:
        array = array.copy()
        array.sum_duplicates()
    stored = array.data if sparse.issparse(array) else array
    with np.errstate(over="ignore", invalid="ignore"):
        if values and not np.isfinite(stored.sum()) and not np.isfinite(stored).all():
            raise ValueError("X holds NaN or infinity")
    return array
