"""Newton's method for a smooth loss with a ridge term alone: minimise loss(X a + b) + beta ||a||^2.

With several outputs, each step is solved by conjugate gradients. One Cholesky factor, of the Hessian at the outputs'
mean curvature, preconditions them all, so the cost of a step grows only linearly with the classes.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrs

from kernsift.compute.arrays import Array
from kernsift.objectives.loss import SmoothLoss
from kernsift.objectives.penalty import Penalty
from kernsift.solvers.newton.duality import lower_bound, relative_gap, smooth_multipliers

MAX_STEPS = 100
MAX_HALVINGS = 30
MAX_CG_STEPS = 200
CG_TOL = 0.05  # the share of the squared residual that an inexact Newton step leaves to the next
ARMIJO = 0.1  # the share of the predicted decrease that a step must achieve
JITTER = 1e-13  # of the Hessian's largest diagonal entry; Cholesky's method then survives columns that rounding merges


class Factor(NamedTuple):
    """The Hessian by the weights of one output, if each row had this curvature, as its lower Cholesky factor."""

    curvature: Array
    lower: Array

    def solve(self, right: Array) -> Array:
        return dpotrs(self.lower.T, right)[0]


class Ridge:
    """The problem on some columns, with weights that are on their way to its optimum.

    Parameters
    ----------
    matrix : ndarray of shape (1 + columns, rows)
        A row of ones for the intercept, and then a row for each column of X.
    loss : SmoothLoss
        Rows of weight zero take no part.
    beta : float
    coef : ndarray of shape (1 + columns, outputs)

    Attributes
    ----------
    scores : ndarray of shape (rows, outputs)
    objective : float
    """

    def __init__(self, matrix: Array, loss: SmoothLoss, beta: float, coef: Array) -> None:
        self.matrix = matrix
        self.loss = loss
        self.beta = beta
        self.coef = coef
        self.scores = self._scores(coef)
        self.objective = loss.value(self.scores) + beta * float(np.square(coef[1:]).sum())

    def gradient(self, row_gradient: Array) -> Array:
        """Return the objective's derivative by the weights, from the loss's derivative by the scores."""
        return self.matrix @ row_gradient + self._ridge_times(self.coef)

    def factor(self) -> Factor:
        """Factor the Hessian at the mean curvature of the outputs. With one output it is the Hessian itself."""
        curvature = self.loss.curvature(self.scores).mean(axis=1)
        weighted = self.matrix * np.sqrt(curvature)
        hessian = weighted @ weighted.T
        diagonal = np.einsum("ii->i", hessian)  # a view
        diagonal[1:] += 2 * self.beta
        diagonal += JITTER * diagonal.max() + np.finfo(float).tiny
        return Factor(curvature, np.linalg.cholesky(hessian))

    def step(self, factor: Factor) -> "Ridge":
        """Take one Newton step, halved until it lowers the objective enough. If none does, stay."""
        gradient = self.gradient(self.loss.gradient(self.scores))
        direction = -self._solve_hessian(factor, gradient)
        slope = float(np.sum(gradient * direction))
        length = 1.0
        for _ in range(MAX_HALVINGS):
            moved = Ridge(self.matrix, self.loss, self.beta, self.coef + length * direction)
            if moved.objective <= self.objective + ARMIJO * length * slope:
                return moved
            length /= 2
        return self

    def gap(self) -> float:
        """Return the relative duality gap. Every row must have some weight."""
        multipliers = smooth_multipliers(self.loss, self.scores)
        correlations = self.matrix[1:] @ multipliers
        groups = np.zeros(len(correlations), np.intp)
        bound = lower_bound(self.loss, Penalty(0.0, self.beta), multipliers, correlations, groups)
        return relative_gap(self.objective, bound)

    def _scores(self, coef: Array) -> Array:
        """Each output's scores lie together in memory, which makes the sums across a row's outputs fast."""
        return (coef.T @ self.matrix).T

    def _ridge_times(self, coef: Array) -> Array:
        product = 2 * self.beta * coef
        product[0] = 0
        return product

    def _solve_hessian(self, factor: Factor, right: Array) -> Array:
        """Solve a system with the Hessian: exactly for one output, and otherwise roughly, by conjugate gradients."""
        direction = factor.solve(right)
        if self.loss.n_outputs == 1:
            return direction
        hessian = self.loss.hessian(self.scores)
        solution, residual = np.zeros(right.shape), right.copy()
        error = np.vdot(residual, direction)
        allowed_error = CG_TOL * error
        for _ in range(MAX_CG_STEPS):
            product = self.matrix @ hessian.times(self._scores(direction)) + self._ridge_times(direction)
            curvature = np.vdot(direction, product)
            if not curvature > 0:
                break
            solution += error / curvature * direction
            residual -= error / curvature * product
            preconditioned = factor.solve(residual)
            last_error, error = error, np.vdot(residual, preconditioned)
            if error <= allowed_error:
                break
            direction = preconditioned + error / last_error * direction
        return solution


def descend(ridge: Ridge, least_gain: float) -> tuple[Ridge, Factor]:
    """Take steps until one gains less than this share of the objective. Return its factor too."""
    for _ in range(MAX_STEPS):
        factor = ridge.factor()
        before, ridge = ridge, ridge.step(factor)
        if ridge.loss.is_quadratic or before.objective - ridge.objective <= least_gain * ridge.objective:
            break
    return ridge, factor


def solve_ridge(ridge: Ridge, tol: float) -> tuple[Ridge, float]:
    """Take steps until the duality gap is at most `tol`, or no step helps. Return the gap too."""
    for _ in range(MAX_STEPS):
        if ridge.gap() <= tol:
            break
        before, ridge = ridge, ridge.step(ridge.factor())
        if ridge is before:
            break
    return ridge, ridge.gap()
