"""Row sources: data sets that are read a few rows at a time."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from kernsift.compute.arrays import Array, size_in_bytes, spans

Objects: TypeAlias = Any  # a matrix, a data frame, or a one-dimensional array of any objects

BLOCK_BYTES = 8 << 20


def take(objects: Objects, rows: Array | slice) -> Objects:
    return objects.iloc[rows] if hasattr(objects, "iloc") else objects[rows]


class RowSource(ABC):
    """A length, a width and rows by number; labels and groups if it has them.

    A source is sent to Dask workers by pickling, so one on a file carries its index and not its rows.
    """

    width: int
    labels: Array | None = None
    groups: Array | None = None
    notices: Sequence[str] = ()  # what the user should be told of how the file was read

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def rows(self, numbers: Array | slice) -> Objects:
        """These rows, in this order."""

    @property
    def row_bytes(self) -> float:
        """The memory that a row takes, on average."""
        return 8.0 * self.width

    @property
    def parses_text(self) -> bool:
        """Whether rows are sparse matrices that cost enough to read for a binary copy to pay."""
        return False

    @property
    def layout(self) -> dict[str, Any]:
        """What a model must remember to read other files of this format in the same way."""
        return {}

    def aligned(self, inputs: Any) -> "RowSource":
        """This source, read as the training file was. `inputs` is a model's `kernsift.model.inputs.Inputs`."""
        return self

    def labels_for(self, classes: Array | None) -> Array | None:
        """The labels against which a model with these classes is scored."""
        return self.labels

    def names(self, numbers: Array) -> list[str]:
        """What the user calls these rows."""
        return [f"row {number + 1}" for number in numbers]

    def fingerprint(self) -> object | None:
        """A cheap value that changes with the contents, if there is one."""
        return None

    def blocks(self, block_bytes: float = BLOCK_BYTES) -> list[slice]:
        return spans(len(self), max(1, int(block_bytes / max(self.row_bytes, 64))))

    def read(self) -> tuple[Objects, Array | None]:
        """Everything, in memory: (X, y)."""
        return self.rows(slice(0, len(self))), self.labels

    def variance(self) -> float:
        """Of all the values, zeros included, as scikit-learn's gamma="scale" takes it."""
        parts = []
        for block in self.blocks(1 << 20):
            rows = self.rows(block)
            parts.append(moments(rows.data if sparse.issparse(rows) else np.asarray(rows)))
        return pooled_variance(np.array(parts), len(self) * self.width)


def moments(values: Array) -> tuple[float, float, float]:
    """(count, mean, sum of squared deviations)"""
    mean = float(values.mean(dtype=np.float64)) if values.size else 0.0
    deviations = np.subtract(values, mean, dtype=np.float64).ravel("K")
    return values.size, mean, float(np.einsum("i,i", deviations, deviations))


def pooled_variance(parts: Array, total: int) -> float:
    """From each part's moments. Values that no part counts, up to `total`, are zeros."""
    counts, means, squares = parts.T
    mean = (counts * means).sum() / max(total, 1)
    spread = squares.sum() + (counts * (means - mean) ** 2).sum() + (total - counts.sum()) * mean**2
    return float(spread / max(total, 1))


class ArraySource(RowSource):
    """Objects in memory, or in a memory-mapped array."""

    def __init__(self, objects: Objects, labels: Array | None = None, groups: Array | None = None) -> None:
        self.objects, self.labels, self.groups = objects, labels, groups
        self.width = objects.shape[1] if objects.ndim > 1 else 1

    def __len__(self) -> int:
        return self.objects.shape[0]

    def rows(self, numbers: Array | slice) -> Objects:
        whole = isinstance(numbers, slice) and numbers == slice(0, len(self))
        return self.objects if whole else take(self.objects, numbers)

    @property
    def row_bytes(self) -> float:
        if sparse.issparse(self.objects):
            return size_in_bytes(self.objects) / max(len(self), 1)
        return 8.0 * float(np.prod(self.objects.shape[1:])) if self.objects.ndim > 1 else 1024.0


class Subset(RowSource):
    """Some rows of another source, with other labels if they are given."""

    def __init__(self, whole: RowSource, numbers: Array, labels: Array | None = None) -> None:
        self.whole, self.numbers, self.width = whole, numbers, whole.width
        self.notices, self.relabelled = whole.notices, labels is not None
        labels = whole.labels if labels is None else labels
        self.labels = None if labels is None else labels[numbers]
        self.groups = None if whole.groups is None else whole.groups[numbers]

    def __len__(self) -> int:
        return len(self.numbers)

    def rows(self, numbers: Array | slice) -> Objects:
        return self.whole.rows(self.numbers[numbers])

    @property
    def row_bytes(self) -> float:
        return self.whole.row_bytes

    @property
    def parses_text(self) -> bool:
        return self.whole.parses_text

    @property
    def layout(self) -> dict[str, Any]:
        return self.whole.layout

    def labels_for(self, classes: Array | None) -> Array | None:
        labels = None if self.relabelled else self.whole.labels_for(classes)
        return self.labels if labels is None else labels[self.numbers]

    def names(self, numbers: Array) -> list[str]:
        return self.whole.names(self.numbers[numbers])

    def fingerprint(self) -> object | None:
        key = self.whole.fingerprint()
        return key and (key, hashlib.sha256(np.ascontiguousarray(self.numbers).data).hexdigest())

    def variance(self) -> float:
        return self.whole.variance() if len(self) == len(self.whole) else super().variance()
