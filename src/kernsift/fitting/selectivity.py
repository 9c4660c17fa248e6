"""The thesis's way to choose columns: the exact optimum of the criterion at a given selectivity."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.fitting.relevance import Fit, Problem, side_by_side
from kernsift.objectives.loss import Loss
from kernsift.objectives.penalty import Penalty
from kernsift.solvers.newton.design import Design
from kernsift.solvers.newton.solver import NewtonSolver

ROUGH_TOL = 1e-2  # the gap of a fit that is only judged on held-out rows, or only a warm start
WARM_START_STEP = 0.25  # the ratio of the selectivities by which a path is approached from the empty model
MAX_WARM_STARTS = 8
CUT = 0.7  # the share that one cut keeps; after each, what is left takes over the work of what was dropped


@dataclass(frozen=True)
class Criterion:
    """The criterion, with mu and nu measured against the values that would empty the model.

    Attributes
    ----------
    unit_mu_max, unit_nu : ndarray
        For each separable part of the loss, mu_max and nu, divided by the rows' total weight. A fold has less weight
        than the whole, and its penalty shrinks in proportion.
    function_selectivity : float
        nu / nu_max.
    """

    unit_mu_max: Array
    unit_nu: Array
    function_selectivity: float

    @classmethod
    def of(cls, problem: Problem, function_selectivity: float, with_l1: bool = True) -> "Criterion":
        """Find the least mu and the least nu that each empty the problem's model, for the terms that are wanted."""
        design, parts = _design_and_parts(problem, grouped=function_selectivity > 0)
        mu_max, nu_max = np.zeros((2, len(parts)))
        for number, part in enumerate(parts):
            solver = NewtonSolver(design, part, problem.features.backend)
            if with_l1:
                mu_max[number] = solver.emptying_factor(Penalty(mu=1, beta=0))
            if function_selectivity > 0:
                nu_max[number] = solver.emptying_factor(Penalty(mu=0, beta=0, nu=1))
        weight = problem.loss.weights.sum()
        return cls(mu_max / weight, function_selectivity * nu_max / weight, function_selectivity)

    def mu_max(self, problem: Problem) -> Array:
        """Return mu_max for each output."""
        return np.broadcast_to(self.unit_mu_max, problem.loss.n_outputs) * problem.loss.weights.sum()

    def path(self, problem: Problem, selectivities: Array, betas: Array, tol: float) -> list[Fit]:
        """Return the optimum for each pair of a selectivity and a beta."""
        design, parts = _design_and_parts(problem, grouped=self.function_selectivity > 0)
        weight = problem.loss.weights.sum()
        order = np.argsort(-selectivities, kind="stable")
        warm_starts = WARM_START_STEP ** np.arange(1, MAX_WARM_STARTS + 1)
        warm_starts = warm_starts[warm_starts > selectivities.max()] if selectivities.max() else warm_starts[:0]
        fits: list[list[Fit]] = [[] for _ in order]
        for part, mu_max, nu in zip(parts, weight * self.unit_mu_max, weight * self.unit_nu, strict=True):
            solver = NewtonSolver(design, part, problem.features.backend)
            for selectivity in warm_starts:
                solver.solve(Penalty(selectivity * mu_max, betas[order[0]], nu), ROUGH_TOL)
            for point in order:
                if max(selectivities[point], self.function_selectivity) >= 1:
                    solution = solver.empty()
                else:
                    solution = solver.solve(Penalty(selectivities[point] * mu_max, betas[point], nu), tol)
                used = solution.coef.any(axis=1)
                columns, coef = problem.allowed[used], solution.coef[used]
                fits[point].append(Fit(problem.features, columns, coef, solution.intercept, solution.gap))
        return [side_by_side(by_part) for by_part in fits]

    def optimum(self, problem: Problem, selectivity: float, beta: float, tol: float) -> Fit:
        """Return one point of the path."""
        return self.path(problem, np.array([selectivity]), np.array([beta]), tol)[0]


@dataclass(frozen=True)
class AtSelectivity:
    """The `Method` with one model: the optimum at this selectivity.

    If that breaks a budget, the functions or objects with the least weight are cut, and the model is the optimum on
    those that are left.
    """

    criterion: Criterion
    selectivity: float
    max_objects: int
    max_functions: int

    @property
    def sizes(self) -> list[int]:
        return [self.max_objects]

    def rough_fits(self, problem: Problem, beta: float) -> Iterator[Fit]:
        yield self.exact_fit(problem, beta, self.max_objects, ROUGH_TOL)

    def exact_fit(self, problem: Problem, beta: float, size: int, tol: float) -> Fit:
        while True:
            fit = self.criterion.optimum(problem, self.selectivity, beta, tol)
            if len(fit.functions) > self.max_functions:
                problem = _cut(problem, fit, problem.features.function_of, self.max_functions)
            elif len(fit.objects) > size:
                problem = _cut(problem, fit, problem.features.row_of, size)
            else:
                return fit

    def selectivity_of(self, problem: Problem, fit: Fit) -> float:
        return self.selectivity

    def mu_max(self, problem: Problem) -> Array:
        return self.criterion.mu_max(problem)


def _cut(problem: Problem, fit: Fit, owners: Array, budget: int) -> Problem:
    """Keep the columns of the heaviest owners, which are the functions or the objects."""
    masses = np.bincount(owners[fit.columns], np.abs(fit.coef).sum(axis=1))
    n_kept = max(budget, int(CUT * np.count_nonzero(masses)))
    heaviest = np.argsort(-masses, kind="stable")[:n_kept]
    return replace(problem, allowed=problem.allowed[np.isin(owners[problem.allowed], heaviest)])


def _design_and_parts(problem: Problem, grouped: bool) -> tuple[Design, list[Loss]]:
    """What the solver takes: the allowed columns on the rows that have weight, and the separable parts of the loss."""
    columns = problem.features.columns
    rows = np.flatnonzero(problem.loss.weights)
    if (len(problem.allowed), len(rows)) != columns.shape:
        columns = columns[np.ix_(problem.allowed, rows)]
    groups = problem.features.function_of[problem.allowed] if grouped else None
    return Design(columns.T, groups), problem.loss[rows].parts()
