"""The training rows that a model keeps so that it can be explained. Prediction does not use them."""

from dataclasses import dataclass

import numpy as np

from kernsift.compute.arrays import MEGABYTE, Array
from kernsift.compute.records import record
from kernsift.data.sources import ArraySource, Objects, RowSource, take
from kernsift.model.expansion import Expansion
from kernsift.model.inputs import Inputs

BACKGROUND_ROWS = 100  # their mean score is then within a tenth of a standard deviation of all the rows'
MOST_OBJECTS = 1000  # whose values are kept; a larger model is not read object by object
VALUES_BYTES = MEGABYTE  # wide rows are kept in smaller numbers, down to
FEWEST_ROWS = 8  # of each kind


@record("examples")
@dataclass(frozen=True)
class Examples:
    """The names, labels and values of a model's objects, and a background of typical rows.

    Attributes
    ----------
    rows : ndarray of shape (n_objects,)
        The training rows of the objects, ascending.
    names : list of str, or None
        What the user calls them. None means that they are only numbered.
    targets : ndarray of shape (n_objects,)
        Their class numbers or values.
    kept_rows : ndarray
        The training rows in `values`, ascending: the heaviest objects and the background.
    values : matrix, data frame, array of strings, or None
        Those rows as training saw them. Objects of other kinds are not kept.
    background_rows : ndarray
        A sample that is spread evenly over the targets, in their order.
    """

    rows: Array
    names: list[str] | None
    targets: Array
    kept_rows: Array
    values: Objects
    background_rows: Array

    @staticmethod
    def collect(expansion: Expansion, source: RowSource, inputs: Inputs, targets: Array, sample: Array) -> "Examples":
        """Read them from the training data. The background is drawn from the rows `sample`."""
        rows, sizes = object_sizes(expansion)
        room = max(FEWEST_ROWS, int(VALUES_BYTES / 2 / max(source.row_bytes, 1)))
        heaviest = rows[np.argsort(-sizes, kind="stable")[: min(MOST_OBJECTS, room)]]
        by_target = sample[np.argsort(targets[sample], kind="stable")]
        background = by_target[evenly_spaced(len(sample), min(BACKGROUND_ROWS, room))]
        kept = np.union1d(heaviest, background)
        values = None if inputs.kind == "stack" else _saveable(inputs.conform(source.rows(kept)))
        return Examples(rows, row_names(source, inputs, rows), targets[rows], kept, values, background)

    @property
    def background(self) -> Objects:
        """The typical rows, or None."""
        return None if self.values is None else self.values_of(self.background_rows)

    def values_of(self, rows: Array) -> Objects:
        """Return the values of some of the `kept_rows`."""
        return take(self.values, np.searchsorted(self.kept_rows, rows))


def evenly_spaced(length: int, count: int) -> Array:
    """Return the middles of `count` equal parts of ``range(length)``, or all of it if that is shorter."""
    count = min(count, length)
    return ((np.arange(count) + 0.5) * length / count).astype(np.intp)


def object_sizes(expansion: Expansion) -> tuple[Array, Array]:
    """Return the training rows of a model's objects, ascending, and the sum of each one's absolute weights."""
    numbers = np.concatenate([np.zeros(0, np.intp), *(part.numbers for part in expansion.parts)])
    sizes = np.concatenate([np.zeros(0), *(np.abs(part.weights).sum(axis=(0, 2)) for part in expansion.parts)])
    is_row = numbers >= 0
    rows, positions = np.unique(numbers[is_row], return_inverse=True)
    return rows, np.bincount(positions, sizes[is_row], len(rows))


def numbered(rows: Array) -> list[str]:
    """Return the names of rows that have none of their own. They count from 1, as in a file."""
    return [f"row {row + 1}" for row in rows.tolist()]


def row_names(source: RowSource, inputs: Inputs, rows: Array) -> list[str] | None:
    """Return what the user calls these rows, or None if they are only numbered.

    A data frame's rows are named by a column that was set aside for naming them, or else by its index.
    """
    if isinstance(source, ArraySource) and hasattr(source.objects, "iloc"):
        frame = source.objects
        naming = [column.name for column in inputs.columns if column.is_set_aside and column.name in frame.columns]
        names = frame[naming[0]].iloc[rows] if naming else frame.index[rows]
        return [str(name) for name in names]
    return None if source.names(rows[:2]) == numbered(rows[:2]) else source.names(rows)


def _saveable(objects: Objects) -> Objects:
    """A copy that a model file can hold. A data frame's unusual cells become text."""
    if hasattr(objects, "iloc"):
        frame = objects.reset_index(drop=True).infer_objects()
        frame.attrs = {}
        unusual = [name for name, dtype in frame.dtypes.items() if dtype.kind not in "biufmM"]
        return frame.astype(dict.fromkeys(unusual, "string"))
    if objects.dtype == object and not all(isinstance(item, str | bytes) for item in objects):
        return None
    return objects
