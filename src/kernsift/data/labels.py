"""What labels mean: classes or amounts, and which spellings are the same."""

import unicodedata
from contextlib import suppress
from typing import Any, Literal

import numpy as np

from kernsift.compute.arrays import Array

MOST_CLASSES = 1000
LEAST_ROWS_A_CLASS = 10


def meaning(label: Any) -> Any:
    """Return what 1 shares with 1.0 and with true, and Yes with yes."""
    text = unicodedata.normalize("NFC", str(label)).casefold()
    if text in ("true", "false"):
        return float(text == "true")
    with suppress(ValueError):
        if "_" not in text and abs(number := float(text)) < 2**53:  # Python reads 1_12 as 112
            return number
    return text


def as_numbers(labels: Array, with_units: bool = False) -> Array | None:
    """Return the labels as finite numbers, if they all are. `with_units` also takes such as $1,200.50 and 7 kg."""
    with suppress(ValueError):
        numbers = labels.astype(np.float64, copy=False)
        if np.isfinite(numbers).all() and not (labels.dtype.kind == "U" and (np.strings.find(labels, "_") >= 0).any()):
            return numbers
    if with_units:
        import pandas as pd

        from kernsift.data.columns.inference import Hints, read_column

        with suppress(ValueError):
            column, content = read_column("label", pd.Series(labels), Hints(keep=["label"]))
            if column.kind == "number" and isinstance(content, np.ndarray) and not np.isnan(content).any():
                return content
    return None


def likely_task(numbers: Array, counts: Array) -> Literal["classification", "regression"] | None:
    """Tell whether numeric labels are classes or amounts.

    Parameters
    ----------
    numbers : ndarray
        The distinct labels.
    counts : ndarray
        The number of rows that have each.

    Returns
    -------
    {"classification", "regression"} or None
        None if they could be either.

    Examples
    --------
    >>> likely_task(np.arange(26), np.full(26, 50)), likely_task(np.arange(100, 126), np.full(26, 50))
    ('classification', None)
    """
    numbers, position = np.unique(numbers, return_inverse=True)
    counts, distinct, rows = np.bincount(position, counts), len(numbers), counts.sum()
    if (numbers % 1).any():
        return "regression" if distinct > 10 else "classification"
    if distinct <= 5:
        return "classification"
    # The counts of an amount rise to a peak and thin out. Those of classes are even, or in no order.
    even = counts.max() <= 4 * counts.min() + 2 * np.sqrt(counts.mean())
    if distinct <= 10:
        steps, peak = np.diff(counts), counts.argmax()
        peaked = not even and (steps[:peak] >= 0).all() and (steps[peak:] <= 0).all()
        return None if peaked else "classification"
    if distinct > MOST_CLASSES or 2 * distinct > rows:
        return "regression"
    numbered = numbers[0] in (0, 1) and numbers[-1] - numbers[0] == distinct - 1
    if numbered and even and counts.min() > 1:
        return "classification"
    smooth = not even and np.corrcoef(counts[1:], counts[:-1])[0, 1] > 1 / 2
    return "regression" if distinct > 30 and (smooth or rows < LEAST_ROWS_A_CLASS * distinct) else None


def like_classes(labels: Array, classes: Array | None) -> Array:
    """Return labels spelt as the classes are, or with no classes as numbers.

    A label that matches no class stays as it is. Of two classes "X" and "not X", the second takes all such labels.
    """
    if classes is None:
        if (numbers := as_numbers(labels, with_units=True)) is None:
            row = next(row for row in range(len(labels)) if as_numbers(labels[row : row + 1]) is None)
            raise ValueError(f"regression needs numbers as labels, and that of row {row + 1} is {str(labels[row])!r}")
        return numbers
    names = classes.tolist()
    distinct, position = np.unique(labels, return_inverse=True)
    known = {meaning(name): name for name in names} | {name: name for name in names}
    rest = [f"not {name}" for name in names if len(names) == 2 and f"not {name}" in names]
    spelt = [known.get(label, known.get(meaning(label), [*rest, label][0])) for label in distinct.tolist()]
    mixed = len({isinstance(label, str) for label in spelt}) > 1
    return np.array(spelt, object if mixed else None)[position]


def unknown_labels(labels: Array, classes: Array) -> tuple[Array, list[str]]:
    """Return which labels, as `like_classes` gives them, match no class, and a notice that names them if any do."""
    names, listed = set(classes.tolist()), labels.tolist()
    strangers = [label for label in dict.fromkeys(listed) if label not in names]
    if not strangers:
        return np.zeros(len(labels), bool), []
    unknown = np.array([label not in names for label in listed])
    found, wanted = (
        ", ".join(map(repr, each[:5])) + (", ..." if each[5:] else "") for each in (strangers, classes.tolist())
    )
    return unknown, [f"in {unknown.sum():,} of {len(labels):,} rows the label ({found}) matches no class ({wanted})"]
