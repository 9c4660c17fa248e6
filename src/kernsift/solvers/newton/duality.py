"""Lower bounds on the objective, which certify a solution.

Multipliers theta are feasible if -theta is in the domain of the loss's conjugate and, because the intercept is free,
each output's sum to zero. Then no weights do better than -loss*(-theta) - penalty*(X' theta).
"""

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.objectives.loss import Loss, SmoothLoss
from kernsift.objectives.penalty import Penalty

ROUNDING = 1e-13  # the relative error of an objective
MAX_SHIFTS = 20
NEARLY_BALANCED = 1e-7  # of the gradient's absolute sum; then a linearised step is exact to rounding


def lower_bound(loss: Loss, penalty: Penalty, multipliers: Array, correlations: Array, groups: Array) -> float:
    """Return the dual objective at these feasible multipliers, or at the multiple of them that leaves no excess."""
    shrinkage = penalty.dual_norm(correlations, groups, at_least=1.0)
    bound = -loss.conjugate(-multipliers / shrinkage)
    if penalty.beta:
        bound = max(bound, -loss.conjugate(-multipliers) - penalty.conjugate(correlations, groups))
    return bound


def relative_gap(objective: float, bound: float) -> float:
    """Return (objective - bound) / objective, which is never negative."""
    return max(0.0, 1 - bound / objective) if objective else 0.0


def smooth_multipliers(loss: SmoothLoss, scores: Array) -> Array:
    """Return feasible multipliers: minus the gradient, after Newton's method has found the best intercept."""
    for _ in range(MAX_SHIFTS):
        gradient, hessian = loss.gradient(scores), loss.hessian(scores)
        totals = gradient.sum(axis=0)
        matrix = np.diag(hessian.diagonal.sum(axis=0))
        if hessian.shift_invariant:
            matrix -= np.einsum("ro,rp,r->op", hessian.diagonal, hessian.diagonal, 1 / hessian.diagonal.sum(axis=1))
        shift = np.linalg.lstsq(matrix, -totals, rcond=1e-13)[0]
        if loss.is_quadratic or np.abs(totals).sum() <= NEARLY_BALANCED * np.abs(gradient).sum():
            return -gradient - hessian.times(np.broadcast_to(shift, scores.shape))
        scores = scores + np.clip(shift, -1, 1)  # a longer step may leave the range where the model holds
    return np.zeros(scores.shape)  # always feasible, though it proves nothing


def hinge_bounds(loss: Loss) -> tuple[Array, Array]:
    """Return the least and the greatest multiplier of each row: 0 and its signed weight, in order."""
    signed_weights = np.where(loss.targets == 1, loss.weights, -loss.weights)[:, None]
    return np.minimum(signed_weights, 0), np.maximum(signed_weights, 0)


def hinge_multipliers(loss: Loss, multipliers: Array, slacks: Array) -> Array:
    """Return feasible multipliers near these. The rows that have a slack are put at their bounds."""
    lower, upper = hinge_bounds(loss)
    feasible = np.select([slacks < 0, slacks > 0], [lower, upper], np.clip(multipliers, lower, upper))
    surplus = feasible.sum()
    if not surplus:
        return feasible
    room = np.abs(feasible - (lower if surplus > 0 else upper))
    free_room = room * (slacks == 0)
    if free_room.sum() >= abs(surplus):
        room = free_room
    return feasible - room * (surplus / room.sum())


def empty_multipliers(loss: Loss, scores: Array) -> Array:
    """Return multipliers that prove these scores, the best constant, optimal among models with only an intercept."""
    if isinstance(loss, SmoothLoss):
        return smooth_multipliers(loss, scores)
    signs = loss.signs(scores)
    return hinge_multipliers(loss, signs * loss.row_weights(scores), slacks=signs - scores)
