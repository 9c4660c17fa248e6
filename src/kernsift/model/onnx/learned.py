"""The learned embedding's `transform`, in ONNX's operators."""

import numpy as np

from kernsift.compare.basis import Basis
from kernsift.compare.encoding import Encoding
from kernsift.compare.learned import Learned
from kernsift.compute.arrays import Array
from kernsift.model.onnx.columns import Columns
from kernsift.model.onnx.graph import Tensor


def learned_vectors(embedding: Learned, columns: Columns) -> Tensor:
    """Return the sum of the vectors that each row's values look up in the table."""
    basis, table = embedding.basis, embedding.table.astype(np.float64)
    n_numeric = len(basis.columns)
    terms = []
    if isinstance(basis.reader, Encoding):
        numeric = columns.numbers(basis.reader)
        numbers = columns.graph.side_by_side(numeric) if numeric else None
        for categories, first in zip(basis.reader.categories, basis.starts[n_numeric:], strict=False):
            lines = table[first : first + len(categories.values)]
            with_unseen = np.vstack([lines, np.zeros(table.shape[1])])  # the code -1 takes the last line
            terms.append(columns.graph.constant(with_unseen).take(columns.codes(categories).take(0, axis=1), axis=0))
    else:
        numbers = columns.matrix()
    if numbers is not None and n_numeric:
        terms.append(_interpolated(numbers.take(basis.columns, axis=1), basis, table[: len(basis.knots)]))
    if not terms:
        columns.declare_rest()
        return columns.zeros() + np.zeros(table.shape[1])
    return sum(terms[1:], terms[0])


def _interpolated(numbers: Tensor, basis: Basis, table: Array) -> Tensor:
    """The numeric columns' part of the sum: between two knots, a value takes a share of both their lines."""
    graph = numbers.graph
    firsts = basis.starts[: len(basis.columns)]
    gap_lines = basis.starts[1 : len(basis.columns) + 1] - 1
    knots = graph.constant(np.nan_to_num(basis.knots))

    # A binary search, in all the columns at once, for the last knot that is not above the value.
    lines = graph.constant(firsts)
    for power in reversed(range(int((gap_lines - firsts).max()).bit_length())):
        further = (lines + 2**power).then("Min", gap_lines - 1)
        lines = knots.take(further, axis=0).then("LessOrEqual", numbers).then("Where", further, lines)
    lines = numbers.then("IsNaN").then("Where", gap_lines, lines)

    widths = np.append(np.diff(basis.knots), np.nan)  # NaN from a column's last knot on, where its vector is flat
    inverse_widths = graph.constant(np.nan_to_num(1 / widths))
    shares = ((numbers - knots.take(lines, axis=0)) * inverse_widths.take(lines, axis=0)).fill_gaps(0.0)
    shares = shares.then("Max", 0.0)
    vectors = graph.constant(table)
    below = _weighted_sum(1.0 - shares, vectors.take(lines, axis=0))
    above = _weighted_sum(shares, vectors.take((lines + 1).then("Min", gap_lines), axis=0))
    return below + above


def _weighted_sum(weights: Tensor, vectors: Tensor) -> Tensor:
    """Over the columns, of vectors of shape (rows, columns, dimensions)."""
    return (weights.then("Unsqueeze", [1]) @ vectors).take(0, axis=1)
