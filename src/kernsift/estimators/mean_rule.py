"""Kurbakov's mean decision rule: the average of SVMs on a few samples of the rows."""

import time
from typing import Any, NamedTuple, Self

import numpy as np

from kernsift.compare import Embedding
from kernsift.compute.arrays import MEGABYTE
from kernsift.estimators.base import POSITIVE
from kernsift.estimators.svm_job import KernelClassifier, SvmJob, merge
from kernsift.model.heads import Vote
from kernsift.parallel import Tasks
from kernsift.solvers.convergence import warn_unconverged
from kernsift.solvers.exact import Support
from kernsift.solvers.mean_rule import Member, Problem, train_member

SINGLE_ABOVE = 64 * MEGABYTE  # of stored objects


class Plan(NamedTuple):
    size: int
    subsample_size: int | None
    seed: int
    deadline: float
    sides: list[tuple[int, int | None]]


class MeanRuleSVC(KernelClassifier):
    """An approximate SVM whose time and memory do not grow with the number of rows.

    It averages `n_estimators` SVMs, each on `sample_size` rows. A smart sample is made of the support vectors
    of random subsamples of `subsample_size` rows. With the linear kernel the model is one weight vector.
    `C`, `kernel`, `gamma`, `degree`, `coef0`, `tol` and `class_weight` are as in `sklearn.svm.SVC`.

    Parameters
    ----------
    sampling : "smart", or "random" for plain random samples.
    multiclass : "ovo" (one against one) or "ovr" (one against the rest).
    max_seconds : no sample is begun after this time, except the first. The result then depends on timing.
    embedding : applied before the kernel and saved with the model, such as `Standardised()`.
    memory_mb : for kernel values, in each task.
    device : "auto", "cpu" or "opencl".

    Attributes
    ----------
    support_ : the training rows that have a weight.
    n_estimators_ : how many SVMs were averaged.
    sampling_seconds_, training_seconds_ : summed over the tasks.
    """

    def __init__(
        self,
        C: float = 1.0,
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
        embedding: Embedding | None = None,
        memory_mb: float = 512,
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
        self.embedding = embedding
        self.memory_mb = memory_mb
        self.device = device

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        self._require("n_estimators", 1, whole=True)
        self._require("sample_size", 2, whole=True)
        self._require("subsample_size", 2, whole=True)
        self._require("max_seconds", POSITIVE, also=(None,))
        self._require_one_of("sampling", "smart", "random")
        self._require_one_of("multiclass", "ovo", "ovr")
        deadline = time.time() + (self.max_seconds or np.inf)
        data = self._training(X, y, sample_weight, groups)
        size = min(self.sample_size, len(data))
        job = self._job(data, comparisons=size**2)
        assert data.classes is not None
        head = Vote(data.classes, "ovo" if self.multiclass == "ovo" else "ovr")
        sides = head.sides()
        plan = Plan(
            self.sample_size, self.subsample_size if self.sampling == "smart" else None, self._seed(), deadline, sides
        )
        counts = np.bincount(data.targets if data.weights.all() else data.targets[data.usable()])
        # A problem that fits in one sample has one exact answer, so it is solved once.
        sampled = [(counts.sum() if j is None else counts[i] + counts[j]) > self.sample_size for i, j in sides]
        items = [
            (k, output) for k in range(self.n_estimators) for output in range(len(sides)) if sampled[output] or not k
        ]
        if len(items) * size > 2 * len(data):
            job = job.holding_all()
        tasks = Tasks(work=len(items) * size**2 * job.point_bytes)
        found: list[list[Support]] = [[] for _ in sides]
        self.sampling_seconds_ = self.training_seconds_ = 0.0
        members = tasks.map(_member, items, tasks.share(job), tasks.share(plan), label="samples")
        for (_, output), member in zip(items, members, strict=True):
            if member is not None:
                found[output].append(member.support)
                self.sampling_seconds_ += member.sampling_seconds
                self.training_seconds_ += member.training_seconds
        if (worst := max(support.violation for supports in found for support in supports)) > 2 * self.tol:
            warn_unconverged("an SVM of MeanRuleSVC", worst, self.tol)
        self.n_estimators_ = max(map(len, found))
        self.support_, weights, self.intercept_ = merge(found, data.targets)
        expansion = job.expansion(
            self.support_, job.stored(self.support_, _precision(job, len(weights))), weights, self.intercept_
        )
        self._finish(
            data,
            expansion,
            head,
            C=self.C,
            gamma=job.kernel.form.gamma,
            n_estimators=self.n_estimators_,
            device=job.kernel.backend.name,
        )
        return self


def _member(job: SvmJob, plan: Plan, item: tuple[int, int]) -> Member | None:
    number, output = item
    if number and time.time() > plan.deadline:
        return None
    sides = job.sides(*plan.sides[output])
    problem = Problem(sides.signs, lambda at: job.costs(sides.rows(at)), lambda at: job.points(sides.rows(at)))
    random = np.random.default_rng([plan.seed, number, output])
    member = train_member(job.kernel, problem, plan.size, plan.subsample_size, job.tol, random)
    return member._replace(support=member.support._replace(rows=sides.rows(member.support.rows)))


def _precision(job: SvmJob, count: int) -> type:
    """A large model keeps its objects in the precision of training, unless an offset would eat the digits."""
    centre = job.frame.centre
    near_origin = centre is None or job.kernel.form.gamma * (centre @ centre) < 100
    return job.frame.dtype if near_origin and 8 * count * job.frame.width > SINGLE_ABOVE else np.float64
