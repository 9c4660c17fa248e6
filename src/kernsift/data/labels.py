"""Labels that mean the same though they are spelt differently."""

from typing import Any

import numpy as np

from kernsift.compute.arrays import Array


def meaning(label: Any) -> Any:
    """What 1 shares with 1.0, and Yes with yes."""
    try:
        return float(label) if abs(float(label)) < 2**53 else str(label).casefold()
    except ValueError:
        return label.casefold()


def as_numbers(labels: Array) -> Array | None:
    """The labels as finite numbers, if they all are."""
    try:
        numbers = labels.astype(np.float64, copy=False)
    except ValueError:
        return None
    return numbers if np.isfinite(numbers).all() else None


def like_classes(labels: Array, classes: Array | None) -> Array:
    """Labels spelt as the classes are, or with none as numbers. Of "X" and "not X", the second takes all others."""
    if classes is None:
        if (numbers := as_numbers(labels)) is None:
            row = next(row for row in range(len(labels)) if as_numbers(labels[row : row + 1]) is None)
            raise ValueError(f"regression needs numbers as labels, and that of row {row + 1} is {str(labels[row])!r}")
        return numbers
    names, distinct = classes.tolist(), np.unique(labels)
    known = {meaning(name): name for name in names} | {name: name for name in names}
    rest = [f"not {name}" for name in names if len(names) == 2 and f"not {name}" in names]
    spelt = [known.get(label, known.get(meaning(label), [*rest, label][0])) for label in distinct.tolist()]
    return np.array(spelt)[np.searchsorted(distinct, labels)]
