"""Columns of whole numbers that only count or name the rows. In a sorted table they would give the label away."""

import re
from typing import Any, Literal

import numpy as np

from kernsift.compute.arrays import Array

RESERVED = re.compile(r"id|#|rownames|unnamed: 0(\.\d+)?|__index_level_\d+__|", re.IGNORECASE)
IDENTIFIER_WORDS = {"id", "idx", "index", "key", "no", "nr", "row", "rowid", "serial", "uid", "unnamed"}
POSITION_WORDS = {
    *("t", "time", "timestamp", "date", "epoch", "step", "frame", "tick", "cycle", "period", "age"),
    *("sec", "second", "minute", "hour", "day", "week", "month", "quarter", "year"),
    *("x", "y", "z", "pos", "position", "depth", "distance", "offset", "wavelength", "rank"),
}
# Measurements repeat by chance. A column with this many times fewer repeats than chance gives was made not to repeat.
FEWER_REPEATS = 10
PROBE_ROWS = 200  # that rule out most columns at once
LEAST_RISING_ROWS = 20  # fewer rows may rise by accident
YEARS = (1700, 2100)
LEAST_DRIFT = 0.3  # the correlation between the labels of neighbouring rows that suggests a series


def is_reserved(name: Any) -> bool:
    """Tell whether a column is called id, or is the index that pandas or R wrote."""
    return bool(RESERVED.fullmatch(str(name)))


def numbering(name: Any, numbers: Array, labels: Array | None) -> Literal["counter", "position"] | None:
    """Tell whether a column numbers the rows.

    Parameters
    ----------
    name : str
        The column's name, which only settles what its numbers leave open.
    numbers : ndarray of shape (n_rows,)
        Its values.
    labels : ndarray of shape (n_rows,) or None
        The labels, of any type.

    Returns
    -------
    {"counter", "position"} or None
        "position" if the numbers could as well be a time or a place, and None if they are ordinary numbers.

    Examples
    --------
    >>> [numbering(name, np.arange(100.0), None) for name in ("patient", "day")]
    ['counter', 'position']
    """
    first = numbers[:PROBE_ROWS]
    if len(first) < 3 or (first % 1 > 0).any() or 2 * len(np.unique(first)) < len(first):
        return None
    known = ~np.isnan(numbers)
    numbers, labels = numbers[known], None if labels is None else labels[known]
    count, span = len(numbers), np.ptp(numbers) + 1
    repeats = np.count_nonzero(np.diff(np.sort(numbers)) == 0)
    if repeats > count / (2 * FEWER_REPEATS) or (numbers % 1).any():
        return None
    words = {word.lower().removesuffix("s") for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(name))}
    if words & IDENTIFIER_WORDS and "index" not in words and count >= LEAST_RISING_ROWS:
        return "counter"
    if FEWER_REPEATS * (repeats + 1) > count**2 / (2 * span):  # the birthday problem's expected number of repeats
        rising = count >= LEAST_RISING_ROWS and (np.diff(numbers) > 0).all()
        return "position" if rising else None
    if words & IDENTIFIER_WORDS:
        return "counter"
    are_years = numbers.min() >= YEARS[0] and numbers.max() <= YEARS[1]
    if are_years or words & POSITION_WORDS or (labels is not None and _drifts(labels[np.argsort(numbers)])):
        return "position"
    return "counter"


def _drifts(labels: Array) -> bool:
    """Whether neighbouring rows have like labels, other than by having been sorted by them."""
    if labels.dtype.kind not in "iuf":
        labels = np.unique(labels.astype(str), return_inverse=True)[1]
    steps = np.diff(labels.astype(float))
    is_sorted = (steps >= 0).all() or (steps <= 0).all()
    distinct = len(np.unique(labels))
    in_blocks = np.count_nonzero(steps) < distinct <= len(labels) / 2
    if is_sorted or in_blocks:
        return False
    centred = labels - labels.mean()
    correlation = centred[1:] @ centred[:-1] / (centred @ centred)
    return bool(correlation > max(LEAST_DRIFT, 3 / np.sqrt(len(labels))))
