"""One round's subproblem, which semismooth Newton steps solve in its dual variables, the multipliers theta.

The subproblem is a model of the loss, plus the penalty, plus a proximal term that holds the weights near their last
values. Any theta implies weights, through the penalty's proximal operator, and implies scores, through the model of
the loss. It solves the subproblem when those weights give those scores. The difference is the gradient of a convex
function of theta, which each step lowers.
"""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg.blas import ddot

from kernsift.compute.arrays import Array
from kernsift.objectives.loss import Hessian
from kernsift.objectives.penalty import Penalty
from kernsift.solvers.newton.design import WorkingSet
from kernsift.solvers.newton.dual_function import Point, ScoreTerms, WeightTerms, line_search, point_at
from kernsift.solvers.newton.system import Curvature, Jacobian, NewtonSystem

MAX_STEPS = 40
TINY = 1e-100  # keeps a ratio of two squared lengths finite


class LossModel(Protocol):
    """A piecewise quadratic model of a loss.

    Attributes
    ----------
    terms : ScoreTerms
        Give the scores at which the model's slope is minus the multipliers.
    metric : Hessian
        Measures differences of scores.
    tolerance : float
        The error at which the subproblem counts as solved, relative to the length of its move.
    """

    terms: ScoreTerms
    metric: Hessian
    tolerance: float

    def curvature(self, point: Point) -> Curvature:
        """Return the model's second derivatives at the point's scores."""


class ProximalOperator:
    """For correlations s, the weights a that minimise penalty(a) + weight ||a - center||^2 / 2 - s.a.

    It works in the units of the working set. The ridge term counts towards the proximal `weight`, so a column with
    enough ridge of its own gets no proximal term, and its weight is exact at once.
    """

    def __init__(self, penalty: Penalty, working_set: WorkingSet, center: Array, weight: float) -> None:
        design, indices = working_set.design, working_set.indices
        self.center = center
        self.weight = weight
        n_outputs = center.shape[1]
        # The intercept has no penalty, and is alone in group 0.
        inverse_scales = np.append(0, 1 / design.scales[indices]).repeat(n_outputs)
        groups = np.append(0, design.groups[indices] + 1).repeat(n_outputs)
        group_threshold = np.zeros(0)
        if penalty.nu:
            group_threshold = np.zeros(groups.max() + 1)
            group_threshold[groups] = penalty.nu * inverse_scales
        ridge = 2 * penalty.beta * inverse_scales**2
        curvature = np.maximum(ridge, weight)
        offset = (curvature - ridge) * center.ravel()
        self.terms = WeightTerms(offset, penalty.mu * inverse_scales, curvature, groups, group_threshold)

    def jacobian(self, point: Point) -> Jacobian:
        """Return the derivative of the point's weights by its correlations."""
        shape, curvature, groups = self.center.shape, self.terms.curvature, self.terms.groups
        diagonal = (point.coef != 0) / curvature
        directions = []
        if len(point.group_shares):
            shares = point.group_shares[groups]
            diagonal *= shares
            for group in 1 + np.flatnonzero(point.group_shares[1:]):
                members = np.where(groups == group, point.coef, 0)
                direction = members * np.sqrt((1 - shares) / curvature / np.square(members).sum())
                directions.append(direction.reshape(shape))
        diagonal = diagonal.reshape(shape)
        diagonal[0] = 1 / self.weight  # the intercept is always active
        return Jacobian(diagonal, directions)


class Outcome(NamedTuple):
    """Where the steps ended. The moves are squared lengths, each in the measure of its own proximal term."""

    coef: Array
    multipliers: Array
    slacks: Array
    scores: Array
    model_scores: Array
    steps: int
    primal_move: float
    dual_move: float


def solve_subproblem(prox: ProximalOperator, model: LossModel, system: NewtonSystem, start: Array) -> Outcome:
    """Take Newton steps from the multipliers `start`, at least one, until the error is small beside the move."""
    working_set = system.working_set
    point = point_at(prox.terms, model.terms, start, working_set.correlations(start))
    # These are views of the point, which the line search moves in place.
    coef = point.coef.reshape(prox.center.shape)
    multipliers = point.multipliers.reshape(start.shape)
    model_scores = point.model_scores.reshape(start.shape)
    for steps in range(MAX_STEPS + 1):
        scores = working_set.scores(coef)
        residual = model_scores - scores
        error = _dot(residual, model.metric.times(residual))
        primal_change, dual_change = coef - prox.center, point.multipliers - model.terms.center
        primal_move = prox.weight * _dot(primal_change, primal_change) + TINY
        dual_move = _dot(dual_change, dual_change / model.terms.curvature) + TINY
        if steps == MAX_STEPS or (steps > 0 and error <= model.tolerance**2 * (primal_move + dual_move)):
            break
        step = system.solve(prox.jacobian(point), model.curvature(point), residual)
        slope = -_dot(step, residual)
        if not slope < 0:  # only rounding error is left
            break
        line_search(prox.terms, model.terms, point, step.ravel(), working_set.correlations(step).ravel(), slope)
    slacks = point.slacks.reshape(start.shape)
    return Outcome(coef, multipliers, slacks, scores, model_scores, steps, primal_move, dual_move)


def _dot(left: Array, right: Array) -> float:
    return ddot(left.ravel(), right.ravel())
