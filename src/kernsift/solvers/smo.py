"""Sequential minimal optimisation on a kernel matrix in memory.

The variables are signed: `coef` is y * alpha, between `lower` and `upper`, and `residuals` is y - K coef.
A step moves weight to the row with the largest residual that can rise, from the row that gains most.

Both loops over the rows are free of branches, so that they vectorise: bounds are additive masks, and an
arg-max is the maximum of integer keys that hold a float's leading bits and then the row number.
"""

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.compute.jit import compiled

MOST_RENEWALS = 20
MOST_ROWS = 1 << 14  # the row number takes this much of a key, which leaves nine bits of the value


@compiled(inline=True)
def _key(value: float, row: int, leading: int) -> np.int32:
    bits = np.float32(value).view(np.int32)
    ordered = np.int32(bits ^ np.int32(np.int32(bits >> 31) & 0x7FFFFFFF))
    return np.int32(np.int32(ordered & leading) | np.int32(row))


@compiled()
def _steps(
    kernel: Array, residuals: Array, coef: Array, lower: Array, upper: Array, tol: float, most_steps: int
) -> int:
    """Improve `coef` in place until no pair's residuals differ by `tol`. Returns the steps taken.

    `residuals` has the kernel's type, is overwritten, and should be centred near the intercept.
    """
    real = kernel.dtype.type
    count = len(coef)
    trailing = 1
    while trailing < count:
        trailing *= 2
    leading = np.int32(-trailing)
    diagonal, cannot_rise, cannot_fall = np.empty(count, real), np.empty(count, real), np.empty(count, real)
    for t in range(count):
        diagonal[t] = kernel[t, t]
        cannot_rise[t] = 0.0 if coef[t] < upper[t] else np.inf
        cannot_fall[t] = 0.0 if coef[t] > lower[t] else np.inf
    zero, flat = real(0), real(1e-12)
    i, j, moved, level = 0, 0, zero, zero
    for step in range(most_steps):
        rising, falling = kernel[i], kernel[j]
        best = np.int32(-(2**31))
        for t in range(count):
            # Keeping the residuals centred on the last pair's keeps their leading bits informative.
            residuals[t] -= moved * (rising[t] - falling[t]) + level
            best = max(best, _key(residuals[t] - cannot_rise[t], t, leading))
        i = int(best & (trailing - 1))
        rising, top, own = kernel[i], residuals[i] - cannot_rise[i], diagonal[i]
        best, widest = np.int32(0), np.int32(0)
        for t in range(count):
            difference = top - residuals[t] - cannot_fall[t]
            difference = difference if difference > zero else zero
            curvature = own + diagonal[t] - rising[t] - rising[t]
            gain = np.float32(difference * difference / (curvature if curvature > flat else flat))
            best = max(best, np.int32(np.int32(gain.view(np.int32) & leading) | np.int32(t)))
            widest = max(widest, np.float32(difference).view(np.int32))
        j = int(best & (trailing - 1))
        if np.int32(widest).view(np.float32) < tol or not top - residuals[j] - cannot_fall[j] > zero:
            return step
        room_to_rise, room_to_fall = upper[i] - coef[i], coef[j] - lower[j]
        curvature = max(own + diagonal[j] - rising[j] - rising[j], flat)
        amount = min(np.float64(top - residuals[j]) / curvature, room_to_rise, room_to_fall)
        coef[i] = upper[i] if amount == room_to_rise else coef[i] + amount
        coef[j] = lower[j] if amount == room_to_fall else coef[j] - amount
        for t in (i, j):
            cannot_rise[t] = 0.0 if coef[t] < upper[t] else np.inf
            cannot_fall[t] = 0.0 if coef[t] > lower[t] else np.inf
        moved, level = real(amount), (top + residuals[j]) * real(0.5)
    return most_steps


@compiled()
def optimality(residuals: Array, coef: Array, lower: Array, upper: Array) -> tuple[float, float]:
    """(the intercept, the violation of the optimality conditions), both as LIBSVM takes them."""
    top, bottom, total, free = -np.inf, np.inf, 0.0, 0
    for t in range(len(coef)):
        rises, falls = coef[t] < upper[t], coef[t] > lower[t]
        top = max(top, residuals[t] if rises else -np.inf)
        bottom = min(bottom, residuals[t] if falls else np.inf)
        total += residuals[t] * (rises & falls)  # a NaN anywhere reaches the result
        free += rises & falls
    return total / free if free else (top + bottom) / 2, top - bottom + 0 * total


@compiled()
def smo(kernel: Array, residuals: Array, coef: Array, lower: Array, upper: Array, tol: float) -> int:
    """Improve `coef` and `residuals` in place, to a violation below `tol`. Returns the steps taken.

    The steps keep residuals in the kernel's precision, so these are renewed in float64 and checked again.
    """
    count, steps = len(coef), 0
    centred, before = np.empty(count, kernel.dtype), np.empty(count)
    for _ in range(MOST_RENEWALS):
        intercept, violation = optimality(residuals, coef, lower, upper)
        if not violation >= tol:
            break
        for t in range(count):
            centred[t], before[t] = residuals[t] - intercept, coef[t]
        taken = _steps(kernel, centred, coef, lower, upper, 0.9 * tol, 1000 * count + 100_000)
        if not taken:  # rounding hides what is left
            break
        steps += taken
        for i in range(count):
            change, row = coef[i] - before[i], kernel[i]
            if change != 0:
                for t in range(count):
                    residuals[t] -= change * row[t]
    return steps


@compiled()
def smo_pairs(kernel: Array, edges: Array, costs: Array, tol: float, weights: Array, results: Array) -> None:
    """Every pair of classes, for rows sorted by class with the classes between `edges`.

    Fills `weights` (rows, pairs), and `results` (pairs, 2) with each pair's intercept and violation.
    """
    pair = 0
    for first in range(len(edges) - 1):
        for second in range(first + 1, len(edges) - 1):
            positive = edges[first + 1] - edges[first]
            count = positive + edges[second + 1] - edges[second]
            rows, block = np.empty(count, np.uint64), np.empty((count, count), kernel.dtype)
            residuals, coef, lower, upper = np.empty(count), np.empty(count), np.empty(count), np.empty(count)
            for t in range(count):
                rows[t] = edges[first] + t if t < positive else edges[second] + t - positive
                residuals[t], coef[t] = 1.0 if t < positive else -1.0, 0.0
                lower[t], upper[t] = (min(residuals[t] * costs[rows[t]], 0), max(residuals[t] * costs[rows[t]], 0))
            for i in range(count):
                for t in range(count):
                    block[i, t] = kernel[rows[i], rows[t]]
            smo(block, residuals, coef, lower, upper, tol)
            results[pair, 0], results[pair, 1] = optimality(residuals, coef, lower, upper)
            for t in range(count):
                weights[rows[t], pair] = coef[t]
            pair += 1
