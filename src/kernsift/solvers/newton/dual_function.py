"""The compiled dual function of a subproblem: what a vector of multipliers implies, and the line search on it.

All arrays here are flat, with an entry for each weight or for each score.
"""

from typing import NamedTuple

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.compute.jit import compiled

MAX_LINE_SEARCH_STEPS = 40
LINE_SEARCH_TOL = 0.01  # the share of the starting slope that may remain
LEAST_ADVANCE = 0.05  # of the bracket, so that false position cannot stall at its low end


class WeightTerms(NamedTuple):
    """The weights that correlations s imply: threshold(offset + s) / curvature.

    The threshold moves each entry towards zero by its `threshold`, and then shortens each group by its
    `group_threshold`. Without a group term, `group_threshold` is empty.
    """

    offset: Array
    threshold: Array
    curvature: Array
    groups: Array
    group_threshold: Array


class ScoreTerms(NamedTuple):
    """The scores that multipliers theta imply: anchor - (theta - center) / curvature - slack.

    The slack is how far theta lies outside its bounds, times the `steepness` of the wall that stands there.
    """

    anchor: Array
    center: Array
    curvature: Array
    lower: Array
    upper: Array
    steepness: Array


class Point(NamedTuple):
    """Multipliers, their correlations with the columns, and all that these imply."""

    multipliers: Array
    correlations: Array
    coef: Array
    group_shares: Array  # of each group's length, what passes its threshold
    model_scores: Array
    slacks: Array


def point_at(weight_terms: WeightTerms, score_terms: ScoreTerms, multipliers: Array, correlations: Array) -> Point:
    """Return a new point, with its own copy of the multipliers."""
    shares = np.empty(len(weight_terms.group_threshold))
    by_score = np.empty((2, multipliers.size))
    point = Point(multipliers.flatten(), correlations.flatten(), np.empty(correlations.size), shares, *by_score)
    move(weight_terms, score_terms, point, point.multipliers, point.correlations, 0.0)
    return point


@compiled()
def move(
    weight_terms: WeightTerms, score_terms: ScoreTerms, point: Point, step: Array, step_correlations: Array, by: float
) -> None:
    """Add a multiple of a step to the point, in place, and update what it implies."""
    offset, threshold, curvature, groups, group_threshold = weight_terms
    multipliers, correlations, coef, shares, model_scores, slacks = point
    for i in range(len(coef)):
        correlations[i] += by * step_correlations[i]
        value = offset[i] + correlations[i]
        coef[i] = value - min(max(value, -threshold[i]), threshold[i])
    if len(shares):
        squared_norms = np.zeros(len(shares))
        for i in range(len(coef)):
            squared_norms[groups[i]] += coef[i] ** 2
        for group in range(len(shares)):
            norm = np.sqrt(squared_norms[group])
            shares[group] = 1 - group_threshold[group] / norm if norm > group_threshold[group] else 0.0
        for i in range(len(coef)):
            coef[i] *= shares[groups[i]]
    for i in range(len(coef)):
        coef[i] /= curvature[i]

    anchor, center, row_curvature, lower, upper, steepness = score_terms
    for j in range(len(multipliers)):
        multipliers[j] += by * step[j]
    for j in range(len(multipliers)):
        slacks[j] = steepness[j] * (multipliers[j] - min(max(multipliers[j], lower[j]), upper[j]))
    for j in range(len(multipliers)):
        model_scores[j] = anchor[j] - (multipliers[j] - center[j]) / row_curvature[j] - slacks[j]


@compiled(fastmath=True)
def line_search(
    weight_terms: WeightTerms,
    score_terms: ScoreTerms,
    point: Point,
    step: Array,
    step_correlations: Array,
    slope: float,
) -> None:
    """Move the point to the minimum along the step, up to the step's full length.

    The derivative along the step rises from `slope`, which is negative. False position, with the Illinois rule, finds
    where it is zero.
    """
    low, low_slope = 0.0, slope
    high, high_slope = 1.0, 0.0
    reached, length, last_derivative = 0.0, 1.0, 0.0
    for _ in range(MAX_LINE_SEARCH_STEPS):
        move(weight_terms, score_terms, point, step, step_correlations, length - reached)
        reached = length
        derivative = 0.0
        for i in range(len(point.coef)):
            derivative += point.coef[i] * step_correlations[i]
        for j in range(len(step)):
            derivative -= point.model_scores[j] * step[j]
        if abs(derivative) <= -LINE_SEARCH_TOL * slope or (derivative < 0 and length == 1):
            return
        if derivative < 0:
            low, low_slope = length, derivative
            if last_derivative < 0:
                high_slope /= 2
        else:
            high, high_slope = length, derivative
            if last_derivative > 0:
                low_slope /= 2
        last_derivative = derivative
        length = low + (high - low) * max(low_slope / (low_slope - high_slope), LEAST_ADVANCE)
