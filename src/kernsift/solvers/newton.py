"""A proximal method of multipliers with semismooth Newton steps, for

    minimise  loss(X a + b) + beta ||a||^2 + mu ||a||_1 + nu sum_k ||a[group k]||_2

Each round adds a pull towards the last weights and multipliers, which makes the problem smooth and strongly
convex whatever the columns are, and takes a few Newton steps on it. The pull weakens from round to round as
`sharpness` grows. Weights come out of a threshold, so zeros are exact, and any point is a good warm start.
"""

import copy
from typing import NamedTuple

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.compute.backend import Backend
from kernsift.solvers.columns import Design, WorkingSet, times
from kernsift.solvers.losses import Loss
from kernsift.solvers.newton_steps import MOST_STEPS
from kernsift.solvers.newton_system import NewtonSystem
from kernsift.solvers.penalty import Penalty, group_norms
from kernsift.solvers.subproblem import Iterate, settle

MOST_ROUNDS = 400
PATIENCE = 40  # rounds at the highest sharpness without progress, after which rounding is taken to rule
SPARE_COLUMNS = 100  # held beyond twice the active ones


class Schedule(NamedTuple):
    first: float
    growth: float
    ceiling: float  # where the Newton systems near the limit of float64


BOUNDED, UNBOUNDED = Schedule(10.0, 2.0, 1e6), Schedule(3e2, 4.0, 1e13)


class Solution(NamedTuple):
    coef: Array
    intercept: float
    objective: float
    gap: float


class Place(NamedTuple):
    """Where a solver stands, which is all that a warm start needs."""

    ids: Array
    iterate: Iterate
    correlations: Array


class NewtonSolver:
    """Solves for one penalty after another, each from the last solution."""

    def __init__(self, design: Design, loss: Loss, backend: Backend) -> None:
        self.design, self.loss = design, loss
        self.held = WorkingSet(design)
        self.ids = self.held.ids  # of the weights; they are not held after a rest
        self.system = NewtonSystem(loss.weights, loss.bounded, backend)
        self.constant, multipliers = loss.constant()
        scores = np.full(len(multipliers), self.constant)
        self.empty_objective = loss.value(scores)
        self.correlations = design.correlations(multipliers)
        self.empty_proof = multipliers, self.correlations
        self.iterate = Iterate(scores[:1], multipliers, (loss.targets - scores) * (loss.curvature == 0))
        self.last_penalty = self.older_penalty = np.nan
        self.older: tuple[Array, ...] = ()

    @property
    def place(self) -> Place:
        return Place(self.ids, self.iterate, self.correlations)

    def on(self, design: Design, place: Place) -> "NewtonSolver":
        """A solver for these columns of the same matrix, which starts from a place where this one was."""
        other = copy.copy(self)
        other.design, other.last_penalty = design, np.nan
        other.empty_proof = self.empty_proof[0], self.empty_proof[1] * design.varying
        other.ids, other.iterate, other.correlations = place.ids, place.iterate, place.correlations * design.varying
        other.rest()
        return other

    def rest(self) -> None:
        """Keep the solution, and free the columns and matrices that would speed up the next one."""
        kept = (self.iterate.weights[1:] != 0) & self.design.varying[self.ids]
        self.held, self.ids = WorkingSet(self.design), self.ids[kept]
        self.iterate = self.iterate._replace(weights=self.iterate.weights[np.append(True, kept)])
        self.system = NewtonSystem(self.loss.weights, self.loss.bounded, self.system.backend)

    def solve(self, penalty: Penalty, tol: float) -> Solution:
        design, loss = self.design, self.loss
        bound = self._dual(penalty, *self.empty_proof, design.groups)
        if self.empty_objective - bound <= min(tol, 1e-12) * self.empty_objective:
            return self.empty(bound)
        if len(self.ids) > len(self.held.ids):
            self.held.change(np.zeros(0, bool), self.ids)
        self._extrapolate(penalty)
        self._select(penalty, afresh=True)
        sharpness, growth, ceiling = BOUNDED if loss.bounded else UNBOUNDED
        sharpness *= 30 if tol < 1e-4 and not loss.bounded else 1  # a tight gap needs a weak pull in the end
        growth *= 1.5 if tol >= 1e-4 and loss.bounded else 1  # a rough answer can afford bolder rounds
        best, objective, unpriced = (self.held.ids, self.iterate.weights), np.inf, 0.0
        least_gap, idle, unit, allowed = np.inf, 0, 1.0, np.count_nonzero(design.varying)
        for number in range(1, MOST_ROUNDS + 1):
            try:
                self.iterate, scores, steps, lean = settle(
                    self.iterate, self.held, loss, penalty, sharpness, unit, self.system
                )
            except np.linalg.LinAlgError:
                self.system = NewtonSystem(loss.weights, loss.bounded, self.system.backend)
                sharpness = ceiling = sharpness / 4
                continue
            ids, weights = self.held.ids, self.iterate.weights
            scales, groups = self.held.scales, design.groups[ids]
            value = loss.value(scores) + penalty.value(weights[1:] / scales, groups)
            if value < objective:
                best, objective = (ids, weights), value
            feasible = loss.feasible(self.iterate.multipliers)
            held_bound = self._dual(penalty, feasible, times(self.held.rows, feasible)[1:] * scales, groups)
            held_gap = 1 - held_bound / min(objective, self.empty_objective)
            idle = idle + 1 if sharpness == ceiling and held_gap > 0.9 * least_gap else 0
            least_gap = min(least_gap, held_gap) if idle else held_gap
            giving_up = idle == PATIENCE or number == MOST_ROUNDS
            # Pricing every column costs a pass over X, so it waits until the steps have cost as much.
            active = np.count_nonzero(weights)
            unpriced += steps * (len(ids) + active * (3 + active / 100)) + 3e5 / len(scores)
            due = len(ids) < allowed and unpriced > 2 * allowed + 1e6 / len(scores)
            if held_gap <= tol or due or giving_up:
                self.correlations, unpriced = design.correlations(feasible), 0.0
                bound = max(bound, self._dual(penalty, feasible, self.correlations, design.groups))
                if bound >= (1 - tol) * min(objective, self.empty_objective) or giving_up:
                    break
                if self._select(penalty, afresh=False):
                    least_gap = np.inf
            if not loss.curvature:  # weaken the pull on whichever side, weights or multipliers, has far to go
                unit *= min(max(lean**0.25, 0.5), 2.0)
            if steps < MOST_STEPS:
                sharpness = min(sharpness * growth ** (1 if steps > 1 else 2), ceiling)
            else:
                sharpness /= growth
        if self.empty_objective <= objective * (1 + 1e-13):
            return self.empty(bound)
        coef = np.zeros(len(design.means))
        coef[best[0]] = best[1][1:] / design.scales[best[0]]
        intercept = best[1][0] - (coef * design.means).sum()
        return Solution(coef, float(intercept), objective, max(0.0, 1 - bound / objective))

    def empty(self, bound: float = np.inf) -> Solution:
        """The model with only an intercept, and its gap to a lower bound on the objective."""
        gap = max(0.0, 1 - bound / self.empty_objective) if self.empty_objective else 0.0
        return Solution(np.zeros(len(self.design.means)), self.constant, self.empty_objective, gap)

    def _dual(self, penalty: Penalty, multipliers: Array, correlations: Array, groups: Array) -> float:
        """A lower bound: the dual here, or where these multipliers are scaled to leave no excess."""
        linear, quadratic = self.loss.dual(multipliers)
        scale = 1 / penalty.dual_norm(correlations, groups, floor=1.0)
        bound = scale * linear - scale**2 * quadratic
        if penalty.beta:
            bound = max(bound, linear - quadratic - penalty.conjugate(correlations, groups))
        return bound

    def _extrapolate(self, penalty: Penalty) -> None:
        """Continue the line through the last two solutions: with squares, the path is piecewise linear."""
        if self.loss.bounded:
            return
        held = self.held.names
        weights = np.zeros(len(self.design.means) + 1)
        weights[held] = self.iterate.weights
        last = weights, self.iterate.multipliers, self.correlations
        level, stride = penalty.mu + penalty.nu, self.older_penalty - self.last_penalty
        if 0 < self.last_penalty - level < 2 * stride:
            share = (self.last_penalty - level) / stride
            ahead, multipliers, self.correlations = (a + share * (a - b) for a, b in zip(last, self.older, strict=True))
            self.iterate = Iterate((ahead * (ahead * weights > 0))[held], multipliers, self.iterate.overshoot)
        self.older, self.older_penalty, self.last_penalty = last, self.last_penalty, level

    def _select(self, penalty: Penalty, afresh: bool) -> bool:
        """Hold the active columns and those nearest to entering. Returns whether the set may have changed."""
        design, ids = self.design, self.held.ids
        excess = penalty.excess(self.correlations, design.groups)
        excess[ids] = 0
        if not afresh and not excess.any():
            return False
        active = ids[self.iterate.weights[1:] != 0]
        above = np.abs(self.correlations) - penalty.mu
        if penalty.nu:  # columns of a group that is far from entering come last
            norms = group_norms(np.maximum(above, 0), design.groups)
            above -= np.maximum(penalty.nu - norms, 0)[design.groups]
        nearness = above / design.scales
        nearness[active] = np.inf
        nearness[~design.varying] = -np.inf
        count = int(design.varying.sum())
        if penalty.mu or penalty.nu:
            count = min(count, 2 * len(active) + SPARE_COLUMNS)
        wanted = np.zeros(len(nearness), bool)
        wanted[np.argpartition(-nearness, count - 1)[:count]] = True
        wanted[np.argmax(excess)] |= excess.any()
        keep = wanted[ids] if afresh else np.ones(len(ids), bool)
        wanted[ids] = False
        stay = self.held.change(keep, np.flatnonzero(wanted))
        self.ids = self.held.ids
        self.iterate = self.iterate._replace(weights=np.append(self.iterate.weights[stay], np.zeros(wanted.sum())))
        return True
