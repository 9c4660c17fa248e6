"""The default way to choose columns: grow the model, and fit the weights on the chosen columns with no L1 term.

The L1 term both selects and shrinks. On nearly equal columns it keeps several where one would do, and it hides a wide
function, whose weights must be large and nearly cancel. Forward selection has neither fault.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.compute.threads import one_blas_thread
from kernsift.fitting.relevance import Fit, Problem
from kernsift.fitting.selectivity import ROUGH_TOL, Criterion
from kernsift.objectives.loss import SmoothLoss
from kernsift.solvers.forward_selection import Subset, forward_selection
from kernsift.solvers.newton.ridge import solve_ridge

MAX_SIZE = 600  # without a budget; the search's charge for size ends growth long before
# The columns that a round chooses among. The final model is grown only once, so it can afford to look at more.
ROUGH_SAMPLE = 200
FINAL_SAMPLE = 1000
FREE_ENTRIES = 200_000  # with few rows, a sample of this many entries costs less than the rest of a round


@dataclass(frozen=True)
class Growth:
    """The `Method` whose models have ever more columns, as `sizes` lists."""

    sizes: list[int]
    function_selectivity: float
    seed: int

    def rough_fits(self, problem: Problem, beta: float) -> Iterator[Fit]:
        for subset in self._subsets(problem, beta, self.sizes, ROUGH_SAMPLE):
            if self._is_ridge(problem):
                yield Fit(problem.features, subset.columns, subset.ridge.coef[1:], subset.ridge.coef[0])
            else:
                yield self._refit(problem, subset, ROUGH_TOL)

    @one_blas_thread()  # the steps are too small for threads, and the choices must not depend on their number
    def exact_fit(self, problem: Problem, beta: float, size: int, tol: float) -> Fit:
        sizes = self.sizes[: self.sizes.index(size) + 1]
        subset = deque(self._subsets(problem, beta, sizes, FINAL_SAMPLE), maxlen=1).pop()
        if not self._is_ridge(problem):
            return self._refit(problem, subset, tol)
        ridge, gap = solve_ridge(subset.ridge, tol)
        return Fit(problem.features, subset.columns, ridge.coef[1:], ridge.coef[0], gap)

    def selectivity_of(self, problem: Problem, fit: Fit) -> float:
        """Return the least selectivity at which no column that the fit left out would enter."""
        mu = _largest_correlation(problem, fit.scores(), np.setdiff1d(problem.allowed, fit.columns))
        mu_max = self.mu_max(problem)[0]
        return min(mu / mu_max, 1.0) if mu_max else 1.0

    def mu_max(self, problem: Problem) -> Array:
        constant = np.tile(problem.smooth_loss.best_constant(), (len(problem.loss), 1))
        return np.full(problem.loss.n_outputs, _largest_correlation(problem, constant, problem.allowed))

    def _subsets(self, problem: Problem, beta: float, sizes: list[int], sample_size: int) -> Iterator[Subset]:
        rng = np.random.default_rng(self.seed)
        columns = problem.features.columns
        sample_size = max(sample_size, FREE_ENTRIES // columns.shape[1])
        return forward_selection(columns, problem.allowed, problem.smooth_loss, beta, sizes, sample_size, rng)

    def _is_ridge(self, problem: Problem) -> bool:
        """Whether the criterion on the chosen columns is the very one that forward selection works on."""
        return isinstance(problem.loss, SmoothLoss) and not self.function_selectivity

    def _refit(self, problem: Problem, subset: Subset, tol: float) -> Fit:
        chosen = replace(problem, allowed=np.sort(subset.columns))
        criterion = Criterion.of(chosen, self.function_selectivity, with_l1=False)
        return criterion.optimum(chosen, 0.0, subset.ridge.beta, tol)


def _largest_correlation(problem: Problem, scores: Array, columns: Array) -> float:
    """The least mu that keeps all these columns out of a model with these scores."""
    correlations = problem.features.columns @ problem.smooth_loss.gradient(scores)
    return float(np.abs(correlations[columns]).max(initial=0))
