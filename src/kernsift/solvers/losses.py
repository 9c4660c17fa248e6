"""Losses, in the one form that the Newton solver needs.

With y the targets, w the row weights, f the scores and theta the multipliers, each is

    sum_j  max over lower_j <= theta_j <= upper_j of  theta_j (y_j - f_j) - curvature theta_j^2 / (2 w_j)
"""

from dataclasses import dataclass

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.compute.jit import compiled


@dataclass(frozen=True)
class Loss:
    targets: Array
    weights: Array
    lower: Array
    upper: Array
    curvature: float

    @staticmethod
    def hinge(signs: Array, weights: Array) -> "Loss":
        """sum_j w_j max(0, 1 - y_j f_j)"""
        return Loss(signs, weights, np.minimum(signs * weights, 0), np.maximum(signs * weights, 0), 0.0)

    @staticmethod
    def squared_hinge(signs: Array, weights: Array) -> "Loss":
        """sum_j w_j max(0, 1 - y_j f_j)^2"""
        return Loss(signs, weights, np.minimum(signs * np.inf, 0), np.maximum(signs * np.inf, 0), 0.5)

    @staticmethod
    def squares(targets: Array, weights: Array) -> "Loss":
        """sum_j w_j (y_j - f_j)^2"""
        infinite = np.full(targets.shape, np.inf)
        return Loss(targets, weights, -infinite, infinite, 0.5)

    def __getitem__(self, rows: Array | slice) -> "Loss":
        return Loss(self.targets[rows], self.weights[rows], self.lower[rows], self.upper[rows], self.curvature)

    @property
    def bounded(self) -> bool:
        return bool(self.lower.flat[0] == 0 or self.upper.flat[0] == 0)

    def multipliers(self, scores: Array) -> Array:
        """Minus a slope of the loss at these scores."""
        slopes = self.targets - scores
        if self.curvature:
            slopes *= self.weights / self.curvature
        else:
            slopes = np.sign(slopes) * self.weights
        return np.minimum(np.maximum(slopes, self.lower, out=slopes), self.upper, out=slopes)

    def by_row(self, scores: Array) -> Array:
        return self.multipliers(scores) * (self.targets - scores) * (0.5 if self.curvature else 1)

    def by_output(self, multipliers: Array) -> Array:
        """A smooth loss, summed over the rows, where its multipliers are these."""
        return (self.curvature / 2 / self.weights[:, 0]) @ np.square(multipliers)

    def value(self, scores: Array) -> float:
        return float(self.by_row(scores).sum())

    def curvatures(self, scores: Array) -> Array:
        """A smooth loss's second derivative, with a little just outside the margin too: a step that is blind
        to those rows overshoots.
        """
        outside = self.targets * scores - 1 if self.bounded else np.zeros(scores.shape)
        return self.weights / self.curvature * np.where(outside > 0, 0.1 * np.maximum(1 - 2 * outside, 0) ** 2, 1.0)

    def line_minimum(self, scores: Array, change: Array, slope: Array, curvature: Array) -> Array:
        """For each column, the t that minimises a smooth loss(scores + t change) + slope t + curvature t^2 / 2."""
        lengths, sums = np.ones(scores.shape[1]), np.empty((2, scores.shape[1]))
        stiffness = self.weights[:, 0] / self.curvature
        for _ in range(20):
            _along_line(self.targets, stiffness, self.bounded, scores, change, lengths, sums)
            derivative, second = slope + curvature * lengths + sums[0], curvature + sums[1] + 1e-300
            before, lengths = lengths, np.clip(lengths - derivative / second, 0.01 * lengths, 4.0)
            if (np.abs(lengths - before) < 0.1 * lengths).all():
                break
        return lengths

    def feasible(self, multipliers: Array) -> Array:
        """Nearby multipliers that are within their bounds and sum to zero."""
        if not self.bounded:
            return multipliers - self.weights * (multipliers.sum() / self.weights.sum())
        clipped = np.minimum(np.maximum(multipliers, self.lower), self.upper)
        excess = clipped.sum()
        if excess:
            heavier = clipped * (clipped * excess > 0)
            clipped -= heavier * (excess / heavier.sum())
        return clipped

    def dual(self, multipliers: Array) -> tuple[float, float]:
        """(linear, quadratic): the dual at t * multipliers is t * linear - t^2 * quadratic."""
        quadratic = self.curvature / 2 * (multipliers**2 / self.weights).sum() if self.curvature else 0.0
        return float((multipliers * self.targets).sum()), float(quadratic)

    def constant(self) -> tuple[float, Array]:
        """The best constant score, and multipliers that prove it best."""
        mean = float((self.targets * self.weights).sum() / self.weights.sum())
        if self.curvature:
            mean = float(np.clip(mean, self.targets.min(), self.targets.max()))  # exact for a constant target
            return mean, self.feasible(2 * self.weights * (self.targets - mean))
        # With classes of equal weight every constant in [-1, 1] is as good, and 0 favours neither.
        return (float(np.sign(mean)) if abs(mean) > 1e-12 else 0.0), self.feasible(self.targets * self.weights)


@compiled(fastmath=True)
def _along_line(
    targets: Array, stiffness: Array, one_sided: bool, scores: Array, change: Array, lengths: Array, sums: Array
) -> None:
    """Fill `sums` with each output's first and second derivative at scores + lengths * change."""
    first, second = sums[0], sums[1]
    for k in range(len(lengths)):
        first[k] = second[k] = 0.0
    for j in range(len(scores)):
        target, score, move, stiff = targets[j], scores[j], change[j], stiffness[j]
        for k in range(len(lengths)):
            excess = score[k] + lengths[k] * move[k] - target[k]
            pull = 0.0 if one_sided & (excess * target[k] >= 0) else stiff * move[k]
            first[k] += pull * excess
            second[k] += pull * move[k]
