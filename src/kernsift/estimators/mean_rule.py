"""Kurbakov's mean decision rule: the average of SVMs on a few samples of the rows."""

import time
from typing import Any, Self

import numpy as np

from kernsift.compare import Embedding
from kernsift.compute.arrays import Array
from kernsift.estimators.base import POSITIVE
from kernsift.estimators.svc import KernelClassifier
from kernsift.fitting.svm.kernels import TrainingKernel
from kernsift.fitting.svm.machine import Machine
from kernsift.fitting.svm.mean_rule import Sampling, train_mean_rule
from kernsift.fitting.svm.settings import FORMS, SvmSettings
from kernsift.fitting.svm.training import vector_kernel
from kernsift.fitting.svm.vectors import Vectors
from kernsift.fitting.training import Training
from kernsift.model.heads import Vote
from kernsift.objectives.svm_duals import c_classification


class MeanRuleSVC(KernelClassifier):
    """An approximate SVM whose time and memory do not grow with the number of rows.

    It averages `n_estimators` SVMs, each on `sample_size` rows. A smart sample is made of the support vectors of
    random subsamples of `subsample_size` rows. With the linear kernel the model is one weight vector.

    Parameters
    ----------
    C, gamma, degree, coef0, tol, class_weight, probability, metric, embedding, device
        As for `kernsift.svm.SVC`. The search of "cv" uses exact SVMs on a sample.
    kernel : {"rbf", "linear", "poly", "sigmoid"}, default="rbf"
    n_estimators : int, default=8
    sample_size : int, default=5000
    subsample_size : int, default=300
    random_state : int or RandomState, default=None
        Without it a fit is still repeatable.
    sampling : {"smart", "random"}, default="smart"
    multiclass : {"ovo", "ovr"}, default="ovo"
        One against one, or one against the rest.
    max_seconds : float, default=None
        No sample is begun after this time, except the first. The result then depends on timing.
    memory_mb : float, default=None
        The budget for rows and kernel values, in each task: by default 1,024.

    Attributes
    ----------
    support_ : ndarray
        The training rows that have a weight.
    n_estimators_ : int
        How many SVMs were averaged.
    sampling_seconds_, training_seconds_ : float
        Summed over the tasks.
    intercept_, coef_, C_, gamma_, held_out_, classes_
        As for `kernsift.svm.SVC`.

    References
    ----------
    Kurbakov, 2022: the mean decision rule with smart samples.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> X, y = make_moons(3000, noise=0.1, random_state=0)
    >>> MeanRuleSVC(C=10, n_estimators=2, sample_size=300).fit(X, y).score(X, y) > 0.99
    True
    """

    _problem = staticmethod(c_classification)
    _svm_type = "c_svc"

    def __init__(
        self,
        C: float | str = 1.0,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        n_estimators: int = 8,
        sample_size: int = 5000,
        subsample_size: int = 300,
        random_state: Any = None,
        *,
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-3,
        class_weight: Any = None,
        sampling: str = "smart",
        multiclass: str = "ovo",
        max_seconds: float | None = None,
        probability: bool = False,
        metric: str = "auto",
        embedding: Embedding | None = None,
        memory_mb: float | None = None,
        device: str = "auto",
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.n_estimators = n_estimators
        self.sample_size = sample_size
        self.subsample_size = subsample_size
        self.random_state = random_state
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.class_weight = class_weight
        self.sampling = sampling
        self.multiclass = multiclass
        self.max_seconds = max_seconds
        self.probability = probability
        self.metric = metric
        self.embedding = embedding
        self.memory_mb = memory_mb
        self.device = device

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train the classifier.

        Parameters
        ----------
        X : array, sparse matrix, data frame or row source
        y : array-like of shape (n_rows,), default=None
            The labels. A row source brings its own.
        sample_weight : array-like of shape (n_rows,), default=None
            A factor on each row's cost.
        groups : array-like of shape (n_rows,), default=None
            Rows of one group are held out together, for "cv" and for probabilities.

        Returns
        -------
        self
        """
        self._require_one_of("kernel", *FORMS)
        self._require("n_estimators", 1, whole=True)
        self._require("sample_size", 2, whole=True)
        self._require("subsample_size", 2, whole=True)
        self._require("max_seconds", POSITIVE, also=(None,))
        self._require_one_of("sampling", "smart", "random")
        self._require_one_of("multiclass", "ovo", "ovr")
        self._deadline = time.time() + (self.max_seconds or np.inf)
        settings = self._settings()
        data = self._svm_training(X, y, sample_weight, groups)
        self._fit(data, settings, self._head(data))
        self.model_.about["n_estimators"] = self.n_estimators_
        return self

    def _parameters(self) -> dict[str, Any]:
        return {"C": self._cost("cv")}

    def _head(self, data: Training) -> Vote:
        assert data.classes is not None
        return Vote(data.classes, "ovo" if self.multiclass == "ovo" else "ovr")

    def _search_stands(self, data: Training, settings: SvmSettings) -> bool:
        is_exact = len(data) <= self.sample_size and self.multiclass == "ovo"
        return is_exact and super()._search_stands(data, settings)

    def _kernel(self, data: Training, settings: SvmSettings) -> TrainingKernel:
        return vector_kernel(Vectors.fit(data, settings.embedding, settings.budget), settings, self.sample_size)

    def _train(self, kernel: Any, data: Training, settings: SvmSettings, rows: Array | None) -> Machine:
        subsample_size = self.subsample_size if self.sampling == "smart" else None
        sampling = Sampling(self.n_estimators, self.sample_size, subsample_size, self._seed(), self._deadline)
        trained = train_mean_rule(kernel, data, settings, sampling, self._head(data), rows)
        if rows is None:
            self.n_estimators_ = trained.n_samples
            self.sampling_seconds_ = trained.sampling_seconds
            self.training_seconds_ = trained.training_seconds
        return trained.machine
