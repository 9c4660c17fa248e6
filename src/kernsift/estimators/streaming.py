"""Relevance machines on more rows than memory holds."""

import hashlib
from dataclasses import replace
from functools import lru_cache
from typing import Any, Self

import numpy as np

from kernsift.compare.comparers import VectorComparer
from kernsift.compare.functions import Function, as_functions
from kernsift.compute.arrays import MEGABYTE, Array, stack
from kernsift.compute.backend import Backend
from kernsift.compute.devices import choose_backend
from kernsift.compute.points import Frame, Points
from kernsift.compute.threads import one_blas_thread
from kernsift.data.files import digest
from kernsift.data.sources import BLOCK_BYTES, Objects, take
from kernsift.estimators.base import POSITIVE, Classifier, Learner, Regressor
from kernsift.fitting.dictionary import SINGLE_ALLOWANCE, make_entries
from kernsift.fitting.passes import Passes, PassJob, Totals, scratch_folder, smooth_loss, uncentred
from kernsift.fitting.pilots import choose_functions
from kernsift.fitting.pursuit import Pursuit, pursue
from kernsift.fitting.training import Training
from kernsift.model.expansion import Expansion, Part
from kernsift.selection.splits import find_copies
from kernsift.solvers.convergence import warn_unconverged
from kernsift.solvers.quasi_newton import Minimum, factorise, minimise

SAMPLE_ROWS = 60  # for each object in the budget
WIDENING, ROWS_A_TERM = 4, 200  # limits on the terms, where an object may have several functions
HELD_OUT = 0.2
PILOT_ROWS, PILOT_OBJECTS = 15_000, 128
SINGLE_ABOVE = 2e6  # entries of the sample's matrix
MOST_PASSES, RENEW_AFTER = 80, 4


class StreamingMachine(Learner):
    functions: Any
    max_objects: int
    tol: float
    memory_mb: float

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        self._require("max_objects", 1, whole=True)
        self._require("tol", POSITIVE)
        self._require("memory_mb", POSITIVE)
        data = self._training(X, y, sample_weight, groups)
        random = np.random.default_rng(self._seed())
        backend = choose_backend(self.device, 1e3 * len(data) * min(self.max_objects, len(data)))
        usable = int(np.count_nonzero(data.weights))
        rows = _sample(data, self._sample_size(data, usable), random)
        whole = len(rows) == usable
        # Greedy choices magnify rounding, so they must not depend on how the BLAS splits its work.
        with one_blas_thread():
            functions, pursuit, rows = self._choose_terms(data, rows, whole, backend, random)
            pursuit.fitted = len(rows)
            if whole:
                found = pursuit.refit(min(self.tol, 1e-9) if pursuit.dtype is np.float64 else self.tol, rounds=20)
            else:
                pursuit.refit(hessians=pursuit.last_hessians or None, rounds=20)
                if len({id(pursuit.entries[k].prepared) for k in pursuit.functions[1:]}) > 1:
                    # Functions on different embeddings tell different things, and many rows can afford them all.
                    affordable = np.sqrt(self.memory_mb * MEGABYTE / (32 + 24 * pursuit.weights.shape[1]))
                    pursuit.widen(int(min(WIDENING * len(pursuit), usable / ROWS_A_TERM, affordable)))
            order = np.argsort(pursuit.functions, kind="stable")
            parts = _parts(pursuit, rows, data)
            self.n_passes_ = 0
            if not whole:
                found, self.n_passes_ = self._stream(data, pursuit, parts, order, backend)
        if found.gap > self.tol:
            warn_unconverged(type(self).__name__, found.gap, self.tol)
        weights = uncentred(found.weights, pursuit.means)[order] if whole else found.weights
        edges = np.cumsum([1, *(len(part.numbers) for part in parts)])
        parts = [replace(part, weights=weights[None, a:b]) for part, a, b in zip(parts, edges, edges[1:], strict=False)]
        self.beta_, self.penalties_ = pursuit.beta, pursuit.beta * pursuit.variances
        self.objective_, self.gap_ = found.objective, found.gap
        expansion = Expansion(parts, weights[0], [function.label for function in functions])
        self._finish_relevance(data, expansion, functions, beta=self.beta_, passes=self.n_passes_, device=backend.name)
        return self

    def _choose_terms(
        self, data: Training, rows: Array, whole: bool, backend: Backend, random: np.random.Generator
    ) -> tuple[list[Function], Pursuit, Array]:
        """Also returns the sample's rows in the pursuit's order."""
        objects = data.objects(rows)
        held_out = _held_out(
            find_copies(objects, data.targets[rows]) if data.groups is None else data.groups[rows], len(rows), random
        )
        order, fitted = np.argsort(held_out, kind="stable"), int((~held_out).sum())
        rows, objects = rows[order], take(objects, order)

        def start(functions: list[Function], chosen: Array | slice, budget: int) -> Pursuit:
            positions = np.arange(len(rows))[chosen]
            single = data.classes is not None and len(positions) * budget > SINGLE_ABOVE
            entries = make_entries(functions, take(objects, chosen), single, backend)
            loss, dtype = smooth_loss(data, rows[positions]), np.float32 if single else np.float64
            return Pursuit(entries, loss, int((positions < fitted).sum()), dtype, random)

        def pilot(functions: list[Function]) -> Pursuit:
            budget = min(self.max_objects, PILOT_OBJECTS)
            return pursue(start(functions, few, budget), budget, final=True, exchanges=0)

        few = np.unique(np.linspace(0, len(rows) - 1, PILOT_ROWS).astype(int))
        functions = (
            choose_functions(take(objects, few), pilot) if self.functions is None else as_functions(self.functions)
        )
        return functions, pursue(start(functions, slice(None), self.max_objects), self.max_objects, final=whole), rows

    def _sample_size(self, data: Training, usable: int) -> int:
        terms = 1.25 * min(self.max_objects, usable)
        outputs = 1 if data.classes is None or len(data.classes) == 2 else len(data.classes)
        squares = 8 * (8 + 3 * outputs) * terms**2 + 24 * terms * (8 * terms + 2000)  # Hessians, and their rows
        # A row is held as read, embedded and placed, and its columns exist three times while they change.
        row_bytes = 2.5 * data.source.row_bytes + terms * (13 if data.classes is not None else 26) + 64 * outputs
        fits = int((self.memory_mb * MEGABYTE - squares) / row_bytes)
        if fits < min(usable, 4 * terms):
            needed = (squares + min(usable, 4 * terms) * row_bytes) / MEGABYTE
            raise MemoryError(
                f"max_objects={self.max_objects} needs memory_mb={needed + 1:.0f} or more on this data, "
                f"not {self.memory_mb:g}"
            )
        enough = max(SAMPLE_ROWS * self.max_objects, 30_000)
        return usable if usable <= min(fits, 2 * enough) else min(fits, enough)

    def _stream(
        self, data: Training, pursuit: Pursuit, parts: list[Part], order: Array, backend: Backend
    ) -> tuple[Minimum, int]:
        """Refit the chosen terms on every row, from the sample's weights."""
        means = pursuit.means[order]
        penalties = pursuit.penalties()[order]
        placed = _place(parts, pursuit.dtype is np.float32)
        key = data.source.fingerprint()
        if key is not None:
            weights = data.weights[:1] if data.weights.strides == (0,) else data.weights
            contents = [
                hashlib.sha256(np.ascontiguousarray(a).data).hexdigest()
                for a in (data.targets, weights, pursuit.objects, pursuit.weights)
            ]
            key = digest(key, contents, backend.name)
        with scratch_folder(key) as folder:
            rows = min(self.memory_mb * MEGABYTE / 32, BLOCK_BYTES / 2 if backend.name == "cpu" else np.inf)
            passes = Passes(PassJob(data, parts, placed, backend, folder), rows)

            @lru_cache(2 * RENEW_AFTER)
            def totals_at(centred: bytes) -> Totals:
                return passes(uncentred(np.frombuffer(centred).reshape(len(means), -1), means))

            def evaluate(centred: Array) -> tuple[Array, Array]:
                losses, gradient, *_ = totals_at(centred.tobytes())
                return losses, gradient - np.outer(means, gradient[0])

            found = Minimum(pursuit.weights[order], np.inf, np.inf)
            for _ in range(MOST_PASSES // RENEW_AFTER):
                # The sample was fitted, so its rows understate the curvature; a pass brings fresh ones.
                factors = [
                    factorise(hessian, penalties)
                    for hessian in passes.hessians(totals_at(found.weights.tobytes()), means)
                ]
                found = minimise(evaluate, found.weights, factors, penalties, self.tol, RENEW_AFTER + 1)
                if found.gap <= self.tol:
                    break
                if not passes.probes:  # they are put off, since most fits end before this
                    totals_at.cache_clear()
                passes.probe(factors, means)
        return found._replace(weights=uncentred(found.weights, means)), passes.count


def _parts(pursuit: Pursuit, rows: Array, data: Training) -> list[Part]:
    tolerance = 1e-3 * (1.0 if data.classes is not None else 0.01 * float(pursuit.loss.targets.std()))
    return [
        entry.part(pursuit.objects[own], rows, pursuit.weights[own], tolerance)
        for function, entry in enumerate(pursuit.entries)
        if (own := pursuit.functions == function).any()
    ]


def _place(parts: list[Part], single: bool) -> list[tuple[Frame, Points] | None]:
    """The stored objects as points, in one frame for each embedding."""
    families: dict[Any, list[tuple[VectorComparer, Objects]]] = {}
    for part in parts:
        if isinstance(part.comparer, VectorComparer):
            families.setdefault(part.comparer.embedding, []).append((part.comparer, part.stored))
    frames = {
        embedding: Frame.around(
            stack([stored for _, stored in members]), [c.forms[0] for c, _ in members], SINGLE_ALLOWANCE * single
        )
        for embedding, members in families.items()
    }
    chosen = [frames[part.comparer.embedding] if isinstance(part.comparer, VectorComparer) else None for part in parts]
    return [
        None if frame is None else (frame, frame.place(part.stored)) for frame, part in zip(chosen, parts, strict=True)
    ]


def _sample(data: Training, size: int, random: np.random.Generator) -> Array:
    rows = data.sample(size, random)
    if data.classes is not None and size < len(data):  # a rare class must be seen to get objects
        scarce = np.flatnonzero(np.bincount(data.targets[rows], minlength=len(data.classes)) < 50)
        extra = [random.permutation(np.flatnonzero((data.targets == k) & (data.weights > 0)))[:50] for k in scarce]
        rows = np.unique(np.concatenate([rows, *extra]))
    return rows


def _held_out(groups: Array | None, count: int, random: np.random.Generator) -> Array:
    """A mask that splits no group."""
    units = np.arange(count) if groups is None else np.unique(groups, return_inverse=True)[1]
    if not units.any():
        raise ValueError("holding out whole groups needs at least two groups with some weight")
    return np.isin(units, random.permutation(units.max() + 1)[: max(1, round(HELD_OUT * (units.max() + 1)))])


class StreamingRelevanceClassifier(Classifier, StreamingMachine):
    """A model of at most `max_objects` objects, learned from every row of a source of any size. It minimises

        sum over terms i of penalties_[function of i] a_i^2  +  sum_j w_j max(0, 1 - y_j f(x_j))^2

    The terms and the penalty are chosen on a sample. Several classes are each set against the rest, on the
    same terms. A run on a file that is killed resumes from its last pass when it is repeated.

    Parameters
    ----------
    functions : a list of comparison functions or callables; None chooses scaling and widths on held-out rows.
    tol : passes stop when a Newton step would remove less than this share of the objective.
    memory_mb : for the sample and its comparisons.
    device : "auto", "cpu" or "opencl".

    Attributes
    ----------
    relevant_objects_ : training row numbers.
    relevant_functions_ : positions in `functions_`, the list that was used.
    penalties_ : for each function, `beta_` times the variance of its comparisons.
    objective_, gap_, n_passes_ : what was reached, and in how many passes (0 if the sample was all the data).
    """

    def __init__(
        self,
        functions: Any = None,
        max_objects: int = 1000,
        class_weight: Any = None,
        random_state: Any = None,
        *,
        tol: float = 2e-4,
        memory_mb: float = 2048,
        device: str = "auto",
    ) -> None:
        self.functions = functions
        self.max_objects = max_objects
        self.class_weight = class_weight
        self.random_state = random_state
        self.tol = tol
        self.memory_mb = memory_mb
        self.device = device


class StreamingRelevanceRegressor(Regressor, StreamingMachine):
    """As `StreamingRelevanceClassifier`, with the loss sum_j w_j (y_j - f(x_j))^2."""

    def __init__(
        self,
        functions: Any = None,
        max_objects: int = 1000,
        random_state: Any = None,
        *,
        tol: float = 2e-4,
        memory_mb: float = 2048,
        device: str = "auto",
    ) -> None:
        self.functions = functions
        self.max_objects = max_objects
        self.random_state = random_state
        self.tol = tol
        self.memory_mb = memory_mb
        self.device = device
