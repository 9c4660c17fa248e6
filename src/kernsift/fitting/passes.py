"""Passes over every row. Each gives a loss and its gradient, as sums over blocks that are separate tasks."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kernsift.compare.comparers import VectorComparer
from kernsift.compute.arrays import Array, stack
from kernsift.compute.backend import Backend, Term
from kernsift.compute.points import Frame, Points
from kernsift.data.sources import Objects
from kernsift.fitting.scratch import Scratch
from kernsift.fitting.training import Training
from kernsift.model.expansion import Part
from kernsift.objectives.loss import SmoothLoss
from kernsift.parallel import Tasks

HESSIAN_ROWS = 16  # that a pass samples for each term


class Totals(NamedTuple):
    """What a pass finds.

    The rows are a priority sample (Duffield, Lund and Thorup 2007), from which the Hessian is estimated. A row's
    importance is its curvature times its leverage, and its priority is that divided by a uniform random number.
    """

    loss: Array
    gradient: Array
    rows: Array
    priorities: Array
    importances: Array
    curvatures: Array

    def plus(self, other: "Totals") -> "Totals":
        """Return the totals of two sets of rows."""
        sample = [np.concatenate(pair) for pair in zip(self[2:], other[2:], strict=True)]
        return Totals(self.loss + other.loss, self.gradient + other.gradient, *sample).trimmed()

    def trimmed(self) -> "Totals":
        """Keep the rows of highest priority, in that order, and one more, whose priority is the threshold."""
        kept = np.argsort(-self.priorities, kind="stable")[: HESSIAN_ROWS * len(self.gradient) + 1]
        return Totals(self.loss, self.gradient, *(values[kept] for values in self[2:]))


@dataclass(frozen=True)
class Terms:
    """The columns of a model: a column of ones, and then each part's comparisons with its stored objects.

    Attributes
    ----------
    parts : sequence of Part
        Each has one function. Their weights are not used.
    backend : Backend
    allowance : float
        The rounding error allowed in a comparison, which may permit single precision.
    """

    parts: Sequence[Part]
    backend: Backend
    allowance: float

    @cached_property
    def spans(self) -> list[slice]:
        """The terms of each part."""
        edges = np.cumsum([1, *(len(part.numbers) for part in self.parts)]).tolist()
        return [slice(start, stop) for start, stop in pairwise(edges)]

    @cached_property
    def placed(self) -> dict[int, tuple[Frame, Points]]:
        """For each part that compares vectors, its stored ones as points. Parts with one embedding share a frame."""
        families: dict[int, dict[int, VectorComparer]] = {}
        for position, part in enumerate(self.parts):
            if isinstance(part.comparer, VectorComparer):
                families.setdefault(id(part.comparer.embedding), {})[position] = part.comparer
        placed: dict[int, tuple[Frame, Points]] = {}
        for family in families.values():
            stored = stack([self.parts[position].stored for position in family])
            frame = Frame.around(stored, [comparer.forms[0] for comparer in family.values()], self.allowance)
            placed |= {position: (frame, frame.place(self.parts[position].stored)) for position in family}
        return placed

    def columns(self, objects: Objects) -> Array:
        """Return the columns for these objects, of shape (terms, objects)."""
        matrices = [self._matrix(part, objects) for part in self.parts]
        return np.vstack([np.ones(objects.shape[0]), *matrices])

    def round_trip(self, objects: Objects, weights: Array, loss: SmoothLoss) -> tuple[Array, Array]:
        """Return the scores of these objects and the gradient of their loss, computing each comparison once.

        Columns of `weights` past the loss's outputs get scores, but play no part in the loss.
        """
        n_outputs = loss.n_outputs
        scores = np.tile(weights[0], (len(loss), 1))
        matrices, fused, rows_in_frame = {}, {}, {}
        for position, (part, span) in enumerate(zip(self.parts, self.spans, strict=True)):
            if not isinstance(part.comparer, VectorComparer):
                matrices[position] = self._matrix(part, objects)
                scores += matrices[position].T @ weights[span]
                continue
            frame, points = self.placed[position]
            if id(frame) not in rows_in_frame:
                rows_in_frame[id(frame)] = frame.place(part.comparer.prepare(objects))
            fused[position] = Term(part.comparer.forms, rows_in_frame[id(frame)], points, weights[None, span])

        def respond(span: slice, fused_scores: Array) -> Array:
            scores[span] += fused_scores
            fused_scores[:, :n_outputs] = loss[span].gradient(scores[span, :n_outputs])
            return fused_scores

        gradient = np.zeros((len(weights), n_outputs))
        if fused:
            for position, total in zip(fused, self.backend.round_trip(list(fused.values()), respond), strict=True):
                gradient[self.spans[position]] = total[0, :, :n_outputs]
        slopes = loss.gradient(scores[:, :n_outputs])
        gradient[0] = slopes.sum(axis=0)
        for position, matrix in matrices.items():
            gradient[self.spans[position]] = matrix @ slopes
        return scores, gradient

    def _matrix(self, part: Part, objects: Objects) -> Array:
        return part.comparer.matrices(part.stored, part.comparer.prepare(objects), self.backend)[0]


class _Job(NamedTuple):
    data: Training
    loss: SmoothLoss
    terms: Terms
    scratch: Scratch


class Passes:
    """Makes passes, and counts them. Each answer is kept in the scratch folder, so a killed run can replay them."""

    def __init__(self, data: Training, loss: SmoothLoss, terms: Terms, scratch: Scratch, block_bytes: float) -> None:
        self.scratch = scratch
        self.blocks = data.source.blocks(block_bytes)
        self.tasks = Tasks()
        self.job = self.tasks.share(_Job(data, loss, terms, scratch))
        self.count = 0

    def __call__(self, weights: Array, probes: Array) -> Totals:
        """Return the totals at `weights`. A row's leverage is 1 plus the sum of its squared scores under `probes`."""
        self.count += 1
        both = np.hstack([weights, probes])
        name = f"pass-{hashlib.sha256(both.tobytes()).hexdigest()[:32]}"
        if (saved := self.scratch.load_arrays(name)) is not None:
            return Totals(**saved)
        shares = self.tasks.map(_block, self.blocks, self.job, self.tasks.share(both), label=f"pass {self.count}")
        totals = reduce(Totals.plus, shares)
        self.scratch.save_arrays(name, totals._asdict())
        return totals


def _block(job: _Job, weights: Array, block: slice) -> Totals:
    loss = job.loss[block]
    scores, gradient = job.terms.round_trip(job.scratch.objects(job.data, block), weights, loss)
    scores, probed = scores[:, : loss.n_outputs], scores[:, loss.n_outputs :]
    curvatures = loss.curvature(scores).mean(axis=1)
    importances = curvatures * (1 + np.square(probed).sum(axis=1))
    priorities = importances / (1 - np.random.default_rng(block.start).random(len(scores)))
    curved = np.flatnonzero(curvatures)
    sample = curved + block.start, priorities[curved], importances[curved], curvatures[curved]
    return Totals(np.array(loss.value(scores)), gradient, *sample).trimmed()
