"""The kernel matrix of the training rows: from a form of vectors, from a user's function, or given."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from kernsift.compare.comparers import Comparer, CustomComparer, StackComparer, VectorComparer
from kernsift.compute.arrays import MEGABYTE, Array, spans
from kernsift.compute.backend import Backend, Term
from kernsift.compute.budget import OverBudget
from kernsift.compute.cpu import CPU, THREADS_ABOVE, TILE
from kernsift.compute.forms import Form, Kind
from kernsift.compute.points import Frame, Points
from kernsift.compute.threads import map_threads
from kernsift.data.sources import Objects
from kernsift.fitting.svm.vectors import Vectors
from kernsift.fitting.training import Training
from kernsift.parallel import Tasks
from kernsift.solvers.smo.decomposition import COSTLY
from kernsift.solvers.smo.kernels import Kernel, StoredKernel

BLOCKS_SHARE = 0.5  # of the memory budget; held points take up to a quarter, and rows on their way the rest
CLUSTER_ABOVE = 2e10  # multiplications, about half a second; a smaller sum is not worth sending to Dask workers
NEGLIGIBLE = 0.01  # the share of the tolerance that the values left out of a sum may add up to
VANISHING = 1e-12  # about the kernel value below which that allows a pair of rows to be left out
ORDER_ABOVE = 8192  # rows; fewer are not worth putting in spatial order
SINGLE_ABOVE = 256  # rows; fewer gain too little from single precision


class TrainingKernel(Kernel):
    """A kernel matrix that also says how a model is to compare new objects with the training rows."""

    name: str

    @property
    @abstractmethod
    def comparer(self) -> Comparer: ...

    @abstractmethod
    def stored(self, rows: Array) -> Objects:
        """What a model keeps of these rows."""

    def holding_all(self) -> Self:
        """This kernel, made ready for work that visits every row many times."""
        return self


class PrecomputedKernel(StoredKernel, TrainingKernel):
    """The training rows are the kernel matrix."""

    name = "precomputed"

    def __init__(self, data: Training, budget: float) -> None:
        stack = data.objects(slice(0, len(data)))
        if stack.shape[1:] != (len(data), 1):
            raise ValueError(f"a precomputed kernel must be a square matrix, not {stack.shape[0]} x {stack.shape[1]}")
        super().__init__(stack[:, :, 0], BLOCKS_SHARE * budget)

    @property
    def comparer(self) -> Comparer:
        return StackComparer([0], 0)

    def stored(self, rows: Array) -> Objects:
        return rows


class FunctionKernel(TrainingKernel):
    """A user's function, which is called on batches of the training objects."""

    dtype = np.dtype(np.float64)
    cost = 1000.0  # unknown, so its values are kept where they can be
    keeps_scans = True
    thread_safe = False

    def __init__(self, data: Training, function: Callable[[Any, Any], Any], budget: float) -> None:
        self.data, self.function = data, function
        self.name = getattr(function, "__name__", type(function).__name__)
        self.memory = BLOCKS_SHARE * budget

    @property
    def comparer(self) -> Comparer:
        return CustomComparer([0], self.name, self.function)

    def stored(self, rows: Array) -> Objects:
        return self.data.objects(rows)

    def between(self, rows: Array, columns: Array) -> Array:
        return np.array(self.comparer.matrices(self.stored(columns), self.stored(rows), CPU)[0].T, order="C")


class Held(NamedTuple):
    """Points in memory. `rows` has their numbers in ascending order, or is None if they are all the rows."""

    points: Points
    rows: Array | None = None


@dataclass
class VectorKernel(TrainingKernel):
    """A form of the rows' vectors. Rows that are not held are read from their source whenever they are needed.

    A copy that is sent to a Dask worker holds nothing: workers read their rows themselves.
    """

    vectors: Vectors
    form: Form
    frame: Frame
    backend: Backend
    budget: float
    tol: float
    exact: bool = True  # whether the frame's rounding errors stay within the tolerance
    limits_support: bool = False  # whether to refuse support vectors that exceed the budget
    held: Held | None = field(default=None, repr=False)
    ranks: Array | None = field(default=None, repr=False)  # each row's place in a spatial order, if it is local

    def __post_init__(self) -> None:
        self.name = self.form.kind.name.lower()
        self.dtype = np.dtype(self.frame.dtype)
        self.memory = BLOCKS_SHARE * self.budget
        self.cost, self.point_bytes = self.vectors.costs(self.frame)
        self.normalised = self.form.kind == Kind.RBF
        self.local = self.ranks is not None
        summed_quickly = self.form.kind == Kind.LINEAR or self.backend.name != "cpu"
        self.keeps_scans = self.cost > COSTLY and self.held is not None and not summed_quickly
        if not self.exact:
            self.precise = replace(self, frame=self._double, exact=True, held=None)

    @classmethod
    def choose(cls, vectors: Vectors, form: Form, backend: Backend, budget: float, tol: float, bound: float) -> Self:
        """The kernel in the quickest precision that reaches `tol`, for weights up to `bound`.

        Rounding errors add up like a random walk over the rows at their bound, of which a few thousand matter to
        one score. Errors of a hundred times the tolerance still allow float32 steps, if float64 corrects them.
        """
        count = len(vectors.data)
        allowance = 2 * tol / (bound * np.sqrt(min(count, 4096))) if count > SINGLE_ABOVE else 0.0
        frame = Frame.around(vectors.sample, [form], min(100 * allowance, 1e-4))
        exact = frame.dtype == np.float64 or frame.rounding(vectors.sample, [form]) <= min(allowance, 1e-5)
        return cls(vectors, form, frame, backend, budget, tol, exact)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "held": None}

    @property
    def comparer(self) -> Comparer:
        return VectorComparer([0], self.vectors.embedding, [self.form])

    def stored(self, rows: Array) -> Objects:
        self._require_room(len(rows))
        return self.vectors.stored(rows, self.frame, self.form)

    def points(self, rows: Array) -> Points:
        if self.held is None:
            return self.vectors.points(rows, self.frame)
        return self.held.points[rows if self.held.rows is None else np.searchsorted(self.held.rows, rows)]

    def holding(self, rows: Array, points: Points) -> Self:
        """This kernel for some rows only, whose points are given."""
        order = np.argsort(rows)
        return replace(self, held=Held(points[order], rows[order]), ranks=None)

    def holding_all(self) -> Self:
        """This kernel with every row converted once, if they fit the budget; and in spatial order, if that helps."""
        count = len(self.vectors.data)
        held = self.held
        if held is None and count * self.point_bytes <= self.budget / 4:
            held = Held(self.points(np.arange(count)))
        ordered = held is not None and count > ORDER_ABOVE and self._mostly_vanishes()
        return replace(self, held=held, ranks=_spatial_ranks(held.points) if held and ordered else None)

    def between(self, rows: Array, columns: Array) -> Array:
        if max(len(rows), len(columns)) <= self._at_once:
            points = self.points(rows)
            return self.backend.compare([self.form], points, points if columns is rows else self.points(columns))[0]
        block = np.empty((len(rows), len(columns)), self.dtype)
        for part in spans(len(columns), self._at_once):
            objects = self.points(columns[part])
            first = part.start if columns is rows else 0  # what lies above was mirrored
            step = max(1, self._at_once // 2)
            for span in (slice(start, start + step) for start in range(first, len(rows), step)):
                block[span, part] = self.backend.compare([self.form], self.points(rows[span]), objects)[0]
                if columns is rows:
                    block[part, span] = block[span, part].T.copy()
        return block

    def times(self, rows: Array, columns: Array, coef: Array) -> Array:
        self._require_room(len(columns))
        order = slice(None) if self.ranks is None else np.argsort(self.ranks[rows])
        ordered, total = rows[order], np.zeros(len(rows))
        step = self._at_once
        if self.backend.name == "cpu":  # enough pieces to keep threads busy, and no more than that needs
            step = min(TILE * int(np.clip(len(rows) / TILE / 12, 1, 16)), max(1, step // 4))
        pieces = [ordered[span] for span in spans(len(rows), step)]
        for part in spans(len(columns), self._at_once):
            term = self._term(columns[part], coef[part])
            work = len(rows) * len(term.objects) * self.cost
            if work > CLUSTER_ABOVE:
                tasks = Tasks()
                sums = tasks.map(_scan, pieces, tasks.share(self), tasks.share(term))
            else:
                sums = map_threads(partial(_scan, self, term), pieces, None if work > THREADS_ABOVE else 1)
            total[order] += np.concatenate(list(sums))
        return total

    @property
    def _at_once(self) -> int:
        """How many points may be gathered for one product."""
        return max(1, int(self.budget / (8 if self.held else 5) / self.point_bytes))

    def _require_room(self, n_support: int) -> None:
        """The model will hold its support vectors. Their number may still grow, so the advice allows for every row."""
        if self.limits_support and n_support * self.point_bytes * 4 / self.dtype.itemsize > self.budget:  # as float32
            needed = len(self.vectors.data) * self.point_bytes
            work = f"an SVM with {n_support:,} or more support vectors"
            raise OverBudget(
                work, needed / MEGABYTE, self.budget / MEGABYTE, ["use the mean rule or a streaming machine"]
            )

    @property
    def _double(self) -> Frame:
        return replace(self.frame, dtype=np.float64)

    def _term(self, columns: Array, coef: Array) -> Term:
        """The sum over these columns, with its rows still to be filled in."""
        objects, reach = self.points(columns), np.inf
        if self.form.kind == Kind.LINEAR and not sparse.issparse(objects.values):  # one weight vector is enough
            vector = (coef @ objects.values)[None].astype(self.dtype)
            objects, coef = Points(vector, np.zeros(1, self.dtype), np.zeros(1, self.dtype)), np.ones(1)
        if self.local:
            reach = np.log1p(np.abs(coef).sum() / (NEGLIGIBLE * self.tol)) / self.form.gamma
        return Term([self.form], objects, objects, coef[None, :, None], reach)

    def _mostly_vanishes(self) -> bool:
        """Whether most pairs of rows are so far apart that sums can leave them out."""
        if self.form.kind != Kind.RBF or self.frame.compressed or self.cost > COSTLY:
            return False
        probes = self.frame.place(self.vectors.sample[::4])
        return bool(np.mean(CPU.compare([self.form], probes, probes) < VANISHING) > 0.5)


def _scan(kernel: VectorKernel, term: Term, rows: Array) -> Array:
    return kernel.backend.apply(term._replace(rows=kernel.points(rows)))[:, 0]


def _spatial_ranks(points: Points) -> Array:
    """Each row's place among the leaves of a k-d tree, so that a run of rows fills a small box."""
    from scipy.spatial import KDTree

    return np.argsort(KDTree(points.values, leafsize=TILE // 4, balanced_tree=False).indices)
