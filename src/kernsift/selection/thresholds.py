"""From probabilities to labels, as the metric or the class weights ask."""

from dataclasses import replace

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.model.heads import Probabilities
from kernsift.model.metrics import Answers, Metric

# The metrics for which the most probable class is not the best answer. A class's threshold is a power of its share of
# the rows: power 0 gives the most probable class, and power 1 is the best rule for balanced accuracy. The best rule for
# MCC lies between the two, where held-out rows find it.
POWERS = {"balanced_accuracy": np.ones(1), "mcc": np.linspace(0, 1, 11)}


def needs_threshold(metric: Metric) -> bool:
    """Return whether a metric wants other labels than the most probable."""
    return metric.name in POWERS


def choose_thresholds(metric: Metric, shares: Array, probabilities: Array, codes: Array, weights: Array) -> Array:
    """Return the thresholds, one for each class, that give these held-out rows the best value of the metric."""
    candidates = [shares**power / np.sum(shares**power) for power in POWERS[metric.name]]
    values = [metric(codes, Answers((probabilities / each).argmax(axis=1)), weights) for each in candidates]
    return candidates[int(np.argmax(values))]


def undo_class_weights(head: Probabilities, class_weights: Array) -> Probabilities:
    """Move class weights out of a head's probabilities and into its thresholds.

    Training with class weights multiplies each class's odds by its weight. The result gives the same labels as
    `head`, and probabilities for the classes as they really occur.
    """
    logs = np.log(class_weights)
    shifts = [logs[positive] - (0.0 if negative is None else logs[negative]) for positive, negative in head.sides()]
    return replace(head, offset=head.offset - np.array(shifts), thresholds=weights_as_thresholds(class_weights))


def weights_as_thresholds(class_weights: Array) -> Array:
    """Return the thresholds that minimise the expected weight of a mistake."""
    return (1 / class_weights) / np.sum(1 / class_weights)
