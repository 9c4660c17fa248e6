"""Finding whether rows were recorded in order, so that neighbouring rows are alike."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from kernsift.compute.arrays import Array
from kernsift.data.sources import BLOCK_BYTES, Objects, RowSource

STRETCHES = 100  # so that a held-out tenth is still ten stretches from all over the file
SHORTEST, LONGEST = 5, 1000  # rows in a stretch
ANCHORS = 500  # rows examined: their share of closer neighbours then has a standard error of 0.02 or less
MOST_COLUMNS = 200  # examined, of wide data
# The share of rows that are closer to the next row than to one further on. Rows in random order give 0.5, real tables
# that are only sorted give up to 0.75, and slowly changing signals give 0.85 or more.
CLOSER_SHARE = 0.8
STANDARD_ERRORS = 4  # by which the share must exceed a half, in any of so many columns
ONE_WAY_SHARE = 0.9  # of a sorted column's steps


def stretch_length(n_rows: int) -> int:
    """Return how many consecutive rows are held out together, if the rows are in order."""
    return int(np.clip(n_rows // STRETCHES, SHORTEST, LONGEST))


def is_in_order(source: RowSource, classes: Array | None = None) -> bool:
    """Return whether the rows follow a date column, or some column changes little from one row to the next.

    A column changes little if a row is nearly always closer to the next row than to one a stretch further on.
    Sorting a file by its class, its target or a column brings similar rows together too, but the row a stretch
    further on is then about as similar as the next. Only the sorted column itself differs, and it is left out.

    Parameters
    ----------
    source : RowSource
    classes : ndarray of shape (n_rows,), default=None
        Each row's class. A row is compared with the two others only if both are of its class, or neither is.
    """
    length = stretch_length(len(source))
    if len(source) < 10 * length or source.rows(slice(0, 1)).ndim != 2:
        return False
    rng = np.random.default_rng(0)
    n_starts = len(source) - 2 * length
    n_anchors = min(ANCHORS, n_starts, int(BLOCK_BYTES / max(source.row_bytes, 1)) + 1)
    anchors = np.sort(rng.choice(n_starts, n_anchors, replace=False))
    further = anchors + rng.integers(length, 2 * length, n_anchors)  # varied, in case the rows have a period
    rows, positions = np.unique([anchors, anchors + 1, further], return_inverse=True)
    triples = positions.reshape(3, -1)
    if classes is not None:
        own, of_next, of_further = classes[rows][triples]
        triples = triples[:, (own == of_next) == (own == of_further)]

    return any(_shows_order(values[triples], kind) for values, kind in _columns(source.rows(rows)))


def _shows_order(triples: Array, kind: str) -> bool:
    """The evidence of one column, from its values in some rows, in the next ones, and in ones further on."""
    own, of_next, of_further = triples
    to_next, to_further = of_next - own, of_further - own
    if _goes_one_way(to_next) or _goes_one_way(to_further):  # the file is sorted by it, whole or in pieces
        return kind == "date" and len(np.unique(own)) > 2 * SHORTEST
    if kind == "category":
        to_next, to_further = np.sign(to_next), np.sign(to_further)
    closer = np.sum(np.abs(to_next) < np.abs(to_further))
    farther = np.sum(np.abs(to_next) > np.abs(to_further))
    significant = closer - farther > STANDARD_ERRORS * np.sqrt(closer + farther)
    return bool(significant and closer > CLOSER_SHARE * (closer + farther))


def _goes_one_way(steps: Array) -> bool:
    rises, falls = np.sum(steps > 0), np.sum(steps < 0)
    return bool(max(rises, falls) > ONE_WAY_SHARE * (rises + falls))


def _columns(objects: Objects) -> Iterator[tuple[Array, str]]:
    """Each column as floats, with its kind: "number", "date" or "category"."""
    if hasattr(objects, "iloc"):
        for _, column in objects.iloc[:, :MOST_COLUMNS].items():
            if column.dtype.kind in "biuf":
                yield column.to_numpy(np.float64, na_value=np.nan), "number"
            elif column.dtype.kind == "M":
                yield (column - column.min()).dt.total_seconds().to_numpy(np.float64, na_value=np.nan), "date"
            else:
                yield column.astype(str).factorize()[0].astype(np.float64), "category"
        return
    if sparse.issparse(objects):
        used, positions, counts = np.unique(objects.indices, return_inverse=True, return_counts=True)
        compact = sparse.csr_array((objects.data, positions, objects.indptr), (objects.shape[0], len(used)))
        matrix = compact[:, np.argsort(-counts, kind="stable")[:MOST_COLUMNS]].toarray()
    elif objects.dtype.kind in "biuf":
        matrix = objects[:, np.argsort(-np.count_nonzero(objects, axis=0), kind="stable")[:MOST_COLUMNS]]
    else:
        return
    for values in matrix.T.astype(np.float64):
        yield values, "number"
