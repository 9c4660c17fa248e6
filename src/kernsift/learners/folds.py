"""Cross-validation folds."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, check_cv

from kernsift.compute.arrays import Array


def make_folds(cv: Any, targets: Array, groups: Array | None, seed: int, classes: bool) -> list[tuple[Array, Array]]:
    """(training rows, held-out rows) for a number of folds, a scikit-learn splitter, or a list of such pairs.

    With a number, groups stay whole; without groups, every fold gets its share of each class, or of the range
    of the values. There are never more folds than rows or groups.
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
    count, random = min(int(cv), len(rows)), np.random.default_rng(seed)
    shuffled = random.permutation(rows)
    deals = random.permuted(np.tile(np.arange(count), (-(-len(rows) // count), 1)), axis=1).ravel()
    fold = np.empty(len(rows), int)
    fold[shuffled[np.argsort(targets[shuffled], kind="stable")]] = rows % count if classes else deals[: len(rows)]
    return [(rows[fold != k], rows[fold == k]) for k in range(count)]
