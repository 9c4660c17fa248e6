"""What every loss offers to a solver.

A loss holds the targets and the weights of some rows. Scores have the shape (rows, outputs), in single or double
precision, and derivatives come back in the same shape and precision, with the row weights applied.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from kernsift.compute.arrays import Array


class Hessian(NamedTuple):
    """The second derivatives between the outputs of each row.

    They are diag(d), for the row's `diagonal` d. If the loss is `shift_invariant`, which means that adding one number
    to all the scores of a row changes nothing, they are diag(d) - d d' / sum(d).
    """

    diagonal: Array
    shift_invariant: bool = False

    def times(self, change: Array) -> Array:
        """How the gradient responds to a small change of the scores."""
        product = self.diagonal * change
        if self.shift_invariant:
            shifts = np.einsum("ro->r", product) / np.einsum("ro->r", self.diagonal).clip(np.finfo(change.dtype).tiny)
            product -= self.diagonal * shifts[:, None]
        return product


@dataclass(frozen=True, eq=False)
class Loss(ABC):
    """The sum over rows j of w_j l(y_j, f_j), for a function l that is convex in the scores f_j.

    Parameters
    ----------
    targets : ndarray of shape (rows,)
        The y_j: class numbers from 0, or the values to fit.
    weights : ndarray of shape (rows,)
        The w_j, none negative.
    n_outputs : int, default=1
        The scores that a row has. Values and two classes need one, and more classes need one each.
    """

    targets: Array
    weights: Array
    n_outputs: int = 1

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: Array | slice) -> Self:
        """The same loss on some of the rows."""
        return type(self)(self.targets[rows], self.weights[rows], self.n_outputs)

    def value(self, scores: Array) -> float:
        """The loss, summed over the rows."""
        return float(self.by_row(scores).sum())

    @abstractmethod
    def by_row(self, scores: Array) -> Array:
        """Each row's weighted loss, with the shape (rows,)."""

    @abstractmethod
    def gradient(self, scores: Array) -> Array:
        """The derivative by each score; at a kink, one of the slopes."""

    @abstractmethod
    def conjugate(self, slopes: Array) -> float:
        """The greatest value of sum(slopes * f) - value(f) over all scores f.

        The slopes must be ones that `gradient` can reach or approach. For others the conjugate is infinite.
        """

    @abstractmethod
    def best_constant(self) -> Array:
        """The scores, of shape (outputs,), that have the least loss if every row gets them."""

    def parts(self) -> list[Self]:
        """The losses that can be minimised separately: one for each output, with its class set against the rest."""
        if self.n_outputs == 1:
            return [self]
        return [type(self)((self.targets == output).astype(np.intp), self.weights) for output in range(self.n_outputs)]

    def row_weights(self, scores: Array) -> Array:
        """The weights as a column, in the precision of the scores."""
        return self.weights.astype(scores.dtype, copy=False)[:, None]

    def indicators(self, scores: Array) -> Array:
        """1 where an output stands for the row's class, and 0 elsewhere. A single output stands for class 1."""
        classes = 1 if self.n_outputs == 1 else np.arange(self.n_outputs)
        return (self.targets[:, None] == classes).astype(scores.dtype)

    def signs(self, scores: Array) -> Array:
        """+1 where an output stands for the row's class, and -1 elsewhere."""
        return 2 * self.indicators(scores) - 1

    def class_shares(self) -> Array:
        """For each output, the share of the weight that its class has."""
        totals = np.bincount(self.targets, self.weights, minlength=max(self.n_outputs, 2))
        return totals[-self.n_outputs :] / totals.sum()


class SmoothLoss(Loss):
    """A loss with a continuous gradient, which Newton's method can minimise as it stands."""

    is_quadratic: ClassVar[bool] = False  # if so, one quadratic model of the loss serves at all scores

    @abstractmethod
    def curvature(self, scores: Array) -> Array:
        """The second derivative by each score."""

    def residuals(self) -> Array:
        """What the best constant leaves of the targets: minus the gradient there."""
        return -self.gradient(np.broadcast_to(self.best_constant(), (len(self), self.n_outputs)))

    def hessian(self, scores: Array) -> Hessian:
        """All the second derivatives. Only a loss that couples the outputs of a row has more than `curvature`."""
        return Hessian(self.curvature(scores))
