"""The compiled loop of Newton steps on one subproblem, which `subproblem.py` defines.

Its state is two tables: `columns`, with an entry for each held column, and `rows`, with one for each row.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from kernsift.compute.arrays import Array
from kernsift.compute.jit import compiled, intrinsic

PULL, THRESHOLD, STIFFNESS, FIRST_WEIGHTS, WEIGHTS, CORRELATIONS, STEP_CORRELATIONS = COLUMN_LINES = range(7)
BASE, INNER, OUTER, LOWER, UPPER, COSTS, FIRST, MULTIPLIERS, SCORES, GRADIENT, OVERSHOOT, STEP = ROW_LINES = range(12)
SETTLED, NEEDS_STEP, SINGULAR = range(3)

SLOPPINESS = 4.0  # the error allowed in a subproblem, relative to the length of its move
MOST_STEPS = 40
LANES = 16  # of a dot product's sums
SMALL = 110  # active columns; with more, the BLAS repays the way out to Python


@compiled(fastmath=True)
def advance(
    matrix: Array,
    gram: Array,
    columns: Array,
    rows: Array,
    groups: Array,
    limits: Array,
    kept: Array,
    pull: float,
    levels: tuple[float, float],
    steps: int,
    pending: bool,
) -> tuple[int, int, float]:
    """Take steps until the subproblem is settled, or one needs a large system: (why, the steps so far, lean).

    `pending` says that the caller has filled in the step. With an empty `gram`, every step is the caller's.
    """
    weights, multipliers, gradient, lean = columns[WEIGHTS], rows[MULTIPLIERS], rows[GRADIENT], 1.0
    active = np.empty(len(weights), np.intp)
    while True:
        slope = _dot(rows[STEP], gradient) if pending else 0.0
        if slope < 0:
            _descend(columns, rows, groups, limits, slope)
            steps += 1
        _shrink(columns[CORRELATIONS], columns, groups, limits, weights, kept)
        _respond(multipliers, rows, gradient, rows[OVERSHOOT])
        scores, count, error, move, dual_move = rows[SCORES], 0, 0.0, 1e-100, 1e-100
        for j in range(len(scores)):
            scores[j] = 0.0
        for i in range(len(weights)):
            move += pull * (weights[i] - columns[FIRST_WEIGHTS, i]) ** 2
            if weights[i] != 0 or i == 0:
                _add(scores, weights[i], matrix[i])
                active[count], count = i, count + 1
        for j in range(len(scores)):
            gradient[j] = scores[j] - gradient[j]
            error += gradient[j] ** 2 / rows[INNER, j]
            dual_move += rows[INNER, j] * (multipliers[j] - rows[FIRST, j]) ** 2
        lean = dual_move / move
        if steps == MOST_STEPS or (pending and (not slope < 0 or error <= SLOPPINESS**2 * (move + dual_move))):
            return SETTLED, steps, lean
        if count > SMALL or not len(gram):
            return NEEDS_STEP, steps, lean
        if not _small_step(matrix, gram, columns, rows, active[:count], levels):
            return SINGULAR, steps, lean
        pending = True


@intrinsic
def _strips_dot(context: Any, left: Any, right: Any, strips: Any) -> Any:
    """The dot product of the first strips of two contiguous vectors, with a sum for each lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        strip = ir.VectorType(ir.DoubleType(), LANES)
        data = [context.make_array(signature.args[k])(context, builder, arguments[k]).data for k in (0, 1)]
        starts = [builder.bitcast(start, strip.as_pointer()) for start in data]
        sums = cgutils.alloca_once_value(builder, ir.Constant(strip, None))
        with cgutils.for_range(builder, arguments[2]) as loop:
            factors = (builder.load(builder.gep(start, [loop.index]), align=8) for start in starts)
            builder.store(builder.fadd(builder.load(sums), builder.fmul(*factors)), sums)
        lanes = [builder.extract_element(builder.load(sums), ir.IntType(32)(k)) for k in range(LANES)]
        while half := len(lanes) // 2:
            lanes = [builder.fadd(a, b) for a, b in zip(lanes[:half], lanes[half:], strict=True)]
        return lanes[0]

    return types.float64(types.float64[::1], types.float64[::1], types.intp), generate


@compiled()
def _dot(left: Array, right: Array) -> float:
    """Vectorised by hand, since other loops call it and so its sums must have one order."""
    strips = len(left) // LANES
    total = _strips_dot(left, right, strips) if strips else 0.0
    for j in range(np.uint64(strips * LANES), np.uint64(len(left))):
        total += left[j] * right[j]
    return total


@compiled()
def _add(total: Array, factor: float, vector: Array) -> None:
    for j in range(len(total)):
        total[j] += factor * vector[j]


@compiled()
def _small_step(
    matrix: Array, gram: Array, columns: Array, rows: Array, active: Array, levels: tuple[float, float]
) -> bool:
    """Fill in the step of `newton_system.py`, for a diagonal J. False if rounding defeats Cholesky.

    `gram` remembers the held columns' weighted products over all rows, with NaN for those not yet needed.
    """
    size, costs, step = len(active), rows[COSTS], rows[STEP]
    # The system is one level times that, corrected on the rows of the other level, which are the fewer.
    bound = 0
    for j in range(len(costs)):
        bound += rows[OVERSHOOT, j] != 0
    mostly_free = 2 * bound < len(costs)
    usual, unusual = levels if mostly_free else (levels[1], levels[0])
    others, spread, count = np.empty(len(costs), np.intp), np.empty(len(costs)), 0
    for j in range(len(costs)):
        other = (rows[OVERSHOOT, j] != 0) == mostly_free
        others[count], count, spread[j] = j, count + other, costs[j] * (unusual if other else usual)
        step[j] = spread[j] * rows[GRADIENT, j]
    # A line of `table` is a column's values on those rows and then its line of the factor, padded to whole strips.
    # So one dot product with `mixed` gives both the correction and Cholesky's sum.
    table = np.zeros((size, (count + size) // LANES * LANES + LANES))
    factor, mixed, weighted, inner = table[:, count:], np.empty(table.shape[1]), np.empty(len(costs)), np.empty(size)
    for a in range(size):
        column, known, line, ready = matrix[active[a]], gram[active[a]], table[a], False
        for k in range(count):
            line[k] = column[others[k]]
            mixed[k] = line[k] * costs[others[k]] * (unusual - usual)
        for k in range(count, len(mixed)):
            mixed[k] = 0.0
        solved = _dot(column, step)
        for b in range(a + 1):
            if np.isnan(known[active[b]]):
                for j in range(0 if ready else len(costs)):
                    weighted[j] = costs[j] * column[j]
                known[active[b]] = gram[active[b], active[a]] = _dot(weighted, matrix[active[b]])
                ready = True
            entry = usual * known[active[b]] + _strips_dot(mixed, table[b], (count + b) // LANES + 1)
            if b < a:
                factor[a, b] = entry / factor[b, b]
                mixed[count + b] = -factor[a, b]
                solved -= factor[a, b] * inner[b]
            elif (entry := entry + columns[STIFFNESS, active[a]]) > 0:
                factor[a, a] = np.sqrt(entry)
            else:
                return False
        inner[a] = solved / factor[a, a]
    for j in range(len(step)):
        step[j] = -rows[GRADIENT, j]
    for a in range(size - 1, -1, -1):
        inner[a] /= factor[a, a]
        _add(inner[:a], -inner[a], table[a, count:])
        _add(step, inner[a], matrix[active[a]])
    for j in range(len(step)):
        step[j] *= spread[j]
    for i in range(len(matrix)):
        columns[STEP_CORRELATIONS, i] = _dot(matrix[i], step)
    return True


@compiled()
def _shrink(correlations: Array, columns: Array, groups: Array, limits: Array, weights: Array, kept: Array) -> None:
    """Fill `weights`, and `kept` with the share of each group's length that passes its limit."""
    pull, threshold, stiffness = columns[PULL], columns[THRESHOLD], columns[STIFFNESS]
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


@compiled()
def _respond(multipliers: Array, rows: Array, responses: Array, overshoot: Array) -> None:
    base, inner, outer, lower, upper = rows[BASE], rows[INNER], rows[OUTER], rows[LOWER], rows[UPPER]
    for j in range(len(multipliers)):
        overshoot[j] = outer[j] * (multipliers[j] - min(max(multipliers[j], lower[j]), upper[j]))
        responses[j] = base[j] - inner[j] * multipliers[j] - overshoot[j]


@compiled()
def _descend(columns: Array, rows: Array, groups: Array, limits: Array, slope: float) -> None:
    """Move to the subproblem's minimum along the step, in place.

    The derivative along the line rises from `slope` < 0, so false position (the Illinois rule) finds its zero.
    """
    multipliers, step = rows[MULTIPLIERS], rows[STEP]
    correlations, step_correlations = columns[CORRELATIONS], columns[STEP_CORRELATIONS]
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
        derivative = _dot(weights, step_correlations) - _dot(responses, step)
        if abs(derivative) <= -0.01 * slope or (derivative < 0 and attempt == 0) or attempt == 39:
            break
        if derivative < 0:
            low, at_low = length, derivative
            at_high, side = at_high / 2 if side < 0 else at_high, -1
        else:
            high, at_high = length, derivative
            at_low, side = at_low / 2 if side > 0 else at_low, 1
        length = low + (high - low) * max(at_low / (at_low - at_high), 0.05)
    _add(correlations, length, step_correlations)
    _add(multipliers, length, step)
