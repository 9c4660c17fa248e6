"""Stepwise regression: greedy addition and deletion of features, by the Bayesian information criterion."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from kernsift.baselines.scored import ScoredClassifier
from kernsift.compute.arrays import Array

MOVES_PER_FEATURE = 4  # a cap that only cycling from rounding could reach
COLLINEAR = 1e-10  # a feature with less of its variance left unexplained adds nothing
EXACT_FIT = 1e-12  # of the targets' variance; a smaller error is rounding


def stepwise(X: Array, targets: Array) -> tuple[Array, Array]:
    """Choose features by making the best single addition or deletion while any lowers the criterion.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_features)
    targets : ndarray of shape (n_rows, n_outputs)

    Returns
    -------
    weights : ndarray of shape (n_features, n_outputs)
        Zero for the features that were not chosen.
    intercepts : ndarray of shape (n_outputs,)
    """
    n_rows, width = X.shape
    centred = np.hstack([X - X.mean(axis=0), targets - targets.mean(axis=0)])
    products = centred.T @ centred
    sums_of_squares = products.diagonal().copy()
    least_error = max(EXACT_FIT * sums_of_squares[width:].sum(), np.finfo(float).tiny)
    chosen = np.zeros(width, bool)
    for _ in range(MOVES_PER_FEATURE * width):
        pivots = products.diagonal()[:width]  # negative for the chosen features, whose deletion adds error
        error = max(products.diagonal()[width:].sum(), least_error)
        can_move = chosen | (pivots > COLLINEAR * sums_of_squares[:width])
        error_after = error - np.square(products[:width, width:]).sum(axis=1) / np.where(can_move, pivots, np.inf)
        change_of_fit = n_rows * np.log(np.maximum(error_after, least_error) / error)
        change = change_of_fit + np.where(chosen, -np.log(n_rows), np.log(n_rows))
        feature = change.argmin()
        if change[feature] >= 0:
            break
        _sweep(products, feature)
        chosen[feature] = not chosen[feature]
    weights = np.where(chosen[:, None], products[:width, width:], 0.0)
    return weights, targets.mean(axis=0) - X.mean(axis=0) @ weights


def _sweep(products: Array, feature: int) -> None:
    """The sweep operator, in place. It moves a feature into the model, or back out of it."""
    column = products[:, feature].copy()
    pivot = column[feature]
    products -= np.outer(column, column / pivot)
    products[feature] = column / abs(pivot)
    products[:, feature] = column / abs(pivot)
    products[feature, feature] = -1 / pivot


class StepwiseRegressor(RegressorMixin, BaseEstimator):
    """A linear model on the features that `stepwise` chooses."""

    def fit(self, X: Array, y: Array) -> Self:
        weights, intercepts = stepwise(X, np.asarray(y, float)[:, None])
        self.coef_ = weights[:, 0]
        self.intercept_ = intercepts[0]
        return self

    def predict(self, X: Array) -> Array:
        return X @ self.coef_ + self.intercept_


class StepwiseClassifier(ScoredClassifier):
    """Stepwise regression on the class indicators."""

    def fit(self, X: Array, y: Array) -> Self:
        self.weights_, self.intercepts_ = stepwise(X, self._indicators(y))
        return self

    def _scores(self, X: Array) -> Array:
        return X @ self.weights_ + self.intercepts_
