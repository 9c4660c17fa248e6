"""Nearest points, and the cells that k-means makes of many points."""

import numpy as np
from scipy import sparse

from kernsift.compute.arrays import Array, spans
from kernsift.compute.threads import map_threads

DISTANCES_AT_ONCE = 1 << 18
LLOYD_STEPS = 8  # cells need to be compact and of like size, not optimal
ROWS_A_CENTRE = 64  # that k-means looks at


def nearest(queries: Array, points: Array) -> Array:
    """Return the position of the nearest of the `points` to each query."""
    return two_nearest(queries, points)[0]


def two_nearest(queries: Array, points: Array) -> tuple[Array, Array, Array]:
    """Return each query's nearest point, its second nearest, and how much larger the second's squared distance is."""
    centre = points.mean(axis=0)
    points = points - centre
    half_norms = np.einsum("ij,ij->i", points, points) / 2

    def search(span: slice) -> tuple[Array, Array, Array]:
        closeness = (queries[span] - centre) @ points.T
        closeness -= half_norms
        rows = np.arange(len(closeness))
        first = closeness.argmax(axis=1)
        best = closeness[rows, first]
        closeness[rows, first] = -np.inf
        second = closeness.argmax(axis=1)
        return first, second, 2 * (best - closeness[rows, second])

    found = map_threads(search, spans(len(queries), max(DISTANCES_AT_ONCE // len(points), 16)))
    first, second, margins = map(np.concatenate, zip(*found, strict=True))
    return first, second, margins


def k_means(points: Array, n_centres: int, rng: np.random.Generator) -> Array:
    """Return at most `n_centres` centres, by Lloyd's steps from random points, on a sample."""
    points = points[rng.permutation(len(points))[: ROWS_A_CENTRE * n_centres]]
    centres = points[:n_centres]
    for _ in range(LLOYD_STEPS):
        cells = np.unique(nearest(points, centres), return_inverse=True)[1]  # empty ones are dropped
        membership = sparse.csr_array((np.ones(len(points), points.dtype), (cells, np.arange(len(points)))))
        centres = (membership @ points) / membership.sum(axis=1)[:, None]
    return centres
