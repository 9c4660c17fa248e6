"""Limited-memory BFGS from estimated Hessians, for a smooth loss whose every evaluation is a pass over data.

Each output is a problem of its own, with its own Hessian and steps, but all share the evaluations.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from kernsift.compute.arrays import Array

MEMORY = 20
Factor = tuple[Array, bool]


class Minimum(NamedTuple):
    weights: Array
    objective: float
    gap: float  # the share of the objective that a Newton step is expected to remove


def factorise(hessian: Array, penalties: Array) -> Factor:
    """Cholesky of the lower triangle of a loss's Hessian, plus the penalty's, plus enough to survive rounding."""
    matrix = hessian.copy()
    matrix.flat[:: len(matrix) + 1] += 2 * penalties + 1e-15 * len(matrix) * hessian.diagonal() + 1e-100
    return cho_factor(matrix.T, overwrite_a=True, check_finite=False)


def minimise(
    evaluate: Callable[[Array], tuple[Array, Array]],
    weights: Array,
    factors: Sequence[Factor],
    penalties: Array,
    tol: float,
    most: int,
    reach: Callable[[Array, Array], Array] | None = None,
) -> Minimum:
    """Minimise loss(a) + sum_i penalties_i ||a_i||^2 over a of shape (terms, outputs), in `most` evaluations.

    `evaluate` returns each output's loss, and the gradient. `reach(weights, step)`, where a line search is
    cheap, gives the best length of each output's step.
    """

    def dot(left: Array, right: Array) -> Array:
        return (left * right).sum(axis=0)

    def penalised(point: Array) -> tuple[Array, Array]:
        losses, gradient = evaluate(point)
        return losses + dot(penalties[:, None], point**2), gradient + 2 * penalties[:, None] * point

    objectives, gradient = penalised(weights)
    history: list[tuple[Array, Array, Array]] = []
    lengths = np.ones(len(objectives))
    for used in range(1, most + 1):
        step, shares = -gradient, []
        for move, turn, inverse in reversed(history):
            shares.append(dot(move, step) * inverse)
            step = step - shares[-1] * turn
        step = np.column_stack(
            [cho_solve(f, column, check_finite=False) for f, column in zip(factors, step.T, strict=True)]
        )
        for (move, turn, inverse), share in zip(history, reversed(shares), strict=True):
            step = step + move * (share - dot(turn, step) * inverse)
        slopes = dot(gradient, step)
        gap = float(-slopes.sum() / 2 / max(objectives.sum(), 1e-300))
        if gap <= tol or used == most:
            break
        lengths = lengths if reach is None else reach(weights, step)
        move = lengths * step
        trials, trial_gradient = penalised(weights + move)
        # Even a step that fails has measured the curvature along it, so the next direction is better.
        turn = trial_gradient - gradient
        products = dot(move, turn)
        history = [*history[-MEMORY:], (move, turn, np.divide(1, products, out=0 * products, where=products > 1e-200))]
        better = trials <= objectives + 1e-4 * lengths * slopes
        weights, gradient = weights + move * better, np.where(better, trial_gradient, gradient)
        parabola = -slopes * lengths / np.maximum(2 * (trials - objectives - slopes * lengths), 1e-300)
        lengths = np.where(better, np.minimum(4 * lengths, 1.0), lengths * np.clip(parabola, 0.1, 0.5))
        objectives = np.where(better, trials, objectives)
    return Minimum(weights, float(objectives.sum()), gap)
