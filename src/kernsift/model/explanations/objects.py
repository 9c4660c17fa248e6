"""A model's objects: who they are, what they weigh, and how hard each pushes a row's score."""

from typing import Any

import numpy as np
import pandas as pd

from kernsift.compare.comparers import EditComparer, VectorComparer
from kernsift.compute.arrays import Array
from kernsift.compute.devices import choose_backend
from kernsift.data.sources import Objects
from kernsift.model.examples import numbered, object_sizes
from kernsift.model.explanations.mixing import readable
from kernsift.model.heads import Probabilities, Vote
from kernsift.model.predictor import Model

# Of the user's own functions and matrices, nothing says whether a larger value means more alike or less.
RISES_WITH_LIKENESS = {VectorComparer: 1, EditComparer: -1}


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


class Pushes:
    """How much each object adds to a row's score, beyond what it adds on average to the background's.

    Parameters
    ----------
    model : Model
    background : objects or None
        Without one, an object's push is its whole term.
    """

    def __init__(self, model: Model, background: Objects) -> None:
        self.model = model
        self.backend = choose_backend("cpu", 0)
        self.usual: list[Any] = [0.0] * len(model.expansion.parts)
        if background is not None:
            self.usual = [matrix.mean(axis=2, keepdims=True) for matrix in self._comparisons(background)]

    def strongest(self, objects: Objects, columns: Array, signs: Array, count: int) -> pd.DataFrame:
        """Return the `count` objects that push each row hardest.

        `columns` says which class's score is pushed in each row, and `signs` in which direction. The table has the
        ``row``'s position in `objects`, the object's ``training_row``, its ``push`` and their ``resemblance``.
        """
        parts = self.model.expansion.parts
        training_rows, _ = object_sizes(self.model.expansion)
        pushes = np.zeros((len(training_rows), len(columns)))
        likeness = np.zeros_like(pushes)
        directions = self._directions(columns)
        for part, matrix, usual in zip(parts, self._comparisons(objects), self.usual, strict=True):
            is_row = part.numbers >= 0
            positions = np.searchsorted(training_rows, part.numbers[is_row])
            weights = np.array([part.sparse_weights(k) @ directions for k in range(len(part.weights))])
            excess = matrix - usual
            np.add.at(pushes, positions, (excess * weights).sum(axis=0)[is_row])
            rising = RISES_WITH_LIKENESS.get(type(part.comparer), 0)
            np.add.at(likeness, positions, rising * (excess * np.abs(weights)).sum(axis=0)[is_row])
        chosen = np.argsort(-pushes * signs, axis=0, kind="stable")[:count].T
        rows, ranks = np.indices(chosen.shape).reshape(2, -1)
        cells = chosen[rows, ranks], rows
        resemblance = pd.Series(np.sign(likeness[cells])).map({1: "more than usual", -1: "less than usual"})
        table = {"row": rows, "training_row": training_rows[cells[0]], "push": pushes[cells]}
        return pd.DataFrame({**table, "resemblance": resemblance})

    def _comparisons(self, objects: Objects) -> list[Array]:
        objects = self.model.inputs.conform(objects)
        return [
            part.comparer.matrices(part.stored, part.comparer.prepare(objects), self.backend)
            for part in self.model.expansion.parts
        ]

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
