"""The best non-negative combination of several scores of the same held-out rows."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from kernsift.compute.arrays import Array
from kernsift.objectives.loss import SmoothLoss

PRIOR = 1 / 200  # as a share of one row's weight; it keeps the factors finite where the rows are separable
N_PARTS = 3


class Blend(NamedTuple):
    """A factor for each candidate, and scores of which none was made with factors that had seen its row."""

    factors: Array
    scores: Array


def blend(loss: SmoothLoss, constant: Array, candidates: Array, units: Array) -> Blend:
    """Fit ``constant + sum_k factors[k] * candidates[k]``, starting from the first candidate alone.

    Parameters
    ----------
    loss : SmoothLoss
        Of the held-out rows.
    constant : ndarray of shape (n_outputs,)
    candidates : ndarray of shape (n_candidates, n_rows, n_outputs)
    units : ndarray of shape (n_rows,)
        Rows of one unit give each other away, and so stay in one part.

    Returns
    -------
    Blend
    """
    sizes = np.sqrt(np.square(candidates).mean(axis=(1, 2)))
    unit = float(sizes.max()) if loss.is_quadratic else 1.0
    sizes = np.where(sizes > 0, sizes / (unit or 1.0), 1.0)
    scaled = candidates / sizes[:, None, None]
    mean_weight = loss.weights.mean() * (unit or 1.0) ** 2

    def best(rows: Array | slice) -> Array:
        own_loss, own = loss[rows], scaled[:, rows]

        def objective(factors: Array) -> tuple[float, Array]:
            scores = constant + np.tensordot(factors, own, 1)
            gradient = np.tensordot(own, own_loss.gradient(scores), 2)
            return own_loss.value(
                scores
            ) / mean_weight + PRIOR * factors @ factors, gradient / mean_weight + 2 * PRIOR * factors

        start = np.zeros(len(sizes))
        start[0] = sizes[0]
        return minimize(objective, start, jac=True, bounds=[(0, None)] * len(start), options={"ftol": 1e-5}).x

    parts = np.unique(units, return_inverse=True)[1] % N_PARTS
    scores = np.empty(candidates.shape[1:])
    for part in np.unique(parts):
        scores[parts == part] = constant + np.tensordot(best(parts != part), scaled[:, parts == part], 1)
    return Blend(best(slice(None)) / sizes, scores)
