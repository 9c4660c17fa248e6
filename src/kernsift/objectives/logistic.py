"""The logistic loss."""

import numpy as np
from scipy.special import entr, expit, logit

from kernsift.compute.arrays import Array
from kernsift.objectives.loss import SmoothLoss

LEAST_SHARE = 1e-12  # stands for the share of a class with no rows, whose best score would be minus infinity


class Logistic(SmoothLoss):
    """sum_j w_j log(1 + exp(-y_j f_j)), with y_j = -1 or +1. The score f_j is the log-odds of class 1.

    Examples
    --------
    >>> loss = Logistic(targets=np.array([0, 1]), weights=np.ones(2))
    >>> loss.gradient(np.zeros((2, 1))).tolist()
    [[0.5], [-0.5]]
    """

    def by_row(self, scores: Array) -> Array:
        return self.weights * np.logaddexp(0, -self.signs(scores) * scores).sum(axis=1)

    def gradient(self, scores: Array) -> Array:
        signs = self.signs(scores)
        return -signs * self.row_weights(scores) * expit(-signs * scores)

    def curvature(self, scores: Array) -> Array:
        smaller = expit(-np.abs(scores))  # of the two probabilities; 1 minus the larger would round to zero
        return self.row_weights(scores) * smaller * (1 - smaller)

    def conjugate(self, slopes: Array) -> float:
        wrong = np.minimum(np.abs(slopes) / self.row_weights(slopes), 1)  # the probability of the other class
        return -float(self.weights @ (entr(wrong) + entr(1 - wrong)).sum(axis=1))

    def best_constant(self) -> Array:
        return logit(np.clip(self.class_shares(), LEAST_SHARE, 1 - LEAST_SHARE))
