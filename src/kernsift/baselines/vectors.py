"""Any objects as scaled vectors, for the methods that take nothing else."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from kernsift.compare.families import default_embedding
from kernsift.compute.arrays import Matrix, dense
from kernsift.model.inputs import Inputs

MAX_COLUMNS = {"dense": 2000, "few": 256}  # the cost of such methods grows with the square or cube of the columns


class Vectors(TransformerMixin, BaseEstimator):
    """The default embedding. For a method that needs dense rows, wide data keeps its fullest columns."""

    def __init__(self, takes: str = "sparse") -> None:
        self.takes = takes

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the embedding, and choose the columns to keep."""
        self.inputs_ = Inputs.describe(X)
        objects = self.inputs_.source(X).read()[0]
        self.embedding_ = default_embedding(objects).fit(objects)
        self.columns_ = None
        if self.takes in MAX_COLUMNS:
            vectors = self.embedding_.transform(objects)
            if vectors.shape[1] > MAX_COLUMNS[self.takes]:
                filled = np.asarray((vectors != 0).sum(axis=0)).ravel()
                self.columns_ = np.sort(np.argsort(-filled, kind="stable")[: MAX_COLUMNS[self.takes]])
        return self

    def transform(self, X: Any) -> Matrix:
        """Return the rows as vectors."""
        vectors = self.embedding_.transform(self.inputs_.source(X).read()[0])
        vectors = vectors if self.columns_ is None else vectors[:, self.columns_]
        return dense(vectors) if self.takes in MAX_COLUMNS else vectors
