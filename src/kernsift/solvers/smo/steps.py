"""Sequential minimal optimisation (SMO) on a kernel matrix in memory.

`residuals` is the dual's gradient, linear - K coef. A step moves weight to the variable with the largest residual
that can rise, from the variable of the same group with which the dual gains most (Fan, Chen and Lin 2005).

Both loops over the variables are free of branches, so that they vectorise. A bound is a mask of zero or infinity that
is subtracted, and an arg-max is the maximum of integer keys that hold a float's leading bits and then an index.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from kernsift.compute.arrays import Array
from kernsift.compute.jit import compiled

MAX_BLOCK = 1 << 14  # variables; an index then takes 14 bits of a float32 key, and leaves nine of the mantissa
MIN_CURVATURE = 1e-12  # relative to the diagonal; LIBSVM's TAU, for duplicate rows and indefinite kernels
EXACT_STEPS = 100  # that come first for each block, so that an easy one ends exactly at its optimum
TINY_BLOCK = 20  # variables; all its steps are exact, since they cost too little to be worth saving
OVER_RELAXATION = 1.4  # a long run of steps zigzags; going past each optimum saves a sixth of them on real tables
OVERSHOOT = 0.9  # steps aim below the tolerance, since they see rounded residuals


def _key(value: Any, index: int, index_mask: int) -> Any:
    """An integer as wide as `value` that sorts as `value` does, with `index` in the bits of `index_mask`."""
    raise NotImplementedError("only compiled code calls this")


@overload(_key, inline="always")
def _key_by_type(value: Any, index: Any, index_mask: Any) -> Any:
    real: Any = np.float32 if value == types.float32 else np.float64
    whole: Any = np.int32 if value == types.float32 else np.int64
    sign_bit, magnitude = np.iinfo(whole).bits - 1, np.iinfo(whole).max

    def implementation(value: Any, index: Any, index_mask: Any) -> Any:
        bits = real(value).view(whole)
        ordered = whole(bits ^ whole(whole(bits >> sign_bit) & magnitude))  # negative floats sort backwards
        return whole(whole(ordered & whole(~index_mask)) | whole(index))

    return implementation


@compiled()
def optimality(residuals: Array, coef: Array, lower: Array, upper: Array, groups: Array) -> tuple[Array, float]:
    """Each group's level, and the violation of the optimality conditions, both as LIBSVM takes them.

    At the optimum, the residuals of a group's free variables all equal its level. The violation is the most by which
    the residual of a variable that can rise exceeds that of one that can fall. It is NaN after an overflow.
    """
    top, bottom = np.full(2, -np.inf), np.full(2, np.inf)
    total, free = np.zeros(2), np.zeros(2)
    levels = np.zeros(2)
    for t in range(len(coef)):
        group, residual = groups[t], residuals[t]
        if not np.isfinite(residual):
            return levels, np.nan
        if coef[t] < upper[t]:
            top[group] = max(top[group], residual)
        if coef[t] > lower[t]:
            bottom[group] = min(bottom[group], residual)
        if lower[t] < coef[t] < upper[t]:
            total[group] += residual
            free[group] += 1
    for group in range(2):
        if free[group]:
            levels[group] = total[group] / free[group]
        elif np.isfinite(top[group]) and np.isfinite(bottom[group]):
            levels[group] = (top[group] + bottom[group]) / 2
        elif np.isfinite(top[group]):
            levels[group] = top[group]
        elif np.isfinite(bottom[group]):
            levels[group] = bottom[group]
    return levels, max(top[0] - bottom[0], top[1] - bottom[1], 0.0)


@compiled()
def _steps(
    kernel: Array, residuals: Array, coef: Array, lower: Array, upper: Array, groups: Array, tol: float, max_steps: int
) -> int:
    """Improve `coef` in place, and return the steps taken. `residuals` has the kernel's type and is overwritten."""
    real = kernel.dtype.type
    zero, count = real(0), len(coef)
    index_mask = 1
    while index_mask < count:
        index_mask = 2 * index_mask + 1

    n_groups = 1
    diagonal = np.empty(count, real)
    cannot_rise, cannot_fall = np.empty((2, count), real), np.empty((2, count), real)
    for t in range(count):
        n_groups = max(n_groups, groups[t] + 1)
        diagonal[t] = kernel[t, t]
        for group in range(2):
            cannot_rise[group, t] = 0.0 if groups[t] == group and coef[t] < upper[t] else np.inf
            cannot_fall[group, t] = 0.0 if groups[t] == group and coef[t] > lower[t] else np.inf

    levels = np.zeros(2, real)  # subtracted before ranking, so that a key's leading bits tell residuals apart
    i, j, moved = 0, 0, zero
    steps, group, groups_at_rest = 0, 0, 0
    while steps < max_steps and groups_at_rest < n_groups:
        group = (group + 1) % n_groups
        no_rise, no_fall, level = cannot_rise[group], cannot_fall[group], levels[group]

        # Apply the last step, and find the variable that should rise.
        row_i, row_j = kernel[i], kernel[j]
        best = _key(real(-np.inf), 0, index_mask)
        for t in range(count):
            residuals[t] -= moved * (row_i[t] - row_j[t])
            best = max(best, _key(residuals[t] - level - no_rise[t], t, index_mask))
        i, moved = int(best & index_mask), zero

        # Find the variable that should fall, and the group's violation.
        row_i, top, own = kernel[i], residuals[i] - no_rise[i], diagonal[i]
        flat = real(MIN_CURVATURE * abs(own) + 1e-30)
        best, widest = _key(zero, 0, index_mask), _key(zero, 0, 0)
        for t in range(count):
            difference = top - residuals[t] - no_fall[t]
            difference = difference if difference > zero else zero
            curvature = own + diagonal[t] - row_i[t] - row_i[t]
            curvature = curvature if curvature > flat else flat
            best = max(best, _key(difference * difference / curvature, t, index_mask))
            widest = max(widest, _key(difference, 0, 0))
        j = int(best & index_mask)
        difference = top - residuals[j] - no_fall[j]
        if widest < _key(real(tol), 0, 0) or not difference > zero:
            groups_at_rest += 1
            continue

        room_to_rise, room_to_fall = upper[i] - coef[i], coef[j] - lower[j]
        curvature = max(own + diagonal[j] - row_i[j] - row_i[j], flat)
        relaxation = 1.0 if steps < EXACT_STEPS or len(coef) <= TINY_BLOCK else OVER_RELAXATION
        amount = min(relaxation * np.float64(difference) / curvature, room_to_rise, room_to_fall)
        coef[i] = upper[i] if amount == room_to_rise else coef[i] + amount
        coef[j] = lower[j] if amount == room_to_fall else coef[j] - amount
        for t in (i, j):
            no_rise[t] = 0.0 if coef[t] < upper[t] else np.inf
            no_fall[t] = 0.0 if coef[t] > lower[t] else np.inf
        moved, levels[group] = real(amount), (top + residuals[j]) / 2
        steps, groups_at_rest = steps + 1, 0
    return steps


@compiled()
def update_residuals(kernel: Array, change: Array, residuals: Array) -> None:
    """residuals -= kernel @ change, summed in float64 over the variables that changed."""
    for i in range(len(change)):
        amount, row = change[i], kernel[i]
        if amount != 0:
            for t in range(len(residuals)):
                residuals[t] -= amount * row[t]


@compiled()
def smo(
    kernel: Array, residuals: Array, coef: Array, lower: Array, upper: Array, groups: Array, tol: float, max_steps: int
) -> int:
    """Improve `coef` and `residuals` in place, towards a violation below `tol`. Return the steps taken.

    The steps keep the residuals in the kernel's precision, so these are renewed in float64 and checked again.
    """
    count, steps = len(coef), 0
    centred, change = np.empty(count, kernel.dtype), np.empty(count)
    while steps < max_steps:
        levels, violation = optimality(residuals, coef, lower, upper, groups)
        if not violation >= tol:
            break
        for t in range(count):
            centred[t] = residuals[t] - levels[groups[t]]
            change[t] = -coef[t]
        taken = _steps(kernel, centred, coef, lower, upper, groups, OVERSHOOT * tol, max_steps - steps)
        if taken == 0:  # rounding hides what is left
            break
        steps += taken
        for t in range(count):
            change[t] += coef[t]
        update_residuals(kernel, change, residuals)
    return steps


@compiled()
def smo_pairs(
    kernel: Array, edges: Array, pairs: Array, costs: Array, tol: float, max_steps: int, coef: Array, results: Array
) -> None:
    """Solve C-SVC for many pairs of classes, on one kernel matrix whose rows are sorted by class.

    Class k has the rows from `edges[k]` to `edges[k + 1]`, and the first class of a pair is the positive one.
    `coef` holds each pair's variables in turn: a feasible start, which is replaced by the solution.
    `results` gets a row for each pair, with its intercept, its violation and the steps taken.
    """
    offset = 0
    for number in range(len(pairs)):
        first, second = edges[pairs[number, 0]], edges[pairs[number, 1]]
        positives, negatives = edges[pairs[number, 0] + 1] - first, edges[pairs[number, 1] + 1] - second
        count = positives + negatives
        block, groups = np.empty((count, count), kernel.dtype), np.zeros(count, np.int8)
        residuals, lower, upper = np.empty(count), np.zeros(count), np.zeros(count)
        for t in range(count):
            if t < positives:
                row = first + t
                residuals[t], upper[t] = 1.0, costs[row]
            else:
                row = second + t - positives
                residuals[t], lower[t] = -1.0, -costs[row]
            _copy(kernel[row, first : first + positives], block[t, :positives])
            _copy(kernel[row, second : second + negatives], block[t, positives:])
        own = coef[offset : offset + count]
        update_residuals(block, own, residuals)
        steps = smo(block, residuals, own, lower, upper, groups, tol, max_steps)
        levels, violation = optimality(residuals, own, lower, upper, groups)
        results[number, 0], results[number, 1], results[number, 2] = levels[0], violation, steps
        offset += count


@compiled()
def _copy(source: Array, target: Array) -> None:
    """Numba's own slice assignment is several times slower, both to compile and to run."""
    for t in range(len(source)):
        target[t] = source[t]
