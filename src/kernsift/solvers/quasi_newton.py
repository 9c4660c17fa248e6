"""Limited-memory BFGS from an estimated Hessian, for a smooth loss whose every evaluation is a pass over data."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from kernsift.compute.arrays import Array

MEMORY = 20  # pairs of steps and changes of the gradient
SUFFICIENT_DECREASE = 1e-4  # Armijo's constant
Factor = tuple[Array, bool]


class Ridge(NamedTuple):
    """The penalty sum_i penalties[i] * ||weights[i] - centre[i]||^2, on weights of shape (terms, outputs)."""

    penalties: Array
    centre: Array | float = 0.0

    def value(self, weights: Array) -> float:
        return float(self.penalties @ np.square(weights - self.centre).sum(axis=1))

    def gradient(self, weights: Array) -> Array:
        return 2 * self.penalties[:, None] * (weights - self.centre)


class Minimum(NamedTuple):
    """Where a minimisation ended. `gap` is the share of the objective that a Newton step is expected to remove."""

    weights: Array
    objective: float
    gap: float


def factorise(hessian: Array, penalties: Array) -> Factor:
    """Return the Cholesky factor of a loss's Hessian, given by its lower triangle, plus that of a `Ridge`."""
    matrix = hessian.copy()
    against_rounding = 1e-15 * len(matrix) * hessian.diagonal() + 1e-100
    matrix.flat[:: len(matrix) + 1] += 2 * penalties + against_rounding
    return cho_factor(matrix.T, overwrite_a=True, check_finite=False)


def minimise(
    evaluate: Callable[[Array], tuple[float, Array]],
    start: Array,
    factor: Factor,
    ridge: Ridge,
    tol: float,
    max_evaluations: int,
) -> Minimum:
    """Minimise a loss plus a ridge term.

    Parameters
    ----------
    evaluate : callable
        Returns the loss and its gradient at weights of shape (terms, outputs).
    start : ndarray of shape (terms, outputs)
    factor : tuple
        From `factorise`. One estimate of the Hessian serves all the outputs.
    ridge : Ridge
    tol : float
        The gap at which to stop.
    max_evaluations : int

    Returns
    -------
    Minimum
    """

    def penalised(point: Array) -> tuple[float, Array]:
        loss, slopes = evaluate(point)
        return loss + ridge.value(point), slopes + ridge.gradient(point)

    weights = start
    objective, gradient = penalised(weights)
    history: deque[tuple[Array, Array]] = deque(maxlen=MEMORY)
    length = 1.0
    for n_evaluations in range(1, max_evaluations + 1):
        direction = -_inverse_hessian_times(gradient, factor, history)
        slope = float(np.vdot(gradient, direction))
        gap = -slope / 2 / max(objective, 1e-300)
        if gap <= tol or n_evaluations == max_evaluations:
            break
        step = length * direction
        new_objective, new_gradient = penalised(weights + step)
        change = new_gradient - gradient
        if np.vdot(step, change) > 0:  # even a step that fails has measured the curvature along it
            history.append((step, change))
        if new_objective <= objective + SUFFICIENT_DECREASE * length * slope:
            weights, objective, gradient = weights + step, new_objective, new_gradient
            length = min(4 * length, 1.0)
        else:
            parabola_minimum = -slope * length / (2 * (new_objective - objective - slope * length))
            length *= float(np.clip(parabola_minimum, 0.1, 0.5))
    return Minimum(weights, objective, gap)


def _inverse_hessian_times(gradient: Array, factor: Factor, history: deque[tuple[Array, Array]]) -> Array:
    """The two-loop recursion (Nocedal and Wright, algorithm 7.4)."""
    vector = gradient.copy()
    shares = []
    for step, change in reversed(history):
        shares.append(np.vdot(step, vector) / np.vdot(step, change))
        vector -= shares[-1] * change
    vector = cho_solve(factor, vector, check_finite=False)
    for (step, change), share in zip(history, reversed(shares), strict=True):
        vector += step * (share - np.vdot(change, vector) / np.vdot(step, change))
    return vector
