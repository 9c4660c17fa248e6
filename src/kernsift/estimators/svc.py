"""Support vector classification."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from kernsift.compare import Embedding
from kernsift.compute.arrays import Array
from kernsift.estimators.base import POSITIVE, Classifier
from kernsift.estimators.svm_base import DEFAULT_CACHE_MB, ExactMachine, KernelMachine
from kernsift.fitting.svm.machine import Machine
from kernsift.fitting.svm.settings import SvmSettings
from kernsift.fitting.training import Training
from kernsift.model.heads import Head, Probabilities, Vote
from kernsift.model.predictor import Model
from kernsift.objectives.svm_duals import c_classification, nu_classification
from kernsift.selection.thresholds import needs_threshold


class KernelClassifier(Classifier, KernelMachine):
    """What the classifying SVMs add: probabilities, if they are asked for."""

    probability: bool

    @available_if(lambda self: bool(self.probability))
    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each class. This method exists only with ``probability=True``.

        Parameters
        ----------
        X : array, sparse matrix, data frame or row source

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The columns are in the order of ``classes_``. As in scikit-learn, `predict` keeps to the vote, so near a
            boundary it may differ from the most probable class.
        """
        model = self._model()
        if not isinstance(model.head, Probabilities):
            raise NotFittedError("this SVM has no probabilities: fit it again with probability=True")
        return model.predict_proba(X)

    def _needs_calibration(self, data: Training) -> bool:
        return bool(self.probability) or needs_threshold(self._metric(data))


class _ExactClassifier(KernelClassifier, ExactMachine):
    decision_function_shape: str
    break_ties: bool

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train the classifier.

        Parameters
        ----------
        X : array, sparse matrix, data frame or row source
            The training rows. With ``kernel="precomputed"``, their square kernel matrix. A callable kernel takes
            any list of objects.
        y : array-like of shape (n_rows,), default=None
            The labels. A row source brings its own.
        sample_weight : array-like of shape (n_rows,), default=None
            A factor on each row's cost. A row whose weight is zero or less is left out.
        groups : array-like of shape (n_rows,), default=None
            Rows of one group are held out together, for "cv" and for probabilities.

        Returns
        -------
        self
        """
        self._require_one_of("decision_function_shape", "ovr", "ovo")
        self._require_one_of("probability", True, False)
        settings = self._settings()
        data = self._svm_training(X, y, sample_weight, groups)
        assert data.classes is not None
        by_pair = self.decision_function_shape == "ovo"
        self._fit(data, settings, Vote(data.classes, "ovo", by_pair, break_ties=bool(self.break_ties)))
        self.class_weight_ = np.ones(len(data.classes)) if data.class_weights is None else data.class_weights
        return self

    def predict(self, X: Any) -> Array:
        """Predict a label for each row, by the vote of the pairs of classes.

        Parameters
        ----------
        X : array, sparse matrix, data frame or row source
            With ``kernel="precomputed"``, the kernel between these rows and the training rows.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False with decision_function_shape='ovo', which has no class scores")
        return super().predict(X)

    @property
    def probA_(self) -> Array:
        """The A of each pair's sigmoid, as in LIBSVM. It is empty without probabilities."""
        return self._sigmoids()[0]

    @property
    def probB_(self) -> Array:
        """The B of each pair's sigmoid, as in LIBSVM. It is empty without probabilities."""
        return self._sigmoids()[1]

    def _sigmoids(self) -> tuple[Array, Array]:
        head = self._model().head
        if not isinstance(head, Probabilities):
            return np.empty(0), np.empty(0)
        # With two classes, scikit-learn's pair has the first class as its positive one, and our output the second.
        return -np.atleast_1d(head.slope), np.atleast_1d(head.offset) * (-1 if head.pairwise else 1)

    def _model(self) -> Model:
        """As in scikit-learn, two settings of the vote may be changed after fitting."""
        model = super()._model()
        assert isinstance(model.head, Vote)
        head = replace(model.head, by_pair=self.decision_function_shape == "ovo", break_ties=bool(self.break_ties))
        return replace(model, head=head)


class SVC(_ExactClassifier):
    """C-support vector classification: the solution of `sklearn.svm.SVC`, within a memory budget.

    `kernsift.ExactSVC` is this class. Several classes are set one against one.

    Parameters
    ----------
    C : float or "cv", default=1.0
        The cost of a margin violation. "cv" chooses it on held-out rows.
    kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable, default="rbf"
        A callable takes two batches of objects and returns their kernel matrix.
    gamma : float, "scale", "auto" or "cv", default="scale"
        The kernel's coefficient. "scale" is 1 / (n_features * X.var()), "auto" is 1 / n_features, and "cv" chooses
        it on held-out rows.
    tol : float, default=1e-3
        The violation of the optimality conditions that is allowed, measured as in LIBSVM.
    degree : int, default=3
        The degree of the polynomial kernel.
    coef0 : float, default=0.0
        The constant of the polynomial and sigmoid kernels.
    shrinking, verbose : bool
        Accepted for scikit-learn's sake. The solver always shrinks, and long fits always show their progress.
    probability : bool, default=False
        Whether to calibrate probabilities on held-out rows, for `predict_proba`. This takes up to five more fits.
    cache_size : float, default=200
        Any other number of megabytes raises the memory budget to that, if the budget is smaller.
    class_weight : dict or "balanced", default=None
        A factor on C for each class.
    max_iter : int, default=-1
        A limit on the solver's steps for each pair of classes. With -1 the limit is very large.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        Whether `decision_function` has a column for each class or for each pair of classes.
    break_ties : bool, default=False
        Whether a tied vote goes to the class with the largest decision value, and not to the first.
    random_state : int or RandomState, default=None
        Seeds the choice of held-out rows. Without it a fit is still repeatable.
    metric : str, default="auto"
        What "cv" optimises: by default the log loss of calibrated probabilities. A metric that needs a threshold,
        such as "balanced_accuracy", also sets one for `predict`.
    embedding : Embedding, default=None
        Applied before the kernel and saved with the model, such as ``Standardised()``.
    memory_mb : float, default=None
        The budget for rows and kernel values: by default 1,024, or less in a small container.
    device : str, default="auto"
        "auto", "cpu" or "opencl".

    Attributes
    ----------
    support_ : ndarray of shape (n_support,)
        The support vectors' row numbers, sorted by class.
    support_vectors_ : matrix of shape (n_support, n_features)
        After the embedding. It is empty for a callable or precomputed kernel.
    n_support_ : ndarray of shape (n_classes,)
    dual_coef_ : matrix of shape (n_classes - 1, n_support)
        The weights, in LIBSVM's layout.
    intercept_, n_iter_ : ndarray of shape (n_pairs,)
    coef_ : matrix of shape (n_pairs, n_features)
        Only with a linear kernel.
    C_, gamma_ : float
        The values that were used.
    held_out_ : HeldOutScore or None
        The score on held-out rows, after "cv" or ``probability=True``.
    classes_, class_weight_, fit_status_, shape_fit_, probA_, probB_, n_features_in_, feature_names_in_
        As in scikit-learn.

    References
    ----------
    Chang and Lin, "LIBSVM: a library for support vector machines", 2011.

    Examples
    --------
    >>> from kernsift.svm import SVC
    >>> model = SVC(kernel="linear").fit([[-2, -1], [-1, -1], [1, 1], [2, 1]], ["a", "a", "b", "b"])
    >>> model.support_, model.coef_
    (array([1, 2]), array([[0.5, 0.5]]))
    """

    _problem = staticmethod(c_classification)
    _svm_type = "c_svc"

    def __init__(
        self,
        C: float | str = 1.0,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        tol: float = 1e-3,
        *,
        degree: int = 3,
        coef0: float = 0.0,
        shrinking: bool = True,
        cache_size: float = DEFAULT_CACHE_MB,
        verbose: bool = False,
        max_iter: int = -1,
        probability: bool = False,
        class_weight: Any = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        metric: str = "auto",
        embedding: Embedding | None = None,
        memory_mb: float | None = None,
        device: str = "auto",
    ) -> None:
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
        self.probability = probability
        self.class_weight = class_weight
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.metric = metric
        self.embedding = embedding
        self.memory_mb = memory_mb
        self.device = device

    def _parameters(self) -> dict[str, Any]:
        return {"C": self._cost("cv")}


class NuSVC(_ExactClassifier):
    """nu-support vector classification: the solution of `sklearn.svm.NuSVC`, within a memory budget.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the rows violates the margin, and at least this share are support vectors.
    kernel, degree, gamma, coef0, shrinking, probability, tol, cache_size, verbose, max_iter
        As for `SVC`, except that gamma cannot be "cv".
    class_weight : dict or "balanced", default=None
        As in scikit-learn it has no effect, since there is no C for it to scale. Setting it gives a warning.
    decision_function_shape, break_ties, random_state, embedding, memory_mb, device
        As for `SVC`.

    Attributes
    ----------
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, gamma_, n_iter_, classes_
        As for `SVC`, as are the rest.

    Examples
    --------
    >>> from kernsift.svm import NuSVC
    >>> NuSVC().fit([[-2], [-1], [1], [2]], [0, 0, 1, 1]).predict([[-0.8], [1.5]])
    array([0, 1])
    """

    _problem = staticmethod(nu_classification)
    _svm_type = "nu_svc"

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
        probability: bool = False,
        class_weight: Any = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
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
        self.probability = probability
        self.class_weight = class_weight
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.embedding = embedding
        self.memory_mb = memory_mb
        self.device = device

    def _parameters(self) -> dict[str, Any]:
        self._require("nu", POSITIVE, 1)
        return {"nu": self.nu}

    def _fit(self, data: Training, settings: SvmSettings, head: Head) -> Machine:
        if data.class_weights is not None:
            warnings.warn("class_weight has no effect on NuSVC, as in LIBSVM; use sample_weight", stacklevel=3)
            data = replace(data, weights=data.sample_weights(slice(None)), class_weights=None)
        return super()._fit(data, settings, head)


ExactSVC = SVC
