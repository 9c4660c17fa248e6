"""The softmax, or multinomial logistic, loss."""

from typing import Self

import numpy as np
from scipy.special import entr

from kernsift.compute.arrays import Array
from kernsift.objectives.logistic import LEAST_SHARE, Logistic
from kernsift.objectives.loss import Hessian, SmoothLoss


class Softmax(SmoothLoss):
    """sum_j w_j (log sum_c exp(f_jc) - f_jy), where y is the class of row j and each class c has an output.

    Examples
    --------
    >>> loss = Softmax(targets=np.array([2]), weights=np.ones(1), n_outputs=4)
    >>> loss.gradient(np.zeros((1, 4))).tolist()
    [[0.25, 0.25, -0.75, 0.25]]
    """

    def by_row(self, scores: Array) -> Array:
        shifted = scores - scores.max(axis=1, keepdims=True)
        own = shifted[np.arange(len(scores)), self.targets]
        return self.weights * (np.log(np.exp(shifted).sum(axis=1)) - own)

    def gradient(self, scores: Array) -> Array:
        gradient = _probabilities(scores)
        gradient[np.arange(len(scores)), self.targets] -= 1
        gradient *= self.row_weights(scores)
        return gradient

    def curvature(self, scores: Array) -> Array:
        probabilities = _probabilities(scores)
        return self.row_weights(scores) * probabilities * (1 - probabilities)

    def hessian(self, scores: Array) -> Hessian:
        return Hessian(self.row_weights(scores) * _probabilities(scores), shift_invariant=True)

    def conjugate(self, slopes: Array) -> float:
        probabilities = np.maximum(self.indicators(slopes) + slopes / self.row_weights(slopes), 0)
        return -float(self.weights @ entr(probabilities).sum(axis=1))

    def best_constant(self) -> Array:
        scores = np.log(np.maximum(self.class_shares(), LEAST_SHARE))
        return scores - scores.mean()

    def parts(self) -> list[Self]:
        return [self]


def log_loss(targets: Array, weights: Array, n_classes: int) -> SmoothLoss:
    """The logistic loss for two classes, and the softmax loss for more."""
    if n_classes == 2:
        return Logistic(targets, weights)
    return Softmax(targets, weights, n_classes)


def _probabilities(scores: Array) -> Array:
    exponentials = np.exp(scores - scores.max(axis=1, keepdims=True))
    exponentials /= exponentials.sum(axis=1, keepdims=True)
    return exponentials
