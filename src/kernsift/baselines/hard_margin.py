"""The linear SVM that allows no error."""

from itertools import combinations
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from kernsift.baselines.separability import separating_weights
from kernsift.compute.arrays import Array, Matrix
from kernsift.svm import SVC


class HardMarginSVM(ClassifierMixin, BaseEstimator):
    """Several classes go one against one. Raises ValueError if no hyperplane separates some pair."""

    def fit(self, X: Matrix, y: Array) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        bound = 0.0
        for first, second in combinations(range(len(self.classes_)), 2):
            rows = np.flatnonzero((codes == first) | (codes == second))
            weights = separating_weights(X[rows], np.where(codes[rows] == first, 1.0, -1.0))
            if weights is None:
                pair = " and ".join(map(repr, self.classes_[[first, second]].tolist()))
                raise ValueError(f"the classes {pair} are not linearly separable; use svm_linear, whose margin is soft")
            bound = max(bound, float(weights @ weights))
        # The multipliers sum to the least ||w||^2, so with this C none can reach its bound.
        self.svm_ = SVC(bound, "linear", tol=1e-4).fit(X, y)
        return self

    def decision_function(self, X: Matrix) -> Array:
        return self.svm_.decision_function(X)

    def predict(self, X: Matrix) -> Array:
        return self.svm_.predict(X)
