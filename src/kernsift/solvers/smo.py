"""Sequential minimal optimisation on a kernel matrix in memory.

The variables are signed: `coef` is y * alpha, between `lower` and `upper`, and `residuals` is y - K coef.
A step moves weight to the row with the largest residual that can rise, from the row that gains most.

Both loops over the rows are free of branches, so that they vectorise: bounds are additive masks, and an
arg-max is the maximum of integer keys that hold a float's leading bits and then the row number.
"""

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.compute.jit import compiled

MOST_ROWS = 1 << 14  # the row number takes this much of a key, which leaves nine bits of the value


@compiled(inline=True)
def _key(value: float, row: int, leading: int) -> np.int32:
    bits = np.float32(value).view(np.int32)
    ordered = np.int32(bits ^ np.int32(np.int32(bits >> 31) & 0x7FFFFFFF))
    return np.int32(np.int32(ordered & leading) | np.int32(row))


@compiled(fastmath=True)
def smo(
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
        i = best & (trailing - 1)
        rising, top, own = kernel[i], residuals[i] - cannot_rise[i], diagonal[i]
        best, widest = np.int32(0), np.int32(0)
        for t in range(count):
            difference = top - residuals[t] - cannot_fall[t]
            difference = difference if difference > zero else zero
            curvature = own + diagonal[t] - rising[t] - rising[t]
            gain = np.float32(difference * difference / (curvature if curvature > flat else flat))
            best = max(best, np.int32(np.int32(gain.view(np.int32) & leading) | np.int32(t)))
            widest = max(widest, np.float32(difference).view(np.int32))
        j = best & (trailing - 1)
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
