"""The vector model of documents."""

from typing import Self

from sklearn.preprocessing import normalize

from kernsift.baselines.scored import ScoredClassifier
from kernsift.compute.arrays import Array, Matrix


class VectorModel(ScoredClassifier):
    """The class whose mean direction has the largest cosine with the row. Text arrives as TF-IDF."""

    def fit(self, X: Matrix, y: Array) -> Self:
        self.directions_ = normalize((normalize(X).T @ self._indicators(y)).T)
        return self

    def _scores(self, X: Matrix) -> Array:
        return normalize(X) @ self.directions_.T
