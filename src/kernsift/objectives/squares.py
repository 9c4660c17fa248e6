"""The squared error."""

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.objectives.loss import SmoothLoss


class Squares(SmoothLoss):
    """sum_j w_j (y_j - f_j)^2, for one output.

    Examples
    --------
    >>> loss = Squares(targets=np.array([1.0, 3.0]), weights=np.ones(2))
    >>> loss.value(np.zeros((2, 1)))
    10.0
    """

    is_quadratic = True

    def by_row(self, scores: Array) -> Array:
        return self.weights * (scores[:, 0] - self.targets) ** 2

    def gradient(self, scores: Array) -> Array:
        errors = scores - self.targets.astype(scores.dtype, copy=False)[:, None]
        return 2 * self.row_weights(scores) * errors

    def curvature(self, scores: Array) -> Array:
        return 2 * self.row_weights(scores)

    def conjugate(self, slopes: Array) -> float:
        slopes = slopes[:, 0]
        return float(np.sum(slopes * (self.targets + slopes / (4 * self.weights))))

    def best_constant(self) -> Array:
        mean = np.average(self.targets, weights=self.weights)
        # Rounding must not move the mean of equal targets off their value.
        return np.clip([mean], self.targets.min(), self.targets.max())
