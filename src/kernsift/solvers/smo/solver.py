"""Solving an SVM dual exactly, on more rows than a block of the kernel matrix can hold.

Most variables end at a bound, far from wanting to leave it. So only those near the margin are *active*, and are
optimised. The others are scanned now and then: their residuals are computed afresh, and violators become active. The
solution is accepted when no variable violates the optimality conditions by `tol`, which is LIBSVM's rule.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.compute.threads import one_blas_thread
from kernsift.objectives.svm_duals import Dual
from kernsift.solvers.smo.caches import BlockCache, ScanCache
from kernsift.solvers.smo.decomposition import SMALL_BLOCK, Decomposition, Variables
from kernsift.solvers.smo.kernels import Kernel, product
from kernsift.solvers.smo.steps import update_residuals

FIRST_SAMPLE = 2048  # variables
MIN_SPARE = 64  # variables beyond the band that stay active, so that every violator has a partner to step with
MAX_SCANS = 100
SCAN_GAIN = 25  # the violation is divided by this between scans; the rows set aside would undo any more
MAX_CORRECTIONS = 6  # in float64; if these do not settle the solution, float32 steps cannot

# These three are shares of the residuals' first spread, which for a classifier is two margins.
ROUGH = 0.2  # the tolerance while rows are still unseen
WATCH = 0.3  # the slack within which a row gets a second look
NEAR = 0.035  # the slack within which a variable is active


class Solution(NamedTuple):
    """The function sum of coef[k] K(rows[k], x), plus the intercept, and how it was found."""

    rows: Array
    coef: Array
    intercept: float
    violation: float
    steps: int


def solve(
    kernel: Kernel, dual: Dual, tol: float, max_steps: int | None = None, report: Callable[[float], None] | None = None
) -> Solution:
    """Solve an SVM dual.

    Parameters
    ----------
    kernel : Kernel
        The kernel matrix.
    dual : Dual
        The problem, with its start.
    tol : float
        The violation of the optimality conditions that is allowed.
    max_steps : int, optional
        A limit on the SMO steps. The default is ten million, as in LIBSVM, and a thousand more for each variable.
    report : callable, optional
        Called now and then with a rough share of the work that is done.

    Returns
    -------
    Solution
        Its violation is above `tol` if the steps ran out, or if rounding errors allow no better.

    Examples
    --------
    >>> from kernsift.objectives.svm_duals import c_classification
    >>> from kernsift.solvers.smo.kernels import StoredKernel
    >>> x = np.array([-1.0, 1.0, 3.0])
    >>> dual = c_classification(np.arange(3), np.sign(x), np.ones(3), C=10)
    >>> solution = solve(StoredKernel(np.outer(x, x), memory=1e6), dual, tol=1e-6)
    >>> solution.rows, solution.coef
    (array([0, 1]), array([-0.5,  0.5]))
    """
    if max_steps is None:
        max_steps = 10_000_000 + 1000 * len(dual)
    solver = _Solver(kernel, dual, tol, max_steps, report)
    with one_blas_thread():
        if len(dual) <= min(SMALL_BLOCK, kernel.max_block) and kernel.precise is None:
            levels, violation = solver.solve_one_block()
        else:
            levels, violation = solver.solve_by_scanning()

    used = np.flatnonzero(solver.variables.coef)
    rows, places = np.unique(dual.rows[used], return_inverse=True)
    coef = np.bincount(places, solver.variables.coef[used]).astype(np.float64)
    intercept = levels.mean() if dual.groups.any() else levels[0]
    if dual.rescale:
        margin = abs(levels[1] - levels[0]) / 2
        if margin == 0:
            raise ValueError("this nu leaves no margin between the classes: raise nu")
        coef, intercept = coef / margin, intercept / margin
    return Solution(rows[coef != 0], coef[coef != 0], float(intercept), violation, solver.decomposition.steps)


class _Solver:
    """The state of one solve. Only the residuals of the active variables are up to date."""

    def __init__(
        self, kernel: Kernel, dual: Dual, tol: float, max_steps: int, report: Callable[[float], None] | None
    ) -> None:
        self.kernel, self.dual, self.tol, self.report = kernel, dual, tol, report
        self.variables = Variables(
            np.arange(len(dual)), dual.rows, dual.linear.copy(), dual.start.copy(), dual.lower, dual.upper, dual.groups
        )
        self.decomposition = Decomposition(kernel, max_steps)
        self.active = np.zeros(0, np.intp)
        self.slack = np.full(len(dual), -np.inf)  # when each variable was last active or scanned
        self.drift = np.zeros(len(dual))  # the most that its slack can have changed since
        moved = np.flatnonzero(dual.start)
        self.moves = [(moved, dual.start[moved])]  # each change of the solution, beginning from zero
        self.moves_seen = np.zeros(len(dual), np.int16)  # how many of them each residual takes into account
        self.spread = float(np.ptp(dual.linear))
        self.seen = len(dual)
        self.scans: ScanCache | None = None

    def solve_one_block(self) -> tuple[Array, float]:
        block = self.kernel.between(self.dual.rows, self.dual.rows)
        update_residuals(block, self.variables.coef, self.variables.residuals)
        self.decomposition.optimise_block(block, self.variables, self.tol)
        return self.variables.optimality()

    def solve_by_scanning(self) -> tuple[Array, float]:
        order = np.random.default_rng(0).permutation(len(self.dual))
        if self.kernel.keeps_scans:
            self.scans = ScanCache(self.kernel, self.dual.rows[order])
        if self.dual.start.any():
            self._start_from_point()
        else:
            self._start_from_sample(order)
            # Rows that were near the margin get a second look first, so that the scan of all is seldom repeated.
            self._scan(self.slack < WATCH * self.spread)
            self._optimise(self._goal(self._optimality()[1]))

        corrections = 0
        for _ in range(MAX_SCANS):
            self._scan(self.slack < self.drift)
            levels, violation = self._optimality()
            if self.kernel.precise is not None and self._goal(violation) < self.tol:
                self._shrink()
                scores = product(self.kernel.precise, self.dual.rows[self.active], self.dual.rows, self.variables.coef)
                self.variables.residuals[self.active] = self.dual.linear[self.active] - scores
                levels, violation = self._optimality()
                corrections += 1
                if corrections == MAX_CORRECTIONS:
                    self.decomposition.cache = BlockCache(self.kernel.precise)
            if violation < self.tol or not self._optimise(self._goal(violation)):
                return levels, violation
        return self._optimality()[0], violation

    def _optimality(self) -> tuple[Array, float]:
        return self.variables[self.active].optimality()

    def _goal(self, violation: float) -> float:
        """How far to optimise before the next scan. The last goal leaves room for the rounding that a scan reveals."""
        goal = violation / SCAN_GAIN
        return goal if goal > 2 * self.tol else 0.8 * self.tol

    def _start_from_sample(self, order: Array) -> None:
        """Solve roughly on a random sample that doubles, so that most rows first meet a model that is nearly right."""
        count = len(self.dual)
        rough = max(self.tol, ROUGH * self.spread)
        self.seen = 0
        while self.seen < count:
            size = max(self.seen, FIRST_SAMPLE)
            if self.seen + 1.5 * size > count:
                size = count - self.seen
            fresh = np.zeros(count, bool)
            fresh[order[self.seen : self.seen + size]] = True
            if not self.seen:  # however rare a class is
                fresh[order[self.dual.upper[order] > 0][: FIRST_SAMPLE // 4]] = True
                fresh[order[self.dual.lower[order] < 0][: FIRST_SAMPLE // 4]] = True
            self._scan(fresh)
            self._optimise(rough)
            self.seen += size

    def _start_from_point(self) -> None:
        """Begin from a start that is not zero, where no residual is known."""
        self._scan(np.ones(len(self.dual), bool))
        violation = self.variables.optimality()[1]
        self.spread = self.spread or violation
        self._optimise(self._goal(violation))

    def _scan(self, due: Array) -> None:
        """Bring the variables of this mask up to date, and make them active."""
        due[self.active] = False
        stale = np.flatnonzero(due & (self.moves_seen < len(self.moves)))
        due[self.active] = True
        self.active = np.flatnonzero(due)

        # Late in a solve, few weights have changed since a row was last seen, so it is cheaper to add the changes.
        n_support, change = np.count_nonzero(self.variables.coef), np.zeros(len(self.dual))
        for seen in reversed(range(len(self.moves))):
            moved, amounts = self.moves[seen]
            change[moved] += amounts
            if not len(stale) or np.count_nonzero(change) >= n_support:
                break
            recent = self.moves_seen[stale] >= seen
            chosen, stale = stale[recent], stale[~recent]
            self.variables.residuals[chosen] -= self._scores(chosen, change)
        self.variables.residuals[stale] = self.dual.linear[stale] - self._scores(stale, self.variables.coef)

    def _scores(self, chosen: Array, coef: Array) -> Array:
        """K @ coef, for some of the variables."""
        if self.scans is None:
            return product(self.kernel, self.dual.rows[chosen], self.dual.rows, coef)
        return self.scans.product(self.dual.rows[chosen], self.dual.rows, coef)

    def _shrink(self) -> Array:
        """Set aside the active variables that are far from the margin, and return the levels."""
        active = self.variables[self.active]
        levels, violation = active.optimality()
        slack = active.slack(levels)
        self.slack[self.active], self.drift[self.active] = slack, 0.0
        self.moves_seen[self.active] = len(self.moves)
        band = min(NEAR * self.spread, 3 * max(violation, self.tol))
        stays = slack <= band
        stays[active.worst(levels, ~stays, MIN_SPARE)] = True
        self.active = self.active[stays]
        return levels

    def _optimise(self, tol: float) -> bool:
        """Optimise the variables near the margin, and say whether any moved."""
        levels_before = self._shrink()
        active = self.variables[self.active]
        if self.scans is not None:
            self.scans.leave_room(max(len(active), len(self.decomposition.cache.block)))
        self.decomposition.optimise(active, tol, self._report)
        coef_change = active.coef - self.variables.coef[self.active]
        score_change = self.variables.residuals[self.active] - active.residuals
        self.variables.update(self.active, active)
        self.moves.append((self.active[coef_change != 0], coef_change[coef_change != 0]))
        if self.kernel.normalised:
            distance = np.sqrt(abs(coef_change @ score_change))  # that the weight vector moved
            self.drift += distance + np.abs(active.optimality()[0] - levels_before).max()
        elif coef_change.any():
            self.drift[:] = np.inf
        return bool(coef_change.any())

    def _report(self, violation: float) -> None:
        """Half of the work is taken to be seeing the rows, and half to be gaining digits."""
        if self.report is None:
            return
        digits = 0.0
        if self.seen == len(self.dual) and self.spread > self.tol:
            digits = np.log(self.spread / np.clip(violation, self.tol, self.spread)) / np.log(self.spread / self.tol)
        self.report((self.seen / len(self.dual) + digits) / 2)
