"""Adding and removing terms by what they do to a quadratic model of the objective.

`hessian` is the loss's, as a lower triangle; `gradient` and `weights` are (terms, outputs).
"""

import numpy as np
from scipy.linalg import cho_solve, solve_triangular

from kernsift.compute.arrays import Array
from kernsift.solvers.quasi_newton import factorise


def best_additions(hessian: Array, penalties: Array, gradient: Array, held: int, count: int) -> Array:
    """Up to `count` of the terms past the first `held`, each the most useful once all before it are refitted.

    A term's gain is its squared optimality condition over the part of its curvature that the others lack.
    """
    upper, _ = factorise(hessian[:held, :held], penalties[:held])
    overlap = solve_triangular(upper, hessian[held:, :held].T, trans="T", check_finite=False)
    block = np.tril(hessian[held:, held:])
    fresh = block + np.tril(block, -1).T - overlap.T @ overlap + np.diag(2 * penalties[held:])
    slopes = gradient[held:] - overlap.T @ solve_triangular(upper, gradient[:held], trans="T", check_finite=False)
    curvature, floor = fresh.diagonal().copy(), 1e-12 * block.diagonal() + 2.0001 * penalties[held:]
    chosen: list[int] = []
    basis = np.zeros((count, len(fresh)))
    for k in range(count):
        gains = np.where(curvature > floor, np.square(slopes).sum(axis=1), 0) / np.maximum(curvature, 1e-300)
        best = int(gains.argmax())
        if not gains[best] > 0:
            break
        chosen.append(best)
        basis[k] = (fresh[best] - basis[:k, best] @ basis[:k]) / np.sqrt(curvature[best])
        slopes -= np.outer(basis[k], slopes[best] / np.sqrt(curvature[best]))
        curvature -= basis[k] ** 2
        curvature[best] = 0
    return np.array(chosen, int)


def inverse_of(hessian: Array, penalties: Array) -> Array:
    return cho_solve(factorise(hessian, penalties), np.eye(len(hessian)), check_finite=False)


def cheapest_removals(inverse: Array, weights: Array, count: int, protected: Array) -> Array:
    """`count` terms, each the cheapest to lose once the others make up for it: optimal brain surgeon."""
    weights, diagonal, gone = weights.copy(), inverse.diagonal().copy(), np.zeros(len(weights), bool)
    basis = np.zeros((count, len(weights)))
    for k in range(count):
        diagonal = np.maximum(diagonal, 1e-300)
        worst = np.where(gone | protected, np.inf, np.square(weights).sum(axis=1) / diagonal).argmin()
        basis[k] = (inverse[worst] - basis[:k, worst] @ basis[:k]) / np.sqrt(diagonal[worst]) * ~gone
        weights -= np.outer(basis[k], weights[worst] / np.sqrt(diagonal[worst]))
        diagonal -= basis[k] ** 2
        diagonal[worst], gone[worst] = 1.0, True
    return gone


def without(inverse: Array, weights: Array, gone: Array) -> Array:
    """The best weights with the terms in the mask `gone` at zero."""
    moved = weights - inverse[:, gone] @ np.linalg.solve(inverse[np.ix_(gone, gone)], weights[gone])
    moved[gone] = 0
    return moved
