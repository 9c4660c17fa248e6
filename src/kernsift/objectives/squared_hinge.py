"""The squared hinge loss."""

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.objectives.loss import SmoothLoss


class SquaredHinge(SmoothLoss):
    """sum_j w_j max(0, 1 - y_j f_j)^2, with y_j = -1 or +1. Several classes are each set against the rest.

    Examples
    --------
    >>> loss = SquaredHinge(targets=np.array([0, 1]), weights=np.ones(2))
    >>> loss.by_row(np.array([[0.5], [2.0]])).tolist()
    [2.25, 0.0]
    """

    def by_row(self, scores: Array) -> Array:
        shortfalls = np.maximum(1 - self.signs(scores) * scores, 0)
        return self.weights * np.square(shortfalls).sum(axis=1)

    def gradient(self, scores: Array) -> Array:
        signs = self.signs(scores)
        shortfalls = np.maximum(1 - signs * scores, 0)
        return -2 * self.row_weights(scores) * signs * shortfalls

    def curvature(self, scores: Array) -> Array:
        return np.where(self.signs(scores) * scores < 1, 2 * self.row_weights(scores), 0)

    def conjugate(self, slopes: Array) -> float:
        return float(np.sum(slopes * (self.signs(slopes) + slopes / (4 * self.row_weights(slopes)))))

    def best_constant(self) -> Array:
        return 2 * self.class_shares() - 1
