"""What a model relies on as a whole: its columns, their effects, and its objects."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from kernsift.compare.comparers import VectorComparer
from kernsift.compute.arrays import Array, dense
from kernsift.data.sources import take
from kernsift.model.examples import MOST_OBJECTS, evenly_spaced
from kernsift.model.explanations.mixing import Pool, background_of, class_scores, has_columns
from kernsift.model.explanations.objects import heaviest_objects, identify, values_of
from kernsift.model.heads import Probabilities
from kernsift.model.loading import needs_functions
from kernsift.model.predictor import Model

SWAPS = 1000  # pairs of background rows that measure one column's importance
FEWEST_SWAPS = 10
IMPORTANCE_WORK = 2e10  # multiplications, about a second; a large model makes fewer swaps
IMPORTANCE_CELLS = 5e7  # of mixed rows, for the same reason
CURVE_POINTS = 20


@dataclass(frozen=True)
class Inspection:
    """A view of a whole model. Each table is computed when it is first used.

    The importance and the effects of columns are measured on background rows. Their unit, the `response`, is the
    probability of a class if the model has probabilities, and otherwise its prediction or its decision value.

    Attributes
    ----------
    model : Model
    background : rows like those of training, or None
        Typical rows. By default they are the ones that the model keeps.
    """

    model: Model
    background: Any = None

    @property
    def response(self) -> str:
        """What the importance and the effects are measured in."""
        if isinstance(self.model.head, Probabilities):
            return "probability"
        return "prediction" if self.model.classes_ is None else "decision value"

    @cached_property
    def importance(self) -> pd.DataFrame:
        """Each ``column`` and its ``importance``, largest first.

        The importance is the mean change in the response when the column's value is swapped for another row's. With
        several classes it is that of the class that changes most. The table is empty if there is no background.
        """
        if self._pool is None:
            return pd.DataFrame({"column": [], "importance": []})
        n_rows, n_columns = self._pool.table.shape
        affordable = min(IMPORTANCE_WORK / max(self.model.expansion.cost, 1), IMPORTANCE_CELLS / n_columns) / n_columns
        n_swaps = int(np.clip(affordable, FEWEST_SWAPS, SWAPS))
        rows, donors = np.random.default_rng(0).integers(n_rows, size=(2, n_swaps))
        unchanged = np.repeat(rows[:, None], n_columns, axis=1)
        before = self._pool.scores(unchanged, self._respond)
        changes = np.zeros(n_columns)
        for column in range(n_columns):
            origins = unchanged.copy()
            origins[:, column] = donors
            changes[column] = np.abs(self._pool.scores(origins, self._respond) - before).max(axis=1).mean()
        table = pd.DataFrame({"column": self._pool.table.columns, "importance": changes})
        return table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)

    def effect(self, column: Any) -> pd.DataFrame:
        """Return the mean response of the background rows when one column is set to each of several values.

        This is the column's partial dependence.

        Parameters
        ----------
        column : a name from `importance`

        Returns
        -------
        pandas.DataFrame
            The index holds the values: a spread of numbers, or the commonest categories. There is a column for each
            class, of two only for the second, or one for the prediction.
        """
        if self._pool is None or column not in self._pool.table.columns:
            raise ValueError(f"the effect of {column!r} cannot be measured: the background has no such column")
        table = self._pool.table
        donors = _representative_rows(table[column])
        origins = np.tile(np.arange(len(table))[:, None], (len(donors), table.shape[1]))
        origins[:, table.columns.get_loc(column)] = np.repeat(donors, len(table))
        means = self._pool.scores(origins, self._respond).reshape(len(donors), len(table), -1).mean(axis=1)
        classes = self.model.classes_
        names = ["prediction"] if classes is None else classes[-means.shape[1] :]
        return pd.DataFrame(means, pd.Index(table[column].iloc[donors]), names)

    @cached_property
    def objects(self) -> pd.DataFrame:
        """The ``name``, ``label``, training ``row`` and summed absolute ``weight`` of the heaviest 1,000 objects."""
        return heaviest_objects(self.model, MOST_OBJECTS)

    @cached_property
    def object_values(self) -> pd.DataFrame:
        """The values of the `objects`, line by line, where the model keeps them."""
        return values_of(self.model, self.objects["row"].to_numpy())

    @cached_property
    def map(self) -> pd.DataFrame:
        """The ``name``, ``label`` and ``weight`` of objects, with their place ``x``, ``y`` in the space of comparison.

        The axes are that space's first two principal components. The table is empty if the objects are not vectors.
        """
        parts = [part for part in self.model.expansion.parts if isinstance(part.comparer, VectorComparer)]
        largest = max(parts, key=lambda part: len(part.numbers), default=None)
        objects = np.zeros(0, np.intp) if largest is None else np.flatnonzero(largest.numbers >= 0)
        if largest is None or len(objects) < 3:
            return pd.DataFrame(columns=["name", "label", "weight", "x", "y"])
        chosen = objects[evenly_spaced(len(objects), MOST_OBJECTS)]
        x, y = _principal_components(take(largest.stored, chosen))
        weights = np.abs(largest.weights[:, chosen]).sum(axis=(0, 2))
        return identify(self.model, largest.numbers[chosen]).assign(weight=weights, x=x, y=y)

    @cached_property
    def _pool(self) -> Pool | None:
        background = background_of(self.model, self.background)
        if background is None or not has_columns(self.model) or needs_functions(self.model):
            return None
        pool = Pool(self.model, background)
        return pool if pool.table.shape[1] else None

    def _respond(self, outputs: Array) -> Array:
        if not isinstance(self.model.head, Probabilities):
            return class_scores(self.model)(outputs)
        probabilities = self.model.head.probabilities(outputs)
        return probabilities[:, 1:] if probabilities.shape[1] == 2 else probabilities


def _representative_rows(values: pd.Series) -> Array:
    """Rows with distinct values: numbers and dates in order from end to end, or the commonest categories."""
    if values.dtype.kind in "iufmM" and values.notna().any():
        ordered = values.dropna().drop_duplicates().sort_values().index.to_numpy()
        return ordered[np.unique(np.linspace(0, len(ordered) - 1, CURVE_POINTS).round().astype(np.intp))]
    _, first_rows, counts = np.unique(values.factorize()[0], return_index=True, return_counts=True)
    return first_rows[np.argsort(-counts, kind="stable")[:CURVE_POINTS]]


def _principal_components(vectors: Any) -> Array:
    """The first two, from the vectors' dot products, so that wide and sparse vectors cost no more."""
    if sparse.issparse(vectors):
        _, indices = np.unique(vectors.indices, return_inverse=True)
        vectors = sparse.csr_array((vectors.data, indices, vectors.indptr), (vectors.shape[0], len(indices) + 1))
    else:
        vectors = vectors - vectors.mean(axis=0)
    products = dense(vectors @ vectors.T).astype(np.float64)
    centred = products - products.mean(axis=0) - products.mean(axis=1, keepdims=True) + products.mean()
    variances, axes = np.linalg.eigh(centred)
    return (axes[:, -2:] * np.sqrt(np.maximum(variances[-2:], 0))).T[::-1]
