"""Principal components, and then a linear model."""

from typing import Any, Self

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline

from kernsift.compute.arrays import Array


class OnComponents(BaseEstimator):
    """`share` is the part of the variance that the components keep."""

    def __init__(self, share: float = 0.95) -> None:
        self.share = share

    def _fit(self, X: Array, y: Array, linear: Any) -> Self:
        self.steps_ = make_pipeline(PCA(self.share), linear).fit(X, y)
        return self

    def predict(self, X: Array) -> Array:
        return self.steps_.predict(X)


class ComponentClassifier(ClassifierMixin, OnComponents):
    """Logistic regression on principal components."""

    def fit(self, X: Array, y: Array) -> Self:
        self.classes_ = self._fit(X, y, LogisticRegression(max_iter=1000)).steps_.classes_
        return self

    def decision_function(self, X: Array) -> Array:
        return self.steps_.decision_function(X)


class ComponentRegressor(RegressorMixin, OnComponents):
    """Least squares on principal components."""

    def fit(self, X: Array, y: Array) -> Self:
        return self._fit(X, y, LinearRegression())
