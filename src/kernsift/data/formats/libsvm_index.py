"""The index of a libsvm file: where each row starts, and its label. One parallel pass builds it and checks the file."""

import zipfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kernsift.compute.arrays import Array, spans
from kernsift.compute.progress import progress
from kernsift.compute.threads import map_threads
from kernsift.data.files import DataError, atomic, cached, stamp
from kernsift.data.formats.libsvm_parser import NO_GROUP
from kernsift.data.formats.libsvm_text import Parsed, TextFile
from kernsift.data.sources import moments


class Index(NamedTuple):
    """What is known of a file without reading its rows again."""

    offsets: Array  # where each row starts, then the file's size
    labels: Array
    groups: Array  # empty without qid
    moments: Array  # of each block's values
    extent: Array  # the largest index, and where the first row with index 0 starts (or -1)


class Piece(NamedTuple):
    """The pairs of some rows, with their indices as they were written."""

    values: Array
    indices: Array
    ends: Array  # of each row

    @staticmethod
    def copied(parsed: Parsed, largest_index: int) -> "Piece":
        """Keep what a parse gave, which the next would overwrite."""
        indices = parsed.indices.astype(np.int32 if largest_index < 2**31 else np.int64)
        return Piece(parsed.values.copy(), indices, parsed.starts[1:].copy())


class Block(NamedTuple):
    """What one block of the file adds to the index."""

    offsets: Array
    labels: Array
    groups: Array | None
    moments: tuple[float, float, float]
    largest_index: int
    first_zero: int | None
    piece: Piece | None


def build_index(file: TextFile, block_bytes: int, keep_rows: bool) -> tuple[Index, list[Piece]]:
    """Check every line, and return the index, with the pieces of the rows if `keep_rows`."""
    size = file.path.stat().st_size
    cuts = spans(size, block_bytes)
    summaries = map_threads(lambda span: _summarise(file.lines_from(span), keep_rows), cuts)
    blocks = list(progress(summaries, len(cuts), f"checking {Path(file.name).name}"))
    if not any(len(block.offsets) for block in blocks):
        raise DataError(f"{file.name}: the file has no rows")
    offsets = np.concatenate([*(block.offsets for block in blocks), [size]])
    labels = np.concatenate([block.labels for block in blocks])
    groups = np.zeros(0, np.int64)
    if any(block.groups is not None for block in blocks):
        groups = np.concatenate([np.full(len(b.labels), NO_GROUP) if b.groups is None else b.groups for b in blocks])
    for name, missing in (("label", np.isnan(labels)), ("qid", groups == NO_GROUP)):
        if missing.any() and not missing.all():
            raise file.error(offsets[missing.argmax()], f"this row has no {name}, but others do")
    largest_index = max(block.largest_index for block in blocks)
    first_zero = next((block.first_zero for block in blocks if block.first_zero is not None), -1)
    block_moments = np.array([block.moments for block in blocks])
    index = Index(offsets, labels, groups, block_moments, np.array([largest_index, first_zero]))
    return index, [block.piece for block in blocks if block.piece is not None]


def cached_index(file: TextFile, origin: Path, block_bytes: int) -> Index:
    """Return the index from the cache. One that is missing, damaged or read-only costs only the time to build it."""
    unreadable = OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile
    with suppress(*unreadable), np.load(cached("index", origin, ".npz")) as saved:
        return Index(**saved)
    before = stamp(origin)
    index, _ = build_index(file, block_bytes, keep_rows=False)
    if stamp(origin) != before:
        raise DataError(f"{file.name}: the file changed while it was being read")
    with suppress(OSError), atomic(cached("index", origin, ".npz")) as scratch:
        np.savez(scratch, **index._asdict())
    return index


def _summarise(parsed: Parsed, keep_rows: bool) -> Block:
    first_zero = None
    if parsed.indices.min(initial=1) == 0:
        row = np.searchsorted(parsed.starts, parsed.indices.argmin(), "right") - 1
        first_zero = int(parsed.offsets[row])
    groups = parsed.groups.copy() if (parsed.groups != NO_GROUP).any() else None
    largest_index = int(parsed.indices.max(initial=0))
    piece = Piece.copied(parsed, largest_index) if keep_rows else None
    return Block(parsed.offsets, parsed.labels, groups, moments(parsed.values), largest_index, first_zero, piece)
