"""Whether a hyperplane separates two classes, and Cover's chance that one does by luck."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.stats import binom

from kernsift.compute.arrays import Array, Matrix

FIRST_ROWS = 500  # of the linear programme, which at most doubles in each round
TOLERANCE = 1e-6  # ten times the solver's own


def cover_probability(rows: int, dimensions: int) -> float:
    """Return the chance that a hyperplane with an offset separates randomly labelled points in general position.

    Examples
    --------
    >>> cover_probability(rows=4, dimensions=2)
    0.875
    """
    return float(binom.cdf(dimensions, rows - 1, 0.5))


def simulated_probability(rows: int, dimensions: int, trials: int, rng: np.random.Generator) -> float:
    """Return the share of random sets of normal points, labelled at random, that a hyperplane separates."""
    n_separable = 0
    for _ in range(trials):
        points = rng.normal(size=(rows, dimensions))
        if separating_weights(points, rng.choice([-1.0, 1.0], rows)) is not None:
            n_separable += 1
    return n_separable / trials


def separating_weights(X: Matrix, signs: Array) -> Array | None:
    """Return the w of least absolute sum with y (w.x + b) >= 1 on every row, or None if there is none.

    A few rows decide it, so the linear programme starts small and takes in the rows that it gets wrong.
    """
    width = X.shape[1]
    # The variables are the positive part of w, its negative part, and b.
    costs = np.append(np.ones(2 * width), 0)
    bounds = [(0, None)] * (2 * width) + [(None, None)]
    rows = np.unique(np.linspace(0, len(signs) - 1, FIRST_ROWS).astype(int))
    while True:
        signed = sparse.diags_array(signs[rows]) @ sparse.csr_array(X[rows])
        constraints = sparse.hstack([-signed, signed, -signs[rows, None]])
        found = linprog(costs, constraints, -np.ones(len(rows)), bounds=bounds)
        if not found.success:
            return None
        weights = found.x[:width] - found.x[width:-1]
        margins = signs * (X @ weights + found.x[-1])
        wrong = np.setdiff1d(np.flatnonzero(margins < 1 - TOLERANCE), rows)
        if not len(wrong):
            return weights
        worst_first = wrong[np.argsort(margins[wrong])]
        rows = np.append(rows, worst_first[: len(rows)])
