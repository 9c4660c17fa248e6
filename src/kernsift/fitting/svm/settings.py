"""Everything that defines an SVM, apart from its training rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernsift.compare import Embedding
from kernsift.compute.arrays import MEGABYTE, Array
from kernsift.compute.forms import Form, Kind
from kernsift.fitting.training import Training
from kernsift.objectives.svm_duals import Dual

USUAL_MEMORY_MB = 1024
FORMS = {"linear": Kind.LINEAR, "poly": Kind.POLYNOMIAL, "rbf": Kind.RBF, "sigmoid": Kind.SIGMOID}


@dataclass(frozen=True)
class SvmSettings:
    """The settings of an SVM. Before a search, `gamma` and the parameter C may be "cv".

    Attributes
    ----------
    problem : callable
        One of the functions of `kernsift.objectives.svm_duals`.
    parameters : dict
        Its keyword arguments, such as C.
    kernel, gamma, degree, coef0, tol, max_iter, embedding, memory_mb, device
        As for `kernsift.svm.SVC`, except that None sets no `max_iter`.
    balanced : bool
        Whether to weigh the rows so that every class has the same total weight.
    """

    problem: Callable[..., Dual]
    parameters: dict[str, Any]
    kernel: str | Callable[[Any, Any], Any] = "rbf"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0
    tol: float = 1e-3
    max_iter: int | None = None
    embedding: Embedding | None = None
    memory_mb: float = USUAL_MEMORY_MB
    device: str = "auto"
    balanced: bool = False

    @property
    def budget(self) -> float:
        """In bytes."""
        return self.memory_mb * MEGABYTE

    @property
    def has_gamma(self) -> bool:
        return self.kernel in ("poly", "rbf", "sigmoid")

    @property
    def supervised(self) -> bool:
        """Whether the embedding learns from the labels, and so must never see held-out rows."""
        return getattr(self.embedding, "supervised", False)

    @property
    def needs_search(self) -> bool:
        return self.parameters.get("C") == "cv" or (self.has_gamma and self.gamma == "cv")

    def form(self, gamma: float) -> Form:
        return Form(FORMS[str(self.kernel)], gamma, float(self.coef0), self.degree)

    def weights(self, data: Training) -> Array:
        """The weight of every training row."""
        if not self.balanced:
            return data.weights
        totals = np.bincount(data.targets, data.weights)
        return data.weights * (totals.mean() / np.maximum(totals, np.finfo(float).eps))[data.targets]

    def dual(self, rows: Array, targets: Array, weights: Array) -> Dual:
        return self.problem(rows, targets, weights, **self.parameters)
