"""The solver of the relevance machines, for

    minimise  loss(X a + b) + beta ||a||^2 + mu ||a||_1 + nu sum_k ||a[group k]||_2

It runs proximal rounds on a working set of columns, and from time to time prices all the columns: that is, it
computes their correlations with the multipliers. These show which columns should enter, and give the duality gap.
"""

from typing import NamedTuple

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.compute.backend import Backend
from kernsift.compute.threads import raise_if_cancelled
from kernsift.objectives.loss import Loss, SmoothLoss
from kernsift.objectives.penalty import Penalty, group_norms
from kernsift.solvers.newton.design import Design, WorkingSet
from kernsift.solvers.newton.duality import ROUNDING, empty_multipliers, lower_bound, relative_gap
from kernsift.solvers.newton.rounds import Iterate, rounds_for
from kernsift.solvers.newton.system import NewtonSystem

MAX_ROUNDS = 400
PATIENCE = 40  # rounds at the largest sigma that gain under a tenth of the gap, after which rounding rules
SPARE_COLUMNS = 100  # the working set has the active columns, half as many again, and this many more


class Solution(NamedTuple):
    """Weights of shape (columns, outputs), their intercepts, the objective, and the relative duality gap."""

    coef: Array
    intercept: Array
    objective: float
    gap: float


class PathPoint(NamedTuple):
    """A solved point, from which the next can be predicted."""

    level: float  # mu + nu
    coef: Array  # a row for each key of the working set
    multipliers: Array
    correlations: Array


class NewtonSolver:
    """Solves for one penalty after another, each from the last solution.

    Parameters
    ----------
    design : Design
    loss : Loss
        With positive weights, and one output unless it couples its outputs.
    backend : Backend
        Computes the Gram matrices.
    """

    def __init__(self, design: Design, loss: Loss, backend: Backend) -> None:
        self.design = design
        self.loss = loss
        self.backend = backend
        self._working_set = WorkingSet(design)
        self._system = NewtonSystem(self._working_set, backend)
        self._constant = loss.best_constant()
        scores = np.tile(self._constant, (len(loss), 1))
        self._empty_objective = loss.value(scores)
        self._empty_multipliers = empty_multipliers(loss, scores)
        self._empty_correlations = design.correlations(self._empty_multipliers)
        self._correlations = self._empty_correlations
        self._iterate = Iterate(scores[:1], self._empty_multipliers, loss.signs(scores) - scores)
        self._history: list[PathPoint] = []

    def solve(self, penalty: Penalty, tol: float) -> Solution:
        """Return a solution whose gap is at most `tol`, or the best one found if the rounds run out."""
        design = self.design
        bound = lower_bound(self.loss, penalty, self._empty_multipliers, self._empty_correlations, design.groups)
        if relative_gap(self._empty_objective, bound) <= min(tol, ROUNDING):
            return self.empty(bound)
        self._extrapolate(penalty)
        self._choose_working_set(penalty, may_drop=True)
        best, bound = self._minimise(penalty, tol, bound)
        self._remember(penalty)
        if self._empty_objective <= best.objective * (1 + ROUNDING):
            return self.empty(bound)
        return best._replace(gap=relative_gap(best.objective, bound))

    def empty(self, bound: float = np.inf) -> Solution:
        """Return the model with only an intercept, and its gap to a lower bound."""
        coef = np.zeros((self.design.n_columns, self.loss.n_outputs))
        return Solution(coef, self._constant, self._empty_objective, relative_gap(self._empty_objective, bound))

    def emptying_factor(self, shape: Penalty) -> float:
        """Return the least factor on the mu and the nu of `shape` that empties the model. For mu = 1 it is mu_max."""
        upper = shape.dual_norm(self._empty_correlations, self.design.groups)
        if isinstance(self.loss, SmoothLoss) or not self._constant.any() or not upper:
            return upper
        # A hinge on classes of unequal weight has many multipliers, so that is only a bound. The true value is the
        # most loss that a unit of penalty can save. Dinkelbach's iteration climbs to it from any non-empty model.
        solver = NewtonSolver(self.design, self.loss, self.backend)
        factor, tol, climbing = upper / 2, 1e-8, False
        for _ in range(MAX_ROUNDS):
            solution = solver.solve(Penalty(factor * shape.mu, 0.0, factor * shape.nu), tol)
            saving = self._empty_objective - solution.objective
            if saving > tol * solution.objective:
                factor += saving / shape.norm(solution.coef, self.design.groups)
                climbing = True
            elif climbing or factor < 1e-6 * upper:
                break
            else:
                factor /= 4
        return factor

    def _minimise(self, penalty: Penalty, tol: float, bound: float) -> tuple[Solution, float]:
        """Run rounds. Return the best solution that they pass, and the best lower bound."""
        rounds = rounds_for(self.loss, penalty)
        best = self.empty()
        least_gap, idle_rounds, unpriced_work = np.inf, 0, 0.0
        for rounds_left in reversed(range(MAX_ROUNDS)):
            raise_if_cancelled()
            try:
                self._iterate, scores, multipliers, steps = rounds.advance(self._iterate, self._system)
            except np.linalg.LinAlgError:
                self._system = NewtonSystem(self._working_set, self.backend)  # its updates may have drifted
                rounds.retreat()
                continue
            objective = rounds.objective(self._working_set, self._iterate.coef, scores)
            if objective < best.objective:
                best = self._solution(objective)
            gap = relative_gap(best.objective, self._working_set_bound(penalty, multipliers))

            if rounds.sigma < rounds.max_sigma or gap < 0.9 * least_gap:
                least_gap, idle_rounds = gap, 0
            else:
                idle_rounds += 1
            giving_up = idle_rounds == PATIENCE or rounds_left == 0
            # Pricing costs a pass over X, so it waits until the steps have cost twice as much.
            unpriced_work += steps * self._step_cost()
            if gap > tol and not giving_up and (unpriced_work < 2 * self.design.n_columns or self._holds_all()):
                continue
            unpriced_work = 0.0
            self._correlations = self.design.correlations(multipliers)
            bound = max(bound, lower_bound(self.loss, penalty, multipliers, self._correlations, self.design.groups))
            if giving_up or relative_gap(best.objective, bound) <= tol:
                break
            if self._has_violators(penalty):
                self._choose_working_set(penalty, may_drop=False)
                least_gap = np.inf
        return best, bound

    def _solution(self, objective: float) -> Solution:
        """The iterate, in the units of the design. Its gap is not known yet."""
        indices = self._working_set.indices
        coef = np.zeros((self.design.n_columns, self.loss.n_outputs))
        coef[indices] = self._working_set.unscaled(self._iterate.coef)
        intercept = self._iterate.coef[0] - np.einsum("c,co->o", self.design.means[indices], coef[indices])
        return Solution(coef, intercept, objective, gap=np.nan)

    def _working_set_bound(self, penalty: Penalty, multipliers: Array) -> float:
        """A lower bound for the problem on the working set alone."""
        indices = self._working_set.indices
        correlations = self._working_set.correlations(multipliers)[1:] * self.design.scales[indices, None]
        return lower_bound(self.loss, penalty, multipliers, correlations, self.design.groups[indices])

    def _step_cost(self) -> float:
        """The rough cost of a Newton step, in columns read: products with the held and active ones, and Cholesky."""
        n_active = np.count_nonzero(self._iterate.coef)
        return len(self._working_set) + 3 * n_active + n_active**2 / 100

    def _holds_all(self) -> bool:
        return len(self._working_set.indices) == np.count_nonzero(self.design.varying)

    def _has_violators(self, penalty: Penalty) -> bool:
        """Whether a column outside the working set breaks the condition for optimality."""
        excess = penalty.excess(self._correlations, self.design.groups)
        excess[self._working_set.indices] = 0
        return bool(excess.any())

    def _choose_working_set(self, penalty: Penalty, may_drop: bool) -> None:
        """Hold the active columns, and those that are nearest to entering."""
        design, held = self.design, self._working_set.indices
        active = held[self._iterate.coef[1:].any(axis=1)]
        above = np.abs(self._correlations) - penalty.mu
        nearness = above.max(axis=1)
        if penalty.nu:  # the columns of a group that is far from entering come last
            shortfalls = np.maximum(penalty.nu - group_norms(np.maximum(above, 0), design.groups), 0)
            nearness -= shortfalls[design.groups]
        nearness /= design.scales
        nearness[active] = np.inf
        nearness[~design.varying] = -np.inf
        size = int(design.varying.sum())
        if penalty.mu or penalty.nu:
            size = min(size, 3 * len(active) // 2 + SPARE_COLUMNS)
        wanted = np.zeros(design.n_columns, bool)
        wanted[np.argpartition(-nearness, size - 1)[:size]] = True
        # The worst violator always enters, so that the set cannot stay as it is while the gap is open.
        excess = penalty.excess(self._correlations, design.groups).max(axis=1)
        excess[held] = 0
        if excess.any():
            wanted[excess.argmax()] = True
        keep = wanted[held] if may_drop else np.ones(len(held), bool)
        wanted[held] = False
        coef = self._working_set.change(keep, np.flatnonzero(wanted), self._iterate.coef)
        self._iterate = self._iterate._replace(coef=coef)

    def _remember(self, penalty: Penalty) -> None:
        coef = np.zeros((self.design.n_columns + 1, self.loss.n_outputs))
        coef[self._working_set.keys] = self._iterate.coef
        point = PathPoint(penalty.mu + penalty.nu, coef, self._iterate.multipliers, self._correlations)
        self._history = [*self._history[-1:], point]

    def _extrapolate(self, penalty: Penalty) -> None:
        """Continue the line through the last two solutions. With squares or the hinge, the path is piecewise linear."""
        if len(self._history) < 2:
            return
        older, last = self._history
        stride, last_stride = last.level - penalty.mu - penalty.nu, older.level - last.level
        if not 0 < stride < 2 * last_stride:
            return
        share = stride / last_stride
        coef = last.coef + share * (last.coef - older.coef)
        coef[coef * last.coef <= 0] = 0  # a weight stops at zero
        multipliers = last.multipliers + share * (last.multipliers - older.multipliers)
        self._iterate = Iterate(coef[self._working_set.keys], multipliers, self._iterate.slacks)
        self._correlations = last.correlations + share * (last.correlations - older.correlations)
