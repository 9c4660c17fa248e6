"""What the two SVM learners share: the kernel, the rows as points, and the two-class problems."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from kernsift.compare import Embedding, Raw
from kernsift.compare.comparers import VectorComparer
from kernsift.compute.arrays import MEGABYTE, Array, Matrix, dense, size_in_bytes, spans, stack
from kernsift.compute.devices import choose_backend
from kernsift.compute.forms import Form, Kind
from kernsift.compute.points import Frame, Points
from kernsift.compute.threads import map_threads
from kernsift.data.sources import ArraySource
from kernsift.estimators.base import POSITIVE, Classifier
from kernsift.fitting.training import Training
from kernsift.model.expansion import Expansion, Part
from kernsift.solvers.exact import Support
from kernsift.solvers.svm import Kernel

KERNELS = {"linear": Kind.LINEAR, "poly": Kind.POLYNOMIAL, "rbf": Kind.RBF}
FRAME_ROWS = 1024
EMBEDDING_ROWS = 50_000
PIECE_BYTES = 4 * MEGABYTE


class Sides(NamedTuple):
    """A two-class problem. `members` is None when it has every row."""

    members: Array | None
    signs: Array

    def rows(self, positions: Array) -> Array:
        return positions if self.members is None else self.members[positions]


@dataclass(frozen=True)
class SvmJob:
    """Everything that a task needs. Workers read their rows themselves."""

    data: Training
    embedding: Embedding
    kernel: Kernel
    frame: Frame
    C: float
    tol: float
    point_bytes: float
    held: Points | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "held": None}

    def sides(self, positive: int, negative: int | None) -> Sides:
        codes, weights = self.data.targets, self.data.weights
        inside = weights > 0
        if negative is not None:
            inside &= (codes == positive) | (codes == negative)
        members = None if inside.all() else np.flatnonzero(inside)
        return Sides(
            members, 2 * ((codes if members is None else codes[members]) == positive).view(np.int8) - np.int8(1)
        )

    def costs(self, rows: Array) -> Array:
        return self.C * self.data.weights[rows]

    def vectors(self, rows: Array) -> Matrix:
        return self.embedding.transform(self.data.objects(rows))

    def pieces(self, rows: Array) -> list[Array]:
        step = max(1, int(PIECE_BYTES / max(self.data.source.row_bytes, self.point_bytes)))
        return [rows[span] for span in spans(len(rows), step)] or [rows]

    def points(self, rows: Array) -> Points:
        if self.held is not None:
            return self.held[rows]
        return Points.join(list(map_threads(lambda piece: self.frame.place(self.vectors(piece)), self.pieces(rows))))

    def holding_all(self) -> "SvmJob":
        """This job with every row converted once, if they fit in half of the kernel's memory."""
        fits = self.held is None and len(self.data) * self.point_bytes < self.kernel.memory / 2
        return replace(self, held=self.points(np.arange(len(self.data)))) if fits else self

    def stored(self, rows: Array, dtype: type = np.float64) -> Matrix:
        """The vectors of these rows, as a model keeps them: dense if the frame is."""
        parts = map_threads(self.vectors, self.pieces(rows))
        if self.frame.compressed:
            return stack([sparse.csr_array(part) for part in parts])
        out: Array = np.empty((len(rows), self.frame.width), dtype)
        at = 0
        for part in parts:
            out[at : at + part.shape[0]], at = dense(part), at + part.shape[0]
        return out

    def expansion(self, rows: Array, stored: Matrix, weights: Array, intercept: Array) -> Expansion:
        """A linear kernel needs only one weight vector for each output."""
        comparer = VectorComparer([0], self.embedding, [self.kernel.form])
        if self.kernel.form.kind == Kind.LINEAR:
            rows, stored, weights = (np.full(len(intercept), -1), _combine(weights, stored), np.eye(len(intercept)))
        parts = [Part(comparer, stored, rows, weights[None], self.tol)] if len(rows) else []
        return Expansion(parts, intercept, [self.kernel.form.kind.name.lower()])


def _combine(weights: Array, stored: Matrix) -> Matrix:
    if not sparse.issparse(stored):
        return weights.T @ stored
    used, columns = np.unique(stored.indices, return_inverse=True)  # nothing may be sized by the width
    narrow = sparse.csr_array(weights.T) @ sparse.csr_array(
        (stored.data, columns, stored.indptr), (stored.shape[0], len(used))
    )
    narrow.sort_indices()
    return sparse.csr_array((narrow.data, used[narrow.indices], narrow.indptr), (weights.shape[1], stored.shape[1]))


def merge(found: Sequence[Sequence[Support]], codes: Array) -> tuple[Array, Array, Array]:
    """Average each output's SVMs into (rows, weights, intercepts). Rows go by class, as in LIBSVM."""
    rows = np.unique(np.concatenate([support.rows for members in found for support in members]))
    weights = np.zeros((len(rows), len(found)))
    for output, members in enumerate(found):
        for support in members:
            weights[np.searchsorted(rows, support.rows), output] += support.coef / len(members)
    order = np.argsort(codes[rows], kind="stable")
    return (rows[order], weights[order], np.array([np.mean([s.intercept for s in members]) for members in found]))


class KernelClassifier(Classifier):
    C: float
    kernel: str
    gamma: float | str
    degree: int
    coef0: float
    tol: float
    embedding: Embedding | None
    memory_mb: float

    @property
    def coef_(self) -> Array:
        """With a linear kernel, the weight vector of each output."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available with a linear kernel")
        return dense(self._model().expansion.parts[0].stored)

    def export_libsvm(self, path: str | os.PathLike[str]) -> None:
        """Write the model in LIBSVM's format."""
        self._model().export_libsvm(path)

    def _job(self, data: Training, comparisons: float) -> SvmJob:
        self._require_one_of("kernel", *KERNELS)
        self._require("gamma", 0, also=("scale", "auto"))
        self._require("degree", 0, whole=True)
        self._require("coef0", -np.inf)
        for name in ("C", "tol", "memory_mb"):
            self._require(name, POSITIVE)
        random, embedding, scaled = np.random.default_rng(0), Raw(), data.source
        if self.embedding is not None:
            size = int(min(EMBEDDING_ROWS, max(FRAME_ROWS, 64 * MEGABYTE / data.source.row_bytes)))
            objects = data.objects(data.sample(size, random))
            embedding = self.embedding.fit(objects)  # type: ignore[assignment]
            scaled = ArraySource(embedding.transform(objects))
        sample = embedding.transform(data.objects(data.sample(FRAME_ROWS, random)))
        gamma = self.gamma
        if isinstance(gamma, str):
            variance = scaled.variance() if gamma == "scale" and self.kernel != "linear" else 1.0
            gamma = 1 / (sample.shape[1] * variance) if variance and sample.shape[1] else 1.0
        form = Form(KERNELS[self.kernel], float(gamma), float(self.coef0), self.degree)
        width = size_in_bytes(sample) / sample.shape[0] / 8
        kernel = Kernel(
            form, choose_backend(self.device, comparisons * (20 + width)), int(self.memory_mb * MEGABYTE / 2)
        )
        frame = kernel.frame(sample, len(data), self.C * float(data.weights.max()), self.tol)
        points = frame.place(sample)
        held = points if len(points) == len(data) else None
        return SvmJob(data, embedding, kernel, frame, self.C, self.tol, points.nbytes / len(points), held)
