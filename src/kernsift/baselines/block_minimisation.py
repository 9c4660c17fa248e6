"""Block minimisation (Yu and others, 2010): a linear SVM with one block of the file in memory at a time."""

from typing import Any, Self

import numpy as np
from scipy import sparse

from kernsift.baselines.scored import ScoredClassifier
from kernsift.compare import Embedding, Raw
from kernsift.compute.arrays import Array, with_width
from kernsift.compute.jit import compiled
from kernsift.data.sources import RowSource

INNER_SWEEPS = 10


@compiled(fastmath=True)
def _descend(
    values: Array, columns: Array, starts: Array, order: Array, signs: Array, alpha: Array, weights: Array, C: float
) -> None:
    """Dual coordinate descent. The last weight is the offset, on a constant feature of 1."""
    for row in order:
        score, length = weights[-1], 1.0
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
    """Two classes, on row sources. Blocks are random sets of rows, so a file sorted by label does no harm.

    The `embedding` is fitted on the first block.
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
        random = np.random.default_rng(self.random_state)
        blocks = [
            np.sort(rows) for rows in np.array_split(random.permutation(len(signs)), min(self.blocks, len(signs)))
        ]
        self.embedding_ = (self.embedding or Raw()).fit(first := source.rows(blocks[0]))
        width = self.embedding_.transform(first).shape[1]
        alphas, self.weights_ = [np.zeros(len(rows)) for rows in blocks], np.zeros(width + 1)
        for _ in range(self.sweeps):
            for rows, alpha in zip(blocks, alphas, strict=True):
                block = sparse.csr_array(self.embedding_.transform(source.rows(rows)))
                order = np.concatenate([random.permutation(len(rows)) for _ in range(INNER_SWEEPS)])
                _descend(
                    block.data, block.indices, block.indptr, order, signs[rows], alpha, self.weights_, float(self.C)
                )
        return self

    def _scores(self, source: RowSource) -> Array:
        width = len(self.weights_) - 1
        scores = np.concatenate(
            [
                with_width(self.embedding_.transform(source.rows(block)), width) @ self.weights_[:-1]
                for block in source.blocks()
            ]
        )
        return np.column_stack([0 * scores, scores + self.weights_[-1]])
