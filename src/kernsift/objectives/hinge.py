"""The hinge loss of the support vector machine, and of the thesis."""

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.objectives.loss import Loss


class Hinge(Loss):
    """sum_j w_j max(0, 1 - y_j f_j), with y_j = -1 or +1. Several classes are each set against the rest.

    Examples
    --------
    >>> loss = Hinge(targets=np.array([0, 1]), weights=np.ones(2))
    >>> loss.by_row(np.array([[0.5], [2.0]])).tolist()
    [1.5, 0.0]
    """

    def by_row(self, scores: Array) -> Array:
        margins = self.signs(scores) * scores
        return self.weights * np.maximum(1 - margins, 0).sum(axis=1)

    def gradient(self, scores: Array) -> Array:
        signs = self.signs(scores)
        return np.where(signs * scores < 1, -signs * self.row_weights(scores), 0)

    def conjugate(self, slopes: Array) -> float:
        return float(np.sum(self.signs(slopes) * slopes))

    def best_constant(self) -> Array:
        # With sides of equal weight every constant from -1 to 1 is as good, and 0 favours neither.
        return np.sign(np.round(2 * self.class_shares() - 1, 12))
