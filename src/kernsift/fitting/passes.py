"""Passes over every row: each gives the loss and its gradient, as sums over blocks that are separate tasks."""

import hashlib
import shutil
import time
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular

from kernsift.compare.comparers import VectorComparer
from kernsift.compute.arrays import Array, dense, spans
from kernsift.compute.backend import Backend, Term
from kernsift.compute.cache import cache_folder
from kernsift.compute.points import SPARSE_BELOW, Frame, Points
from kernsift.data.files import ABANDONED_AFTER, atomic
from kernsift.data.sources import Objects
from kernsift.fitting.training import Training
from kernsift.model.expansion import Part
from kernsift.model.heads import plain_head
from kernsift.parallel import Tasks
from kernsift.solvers.losses import Loss
from kernsift.solvers.quasi_newton import Factor

UNREADABLE = OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile
HESSIAN_ROWS = 16  # for each term
PROBES = 4
OWN_CURVATURE = 10.0  # given to the rows that are objects; a row within the margin has 2


def smooth_loss(data: Training, rows: Array | slice) -> Loss:
    """Squared hinge or squares, with arrays of shape (rows, outputs)."""
    targets, weights = plain_head(data.classes).targets(data.targets[rows]), data.weights[rows][:, None]
    return Loss.squares(targets, weights) if data.classes is None else Loss.squared_hinge(targets, weights)


def uncentred(weights: Array, means: Array) -> Array:
    """Weights for the plain columns, from those for columns less their means. Row 0 is the intercept."""
    return np.vstack([weights[0] - means @ weights, weights[1:]])


@dataclass(frozen=True)
class PassJob:
    data: Training
    parts: Sequence[Part]  # of one function each; their weights are not used
    placed: Sequence[tuple[Frame, Points] | None]  # for the parts on vectors
    backend: Backend
    folder: Path | None

    def objects(self, block: slice) -> Objects:
        """A block's rows. Those of a text file are parsed once, and then read back from a binary copy."""
        if self.folder is None or not self.data.source.parses_text:
            return self.data.objects(block)
        path = self.folder / f"rows-{block.start}-{block.stop}.npz"
        with suppress(*UNREADABLE), np.load(path) as saved:
            return saved["rows"] if "rows" in saved else sparse.load_npz(path)
        rows = self.data.objects(block)
        rows = dense(rows) if rows.nnz > SPARSE_BELOW * rows.shape[0] * rows.shape[1] else rows
        with suppress(OSError), atomic(path, durable=False) as scratch:  # a full disk costs only time
            if sparse.issparse(rows):
                sparse.save_npz(scratch, rows, compressed=False)
            else:
                np.savez(scratch, rows=rows)
        return rows


class Totals(NamedTuple):
    """What a pass finds. The rows are a priority sample of those near a margin, to estimate Hessians from."""

    losses: Array
    gradient: Array
    rows: Array
    priorities: Array
    importances: Array  # what a row's priority is before chance raises it
    curvatures: Array  # (rows, outputs)

    def plus(self, other: "Totals", most: int) -> "Totals":
        joined = [np.concatenate(pair) for pair in zip(self[2:], other[2:], strict=True)]
        kept = np.argpartition(-joined[1], most)[:most] if len(joined[1]) > 2 * most else slice(None)
        return Totals(self.losses + other.losses, self.gradient + other.gradient, *(a[kept] for a in joined))


def _block(job: PassJob, weights: Array, outputs: int, block: slice) -> Totals:
    """The columns of `weights` past the outputs are probes, whose mean squared score is a row's leverage."""
    objects, loss = job.objects(block), smooth_loss(job.data, block)
    edges = np.cumsum([1, *(len(part.numbers) for part in job.parts)])
    scores, gradient = np.tile(weights[0], (len(loss.targets), 1)), np.zeros(weights.shape)
    fused, plain, rows_in = [], [], {}
    for part, placed, start, stop in zip(job.parts, job.placed, edges, edges[1:], strict=False):
        if placed is None or not isinstance(part.comparer, VectorComparer):
            matrix = part.comparer.matrices(part.stored, part.comparer.prepare(objects), job.backend)[0]
            scores += matrix.T @ weights[start:stop]
            plain.append((slice(start, stop), matrix))
            continue
        frame, points = placed
        if id(frame) not in rows_in:
            rows_in[id(frame)] = frame.place(part.comparer.prepare(objects))
        fused.append(
            (slice(start, stop), Term(part.comparer.forms, rows_in[id(frame)], points, weights[None, start:stop]))
        )

    def respond(span: slice, more: Array) -> Array:
        scores[span] += more
        more[:, :outputs] = loss[span].multipliers(scores[span, :outputs])
        return more  # what the probes bring back is dropped

    if fused:
        for (span, _), total in zip(fused, job.backend.round_trip([term for _, term in fused], respond), strict=True):
            gradient[span] = -total[0]
    scores, probed, gradient = scores[:, :outputs], scores[:, outputs:], gradient[:, :outputs]
    responses = loss.multipliers(scores)
    gradient[0] = -responses.sum(axis=0)
    for span, matrix in plain:
        gradient[span] = -matrix @ responses
    curvatures = loss.curvatures(scores)
    importances = curvatures.mean(axis=1) * (1 + np.square(probed).sum(axis=1) / PROBES)
    priorities = importances / (1 - np.random.default_rng(block.start).random(len(scores)))
    near = np.flatnonzero(priorities > 0)
    near = near[np.argsort(-priorities[near])[: HESSIAN_ROWS * len(weights) + 1]]
    sample = near + block.start, priorities[near], importances[near], curvatures[near]
    return Totals(loss.by_row(scores).sum(axis=0), gradient, *sample)


class Passes:
    """The loss and gradient at given weights. Each answer is kept on disk, so a rerun replays them."""

    def __init__(self, job: PassJob, block_bytes: float) -> None:
        self.job, self.tasks, self.blocks = job, Tasks(), job.data.source.blocks(block_bytes)
        self.shared = self.tasks.share(job)
        self.count = 0
        self.probes: list[Array] = []

    def probe(self, factors: Sequence[Factor], means: Array) -> None:
        """From now on, sample rows by their leverage under these Hessians too.

        A skewed feature has far rows that a uniform sample misses, and steps that are blind to them overshoot.
        """
        random, self.probes = np.random.default_rng(self.count), []
        for k in range(PROBES):
            upper = factors[k % len(factors)][0]
            direction = solve_triangular(upper, random.normal(size=len(means))) * upper[0, 0] / np.sqrt(len(means))
            self.probes.append(uncentred(direction[:, None], means))

    def __call__(self, weights: Array) -> Totals:
        self.count += 1
        outputs, weights = weights.shape[1], np.column_stack([weights, *self.probes])
        name = f"pass-{hashlib.sha256(weights.tobytes()).hexdigest()[:32]}.npz"
        path = None if self.job.folder is None else self.job.folder / name
        if path is not None:
            with suppress(*UNREADABLE), np.load(path) as saved:
                return Totals(**saved)
        shares = self.tasks.map(
            _block, self.blocks, self.shared, self.tasks.share(weights), outputs, label=f"pass {self.count}"
        )
        totals = reduce(lambda total, share: total.plus(share, HESSIAN_ROWS * len(weights) + 1), shares)
        if path is not None:
            with suppress(OSError), atomic(path) as scratch:
                np.savez(scratch, **totals._asdict())
        return totals

    def hessians(self, totals: Totals, means: Array) -> Array:
        """Each output's Hessian at a pass's weights, for columns less their `means`."""
        job, order, most = self.job, np.argsort(-totals.priorities), HESSIAN_ROWS * len(means)
        threshold = totals.priorities[order[most]] if len(order) > most else 0.0
        chosen = order[:most][np.argsort(totals.rows[order[:most]])]
        # A narrow function is large only near its own object, and a sample that lacks such rows makes steps overshoot.
        own = np.unique(np.concatenate([chosen[:0], *(part.numbers for part in job.parts)]))
        damping = min(OWN_CURVATURE * job.data.weights.mean(), 6 * threshold)  # none if no row was left out
        floor = job.backend.gram(self._columns(own, means), np.full(len(own), damping)) if len(own) else 0.0
        hessians = np.zeros((totals.curvatures.shape[1], len(means), len(means))) + floor
        hessians[:, 0, 0] += 1e-6 * job.data.weights.mean()  # no row need be near the margin
        for span in spans(len(chosen), 2048):
            centred, curvatures = self._columns(totals.rows[chosen[span]], means), totals.curvatures[chosen[span]]
            standing_for = np.maximum(1, threshold / totals.importances[chosen[span]])
            for hessian, weights in zip(hessians, curvatures.T * standing_for, strict=True):
                hessian += job.backend.gram(centred.compress(weights > 0, axis=1), weights[weights > 0])
        return hessians

    def _columns(self, rows: Array, means: Array) -> Array:
        job, objects = self.job, self.job.data.objects(rows)
        columns = [p.comparer.matrices(p.stored, p.comparer.prepare(objects), job.backend)[0] for p in job.parts]
        return np.vstack([np.ones(len(rows)), *columns]) - means[:, None]


@contextmanager
def scratch_folder(key: str | None) -> Iterator[Path | None]:
    """A folder that outlives a run only if the run is killed. There is none without a key or a cache."""
    folder = None
    with suppress(OSError):
        if key is not None:
            folder = cache_folder("passes") / key
            for other in folder.parent.iterdir():
                if time.time() - other.stat().st_mtime > ABANDONED_AFTER:
                    shutil.rmtree(other, ignore_errors=True)
    yield folder
    if folder is not None:
        shutil.rmtree(folder, ignore_errors=True)
