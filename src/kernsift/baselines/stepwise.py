"""Stepwise regression: greedy addition and deletion of features, by the Bayesian information criterion."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from kernsift.baselines.scored import ScoredClassifier
from kernsift.compute.arrays import Array


def stepwise(X: Array, targets: Array) -> tuple[Array, Array]:
    """(weights, intercepts) for targets of shape (rows, outputs). The best single move is made while any helps."""
    count, width = X.shape
    centred = np.hstack([X - X.mean(axis=0), targets - targets.mean(axis=0)])
    table = centred.T @ centred  # swept in place: the chosen columns' block becomes minus their inverse
    sizes, chosen = table.diagonal().copy(), np.zeros(width, bool)
    floor = 1e-12 * sizes[width:].sum() + 1e-300
    for _ in range(4 * width):
        pivots, error = table.diagonal()[:width], max(table.diagonal()[width:].sum(), floor)
        possible = chosen | (pivots > 1e-10 * sizes[:width])
        after = error - np.square(table[:width, width:]).sum(axis=1) / np.where(possible, pivots, np.inf)
        change = count * np.log(np.maximum(after, floor) / error) + np.log(count) * np.where(chosen, -1, 1)
        if change[k := change.argmin()] >= 0:
            break
        column, pivot = table[:, k].copy(), table[k, k]
        table -= np.outer(column, column / pivot)
        table[k] = table[:, k] = column / abs(pivot)
        table[k, k], chosen[k] = -1 / pivot, not chosen[k]
    weights = table[:width, width:] * chosen[:, None]
    return weights, targets.mean(axis=0) - X.mean(axis=0) @ weights


class StepwiseRegressor(RegressorMixin, BaseEstimator):
    def fit(self, X: Array, y: Array) -> Self:
        weights, intercepts = stepwise(X, np.asarray(y, float)[:, None])
        self.coef_, self.intercept_ = weights[:, 0], intercepts[0]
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
