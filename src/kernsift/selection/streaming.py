"""The two ways to a streaming model: with a learned function, or by pursuit among given ones.

Both choose the terms on a sample in memory, and then fit the weights on every row.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kernsift.compare.comparers import fit_comparers
from kernsift.compare.functions import RBF, Function, Linear
from kernsift.compute.arrays import MEGABYTE, Array
from kernsift.compute.backend import Backend
from kernsift.compute.budget import require_memory
from kernsift.compute.threads import one_blas_thread
from kernsift.fitting.dictionary import make_entries
from kernsift.fitting.learned import LearnedTerms, Sample
from kernsift.fitting.passes import Terms
from kernsift.fitting.pursuit import Pursuit
from kernsift.fitting.training import Training
from kernsift.fitting.weights import Fitted, fit_weights
from kernsift.model.expansion import Expansion
from kernsift.objectives.loss import SmoothLoss
from kernsift.selection.assessment import HeldOut
from kernsift.selection.learned import LearnedFolds, choose_ridge, search_learned
from kernsift.selection.pursuit import search_terms
from kernsift.selection.splits import hold_out
from kernsift.solvers.quasi_newton import Ridge
from kernsift.solvers.stochastic.descent import Checkpoint
from kernsift.solvers.stochastic.stopping import usual_objects

USUAL_MAX_OBJECTS = 1000
ROWS_AN_OBJECT = 20  # a learned function takes no more objects than this allows, whatever its budget
SAMPLE_ROWS, FEWEST_SAMPLE_ROWS = 60, 30_000  # of a pursuit: for each object, and in all
HELD_OUT_SHARE = 0.2
SINGLE_ABOVE = 2e6  # entries of a pursuit's columns
SINGLE_ALLOWANCE = 2e-5  # the rounding error then allowed in a comparison
SCORE_TOLERANCE = 1e-3  # the rounding error allowed in a classifier's scores


@dataclass(frozen=True)
class Streaming:
    """What a streamed fit works with.

    Attributes
    ----------
    data : Training
    loss : SmoothLoss
        Of all the rows.
    max_objects : int or None
        None leaves the number to the rows and the memory budget.
    tol : float
    memory_mb : float
    backend : Backend
    seed : int
    """

    data: Training
    loss: SmoothLoss
    max_objects: int | None
    tol: float
    memory_mb: float
    backend: Backend
    seed: int

    @property
    def budget(self) -> float:
        """The memory budget in bytes."""
        return self.memory_mb * MEGABYTE

    def affordable(self, n_objects: int) -> int:
        """Return a number of objects that fits the budget. One that the user asked for is refused, and not cut."""
        if self.max_objects is not None:
            needed = _hessian_bytes(n_objects) / MEGABYTE
            require_memory(f"a model of {n_objects:,} objects", needed, self.memory_mb, "lower {max_objects}")
        while n_objects > 1 and _hessian_bytes(n_objects) > self.budget:
            n_objects = int(0.9 * n_objects)
        return n_objects


class Found(NamedTuple):
    """A streaming model. `penalties` has the ridge penalty of each function, and `beta` their common factor."""

    expansion: Expansion
    functions: list[Function]
    held_out: HeldOut
    fitted: Fitted
    beta: float
    penalties: Array


def learn_folds(job: Streaming, most_objects: int = USUAL_MAX_OBJECTS, to_average: bool = False) -> LearnedFolds:
    """Read a sample, and learn a function in each of a few folds. `most_objects` holds where the user set no limit."""
    n_rows = job.data.n_usable
    n_objects = min(most_objects, usual_objects(n_rows))
    if job.max_objects is not None:
        n_objects = min(job.max_objects, max(usual_objects(n_rows), n_rows // ROWS_AN_OBJECT))
    n_objects = job.affordable(n_objects)
    sample = Sample.read(job.data, job.loss, job.budget, np.random.default_rng(job.seed))
    return search_learned(job.data, sample, n_objects, job.seed, to_average)


def with_learned_function(job: Streaming, folds: LearnedFolds, checkpoints: Sequence[Checkpoint]) -> Found:
    """Return the average of these learned functions, with its weights fitted on all the rows."""
    with one_blas_thread():
        beta = len(checkpoints) * choose_ridge(job.data, job.loss, folds, job.backend, job.budget)
        learned = LearnedTerms.of(job.data, folds.sample, checkpoints, job.backend)
        fitted = fit_weights(job.data, job.loss, learned.terms, learned.start, learned.ridge(beta), job.tol, job.budget)
    expansion = learned.expansion(fitted.weights)
    names = iter(expansion.functions)
    functions: list[Function] = []
    for embedding in learned.embeddings:
        functions += [RBF(1.0, embedding=embedding, name=next(names)), Linear(embedding=embedding, name=next(names))]
    return Found(expansion, functions, HeldOut(*folds.held_out()), fitted, beta, beta * learned.variances)


def with_given_functions(job: Streaming, functions: Sequence[Function]) -> Found:
    """Return a model with one of the given functions on each of its objects."""
    data, rng = job.data, np.random.default_rng(job.seed)
    n_rows = data.n_usable
    n_objects = job.affordable(min(job.max_objects or USUAL_MAX_OBJECTS, n_rows))
    sample = data.sample(_sample_size(job, n_objects, n_rows), rng)
    kept, held = hold_out(data, HELD_OUT_SHARE, job.seed, rows=data.with_every_class(sample, rng))
    rows = np.concatenate([kept, held])
    single = data.classes is not None and len(rows) * n_objects > SINGLE_ABOVE
    allowance = SINGLE_ALLOWANCE if single else 0.0

    with one_blas_thread():  # greedy choices magnify rounding, so it must not depend on how the BLAS splits its work
        comparers = fit_comparers(functions, data.objects(rows), job.loss[kept])
        entries = make_entries(comparers, allowance, job.backend)
        pursuit = Pursuit.start(entries, job.loss[rows], len(kept), np.float32 if single else np.float64, rng)
        pursuit = search_terms(pursuit, n_objects, len(rows) == n_rows, rng)
        is_fair = np.isin(held, sample)  # the rows that were added would overstate their classes
        held_out = HeldOut(held[is_fair], pursuit.held_out_scores()[is_fair])
        parts, intercept = pursuit.parts(rows, 0.0 if data.classes is None else SCORE_TOLERANCE)
        beta, penalties, by_term = pursuit.beta, pursuit.beta * pursuit.variances, pursuit.penalties
        by_term = by_term[np.argsort(pursuit.functions, kind="stable")]
        del comparers, entries, pursuit  # the passes need their memory

        terms = Terms(parts, job.backend, allowance)
        start = np.vstack([intercept, *(part.weights[0] for part in parts)])
        fitted = fit_weights(data, job.loss, terms, start, Ridge(by_term), job.tol, job.budget)
    parts = [replace(part, weights=fitted.weights[None, span]) for part, span in zip(parts, terms.spans, strict=True)]
    expansion = Expansion(parts, fitted.weights[0], [function.label for function in functions])
    return Found(expansion, list(functions), held_out, fitted, beta, penalties)


def _hessian_bytes(n_objects: int) -> float:
    """The Hessian with its candidates and its factors, and the columns of the rows that it is estimated from."""
    n_terms = 1.25 * n_objects
    return 8 * 11 * n_terms**2 + 24 * n_terms * (8 * n_terms + 2000)


def _sample_size(job: Streaming, n_objects: int, n_rows: int) -> int:
    """The rows of a pursuit. A row is held as read, embedded and placed, and its columns exist up to three times."""
    number_bytes = 8 if job.data.classes is None else 4
    row_bytes = 2.5 * job.data.source.row_bytes + 4 * number_bytes * n_objects + 64 * job.loss.n_outputs
    fitting = max(math.floor((job.budget - _hessian_bytes(n_objects)) / row_bytes), 4 * n_objects)
    enough = max(SAMPLE_ROWS * n_objects, FEWEST_SAMPLE_ROWS)
    return min(fitting, n_rows if n_rows <= 2 * enough else enough)
