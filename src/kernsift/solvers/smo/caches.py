"""The kernel values that the solver keeps: a square block for its rounds, and strips for its scans."""

from dataclasses import dataclass, field

import numpy as np

from kernsift.compute.arrays import Array, spans
from kernsift.compute.jit import compiled
from kernsift.compute.threads import map_threads
from kernsift.solvers.smo.kernels import Kernel, add_rows, product

COPY_COST = 25  # multiplications that take as long as keeping a value in the block, in place of computing it again
HEADROOM = 1.4  # a block that must be enlarged gets this many times the slots that it needs
BAND = 1024  # rows that share strips; enough for an efficient product, and few enough to share among threads


class BlockCache:
    """A square block of a kernel that is kept from round to round, so that only the newcomers' values are computed.

    Each variable of the working set has a slot: a row and a column of the block. They fill its top left corner.
    """

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.numbers = np.zeros(0, np.intp)  # of the variable in each slot
        self.block = np.zeros((0, 0), kernel.dtype)

    def load(self, numbers: Array, rows: Array, max_count: int) -> Array:
        """Hold the variables with these numbers and kernel rows, and return their positions in the order of the slots.

        `max_count` is the most variables that the next working sets can have.
        """
        count, size = len(numbers), len(self.block)
        stays = np.isin(self.numbers, numbers)
        n_kept = int(stays.sum())
        new_size = max(count, min(int(HEADROOM * count), max_count, self.kernel.max_block))
        fits = count <= size or size**2 + new_size**2 <= self.kernel.max_block**2  # both exist for a moment
        if not fits or n_kept * self.kernel.cost <= count * COPY_COST:
            self.block = np.zeros((0, 0), self.kernel.dtype)  # let go of the old one first
            self.numbers, self.block = numbers.copy(), self.kernel.between(rows, rows)
            return np.arange(count)

        self._close_gaps(stays)
        if count > size:
            kept, self.block = self.block[:n_kept, :n_kept], np.empty((new_size, new_size), self.kernel.dtype)
            self.block[:n_kept, :n_kept] = kept
            del kept
        self.numbers = np.append(self.numbers, np.setdiff1d(numbers, self.numbers))
        by_number = np.argsort(numbers)
        order = by_number[np.searchsorted(numbers, self.numbers, sorter=by_number)]
        self._fill(rows[order], n_kept)
        return order

    def _close_gaps(self, stays: Array) -> None:
        """Drop the variables that do not stay, and move the last ones into their slots."""
        n_kept = int(stays.sum())
        gaps, last = np.flatnonzero(~stays[:n_kept]), n_kept + np.flatnonzero(stays[n_kept:])
        _move_slots(self.block, last, gaps, len(stays))
        self.numbers[gaps] = self.numbers[last]
        self.numbers = self.numbers[:n_kept]

    def _fill(self, rows: Array, first: int) -> None:
        """Compute the slots from `first` on. They come in strips, each compared with itself and all before it."""
        height = min(BAND, self.kernel.max_block // 8)
        for start in range(first, len(rows), height):
            stop = min(start + height, len(rows))
            _place(self.kernel.between(rows[start:stop], rows[:stop]), start, self.block)


@dataclass
class _Band:
    """Some rows, with their values in the columns met so far. Each strip has a line for each of its columns."""

    span: slice
    columns: list[Array] = field(default_factory=list)
    strips: list[Array] = field(default_factory=list)

    def missing(self, columns: Array) -> Array:
        return np.setdiff1d(columns, np.concatenate([columns[:0], *self.columns]), assume_unique=True)

    @property
    def size(self) -> int:
        return sum(strip.size for strip in self.strips)


class ScanCache:
    """The values that scans compute, so that a row meets each support vector once however often it is scanned.

    The rows are cut into bands, in the order given. The last bands are given up if memory runs short.
    """

    def __init__(self, kernel: Kernel, rows: Array) -> None:
        self.kernel = kernel
        self.rows = rows[np.sort(np.unique(rows, return_index=True)[1])]
        self.places = np.zeros(rows.max() + 1, np.intp)
        self.places[self.rows] = np.arange(len(self.rows))
        self.bands = [_Band(span) for span in spans(len(self.rows), BAND)]
        self.leave_room(0)

    def leave_room(self, n_slots: int) -> None:
        """Keep to the memory that is left by a block with this many slots, and by its copy when it is enlarged."""
        self.max_values = min(self.kernel.max_block, len(self.rows)) ** 2 - 2 * n_slots**2
        self._keep_first([band.size for band in self.bands])

    def product(self, rows: Array, columns: Array, coef: Array) -> Array:
        """K[rows, columns] @ coef."""
        weights = np.bincount(columns, coef, minlength=len(self.places))
        used, places = np.flatnonzero(weights), self.places[rows]
        due = np.unique(places // BAND)
        sizes = [band.size for band in self.bands]
        for number in due[due < len(self.bands)]:
            sizes[number] += BAND * len(self.bands[number].missing(used))
        self._keep_first(sizes)
        scores = np.zeros(len(self.rows))

        def add_scores(band: _Band) -> None:
            missing = band.missing(used)
            for part in spans(len(missing), BAND):
                band.columns.append(missing[part])
                band.strips.append(self.kernel.between(missing[part], self.rows[band.span]))
            for numbers, strip in zip(band.columns, band.strips, strict=True):
                lines = np.flatnonzero(weights[numbers])
                add_rows(strip, lines, weights[numbers[lines]], scores[band.span])

        due_bands = [self.bands[number] for number in due[due < len(self.bands)]]
        list(map_threads(add_scores, due_bands, None if self.kernel.thread_safe else 1))
        total = scores[places]
        outside = places >= BAND * len(self.bands)
        total[outside] = product(self.kernel, rows[outside], columns, coef)
        return total

    def _keep_first(self, sizes: list[int]) -> None:
        """Keep as many bands as fit, if they have these sizes."""
        del self.bands[np.count_nonzero(np.cumsum(sizes) <= self.max_values) :]


@compiled()
def _move_slots(block: Array, sources: Array, targets: Array, count: int) -> None:
    """Copy some rows and columns over others, among the first `count`."""
    for k in range(len(sources)):
        source, target = block[sources[k]], block[targets[k]]
        for j in range(count):
            target[j] = source[j]
    for row in block[:count]:
        for k in range(len(sources)):
            row[np.uintp(targets[k])] = row[np.uintp(sources[k])]


@compiled()
def _place(strip: Array, start: int, block: Array) -> None:
    """Write the rows from `start`, and their mirror image in pieces that stay in the processor's cache."""
    height, width = strip.shape
    for i in range(height):
        source, target = strip[i], block[start + i]
        for j in range(width):
            target[j] = source[j]
    for first in range(0, height, 128):
        piece = strip[first : first + 128]
        for j in range(start):
            target = block[j, start + first :]
            for i in range(len(piece)):
                target[i] = piece[i, j]
