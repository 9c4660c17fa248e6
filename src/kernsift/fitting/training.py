"""The checked training data, which every fit starts from."""

from dataclasses import dataclass

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.data.sources import Objects, RowSource
from kernsift.model.inputs import Inputs


@dataclass(frozen=True)
class Training:
    """The checked training data."""

    source: RowSource
    inputs: Inputs
    targets: Array  # class numbers, or the values to fit
    weights: Array  # sample weights times class weights
    groups: Array | None
    classes: Array | None

    def __len__(self) -> int:
        return len(self.targets)

    def objects(self, rows: Array | slice) -> Objects:
        return self.inputs.conform(self.source.rows(rows))

    def usable(self) -> Array:
        """The rows whose weight is not zero. The others take no part in training."""
        return np.flatnonzero(self.weights)

    def sample(self, size: int, random: np.random.Generator) -> Array:
        """Up to `size` usable rows, ascending."""
        if self.weights.all():
            return np.sort(random.choice(len(self), size, replace=False)) if size < len(self) else np.arange(len(self))
        return np.sort(random.permutation(self.usable())[:size])
