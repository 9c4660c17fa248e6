"""The one-class SVM, which finds outliers."""

from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin
from sklearn.utils.metaestimators import available_if

from kernsift.compare import Embedding
from kernsift.compute.arrays import Array
from kernsift.estimators.base import POSITIVE
from kernsift.estimators.svm_base import DEFAULT_CACHE_MB, ExactMachine
from kernsift.model.heads import OutlierScore
from kernsift.objectives.svm_duals import one_class


class OneClassSVM(OutlierMixin, ExactMachine):
    """Outlier detection: the solution of `sklearn.svm.OneClassSVM`, within a memory budget.

    `predict` gives +1 for an ordinary row and -1 for an outlier.

    Parameters
    ----------
    nu : float, default=0.5
        About this share of the training rows are taken for outliers.
    kernel, degree, gamma, coef0, tol, shrinking, cache_size, verbose, max_iter, embedding, memory_mb, device
        As for `SVC`, except that gamma cannot be "cv".

    Attributes
    ----------
    offset_ : ndarray of shape (1,)
        `score_samples` minus `decision_function`.
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, gamma_, n_iter_
        As for `SVR`, as are the rest.

    Examples
    --------
    >>> from kernsift.svm import OneClassSVM
    >>> OneClassSVM(gamma=0.1).fit([[0.0], [0.4], [0.6], [1.0]]).predict([[0.5], [9.0]])
    array([ 1, -1])
    """

    _problem = staticmethod(one_class)
    _svm_type = "one_class"

    score = available_if(lambda self: False)(ExactMachine.score)  # there is no truth to score against

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        tol: float = 1e-3,
        degree: int = 3,
        coef0: float = 0.0,
        shrinking: bool = True,
        cache_size: float = DEFAULT_CACHE_MB,
        verbose: bool = False,
        max_iter: int = -1,
        embedding: Embedding | None = None,
        memory_mb: float | None = None,
        device: str = "auto",
    ) -> None:
        self.nu = nu
        self.kernel = kernel
        self.gamma = gamma
        self.tol = tol
        self.degree = degree
        self.coef0 = coef0
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.embedding = embedding
        self.memory_mb = memory_mb
        self.device = device

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the region that holds the ordinary rows.

        Parameters
        ----------
        X : array, sparse matrix, data frame or row source
            The training rows. With ``kernel="precomputed"``, their square kernel matrix.
        y : ignored
        sample_weight : array-like of shape (n_rows,), default=None
            A row whose weight is zero or less is left out.

        Returns
        -------
        self
        """
        settings = self._settings()
        if not hasattr(X, "shape") and not hasattr(X, "__len__"):
            X = np.asarray(X)
        n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
        self._fit(self._svm_training(X, np.zeros(n_rows), sample_weight, None), settings, OutlierScore())
        self.offset_ = -self.intercept_
        return self

    def decision_function(self, X: Any) -> Array:
        """Return a value for each row, which is positive for an ordinary one.

        Parameters
        ----------
        X : array, sparse matrix, data frame or row source

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self._model().decision_function(X)

    def score_samples(self, X: Any) -> Array:
        """Return the weighted sum of each row's kernel values, which is larger for a more ordinary row.

        Parameters
        ----------
        X : array, sparse matrix, data frame or row source

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self.decision_function(X) + self.offset_

    def _parameters(self) -> dict[str, Any]:
        self._require("nu", POSITIVE, 1)
        return {"nu": self.nu}
