"""The last step of a streamed fit: with the objects and functions fixed, the convex fit of the weights on all rows."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, solve_triangular

from kernsift.compute.arrays import Array, spans
from kernsift.data.files import digest
from kernsift.data.sources import BLOCK_BYTES
from kernsift.fitting.passes import HESSIAN_ROWS, Passes, Terms, Totals
from kernsift.fitting.scratch import Scratch, scratch_folder
from kernsift.fitting.training import Training
from kernsift.objectives.loss import SmoothLoss
from kernsift.solvers.quasi_newton import Factor, Minimum, Ridge, factorise, minimise

FIRST_ROUND, LATER_ROUNDS, MAX_ROUNDS = 5, 15, 6  # passes between two estimates of the Hessian, and the estimates
N_PROBES = 4
BLOCKS_IN_BUDGET = 32  # a block exists in several forms on each of several threads
GRAM_ROWS = 2048  # whose columns are held at once


class Fitted(NamedTuple):
    """The weights, of shape (terms, outputs) with the intercept first, and how the fit ended."""

    weights: Array
    objective: float
    gap: float
    n_passes: int


def fit_weights(
    data: Training, loss: SmoothLoss, terms: Terms, start: Array, ridge: Ridge, tol: float, budget: float
) -> Fitted:
    """Minimise the loss of every row plus a ridge term, by L-BFGS.

    Each pass also samples rows, and their Hessian preconditions the steps. If the first few passes are not enough,
    rows are sampled by their leverage too. A skewed column has far rows that a uniform sample misses, and steps that
    are blind to them overshoot.

    Parameters
    ----------
    data : Training
    loss : SmoothLoss
        Of all the rows of `data`.
    terms : Terms
    start : ndarray of shape (terms, outputs)
    ridge : Ridge
    tol : float
        The gap at which to stop.
    budget : float
        In bytes.

    Returns
    -------
    Fitted
    """
    with scratch_folder(_key(data, terms, start)) as scratch:
        passes = Passes(data, loss, terms, scratch, _block_bytes(terms, budget))
        probes = np.zeros((len(start), 0))

        @lru_cache(LATER_ROUNDS)
        def totals_at(weights: bytes) -> Totals:
            return passes(np.frombuffer(weights).reshape(start.shape), probes)

        def evaluate(weights: Array) -> tuple[float, Array]:
            totals = totals_at(weights.tobytes())
            return float(totals.loss), totals.gradient

        found = Minimum(start, np.inf, np.inf)
        for number in range(MAX_ROUNDS):
            factor = factorise(_hessian(data, terms, totals_at(found.weights.tobytes())), ridge.penalties)
            found = minimise(evaluate, found.weights, factor, ridge, tol, LATER_ROUNDS if number else FIRST_ROUND)
            if found.gap <= tol:
                break
            probes = _leverage_probes(factor, np.random.default_rng(number))
            totals_at.cache_clear()
    return Fitted(*found, passes.count)


def newton_steps(
    data: Training, loss: SmoothLoss, terms: Terms, start: Array, ridges: Sequence[Ridge], budget: float
) -> list[Array]:
    """Return where one Newton step from `start` leads under each ridge term. All share one pass."""
    totals = Passes(data, loss, terms, Scratch(None), _block_bytes(terms, budget))(start, start[:, :0])
    hessian = _hessian(data, terms, totals)
    return [
        start - cho_solve(factorise(hessian, ridge.penalties), totals.gradient + ridge.gradient(start))
        for ridge in ridges
    ]


def _block_bytes(terms: Terms, budget: float) -> float:
    """A device gets the largest blocks that the budget allows. Threads get small ones, which fit their caches."""
    largest = budget / BLOCKS_IN_BUDGET
    return min(largest, BLOCK_BYTES / 2) if terms.backend.name == "cpu" else largest


def _key(data: Training, terms: Terms, start: Array) -> str | None:
    """A name for this fit, if its rows come from a file."""
    source = data.source.fingerprint()
    if source is None:
        return None
    arrays = data.targets, data.weights, start, *(part.numbers for part in terms.parts)
    contents = [hashlib.sha256(np.ascontiguousarray(array).data).hexdigest() for array in arrays]
    return digest(source, contents, terms.backend.name)


def _hessian(data: Training, terms: Terms, totals: Totals) -> Array:
    """Estimate the Hessian of the loss from a pass's sample."""
    n_terms = len(totals.gradient)
    size = HESSIAN_ROWS * n_terms
    threshold = totals.priorities[size] if len(totals.rows) > size else 0.0
    rows = totals.rows[:size]
    weights = totals.curvatures[:size] * np.maximum(1, threshold / totals.importances[:size])
    # A narrow function is large only near its own object, and a sample that lacks such rows makes steps overshoot.
    own_rows = np.concatenate([rows[:0], *(part.numbers for part in terms.parts)])
    own_rows = np.setdiff1d(own_rows[own_rows >= 0], rows)
    rows = np.append(rows, own_rows)
    weights = np.append(weights, np.full(len(own_rows), min(threshold, 2 * data.weights.mean())))

    hessian = np.zeros((n_terms, n_terms))
    hessian[0, 0] = 1e-6 * data.weights.mean()  # no row need have any curvature
    order = np.argsort(rows)
    for span in spans(len(rows), GRAM_ROWS):
        hessian += terms.backend.gram(terms.columns(data.objects(rows[order[span]])), weights[order[span]])
    return hessian


def _leverage_probes(factor: Factor, rng: np.random.Generator) -> Array:
    """Random weights under which a row's squared scores add up to its leverage, with an ordinary row's near 1."""
    upper = factor[0]
    directions = solve_triangular(upper, rng.normal(size=(len(upper), N_PROBES)))
    return directions * upper[0, 0] / np.sqrt(len(upper) * N_PROBES)
