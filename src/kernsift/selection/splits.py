"""The one place that splits rows into those that train and those that are held out.

What is dealt out is units (`kernsift.fitting.training.Units`): groups, stretches of rows in order, copies, or single
rows. They are lined up by class or by target first, so that every part gets its share of each.
"""

from numbers import Integral
from typing import Any

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.data.sources import ArraySource, Objects
from kernsift.fitting.training import Training, find_units

Split = tuple[Array, Array]  # the training rows and the held-out rows


def make_folds(
    cv: Any, targets: Array, groups: Array | None, seed: int, classes: bool, objects: Objects = None
) -> list[Split]:
    """Return the folds of a cross-validation.

    Parameters
    ----------
    cv : int, scikit-learn splitter, or list of (training rows, held-out rows)
        With a number there are never more folds than units.
    targets : ndarray of shape (n_rows,)
    groups : ndarray of shape (n_rows,) or None
        Rows that share a group stay on one side.
    seed : int
    classes : bool
        Whether the targets are classes.
    objects : matrix, data frame or array of objects, default=None
        If given, and there are no groups, copies stay together and rows in order are held out in stretches.

    Returns
    -------
    list of (ndarray, ndarray)
        The training rows and the held-out rows of each fold.

    Examples
    --------
    >>> targets = np.array([0, 0, 0, 0, 1, 1])
    >>> [targets[held_out].tolist() for _, held_out in make_folds(2, targets, None, seed=0, classes=True)]
    [[0, 0, 1], [0, 0, 1]]
    """
    rows = np.arange(len(targets))
    if not isinstance(cv, Integral):
        from sklearn.model_selection import check_cv

        splitter = check_cv(cv, targets, classifier=classes)
        return [(rows[kept], rows[held]) for kept, held in splitter.split(rows[:, None], targets, groups)]
    if int(cv) < 2:
        raise ValueError(f"cv must be 2 or more, or a splitter, not {cv!r}")
    units = find_units(None if objects is None else ArraySource(objects), targets, groups, classes)
    rng = np.random.default_rng(seed)
    places = _line_up(units.of(rows), targets, classes, rng)
    n_units = int(places.max()) + 1
    n_folds = min(int(cv), n_units)
    fold_of_place = np.tile(np.arange(n_folds), (-(-n_units // n_folds), 1))
    if not classes:  # or the first fold would always get the lowest of each run of targets
        fold_of_place = rng.permuted(fold_of_place, axis=1)
    fold = fold_of_place.ravel()[places]
    return [(rows[fold != k], rows[fold == k]) for k in range(n_folds)]


def training_folds(data: Training, cv: Any, seed: int, rows: Array | None = None) -> list[Split]:
    """Return folds of the training data, or of some of its rows, as row numbers of `data`.

    `cv` is as for `make_folds`. With a number, and no `rows`, the rows of zero weight are in no fold.
    """
    classification = data.classes is not None
    if not isinstance(cv, Integral):
        return make_folds(cv, data.targets, data.groups, seed, classification)
    rows = data.usable() if rows is None else rows
    folds = make_folds(cv, data.targets[rows], data.units.of(rows), seed, classification)
    return [(rows[kept], rows[held]) for kept, held in folds]


def hold_out(
    data: Training, fraction: float, seed: int, max_rows: int | None = None, rows: Array | None = None
) -> Split:
    """Split the training data once.

    Parameters
    ----------
    data : Training
    fraction : float
        The share of the units to hold out.
    seed : int
    max_rows : int, default=None
        Roughly the most rows to hold out.
    rows : ndarray, default=None
        The rows to split. By default they are all those whose weight is not zero.

    Returns
    -------
    training, held_out : ndarray
        Row numbers of `data`, in the order of `rows`. Every class keeps some training rows, so on a handful of rows
        none may be held out.
    """
    rows = data.usable() if rows is None else rows
    if max_rows is not None:
        fraction = min(fraction, max_rows / len(rows))
    rng = np.random.default_rng(seed)
    targets = data.targets[rows]
    places = _line_up(data.units.of(rows), targets, data.classes is not None, rng)
    sizes = np.bincount(places)
    candidates = np.flatnonzero(sizes <= len(rows) / 2)  # a group of most of the rows must train
    n_held = int(np.clip(round(fraction * len(sizes)), 1, min(len(candidates), len(sizes) - 1)))
    evenly_spaced = ((np.arange(n_held) + rng.random()) * len(candidates) / n_held).astype(np.intp)
    is_held = np.zeros(len(sizes), bool)
    is_held[candidates[evenly_spaced]] = True
    if data.classes is not None:
        for code in np.setdiff1d(targets[is_held[places]], targets[~is_held[places]]):
            is_held[places[np.argmax(targets == code)]] = False
    return rows[~is_held[places]], rows[is_held[places]]


def _line_up(units: Array, targets: Array, classes: bool, rng: np.random.Generator) -> Array:
    """Sort the units by their rarest class or their mean target, ties at random. Return the place of each row's."""
    _, unit_of_row, sizes = np.unique(units, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise ValueError("holding rows out by groups needs at least two groups")
    if classes:
        _, codes, class_sizes = np.unique(targets, return_inverse=True, return_counts=True)
        commonness = np.argsort(np.argsort(class_sizes, kind="stable"))
        keys = np.full(len(sizes), len(class_sizes))
        np.minimum.at(keys, unit_of_row, commonness[codes])
    else:
        keys = np.bincount(unit_of_row, targets) / sizes
    shuffled = rng.permutation(len(sizes))
    places = np.empty(len(sizes), np.intp)
    places[shuffled[np.argsort(keys[shuffled], kind="stable")]] = np.arange(len(sizes))
    return places[unit_of_row]
