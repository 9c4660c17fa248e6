"""A Newton step on the free variables of an SVM dual.

SMO crawls where the kernel matrix is ill-conditioned, as it is with a large C, a wide kernel or unscaled features.
With the bounded variables held, the dual is a quadratic under equalities, whose optimum one factorisation gives.
"""

import numpy as np
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dpotrf

from kernsift.compute.arrays import Array
from kernsift.compute.threads import raise_if_cancelled

RIDGES = (1.0, 1e2, 1e4)  # in units of the matrix's rounding error; each is tried until the factorisation succeeds


def newton_cost(free: int) -> float:
    """The time of a step on this many variables, in the units of an SMO step's visit to one variable.

    The terms are the factorisation with its solves, and Python's work at each bound that is met.
    """
    return free**3 / 20 + 20_000 * (free + 10)


def newton_step(kernel: Array, residuals: Array, coef: Array, lower: Array, upper: Array, groups: Array) -> Array:
    """Better values for variables that are all free; or the same values, if rounding or the kernel prevents that.

    The step goes towards the optimum until a variable meets its bound. That variable is then held by one more
    equality, and the step turns towards the new optimum. With K = L L', all of this is a projection in the
    coordinates L'c, so the one factorisation serves throughout.
    """
    factor = _cholesky(kernel)
    if factor is None:
        return coef
    count = len(coef)
    members = [groups == group for group in np.unique(groups)]
    ascent = dtrsv(factor, residuals - _group_means(residuals, members), lower=True)
    basis = np.empty((count, count))  # its rows are orthonormal, and span the equalities
    for rank, member in enumerate(members):
        _add_equality(factor, member.astype(np.float64), basis, rank, ascent)

    moved, moving = coef.copy(), np.ones(count, bool)
    for rank in range(len(members), count):
        raise_if_cancelled()
        direction = dtrsv(factor, ascent, lower=True, trans=True)
        direction -= _group_means(direction, [member & moving for member in members])  # undoes rounding errors
        direction[~moving] = 0
        bounds = np.where(direction > 0, upper, lower)
        lengths = np.divide(bounds - moved, direction, out=np.full(count, np.inf), where=direction != 0)
        first = lengths.argmin()
        if not lengths[first] < 1:
            moved += direction
            break
        moved += lengths[first] * direction
        moved[first], moving[first] = bounds[first], False
        ascent *= 1 - lengths[first]
        _add_equality(factor, np.eye(1, count, first)[0], basis, rank, ascent)

    moved = np.clip(moved, lower, upper)
    change = moved - coef
    gain = change @ (residuals - kernel @ change / 2)
    return moved if gain > 0 else coef


def _cholesky(kernel: Array) -> Array | None:
    """The lower factor of the kernel plus a slight ridge, or None if the kernel is indefinite."""
    diagonal = kernel.diagonal()
    rounding = np.finfo(kernel.dtype).eps * np.sqrt(len(kernel)) * np.maximum(diagonal, np.finfo(np.float32).tiny)
    for ridge in RIDGES:
        matrix = kernel.T.astype(np.float64, order="F")
        matrix[np.diag_indices_from(matrix)] += ridge * rounding
        factor, failed = dpotrf(matrix, lower=True, overwrite_a=True, clean=False)
        if not failed:
            return factor
    return None


def _add_equality(factor: Array, normal: Array, basis: Array, rank: int, ascent: Array) -> None:
    """Hold normal . c fixed: extend the basis by one row, and project the ascent away from it, both in place."""
    row = dtrsv(factor, normal, lower=True)
    for _ in range(2):  # Gram-Schmidt needs a second pass to stay orthogonal
        row -= (basis[:rank] @ row) @ basis[:rank]
    basis[rank] = row / np.linalg.norm(row)
    ascent -= (basis[rank] @ ascent) * basis[rank]


def _group_means(values: Array, members: list[Array]) -> Array:
    means = np.zeros(len(values))
    for member in members:
        means[member] = values[member].sum() / max(np.count_nonzero(member), 1)
    return means
