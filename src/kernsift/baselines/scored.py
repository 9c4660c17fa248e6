"""The base of the classifiers here that give a score for each class."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from kernsift.compute.arrays import Array


class ScoredClassifier(ClassifierMixin, BaseEstimator):
    """A classifier that picks the class with the largest score."""

    def _scores(self, X: Any) -> Array:
        """(rows, classes); the largest wins."""
        raise NotImplementedError

    def _indicators(self, y: Any) -> Array:
        self.classes_, codes = np.unique(y, return_inverse=True)
        return np.eye(len(self.classes_))[codes]

    def decision_function(self, X: Any) -> Array:
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Array:
        return self.classes_[self._scores(X).argmax(axis=1)]
