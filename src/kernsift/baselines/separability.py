"""Whether a hyperplane separates two classes, and Cover's chance that one does by luck."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.stats import binom

from kernsift.compute.arrays import Array, Matrix


def cover_probability(rows: int, dimensions: int) -> float:
    """That points in general position, labelled at random, are separable by a hyperplane with an offset."""
    return float(binom.cdf(dimensions, rows - 1, 0.5))


def simulated_probability(rows: int, dimensions: int, trials: int, random: np.random.Generator) -> float:
    draws = ((random.normal(size=(rows, dimensions)), random.choice([-1.0, 1.0], rows)) for _ in range(trials))
    return float(np.mean([separating_weights(*draw) is not None for draw in draws]))


def separating_weights(X: Matrix, signs: Array) -> Array | None:
    """The w of least absolute sum with y (w.x + b) >= 1 on every row, or None if there is none.

    A few rows decide it, so the linear programme starts small and takes in the rows that it gets wrong.
    """
    width, rows = X.shape[1], np.unique(np.linspace(0, len(signs) - 1, 500).astype(int))
    while True:
        signed = sparse.diags_array(signs[rows]) @ sparse.csr_array(X[rows])
        constraints = sparse.hstack([-signed, signed, -signs[rows, None]])
        costs, bounds = np.append(np.ones(2 * width), 0), [(0, None)] * (2 * width) + [(None, None)]
        found = linprog(costs, constraints, -np.ones(len(rows)), bounds=bounds)
        if not found.success:
            return None
        weights = found.x[:width] - found.x[width:-1]
        margins = signs * (X @ weights + found.x[-1])
        margins[rows] = 1
        if not len(wrong := np.flatnonzero(margins < 1 - 1e-6)):
            return weights
        rows = np.append(rows, wrong[np.argsort(margins[wrong])[: len(rows)]])
