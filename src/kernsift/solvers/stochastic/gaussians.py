"""The forward and backward pass, on a batch of vectors z, of

    f(z) = b + z.w + sum_l a_l exp(-||z - c_l||^2)

Vectors and objects are extended by a column of ones, so that the two matrix products of the backward pass also give
the sums over rows and over objects that the gradients need.
"""

from typing import NamedTuple

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.compute.forms import Kind
from kernsift.compute.jit import compiled
from kernsift.compute.tiles import apply_form

UNIT_GAMMA = np.array([1, 0, 1, 0], np.float32)  # the settings of `apply_form`


class Network(NamedTuple):
    """The c_l, a_l, w and b of the formula, and the centre from which z and c_l are measured."""

    objects: Array
    weights: Array
    linear: Array
    intercept: Array
    centre: Array


class Batch(NamedTuple):
    """What the forward pass finds. The comparisons have the shape (objects, rows)."""

    scores: Array
    comparisons: Array
    vectors: Array
    objects: Array


def forward(network: Network, vectors: Array) -> Batch:
    """Score the vectors."""
    vectors, objects, vector_norms, object_norms, comparisons = _products(vectors, network.objects, network.centre)
    apply_form(comparisons, object_norms, vector_norms, int(Kind.RBF), UNIT_GAMMA, comparisons)
    scores = _scores(comparisons, vectors, network.weights, network.linear, network.intercept)
    return Batch(scores, comparisons, vectors, objects)


def backward(network: Network, batch: Batch, score_gradient: Array) -> tuple[Array, Network]:
    """From the gradient by the scores, return those by the vectors and by each array of the network."""
    vector_gradient, *others = _gradients(
        score_gradient, batch.comparisons, batch.vectors, batch.objects, network.weights, network.linear
    )
    return vector_gradient, Network(*others)


@compiled(fastmath=True)
def _products(vectors: Array, objects: Array, centre: Array) -> tuple[Array, Array, Array, Array, Array]:
    """Return both sets centred and extended, their squared lengths, and their dot products, all plus one."""
    width, n_rows = len(centre), len(vectors)
    points = np.empty((n_rows + len(objects), width + 1), np.float32)
    norms = np.empty(len(points), np.float32)
    for i in range(len(points)):
        source = vectors[i] if i < n_rows else objects[i - n_rows]
        norm = np.float32(1)
        for c in range(width):
            points[i, c] = source[c] - centre[c]
            norm += points[i, c] * points[i, c]
        points[i, width] = 1
        norms[i] = norm
    products = np.dot(points[n_rows:], points[:n_rows].T)
    return points[:n_rows], points[n_rows:], norms[:n_rows], norms[n_rows:], products


@compiled(fastmath=True)
def _scores(comparisons: Array, vectors: Array, weights: Array, linear: Array, intercept: Array) -> Array:
    scores = np.dot(comparisons.T, weights)
    for i in range(len(scores)):
        for output in range(len(intercept)):
            total = intercept[output]
            for c in range(linear.shape[1]):
                total += vectors[i, c] * linear[output, c]
            scores[i, output] += total
    return scores


@compiled(fastmath=True)
def _gradients(
    score_gradient: Array, comparisons: Array, vectors: Array, objects: Array, weights: Array, linear: Array
) -> tuple[Array, Array, Array, Array, Array, Array]:
    n_outputs, width = linear.shape
    two = np.float32(2)
    pairs = np.dot(weights, score_gradient.T)  # becomes minus the gradient by each squared distance
    for k in range(len(objects)):
        for i in range(len(vectors)):
            pairs[k, i] *= comparisons[k, i]

    over_objects = np.dot(pairs.T, objects)
    by_vectors = np.dot(score_gradient, linear)
    for i in range(len(vectors)):
        for c in range(width):
            by_vectors[i, c] += two * (over_objects[i, c] - over_objects[i, width] * vectors[i, c])

    over_rows = np.dot(pairs, vectors)
    by_objects = np.empty((len(objects), width), np.float32)
    for k in range(len(objects)):
        for c in range(width):
            by_objects[k, c] = two * (over_rows[k, c] - over_rows[k, width] * objects[k, c])

    over_batch = np.dot(score_gradient.T, vectors)
    by_linear = np.empty((n_outputs, width), np.float32)
    by_intercept = np.empty(n_outputs, np.float32)
    by_centre = np.zeros(width, np.float32)
    for output in range(n_outputs):
        by_intercept[output] = over_batch[output, width]
        for c in range(width):
            by_linear[output, c] = over_batch[output, c]
            by_centre[c] -= by_intercept[output] * linear[output, c]
    return by_vectors, by_objects, np.dot(comparisons, score_gradient), by_linear, by_intercept, by_centre
