"""A libsvm file as a row source: checked and indexed in one parallel pass, then read by byte offset."""

import copy
import os
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from kernsift.compute.arrays import Array, Matrix, spans
from kernsift.compute.progress import progress
from kernsift.compute.threads import map_threads
from kernsift.data.files import DataError, atomic, cached, stamp, unpacked
from kernsift.data.formats.libsvm_parser import NO_GROUP
from kernsift.data.formats.libsvm_text import Parsed, TextFile
from kernsift.data.sources import RowSource, moments, pooled_variance

BLOCK_BYTES = 1 << 19
HOLD_BELOW = 32 << 20  # a smaller file stays in memory as it is parsed, and needs no cached index


Piece = tuple[Array, Array, Array]  # values, their indices as written, and where each row ends


class Index(NamedTuple):
    offsets: Array  # where each row starts, then the file's size
    labels: Array
    groups: Array  # empty without qid
    moments: Array  # of each block's values
    extent: Array  # the largest index, and where the first row with index 0 starts (or -1)


class LibsvmSource(RowSource):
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
            cause = (
                "index 0, where indices start at 1 (as in the training file); "
                "if this file counts from 0, set zero_based"
            )
            raise self.file.error(first_zero, cause)
        self.base = 0 if zero_based else 1
        self.width = max(largest + 1 - self.base, width or 1)

    def __len__(self) -> int:
        return len(self.index.labels)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "held": None}

    @property
    def row_bytes(self) -> float:
        return 12 * self.index.moments[:, 0].sum() / len(self) + 8

    @property
    def parses_text(self) -> bool:
        return self.held is None

    @property
    def layout(self) -> dict[str, Any]:
        return {"format": "libsvm", "zero_based": self.base == 0}

    def aligned(self, inputs: Any) -> "LibsvmSource":
        layout = inputs.layout
        if self.stated or layout.get("zero_based", self.base == 0) == (self.base == 0):
            return self
        other = copy.copy(self)
        other._number_columns(layout["zero_based"], None)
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
            return _piece(self.file.ranges(starts[part], stops[part]), self.width)

        whole = isinstance(numbers, slice) and len(starts) == len(self)
        return self.matrix(map_threads(read, spans(len(starts), step)), whole)

    def matrix(self, pieces: Iterable[Piece], whole: bool) -> Matrix:
        """The whole file's size is known, so its pieces are placed as they come and never held twice."""
        if not whole:
            pieces = list(pieces)
        size = int(self.index.moments[:, 0].sum()) if whole else sum(len(piece[0]) for piece in pieces)
        kind = np.int32 if max(size, self.width) < 2**31 - 1 else np.int64
        values, columns, starts = np.empty(size), np.empty(size, kind), [np.zeros(1, kind)]
        for part, indices, ends in pieces:
            span = slice(at := starts[-1][-1], at + len(part))
            values[span] = part
            np.subtract(indices, self.base, out=columns[span], casting="unsafe")
            starts += [(ends + at).astype(kind)] if len(ends) else []
        joined = np.concatenate(starts)
        return sparse.csr_array((values, columns, joined), (len(joined) - 1, self.width))


def _piece(parsed: Parsed, largest: int) -> Piece:
    indices = parsed.indices.astype(np.int32 if largest < 2**31 else np.int64)
    return parsed.values.copy(), indices, parsed.starts[1:].copy()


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
    if in_memory or file.path.stat().st_size < HOLD_BELOW:
        kept: list[Piece] = []
        source = LibsvmSource(file, _build_index(file, kept), zero_based, width)
        source.held = source.matrix(kept, whole=True)
        return source
    return LibsvmSource(file, _cached_index(file, Path(path)), zero_based, width)


def _cached_index(file: TextFile, origin: Path) -> Index:
    """A cache that is missing, damaged or read-only costs only the time to build the index again."""
    unreadable = OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile
    with suppress(*unreadable), np.load(cached("index", origin, ".npz")) as saved:
        return Index(**saved)
    before = stamp(origin)
    index = _build_index(file, None)
    if stamp(origin) != before:
        raise DataError(f"{file.name}: the file changed while it was being read")
    with suppress(OSError), atomic(cached("index", origin, ".npz")) as scratch:
        np.savez(scratch, **index._asdict())
    return index


def _build_index(file: TextFile, kept: list[Piece] | None) -> Index:
    size = file.path.stat().st_size

    def summarise(span: slice) -> tuple[Any, ...]:
        parsed = file.lines_from(span)
        first_zero = size
        if parsed.indices.min(initial=1) == 0:
            first_zero = parsed.offsets[np.searchsorted(parsed.starts, parsed.indices.argmin(), "right") - 1]
        groups = (
            parsed.groups.copy() if (parsed.groups != NO_GROUP).any() else np.broadcast_to(NO_GROUP, len(parsed.groups))
        )
        extent = parsed.indices.max(initial=0), first_zero
        return (
            parsed.offsets,
            parsed.labels,
            groups,
            moments(parsed.values),
            extent,
            None if kept is None else _piece(parsed, extent[0]),
        )

    blocks = spans(size, BLOCK_BYTES)
    parts = list(progress(map_threads(summarise, blocks), len(blocks), f"checking {Path(file.name).name}"))
    if not any(len(part[0]) for part in parts):
        raise DataError(f"{file.name}: the file has no rows")
    offsets, labels, groups, block_moments, extents, parsed = zip(*parts, strict=True)
    if kept is not None:
        kept.extend(parsed)
    first_zero = min(extent[1] for extent in extents)
    index = Index(
        np.concatenate([*offsets, [size]]),
        np.concatenate(labels),
        np.concatenate(groups)
        if any(len(part) and part.max() != NO_GROUP for part in groups)
        else np.zeros(0, np.int64),
        np.array(block_moments),
        np.array([max(extent[0] for extent in extents), first_zero if first_zero < size else -1]),
    )
    for missing, name in ((np.isnan(index.labels), "label"), (index.groups == NO_GROUP, "qid")):
        if missing.any() and not missing.all():
            raise file.error(index.offsets[missing.argmax()], f"this row has no {name}, but others do")
    return index


def write_rows(file: Any, rows: Matrix, labels: Array, digits: int = 7, base: int = 1) -> None:
    """Append rows to an open text file, with indices from `base`."""
    matrix = sparse.csr_array(rows)
    pairs: list[Any] = [None] * (2 * matrix.nnz)
    pairs[::2], pairs[1::2] = (matrix.indices + base).tolist(), matrix.data.tolist()
    starts, pair = matrix.indptr.tolist(), f" %d:%.{digits}g"
    for label, start, stop in zip(labels.tolist(), starts, starts[1:], strict=False):
        file.write(f"{label}{pair * (stop - start) % tuple(pairs[2 * start : 2 * stop])}\n")
