"""Rows that are put together from the columns of other rows, and the model's scores for them.

Explanations ask only what the model says about such rows, so they hold for every embedding and form.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from kernsift.compute.arrays import Array, spans, with_width
from kernsift.data.sources import ArraySource, Objects
from kernsift.model.examples import BACKGROUND_ROWS
from kernsift.model.heads import Vote
from kernsift.model.inputs import Inputs
from kernsift.model.predictor import Model

MIXED_CELLS = 1 << 21  # that are made and scored at a time


def has_columns(model: Model) -> bool:
    """Return whether the model's objects are rows of columns, and not strings or precomputed comparisons."""
    return model.inputs.kind in ("table", "vectors")


def class_scores(model: Model) -> Callable[[Array], Array]:
    """Return the map from outputs to the scores that are explained: one column, or one for each of several classes."""
    head = replace(model.head, by_pair=False) if isinstance(model.head, Vote) else model.head
    return lambda outputs: head.decision(outputs).reshape(len(outputs), -1)


def background_of(model: Model, background: Any) -> Objects:
    """Return the user's typical rows as the model takes them, or else the model's own, or None."""
    if background is None:
        return None if model.examples is None else model.examples.background
    source = model.inputs.source(background)
    if not len(source):
        raise ValueError("the background has no rows")
    size = min(len(source), BACKGROUND_ROWS)
    rows = np.sort(np.random.default_rng(0).choice(len(source), size, replace=False))
    return model.inputs.conform(source.rows(rows))


def column_names(inputs: Inputs, positions: Array) -> list[str]:
    """Return names for the columns of a matrix: a libsvm file's own indices, or positions from 0."""
    if inputs.layout.get("format") != "libsvm":
        return [f"x{position}" for position in positions]
    first = 0 if inputs.layout.get("zero_based") else 1
    return [f"feature {position + first}" for position in positions]


def readable(inputs: Inputs, objects: Objects) -> pd.DataFrame:
    """Return rows as a data frame for people: dates are dates, and a sparse matrix has only its filled columns."""
    if hasattr(objects, "iloc"):
        frame = objects.reset_index(drop=True)
        for column in inputs.columns:
            if column.kind == "date" and column.name in frame.columns and frame[column.name].dtype.kind in "iuf":
                frame[column.name] = pd.to_datetime(column.numbers(frame[column.name]), unit="s")
        return frame
    if inputs.kind != "vectors":
        return pd.DataFrame({"object": [item.decode() if isinstance(item, bytes) else item for item in objects]})
    positions, matrix = _filled_columns(objects)
    return pd.DataFrame(matrix, columns=column_names(inputs, positions))


class Pool:
    """Some rows, from whose columns new rows are mixed.

    Parameters
    ----------
    model : Model
    *batches : matrix or data frame
        The rows, which are numbered through the batches in order.

    Attributes
    ----------
    table : pandas.DataFrame
        The rows, as `readable` gives them. Its columns are the ones that are mixed.
    """

    def __init__(self, model: Model, *batches: Objects) -> None:
        self.model = model
        if model.inputs.kind == "table":
            self._rows = _join_frames(model.inputs, batches)
        elif any(sparse.issparse(batch) for batch in batches):
            width = max(batch.shape[1] for batch in batches)
            self._rows = sparse.vstack([with_width(sparse.csr_array(batch), width) for batch in batches], "csr")
        else:
            self._rows = np.concatenate(batches)
        if model.inputs.kind == "vectors":
            self._positions, self._matrix = _filled_columns(self._rows)
        self.table = readable(model.inputs, self._rows)

    def scores(self, origins: Array, finish: Callable[[Array], Array]) -> Array:
        """Return ``finish(outputs)`` for the rows whose column j is that of the pool's row ``origins[:, j]``."""
        pieces = spans(len(origins), max(1, MIXED_CELLS // max(origins.shape[1], 1)))
        mixtures = (ArraySource(self._mix(origins[piece])) for piece in pieces)
        return np.concatenate([block for mixed in mixtures for block in self.model.stream(mixed, finish)])

    def _mix(self, origins: Array) -> Objects:
        if self.model.inputs.kind == "table":
            columns = enumerate(self._rows.items())
            return pd.DataFrame({name: values.array.take(origins[:, j]) for j, (name, values) in columns}, copy=False)
        mixed = self._matrix[origins, np.arange(origins.shape[1])]
        if not sparse.issparse(self._rows):
            return mixed
        compact = sparse.csr_array(mixed)
        parts = compact.data, self._positions[compact.indices], compact.indptr
        return sparse.csr_array(parts, (len(mixed), self._rows.shape[1]))


def _filled_columns(matrix: Any) -> tuple[Array, Array]:
    """The positions and the values of a matrix's columns. Of a sparse one, only those that hold something count."""
    if not sparse.issparse(matrix):
        return np.arange(matrix.shape[1]), matrix
    positions, indices = np.unique(matrix.indices, return_inverse=True)
    compact = sparse.csr_array((matrix.data, indices, matrix.indptr), (matrix.shape[0], len(positions)))
    return positions, compact.toarray()


def _join_frames(inputs: Inputs, frames: tuple[pd.DataFrame, ...]) -> pd.DataFrame:
    """The columns that all the frames have, each with one dtype that is quick to take from and to read."""
    joined = {}
    for name in inputs.names:
        if not all(name in frame.columns for frame in frames):
            continue
        pieces = [frame[name] for frame in frames]
        column = inputs.schema.get(name)
        if column is not None and column.kind in ("number", "date"):
            same_dtype = len({piece.dtype for piece in pieces}) == 1
            if not same_dtype or pieces[0].dtype.kind not in "biufmM":
                pieces = [pd.Series(column.numbers(piece)) for piece in pieces]
        elif column is not None:
            pieces = [piece.astype("string") for piece in pieces]
        joined[name] = pd.concat(pieces, ignore_index=True)
        if column is not None and column.kind == "category":
            joined[name] = joined[name].astype("category")
    return pd.DataFrame(joined)
