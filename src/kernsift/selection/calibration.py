"""From held-out scores to probabilities that mean what they say."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from kernsift.compute.arrays import Array
from kernsift.model.heads import Probabilities, Vote

LEAST_SLOPE = 1e-3  # scores that say nothing give nearly constant probabilities, but are never turned upside down
# Scores that are logits already should change only on evidence. This is the precision of a normal prior that holds
# the slope at 1 and the offsets at 0, and so is worth about as much as ten rows.
LOGIT_PRIOR = 2.0
FLAT_PRIOR = 1e-12  # for margins, whose scale is unknown; it only keeps Newton's equations solvable
MAX_ITER = 100
TOLERANCE = 1e-9  # of the loss per row


def calibrate(head: Vote, scores: Array, codes: Array, weights: Array) -> Probabilities:
    """Fit the slopes and offsets that turn scores into probabilities.

    One output, or one for each pair of classes, gets Platt's sigmoid. Outputs for each class get a softmax with one
    slope and an offset for each class.

    Parameters
    ----------
    head : Vote or Probabilities
        What the scores mean. With `Probabilities`, they give logits that need only a correction.
    scores : ndarray of shape (n_rows, n_outputs)
        Scores from models that were not trained on these rows.
    codes : ndarray of shape (n_rows,)
        The class numbers.
    weights : ndarray of shape (n_rows,)

    Returns
    -------
    Probabilities

    Examples
    --------
    >>> scores = np.repeat([[-1.0], [1.0]], 100, axis=0)
    >>> codes = np.repeat([0, 1, 0, 1], [80, 20, 20, 80])
    >>> head = calibrate(Vote(np.array(["no", "yes"])), scores, codes, np.ones(200))
    >>> head.probabilities(np.array([[1.0]])).round(1)
    array([[0.2, 0.8]])
    """
    if isinstance(head, Probabilities):
        start, prior = head, LOGIT_PRIOR
    else:
        start, prior = Probabilities(head.classes, head.scheme, head.by_pair, break_ties=head.break_ties), FLAT_PRIOR
    if not weights.any():
        return start
    logits = start.slope * scores + start.offset
    weights = weights / weights[weights > 0].mean()
    if len(head.classes) == 2:
        slope, offset = fit_sigmoids(logits[:, 0], codes == 1, weights, np.zeros(len(codes), np.intp), 1, prior)
    elif head.pairwise:
        slope, offset = _fit_pairs(logits, codes, weights, len(head.classes), prior)
    else:
        slope, offset = _fit_softmax(logits, codes, weights, prior)
    return replace(start, slope=slope * start.slope, offset=slope * start.offset + offset)


def sharpen(head: Probabilities, scores: Array, codes: Array, weights: Array) -> Probabilities:
    """Fit the power of probabilities that are coupled from pairs. Other heads are returned as they are.

    Each pair's sigmoid keeps a little doubt, and coupling adds up the doubt of all the pairs, so with many classes
    LIBSVM's probabilities are too even. On real tables the power is between 1 and 2, and can halve the log loss.
    """
    if not head.pairwise or not weights.any():
        return head
    logits = np.log(replace(head, sharpness=1.0).probabilities(scores))
    slope, _ = _fit_softmax(logits, codes, weights / weights[weights > 0].mean(), LOGIT_PRIOR, with_offsets=False)
    return replace(head, sharpness=float(slope[0]))


def fit_sigmoids(
    scores: Array, is_positive: Array, weights: Array, outputs: Array, n_outputs: int, prior: float = FLAT_PRIOR
) -> tuple[Array, Array]:
    """Fit P(positive) = 1 / (1 + exp(-slope * score - offset)) for many outputs at once, by Newton's method.

    The targets are Platt's (1999): not 0 and 1, but what Laplace's rule gives for that many rows, so that separable
    rows get a finite slope.

    Parameters
    ----------
    scores, is_positive, weights, outputs : ndarray of shape (n_scores,)
        Each held-out score, whether its row is of the positive class, its weight, and the output that gave it.
    n_outputs : int
    prior : float
        The precision of a normal prior around slope 1 and offset 0.

    Returns
    -------
    slope, offset : ndarray of shape (n_outputs,)
        An output that lacks rows of either class keeps 1 and 0.
    """

    def total(values: Array) -> Array:
        return np.bincount(outputs, weights * values, n_outputs)

    positives, negatives = total(is_positive), total(~is_positive)
    targets = np.where(is_positive, ((positives + 1) / (positives + 2))[outputs], (1 / (negatives + 2))[outputs])
    size = np.maximum(positives + negatives, 1)
    centre = total(scores) / size
    centred = scores - centre[outputs]

    # The logit is slope * centred + level, which keeps the two equations apart when the scores hardly vary.
    def loss(slope: Array, level: Array) -> Array:
        logits = slope[outputs] * centred + level[outputs]
        penalty = prior / 2 * ((slope - 1) ** 2 + (level - centre) ** 2)
        return total(np.logaddexp(0, logits) - targets * logits) + penalty

    slope = np.full(n_outputs, LEAST_SLOPE)
    level = np.log((positives + 1) / (negatives + 1))
    current = loss(slope, level)
    damping = np.ones(n_outputs)
    for _ in range(MAX_ITER):
        p = expit(slope[outputs] * centred + level[outputs])
        residuals, curvatures = p - targets, p * (1 - p)
        slope_gradient = total(residuals * centred) + prior * (slope - 1)
        level_gradient = total(residuals) + prior * (level - centre)
        slope_curvature = total(curvatures * centred**2) + prior
        level_curvature = total(curvatures) + prior
        mixed = total(curvatures * centred)
        reduced_curvature = np.maximum(slope_curvature - mixed**2 / level_curvature, prior)
        slope_step = -(slope_gradient - mixed * level_gradient / level_curvature) / reduced_curvature
        slope_step = np.maximum(slope_step, LEAST_SLOPE - slope)
        level_step = -(level_gradient + mixed * slope_step) / level_curvature
        promised = -(slope_gradient * slope_step + level_gradient * level_step)
        if (damping * promised <= TOLERANCE * size).all():
            break
        tried_slope, tried_level = slope + damping * slope_step, level + damping * level_step
        tried = loss(tried_slope, tried_level)
        improved = tried <= current
        slope = np.where(improved, tried_slope, slope)
        level = np.where(improved, tried_level, level)
        current = np.where(improved, tried, current)
        damping = np.where(improved, 1.0, damping / 2)

    has_both = (positives > 0) & (negatives > 0)
    return np.where(has_both, slope, 1.0), np.where(has_both, level - slope * centre, 0.0)


def _fit_pairs(scores: Array, codes: Array, weights: Array, n_classes: int, prior: float) -> tuple[Array, Array]:
    """A sigmoid for each pair of classes, from the rows of those two classes."""
    first, second = np.triu_indices(n_classes, 1)
    pair_of = np.zeros((n_classes, n_classes), np.intp)
    pair_of[first, second] = pair_of[second, first] = np.arange(len(first))
    rows, others = np.nonzero(codes[:, None] != np.arange(n_classes))
    pairs = pair_of[codes[rows], others]
    return fit_sigmoids(scores[rows, pairs], codes[rows] < others, weights[rows], pairs, len(first), prior)


def _fit_softmax(
    scores: Array, codes: Array, weights: Array, prior: float, with_offsets: bool = True
) -> tuple[Array, Array]:
    """One slope, and an offset for each class. The offsets always have a prior, since a class may have no rows."""
    n_rows, n_classes = scores.shape
    size = weights.sum()
    # As in Platt's targets, one imagined mistake keeps the slope finite where the rows are separable.
    doubt = 1 / (size + 2)
    targets = np.full(scores.shape, doubt / (n_classes - 1))
    targets[np.arange(n_rows), codes] = 1 - doubt
    centred = scores - scores.mean(axis=1, keepdims=True)
    spread = float(centred.std()) or 1.0  # the search is for slope * spread, which is of the offsets' size

    def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
        slope, offset = parameters[0] / spread, parameters[1:]
        log_p = log_softmax(slope * centred + offset, axis=1)
        residuals = weights[:, None] * (np.exp(log_p) - targets)
        penalty = (prior * (slope - 1) ** 2 + LOGIT_PRIOR * offset @ offset) / 2
        loss = penalty - weights @ (targets * log_p).sum(axis=1)
        slope_gradient = np.vdot(residuals, centred) + prior * (slope - 1)
        offset_gradient = residuals.sum(axis=0) + LOGIT_PRIOR * offset
        return loss / size, np.append(slope_gradient / spread, offset_gradient) / size

    start = np.append(spread if prior == LOGIT_PRIOR else 1.0, np.zeros(n_classes))
    bounds = [(LEAST_SLOPE * spread, None)] + [(None, None) if with_offsets else (0, 0)] * n_classes
    options = {"maxiter": MAX_ITER, "ftol": np.sqrt(TOLERANCE) / 10}
    found = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    return np.full(n_classes, found[0] / spread), found[1:]
