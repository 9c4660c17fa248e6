"""From training rows to the problem that descent solves, and from its checkpoints to the parts of a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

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
from kernsift.fitting.weights import Fitted, fit_weights
from kernsift.model.expansion import Expansion, Part
from kernsift.objectives.loss import SmoothLoss
from kernsift.solvers.quasi_newton import Ridge
from kernsift.solvers.stochastic.descent import Checkpoint, Problem

KNOT_ROWS = 50_000  # from which the knots are placed
SAMPLE_SHARE = 1 / 6  # of the budget, for the rows in the basis; they exist twice while they are joined
ROW_OVERHEAD = 64  # bytes of labels, weights and row numbers that go with each
NEAREST_AMONG = 100_000  # rows, among which an object finds the one that names it
GAUSSIAN, DOT_PRODUCT = Form(Kind.RBF), Form(Kind.LINEAR)
FUNCTION_NAMES = ("learned RBF", "learned dot product")
BETA = 30.0  # the ridge term is worth this many rows that agree with the descent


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
        basis = Basis.fit(objects, loss[rows].residuals())
        design = basis.expand(objects)
        if len(rows) < data.n_usable:
            size = int(SAMPLE_SHARE * budget / (size_in_bytes(design) / len(rows) + ROW_OVERHEAD))
            rows = data.with_every_class(data.sample(max(size, len(rows)), rng), rng)
            pieces = spans(len(rows), max(int(block_bytes / row_bytes), 1))
            blocks = map_threads(lambda span: basis.expand(data.objects(rows[span])), pieces)
            design = sparse.vstack(list(blocks), format="csr")
        return Sample(rows, basis, Problem(design, basis.starts, basis.knots, loss[rows]))


class LearnedModel(NamedTuple):
    """An expansion of learned functions, how its convex fit ended, and the ridge penalty of each function."""

    expansion: Expansion
    embeddings: list[Learned]
    fitted: Fitted
    beta: float
    penalties: Array


def fit_learned_weights(
    data: Training,
    loss: SmoothLoss,
    sample: Sample,
    checkpoints: Sequence[Checkpoint],
    backend: Backend,
    tol: float,
    budget: float,
) -> LearnedModel:
    """Average the checkpoints into one model, and fit its weights on all the rows.

    The embedding has already fitted the rows that it saw, so free weights would trust it too much. The ridge term
    therefore pulls them towards those of the descent, and not towards zero.
    """
    embeddings = [Learned(basis=sample.basis, table=checkpoint.table) for checkpoint in checkpoints]
    parts, weights, intercept = [], [], 0.0
    for number, (checkpoint, embedding) in enumerate(zip(checkpoints, embeddings, strict=True)):
        network = checkpoint.network
        axes = np.eye(len(network.centre), dtype=np.float32)
        numbers = _nearest_rows(sample, checkpoint)
        parts.append(_unweighted(VectorComparer([2 * number], embedding, [GAUSSIAN]), network.objects, numbers))
        parts.append(
            _unweighted(VectorComparer([2 * number + 1], embedding, [DOT_PRODUCT]), axes, np.full(len(axes), -1))
        )
        weights += [network.weights, network.linear.T]
        intercept += checkpoint.constant + network.intercept - network.linear @ network.centre
    start = np.vstack([intercept, *weights]) / len(checkpoints)

    terms = Terms(parts, backend, allowance=0 if loss.is_quadratic else 1e-4)
    columns = terms.columns(data.objects(data.sample(1000, np.random.default_rng(0))))
    variances = np.array([columns[span].var(axis=1).mean() for span in terms.spans])
    beta = BETA * len(checkpoints) * float(loss.weights.mean())
    penalties = beta * np.maximum(variances, 1e-6)
    by_term = np.repeat([0, *penalties], [1, *(len(part.numbers) for part in parts)])
    fitted = fit_weights(data, loss, terms, start, Ridge(by_term, start), tol, budget)

    found = [fitted.weights[span] for span in terms.spans]
    joined = [_joined(*each) for each in zip(parts[::2], found[::2], found[1::2], strict=True)]
    expansion = Expansion(joined, fitted.weights[0], _names(len(checkpoints)))
    return LearnedModel(expansion, embeddings, fitted, beta, penalties)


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
    stored = np.vstack([gaussians.stored, (linear / lengths).T])
    return Part(comparer, stored, np.append(gaussians.numbers, np.full(n_outputs, -1)), both)


def _names(n_embeddings: int) -> list[str]:
    if n_embeddings == 1:
        return list(FUNCTION_NAMES)
    return [f"{name} {number + 1}" for number in range(n_embeddings) for name in FUNCTION_NAMES]
