"""Rows as sparse combinations of the lines of a table: the piecewise-linear basis of the learned embedding.

A numeric column has a line for each of its knots, and then one for a missing value. A value between two knots
takes a share of both their lines, and a value outside the knots takes the line of the nearest one. A categorical
column has a line for each category. The value zero takes no line at all, so that sparse rows stay sparse.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from kernsift.compare.embeddings import select_columns
from kernsift.compare.encoding import Encoded, Encoding
from kernsift.compare.proteins import are_windows
from kernsift.compare.residues import Residues
from kernsift.compare.text import TfIdf
from kernsift.compute.arrays import Array, Matrix
from kernsift.compute.jit import compiled
from kernsift.compute.records import record
from kernsift.data.sources import Objects

# The time of a training step grows with the lines of the table, so wide data gets fewer knots and columns.
MAX_RARE_COLUMNS, RARE_SHARE = 4096, 0.1
MAX_LINES = 4096
MIN_KNOTS, MAX_KNOTS = 4, 64
# A column is discrete, like one of days or of prices, if its median value comes this often. Then every value is a knot,
# up to this many times the usual number.
DISCRETE_REPEATS, DISCRETE_KNOTS = 10, 12


@record("basis")
@dataclass(frozen=True)
class Basis:
    """Which lines of a table each value of each column takes.

    Attributes
    ----------
    reader : Encoding, TfIdf, Residues or None
        What turns objects into columns. Vectors need nothing.
    columns : ndarray of shape (n_numeric,)
        The numeric columns in use, counted through the reader's numbers and then its sparse blocks.
    starts : ndarray of shape (n_numeric + n_categorical + 1,)
        The first line of each of those columns, then of each categorical column, and last the number of lines.
    knots : ndarray of shape (starts[n_numeric],)
        The value that each numeric line stands for. The last line of each column, for gaps, has NaN.

    Examples
    --------
    >>> X = np.array([[1.0], [2.0], [4.0]])
    >>> basis = Basis.fit(X)
    >>> basis.knots.tolist()
    [1.0, 2.0, 4.0, nan]
    >>> basis.expand(np.array([[3.0], [99.0], [np.nan]])).toarray().tolist()
    [[0.0, 0.5, 0.5, 0.0], [0.0, 0.0, 1.0, 0.0], [0.0, 0.0, 0.0, 1.0]]
    """

    reader: Any
    columns: Array
    starts: Array
    knots: Array

    @staticmethod
    def fit(objects: Objects) -> "Basis":
        """Place the knots. The labels play no part, so held-out rows may be among the objects.

        Parameters
        ----------
        objects : matrix, data frame or array of strings
            The training rows, or a sample of them.

        Returns
        -------
        Basis
        """
        reader = _fit_reader(objects)
        numbers, _ = _read(reader, objects)
        columns = _candidate_columns(numbers)
        by_column = sparse.csc_array(select_columns(numbers, columns))
        n_knots = int(np.clip(MAX_LINES // max(len(columns), 1), MIN_KNOTS, MAX_KNOTS))
        used, lines = [], []
        for column, values in zip(columns, np.split(by_column.data, by_column.indptr[1:-1]), strict=False):
            knots = _place_knots(values.astype(np.float64), objects.shape[0] - len(values), n_knots)
            if len(knots) > 1 or (len(knots) == 1 and np.isnan(values).any()):
                used.append(column)
                lines.append(np.append(knots, np.nan))
        sizes = [len(each) for each in lines] + _category_counts(reader)
        return Basis(reader, np.array(used, np.intp), np.cumsum([0, *sizes]), np.concatenate([[], *lines]))

    def expand(self, objects: Objects) -> Matrix:
        """Return each row's share of each line, as a sparse array of shape (n_rows, n_lines)."""
        numbers, codes = _read(self.reader, objects)
        numbers = select_columns(numbers, self.columns)
        n_rows, n_numeric = numbers.shape
        if sparse.issparse(numbers):
            values, columns, row_starts = numbers.data, numbers.indices, numbers.indptr
        else:
            values = numbers.ravel()
            columns = np.tile(np.arange(n_numeric, dtype=np.int32), n_rows)
            row_starts = np.arange(n_rows + 1) * n_numeric
        shares, lines, share_starts = _interpolate(
            values.astype(np.float64, copy=False),
            columns.astype(np.int32, copy=False),
            row_starts.astype(np.int64, copy=False),
            np.ascontiguousarray(codes, np.int32),
            self.starts,
            self.knots,
        )
        return sparse.csr_array((shares, lines, share_starts), (n_rows, self.starts[-1]))


def _fit_reader(objects: Objects) -> Any:
    if hasattr(objects, "iloc"):
        return Encoding.fit(objects)
    if objects.ndim == 2:
        return None
    return Residues() if are_windows(objects) else TfIdf().fit(objects)


def _category_counts(reader: Any) -> list[int]:
    if isinstance(reader, Encoding):
        return [len(categories.values) for categories in reader.categories]
    return reader.category_counts if isinstance(reader, Residues) else []


def _read(reader: Any, objects: Objects) -> tuple[Matrix, Array]:
    """Return the numeric columns as one matrix, and the category codes."""
    found = objects if reader is None else reader.transform(objects)
    if not isinstance(found, Encoded):
        return found, np.zeros((found.shape[0], 0), np.int32)
    if not found.blocks:
        return found.numbers, found.codes
    return sparse.hstack([sparse.csr_array(found.numbers), *found.blocks], format="csr"), found.codes


def _candidate_columns(numbers: Matrix) -> Array:
    """Return the columns that are not all zeros. Of very many, such as the words of texts, the rarest are left out."""
    if sparse.issparse(numbers):
        columns, counts = np.unique(numbers.indices[numbers.data != 0], return_counts=True)
    else:
        columns, counts = np.arange(numbers.shape[1]), np.count_nonzero(numbers, axis=0)
    too_rare = 0
    if len(columns) > MAX_RARE_COLUMNS:
        too_rare = min(np.sort(counts)[-MAX_RARE_COLUMNS - 1], RARE_SHARE * numbers.shape[0])
    return columns[counts > too_rare]


def _place_knots(non_zeros: Array, n_zeros: int, n_knots: int) -> Array:
    """Half the knots are quantiles of the values, and half of the distinct values, which resolves thin tails."""
    values = np.sort(non_zeros[~np.isnan(non_zeros)])
    knots, repeats = np.unique(values, return_counts=True)
    is_discrete = 0 < len(knots) <= DISCRETE_KNOTS * n_knots and np.median(repeats) >= DISCRETE_REPEATS
    if len(knots) > n_knots and not is_discrete:
        levels = np.linspace(0, 1, n_knots // 2 + 1)
        between = (levels[1:] + levels[:-1]) / 2
        by_value = values[np.round(between * (len(values) - 1)).astype(np.intp)]
        by_distinct_value = knots[np.round(levels * (len(knots) - 1)).astype(np.intp)]
        knots = np.union1d(by_value, by_distinct_value)
    if n_zeros or (len(knots) and knots[0] < 0 < knots[-1]):
        knots = np.union1d(knots, [0.0])
    return knots


@compiled()
def _interpolate(
    values: Array, columns: Array, row_starts: Array, codes: Array, starts: Array, knots: Array
) -> tuple[Array, Array, Array]:
    """Return the shares of the lines as the three arrays of a CSR matrix. The numbers come in that form too."""
    n_rows, n_categorical = codes.shape
    first_categorical = len(starts) - 1 - n_categorical
    shares = np.empty(2 * len(values) + codes.size, np.float32)
    lines = np.empty(len(shares), np.int32)
    share_starts = np.zeros(n_rows + 1, np.int32)
    count = 0
    for row in range(n_rows):
        for cell in range(row_starts[row], row_starts[row + 1]):
            value = values[cell]
            if value == 0:
                continue
            line = starts[columns[cell]]
            gap_line = starts[columns[cell] + 1] - 1
            length = gap_line - line
            while length > 1:  # a binary search for the last knot that is not above the value
                half = length >> 1
                line = line + half if knots[np.uint64(line + half)] <= value else line
                length -= half
            upper_share = 0.0
            if np.isnan(value):
                line = gap_line
            elif value > knots[line] and line + 1 < gap_line:
                upper_share = (value - knots[line]) / (knots[line + 1] - knots[line])
                lines[count] = line + 1
                shares[count] = upper_share
                count += 1
            lines[count] = line
            shares[count] = 1 - upper_share
            count += 1
        for column in range(n_categorical):
            if codes[row, column] >= 0:
                lines[count] = starts[first_categorical + column] + codes[row, column]
                shares[count] = 1
                count += 1
        share_starts[row + 1] = count
    return shares[:count], lines[:count], share_starts
