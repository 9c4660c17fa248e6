"""Support vector regression."""

from typing import Any, Self

from kernsift.compare import Embedding
from kernsift.estimators.base import POSITIVE, Regressor
from kernsift.estimators.svm_base import DEFAULT_CACHE_MB, ExactMachine
from kernsift.model.heads import Number
from kernsift.objectives.svm_duals import epsilon_regression, nu_regression


class _ExactRegressor(Regressor, ExactMachine):
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train the regressor.

        Parameters
        ----------
        X : array, sparse matrix, data frame or row source
            The training rows. With ``kernel="precomputed"``, their square kernel matrix. A callable kernel takes
            any list of objects.
        y : array-like of shape (n_rows,), default=None
            The values to fit. A row source brings its own.
        sample_weight : array-like of shape (n_rows,), default=None
            A factor on each row's cost. A row whose weight is zero or less is left out.
        groups : array-like of shape (n_rows,), default=None
            Rows of one group are held out together, for "cv".

        Returns
        -------
        self
        """
        settings = self._settings()
        self._fit(self._svm_training(X, y, sample_weight, groups), settings, Number())
        return self


class SVR(_ExactRegressor):
    """Epsilon-support vector regression: the solution of `sklearn.svm.SVR`, within a memory budget.

    Parameters
    ----------
    C : float or "cv", default=1.0
        The cost of each unit of error beyond epsilon. "cv" chooses it on held-out rows.
    epsilon : float, default=0.1
        The error that costs nothing, in the units of y.
    metric : str, default="auto"
        What "cv" optimises: by default the squared error.
    kernel, degree, gamma, coef0, tol, shrinking, cache_size, verbose, max_iter
        As for `SVC`.
    random_state, embedding, memory_mb, device
        As for `SVC`.

    Attributes
    ----------
    dual_coef_ : matrix of shape (1, n_support)
    n_iter_ : int
    support_, support_vectors_, n_support_, intercept_, coef_, C_, gamma_, held_out_, fit_status_, shape_fit_
        As for `SVC`, with one output.

    Examples
    --------
    >>> from kernsift.svm import SVR
    >>> SVR(kernel="linear", C=10, epsilon=0).fit([[0], [1], [2]], [1, 3, 5]).predict([[3]]).round(2)
    array([7.])
    """

    _problem = staticmethod(epsilon_regression)
    _svm_type = "epsilon_svr"

    def __init__(
        self,
        *,
        C: float | str = 1.0,
        epsilon: float = 0.1,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        tol: float = 1e-3,
        degree: int = 3,
        coef0: float = 0.0,
        shrinking: bool = True,
        cache_size: float = DEFAULT_CACHE_MB,
        verbose: bool = False,
        max_iter: int = -1,
        random_state: Any = None,
        metric: str = "auto",
        embedding: Embedding | None = None,
        memory_mb: float | None = None,
        device: str = "auto",
    ) -> None:
        self.C = C
        self.epsilon = epsilon
        self.kernel = kernel
        self.gamma = gamma
        self.tol = tol
        self.degree = degree
        self.coef0 = coef0
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.random_state = random_state
        self.metric = metric
        self.embedding = embedding
        self.memory_mb = memory_mb
        self.device = device

    def _parameters(self) -> dict[str, Any]:
        self._require("epsilon", 0)
        return {"C": self._cost("cv"), "epsilon": self.epsilon}


class NuSVR(_ExactRegressor):
    """nu-support vector regression: the solution of `sklearn.svm.NuSVR`, within a memory budget.

    Parameters
    ----------
    nu : float, default=0.5
        About this share of the rows are support vectors. It takes the place of `SVR`'s epsilon.
    C : float, default=1.0
        The cost of each unit of error.
    kernel, degree, gamma, coef0, tol, shrinking, cache_size, verbose, max_iter, embedding, memory_mb, device
        As for `SVC`, except that gamma cannot be "cv".

    Attributes
    ----------
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, gamma_, n_iter_
        As for `SVR`, as are the rest.

    Examples
    --------
    >>> from kernsift.svm import NuSVR
    >>> NuSVR(kernel="linear", C=10).fit([[0], [1], [2]], [1, 3, 5]).predict([[3]]).round(2)
    array([7.])
    """

    _problem = staticmethod(nu_regression)
    _svm_type = "nu_svr"

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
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
        self.C = C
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

    def _parameters(self) -> dict[str, Any]:
        self._require("nu", POSITIVE, 1)
        self._require("C", POSITIVE)
        return {"C": float(self.C), "nu": self.nu}
