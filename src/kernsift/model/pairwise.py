"""From a score for each pair of classes i < j, in order, to a value for each class."""

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.compute.jit import compiled

# These three are LIBSVM's, so that a model gives the same probabilities there and here.
LEAST_PAIR_PROBABILITY = 1e-7
COUPLING_TOLERANCE = 0.005  # divided by the number of classes
COUPLING_MAX_ITER = 100  # or the number of classes, if that is larger


def count_votes(scores: Array, n_classes: int) -> tuple[Array, Array]:
    """Return each class's votes and the sum of its margins, both of shape (rows, classes)."""
    votes = np.zeros((len(scores), n_classes))
    margins = np.zeros((len(scores), n_classes))
    _count_votes(np.ascontiguousarray(scores, np.float64), votes, margins)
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
def _count_votes(scores: Array, votes: Array, margins: Array) -> None:
    n_rows, n_classes = votes.shape
    for row in range(n_rows):
        pair = 0
        for i in range(n_classes):
            for j in range(i + 1, n_classes):
                score = scores[row, pair]
                winner = i if score > 0 else j
                votes[row, winner] += 1
                margins[row, i] += score
                margins[row, j] -= score
                pair += 1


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
