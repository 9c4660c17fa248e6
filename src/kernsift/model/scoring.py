"""The one scorer of the commands and the experiments."""

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.model.metrics import Answers, metrics_for


def score(
    truth: Array,
    predicted: Array,
    decision: Array | None = None,
    classes: Array | None = None,
    probabilities: Array | None = None,
) -> dict[str, float]:
    """Return every metric of some predictions, by name.

    Parameters
    ----------
    truth, predicted : ndarray of shape (n_rows,)
        The labels. `truth` may hold labels that are not among the classes; they count as mistakes.
    decision : ndarray of shape (n_rows,) or (n_rows, n_classes), default=None
        The decision values, which rank the rows if there are no probabilities.
    classes : ndarray of shape (n_classes,), default=None
        The model's classes. None means regression.
    probabilities : ndarray of shape (n_rows, n_classes), default=None

    Returns
    -------
    dict
        A metric that these predictions cannot give, such as log loss without probabilities, is NaN.

    Examples
    --------
    >>> score(np.array([1.0, 3.0]), np.array([1.0, 2.0]))
    {'mse': 0.5, 'r2': 0.5, 'mae': 0.5}
    """
    truth, answers = as_answers(truth, predicted, decision, classes, probabilities)
    return {
        metric.name: metric(truth, answers) if metric.applies_to(answers) else np.nan for metric in metrics_for(classes)
    }


def as_answers(
    truth: Array,
    predicted: Array,
    decision: Array | None = None,
    classes: Array | None = None,
    probabilities: Array | None = None,
) -> tuple[Array, Answers]:
    """Return the truth and the predictions as a `Metric` takes them, with class numbers in place of labels."""
    if classes is None:
        return truth, Answers(predicted)
    labels = np.concatenate([classes, np.setdiff1d(np.union1d(np.unique(truth), np.unique(predicted)), classes)])
    ranks = _by_class(decision, len(classes)) if probabilities is None else probabilities
    answers = Answers(_positions(predicted, labels), _widened(probabilities, len(labels)), ranks)
    return _positions(truth, labels), answers


def _positions(values: Array, labels: Array) -> Array:
    order = np.argsort(labels)
    return order[np.searchsorted(labels, values, sorter=order)]


def _by_class(decision: Array | None, n_classes: int) -> Array | None:
    """Decision values with a column for each class, unless they are of another kind, such as one for each pair."""
    if decision is None:
        return None
    columns = decision.reshape(len(decision), -1)
    if columns.shape[1] == 1:
        return np.hstack([-columns, columns])
    return columns if columns.shape[1] == n_classes else None


def _widened(probabilities: Array | None, n_labels: int) -> Array | None:
    """A label that the model does not know has probability zero."""
    if probabilities is None:
        return None
    return np.pad(probabilities, ((0, 0), (0, n_labels - probabilities.shape[1])))
