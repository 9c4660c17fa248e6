"""What a model takes, and the checks that make new objects look like the training ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy import sparse

from kernsift.compute.arrays import Array, Matrix, dense, with_width
from kernsift.compute.records import record
from kernsift.data.columns.column import Column, Schema
from kernsift.data.sources import ArraySource, Objects, RowSource


@record("inputs")
@dataclass(frozen=True)
class Inputs:
    """The kind and shape of a model's objects, and how its training file was read.

    Attributes
    ----------
    kind : {"vectors", "table", "objects", "stack"}
        "objects" are strings or anything else in a list, and "stack" is precomputed comparisons.
    shape : sequence of int
        The shape of one object.
    names : sequence
        The names of a table's columns, in order.
    layout : dict
        What the training file's format needs to read other files in the same way.
    columns : sequence of Column
        The rules by which a table's columns are read. One that only the user's own function understands has none.
    """

    kind: Literal["vectors", "table", "objects", "stack"]
    shape: Sequence[int] = ()
    names: Sequence[Any] = ()
    layout: dict[str, Any] = field(default_factory=dict)
    columns: Sequence[Column] = ()

    @staticmethod
    def describe(X: Any, precomputed: bool = False, opaque: bool = False, labels: Any = None) -> "Inputs":
        """Describe training objects.

        Parameters
        ----------
        X : array, sparse matrix, data frame, list or RowSource
            The objects.
        precomputed : bool, default=False
            Whether X holds comparisons with the training objects.
        opaque : bool, default=False
            Whether only the user's own functions will see the objects, so that they are not converted.
        labels : array-like of shape (n_rows,), default=None
            They help to tell a data frame's column of times from one that only numbers the rows.

        Returns
        -------
        Inputs
        """
        if isinstance(X, RowSource):
            return _of_source(X, precomputed, opaque)
        if precomputed:
            shape = np.shape(X)
            if len(shape) not in (2, 3):
                raise ValueError(f"a precomputed X has 2 or 3 dimensions, not shape {shape}")
            return Inputs("stack", (shape[1], shape[2] if len(shape) == 3 else 1))
        if hasattr(X, "columns"):
            return _of_frame(X, labels, opaque)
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

    @cached_property
    def schema(self) -> Schema:
        """The `columns` by name."""
        return Schema({column.name: column for column in self.columns})

    def source(self, X: Any, owner: str = "the model") -> RowSource:
        """Return X as a row source, whose rows still need `conform`. `owner` names the model in messages."""
        if isinstance(X, RowSource):
            return X.aligned(self)
        return ArraySource(self._checked(X, owner))

    def conform(self, rows: Objects) -> Objects:
        """Return rows of a source in the form of the training objects.

        Sparse rows may have any width, since a libsvm file does not state its own.
        """
        if self.kind == "vectors" and sparse.issparse(rows):
            return with_width(rows, max(rows.shape[1], self.shape[0]))
        if self.kind == "table" and sparse.issparse(rows):
            raise ValueError("this model was trained on a table with named columns, not on a libsvm file")
        return self._checked(rows, "the model", finite=False)

    def _checked(self, X: Any, owner: str, finite: bool = True) -> Objects:
        if self.kind == "objects":
            return _objects(X)
        if self.kind == "table" and hasattr(X, "columns"):
            return self._with_schema(self._by_name(X))
        array = _numbers(X, finite and self.kind != "table")
        if self.kind == "stack":
            array = self._stack(dense(array), owner)
        if array.ndim != 1 + max(len(self.shape), 1):
            raise ValueError(f"Expected a row for each object, got shape {array.shape}. Reshape your data")
        if array.shape[1:] != tuple(self.shape):
            message = f"X has {np.prod(array.shape[1:])} features, but {owner} is expecting {self.shape[0]} features"
            hint = "; to read a libsvm file at the right width, pass open_libsvm(path) itself"
            raise ValueError(f"{message} as input{hint if sparse.issparse(array) else ''}")
        if self.kind == "table":
            import pandas as pd

            return self._with_schema(pd.DataFrame(dense(array), columns=list(self.names)))
        return array

    def _stack(self, array: Array, owner: str) -> Array:
        if array.ndim == 2:
            array = array[:, :, None]
        objects, functions = self.shape
        if array.ndim == 3 and functions > 1 and array.shape[1:] != (objects, functions):
            raise ValueError(f"X has shape {array.shape}, but {owner} needs (objects, {objects}, {functions})")
        return array

    def _by_name(self, table: Any) -> Any:
        """The training columns, whatever their order and case. Those that were set aside may be absent."""
        if table.columns.tolist() == list(self.names):
            return table
        loosely = {str(name).strip().casefold(): name for name in table.columns}
        found = {}
        for name in self.names:
            if name in table.columns:
                found[name] = name
            elif (loose := str(name).strip().casefold()) in loosely:
                found[name] = loosely[loose]
            elif not (name in self.schema and self.schema[name].is_set_aside):
                raise ValueError(f"the table lacks the column {name!r}, which the model was trained on")
        return table[list(found.values())].set_axis(list(found), axis=1)

    def _with_schema(self, table: Any) -> Any:
        if not self.columns or table.attrs.get("columns") is self.schema:
            return table
        table = table.copy(deep=False)
        table.attrs["columns"] = self.schema
        return table


def _of_source(source: RowSource, precomputed: bool, opaque: bool) -> Inputs:
    row = source.rows(slice(0, 1))
    if not hasattr(row, "columns") or precomputed:
        first = Inputs.describe(row, precomputed or (row.ndim == 3 and not opaque), opaque)
        return replace(first, layout=source.layout)
    columns = list(row.attrs.get("columns", {}).values())
    return Inputs("table", (row.shape[1],), row.columns.tolist(), source.layout, columns)


def _of_frame(frame: Any, labels: Any, opaque: bool) -> Inputs:
    from kernsift.data.columns.inference import Hints, infer_frame  # imports pandas

    if len(set(frame.columns)) < len(frame.columns):
        raise ValueError("the table has two columns with one name")
    columns = []
    if hasattr(frame, "iloc") and not opaque:
        usable = labels is not None and np.shape(labels) == (len(frame),)
        schema = infer_frame(frame, Hints(labels=np.asarray(labels) if usable else None), strict=False)
        columns = [schema[name] for name in frame.columns if name in schema]
    return Inputs("table", (frame.shape[1],), list(frame.columns), columns=columns)


def _objects(X: Any) -> Array:
    if isinstance(X, str | bytes) or not hasattr(X, "__len__") or hasattr(X, "columns") or sparse.issparse(X):
        raise ValueError("X must be a list of objects, as in training")
    if isinstance(X, np.ndarray):
        return X
    return np.fromiter(X, object, len(X))


def _numbers(X: Any, finite: bool) -> Matrix:
    """A float array or a canonical CSR array. `finite` refuses NaN and infinity."""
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
        # A finite sum settles it without an array of the same size.
        if finite and not np.isfinite(stored.sum()) and not np.isfinite(stored).all():
            raise ValueError("X holds NaN or infinity")
    return array
