"""The training rows as vectors, read in pieces."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy import sparse

from kernsift.compare import Embedding, Raw
from kernsift.compute.arrays import MEGABYTE, Array, Matrix, dense, size_in_bytes, spans, stack
from kernsift.compute.forms import Form
from kernsift.compute.points import NARROW, Frame, Points
from kernsift.compute.threads import map_threads
from kernsift.data.sources import ArraySource, RowSource
from kernsift.fitting.training import Training

SAMPLE_ROWS = 1024  # from which the centre, the precision and the costs are judged
EMBEDDING_ROWS = 50_000  # on which an embedding is fitted
MIN_SAMPLE = 32  # rows, whatever the budget
PIECE_BYTES = 4 * MEGABYTE  # of rows that are converted at once, if the budget allows
SINGLE_ABOVE = 64 * MEGABYTE  # of a model's vectors in float64


@dataclass(frozen=True)
class Vectors:
    """Training rows with a fitted embedding.

    Attributes
    ----------
    sample : matrix
        The vectors of some random rows, or of all of them.
    variance_from : RowSource
        The vectors whose variance gives gamma="scale".
    """

    data: Training
    embedding: Embedding
    sample: Matrix
    budget: float
    variance_from: RowSource = field(repr=False)
    _costs: dict[tuple[bool, type], tuple[float, float]] = field(default_factory=dict, repr=False)

    @classmethod
    def fit(cls, data: Training, embedding: Embedding | None, budget: float, seen: Array | None = None) -> Self:
        """Fit the embedding on as many rows as the budget allows: of those that may be `seen`, or of all."""
        rng = np.random.default_rng(0)
        affordable = max(MIN_SAMPLE, int(budget / 8 / max(data.source.row_bytes, 1)))
        objects = data.objects(data.sample(min(SAMPLE_ROWS, affordable), rng))
        fitted, whole = embedding or Raw(), data.source
        if embedding is not None:
            size = min(EMBEDDING_ROWS, affordable)
            rows = data.sample(size, rng) if seen is None else np.sort(rng.permutation(seen)[:size])
            more = data.objects(rows)
            fitted = embedding.fit_to_loss(more, data.smooth_loss()[rows])
            whole = ArraySource(fitted.transform(more))
        sample = fitted.transform(objects)
        if sample.shape[1] <= NARROW:  # so that sparse and dense input round alike
            sample = dense(sample)
        return cls(data, fitted, sample, budget, ArraySource(sample) if sample.shape[0] == len(data) else whole)

    def __getstate__(self) -> dict[str, object]:
        return {**self.__dict__, "variance_from": None}

    @property
    def width(self) -> int:
        return self.sample.shape[1]

    def gamma(self, setting: float | str) -> float:
        """The number that scikit-learn's "scale" or "auto" stands for."""
        if not isinstance(setting, str):
            return float(setting)
        variance = self.variance_from.variance() if setting == "scale" else 1.0
        return 1 / (self.width * variance) if self.width * variance > 0 else 1.0

    def costs(self, frame: Frame) -> tuple[float, float]:
        """For a point in this frame: the multiplications in one comparison, and its bytes."""
        key = frame.compressed, frame.dtype
        if key not in self._costs:
            points = frame.place(self.sample[:128])
            self._costs[key] = points.cost, points.nbytes / len(points)
        return self._costs[key]

    def read(self, rows: Array) -> Matrix:
        return self.embedding.transform(self.data.objects(rows))

    def points(self, rows: Array, frame: Frame) -> Points:
        parts = map_threads(lambda span: frame.place(self.read(rows[span])), self._pieces(len(rows)))
        return Points.collect(parts, len(rows))

    def stored(self, rows: Array, frame: Frame, form: Form) -> Matrix:
        """The vectors of these rows as a model keeps them: sparse if the frame is.

        A large model keeps the precision of training, unless an offset would eat the digits.
        """
        pieces = self._pieces(len(rows))
        parts = map_threads(lambda span: self.read(rows[span]), pieces)
        if frame.compressed:
            return stack([sparse.csr_array(part) for part in parts])
        near_origin = frame.centre is None or form.gamma * (frame.centre @ frame.centre) < 100
        large = 8 * len(rows) * frame.width > min(SINGLE_ABOVE, self.budget)
        out: Array = np.empty((len(rows), frame.width), frame.dtype if large and near_origin else np.float64)
        for span, part in zip(pieces, parts, strict=True):
            out[span] = dense(part)
        return out

    def _pieces(self, count: int) -> list[slice]:
        row_bytes = max(self.data.source.row_bytes, size_in_bytes(self.sample) / self.sample.shape[0], 1)
        step = max(1, int(min(PIECE_BYTES, self.budget / 64) / row_bytes))
        return spans(count, step) or [slice(0, 0)]
