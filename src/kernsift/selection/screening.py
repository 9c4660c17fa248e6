"""The first step of the search: which functions, and roughly which ridge term.

A set of functions is screened by a ridge regression, of the values or of the class indicators, on a random sample of
its columns. One eigendecomposition gives that for every ridge term, and since no objects are chosen, the held-out
error is steady.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.selection.relevance_folds import Fold, Folds, limit_worst

COLUMNS_PER_ROOT_ROW = 5  # a Nystroem fit needs about the root of the rows (Rudi, Camoriano and Rosasco 2015)
ROUNDING = 1e-13  # of an eigenvalue, relative to a column's squared length
SAME_ERROR = 0.01  # of the ridge terms whose errors are within this share of the least, the largest is taken
CLEARLY = 2.0  # the standard errors by which more functions must beat fewer


class Screened(NamedTuple):
    """A set of functions, its best ridge term, and each held-out row's weighted squared error with that."""

    functions: tuple[int, ...]
    beta: float
    errors: Array


def screen(folds: Folds, functions: Sequence[int], betas: Array, seed: int) -> Screened:
    """Screen one set of functions, at ascending `betas`."""
    by_fold = folds.map(partial(_held_out_errors, functions=functions, betas=betas, seed=seed), folds.folds)
    errors = limit_worst(np.hstack(by_fold))
    totals = errors.sum(axis=1)
    best = np.flatnonzero(totals <= (1 + SAME_ERROR) * totals.min())[-1]
    return Screened(tuple(sorted(functions)), float(betas[best]), errors[best])


def choose_functions(folds: Folds, n_functions: int, max_functions: int, betas: Array, seed: int) -> Screened:
    """Start from the best single function, and add each of the others, best first, if it clearly helps."""
    singles = [screen(folds, [function], betas, seed) for function in range(n_functions)]
    chosen, *others = sorted(singles, key=lambda single: single.errors.sum())
    for other in others:
        if len(chosen.functions) == max_functions:
            break
        larger = screen(folds, chosen.functions + other.functions, betas, seed)
        gains = chosen.errors - larger.errors
        if gains.mean() > CLEARLY * gains.std() / np.sqrt(len(gains)):
            chosen = larger
    return chosen


def _held_out_errors(fold: Fold, functions: Sequence[int], betas: Array, seed: int) -> Array:
    """The weighted squared errors of the ridge regressions, of shape (betas, held-out rows).

    Each is the first Newton step from the best constant, so its ridge term has the scale of the loss's own.
    """
    problem = fold.problem.with_functions(functions)
    loss = problem.smooth_loss
    # With unit weights, the held-out rows get a gradient too.
    unweighted = type(loss)(loss.targets, np.ones(len(loss)), loss.n_outputs)
    constant = np.tile(loss.best_constant(), (len(loss), 1))
    curvature = unweighted.curvature(constant).mean()
    targets = -unweighted.gradient(constant)

    n_columns = round(COLUMNS_PER_ROOT_ROW * np.sqrt(len(loss)))
    sample = np.random.default_rng(seed).permutation(problem.allowed)[:n_columns]
    columns = problem.features.columns[sample]
    columns -= (columns @ loss.weights / loss.weights.sum())[:, None]
    held_out_columns = columns[:, fold.held_out]
    root_weights = np.sqrt(curvature * loss.weights)
    columns *= root_weights
    values, vectors = np.linalg.eigh(columns @ columns.T)
    correlations = vectors.T @ (columns @ (root_weights[:, None] * targets))
    values = np.maximum(values, ROUNDING * curvature * loss.weights.sum())
    coef = correlations / (values[:, None] + 2 * betas[:, None, None])
    predictions = (held_out_columns.T @ vectors) @ coef
    return fold.held_out_weights * np.square(predictions - targets[fold.held_out]).sum(axis=2)
