"""Cross-validation folds."""

from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.model_selection import GroupKFold, check_cv

from kernsift.compute.arrays import Array, dense
from kernsift.data.sources import Objects, take

FEW_VALUES = 20


def find_copies(objects: Objects, targets: Array) -> Array | None:
    """A number for each row that its copies share; None if few rows are copies, or chance would make them so.

    A copy that is held out rewards learning the others by heart. But where features take few values, new rows
    repeat old ones as well, and then that is right.
    """
    if (keys := _keys(objects)) is None:
        return None
    numbers: dict[Any, int] = {}
    copies = np.array([numbers.setdefault(row, len(numbers)) for row in zip(keys, targets.tolist(), strict=True)])
    if not FEW_VALUES < len(numbers) < 0.95 * len(copies) or len(set(keys)) < 0.9 * len(numbers):
        return None
    return copies if _varied(take(objects, slice(2000)), len(numbers)) else None


def _keys(objects: Objects) -> list[Any] | None:
    """Equal for equal rows; None for objects that only the user's function understands."""
    if sparse.issparse(objects):
        spans = pairwise(objects.indptr.tolist())
        return [hash((objects.indices[a:b].tobytes(), objects.data[a:b].tobytes())) for a, b in spans]
    if not hasattr(objects, "iloc") and objects.dtype.kind != "O":
        return [hash(row.tobytes()) for row in objects.reshape(len(objects), -1)]
    import pandas as pd

    table = _as_table(objects)
    kinds = {pd.api.types.infer_dtype(column) for _, column in table.items() if column.dtype == object}
    plain = kinds <= {"string", "bytes", "floating", "integer", "boolean"}
    return pd.util.hash_pandas_object(table, index=False).tolist() if plain else None


def _varied(objects: Objects, distinct: int) -> bool:
    """Whether one feature has many values, or all have too many combinations for this many rows to meet by chance."""
    if sparse.issparse(objects) and objects.shape[1] > 200:
        return True
    entropy = 0.0
    for _, column in _as_table(objects).items():
        shares = column.astype(object).value_counts(normalize=True).to_numpy()
        entropy -= shares @ np.log(shares)
        if len(shares) > FEW_VALUES or entropy > 2 * np.log(distinct):
            return True
    return False


def _as_table(objects: Objects) -> Any:
    import pandas as pd

    return objects if hasattr(objects, "iloc") else pd.DataFrame(dense(objects).reshape(objects.shape[0], -1))


def make_folds(
    cv: Any, targets: Array, groups: Array | None, seed: int, classes: bool, objects: Objects = None
) -> list[tuple[Array, Array]]:
    """(training rows, held-out rows) for a number of folds, a scikit-learn splitter, or a list of such pairs.

    With a number, groups stay whole; without groups, every fold gets its share of each class, or of the range
    of the values. There are never more folds than rows or groups. Copies among the `objects` stay together too.
    """
    rows = np.arange(len(targets))
    if not isinstance(cv, Integral):
        splitter = check_cv(cv, targets, classifier=classes)
        return [(rows[a], rows[b]) for a, b in splitter.split(rows[:, None], targets, groups)]
    if int(cv) < 2:
        raise ValueError(f"cv must be 2 or more, or a splitter, not {cv!r}")
    if groups is not None:
        if (count := len(np.unique(groups))) < 2:
            raise ValueError("cross-validation by groups needs at least two groups")
        return list(GroupKFold(min(int(cv), count), shuffle=True, random_state=seed).split(rows, groups=groups))
    if objects is not None and (copies := find_copies(objects, targets)) is not None:
        originals = make_folds(cv, targets[np.unique(copies, return_index=True)[1]], None, seed, classes)
        return [(rows[np.isin(copies, a)], rows[np.isin(copies, b)]) for a, b in originals]
    count, random = min(int(cv), len(rows)), np.random.default_rng(seed)
    shuffled = random.permutation(rows)
    deals = random.permuted(np.tile(np.arange(count), (-(-len(rows) // count), 1)), axis=1).ravel()
    fold = np.empty(len(rows), int)
    fold[shuffled[np.argsort(targets[shuffled], kind="stable")]] = rows % count if classes else deals[: len(rows)]
    return [(rows[fold != k], rows[fold == k]) for k in range(count)]
