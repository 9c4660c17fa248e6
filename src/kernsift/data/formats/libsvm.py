"""A libsvm file as a row source: checked and indexed in one parallel pass, then read by byte offset."""

import copy
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from kernsift.compute.arrays import Array, Matrix, spans
from kernsift.compute.threads import map_threads
from kernsift.data.files import DataError, stamp, unpacked
from kernsift.data.formats.libsvm_index import Index, Piece, build_index, cached_index
from kernsift.data.formats.libsvm_text import TextFile
from kernsift.data.sources import RowSource, pooled_variance

BLOCK_BYTES = 1 << 19  # of text that a thread parses at once, so that it stays in the processor's cache
HOLD_BELOW = 32 << 20  # a smaller file stays in memory as it is parsed, and needs no cached index


class LibsvmSource(RowSource):
    """A checked libsvm file, whose rows are sparse matrices. `open_libsvm` makes one, and describes its arguments.

    Attributes
    ----------
    base : {0, 1}
        The index of the first column.
    stated : bool
        Whether the user chose `base`.
    held : sparse array or None
        All the rows, if they are kept in memory.
    """

    def __init__(self, file: TextFile, index: Index, zero_based: bool | None, width: int | None) -> None:
        self.file, self.index, self.stamp = file, index, stamp(file.path)
        self.labels = None if np.isnan(index.labels[0]) else index.labels
        self.groups = index.groups if len(index.groups) else None
        self.stated = zero_based is not None
        self.held: Matrix | None = None
        self._number_columns(index.extent[1] >= 0 if zero_based is None else zero_based, width)

    def _number_columns(self, zero_based: bool, width: int | None) -> None:
        largest, first_zero = map(int, self.index.extent)
        if first_zero >= 0 and not zero_based:
            advice = "if this file counts from 0, set zero_based (--zero-based)"
            raise self.file.error(first_zero, f"index 0, where indices start at 1 (as in the training file); {advice}")
        self.base = 0 if zero_based else 1
        self.width = max(largest + 1 - self.base, width or 1)

    def __len__(self) -> int:
        return len(self.index.labels)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "held": None}

    @property
    def row_bytes(self) -> float:
        return 12 * self._pairs / len(self) + 8  # a value and an index for each pair, and the row's start

    @property
    def _pairs(self) -> int:
        return int(self.index.moments[:, 0].sum())

    @property
    def parses_text(self) -> bool:
        return self.held is None

    @property
    def layout(self) -> dict[str, Any]:
        return {"format": "libsvm", "zero_based": self.base == 0}

    def aligned(self, inputs: Any) -> "LibsvmSource":
        zero_based = inputs.layout.get("zero_based")
        if self.stated or zero_based in (None, self.base == 0):
            return self
        other = copy.copy(self)
        other._number_columns(zero_based, None)
        return other

    def spelling(self, row: int) -> str:
        """A row's label as it is written."""
        with open(self.file.path, "rb") as file:
            file.seek(self.index.offsets[row])
            return file.read(400).replace(b"#", b" ").split()[0].decode()

    def fingerprint(self) -> object:
        return str(self.file.path), self.stamp, self.base, self.width

    def variance(self) -> float:
        return pooled_variance(self.index.moments, len(self) * self.width)

    def rows(self, numbers: Array | slice) -> Matrix:
        if self.held is not None:
            whole = isinstance(numbers, slice) and numbers == slice(0, len(self))
            return self.held.copy() if whole else self.held[numbers]
        if stamp(self.file.path)[:2] != self.stamp[:2]:
            raise DataError(f"{self.file.name}: the file changed after it was opened")
        starts, stops = self.index.offsets[:-1][numbers], self.index.offsets[1:][numbers]
        step = max(1, int(BLOCK_BYTES * len(self) / self.index.offsets[-1]))

        def read(part: slice) -> Piece:
            return Piece.copied(self.file.ranges(starts[part], stops[part]), self.width)

        whole = isinstance(numbers, slice) and len(starts) == len(self)
        return self.matrix(map_threads(read, spans(len(starts), step)), whole)

    def matrix(self, pieces: Iterable[Piece], whole: bool) -> Matrix:
        """Join pieces. The `whole` file's size is known, so its pieces are placed as they come, never held twice."""
        size = self._pairs
        if not whole:
            pieces = list(pieces)
            size = sum(len(piece.values) for piece in pieces)
        index_type = np.int32 if max(size, self.width) < 2**31 - 1 else np.int64
        values, columns = np.empty(size), np.empty(size, index_type)
        starts = [np.zeros(1, index_type)]
        filled = 0
        for piece in pieces:
            span = slice(filled, filled + len(piece.values))
            values[span] = piece.values
            np.subtract(piece.indices, self.base, out=columns[span], casting="unsafe")
            starts.append((piece.ends + filled).astype(index_type))
            filled = span.stop
        row_starts = np.concatenate(starts)
        return sparse.csr_array((values, columns, row_starts), (len(row_starts) - 1, self.width))


def open_source(paths: Sequence[Path], options: dict[str, Any], like: Any) -> RowSource:
    """Open a libsvm file for the command line or a config. A training file may turn out to hold a kernel."""
    source = open_libsvm(paths[0], zero_based=options.get("zero_based"))
    if like is not None:
        return source.aligned(like)

    from kernsift.data.formats import libsvm_kernel  # which builds on this module

    if not source.stated and libsvm_kernel.is_kernel(source):
        return libsvm_kernel.open_source(paths, options, like)
    return source


def open_libsvm(
    path: str | os.PathLike[str], *, zero_based: bool | None = None, width: int | None = None, in_memory: bool = False
) -> LibsvmSource:
    """Check a libsvm file, and return it as a row source.

    Parameters
    ----------
    path : str or path
        The file, which may be gz, bz2 or xz.
    zero_based : bool, default=None
        Whether indices count from 0. By default they do if the file uses index 0, and a model that is given the source
        applies its training file's choice.
    width : int, default=None
        Pad the rows with zeros to this many columns.
    in_memory : bool, default=False
        Keep the rows as they are checked, which saves a second parse if all of them will be read.

    Returns
    -------
    LibsvmSource

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "a.svm").write_text("1 2:0.5\\n-1 1:3\\n")
    ...     X, y = open_libsvm(Path(folder, "a.svm")).read()
    >>> X.toarray().tolist(), y.tolist()
    ([[0.0, 0.5], [3.0, 0.0]], [1.0, -1.0])
    """
    file = TextFile(unpacked(Path(path)).absolute(), str(path))
    if not in_memory and file.path.stat().st_size >= HOLD_BELOW:
        return LibsvmSource(file, cached_index(file, Path(path), BLOCK_BYTES), zero_based, width)
    index, pieces = build_index(file, BLOCK_BYTES, keep_rows=True)
    source = LibsvmSource(file, index, zero_based, width)
    source.held = source.matrix(pieces, whole=True)
    return source


def write_rows(file: Any, rows: Matrix, labels: Array, digits: int = 7, base: int = 1) -> None:
    """Append rows to an open text file, with indices from `base`."""
    matrix = sparse.csr_array(rows)
    pairs: list[Any] = [None] * (2 * matrix.nnz)
    pairs[::2], pairs[1::2] = (matrix.indices + base).tolist(), matrix.data.tolist()
    starts, pair = matrix.indptr.tolist(), f" %d:%.{digits}g"
    for label, start, stop in zip(labels.tolist(), starts, starts[1:], strict=False):
        file.write(f"{label}{pair * (stop - start) % tuple(pairs[2 * start : 2 * stop])}\n")
