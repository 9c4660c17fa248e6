"""The exact kernel SVM, on any row source."""

from typing import Any, Self

import numpy as np
from scipy import sparse

from kernsift.compare import Embedding
from kernsift.compute.arrays import Array, dense, spans
from kernsift.compute.points import Points
from kernsift.estimators.svm_job import KernelClassifier, SvmJob, merge
from kernsift.model.heads import Vote
from kernsift.model.libsvm_export import pairwise_layout
from kernsift.parallel import Tasks
from kernsift.solvers.convergence import warn_unconverged
from kernsift.solvers.exact import Rows, Support, solve_exact
from kernsift.solvers.svm import solve_pairs

SHARED_BELOW = 3000  # rows, for which one kernel matrix serves every pair of classes
SCAN_ROWS = 1792
SCAN_WORK = 5e8  # multiplications in one task of a scan


class ExactSVC(KernelClassifier):
    """The solution of `sklearn.svm.SVC`, for the linear, polynomial and RBF kernels, within a memory budget.

    Settings and attributes that `SVC` has mean the same here. `fit` also takes a row source.

    Parameters
    ----------
    embedding : applied before the kernel and saved with the model, such as `Standardised()`.
    memory_mb : for rows and kernel values. With several classes, each pair being solved takes this much.
    device : "auto", "cpu" or "opencl".
    """

    def __init__(
        self,
        C: float = 1.0,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        tol: float = 1e-3,
        *,
        degree: int = 3,
        coef0: float = 0.0,
        class_weight: Any = None,
        decision_function_shape: str = "ovr",
        embedding: Embedding | None = None,
        memory_mb: float = 1024,
        device: str = "auto",
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.tol = tol
        self.degree = degree
        self.coef0 = coef0
        self.class_weight = class_weight
        self.decision_function_shape = decision_function_shape
        self.embedding = embedding
        self.memory_mb = memory_mb
        self.device = device

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        self._require_one_of("decision_function_shape", "ovr", "ovo")
        data = self._training(X, y, sample_weight, groups)
        job = self._job(data, comparisons=len(data) ** 2 / 4).holding_all()
        assert data.classes is not None
        head = Vote(data.classes, "ovo", by_pair=self.decision_function_shape == "ovo")
        pairs = head.sides()
        self.support_, weights, self.intercept_, violation = _solve(job, pairs)
        if violation > 2 * self.tol:
            warn_unconverged("ExactSVC", violation, self.tol)
        stored = job.stored(self.support_)
        self._finish(
            data,
            job.expansion(self.support_, stored, weights, self.intercept_),
            head,
            C=self.C,
            gamma=job.kernel.form.gamma,
            device=job.kernel.backend.name,
        )
        count = len(self.classes_)
        self.dual_coef_ = weights.T if count == 2 else pairwise_layout(weights, pairs, count)[1]
        self.n_support_ = np.bincount(data.targets[self.support_], minlength=count)
        self.support_vectors_ = (
            sparse.csr_array(stored) if sparse.issparse(job.vectors(self.support_[:1])) else dense(stored)
        )
        return self


def _solve(job: SvmJob, pairs: list[tuple[int, int | None]]) -> tuple[Array, Array, Array, float]:
    """(support rows by class, weights, intercepts, the worst violation)"""
    codes, rows = job.data.targets, job.data.usable()
    if len(pairs) > 1 and len(rows) <= SHARED_BELOW and 16 * len(rows) ** 2 < job.kernel.memory:
        rows = rows[np.argsort(codes[rows], kind="stable")]
        weights, *rest = solve_pairs(job.kernel, job.points(rows), np.bincount(codes[rows]), job.costs(rows), job.tol)
        used = weights.any(axis=1)
        return rows[used], weights[used], *rest  # type: ignore[return-value]
    if len(pairs) == 1:
        found = [_solve_pair(job, pairs[0])]
    else:
        tasks = Tasks(work=len(rows) ** 2 * job.point_bytes)
        found = list(tasks.map(_solve_pair, pairs, tasks.share(job), label="pairs of classes"))
    return *merge([[support] for support in found], codes), max(support.violation for support in found)


def _solve_pair(job: SvmJob, pair: tuple[int, int | None]) -> Support:
    sides, tasks = job.sides(*pair), Tasks()
    shared = tasks.share(job)

    def scores(positions: Array, objects: Points, coef: Array) -> Array:
        rows = sides.rows(positions)
        step = SCAN_ROWS * int(np.clip(SCAN_WORK / (SCAN_ROWS * objects.cost * max(len(objects), 1)), 1, 16))
        step *= 1 if job.kernel.backend.name == "cpu" else 16
        step = max(1, min(step, int(job.kernel.memory / 8 / job.point_bytes)))
        pieces = [rows[span] for span in spans(len(rows), step)]
        return np.concatenate([[], *tasks.map(_scan, pieces, shared, tasks.share((objects, coef)), label="scanning")])

    # The pool is copied as it changes, so it may fill a third of what the kernel leaves.
    capacity = max(int(job.kernel.memory / 3 / (job.point_bytes + 64)), 4)
    data = Rows(lambda positions: job.points(sides.rows(positions)), scores, capacity)
    support = solve_exact(job.kernel, data, sides.signs, job.costs(sides.rows(np.arange(len(sides.signs)))), job.tol)
    return support._replace(rows=sides.rows(support.rows))


def _scan(job: SvmJob, svm: tuple[Points, Array], rows: Array) -> Array:
    return job.kernel.times(job.points(rows), *svm)
