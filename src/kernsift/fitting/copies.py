"""Finding rows that are copies of each other."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from kernsift.compute.arrays import Array, dense
from kernsift.data.sources import ArraySource, Objects, RowSource

LEAST_SHARE = 0.05  # of rows that repeat an earlier one; fewer hardly flatter a held-out score
LEAST_AGREEMENT = 0.9  # copies share their label, whereas rows that meet by chance often do not
FEW_VALUES = 20  # a column with no more than this repeats itself by chance
SAMPLE_ROWS = 20_000  # a larger source is read whole only if this many random rows show copies
PROFILE_ROWS = 2000  # enough to count a column's values
WIDE = 200  # sparse rows with more columns than this never meet by chance


def find_copies(objects: Objects | RowSource, targets: Array) -> Array | None:
    """Give each row a number that it shares with its exact copies, counting in order of first appearance.

    A copy that is held out rewards learning the others by heart. But where the columns take few values, new rows
    repeat old ones as well, and then that is the right thing to learn.

    Parameters
    ----------
    objects : matrix, data frame, array of objects or RowSource
    targets : ndarray of shape (n_rows,)

    Returns
    -------
    ndarray of shape (n_rows,) or None
        None if few rows are copies, or if chance would make them so.
    """
    source = objects if isinstance(objects, RowSource) else ArraySource(objects)
    if len(source) > SAMPLE_ROWS and not _sample_has_copies(source, targets):
        return None
    keys = _row_keys(source, source.blocks())
    if keys is None:
        return None
    copies = _number_distinct(keys, targets)
    n_distinct = int(copies.max()) + 1
    if not FEW_VALUES < n_distinct < (1 - LEAST_SHARE) * len(source):
        return None
    if len(np.unique(keys)) < LEAST_AGREEMENT * n_distinct:
        return None
    spread_out = np.arange(0, len(source), -(-len(source) // PROFILE_ROWS))
    return copies if _too_varied_for_chance(source.rows(spread_out), n_distinct) else None


def _sample_has_copies(source: RowSource, targets: Array) -> bool:
    rows = np.sort(np.random.default_rng(0).choice(len(source), SAMPLE_ROWS, replace=False))
    block_rows = source.blocks()[0].stop
    keys = _row_keys(source, np.array_split(rows, -(-SAMPLE_ROWS // block_rows)))
    if keys is None:
        return False
    repeats = SAMPLE_ROWS - (_number_distinct(keys, targets[rows]).max() + 1)
    # A row of the sample shows as a repeat only if its original was drawn too. Half of that count allows for chance.
    expected = LEAST_SHARE * SAMPLE_ROWS * SAMPLE_ROWS / len(source)
    return bool(repeats > expected / 2)


def _number_distinct(keys: Array, targets: Array) -> Array:
    """Number the distinct pairs of a key and a target, in order of first appearance."""
    _, key_codes = np.unique(keys, return_inverse=True)
    _, target_codes = np.unique(targets, return_inverse=True)
    _, first_rows, pair_codes = np.unique(key_codes * len(keys) + target_codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_rows))[pair_codes]


def _row_keys(source: RowSource, blocks: list[Any]) -> Array | None:
    """A hash of each row; None for objects that only the user's function understands."""
    keys = []
    for block in blocks:
        hashes = _hash_rows(source.rows(block))
        if hashes is None:
            return None
        keys.append(hashes)
    return np.concatenate(keys)


def _hash_rows(objects: Objects) -> Array | None:
    if sparse.issparse(objects):
        spans = pairwise(objects.indptr.tolist())
        indices = objects.indices.astype(np.int64)
        return np.array([hash((indices[a:b].tobytes(), objects.data[a:b].tobytes())) for a, b in spans])
    if not hasattr(objects, "iloc") and objects.dtype != object:
        return np.array([hash(row.tobytes()) for row in objects.reshape(len(objects), -1)])

    import pandas as pd

    table = _as_table(objects)
    kinds = {pd.api.types.infer_dtype(column) for _, column in table.items() if column.dtype == object}
    if not kinds <= {"string", "bytes", "floating", "integer", "boolean", "empty"}:
        return None
    return pd.util.hash_pandas_object(table, index=False).to_numpy()


def _too_varied_for_chance(objects: Objects, n_distinct: int) -> bool:
    """Whether one column has many values, or all together have too many combinations for this many rows to meet."""
    if sparse.issparse(objects) and objects.shape[1] > WIDE:
        return True
    entropy = 0.0
    for _, column in _as_table(objects).items():
        shares = column.astype(object).value_counts(normalize=True).to_numpy()
        entropy -= shares @ np.log(shares)
        if len(shares) > FEW_VALUES or entropy > 2 * np.log(n_distinct):  # the birthday bound
            return True
    return False


def _as_table(objects: Objects) -> Any:
    import pandas as pd

    if hasattr(objects, "iloc"):
        return objects
    return pd.DataFrame(dense(objects).reshape(objects.shape[0], -1))
