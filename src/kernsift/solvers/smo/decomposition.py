"""Optimising the active variables of a dual, a working set at a time.

A round runs SMO on the kernel's block for the free variables and the worst violators. One fused product then carries
the change to the other active variables. Only that block of the kernel matrix is stored.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.compute.threads import raise_if_cancelled
from kernsift.solvers.smo.caches import BlockCache
from kernsift.solvers.smo.kernels import Kernel, StoredKernel, product
from kernsift.solvers.smo.newton import newton_cost, newton_step
from kernsift.solvers.smo.steps import optimality, smo, update_residuals

ROUND_GAIN = 20  # a round divides the violation by this; going further is wasted while other variables are held
MIN_BOUNDED = 1024  # variables at a bound that a working set offers room to
COSTLY = 300  # multiplications for a kernel value; a cheaper one takes about as long to keep as to compute again
SMALL_BLOCK = 1500  # variables; a block of this size still fits the processor's cache
BUSY_STEPS = 10  # for each of the busiest variables, at a time; more gained nothing on real tables
LOCAL_BLOCK = 1024  # variables at which a working set of a local kernel stops adding neighbourhoods
CENTRES = 32  # the worst violators, whose neighbourhoods are considered
NEIGHBOURS_ABOVE = 1e-8  # a kernel value
MAX_NEWTON = 2000  # free variables; on more, a Newton step was no faster than SMO on real tables
BURST_VISITS = 5e7  # to variables, in one compiled call: about 50 ms, after which Ctrl-C is seen


@dataclass
class Variables:
    """Some variables of a dual. Their `residuals` are the gradient, linear - K coef."""

    numbers: Array  # in the dual
    rows: Array  # in the kernel
    residuals: Array
    coef: Array
    lower: Array
    upper: Array
    groups: Array

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Array) -> Self:
        return type(self)(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def update(self, chosen: Array, part: Self) -> None:
        """Take over the progress of `part`, which was `self[chosen]`."""
        self.coef[chosen] = part.coef
        self.residuals[chosen] = part.residuals

    def move(self, block: Array, chosen: Array, coef: Array) -> None:
        """Give some variables new values, and update every residual. The variables fill the first slots of `block`."""
        change = np.zeros(len(self))
        change[chosen] = coef - self.coef[chosen]
        self.coef[chosen] = coef
        update_residuals(block, change, self.residuals)

    @property
    def n_groups(self) -> int:
        return int(self.groups.max()) + 1

    def free(self) -> Array:
        return (self.lower < self.coef) & (self.coef < self.upper)

    def optimality(self) -> tuple[Array, float]:
        """Each group's level, and the violation of the optimality conditions."""
        levels, violation = optimality(self.residuals, self.coef, self.lower, self.upper, self.groups)
        return levels, require_finite(violation)

    def slack(self, levels: Array) -> Array:
        """How far each residual may move before its variable wants to move. It is negative for a violator."""
        excess = self.residuals - levels[self.groups]
        before_rising = np.where(self.coef < self.upper, -excess, np.inf)
        before_falling = np.where(self.coef > self.lower, excess, np.inf)
        return np.minimum(before_rising, before_falling)

    def worst(self, levels: Array, eligible: Array, count: int) -> Array:
        """Up to `count` eligible variables: in each group, those that most want to rise, and as many to fall."""
        if np.count_nonzero(eligible) <= count:
            return np.flatnonzero(eligible)
        excess = self.residuals - levels[self.groups]
        sides = [(self.coef < self.upper, excess), (self.coef > self.lower, -excess)]
        share = count // (2 * self.n_groups)
        chosen = []
        for group in range(self.n_groups):
            for can_move, wish in sides:
                candidates = np.flatnonzero(eligible & can_move & (self.groups == group))
                if len(candidates) > share:
                    candidates = candidates[np.argpartition(-wish[candidates], share)[:share]]
                chosen.append(candidates)
        return np.concatenate(chosen)


def require_finite(value: float) -> float:
    if not np.isfinite(value):
        raise ValueError("the kernel overflows on these rows: scale the features, or lower gamma or degree")
    return value


class Decomposition:
    """Optimises variables in place, and counts its SMO steps against a limit."""

    def __init__(self, kernel: Kernel, max_steps: int) -> None:
        self.cache = BlockCache(kernel)
        self.max_steps = max_steps
        self.steps = 0
        self.visits_since_newton = 0

    @property
    def kernel(self) -> Kernel:
        return self.cache.kernel

    def optimise(self, active: Variables, tol: float, report: Callable[[float], None]) -> None:
        """Bring the violation among these variables below `tol`, unless the steps run out or rounding prevents it.

        `report` is called with the violation before each round.
        """
        while self.steps < self.max_steps:
            levels, violation = active.optimality()
            report(violation)
            if violation < tol:
                return
            chosen = self._working_set(active, levels, violation)
            chosen = chosen[self.cache.load(active.numbers[chosen], active.rows[chosen], len(active))]
            part, steps_before = active[chosen], self.steps
            goal = tol if len(chosen) == len(active) else max(tol, violation / ROUND_GAIN)
            self.optimise_block(self.cache.block, part, goal)
            if self.steps == steps_before:
                return
            others = np.delete(np.arange(len(active)), chosen)
            change = part.coef - active.coef[chosen]
            active.residuals[others] -= product(self.kernel, active.rows[others], part.rows, change)
            active.update(chosen, part)

    def optimise_block(self, block: Array, part: Variables, tol: float) -> None:
        """Run SMO on a block's first rows. Whenever it has spent the time that a Newton step would take, take one.

        So Newton steps at most double the time of a problem that does not need them.
        """
        require_finite(block.diagonal()[: len(part)].max())
        while self.steps < self.max_steps:
            raise_if_cancelled()
            free = int(part.free().sum())
            visits = min(BURST_VISITS, max(newton_cost(free), 4 * len(part) ** 2))
            burst = min(int(visits / len(part)), self.max_steps - self.steps)
            before = part.coef.copy()
            taken = smo(block, part.residuals, part.coef, part.lower, part.upper, part.groups, tol, burst)
            self.steps += taken
            self.visits_since_newton += taken * len(part)
            if taken < burst:
                return
            if len(part) > 2 * SMALL_BLOCK:
                self._optimise_busiest(block, part, np.abs(part.coef - before))
            self._newton_if_due(block, part)

    def _optimise_busiest(self, block: Array, part: Variables, movement: Array) -> None:
        """Run SMO on the free variables that have just moved most.

        Most steps go to the crowded regions of the data, and on a small block they take a fraction of the time.
        """
        chosen = np.sort(np.argpartition(-movement * part.free(), SMALL_BLOCK)[:SMALL_BLOCK])
        busy, small = part[chosen], StoredKernel(block, self.kernel.memory).between(chosen, chosen)
        goal = busy.optimality()[1] / ROUND_GAIN
        burst = min(BUSY_STEPS * SMALL_BLOCK, self.max_steps - self.steps)
        self.steps += smo(small, busy.residuals, busy.coef, busy.lower, busy.upper, busy.groups, goal, burst)
        part.move(block, chosen, busy.coef)

    def _newton_if_due(self, block: Array, part: Variables) -> None:
        free = np.flatnonzero(part.free())
        needed = (block.itemsize + 16) * len(free) ** 2  # a copy of their block, its factor, and a basis
        fits = len(free) <= MAX_NEWTON and block.nbytes + needed <= self.kernel.memory
        if len(free) < 3 or not fits or self.visits_since_newton < newton_cost(len(free)):
            return
        self.visits_since_newton = 0
        face = part[free]
        moved = newton_step(block[np.ix_(free, free)], face.residuals, face.coef, face.lower, face.upper, face.groups)
        part.move(block, free, moved)

    def _working_set(self, active: Variables, levels: Array, violation: float) -> Array:
        """The free variables and the worst violators at a bound, if a block should hold them all."""
        slack, free = active.slack(levels), active.free()
        bounded = ~free & (slack < violation)
        n_free, room = int(free.sum()), self.kernel.max_block
        if n_free > room * 7 // 8 or (self.kernel.local and n_free > 2 * LOCAL_BLOCK):
            return self._neighbourhoods(active, levels, np.flatnonzero(slack < violation / 2))
        room -= n_free
        if self.kernel.cost <= COSTLY:  # costly values are worth keeping in the block, even if they slow the steps
            room = min(room, max(MIN_BOUNDED, n_free // 2))
        if len(active) <= n_free + room:
            return np.arange(len(active))
        return np.union1d(np.flatnonzero(free), active.worst(levels, bounded, room))

    def _neighbourhoods(self, active: Variables, levels: Array, candidates: Array) -> Array:
        """The worst violators, and the candidates around the very worst.

        Similar rows must move together: a working set that parts them gains very little.
        """
        room = self.kernel.max_block
        everyone = np.ones(len(active), bool)
        centres = active.worst(levels, everyone, CENTRES)
        centres = centres[np.argsort(active[centres].slack(levels), kind="stable")]
        chosen = ~everyone
        chosen[centres if self.kernel.local else active.worst(levels, everyone, room // 2)] = True
        for likeness in self.kernel.between(active.rows[centres], active.rows[candidates]):
            size = np.count_nonzero(chosen)
            if size >= (min(room, LOCAL_BLOCK) if self.kernel.local else room):
                break
            near = np.flatnonzero(~chosen[candidates] & (np.abs(likeness) > NEIGHBOURS_ABOVE))
            chosen[candidates[near[np.argsort(-likeness[near])[: room - size]]]] = True
        return np.flatnonzero(chosen)
