"""The metrics by which models are chosen and reported. They need only NumPy, so prediction can use them too."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from kernsift.compute.arrays import Array

# A metric of fixed answers, as a function of the rows' weights. Standard errors call it with many weightings.
Weighted = Callable[[Array], float]
BLOCKS = 40  # of rows, for the jackknife; a standard error is then itself known to about a ninth
LEAST_PROBABILITY = 1e-15  # keeps the log loss finite


@dataclass(frozen=True)
class Answers:
    """What a model says about some rows.

    Parameters
    ----------
    labels : ndarray of shape (n_rows,)
        The predicted class numbers, or the predicted values.
    probabilities : ndarray of shape (n_rows, n_classes), default=None
        The probability of each class.
    ranks : ndarray of shape (n_rows, n_classes), default=None
        Values that rise with the belief in each class.
    """

    labels: Array
    probabilities: Array | None = None
    ranks: Array | None = None


@dataclass(frozen=True)
class Metric:
    """A measure of how well answers agree with the truth.

    Attributes
    ----------
    name : str
        What settings and tables call it.
    title : str
        What sentences call it.
    needs : {"values", "labels", "ranks", "probabilities"}
        The answers that it looks at. Only "values" is for regression.
    greater_is_better : bool
    """

    name: str
    title: str
    needs: Literal["values", "labels", "ranks", "probabilities"]
    greater_is_better: bool
    function: Callable[[Array, Array], Weighted]

    def applies_to(self, answers: Answers) -> bool:
        """Return whether the answers hold what this metric looks at."""
        return self._looked_at(answers) is not None

    def weighted(self, truth: Array, answers: Answers) -> Weighted:
        """Return the metric as a function of the rows' weights. `truth` holds class numbers or values."""
        looked_at = self._looked_at(answers)
        if looked_at is None:
            raise ValueError(f"{self.title} needs {self.needs}, which this model does not give")
        return self.function(truth, looked_at)

    def __call__(self, truth: Array, answers: Answers, weights: Array | None = None) -> float:
        """Return the metric's value, or NaN where it has none, such as the AUC of a single class."""
        return self.weighted(truth, answers)(np.ones(len(truth)) if weights is None else weights)

    def _looked_at(self, answers: Answers) -> Array | None:
        if self.needs == "probabilities":
            return answers.probabilities
        if self.needs == "ranks":
            return answers.ranks
        return answers.labels


def jackknife_error(left_out: Array) -> float:
    """Return the standard error of a statistic, from its values with each block of rows left out in turn."""
    values = left_out[~np.isnan(left_out)]
    if len(values) < 2:
        return np.inf
    return float(np.sqrt((len(values) - 1) * values.var()))


def deal_blocks(units: Array, n_blocks: int = BLOCKS) -> Array:
    """Return a block for each row, for the jackknife. Rows that share a unit, such as a group, share a block."""
    distinct, unit_of_row = np.unique(units, return_inverse=True)
    return np.random.default_rng(0).permutation(len(distinct))[unit_of_row] % n_blocks


def leave_each_out(metric: Weighted, blocks: Array, weights: Array) -> Array:
    """Return a metric's values with each block of rows left out in turn.

    The difference of two such arrays, for two models on the same rows, gives the standard error of their difference.
    """
    return np.array([metric(np.where(blocks == block, 0.0, weights)) for block in range(blocks.max() + 1)])


def _ratio(numerator: Any, denominator: Any) -> float:
    return float(numerator / denominator) if denominator > 0 else np.nan


def _mean_of(values: Array) -> Weighted:
    return lambda weights: _ratio(weights @ values, weights.sum())


def _squared_error(truth: Array, predicted: Array) -> Weighted:
    return _mean_of((truth - predicted) ** 2)


def _absolute_error(truth: Array, predicted: Array) -> Weighted:
    return _mean_of(np.abs(truth - predicted))


def _r_squared(truth: Array, predicted: Array) -> Weighted:
    squares = (truth - predicted) ** 2

    def value(weights: Array) -> float:
        mean = _ratio(weights @ truth, weights.sum())
        return 1 - _ratio(weights @ squares, weights @ (truth - mean) ** 2)

    return value


def _log_loss(truth: Array, probabilities: Array) -> Weighted:
    of_truth = probabilities[np.arange(len(truth)), truth]
    return _mean_of(-np.log(np.maximum(of_truth, LEAST_PROBABILITY)))


def _accuracy(truth: Array, predicted: Array) -> Weighted:
    return _mean_of((truth == predicted).astype(np.float64))


def _balanced_accuracy(truth: Array, predicted: Array) -> Weighted:
    right = truth == predicted

    def value(weights: Array) -> float:
        sizes = np.bincount(truth, weights)
        present = sizes > 0
        recalls = np.bincount(truth, weights * right)[present] / sizes[present]
        return _ratio(recalls.sum(), len(recalls))

    return value


def _matthews_correlation(truth: Array, predicted: Array) -> Weighted:
    right = truth == predicted
    n_classes = int(max(truth.max(), predicted.max())) + 1

    def value(weights: Array) -> float:
        sizes = np.bincount(truth, weights, n_classes)
        calls = np.bincount(predicted, weights, n_classes)
        if np.count_nonzero(sizes) < 2 or np.count_nonzero(calls) < 2:
            return 0.0
        total = weights.sum()
        covariance = (weights @ right) * total - sizes @ calls
        return _ratio(covariance, np.sqrt(total**2 - sizes @ sizes) * np.sqrt(total**2 - calls @ calls))

    return value


def _mean_over_classes(truth: Array, ranks: Array, area: Callable[[Array, Array], float]) -> Weighted:
    """The mean of an area over the classes, each against the rest; of two classes, only the second counts.

    `area` gets the weight of the positive rows and of the negative ones at each distinct rank, from the top down.
    """
    n_classes = ranks.shape[1]
    counted = [1] if n_classes == 2 else range(n_classes)
    curves = [(truth == k, np.unique(-ranks[:, k], return_inverse=True)[1]) for k in counted]

    def value(weights: Array) -> float:
        areas = []
        for is_positive, level in curves:
            positives = np.bincount(level, weights * is_positive)
            negatives = np.bincount(level, weights * ~is_positive)
            if positives.any() and negatives.any():
                areas.append(area(positives, negatives))
        return _ratio(sum(areas), len(areas))

    return value


def _auc(truth: Array, ranks: Array) -> Weighted:
    def area(positives: Array, negatives: Array) -> float:
        above = np.cumsum(positives) - positives / 2  # a tie counts as half
        return negatives @ above / (positives.sum() * negatives.sum())

    return _mean_over_classes(truth, ranks, area)


def _average_precision(truth: Array, ranks: Array) -> Weighted:
    def area(positives: Array, negatives: Array) -> float:
        rising = positives > 0
        precision = np.cumsum(positives)[rising] / np.cumsum(positives + negatives)[rising]
        return positives[rising] @ precision / positives.sum()

    return _mean_over_classes(truth, ranks, area)


METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", "accuracy", "labels", True, _accuracy),
        Metric("balanced_accuracy", "balanced accuracy", "labels", True, _balanced_accuracy),
        Metric("auc", "AUC", "ranks", True, _auc),
        Metric("mcc", "MCC", "labels", True, _matthews_correlation),
        Metric("average_precision", "average precision", "ranks", True, _average_precision),
        Metric("log_loss", "log loss", "probabilities", False, _log_loss),
        Metric("mse", "mean squared error", "values", False, _squared_error),
        Metric("r2", "R2", "values", True, _r_squared),
        Metric("mae", "mean absolute error", "values", False, _absolute_error),
    )
}
SYNONYMS = {"roc_auc": "auc", "logloss": "log_loss", "squared_error": "mse", "absolute_error": "mae"}


def metrics_for(classes: Array | None) -> list[Metric]:
    """Return the metrics of classification, or those of regression if `classes` is None."""
    regression = classes is None
    return [metric for metric in METRICS.values() if (metric.needs == "values") == regression]


def get_metric(name: str, classes: Array | None) -> Metric:
    """Return a metric by its name.

    Parameters
    ----------
    name : str
        A key of `METRICS` or `SYNONYMS`, or "auto": log loss for classes, and squared error for numbers.
    classes : ndarray or None
        The classes, or None for regression.

    Returns
    -------
    Metric

    Raises
    ------
    ValueError
        If there is no such metric for this task.

    Examples
    --------
    >>> metric = get_metric("absolute_error", None)
    >>> metric(np.array([1.0, 2.0]), Answers(np.array([1.5, 2.0])))
    0.25
    """
    if name == "auto":
        return METRICS["mse" if classes is None else "log_loss"]
    allowed = {metric.name: metric for metric in metrics_for(classes)}
    spelt = str(name).lower().replace("-", "_")
    spelt = SYNONYMS.get(spelt, spelt)
    if spelt not in allowed:
        task = "regression" if classes is None else "classification"
        raise ValueError(f"the metric for {task} must be auto or one of {', '.join(allowed)}, not {name!r}")
    return allowed[spelt]
