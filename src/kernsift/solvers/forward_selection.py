"""Forward selection with exchanges: ever larger subsets of columns for a smooth loss with a ridge term.

Each round works on the quadratic model of the objective. It adds, one at a time, the columns that lower it most once
all the weights have adapted (orthogonal least squares). It adds more than it may keep, refits, and then removes the
columns whose loss raises the model least (optimal brain surgeon), so an early choice can be undone.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from kernsift.compute.arrays import Array
from kernsift.objectives.loss import SmoothLoss
from kernsift.solvers.newton.ridge import Factor, Ridge, descend

FIRST_SIZES = (1, 2, 3, 4, 6, 8)
GROWTH = 1.5  # the ratio of each further size to the last
EXCHANGED = 1.0  # the further columns that a round adds and removes again, for each one that it grows by
SAMPLED_PER_ADDED = 3  # the least sample of columns, for each one that a round adds
LEAST_GAIN = 0.1  # a refit ends with a Newton step that gains less than this share; the next leaves about its square
DEPENDENT = 1e-12  # a column with less than this share of its squared length outside the others' span adds nothing


class Subset(NamedTuple):
    """The numbers of the chosen columns, and a rough fit on them."""

    columns: Array
    ridge: Ridge


def sizes_between(least: int, most: int) -> list[int]:
    """Return the sizes to pass through, from about `least` up to `most`.

    Examples
    --------
    >>> sizes_between(4, 20)
    [4, 6, 8, 12, 18, 20]
    """
    sizes = list(FIRST_SIZES)
    while sizes[-1] < most:
        sizes.append(math.ceil(GROWTH * sizes[-1]))
    return [size for size in sizes if least <= size < most] + [most]


def forward_selection(
    columns: Array,
    allowed: Array,
    loss: SmoothLoss,
    beta: float,
    sizes: Sequence[int],
    sample_size: int,
    rng: np.random.Generator,
) -> Iterator[Subset]:
    """Yield a subset for each of the sizes.

    Parameters
    ----------
    columns : ndarray of shape (n_columns, n_rows)
        Standardised columns, each stored as a row.
    allowed : ndarray
        The numbers of the columns that may be chosen.
    loss : SmoothLoss
        Rows of weight zero take no part, but get scores.
    beta : float
        The weight of the ridge term.
    sizes : sequence of int
        Ascending.
    sample_size : int
        Each round chooses among a random sample of this many columns. The best of a sample is nearly the best of all.
    rng : numpy.random.Generator
    """
    n_rows = columns.shape[1]
    chosen = np.zeros(0, np.intp)
    ridge = Ridge(np.ones((1, n_rows)), loss, beta, loss.best_constant()[None])
    factor = ridge.factor()
    for size in sizes:
        n_added = round((1 + EXCHANGED) * (size - len(chosen)))
        n_sampled = max(sample_size, SAMPLED_PER_ADDED * n_added)
        sample = rng.choice(allowed, min(n_sampled + len(chosen), len(allowed)), replace=False)
        sample = sample[~np.isin(sample, chosen, kind="table")][:n_sampled]
        added = sample[_best_additions(ridge, factor, columns[sample], n_added)]
        chosen = np.append(chosen, added)
        coef = np.vstack([ridge.coef, np.zeros((len(added), loss.n_outputs))])
        ridge, factor = descend(Ridge(np.vstack([ridge.matrix, columns[added]]), loss, beta, coef), LEAST_GAIN)
        if len(chosen) > size:
            kept, coef = _remove_weakest(ridge.coef, factor, len(chosen) - size)
            chosen = chosen[kept[1:]]
            ridge, factor = descend(Ridge(ridge.matrix[kept], loss, beta, coef[kept]), LEAST_GAIN)
        yield Subset(chosen, ridge)


def _best_additions(ridge: Ridge, factor: Factor, candidates: Array, count: int) -> list[int]:
    """Choose up to `count` of the candidates, which are overwritten.

    This continues the Cholesky factorisation of the Hessian. A candidate's pivot is the curvature that is left to it
    once the chosen columns have adapted, and it would gain slope^2 / (2 pivot).
    """
    row_gradient = ridge.loss.gradient(ridge.scores)
    slopes = candidates @ row_gradient
    root_curvature = np.sqrt(factor.curvature)
    candidates *= root_curvature
    n_chosen = len(ridge.matrix)
    projections = np.empty((n_chosen + count, len(candidates)))
    products = (ridge.matrix * root_curvature) @ candidates.T
    projections[:n_chosen] = solve_triangular(factor.lower, products, lower=True, check_finite=False)
    own_slopes = solve_triangular(factor.lower, ridge.gradient(row_gradient), lower=True, check_finite=False)
    slopes -= projections[:n_chosen].T @ own_slopes
    lengths = np.einsum("cr,cr->c", candidates, candidates) + 2 * ridge.beta
    pivots = lengths - np.einsum("pc,pc->c", projections[:n_chosen], projections[:n_chosen])

    picks: list[int] = []
    for row in range(n_chosen, n_chosen + min(count, len(candidates))):
        pivots[pivots <= DEPENDENT * lengths] = np.inf
        gains = np.einsum("co,co->c", slopes, slopes) / pivots
        best = int(gains.argmax())
        if not gains[best] > 0:
            break
        root_pivot = np.sqrt(pivots[best])
        projections[row] = (candidates @ candidates[best] - projections[:row, best] @ projections[:row]) / root_pivot
        slopes -= np.outer(projections[row], slopes[best] / root_pivot)
        pivots -= np.square(projections[row])
        pivots[best] = np.inf
        picks.append(best)
    return picks


def _remove_weakest(coef: Array, factor: Factor, count: int) -> tuple[Array, Array]:
    """Remove `count` columns, each time the one with the least |weights|^2 / (inverse Hessian)_ii.

    Returns a mask of the rows of `coef` that stay, and the weights after they have made up for the others.
    """
    inverse = factor.solve(np.eye(len(coef)))
    diagonal = inverse.diagonal().copy()
    downdates = np.empty((count, len(coef)))  # the inverse is now inverse - downdates' downdates
    coef = coef.copy()
    kept = np.ones(len(coef), bool)
    for done in range(count):
        costs = np.einsum("co,co->c", coef, coef) / np.maximum(diagonal, DEPENDENT * inverse.diagonal())
        costs[~kept] = costs[0] = np.inf  # the intercept stays
        weakest = int(costs.argmin())
        column = inverse[weakest] - downdates[:done, weakest] @ downdates[:done]
        root_pivot = np.sqrt(max(column[weakest], DEPENDENT * inverse[weakest, weakest]))
        downdates[done] = column / root_pivot
        coef -= np.outer(downdates[done], coef[weakest] / root_pivot)
        diagonal -= np.square(downdates[done])
        kept[weakest] = False
    return kept, coef
