"""The linear system of a semismooth Newton step: (X J X' + inverse of H) step = residual.

X is the working set. J is the Jacobian of the weights by their correlations, which is zero for inactive weights, and
H is the Hessian of the loss by the scores. The system is factored at the size of the rows or, by Woodbury's identity,
at the size of the active set, whichever is cheaper.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from kernsift.compute.arrays import Array
from kernsift.compute.backend import Backend
from kernsift.objectives.loss import Hessian
from kernsift.solvers.newton.design import WorkingSet, multiply
from kernsift.solvers.newton.grams import ColumnGrams, RowGram, row_gram

Inverse: TypeAlias = Callable[[Array], Array]  # solves a factored system for one right-hand side

BY_ROWS_ABOVE = 1.2  # active weights for each row; the row-sized matrix is the dearer one to update


class Jacobian(NamedTuple):
    """J = diag(diagonal) + the sum of d d' over the `directions` d, of which each active group has one."""

    diagonal: Array
    directions: list[Array]


class Curvature(NamedTuple):
    """H, with its diagonal written as factors @ row_weights. The row weights change little from step to step."""

    hessian: Hessian
    factors: Array
    row_weights: Array


class NewtonSystem:
    """Solves one system after another, and keeps the Gram matrices that they share."""

    def __init__(self, working_set: WorkingSet, backend: Backend) -> None:
        self.working_set = working_set
        self.backend = backend
        self._column_grams = ColumnGrams(backend)
        self._row_gram = RowGram(backend)

    def solve(self, jacobian: Jacobian, curvature: Curvature, residual: Array) -> Array:
        """Return the step, of shape (rows, outputs). Raise LinAlgError if rounding defeats the factorisation."""
        inverse = self._factor(jacobian.diagonal, curvature)
        step = inverse(residual)
        if not jacobian.directions:
            return step
        # The groups add a term of low rank, so Woodbury's identity corrects the step.
        vectors = np.array([self.working_set.scores(direction) for direction in jacobian.directions])
        solved = np.array([inverse(vector) for vector in vectors])
        capacitance = np.eye(len(vectors)) + np.einsum("gro,hro->gh", vectors, solved)
        shares = np.linalg.solve(capacitance, np.einsum("gro,ro->g", vectors, step))
        return step - np.einsum("g,gro->ro", shares, solved)

    def _factor(self, diagonal: Array, curvature: Curvature) -> Inverse:
        n_rows, n_outputs = curvature.hessian.diagonal.shape
        by_rows = np.count_nonzero(diagonal) > BY_ROWS_ABOVE * n_rows * np.sqrt(n_outputs)
        if curvature.hessian.shift_invariant:
            factor = self._coupled_by_rows if by_rows else self._coupled_by_columns
            return factor(diagonal, curvature.hessian)
        if by_rows:
            return self._by_rows(diagonal[:, 0], curvature.hessian.diagonal[:, 0])
        return self._by_columns(diagonal[:, 0], curvature)

    def _by_rows(self, diagonal: Array, curvatures: Array) -> Inverse:
        return _cholesky(self._row_gram.update(self.working_set, diagonal), 1 / curvatures)

    def _by_columns(self, diagonal: Array, curvature: Curvature) -> Inverse:
        grams, hessian = self._column_grams, curvature.hessian
        active = grams.update(self.working_set, np.flatnonzero(diagonal), curvature.row_weights)
        inner = _cholesky(grams.combination(curvature.factors), 1 / diagonal[active])

        def inverse(residual: Array) -> Array:
            coef = inner(multiply(grams.columns, hessian.times(residual)))
            return hessian.times(residual - multiply(grams.columns.T, coef))

        return inverse

    def _coupled_by_columns(self, diagonal: Array, hessian: Hessian) -> Inverse:
        """As `_by_columns`, for the softmax: an unknown is a pair of a column and an output."""
        outputs, positions = np.nonzero(diagonal.T)
        columns = self.working_set.matrix[positions]
        weighted = columns * hessian.diagonal.T[outputs]
        matrix = -self.backend.gram(weighted, 1 / hessian.diagonal.sum(axis=1))
        for output in range(diagonal.shape[1]):
            block = slice(*np.searchsorted(outputs, [output, output + 1]))
            matrix[block, block] += self.backend.gram(columns[block], hessian.diagonal[:, output])
        inner = _cholesky(matrix, 1 / diagonal[positions, outputs])

        def inverse(residual: Array) -> Array:
            correlations = self.working_set.correlations(hessian.times(residual))
            coef = np.zeros(diagonal.shape)
            coef[positions, outputs] = inner(correlations[positions, outputs])
            return _summing_to_zero(hessian.times(residual - self.working_set.scores(coef)), hessian)

        return inverse

    def _coupled_by_rows(self, diagonal: Array, hessian: Hessian) -> Inverse:
        """As `_by_rows`, for the softmax: the outputs' systems are tied by the rule that each row's step sums to 0."""
        identity = np.eye(len(hessian.diagonal))
        blocks = np.empty((diagonal.shape[1], *identity.shape))
        for output, block in enumerate(blocks):
            gram = row_gram(self.working_set.matrix, diagonal[:, output], self.backend)
            block[:] = _cholesky(gram, 1 / hessian.diagonal[:, output])(identity)
        schur_complement = _cholesky(blocks.sum(axis=0), 0.0)

        def inverse(residual: Array) -> Array:
            untied = np.einsum("ors,so->ro", blocks, residual)
            shifts = schur_complement(untied.sum(axis=1))
            return _summing_to_zero(untied - np.einsum("ors,s->ro", blocks, shifts), hessian)

        return inverse


def _summing_to_zero(step: Array, hessian: Hessian) -> Array:
    """Take the rounding error out of each row's sum. A weak proximal term would magnify it into the weights."""
    shares = hessian.diagonal / hessian.diagonal.sum(axis=1, keepdims=True)
    return step - shares * step.sum(axis=1, keepdims=True)


def _cholesky(lower: Array, added_diagonal: Array | float) -> Inverse:
    """Factor a symmetric matrix, given by its lower triangle, plus a diagonal. The matrix is overwritten."""
    lower[np.diag_indices(len(lower))] += added_diagonal
    factor, failed = dpotrf(lower.T, clean=False, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("the Newton system is not positive definite in double precision")
    return lambda right: dpotrs(factor, right)[0]
