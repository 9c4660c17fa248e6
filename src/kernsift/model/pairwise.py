"""Models with an output for each pair of classes i < j, in order: their weights, and a value for each class.

An object takes part only in the pairs of its own class. So, as in LIBSVM, objects are sorted by class, and each has
a weight against each of the other classes in order. That is `coef`, of shape (objects, classes - 1).
"""

from typing import Any

import numpy as np
from scipy import sparse

from kernsift.compute.arrays import Array, Matrix
from kernsift.compute.jit import compiled

# These three are LIBSVM's, so that a model gives the same probabilities there and here.
LEAST_PAIR_PROBABILITY = 1e-7
COUPLING_TOLERANCE = 0.005  # divided by the number of classes
COUPLING_MAX_ITER = 100  # or the number of classes, if that is larger


def pair_scores(values: Array, coef: Array, class_sizes: Array) -> Array:
    """Return each pair's weighted sum of the comparisons `values`, which have shape (rows, objects)."""
    n_classes = len(class_sizes)
    edges = np.append(0, np.cumsum(class_sizes))
    sums = np.zeros((len(values), n_classes, n_classes - 1))
    if len(values) > n_classes:
        coef = coef.astype(values.dtype, copy=False)
        for k in range(n_classes):
            sums[:, k] = values[:, edges[k] : edges[k + 1]] @ coef[edges[k] : edges[k + 1]]
    else:  # the products would be too small to repay a call for each class
        _add_class_sums(np.ascontiguousarray(values, np.float64), np.ascontiguousarray(coef, np.float64), edges, sums)
    scores = np.empty((len(values), n_classes * (n_classes - 1) // 2))
    _join_sides(sums, scores)
    return scores


def pair_weights(coef: Array, class_sizes: Array) -> Matrix:
    """Return the weights as a sparse matrix of shape (objects, pairs)."""
    n_classes = len(class_sizes)
    objects, columns = np.nonzero(coef)
    own = np.repeat(np.arange(n_classes), class_sizes)[objects]
    other = np.where(columns < own, columns, columns + 1)
    pairs = pair_number(np.minimum(own, other), np.maximum(own, other), n_classes)
    return sparse.csr_array((coef[objects, columns], (objects, pairs)), (len(coef), n_classes * (n_classes - 1) // 2))


def pair_layout(weights: Array, n_classes: int) -> tuple[Array, Array]:
    """From weights of shape (objects, pairs), return each object's class and `coef`. Positive weights are i's."""
    objects, pairs = np.nonzero(weights)
    values = weights[objects, pairs]
    first, second = (classes[pairs] for classes in np.triu_indices(n_classes, 1))
    classes, coef = np.zeros(len(weights), np.intp), np.zeros((len(weights), n_classes - 1))
    classes[objects] = np.where(values > 0, first, second)
    coef[objects, np.where(values > 0, second - 1, first)] = values
    return classes, coef


def pair_number(first: Any, second: Any, n_classes: int) -> Any:
    """Return the output of the classes first < second, which may be arrays."""
    return first * (2 * n_classes - first - 1) // 2 + second - first - 1


def count_votes(scores: Array, n_classes: int, zero_to_first: bool = False) -> tuple[Array, Array]:
    """Return each class's votes and the sum of its margins, both of shape (rows, classes).

    A score of exactly zero is a vote for the second class in LIBSVM's labels, and for the first in scikit-learn's
    decision values.
    """
    votes = np.zeros((len(scores), n_classes))
    margins = np.zeros((len(scores), n_classes))
    _count_votes(np.ascontiguousarray(scores, np.float64), zero_to_first, votes, margins)
    return votes, margins


def couple(logits: Array, n_classes: int) -> Array:
    """Return the class probabilities that best agree with the log odds of i against j in every pair.

    With r[i, j] the probability of i within its pair, they minimise the sum of (r[j, i] p[i] - r[i, j] p[j])^2.
    This is the second method of Wu, Lin and Weng, "Probability estimates for multi-class classification by
    pairwise coupling" (2004).

    Examples
    --------
    >>> couple(np.log([[0.5 / 0.3, 0.5 / 0.2, 0.3 / 0.2]]), 3).round(2)
    array([[0.5, 0.3, 0.2]])
    """
    within_pairs = 0.5 + 0.5 * np.tanh(0.5 * np.ascontiguousarray(logits, np.float64))
    within_pairs = np.clip(within_pairs, LEAST_PAIR_PROBABILITY, 1 - LEAST_PAIR_PROBABILITY)
    probabilities = np.full((len(logits), n_classes), 1 / n_classes)
    _couple(within_pairs, probabilities)
    return probabilities


@compiled()
def _add_class_sums(values: Array, coef: Array, edges: Array, sums: Array) -> None:
    for k in range(len(edges) - 1):
        for row in range(len(values)):
            total = sums[row, k]
            for number in range(edges[k], edges[k + 1]):
                value, weights = values[row, number], coef[number]
                for other in range(len(total)):
                    total[other] += value * weights[other]


@compiled()
def _join_sides(sums: Array, scores: Array) -> None:
    """A pair's score is the sum over the objects of its first class, plus that over the objects of its second."""
    n_rows, n_classes, _ = sums.shape
    for row in range(n_rows):
        pair = 0
        for i in range(n_classes):
            for j in range(i + 1, n_classes):
                scores[row, pair] = sums[row, i, j - 1] + sums[row, j, i]
                pair += 1


@compiled(fastmath=True)
def _count_votes(scores: Array, zero_to_first: bool, votes: Array, margins: Array) -> None:
    n_rows, n_classes = votes.shape
    for row in range(n_rows):
        pair = 0
        for i in range(n_classes):
            later_votes, later_margins = votes[row, i + 1 :], margins[row, i + 1 :]
            against_later = scores[row, pair : pair + len(later_votes)]
            wins, margin = 0.0, 0.0
            for j in range(len(against_later)):
                score = against_later[j]
                win = 1.0 if (score >= 0 if zero_to_first else score > 0) else 0.0
                wins += win
                margin += score
                later_votes[j] += 1 - win
                later_margins[j] -= score
            votes[row, i] += wins
            margins[row, i] += margin
            pair += len(against_later)


@compiled()
def _couple(within_pairs: Array, probabilities: Array) -> None:
    """Minimise p'Qp over the p that sum to one, a coordinate at a time, starting from `probabilities`."""
    n_rows, n_classes = probabilities.shape
    Q = np.empty((n_classes, n_classes))
    Qp = np.empty(n_classes)
    for row in range(n_rows):
        p = probabilities[row]
        for i in range(n_classes):
            Q[i, i] = 0.0
        pair = 0
        for i in range(n_classes):
            for j in range(i + 1, n_classes):
                r = within_pairs[row, pair]
                Q[i, i] += (1 - r) ** 2
                Q[j, j] += r**2
                Q[i, j] = Q[j, i] = -r * (1 - r)
                pair += 1

        for _ in range(max(COUPLING_MAX_ITER, n_classes)):
            pQp = 0.0
            for i in range(n_classes):
                Qp[i] = 0.0
                for j in range(n_classes):
                    Qp[i] += Q[i, j] * p[j]
                pQp += p[i] * Qp[i]
            violation = 0.0
            for i in range(n_classes):
                violation = max(violation, abs(Qp[i] - pQp))
            if violation < COUPLING_TOLERANCE / n_classes:
                break
            for i in range(n_classes):
                step = (pQp - Qp[i]) / Q[i, i]
                total = 1 + step
                p[i] += step
                pQp = (pQp + step * (step * Q[i, i] + 2 * Qp[i])) / total**2
                for j in range(n_classes):
                    Qp[j] = (Qp[j] + step * Q[i, j]) / total
                    p[j] /= total
