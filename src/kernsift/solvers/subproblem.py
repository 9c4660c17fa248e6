"""One proximal subproblem, solved for the multipliers theta by semismooth Newton steps.

Columns: a(s) = shrink(pull + s) / stiffness, with s = X' theta and a soft threshold.
Rows: r(theta) = base - inner theta - outer (theta - clip(theta, lower, upper)).
The subproblem is solved where the scores X a(s) equal r(theta).
"""

from typing import NamedTuple

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.solvers import newton_steps as loop
from kernsift.solvers.columns import WorkingSet, times
from kernsift.solvers.losses import Loss
from kernsift.solvers.newton_system import Jacobian, NewtonSystem
from kernsift.solvers.penalty import Penalty, group_norms

COLUMN_FREEDOM = 10.0  # how much weaker the pull is on weights than on multipliers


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
    matrix, scales, names, groups = held.rows, held.scales, held.names, held.groups
    pull = unit * loss.weights.sum() / (sharpness * COLUMN_FREEDOM)
    columns = np.zeros((len(loop.COLUMN_LINES), len(matrix)))
    columns[loop.THRESHOLD, 1:] = penalty.mu / scales
    columns[loop.STIFFNESS, 1:] = 2 * penalty.beta / scales**2
    # The ridge term counts towards the pull, so a column with enough of its own gets none.
    columns[loop.PULL] = np.maximum(pull - columns[loop.STIFFNESS], 0) * start.weights
    np.maximum(columns[loop.STIFFNESS], pull, out=columns[loop.STIFFNESS])
    columns[loop.FIRST_WEIGHTS], columns[loop.CORRELATIONS] = start.weights, times(matrix, start.multipliers)
    limits, kept = np.zeros((2, groups.max() + 1 if penalty.nu else 0))
    if penalty.nu:
        limits[groups[1:]] = penalty.nu / scales

    inner, outer = loss.curvature or 1 / (sharpness * unit), sharpness / unit
    levels = 1 / inner, 1 / (inner + outer * loss.bounded)
    rows = np.empty((len(loop.ROW_LINES), len(loss.weights)))
    rows[loop.COSTS], rows[loop.INNER], rows[loop.OUTER] = loss.weights, inner / loss.weights, outer / loss.weights
    rows[loop.BASE] = loss.targets if loss.curvature else loss.targets + rows[loop.INNER] * start.multipliers
    shift = start.overshoot / rows[loop.OUTER]
    rows[loop.LOWER], rows[loop.UPPER] = loss.lower - shift, loss.upper - shift
    rows[loop.FIRST] = rows[loop.MULTIPLIERS] = start.multipliers

    problem = matrix, system.products(names, not penalty.nu), columns, rows, groups, limits, kept, pull, levels
    weights, overshoot = columns[loop.WEIGHTS], rows[loop.OVERSHOOT]
    state, steps, lean = loop.advance(*problem, 0, False)
    while state == loop.NEEDS_STEP:
        active = weights.nonzero()[0] if weights[0] else np.append(0, weights.nonzero()[0])
        jacobian = _jacobian(weights[active], columns[loop.STIFFNESS, active], groups[active], kept)
        rows[loop.STEP] = -system.solve(matrix, names, active, jacobian, overshoot == 0, levels, rows[loop.GRADIENT])
        columns[loop.STEP_CORRELATIONS] = times(matrix, rows[loop.STEP])
        state, steps, lean = loop.advance(*problem, steps, True)
    if state == loop.SINGULAR:
        raise np.linalg.LinAlgError
    return Outcome(Iterate(weights, rows[loop.MULTIPLIERS], overshoot), rows[loop.SCORES], steps, lean)


def _jacobian(weights: Array, stiffness: Array, groups: Array, kept: Array) -> Jacobian:
    """Of the active weights with respect to their correlations."""
    if not len(kept):
        return Jacobian(1 / stiffness)
    kept[0] = 1.0
    units = weights / np.maximum(group_norms(weights, groups), 1e-300)[groups]
    return Jacobian(kept[groups] / stiffness, groups, units, (1 - kept[groups]) / stiffness)
