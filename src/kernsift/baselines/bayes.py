"""Naive Bayes with a loss for each class."""

from typing import Any, Self

import numpy as np
from sklearn.naive_bayes import GaussianNB

from kernsift.baselines.scored import ScoredClassifier
from kernsift.compute.arrays import Array


class NaiveBayes(ScoredClassifier):
    """Picks the class with the largest loss * prior * likelihood. `losses` maps a class to the cost of missing it."""

    def __init__(self, losses: dict[Any, float] | None = None, var_smoothing: float = 1e-3) -> None:
        self.losses = losses
        self.var_smoothing = var_smoothing

    def fit(self, X: Array, y: Array) -> Self:
        self.densities_ = GaussianNB(var_smoothing=self.var_smoothing).fit(X, y)
        self.classes_ = self.densities_.classes_
        if unknown := set(self.losses or ()) - set(self.classes_.tolist()):
            raise ValueError(f"losses names {unknown.pop()!r}, which is not a class")
        return self

    def _scores(self, X: Array) -> Array:
        losses = [(self.losses or {}).get(label, 1.0) for label in self.classes_.tolist()]
        return self.densities_.predict_joint_log_proba(X) + np.log(losses)
