"""An expansion's scores, in ONNX's operators."""

import numpy as np

from kernsift.compare.comparers import CustomComparer, VectorComparer
from kernsift.compute.arrays import Array, dense
from kernsift.compute.forms import Form, Kind
from kernsift.model.expansion import Expansion, Part
from kernsift.model.local import LocalPart
from kernsift.model.onnx.columns import Columns
from kernsift.model.onnx.embeddings import embed
from kernsift.model.onnx.graph import NotExportable, Tensor


def expansion_scores(expansion: Expansion, columns: Columns) -> Tensor:
    """Return the outputs, of shape (rows, outputs)."""
    terms = [_part_scores(part, columns) for part in expansion.parts]
    columns.declare_rest()
    return sum(terms, columns.zeros() + expansion.intercept)


def _part_scores(part: Part, columns: Columns) -> Tensor:
    comparer = part.comparer
    if isinstance(comparer, CustomComparer):
        raise NotExportable(f"it uses your own function {comparer.name!r}, which is Python code")
    if not isinstance(comparer, VectorComparer):
        raise NotExportable("it compares strings by their edit distance, which is not a standard operator")
    vectors = embed(comparer.embedding, columns)
    if isinstance(part, LocalPart):
        return _local_scores(part, vectors)
    columns.graph.make_room(8 * len(part.numbers) * (part.stored.shape[1] + part.sparse_weights(0).shape[1]))
    stored = np.asarray(dense(part.stored), np.float64)
    shared: dict[bool, Tensor] = {}  # the squared distances and the dot products, each computed once
    terms = []
    for form, weights in zip(comparer.forms, part.output_weights(), strict=True):
        if form.of_distance not in shared:
            shared[form.of_distance] = squared_distances(vectors, stored) if form.of_distance else vectors @ stored.T
        terms.append(apply_form(form, shared[form.of_distance]) @ weights)
    return sum(terms[1:], terms[0])


def _local_scores(part: LocalPart, vectors: Tensor) -> Tensor:
    """Route the rows, and then visit each cell that has some, so that a row meets only its own cell's objects."""
    graph = vectors.graph
    cell_of_row = squared_distances(vectors, part.centres.astype(np.float64)).then("ArgMin", axis=1, keepdims=0)
    cells = cell_of_row.then("Unique")
    stored, weights = (graph.constant(array, array.dtype) for array in (part.stored, part.weights[0]))
    starts, gammas = graph.constant(part.starts), graph.constant(part.gammas)

    def score_one_cell(step: Tensor, scores: Tensor) -> list[Tensor]:
        cell = cells.take(step, axis=0).then("Unsqueeze", [0])
        rows = cell_of_row.then("Equal", cell).then("NonZero").take(0, axis=0)
        bounds = starts.take(cell, axis=0), starts.take(cell + 1, axis=0)
        own_stored, own_weights = (each.then("Slice", *bounds).cast(np.float64) for each in (stored, weights))
        own_vectors = vectors.take(rows, axis=0)
        transposed = own_stored.then("Transpose")
        norms = (own_vectors * own_vectors).sum(axis=1) + (transposed * transposed).sum(axis=0)
        distances = (norms - 2.0 * (own_vectors @ transposed)).then("Max", 0.0).then("Sqrt")
        found = (-gammas.take(cell, axis=0) * distances).then("Exp") @ own_weights
        return [graph.constant(True).then("Identity"), scores.then("ScatterND", rows.then("Unsqueeze", [1]), found)]

    zeros = vectors.take([0], axis=1) * np.zeros(part.weights.shape[2])
    (scores,) = graph.loop(cells.then("Size"), score_one_cell, zeros)
    return scores


def squared_distances(vectors: Tensor, stored: Array) -> Tensor:
    """Return them with shape (rows, stored). Both sides are centred first, so that a large offset costs no digits."""
    centre = stored.mean(axis=0)
    vectors, stored = vectors - centre, stored - centre
    squares = (vectors * vectors).sum(axis=1) + np.square(stored).sum(axis=1) + vectors @ (-2 * stored.T)
    return squares.then("Max", 0.0)


def apply_form(form: Form, values: Tensor) -> Tensor:
    """Return the comparisons, from squared distances or from dot products, as the form takes."""
    gamma, coef0, degree = float(form.gamma), float(form.coef0), float(form.degree)
    match form.kind:
        case Kind.LINEAR:
            return values
        case Kind.POLYNOMIAL:
            return (gamma * values + coef0).then("Pow", degree)
        case Kind.SIGMOID:
            return (gamma * values + coef0).then("Tanh")
        case Kind.RBF:
            return (-gamma * values).then("Exp")
        case Kind.SQUARED_DISTANCE:
            return -values
        case Kind.DISTANCE:
            return -values.then("Sqrt")
        case Kind.EXPONENTIAL:
            return (-gamma * values.then("Sqrt")).then("Exp")
        case Kind.INVERSE_POWER:
            return (1.0 + gamma * values).then("Pow", -degree)
    raise NotExportable(f"its form {form.kind.name} has no translation")
