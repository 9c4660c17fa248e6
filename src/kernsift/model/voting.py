"""From scores to labels."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.compute.jit import compiled


@dataclass(frozen=True)
class Voting:
    """With no classes the score is the prediction. With two, a positive score means the second.

    With more there is a score for each class ("ovr"), or one for each pair i < j in order ("ovo"), where a
    positive score is a vote for i and ties go to the first class, as in LIBSVM.
    """

    classes: Array | None = None
    scheme: Literal["ovr", "ovo"] = "ovr"
    by_pair: bool = False  # whether decision values are the pairs' own scores

    @property
    def pairwise(self) -> bool:
        return self.scheme == "ovo" and self.classes is not None and len(self.classes) > 2

    def sides(self) -> list[tuple[int, int | None]]:
        """For each output, the positive class and the negative one; None stands for all the others."""
        assert self.classes is not None
        count = len(self.classes)
        if count == 2:
            return [(1, 0)]
        if self.pairwise:
            return [(i, j) for i in range(count) for j in range(i + 1, count)]
        return [(i, None) for i in range(count)]

    def targets(self, codes: Array) -> Array:
        """What each one-against-the-rest output should score, as (rows, outputs): -1 or +1, or the values."""
        if self.classes is None:
            return codes[:, None]
        return np.where(codes[:, None] == [positive for positive, _ in self.sides()], 1.0, -1.0)

    def labels(self, scores: Array) -> Array:
        if self.classes is None:
            return scores[:, 0]
        if len(self.classes) == 2:
            return self.classes[(scores[:, 0] > 0).astype(np.intp)]
        return self.classes[(self._tally(scores)[0] if self.pairwise else scores).argmax(axis=1)]

    def decision(self, scores: Array) -> Array:
        if scores.shape[1] == 1:
            return scores[:, 0]
        if not self.pairwise or self.by_pair:
            return scores
        votes, margins = self._tally(scores)
        return votes + margins / (3 * (np.abs(margins) + 1))  # less than a vote, as in scikit-learn

    def _tally(self, scores: Array) -> Array:
        assert self.classes is not None
        totals = np.zeros((2, len(scores), len(self.classes)))
        _count_votes(np.ascontiguousarray(scores), totals[0], totals[1])
        return totals


@compiled()
def _count_votes(scores: Array, votes: Array, margins: Array) -> None:
    for row in range(len(scores)):
        pair = 0
        for i in range(votes.shape[1]):
            for j in range(i + 1, votes.shape[1]):
                score = scores[row, pair]
                votes[row, i] += score > 0
                votes[row, j] += score <= 0
                margins[row, i] += score
                margins[row, j] -= score
                pair += 1
