"""What the support vector machines share: their settings, the order of their work, and their attributes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from kernsift.compare import Embedding
from kernsift.compute.arrays import Array, Matrix, dense
from kernsift.compute.budget import memory_budget
from kernsift.estimators.base import POSITIVE, Learner
from kernsift.fitting.svm.kernels import TrainingKernel, VectorKernel
from kernsift.fitting.svm.machine import Machine
from kernsift.fitting.svm.settings import FORMS, USUAL_MEMORY_MB, SvmSettings
from kernsift.fitting.svm.training import check_convergence, make_kernel, train_exact
from kernsift.fitting.training import Training
from kernsift.model.expansion import Part
from kernsift.model.heads import Head
from kernsift.objectives.svm_duals import Dual
from kernsift.selection.assessment import HeldOut
from kernsift.selection.svm import score_held_out, search_sees_all, search_svm, undo_balancing

DEFAULT_CACHE_MB = 200  # scikit-learn's


class KernelMachine(Learner):
    """The base of the exact SVMs and of the mean rule. A subclass names its problem, and says how it is trained."""

    _problem: ClassVar[Callable[..., Dual]]
    _svm_type: ClassVar[str]  # LIBSVM's name for the problem

    kernel: Any
    gamma: float | str
    degree: int
    coef0: float
    tol: float
    embedding: Embedding | None
    memory_mb: float | None

    @property
    def coef_(self) -> Matrix:
        """With a linear kernel, the weight vector of each output."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available with a linear kernel")
        self._model()  # raises if it is not fitted
        vectors = self._support_part.weight_vectors()
        if self._sparse_input:
            return sparse.csr_matrix(vectors)
        vectors = dense(vectors)
        vectors.flags.writeable = False  # changing it would not change the model
        return vectors

    def _parameters(self) -> dict[str, Any]:
        """Check and return the problem's own settings."""
        raise NotImplementedError

    def _settings(self) -> SvmSettings:
        parameters = self._parameters()
        if not callable(self.kernel):
            self._require_one_of("kernel", *FORMS, "precomputed")
        tunable = "C" in parameters and "nu" not in parameters
        self._require("gamma", 0, also=("scale", "auto", "cv") if tunable else ("scale", "auto"))
        self._require("degree", 0, whole=True)
        self._require("coef0", -np.inf)
        self._require("tol", POSITIVE)
        self._require("memory_mb", POSITIVE, also=(None,))
        if self.embedding is not None and self.kernel not in FORMS:
            raise ValueError("an embedding needs one of the kernels 'linear', 'poly', 'rbf' and 'sigmoid'")
        return SvmSettings(
            type(self)._problem,
            parameters,
            kernel=self.kernel,
            gamma=self.gamma if isinstance(self.gamma, str) else float(self.gamma),
            degree=self.degree,
            coef0=self.coef0,
            tol=self.tol,
            embedding=self.embedding,
            memory_mb=memory_budget(self.memory_mb, USUAL_MEMORY_MB),
            device=self.device,
        )

    def _cost(self, *also: str) -> float | str:
        """Check and return C. Infinity, the hard margin, is allowed."""
        C: Any = getattr(self, "C")  # noqa: B009  (only some subclasses have it)
        if np.inf != C:
            self._require("C", POSITIVE, also=also)
        return C if isinstance(C, str) else float(C)

    def _svm_training(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Training:
        precomputed = self.kernel == "precomputed"
        if precomputed and sparse.issparse(X):
            raise TypeError("Sparse precomputed kernels cannot be used: pass a dense matrix")
        if sample_weight is not None:  # as in scikit-learn, a negative weight leaves its row out
            sample_weight = np.maximum(np.asarray(sample_weight, np.float64), 0)
        self._sparse_input = sparse.issparse(X)
        return self._training(X, y, sample_weight, groups, precomputed, opaque=callable(self.kernel))

    def _fit(self, data: Training, settings: SvmSettings, head: Head) -> Machine:
        """Search if that is asked for, train on all the rows, and score held-out rows if they are needed."""
        tuned, held_out = settings.needs_search, None
        if tuned:
            settings, searched = search_svm(data, settings, self._metric(data), self._seed())
            held_out = searched if self._search_stands(data, settings) else None
        kernel = self._kernel(data, settings)
        machine = self._train(kernel, data, settings, None)
        if held_out is None and (tuned or self._needs_calibration(data)):
            held_out = score_held_out(
                data, settings, kernel, lambda kernel, rows: self._train(kernel, data, settings, rows), self._seed()
            )
        self.fit_status_ = 0 if check_convergence(machine, settings) else 1
        self._adopt_machine(data, settings, kernel, machine, head, held_out)
        return machine

    def _needs_calibration(self, data: Training) -> bool:
        return False

    def _search_stands(self, data: Training, settings: SvmSettings) -> bool:
        """Whether the search's held-out scores are those of the model that will be trained."""
        return search_sees_all(data, settings)

    def _kernel(self, data: Training, settings: SvmSettings) -> TrainingKernel:
        return make_kernel(data, settings).holding_all()

    def _train(self, kernel: Any, data: Training, settings: SvmSettings, rows: Array | None) -> Machine:
        """Train on these rows, or on all."""
        return train_exact(kernel, data, settings, data.usable() if rows is None else rows)

    def _adopt_machine(
        self,
        data: Training,
        settings: SvmSettings,
        kernel: TrainingKernel,
        machine: Machine,
        head: Head,
        held_out: HeldOut | None,
    ) -> None:
        if settings.balanced:
            assert held_out is not None
            machine, held_out = undo_balancing(data, machine, held_out, head)
        self._support_part: Part = machine.part(kernel, settings.tol)
        about: dict[str, Any] = {"svm_type": self._svm_type, **settings.parameters}
        if callable(settings.kernel):
            about["custom_functions"] = [0]
        if isinstance(kernel, VectorKernel):
            about["device"] = kernel.backend.name
            if settings.has_gamma:
                self.gamma_ = about["gamma"] = kernel.form.gamma
        if "C" in about:
            self.C_ = about["C"]
        self._finish(data, machine.expansion(kernel, self._support_part), head, held_out, **about)
        self.support_, self.intercept_ = machine.rows, machine.intercept

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags


class ExactMachine(KernelMachine):
    """The base of scikit-learn's five SVMs."""

    cache_size: float
    max_iter: int

    def _settings(self) -> SvmSettings:
        settings = super()._settings()
        self._require("cache_size", POSITIVE)
        self._require("max_iter", -1, whole=True)
        if self.cache_size != DEFAULT_CACHE_MB:
            settings = replace(settings, memory_mb=max(settings.memory_mb, self.cache_size))
        return replace(settings, max_iter=None if self.max_iter == -1 else self.max_iter)

    def _fit(self, data: Training, settings: SvmSettings, head: Head) -> Machine:
        machine = super()._fit(data, settings, head)
        stored = self._support_part.stored
        if settings.kernel not in FORMS:
            self.support_vectors_ = np.empty((0, 0))
        elif self.embedding is None and self._sparse_input:
            self.support_vectors_ = sparse.csr_matrix(stored)
        elif self.embedding is None and not sparse.issparse(data.source.rows(slice(0, 1))):
            self.support_vectors_ = dense(stored)
        else:  # a copy in the other layout could be many times the budget
            self.support_vectors_ = stored
        sparse_coef = self._sparse_input and not callable(self.kernel)
        self.dual_coef_ = sparse.csr_matrix(machine.coef.T) if sparse_coef else machine.coef.T
        self.shape_fit_ = (len(data), *data.inputs.shape[:1])
        if data.classes is None:
            self.n_support_ = np.array([len(machine.rows)], np.int32)
            self.n_iter_: Any = int(machine.steps[0])
        else:
            self.n_support_ = np.bincount(data.targets[machine.rows], minlength=len(data.classes)).astype(np.int32)
            self.n_iter_ = machine.steps
        return machine
