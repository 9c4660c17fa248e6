"""The OpenCL back end. Work is cut to fit the device, and points that are used again stay on it.

Sparse points, and float64 on a device that lacks it, are worked on by the host: the results keep their
precision, so solutions stay certified.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from kernsift.compute.arrays import Array, dense, spans
from kernsift.compute.backend import Respond, Term
from kernsift.compute.cpu import CPU
from kernsift.compute.forms import Form, Kind
from kernsift.compute.opencl_device import Device, Packed
from kernsift.compute.points import Points

PLAIN = Form(Kind.LINEAR)
DENSIFY_BELOW = 4096  # columns; narrower sparse points are made dense for the device
OUTPUTS_AT_ONCE = 4
LONGEST_RUN = 2048  # terms that are summed in the device's precision

Operand = tuple[Packed, dict[bool, Any]]  # panels, and the terms for forms of distance (True) or of products


class OpenClBackend:
    def __init__(self, device: Device, reopen: Callable[[], "OpenClBackend"]) -> None:
        self.device, self.reopen = device, reopen
        self.name = f"opencl: {device.description}"

    def __reduce__(self) -> tuple[Any, ...]:
        return self.reopen, ()  # a context cannot be pickled, so each worker opens its own

    def product(self, left: Array, right: Array) -> Array:
        if not self._takes(left, right):
            return CPU.product(left, right)
        return self._blocks([PLAIN], _plain(left), _plain(right.astype(left.dtype, copy=False)))[0]

    def gram(self, vectors: Array, weights: Array) -> Array:
        vectors = vectors.astype(np.float64, copy=False)
        if not self._takes(vectors):
            return CPU.gram(vectors, weights)
        total = np.zeros((len(vectors), len(vectors)))
        for span in spans(len(weights), max(1, self.device.buffer_bytes // (8 * (len(vectors) + 128)))):
            points = _plain(vectors[:, span])
            total += self._blocks([PLAIN], points, points, factors=weights[span])[0]
        return np.tril(total)

    def compare(self, forms: Sequence[Form], rows: Points, objects: Points) -> Array:
        if not self._takes(rows.values, objects.values):
            return CPU.compare(forms, rows, objects)
        return self._blocks(forms, rows, objects)

    def apply(self, term: Term) -> Array:
        forms, rows, objects, weights, _ = term
        if not self._takes(rows.values, objects.values):
            return CPU.apply(term)
        out = np.zeros((len(rows), weights.shape[2]))
        at_once = 1 if weights.shape[2] == 1 else OUTPUTS_AT_ONCE
        for part in spans(len(objects), self._most_rows(objects)):
            summed = self.operand(objects, part, left=True)
            # Each run of objects leaves a partial sum for each row, and those must fit a buffer too.
            runs = -(-(part.stop - part.start) // LONGEST_RUN) + 1
            for span in spans(
                len(rows), min(self._most_rows(rows), max(1, self.device.buffer_bytes // (8 * at_once * runs)))
            ):
                kept = self.operand(rows, span, left=False)
                for form, factors in zip(forms, weights, strict=True):
                    for outputs in spans(weights.shape[2], at_once):
                        out[span, outputs] += self._sums(
                            form, summed, kept, factors[part, outputs].astype(rows.dtype), at_once
                        )
        return out

    def round_trip(self, terms: Sequence[Term], respond: Respond) -> list[Array]:
        if not all(self._takes(term.rows.values, term.objects.values) for term in terms):
            return CPU.round_trip(terms, respond)
        response = respond(slice(0, len(terms[0].rows)), np.sum([self.apply(term) for term in terms], axis=0))[None]
        return [
            np.stack([self.apply(Term([form], term.objects, term.rows, response)) for form in term.forms])
            for term in terms
        ]

    def launch(self, form: Form, left: Operand, right: Operand, dtype: np.dtype[Any], lower: bool = False) -> Any:
        """Queue one block of comparisons, and return its buffer."""
        tiling, rows, columns = self.device.tiling(dtype), left[0].rows, right[0].rows
        out, group = (self.device.empty(rows * columns * dtype.itemsize), (tiling.group_columns, tiling.group_rows))
        size = left[0].tiles * group[0], right[0].tiles * group[1]
        ending = np.int64(rows), np.int64(columns), np.int32(lower), out
        self.device.run("compare", dtype, int(form.kind), 1, size, group, *_operands(form, left, right, dtype), *ending)
        return out

    def _takes(self, *matrices: Any) -> bool:
        return all(
            min(matrix.shape) > 0
            and (matrix.dtype == np.float32 or self.device.has_float64)
            and (not sparse.issparse(matrix) or matrix.shape[1] < DENSIFY_BELOW)
            and 256 * 8 * matrix.shape[1] < self.device.buffer_bytes
            for matrix in matrices
        )

    def _most_rows(self, points: Points) -> int:
        return self.device.buffer_bytes // ((points.values.shape[1] + 8) * points.dtype.itemsize) - 128

    def operand(self, points: Points, span: slice, left: bool, factors: Array | None = None) -> Operand:
        key, whole = (self.device, left), span == slice(0, len(points)) and factors is None
        if whole and key in points.resident:
            return points.resident[key]
        tiling = self.device.tiling(points.dtype)
        width = tiling.tile_rows if left else tiling.tile_columns
        packed = self.device.pack(dense(points.values[span]), width, factors)
        padding = 0, packed.tiles * width - packed.rows
        terms = {
            distance: self.device.upload(np.pad(values[span], padding))
            for distance, values in ((True, points.norms), (False, points.shifts))
        }
        if whole:
            points.resident[key] = packed, terms
        return packed, terms

    def _blocks(self, forms: Sequence[Form], rows: Points, objects: Points, factors: Array | None = None) -> Array:
        """With `factors` on the depth this is a Gram matrix, of which only the lower half is made."""
        side = min(self._most_rows(rows), int(np.sqrt(self.device.buffer_bytes / rows.dtype.itemsize)))
        out = np.zeros((len(forms), len(rows), len(objects)), rows.dtype)
        for span in spans(len(rows), side):
            left = self.operand(rows, span, left=True, factors=factors)
            for part in spans(len(objects) if factors is None else span.stop, side):
                right, lower = self.operand(objects, part, left=False), factors is not None and part == span
                for form, matrix in zip(forms, out, strict=True):
                    block = self.device.download(
                        self.launch(form, left, right, rows.dtype, lower), (left[0].rows, right[0].rows), rows.dtype
                    )
                    matrix[span, part] = np.tril(block) if lower else block
        return out

    def _sums(self, form: Form, summed: Operand, kept: Operand, weights: Array, outputs: int) -> Array:
        dtype, tiling = weights.dtype, self.device.tiling(weights.dtype)
        padded = np.zeros((summed[0].tiles * tiling.tile_rows, outputs), dtype)
        padded[: len(weights), : weights.shape[1]] = weights
        # Shorter runs make more groups, which a device needs when there are few rows.
        run = max(1, min(LONGEST_RUN // tiling.tile_rows, summed[0].tiles * kept[0].tiles // (4 * self.device.units)))
        shape = -(-summed[0].tiles // run), outputs, kept[0].tiles * tiling.tile_columns
        out, group = (
            self.device.empty(int(np.prod(shape)) * dtype.itemsize),
            (tiling.group_columns, tiling.group_rows),
        )
        ending = np.int64(summed[0].tiles), np.int64(run), self.device.upload(padded), out
        size = kept[0].tiles * group[0], shape[0] * group[1]
        self.device.run(
            "apply", dtype, int(form.kind), outputs, size, group, *_operands(form, summed, kept, dtype), *ending
        )
        return (
            self.device.download(out, shape, dtype).sum(axis=0, dtype=np.float64)[: weights.shape[1], : kept[0].rows].T
        )


def _plain(matrix: Array) -> Points:
    zeros = np.zeros(len(matrix), matrix.dtype)
    return Points(matrix, zeros, zeros)


def _operands(form: Form, left: Operand, right: Operand, dtype: np.dtype[Any]) -> tuple[Any, ...]:
    settings = map(dtype.type, (form.gamma, form.coef0, form.degree, 4 * np.finfo(dtype).eps))
    return (
        left[0].panels,
        left[1][form.of_distance],
        right[0].panels,
        right[1][form.of_distance],
        np.int64(left[0].depth),
        *settings,
    )
