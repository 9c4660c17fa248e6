"""A quick look at how well each function would do alone in a regression.

A wide function needs large weights that nearly cancel. The L1 term charges for those, so beside narrower
functions it never gets its turn, even where it is much the best.
"""

from collections.abc import Sequence

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.fitting.track import Fold

MOST_COLUMNS = 160
RIDGES = np.geomspace(1e-14, 1, 29)  # relative to the largest eigenvalue


def losses_alone(folds: Sequence[Fold]) -> Array:
    """For each function, the least held-out squared error of a ridge regression on some of its columns."""
    functions = range(folds[0].track.features.shape[0])
    totals = np.sum([[_errors(fold, function) for function in functions] for fold in folds], axis=0)
    return totals.min(axis=1) / sum(fold.losses[0].weights.sum() for fold in folds)


def _errors(fold: Fold, function: int) -> Array:
    design, fitted, held_out = fold.track.features.design, fold.track.solvers[0].loss, fold.losses[0]
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(design.varying & (design.groups == function)))
    if not len(chosen := chosen[:MOST_COLUMNS]):
        return np.full(len(RIDGES), np.inf)
    share, columns = fitted.weights / fitted.weights.sum(), design.X[:, chosen]
    means, level = share @ columns, share @ fitted.targets
    columns = (columns - means) * np.sqrt(share)[:, None]
    values, vectors = np.linalg.eigh(columns.T @ columns)
    correlations = ((fitted.targets - level) * np.sqrt(share)) @ columns @ vectors
    weights = vectors @ (correlations[:, None] / (np.maximum(values, 0)[:, None] + RIDGES * values[-1]))
    return held_out.weights @ np.square((fold.columns[chosen].T - means) @ weights + level - held_out.targets[:, None])
