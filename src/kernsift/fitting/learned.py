"""From training rows to the problem that descent solves, and from its checkpoints to the parts of a model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kernsift.compare.basis import Basis
from kernsift.compare.comparers import VectorComparer
from kernsift.compare.learned import Learned
from kernsift.compute.arrays import Array, size_in_bytes, spans
from kernsift.compute.backend import Backend
from kernsift.compute.forms import Form, Kind
from kernsift.compute.neighbours import nearest
from kernsift.compute.threads import map_threads
from kernsift.data.sources import BLOCK_BYTES
from kernsift.fitting.passes import Terms
from kernsift.fitting.training import Training
from kernsift.model.expansion import Expansion, Part
from kernsift.objectives.loss import SmoothLoss
from kernsift.solvers.quasi_newton import Ridge
from kernsift.solvers.stochastic.descent import Checkpoint, Problem

KNOT_ROWS = 50_000  # from which the knots are placed
SAMPLE_SHARE = 1 / 4  # of the budget, for the rows in the basis; they exist twice while they are joined
ROW_OVERHEAD = 64  # bytes of labels, weights and row numbers that go with each
NEAREST_AMONG = 100_000  # rows, among which an object finds the one that names it
GAUSSIAN, DOT_PRODUCT = Form(Kind.RBF), Form(Kind.LINEAR)
FUNCTION_NAMES = ("learned RBF", "learned dot product")
SINGLE_ALLOWANCE = 1e-4  # the rounding error allowed in a comparison; descent itself is no more exact
VARIANCE_ROWS, LEAST_VARIANCE = 500, 1e-6


@dataclass(frozen=True)
class Sample:
    """The rows that a comparison function is learned from: all the usable ones, if they fit the budget.

    Attributes
    ----------
    rows : ndarray
        Row numbers of the training data, ascending. The problem numbers them from 0.
    basis : Basis
    problem : Problem
    """

    rows: Array
    basis: Basis
    problem: Problem

    @staticmethod
    def read(data: Training, loss: SmoothLoss, budget: float, rng: np.random.Generator) -> "Sample":
        """Place the knots, and read as many rows as `budget` bytes allow. `loss` is that of all the rows."""
        block_bytes = min(BLOCK_BYTES, budget / 64)
        row_bytes = max(data.source.row_bytes, 1)
        rows = data.sample(min(KNOT_ROWS, max(int(budget / 16 / row_bytes), 100)), rng)
        objects = data.objects(rows)
        basis = Basis.fit(objects)
        design = basis.expand(objects)
        if len(rows) < data.n_usable:
            size = int(SAMPLE_SHARE * budget / (size_in_bytes(design) / len(rows) + ROW_OVERHEAD))
            rows = data.with_every_class(data.sample(max(size, len(rows)), rng), rng)
            pieces = spans(len(rows), max(int(block_bytes / row_bytes), 1))
            blocks = map_threads(lambda span: basis.expand(data.objects(rows[span])), pieces)
            design = sparse.vstack(list(blocks), format="csr")
        return Sample(rows, basis, Problem(design, basis.starts, basis.knots, loss[rows]))


@dataclass(frozen=True)
class LearnedTerms:
    """The average of some learned functions, as the terms of a convex fit.

    Attributes
    ----------
    embeddings : list of Learned
    terms : Terms
        For each embedding, a Gaussian on each object, and then a dot product with each axis.
    start : ndarray of shape (n_terms, n_outputs)
        The weights that descent found.
    variances : ndarray of shape (n_functions,)
        Of each function's comparisons.
    """

    embeddings: list[Learned]
    terms: Terms
    start: Array
    variances: Array

    @staticmethod
    def of(data: Training, sample: Sample, checkpoints: Sequence[Checkpoint], backend: Backend) -> "LearnedTerms":
        """Return the terms of these checkpoints."""
        # The table is most of a model's file. Half precision rounds it by far less than the noise of descent.
        embeddings = [Learned(basis=sample.basis, table=each.table.astype(np.float16)) for each in checkpoints]
        parts: list[Part] = []
        weights, intercepts = [], []
        for checkpoint, embedding in zip(checkpoints, embeddings, strict=True):
            network = checkpoint.network
            axes = np.eye(len(network.centre), dtype=np.float32)
            gaussian = VectorComparer([len(parts)], embedding, [GAUSSIAN])
            dot_product = VectorComparer([len(parts) + 1], embedding, [DOT_PRODUCT])
            parts.append(_unweighted(gaussian, network.objects, _nearest_rows(sample, checkpoint)))
            parts.append(_unweighted(dot_product, axes, np.full(len(axes), -1)))
            weights += [network.weights, network.linear.T]
            intercepts.append(checkpoint.constant + network.intercept - network.linear @ network.centre)
        start = np.vstack([np.sum(intercepts, axis=0), *weights]) / len(checkpoints)

        terms = Terms(parts, backend, SINGLE_ALLOWANCE)
        columns = terms.columns(data.objects(data.sample(VARIANCE_ROWS, np.random.default_rng(0))))
        variances = [max(columns[span].var(axis=1).mean(), LEAST_VARIANCE) for span in terms.spans]
        return LearnedTerms(embeddings, terms, start, np.array(variances))

    def ridge(self, beta: float) -> Ridge:
        """Return the ridge term that pulls each weight, the intercept too, towards where descent left it."""
        sizes = [len(part.numbers) for part in self.terms.parts]
        return Ridge(beta * np.repeat([1, *self.variances], [1, *sizes]), self.start)

    def expansion(self, weights: Array) -> Expansion:
        """Return the expansion that has these weights."""
        found = [weights[span] for span in self.terms.spans]
        parts = [_joined(*each) for each in zip(self.terms.parts[::2], found[::2], found[1::2], strict=True)]
        return Expansion(parts, weights[0], [*FUNCTION_NAMES] * len(parts))


def _nearest_rows(sample: Sample, checkpoint: Checkpoint) -> Array:
    """Return the training row that is nearest to each object."""
    among = slice(None, None, -(-len(sample.rows) // NEAREST_AMONG))
    vectors = sample.problem.design[among] @ checkpoint.table
    return sample.rows[among][nearest(checkpoint.network.objects, vectors)]


def _unweighted(comparer: VectorComparer, stored: Array, numbers: Array) -> Part:
    return Part(comparer, stored, numbers, np.zeros((1, len(numbers), 0)))


def _joined(gaussians: Part, weights: Array, linear: Array) -> Part:
    """One part for both functions, so that rows are embedded once. The dot product stores its weight vectors."""
    assert isinstance(gaussians.comparer, VectorComparer)
    n_objects, n_outputs = weights.shape
    first = gaussians.comparer.positions[0]
    comparer = VectorComparer([first, first + 1], gaussians.comparer.embedding, [GAUSSIAN, DOT_PRODUCT])
    lengths = np.maximum(np.linalg.norm(linear, axis=0), 1e-300)
    both = np.zeros((2, n_objects + n_outputs, n_outputs))
    both[0, :n_objects] = weights
    both[1, n_objects:] = np.diag(lengths)
    stored = np.vstack([gaussians.stored, (linear / lengths).T], dtype=np.float32)
    return Part(comparer, stored, np.append(gaussians.numbers, np.full(n_outputs, -1)), both)
