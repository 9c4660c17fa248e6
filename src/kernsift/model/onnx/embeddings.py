"""Each embedding's `transform`, in ONNX's operators."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kernsift.compare import Embedding, Raw, Standardised, Table
from kernsift.model.onnx.columns import Columns
from kernsift.model.onnx.graph import NotExportable, Tensor


def embed(embedding: Embedding, columns: Columns) -> Tensor:
    """Return the vectors of the graph's input rows."""
    if type(embedding) not in TRANSFORMS:
        raise NotExportable(f"its embedding {type(embedding).__name__} has no equal among ONNX's standard operators")
    return TRANSFORMS[type(embedding)](embedding, columns)


def _raw(embedding: Raw, columns: Columns) -> Tensor:
    return columns.matrix(embedding.columns)


def _standardised(embedding: Standardised, columns: Columns) -> Tensor:
    centre = 0.0 if embedding.centre is None else embedding.centre
    used = columns.matrix(embedding.columns).take(embedding.used, axis=1)
    return (used - centre).fill_gaps(0.0) * embedding.factors


def _table(embedding: Table, columns: Columns) -> Tensor:
    blocks = []
    if numbers := columns.numbers(embedding.encoding):
        blocks.append(((columns.graph.side_by_side(numbers) - embedding.centre) * embedding.factors).fill_gaps(0.0))
    for categories in embedding.encoding.categories:
        if categories.values:
            blocks.append(columns.codes(categories).then("Equal", np.arange(len(categories.values))).cast(np.float64))
    return columns.graph.side_by_side(blocks)


TRANSFORMS: dict[type, Callable[[Any, Columns], Tensor]] = {Raw: _raw, Standardised: _standardised, Table: _table}
