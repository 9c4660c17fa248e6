"""The spaces in which local models find neighbours. Each is a table over the basis of the learned function.

The plain space weighs all columns alike, and knows nothing of the labels. The joint space is half that and half the
learned one. Both are turned to their principal axes, so that wide data keeps a bounded number of dimensions.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from kernsift.compute.arrays import Array, Matrix, dense
from kernsift.solvers.stochastic.descent import Problem
from kernsift.solvers.stochastic.table import knot_scores, line_counts

MAX_DIMENSIONS = 64
KEPT_VARIANCE = 0.999
AXES_ROWS = 2000  # from which the principal axes are found


def plain_space(problem: Problem) -> Array:
    """Return the table in which a number is a robust score, and a category or a gap is one-hot."""
    counts = line_counts(problem.design, problem.starts, problem.knots)
    blocks = [sparse.csr_array((0, 1))]
    for start, stop in pairwise(problem.starts.tolist()):
        if start >= len(problem.knots):
            blocks.append(sparse.eye_array(stop - start) / np.sqrt(2))  # two categories are then one unit apart
            continue
        knots = problem.knots[start : stop - 1]
        scores = knot_scores(knots, counts[start : stop - 1]).mean(axis=1)
        scores = np.append(scores, np.average(scores, weights=counts[start : stop - 1] + 1e-9))
        scores -= scores[np.abs(knots).argmin()]  # zeros take no line
        is_gap = np.isnan(problem.knots[start:stop]) & (counts[start:stop] > 0)
        blocks.append(sparse.csr_array(np.column_stack([scores, is_gap])))
    return _principal_axes(problem, sparse.block_diag(blocks, format="csr"))


def joint_space(problem: Problem, plain: Array, learned: Sequence[Array]) -> Array:
    """Return the table that joins the plain one with learned ones, which together get as much variance as it has."""
    sample = _some_rows(problem)
    spreads = [np.sqrt(len(learned) * (sample @ table).var(axis=0).sum()) or 1.0 for table in learned]
    return _principal_axes(problem, np.hstack([plain, *map(np.divide, learned, spreads)]))


def _some_rows(problem: Problem) -> Matrix:
    return problem.design[:: -(-problem.design.shape[0] // AXES_ROWS)]


def _principal_axes(problem: Problem, table: Matrix) -> Array:
    """Project a table on the leading axes of its rows' vectors, and scale it to a summed variance of 1."""
    vectors = dense(_some_rows(problem) @ table.astype(np.float32))
    vectors -= vectors.mean(axis=0)
    _, singular_values, axes = randomized_svd(vectors, min(MAX_DIMENSIONS, *vectors.shape), n_iter=2, random_state=0)
    variances = np.cumsum(singular_values.astype(np.float64) ** 2) / len(vectors)
    n_kept = np.searchsorted(variances, KEPT_VARIANCE * variances[-1]) + 1
    return (table @ axes[:n_kept].T / (np.sqrt(variances[n_kept - 1]) or 1.0)).astype(np.float32)
