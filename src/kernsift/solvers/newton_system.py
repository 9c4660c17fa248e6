"""The linear system of a Newton step,  (X_A J X_A' + diag(1 / d)) step = gradient.

X_A holds the active columns. Each row's d is its weight times one of two numbers, by whether its multiplier
is free or at a bound. J is diagonal, plus one rank-one term for each group. From step to step few columns
and rows change, so the Gram matrices are updated rather than computed again.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from kernsift.compute.arrays import Array
from kernsift.compute.backend import Backend
from kernsift.compute.jit import compiled
from kernsift.solvers.columns import times

REMEMBER_BELOW = 1000  # held columns


class Jacobian(NamedTuple):
    """J = diag(diagonal) + sum_k gains[k] u_k u_k', where the unit vector u_k is `units` on group k."""

    diagonal: Array
    groups: Array | None = None
    units: Array = np.zeros(0)
    gains: Array = np.zeros(0)


@compiled()
def _blend(out: Array, first: Array, first_factor: float, second: Array, second_factor: float) -> None:
    for i in range(len(out)):
        for j in range(i + 1):
            out[i, j] = first_factor * first[i, j] + second_factor * second[i, j]


@compiled()
def _move(gram: Array, holes: Array, movers: Array, count: int) -> None:
    """Renumber a lower triangle: each mover, from past `count`, takes the place of a hole."""
    source = np.arange(count)
    for k in range(len(holes)):
        source[holes[k]] = movers[k]
    for k in range(len(holes)):
        for j in range(count):
            gram[max(holes[k], j), min(holes[k], j)] = gram[max(movers[k], source[j]), min(movers[k], source[j])]


class NewtonSystem:
    def __init__(self, weights: Array, bounded: bool, backend: Backend) -> None:
        self.weights, self.bounded, self.backend = weights, bounded, backend
        self.names = np.zeros(0, np.intp)  # of the columns in the Gram matrices, in their order
        self.columns = np.zeros((0, len(weights)))
        self.grams = np.zeros((1 + bounded, 0, 0))  # over all rows, and over the free ones
        self.free = np.zeros(len(weights), bool)
        self.outer: tuple[Array, Array, Array] | None = None  # names, diagonal of J, X_A J X_A'
        self.known = self.names, np.zeros((0, 0))

    def products(self, names: Array, diagonal: bool) -> Array:
        """Where the compiled loop remembers these columns' products; empty if it cannot take the steps."""
        if not diagonal or len(names) > REMEMBER_BELOW:
            return np.zeros((0, 0))
        if names is not self.known[0]:
            self.known = names, np.full((len(names), len(names)), np.nan)
        return self.known[1]

    def solve(
        self,
        rows: Array,
        names: Array,
        active: Array,
        jacobian: Jacobian,
        free: Array,
        levels: tuple[float, float],
        gradient: Array,
    ) -> Array:
        """`rows[active]` are the active columns, and `names` identifies each row across calls."""
        spread = self.weights * np.where(free, *levels)
        if len(active) > 1.2 * len(free):
            matrix = self._by_rows(rows, names, active, jacobian)
            matrix.flat[:: len(matrix) + 1] += 1 / spread
            return _solve_positive(matrix, gradient)
        # Woodbury's identity turns it into a system as small as the active set.
        order = self._update(rows, names, active, free)
        columns, matrix = self.columns[: len(active)], np.empty((len(active), len(active)))
        _blend(matrix, self.grams[0], levels[1], self.grams[-1], levels[0] - levels[1])
        diagonal = jacobian.diagonal[order]
        matrix.flat[:: len(matrix) + 1] += 1 / diagonal
        if jacobian.groups is not None:
            groups, gains = jacobian.groups[order], jacobian.gains[order]
            factors = jacobian.units[order] * np.sqrt(gains / (diagonal * (diagonal + gains)))
            matrix -= np.outer(factors, factors) * (groups[:, None] == groups)
        inner = _solve_positive(matrix, times(columns, spread * gradient))
        return spread * (gradient - times(columns.T, inner))

    def _update(self, rows: Array, names: Array, active: Array, free: Array) -> Array:
        """Bring the Gram matrices up to date. Returns the position in `active` of each of their columns."""
        position = np.full(max(names.max(), self.names.max(initial=0)) + 1, -1)
        position[names[active]] = np.arange(len(active))
        stays = position[self.names] >= 0
        flipped = np.flatnonzero(free != self.free) if self.bounded else active[:0]
        if stays.sum() < 0.7 * len(active) or len(flipped) > len(free) / 2 or len(active) > len(self.columns):
            self._rebuild(rows[active], free)
            self.names = names[active]
            return np.arange(len(active))
        kept, size = int(stays.sum()), len(active)
        holes, movers = np.flatnonzero(~stays[:kept]), kept + np.flatnonzero(stays[kept:])
        self.columns[holes], self.names[holes] = self.columns[movers], self.names[movers]
        for gram in self.grams:
            _move(gram, holes, movers, kept)
        if len(flipped):
            part = self.columns[:kept, flipped]
            change = self.backend.product(part * np.where(free, self.weights, -self.weights)[flipped], part)
            _blend(self.grams[1, :kept], self.grams[1], 1.0, change, 1.0)
        entering = np.ones(size, bool)
        entering[position[self.names[:kept]]] = False
        self.names, self.free = np.append(self.names[:kept], names[active[entering]]), free
        if size > kept:
            self.columns[kept:size] = rows[active[entering]]
            weighted = self.columns[kept:size] * self.weights
            both = np.concatenate([weighted, weighted * free]) if self.bounded else weighted
            self.grams[:, kept:size, :size] = self.backend.product(both, self.columns[:size]).reshape(
                -1, size - kept, size
            )
        return position[self.names]

    def _rebuild(self, columns: Array, free: Array) -> None:
        size = len(columns)
        if size > len(self.columns):
            self.columns = np.empty((size + size // 2 + 32, len(free)))
            self.grams = np.zeros((len(self.grams), len(self.columns), len(self.columns)))
        self.columns[:size], self.free = columns, free
        if self.bounded:
            self.grams[0, :size, :size] = self.backend.gram(columns[:, ~free], self.weights[~free])
            self.grams[1, :size, :size] = self.backend.gram(columns[:, free], self.weights[free])
            self.grams[0, :size, :size] += self.grams[1, :size, :size]
        else:
            self.grams[0, :size, :size] = self.backend.gram(columns, self.weights)

    def _by_rows(self, rows: Array, names: Array, active: Array, jacobian: Jacobian) -> Array:
        """X_A J X_A', for more active columns than rows."""
        diagonal = np.zeros(len(rows))
        diagonal[active] = jacobian.diagonal
        change, matrix = diagonal, None
        if self.outer is not None and np.array_equal(self.outer[0], names):
            difference = diagonal - self.outer[1]
            if np.count_nonzero(difference) < len(active) / 2:
                change, matrix = difference, self.outer[2]
        rising, falling = np.flatnonzero(change > 0), np.flatnonzero(change < 0)
        added = self.backend.gram((rows if len(rising) == len(rows) else rows[rising]).T, change[rising])
        matrix = added if matrix is None else np.add(matrix, added, out=matrix)
        if len(falling):
            matrix -= self.backend.gram(rows[falling].T, -change[falling])
        self.outer = names, diagonal, matrix
        if jacobian.groups is None:
            return matrix.copy()
        mixing = np.zeros((jacobian.groups.max() + 1, len(rows)))
        mixing[jacobian.groups, active] = jacobian.units * np.sqrt(jacobian.gains)
        return matrix + self.backend.gram(self.backend.product(rows.T, mixing), np.ones(len(mixing)))


def _solve_positive(lower: Array, vector: Array) -> Array:
    """Cholesky, on a lower triangle that it overwrites. Raises LinAlgError when rounding defeats it."""
    factor, failed = dpotrf(lower.T, clean=False, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError
    return dpotrs(factor, vector)[0]
