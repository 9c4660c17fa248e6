"""Vectors made ready for comparison: centred or compressed, in one precision, with their lengths."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from kernsift.compute.arrays import Array, Matrix, dense, size_in_bytes, spans, stack, with_width
from kernsift.compute.forms import Form
from kernsift.compute.tiles import compress_rows

SPARSE_BELOW = 0.3  # the share of non-zeros under which the sparse product beats the BLAS
NARROW = 64  # columns; up to this many, the dense product is as quick whatever the zeros
CENTRED_AT_ONCE = 1 << 20  # values; centring makes a float64 copy, which must not be one of a whole model
SINGLE_ROUNDING = 2.0**-24


@dataclass(frozen=True)
class Points:
    """x.z = values(x).values(z) + shifts(x) + shifts(z), and norms are squared distances to the centre."""

    values: Matrix
    norms: Array
    shifts: Array
    resident: dict[Any, Any] = field(default_factory=dict, compare=False)  # copies on a device

    def __len__(self) -> int:
        return len(self.norms)

    def __getitem__(self, rows: Array | slice) -> "Points":
        if isinstance(rows, slice) and rows == slice(None):
            return self
        if not isinstance(rows, slice) and rows.dtype != bool and not sparse.issparse(self.values):
            return Points(self.values.take(rows, axis=0), self.norms[rows], self.shifts[rows])  # twice as quick
        return Points(self.values[rows], self.norms[rows], self.shifts[rows])

    def __reduce__(self) -> tuple[Any, ...]:
        return Points, (self.values, self.norms, self.shifts)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.norms.dtype

    @property
    def cost(self) -> float:
        """Roughly the multiplications in one comparison with one of these."""
        stored = self.values.nnz / SPARSE_BELOW if sparse.issparse(self.values) else self.values.size
        return 20 + stored / max(len(self), 1)

    @property
    def nbytes(self) -> int:
        return size_in_bytes(self.values) + 2 * self.norms.nbytes

    def terms(self, form: Form) -> Array:
        return self.norms if form.of_distance else self.shifts

    @staticmethod
    def join(parts: Sequence["Points"]) -> "Points":
        return Points(*(stack([getattr(p, name) for p in parts]) for name in ("values", "norms", "shifts")))

    @staticmethod
    def collect(parts: Iterator["Points"], count: int) -> "Points":
        """Join parts that make `count` points in all. Dense parts are let go as they arrive."""
        first = next(parts)
        if len(first) == count:
            return first
        if sparse.issparse(first.values):
            return Points.join([first, *parts])
        values = np.empty((count, first.values.shape[1]), first.dtype)
        whole, start = Points(values, np.empty(count, first.dtype), np.empty(count, first.dtype)), 0
        for part in chain([first], parts):
            span = slice(start, start + len(part))
            whole.values[span], whole.norms[span], whole.shifts[span] = part.values, part.norms, part.shifts
            start = span.stop
        return whole


@dataclass(frozen=True)
class Frame:
    """How vectors become points. Two sets of points can be compared when one frame made both."""

    width: int
    compressed: bool
    centre: Array | None = None
    dtype: type = np.float64

    @staticmethod
    def around(vectors: Matrix, forms: Sequence[Form], allowance: float) -> "Frame":
        """A frame in single precision, if that keeps the error of a comparison within `allowance`."""
        count, width = vectors.shape
        stored = vectors.nnz if sparse.issparse(vectors) else np.count_nonzero(vectors)
        small = count * count * width < 1 << 24  # not worth the set-up of a sparse matrix
        if width > NARROW and stored < SPARSE_BELOW * count * width and (sparse.issparse(vectors) or not small):
            frame = Frame(width, True)
        elif count and any(form.of_distance for form in forms):
            # Without centring, the distance formula loses every digit on features with a large offset.
            frame = Frame(width, False, np.asarray(vectors.mean(axis=0, dtype=np.float64)).ravel())
        else:
            frame = Frame(width, False)
        if allowance > 0 and frame.rounding(vectors, forms) <= allowance:
            return replace(frame, dtype=np.float32)
        return frame

    def rounding(self, vectors: Matrix, forms: Sequence[Form]) -> float:
        """The largest error that single precision would give a comparison of these vectors."""
        radius = max(float(_square_lengths(self._centred(piece)).max(initial=0)) for piece in self._pieces(vectors))
        if not 1e-20 < radius < 1e20:
            return np.inf
        offset = 0.0 if self.centre is None else float(self.centre @ self.centre)
        return SINGLE_ROUNDING * max(
            form.sensitivity(radius if form.of_distance else radius + offset) for form in forms
        )

    def place(self, vectors: Matrix) -> Points:
        """Missing columns count as zeros; so do the frame's own, against columns past its width."""
        return Points.collect(map(self._place_piece, self._pieces(vectors)), vectors.shape[0])

    def _pieces(self, vectors: Matrix) -> Iterator[Matrix]:
        count = vectors.shape[0]
        step = max(1, CENTRED_AT_ONCE // max(self.width, 1))
        if self.centre is None or count <= step:
            return iter([vectors])
        return (vectors[span] for span in spans(count, step))

    def _place_piece(self, vectors: Matrix) -> Points:
        beyond = _square_lengths(vectors[:, self.width :]) if vectors.shape[1] > self.width else 0.0
        values = self._centred(with_width(vectors, self.width))
        values = _compress(values, self.dtype) if self.compressed else np.ascontiguousarray(dense(values), self.dtype)
        lengths = _square_lengths(values) + beyond
        if not lengths.max(initial=0) < np.finfo(self.dtype).max / 4:
            raise ValueError("a row holds NaN, infinity or a value too large to square")
        norms: Array = lengths.astype(self.dtype)
        shifts = np.zeros_like(norms)
        if self.centre is not None:
            shifts[:] = np.einsum("ij,j->i", values, self.centre.astype(self.dtype))
            shifts += self.centre @ self.centre / 2
        return Points(values, norms, shifts)

    def _centred(self, vectors: Matrix) -> Matrix:
        return vectors if self.centre is None else dense(vectors) - self.centre


def _square_lengths(vectors: Matrix) -> Array:
    if not sparse.issparse(vectors):
        return np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64)
    squares = np.append(np.square(vectors.data, dtype=np.float64), 0.0)
    return np.add.reduceat(squares, vectors.indptr[:-1]) * (np.diff(vectors.indptr) > 0)


def _compress(vectors: Matrix, dtype: type) -> Matrix:
    if sparse.issparse(vectors):
        parts = vectors.data.astype(dtype, copy=False), vectors.indices, vectors.indptr
        return sparse.csr_array(parts, vectors.shape)
    stored = np.count_nonzero(vectors)
    values: Array = np.empty(stored + 1, dtype)
    indices = np.empty(stored + 1, np.int32)
    starts = np.empty(len(vectors) + 1, np.int32 if stored < 2**31 else np.int64)
    compress_rows(np.ascontiguousarray(vectors), values, indices, starts)
    return sparse.csr_array((values[:-1], indices[:-1], starts), vectors.shape)
