"""The outer iterations. Each round builds a model of the loss around the last iterate, and solves that subproblem.

Squares get the proximal point method, other smooth losses get proximal Newton rounds, and the hinge gets the proximal
method of multipliers. In each, a proximal term that falls as 1 / sigma makes the subproblem well posed however
collinear the columns are, and sigma grows from round to round.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.objectives.hinge import Hinge
from kernsift.objectives.loss import Hessian, Loss, SmoothLoss
from kernsift.objectives.penalty import Penalty
from kernsift.solvers.newton.design import WorkingSet
from kernsift.solvers.newton.dual_function import Point, ScoreTerms
from kernsift.solvers.newton.duality import ROUNDING, hinge_bounds, hinge_multipliers, smooth_multipliers
from kernsift.solvers.newton.subproblem import MAX_STEPS, LossModel, Outcome, ProximalOperator, solve_subproblem
from kernsift.solvers.newton.system import Curvature, NewtonSystem

# The tolerances and the schedules of sigma decide only the speed. They were chosen with benchmarks/paths.py.
EXACT_MODEL_TOL = 4.0  # where the model is the loss, or has its minimiser, later rounds mend a rough solution
DESCENT_TOL = 0.4  # below 1/2, a rough solution of a quadratic model is still a direction of descent
LEAST_CURVATURE = 1e-10  # of a row's weight; the model divides by the curvature
MAX_HALVINGS = 30


class Iterate(NamedTuple):
    """What one round hands to the next, which is also a warm start."""

    coef: Array  # on the working set, intercept first
    multipliers: Array
    slacks: Array  # for the hinge: y - f in the rows whose multiplier is at a bound, and 0 in the others


class Round(NamedTuple):
    """The result of a round."""

    iterate: Iterate
    scores: Array
    feasible_multipliers: Array
    steps: int

    @classmethod
    def of(cls, outcome: Outcome, feasible_multipliers: Array) -> "Round":
        iterate = Iterate(outcome.coef, outcome.multipliers, outcome.slacks)
        return cls(iterate, outcome.scores, feasible_multipliers, outcome.steps)


class Rounds(ABC):
    """The rounds for one penalty."""

    sigma = 1e4
    growth = 4.0
    max_sigma = 1e13  # where the Newton systems near the limit of double precision

    def __init__(self, loss: Loss, penalty: Penalty) -> None:
        self.loss = loss
        self.penalty = penalty

    @abstractmethod
    def advance(self, iterate: Iterate, system: NewtonSystem) -> Round:
        """Run one round."""

    def objective(self, working_set: WorkingSet, coef: Array, scores: Array) -> float:
        """Return the loss plus the penalty."""
        groups = working_set.design.groups[working_set.indices]
        return self.loss.value(scores) + self.penalty.value(working_set.unscaled(coef), groups)

    def retreat(self) -> None:
        """Keep sigma below the value at which a factorisation has failed."""
        self.sigma /= 4
        self.max_sigma = self.sigma

    def _solve(self, model: LossModel, iterate: Iterate, system: NewtonSystem, scale: float = 1.0) -> Outcome:
        """Solve the subproblem, and let sigma grow the faster the easier that was."""
        weight = scale * self.loss.weights.sum() / (10 * self.sigma)
        prox = ProximalOperator(self.penalty, system.working_set, iterate.coef, weight)
        outcome = solve_subproblem(prox, model, system, iterate.multipliers)
        if outcome.steps == MAX_STEPS:
            self.sigma /= self.growth
        elif outcome.steps > 1:
            self.sigma = min(self.sigma * self.growth, self.max_sigma)
        else:
            self.sigma = min(self.sigma * self.growth**2, self.max_sigma)
        return outcome


def rounds_for(loss: Loss, penalty: Penalty) -> Rounds:
    """Return the rounds that suit the loss."""
    if not isinstance(loss, SmoothLoss):
        return MethodOfMultipliers(loss, penalty)
    if loss.is_quadratic:
        return ProximalPoint(loss, penalty)
    return ProximalNewton(loss, penalty)


class QuadraticModel:
    """The second-order Taylor model of a smooth loss at some scores."""

    def __init__(self, loss: SmoothLoss, scores: Array, tolerance: float) -> None:
        hessian = loss.hessian(scores)
        diagonal = np.maximum(hessian.diagonal, LEAST_CURVATURE * loss.row_weights(scores))
        self.metric = hessian._replace(diagonal=diagonal)
        self.tolerance = tolerance
        no_wall = np.zeros((3, scores.size))
        self.terms = ScoreTerms(scores.ravel(), -loss.gradient(scores).ravel(), diagonal.ravel(), *no_wall)

    def curvature(self, point: Point) -> Curvature:
        return Curvature(self.metric, np.ones(1), self.metric.diagonal.T)


class ProximalPoint(Rounds):
    """Rounds for a quadratic loss, which is its own model."""

    loss: SmoothLoss

    def advance(self, iterate: Iterate, system: NewtonSystem) -> Round:
        # The model is centred on the last multipliers, so that the subproblem measures its move from them.
        zeros = np.zeros(iterate.multipliers.shape)
        center = -(iterate.multipliers + self.loss.gradient(zeros)) / self.loss.curvature(zeros)
        outcome = self._solve(QuadraticModel(self.loss, center, EXACT_MODEL_TOL), iterate, system)
        feasible = smooth_multipliers(self.loss, outcome.model_scores)
        return Round.of(outcome, feasible)


class ProximalNewton(Rounds):
    """Rounds for any smooth loss: minimise its quadratic model, and step back until the objective has fallen."""

    loss: SmoothLoss
    max_sigma = 1e10  # rows that are far from the boundary have tiny multipliers, which rounding reaches sooner

    def advance(self, iterate: Iterate, system: NewtonSystem) -> Round:
        working_set = system.working_set
        old_scores = working_set.scores(iterate.coef)
        outcome = self._solve(QuadraticModel(self.loss, old_scores, DESCENT_TOL), iterate, system)
        coef, scores = outcome.coef, outcome.scores
        limit = self.objective(working_set, iterate.coef, old_scores) * (1 + ROUNDING)
        for _ in range(MAX_HALVINGS):
            if self.objective(working_set, coef, scores) <= limit:
                break
            coef = (coef + iterate.coef) / 2
            scores = (scores + old_scores) / 2
        feasible = smooth_multipliers(self.loss, scores)
        return Round.of(outcome._replace(coef=coef, scores=scores), feasible)


class AugmentedHinge:
    """The hinge in the augmented Lagrangian, where two proximal terms round it off.

    One holds the multipliers near their last values. The other replaces their bounds by a steep wall, which the last
    slacks move so that it is exact at the solution.
    """

    tolerance = EXACT_MODEL_TOL

    def __init__(self, loss: Loss, iterate: Iterate, sigma: float, scale: float) -> None:
        self._weights = loss.weights
        # The curvature for each unit of a row's weight, where its multiplier is free and where it is past a wall.
        self._free = sigma * scale
        self._bound = 1 / (1 / self._free + sigma / scale)
        self.metric = Hessian(self._free * self._weights[:, None])
        steepness = sigma / scale / self._weights
        lower, upper = hinge_bounds(loss)
        shift = iterate.slacks[:, 0] / steepness
        self.terms = ScoreTerms(
            anchor=loss.signs(iterate.multipliers)[:, 0],
            center=iterate.multipliers[:, 0],
            curvature=self._free * self._weights,
            lower=lower[:, 0] - shift,
            upper=upper[:, 0] - shift,
            steepness=steepness,
        )

    def curvature(self, point: Point) -> Curvature:
        row_weights = np.array([self._weights * (point.slacks == 0), self._weights])
        factors = np.array([self._free - self._bound, self._bound])
        diagonal = factors[0] * row_weights[0] + factors[1] * row_weights[1]
        return Curvature(Hessian(diagonal[:, None]), factors, row_weights)


class MethodOfMultipliers(Rounds):
    """Rounds for the hinge, with one output.

    Attributes
    ----------
    scale : float
        The expected size of the multipliers, relative to the row weights. It balances the two proximal terms.
    """

    loss: Hinge
    sigma = 10.0
    growth = 2.0
    max_sigma = 1e6
    scale = 1.0

    def advance(self, iterate: Iterate, system: NewtonSystem) -> Round:
        model = AugmentedHinge(self.loss, iterate, self.sigma, self.scale)
        outcome = self._solve(model, iterate, system, self.scale)
        # Weaken the proximal term on whichever side, weights or multipliers, has the farther to go.
        self.scale *= min(max((outcome.dual_move / outcome.primal_move) ** 0.25, 0.5), 2.0)
        feasible = hinge_multipliers(self.loss, outcome.multipliers, outcome.slacks)
        return Round.of(outcome, feasible)
