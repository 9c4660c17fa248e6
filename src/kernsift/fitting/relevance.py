"""What a relevance machine is fitted to, and what a fit is, however its columns are chosen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.fitting.secondary import SecondaryFeatures
from kernsift.model.expansion import Expansion
from kernsift.objectives.loss import Loss, SmoothLoss
from kernsift.objectives.softmax import log_loss


def smoothed(loss: Loss) -> SmoothLoss:
    """Return the loss itself if it is smooth. For the hinge, the log loss stands in where curvature is needed."""
    if isinstance(loss, SmoothLoss):
        return loss
    return log_loss(loss.targets, loss.weights, n_classes=max(loss.n_outputs, 2))


@dataclass(frozen=True)
class Problem:
    """Secondary features, a loss on their rows, and the numbers of the columns that a model may use."""

    features: SecondaryFeatures
    loss: Loss
    allowed: Array

    @property
    def smooth_loss(self) -> SmoothLoss:
        return smoothed(self.loss)

    def on_rows(self, rows: Array) -> "Problem":
        """Return the whole problem again, where the other rows have no weight and are not objects, but get scores."""
        weights = np.zeros(len(self.loss))
        weights[rows] = self.loss.weights[rows]
        loss = replace(self.loss, weights=weights)
        features = self.features.learned_from(smoothed(loss))
        return Problem(features, loss, np.flatnonzero(weights[features.row_of]))

    def with_functions(self, functions: Sequence[int]) -> "Problem":
        """Return the problem on the columns of these functions alone."""
        return replace(self, allowed=self.allowed[np.isin(self.features.function_of[self.allowed], functions)])


class Fit(NamedTuple):
    """Weights of shape (columns, outputs) on some of the secondary features, with the duality gap if it is known."""

    features: SecondaryFeatures
    columns: Array
    coef: Array
    intercept: Array
    gap: float = np.nan

    @property
    def objects(self) -> Array:
        """The rows that are its objects."""
        return np.unique(self.features.row_of[self.columns])

    @property
    def functions(self) -> Array:
        """The positions of the functions that it uses."""
        return np.unique(self.features.function_of[self.columns])

    def scores(self, rows: Array | slice = slice(None)) -> Array:
        """Return the scores of these rows of the features."""
        return self.features.columns[self.columns][:, rows].T @ self.coef + self.intercept

    def expansion(self) -> Expansion:
        """Return the fit as a function of new objects."""
        return self.features.expansion(self.columns, self.coef, self.intercept)

    def leave_one_out_error(self, loss: Loss, beta: float) -> float:
        """Return the thesis's mean squared leave-one-out error of a regression, which needs no refitting.

        It holds the signs of the weights fixed, and those have seen every row, so it is optimistic.
        """
        shares = loss.weights / loss.weights.sum()
        active = self.features.columns[self.columns].T
        weighted = (active - shares @ active) * np.sqrt(loss.weights)[:, None]
        vectors, values, _ = np.linalg.svd(weighted, full_matrices=False)
        ranked = values > 1e-13 * values.max(initial=0)
        leverages = vectors[:, ranked] ** 2 @ (1 / (1 + beta / values[ranked] ** 2)) + shares
        residuals = loss.targets - self.scores()[:, 0]
        return float(shares @ (residuals / np.maximum(1 - leverages, 1e-12)) ** 2)


def side_by_side(fits: Sequence[Fit]) -> Fit:
    """Return one fit that has the outputs of all of these, in order, and the largest of their gaps."""
    columns = np.unique(np.concatenate([fit.columns for fit in fits]))
    blocks = []
    for fit in fits:
        block = np.zeros((len(columns), len(fit.intercept)))
        block[np.searchsorted(columns, fit.columns)] = fit.coef
        blocks.append(block)
    intercept = np.concatenate([fit.intercept for fit in fits])
    return Fit(fits[0].features, columns, np.hstack(blocks), intercept, max(fit.gap for fit in fits))


class Method(Protocol):
    """A way to choose the columns: by growing the model, or by the L1 term at a given selectivity."""

    @property
    def sizes(self) -> list[int]:
        """For each of the method's models in turn, the most objects that it can have."""

    def rough_fits(self, problem: Problem, beta: float) -> Iterator[Fit]:
        """Yield a fit for each of `sizes`, accurate enough to be judged on held-out rows."""

    def exact_fit(self, problem: Problem, beta: float, size: int, tol: float) -> Fit:
        """Return the fit for one of `sizes`, with a gap of at most `tol` if the solver can reach it."""

    def selectivity_of(self, problem: Problem, fit: Fit) -> float:
        """Return the selectivity that a fit of the problem has."""

    def mu_max(self, problem: Problem) -> Array:
        """Return, for each output, the mu that a selectivity of 1 stands for."""
