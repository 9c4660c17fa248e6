"""The Parzen window: a vote, or a mean, weighted by a Gaussian of the distance."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from kernsift.baselines.scored import ScoredClassifier
from kernsift.compare.comparers import summed_variance
from kernsift.compute.arrays import Array, Matrix
from kernsift.compute.backend import Term
from kernsift.compute.cpu import CPU
from kernsift.compute.forms import Form, Kind
from kernsift.compute.points import Frame


class ParzenWindow(BaseEstimator):
    """`bandwidth` is the Gaussian's sigma, as a share of the data's RMS distance from its centre."""

    def __init__(self, bandwidth: float = 0.2) -> None:
        self.bandwidth = bandwidth

    def _remember(self, X: Matrix, values: Array) -> Self:
        self.forms_ = [Form(Kind.RBF, 0.5 / (self.bandwidth**2 * (summed_variance(X) or 1.0)))]
        self.frame_ = Frame.around(X, self.forms_, allowance=0)
        self.points_ = self.frame_.place(X)
        self.values_ = np.column_stack([values, np.ones(len(values))])  # the last column sums the window's weights
        return self

    def _scores(self, X: Matrix) -> Array:
        sums = CPU.apply(Term(self.forms_, self.frame_.place(X), self.points_, self.values_[None]))
        sums[sums[:, -1] == 0] = self.values_.mean(axis=0)  # beyond every window
        return sums[:, :-1] / sums[:, -1:]


class ParzenClassifier(ParzenWindow, ScoredClassifier):
    """The class with the largest weighted vote."""

    def fit(self, X: Matrix, y: Array) -> Self:
        return self._remember(X, self._indicators(y))


class ParzenRegressor(RegressorMixin, ParzenWindow):
    """The weighted mean of the targets."""

    def fit(self, X: Matrix, y: Array) -> Self:
        return self._remember(X, np.asarray(y, float))

    def predict(self, X: Matrix) -> Array:
        return self._scores(X)[:, 0]
