"""The checked training data, which every fit starts from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.data.sources import Objects, RowSource
from kernsift.fitting.copies import find_copies
from kernsift.fitting.order import is_in_order, stretch_length
from kernsift.model.inputs import Inputs
from kernsift.objectives.loss import SmoothLoss
from kernsift.objectives.softmax import log_loss
from kernsift.objectives.squares import Squares

FEWEST_OF_A_CLASS = 50  # rows that a sample gets of each class, if it has that many


@dataclass(frozen=True)
class Units:
    """The sets of rows that must be held out whole, because one row of a set gives away the others.

    Attributes
    ----------
    numbers : ndarray of shape (n_rows,) or None
        Each row's unit. None means that every row is a unit of its own.
    kind : {"rows", "groups", "copies", "stretches"}
    """

    numbers: Array | None
    kind: Literal["rows", "groups", "copies", "stretches"]

    def of(self, rows: Array) -> Array:
        """Return the units of these rows."""
        return rows if self.numbers is None else self.numbers[rows]


def find_units(source: RowSource | None, targets: Array, groups: Array | None, classification: bool) -> Units:
    """Return the groups if there are any; otherwise stretches of rows in order, exact copies, or single rows."""
    if groups is not None:
        return Units(groups, "groups")
    if source is None:
        return Units(None, "rows")
    copies = find_copies(source, targets)
    if not is_in_order(source, targets if classification else None):
        return Units(copies, "rows" if copies is None else "copies")
    positions = np.arange(len(source))
    if copies is not None:  # a copy goes with the stretch of its first appearance
        positions = np.unique(copies, return_index=True)[1][copies]
    return Units(positions // stretch_length(len(source)), "stretches")


@dataclass(frozen=True)
class Training:
    """The checked training data.

    Attributes
    ----------
    source : RowSource
    inputs : Inputs
        What the model will take.
    targets : ndarray of shape (n_rows,)
        Class numbers, or the values to fit.
    weights : ndarray of shape (n_rows,)
        Sample weights times class weights.
    groups : ndarray of shape (n_rows,) or None
    classes : ndarray of shape (n_classes,) or None
        None means regression.
    class_weights : ndarray of shape (n_classes,) or None
        The factors that the user's `class_weight` put into `weights`.
    """

    source: RowSource
    inputs: Inputs
    targets: Array
    weights: Array
    groups: Array | None
    classes: Array | None
    class_weights: Array | None = None

    def __len__(self) -> int:
        return len(self.targets)

    @cached_property
    def units(self) -> Units:
        """The sets of rows that are held out whole."""
        return find_units(self.source, self.targets, self.groups, self.classes is not None)

    def objects(self, rows: Array | slice) -> Objects:
        """Return these rows, in the form that comparison functions take."""
        return self.inputs.conform(self.source.rows(rows))

    def sample_weights(self, rows: Array | slice) -> Array:
        """Return the weights of these rows without the class weights."""
        if self.class_weights is None:
            return self.weights[rows]
        return self.weights[rows] / self.class_weights[self.targets[rows]]

    def smooth_loss(self) -> SmoothLoss:
        """Return the usual loss of all the rows: the log loss for classes, and squares for values."""
        if self.classes is None:
            return Squares(self.targets, self.weights)
        return log_loss(self.targets, self.weights, len(self.classes))

    @cached_property
    def n_usable(self) -> int:
        """The number of rows whose weight is not zero."""
        return int(np.count_nonzero(self.weights))

    def usable(self) -> Array:
        """Return the rows whose weight is not zero. The others take no part in training."""
        return np.flatnonzero(self.weights)

    def sample(self, size: int, rng: np.random.Generator) -> Array:
        """Return up to `size` usable rows, ascending."""
        if not self.weights.all():
            return np.sort(rng.permutation(self.usable())[:size])
        if size >= len(self):
            return np.arange(len(self))
        return np.sort(rng.choice(len(self), size, replace=False))

    def with_every_class(self, rows: Array, rng: np.random.Generator) -> Array:
        """Return a sample's rows, and further rows of the classes that it nearly lacks, ascending."""
        if self.classes is None or len(rows) == self.n_usable:
            return rows
        scarce = np.flatnonzero(np.bincount(self.targets[rows], minlength=len(self.classes)) < FEWEST_OF_A_CLASS)
        of_class = (np.flatnonzero((self.targets == code) & (self.weights > 0)) for code in scarce)
        return np.unique(np.concatenate([rows, *(rng.permutation(own)[:FEWEST_OF_A_CLASS] for own in of_class)]))
