"""The kernel matrices of one set of rows, for the many settings that a search tries."""

from dataclasses import replace

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.compute.forms import Form, Kind
from kernsift.compute.tiles import apply_form
from kernsift.fitting.svm.kernels import BLOCKS_SHARE
from kernsift.fitting.svm.settings import SvmSettings
from kernsift.fitting.svm.training import make_kernel, vector_kernel
from kernsift.fitting.svm.vectors import Vectors
from kernsift.fitting.training import Training
from kernsift.solvers.smo.kernels import Kernel, StoredKernel

STORED_SHARE = 0.45  # of the budget, for the distances and one kernel matrix


class KernelFamily:
    """Gives the kernel for any settings that differ in C and gamma.

    If two matrices fit the budget, the distances (or the dot products) are computed once, and each gamma only maps
    them. Otherwise the points are converted once.
    """

    def __init__(self, data: Training, settings: SvmSettings, seen: Array | None = None) -> None:
        self.budget = settings.budget
        self.vectors: Vectors | None = None
        self.latest: tuple[Form | None, Kernel] | None = None
        self.products: Array | None = None
        rows = np.arange(len(data))
        if callable(settings.kernel) or settings.kernel == "precomputed":
            self.latest = None, make_kernel(data, settings)
            if callable(settings.kernel) and len(data) <= self.max_stored(self.budget):
                self.latest = None, StoredKernel(self.latest[1].between(rows, rows), BLOCKS_SHARE * self.budget)
            return
        self.vectors = Vectors.fit(data, settings.embedding, self.budget, seen)
        usual = replace(settings, parameters={}, gamma="scale" if settings.gamma == "cv" else settings.gamma)
        self.points = vector_kernel(self.vectors, usual).holding_all()
        if len(data) <= self.max_stored(self.budget, self.points.dtype.itemsize):
            kind = Kind.SQUARED_DISTANCE if self.points.form.of_distance else Kind.LINEAR
            self.products = replace(self.points, form=Form(kind)).between(rows, rows)
            if kind == Kind.SQUARED_DISTANCE:
                self.products /= 2  # -d^2 / 2 stands for the dot product of two vectors whose lengths count as zero
            self.points = replace(self.points, held=None)

    @staticmethod
    def max_stored(budget: float, itemsize: int = 4) -> int:
        """The most rows whose matrices are stored."""
        return int(np.sqrt(STORED_SHARE * budget / 2 / itemsize))

    def kernel(self, settings: SvmSettings) -> Kernel:
        """The kernel for these settings. A stored one lasts until the next call with another gamma."""
        if self.vectors is None:
            assert self.latest is not None
            return self.latest[1]
        form = settings.form(settings.gamma) if isinstance(settings.gamma, float) else self.points.form
        if self.latest is None or self.latest[0] != form:
            self.latest = form, self._for_form(form)
        return self.latest[1]

    def _for_form(self, form: Form) -> Kernel:
        if self.products is None:
            return replace(self.points, form=form, exact=True, ranks=None).holding_all()
        last = self.latest and self.latest[1]
        matrix = last.matrix if isinstance(last, StoredKernel) else np.empty_like(self.products)
        zeros = np.zeros(len(matrix), matrix.dtype)
        constants = np.array([form.gamma, form.coef0, form.degree, 0], matrix.dtype)
        apply_form(self.products, zeros, zeros, int(form.kind), constants, matrix)
        return StoredKernel(matrix, BLOCKS_SHARE * self.budget, normalised=form.kind == Kind.RBF)
