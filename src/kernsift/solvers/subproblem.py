"""One proximal subproblem, solved for the multipliers theta by semismooth Newton steps.

Columns: a(s) = shrink(pull + s) / stiffness, with s = X' theta; `columns` holds pull, threshold and stiffness.
Rows: r(theta) = base - inner theta - outer (theta - clip(theta, lower, upper)); `rows` holds those five.
The subproblem is solved where the scores X a(s) equal r(theta).
"""

from typing import NamedTuple

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.compute.jit import compiled
from kernsift.solvers.columns import WorkingSet, times
from kernsift.solvers.losses import Loss
from kernsift.solvers.newton_system import Jacobian, NewtonSystem
from kernsift.solvers.penalty import Penalty, group_norms

COLUMN_FREEDOM = 10.0  # how much weaker the pull is on weights than on multipliers
SLOPPINESS = 4.0  # the error allowed in a subproblem, relative to the length of its move
MOST_STEPS = 40


class Iterate(NamedTuple):
    weights: Array  # on the working set's scaled columns, intercept first
    multipliers: Array
    overshoot: Array  # the residuals of rows whose multiplier is at a bound, and 0 for the others


class Outcome(NamedTuple):
    iterate: Iterate
    scores: Array
    steps: int
    lean: float  # the multipliers' squared move over the weights', each measured by its own pull


def settle(
    start: Iterate, held: WorkingSet, loss: Loss, penalty: Penalty, sharpness: float, unit: float, system: NewtonSystem
) -> Outcome:
    """Solve the subproblem around `start`, roughly. The pull towards `start` falls as 1 / sharpness.

    `unit` is the expected size of the multipliers, relative to the row weights.
    """
    matrix, scales = held.rows, held.design.scales[held.ids]
    pull = unit * loss.weights.sum() / (sharpness * COLUMN_FREEDOM)
    columns = np.zeros((3, len(matrix)))
    columns[1, 1:] = penalty.mu / scales
    columns[2, 1:] = 2 * penalty.beta / scales**2
    # The ridge term counts towards the pull, so a column with enough of its own gets none.
    columns[0] = np.maximum(pull - columns[2], 0) * start.weights
    np.maximum(columns[2], pull, out=columns[2])
    names, groups = np.append(0, held.ids + 1), np.append(0, held.design.groups[held.ids] + 1)
    limits = np.zeros(groups.max() + 1 if penalty.nu else 0)
    if penalty.nu:
        limits[groups[1:]] = penalty.nu / scales

    inner, outer = loss.curvature or 1 / (sharpness * unit), sharpness / unit
    levels = 1 / inner, 1 / (inner + outer * loss.bounded)
    rows = np.empty((5, len(loss.weights)))
    rows[1], rows[2] = inner / loss.weights, outer / loss.weights
    rows[0] = loss.targets if loss.curvature else loss.targets + rows[1] * start.multipliers
    shift = start.overshoot / rows[2]
    rows[3], rows[4] = loss.lower - shift, loss.upper - shift

    multipliers, correlations = start.multipliers.copy(), times(matrix, start.multipliers)
    weights, kept = np.empty(len(matrix)), np.empty(len(limits))
    scores, gradient, overshoot = np.empty((3, len(multipliers)))
    for steps in range(MOST_STEPS + 1):
        _shrink(correlations, columns, groups, limits, weights, kept)
        _respond(multipliers, rows, gradient, overshoot)
        error, move, dual_move = _measure(matrix, weights, multipliers, *start[:2], pull, rows[1], scores, gradient)
        if steps == MOST_STEPS or (steps and error <= SLOPPINESS**2 * (move + dual_move)):
            break
        active = weights.nonzero()[0] if weights[0] else np.append(0, weights.nonzero()[0])
        jacobian = _jacobian(weights[active], columns[2, active], groups[active], kept)
        step = -system.solve(matrix, names, active, jacobian, overshoot == 0, levels, gradient)
        slope = np.einsum("j,j", step, gradient)
        if not slope < 0:
            break
        _descend(multipliers, correlations, step, times(matrix, step), columns, rows, groups, limits, slope)
    return Outcome(Iterate(weights, multipliers, overshoot), scores, steps, (dual_move + 1e-100) / (move + 1e-100))


def _jacobian(weights: Array, stiffness: Array, groups: Array, kept: Array) -> Jacobian:
    """Of the active weights with respect to their correlations."""
    if not len(kept):
        return Jacobian(1 / stiffness)
    kept[0] = 1.0
    units = weights / np.maximum(group_norms(weights, groups), 1e-300)[groups]
    return Jacobian(kept[groups] / stiffness, groups, units, (1 - kept[groups]) / stiffness)


@compiled(fastmath=True)
def _measure(
    matrix: Array,
    weights: Array,
    multipliers: Array,
    first_weights: Array,
    first_multipliers: Array,
    pull: float,
    inner: Array,
    scores: Array,
    gradient: Array,
) -> tuple[float, float, float]:
    """Fill `scores`, and turn the responses in `gradient` into it. Returns the squared error and moves."""
    error, move, dual_move = 0.0, 0.0, 0.0
    for j in range(len(scores)):
        scores[j] = 0.0
    for i in range(len(weights)):
        weight, column = weights[i], matrix[i]
        move += pull * (weight - first_weights[i]) ** 2
        if weight != 0:
            for j in range(len(scores)):
                scores[j] += weight * column[j]
    for j in range(len(scores)):
        gradient[j] = scores[j] - gradient[j]
        error += gradient[j] ** 2 / inner[j]
        dual_move += inner[j] * (multipliers[j] - first_multipliers[j]) ** 2
    return error, move, dual_move


@compiled(fastmath=True)
def _shrink(correlations: Array, columns: Array, groups: Array, limits: Array, weights: Array, kept: Array) -> None:
    """Fill `weights`, and `kept` with the share of each group's length that passes its limit."""
    pull, threshold, stiffness = columns[0], columns[1], columns[2]
    for i in range(len(weights)):
        value = pull[i] + correlations[i]
        weights[i] = value - min(max(value, -threshold[i]), threshold[i])
    if len(limits):
        for k in range(len(limits)):
            kept[k] = 0.0
        for i in range(len(weights)):
            kept[groups[i]] += weights[i] * weights[i]
        for k in range(len(limits)):
            kept[k] = max(0.0, 1 - limits[k] / max(np.sqrt(kept[k]), 1e-300))
        for i in range(len(weights)):
            weights[i] *= kept[groups[i]]
    for i in range(len(weights)):
        weights[i] /= stiffness[i]


@compiled(fastmath=True)
def _respond(multipliers: Array, rows: Array, responses: Array, overshoot: Array) -> None:
    base, inner, outer, lower, upper = rows[0], rows[1], rows[2], rows[3], rows[4]
    for j in range(len(multipliers)):
        overshoot[j] = outer[j] * (multipliers[j] - min(max(multipliers[j], lower[j]), upper[j]))
        responses[j] = base[j] - inner[j] * multipliers[j] - overshoot[j]


@compiled(fastmath=True)
def _descend(
    multipliers: Array,
    correlations: Array,
    step: Array,
    step_correlations: Array,
    columns: Array,
    rows: Array,
    groups: Array,
    limits: Array,
    slope: float,
) -> None:
    """Move to the subproblem's minimum along the step, in place.

    The derivative along the line rises from `slope` < 0, so false position (the Illinois rule) finds its zero.
    """
    moved, weights, kept = np.empty(len(correlations)), np.empty(len(correlations)), np.empty(len(limits))
    trial, responses, overshoot = np.empty(len(step)), np.empty(len(step)), np.empty(len(step))
    low, high, at_low, at_high, length, side = 0.0, 1.0, slope, 0.0, 1.0, 0
    for attempt in range(40):
        for i in range(len(moved)):
            moved[i] = correlations[i] + length * step_correlations[i]
        for j in range(len(trial)):
            trial[j] = multipliers[j] + length * step[j]
        _shrink(moved, columns, groups, limits, weights, kept)
        _respond(trial, rows, responses, overshoot)
        derivative = 0.0
        for i in range(len(moved)):
            derivative += weights[i] * step_correlations[i]
        for j in range(len(trial)):
            derivative -= responses[j] * step[j]
        if abs(derivative) <= -0.01 * slope or (derivative < 0 and attempt == 0) or attempt == 39:
            break
        if derivative < 0:
            low, at_low = length, derivative
            at_high, side = at_high / 2 if side < 0 else at_high, -1
        else:
            high, at_high = length, derivative
            at_low, side = at_low / 2 if side > 0 else at_low, 1
        length = low + (high - low) * max(at_low / (at_low - at_high), 0.05)
    for i in range(len(moved)):
        correlations[i] = moved[i]
    for j in range(len(trial)):
        multipliers[j] = trial[j]
