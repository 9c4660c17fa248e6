"""Each embedding's `transform`, in ONNX's operators."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kernsift.compare import Embedding, Learned, Raw, Robust, Standardised, Table
from kernsift.compare.encoding import Encoding
from kernsift.model.onnx.columns import Columns
from kernsift.model.onnx.graph import NotExportable, Tensor
from kernsift.model.onnx.learned import learned_vectors


def embed(embedding: Embedding, columns: Columns) -> Tensor:
    """Return the vectors of the graph's input rows."""
    if type(embedding) not in TRANSFORMS:
        raise NotExportable(f"its embedding {type(embedding).__name__} has no equal among ONNX's standard operators")
    return TRANSFORMS[type(embedding)](embedding, columns)


def _raw(embedding: Raw, columns: Columns) -> Tensor:
    return columns.matrix(embedding.columns)


def _standardised(embedding: Standardised, columns: Columns) -> Tensor:
    return _scaled(columns.matrix(embedding.columns), embedding)


def _table(embedding: Table, columns: Columns) -> Tensor:
    blocks = []
    if numbers := columns.numbers(embedding.encoding):
        blocks.append(((columns.graph.side_by_side(numbers) - embedding.centre) * embedding.factors).fill_gaps(0.0))
    return columns.graph.side_by_side(blocks + _one_hot(embedding.encoding, columns))


def _robust(embedding: Robust, columns: Columns) -> Tensor:
    if embedding.encoding is None:
        return _scaled(_tamed(columns.matrix(), embedding), embedding.standardised)
    blocks = []
    if numeric := columns.numbers(embedding.encoding):
        numbers = columns.graph.side_by_side(numeric)
        blocks.append(_scaled(_tamed(numbers, embedding), embedding.standardised))
        blocks.append(numbers.then("IsNaN").cast(np.float64).take(embedding.gap_columns, axis=1))
    return columns.graph.side_by_side(blocks + _one_hot(embedding.encoding, columns))


def _tamed(numbers: Tensor, embedding: Robust) -> Tensor:
    if embedding.limits is None:
        return numbers
    is_logged = embedding.log_scales > 0
    ratios = numbers / np.where(is_logged, embedding.log_scales, 1.0)
    # ONNX Runtime has Asinh only in single precision.
    arcsinh = ratios.then("Sign") * (ratios.then("Abs") + (ratios * ratios + 1.0).then("Sqrt")).then("Log")
    least, greatest = embedding.limits
    clipped = numbers.graph.node("Where", is_logged, arcsinh, numbers).then("Max", least).then("Min", greatest)
    return numbers.then("IsNaN").then("Where", embedding.fills, clipped)


def _scaled(numbers: Tensor, embedding: Standardised) -> Tensor:
    centre = 0.0 if embedding.centre is None else embedding.centre
    return (numbers.take(embedding.used, axis=1) - centre).fill_gaps(0.0) * embedding.factors


def _one_hot(encoding: Encoding, columns: Columns) -> list[Tensor]:
    return [
        columns.codes(categories).then("Equal", np.arange(len(categories.values))).cast(np.float64)
        for categories in encoding.categories
        if categories.values
    ]


TRANSFORMS: dict[type, Callable[[Any, Columns], Tensor]] = {
    Raw: _raw,
    Standardised: _standardised,
    Table: _table,
    Robust: _robust,
    Learned: learned_vectors,
}
