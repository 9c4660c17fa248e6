"""A model's objects: who they are, what they weigh, and how hard each pushes a row's score."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kernsift.compare.comparers import EditComparer, VectorComparer
from kernsift.compute.arrays import Array
from kernsift.compute.devices import choose_backend
from kernsift.compute.neighbours import nearest
from kernsift.data.sources import Objects
from kernsift.model.examples import numbered, object_sizes
from kernsift.model.expansion import Part
from kernsift.model.explanations.mixing import readable
from kernsift.model.heads import Probabilities, Vote
from kernsift.model.local import LocalPart
from kernsift.model.predictor import Model

# Of the user's own functions and matrices, nothing says whether a larger value means more alike or less.
RISES_WITH_LIKENESS = {VectorComparer: 1, EditComparer: -1}
RESEMBLANCE = {1: "more than usual", -1: "less than usual"}


def identify(model: Model, rows: Array) -> pd.DataFrame:
    """Return the name and the label of the objects from these training rows, as far as the model keeps them."""
    names: Any = numbered(rows)
    labels = np.full(len(rows), None, object)
    if (examples := model.examples) is not None:
        known = np.isin(rows, examples.rows)
        positions = np.searchsorted(examples.rows, rows[known])
        targets = examples.targets[positions]
        labels[known] = targets if model.classes_ is None else model.classes_[targets]
        if examples.names is not None:
            names = np.array(names, object)
            names[known] = [examples.names[position] for position in positions]
    return pd.DataFrame({"name": np.where(rows < 0, "(all rows)", names), "label": labels}).infer_objects()


def values_of(model: Model, rows: Array) -> pd.DataFrame:
    """Return the values of the objects from these training rows. Those that the model does not keep are missing."""
    examples = model.examples
    if examples is None or examples.values is None:
        return pd.DataFrame(index=range(len(rows)))
    kept = np.flatnonzero(np.isin(rows, examples.kept_rows))
    return readable(model.inputs, examples.values_of(rows[kept])).set_axis(kept).reindex(range(len(rows)))


def weight_table(model: Model, identifiers: Any = None) -> pd.DataFrame:
    """Return a row for each weight, with its object, function and class."""
    functions, rows, outputs, weights = model.expansion.terms()
    table = {
        "object": rows if identifiers is None else np.asarray(identifiers, object)[rows],
        "row": rows,
        "function": np.array(model.expansion.functions, object)[functions],
    }
    if isinstance(model.head, Vote):
        table["for_class"] = np.array(_output_names(model.head), object)[outputs]
    described = pd.DataFrame({**table, "weight": weights}).join(identify(model, rows))
    return described.sort_values(["row", "function"], ignore_index=True)


def _output_names(head: Vote) -> list[str]:
    if head.pairwise:
        return [f"{head.classes[first]} against {head.classes[second]}" for first, second in head.sides()]
    return [str(head.classes[positive]) for positive, _ in head.sides()]


def heaviest_objects(model: Model, count: int) -> pd.DataFrame:
    """Return the training row, name, label and summed absolute weight of the objects with the largest weights."""
    rows, sizes = object_sizes(model.expansion)
    order = np.argsort(-sizes, kind="stable")[:count]
    return identify(model, rows[order]).assign(row=rows[order], weight=sizes[order])


class Terms(NamedTuple):
    """Some objects' shares in one row's score."""

    training_rows: Array
    pushes: Array
    likeness: Array  # positive where the row resembles the object more than usual


class Pushes:
    """How much each object adds to a row's score, beyond what it adds on average to the background's.

    Parameters
    ----------
    model : Model
    background : objects or None
        Without one, an object's push is its whole term. So is that of a cell's object, which most rows never meet.
    """

    def __init__(self, model: Model, background: Objects) -> None:
        self.model = model
        self.backend = choose_backend("cpu", 0)
        self.usual = [
            0.0 if background is None or isinstance(part, LocalPart) else self._compare(part, background).mean(axis=2)
            for part in model.expansion.parts
        ]

    def strongest(self, objects: Objects, columns: Array, signs: Array, count: int) -> pd.DataFrame:
        """Return the `count` objects that push each row hardest.

        `columns` says which class's score is pushed in each row, and `signs` in which direction. The table has the
        ``row``'s position in `objects`, the object's ``training_row``, its ``push`` and their ``resemblance``.
        """
        directions = self._directions(columns)
        by_part = [
            self._local_terms(part, objects, directions)
            if isinstance(part, LocalPart)
            else self._terms(part, usual, objects, directions)
            for part, usual in zip(self.model.expansion.parts, self.usual, strict=True)
        ]
        lines = []
        for row, terms in enumerate(zip(*by_part, strict=True)):
            numbers, pushes, likeness = map(np.concatenate, zip(*terms, strict=True))
            training_rows, positions = np.unique(numbers, return_inverse=True)
            pushes, likeness = np.bincount(positions, pushes), np.bincount(positions, likeness)
            order = np.argsort(-signs[row] * pushes, kind="stable")
            for k in order[training_rows[order] >= 0][:count]:
                lines.append((row, training_rows[k], pushes[k], RESEMBLANCE.get(np.sign(likeness[k]))))
        table = pd.DataFrame(lines, columns=["row", "training_row", "push", "resemblance"])
        return table.astype({"row": np.intp, "training_row": np.intp})

    def _terms(self, part: Part, usual: Any, objects: Objects, directions: Array) -> Iterator[Terms]:
        comparisons = self._compare(part, objects)
        weights = np.array([part.sparse_weights(function) @ directions for function in range(len(part.weights))])
        rising = RISES_WITH_LIKENESS.get(type(part.comparer), 0)
        for row in range(directions.shape[1]):
            excess, own = comparisons[:, :, row] - usual, weights[:, :, row]
            yield Terms(part.numbers, (excess * own).sum(axis=0), rising * (excess * np.abs(own)).sum(axis=0))

    def _local_terms(self, part: LocalPart, objects: Objects, directions: Array) -> Iterator[Terms]:
        vectors = part.comparer.prepare(objects).astype(np.float64)
        for vector, cell, direction in zip(vectors, nearest(vectors, part.centres), directions.T, strict=True):
            own = slice(part.starts[cell], part.starts[cell + 1])
            comparisons = np.exp(-part.gammas[cell] * np.linalg.norm(part.stored[own] - vector, axis=1))
            weights = part.weights[0, own] @ direction
            yield Terms(part.numbers[own], comparisons * weights, comparisons * np.abs(weights))

    def _compare(self, part: Part, objects: Objects) -> Array:
        prepared = part.comparer.prepare(self.model.inputs.conform(objects))
        return part.comparer.matrices(part.stored, prepared, self.backend)

    def _directions(self, columns: Array) -> Array:
        """How much each output counts towards each row's score, of shape (outputs, rows)."""
        head = self.model.head
        if not isinstance(head, Vote):
            return np.ones((1, len(columns)))
        directions = np.ones((1, len(columns)))
        if len(head.classes) > 2:
            directions = np.array([1.0 * (columns == first) - (columns == second) for first, second in head.sides()])
        if isinstance(head, Probabilities) and not head.keep_vote:
            return directions * np.reshape(head.slope, (-1, 1))
        return directions
