"""Block minimisation (Yu and others, 2010): a linear SVM with one block of the file in memory at a time."""

from typing import Any, Self

import numpy as np
from scipy import sparse

from kernsift.baselines.scored import ScoredClassifier
from kernsift.compare import Embedding, Raw
from kernsift.compute.arrays import Array, with_width
from kernsift.compute.jit import compiled
from kernsift.data.sources import RowSource

INNER_SWEEPS = 10  # over a block while it is in memory, since reading it costs more than they do


@compiled(fastmath=True)
def _descend(
    values: Array, columns: Array, starts: Array, order: Array, signs: Array, alpha: Array, weights: Array, C: float
) -> None:
    """Dual coordinate descent. The last weight is the offset, on a constant feature of 1."""
    for row in order:
        score = weights[-1]
        length = 1.0
        for k in range(starts[row], starts[row + 1]):
            score += weights[columns[k]] * values[k]
            length += values[k] * values[k]
        change = min(max(alpha[row] + (1 - signs[row] * score) / length, 0.0), C) - alpha[row]
        if change != 0:
            alpha[row] += change
            weights[-1] += change * signs[row]
            for k in range(starts[row], starts[row + 1]):
                weights[columns[k]] += change * signs[row] * values[k]


class BlockMinimisation(ScoredClassifier):
    """A linear SVM for two classes, on row sources.

    Parameters
    ----------
    C : float, default=1.0
        The weight of the hinge loss.
    blocks : int, default=30
        The number of blocks. They are random sets of rows, so a file that is sorted by label does no harm.
    sweeps : int, default=1
        The passes over the blocks.
    random_state : int, optional
    embedding : Embedding, optional
        Turns rows into vectors. It is fitted on the first block.

    Attributes
    ----------
    weights_ : ndarray of shape (n_features + 1,)
        The last is the offset.
    """

    def __init__(
        self,
        C: float = 1.0,
        blocks: int = 30,
        sweeps: int = 1,
        random_state: Any = None,
        embedding: Embedding | None = None,
    ) -> None:
        self.C = C
        self.blocks = blocks
        self.sweeps = sweeps
        self.embedding = embedding
        self.random_state = random_state

    def fit(self, source: RowSource) -> Self:
        signs = 2 * self._indicators(source.labels)[:, -1] - 1
        if len(self.classes_) != 2:
            raise ValueError("block minimisation takes two classes")
        rng = np.random.default_rng(self.random_state)
        shuffled = rng.permutation(len(signs))
        blocks = [np.sort(rows) for rows in np.array_split(shuffled, min(self.blocks, len(signs)))]
        first = source.rows(blocks[0])
        self.embedding_ = (self.embedding or Raw()).fit(first)
        self.weights_ = np.zeros(self.embedding_.transform(first).shape[1] + 1)
        alphas = [np.zeros(len(rows)) for rows in blocks]
        C = float(self.C)
        for _ in range(self.sweeps):
            for rows, alpha in zip(blocks, alphas, strict=True):
                block = sparse.csr_array(self.embedding_.transform(source.rows(rows)))
                order = np.concatenate([rng.permutation(len(rows)) for _ in range(INNER_SWEEPS)])
                _descend(block.data, block.indices, block.indptr, order, signs[rows], alpha, self.weights_, C)
        return self

    def _scores(self, source: RowSource) -> Array:
        weights, offset = self.weights_[:-1], self.weights_[-1]
        scores = np.zeros((len(source), 2))
        for block in source.blocks():
            vectors = with_width(self.embedding_.transform(source.rows(block)), len(weights))
            scores[block, 1] = vectors @ weights + offset
        return scores
