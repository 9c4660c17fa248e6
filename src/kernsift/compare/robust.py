"""A scaling that outliers, skew and gaps do not upset. It is the default wherever no function is learned."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from kernsift.compare.embeddings import Embedding, Standardised
from kernsift.compare.encoding import Encoding
from kernsift.compare.tables import join_blocks
from kernsift.compute.arrays import Array, Matrix, dense, spans, stack, with_width
from kernsift.compute.records import record
from kernsift.data.sources import Objects

EXTREME = 10.0  # robust standard deviations from the median; a value beyond is taken for an outlier or a heavy tail
SKEWED = 2.0  # the ratio of the upper half of a column's bulk to its lower half, from which it counts as skewed
NORMAL_RANGE = 3.29  # from the 5% to the 95% point, in standard deviations
MAX_SPARSE_WIDTH = 2048  # wider sparse data is counts or indicators, which are only standardised
QUANTILE_ROWS = 10_000
DENSE_AT_ONCE = 1 << 22  # values; sparse rows are made dense in pieces of this size


@record("robust")
@dataclass(frozen=True)
class Robust(Embedding):
    """Columns at unit spread, after their outliers and heavy tails have been tamed.

    A column that is skewed and has an extreme tail is put on a logarithmic scale. Values more than ten robust standard
    deviations from the median are then clipped. An ordinary column is therefore only standardised. A column that had
    gaps in training gets a second column that marks them. In a data frame, categories are one-hot, and text and
    sequences are TF-IDF vectors, as in `Table`.

    Attributes
    ----------
    encoding : Encoding or None
        For a data frame.
    log_scales : ndarray of shape (n_numeric,) or None
        Where this is positive, x becomes ``arcsinh(x / log_scale)``.
    limits : ndarray of shape (2, n_numeric) or None
        The least and the greatest value after that.
    fills : ndarray of shape (n_numeric,) or None
        What a gap becomes.
    gap_columns : ndarray or None
        The numeric columns whose gaps are marked.
    standardised : Standardised
        Of the tamed numbers.

    Examples
    --------
    >>> X = np.append(np.linspace(-1, 1, 999), 1e9)[:, None]  # one glitch
    >>> Robust().fit(X).transform(np.array([[-1.0], [1.0]])).round(1).tolist()
    [[-1.7], [1.6]]
    """

    encoding: Any = field(default=None, compare=False, repr=False)
    log_scales: Any = field(default=None, compare=False, repr=False)
    limits: Any = field(default=None, compare=False, repr=False)
    fills: Any = field(default=None, compare=False, repr=False)
    gap_columns: Any = field(default=None, compare=False, repr=False)
    standardised: Any = field(default=None, compare=False, repr=False)

    def fit(self, objects: Objects) -> Self:
        if objects.ndim != 2:
            raise ValueError("these objects are not vectors: give the function an embedding, such as TfIdf()")
        encoding = Encoding.fit(objects) if hasattr(objects, "iloc") else None
        numbers = objects if encoding is None else encoding.transform(objects).numbers
        fitted = type(self)(encoding)
        if not sparse.issparse(numbers) or numbers.shape[1] <= MAX_SPARSE_WIDTH:
            n_rows = np.clip(DENSE_AT_ONCE // max(numbers.shape[1], 1), 100, QUANTILE_ROWS)
            sample = dense(numbers[:: math.ceil(numbers.shape[0] / n_rows)])
            rules = np.array([_rule(column) for column in sample.T]).reshape(-1, 4).T
            gap_columns = np.zeros(0, np.intp) if encoding is None else np.flatnonzero(np.isnan(numbers).any(axis=0))
            fitted = replace(fitted, log_scales=rules[0], limits=rules[1:3], fills=rules[3], gap_columns=gap_columns)
        return replace(fitted, standardised=Standardised().fit(fitted._tamed(numbers)))

    def transform(self, objects: Objects) -> Matrix:
        if self.encoding is None:
            return self.standardised.transform(self._tamed(objects))
        numbers, codes, blocks = self.encoding.transform(objects)
        scaled = dense(self.standardised.transform(self._tamed(numbers)))
        return join_blocks(np.hstack([scaled, np.isnan(numbers[:, self.gap_columns])]), codes, blocks, self.encoding)

    def _tamed(self, numbers: Matrix) -> Matrix:
        if self.limits is None:
            return numbers
        numbers = with_width(numbers, len(self.fills))
        if sparse.issparse(numbers):
            pieces = spans(numbers.shape[0], DENSE_AT_ONCE // max(numbers.shape[1], 1)) or [slice(0)]
            return stack([sparse.csr_array(self._tamed(numbers[span].toarray())) for span in pieces])
        values = np.array(numbers, np.float64)
        logged = np.flatnonzero(self.log_scales)
        values[:, logged] = np.arcsinh(values[:, logged] / self.log_scales[logged])
        np.clip(values, *self.limits, out=values)
        np.copyto(values, self.fills, where=np.isnan(values))
        return values


class _Rule(NamedTuple):
    log_scale: float
    least: float
    greatest: float
    fill: float


def _rule(column: Array) -> _Rule:
    """Decide how to tame one column. One that is mostly zeros is judged by its other values."""
    known = column[~np.isnan(column)].astype(np.float64)
    if not known.any():
        return _Rule(0.0, -np.inf, np.inf, 0.0)
    is_sparse = np.count_nonzero(known) < len(known) / 2
    values = known[known != 0] if is_sparse else known
    low, middle, high = np.quantile(values, [0.05, 0.5, 0.95])
    is_skewed = high - middle > SKEWED * (middle - low)
    starts_near_zero = values.min() >= 0 and middle > 2 * low  # otherwise a logarithm would change little
    lower_spread = 2 * (middle - low) / NORMAL_RANGE  # which the tail cannot inflate
    log_scale = 0.0
    if is_skewed and starts_near_zero and values.max() > middle + EXTREME * lower_spread:
        log_scale = float(np.quantile(values[values > 0], 0.1))
        known, low, middle, high = (np.arcsinh(each / log_scale) for each in (known, low, middle, high))
    spread = (high - low) / NORMAL_RANGE
    if is_sparse:
        spread = max(spread, abs(middle))
    reach = EXTREME * spread or np.inf
    return _Rule(log_scale, middle - reach, middle + reach, float(np.median(known)))
