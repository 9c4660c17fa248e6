"""The one scorer of every experiment and of the command line."""

import numpy as np

from kernsift.compute.arrays import Array


def score(
    truth: Array, predicted: Array, decision: Array | None = None, classes: Array | None = None
) -> dict[str, float]:
    """Errors for regression, where `classes` is None. With several classes, AUC is each one's against the rest."""
    if classes is None:
        error = float(np.mean((truth - predicted) ** 2))
        return {"mse": error, "r2": 1 - error / float(truth.var()) if truth.var() else np.nan}
    labels = np.union1d(np.unique(truth), classes)
    actual, guessed = np.searchsorted(labels, truth), np.searchsorted(labels, predicted)
    count, right = float(len(truth)), actual == guessed
    sizes, calls = (np.bincount(codes, minlength=len(labels)).astype(float) for codes in (actual, guessed))
    spread = np.sqrt((count**2 - calls @ calls) * (count**2 - sizes @ sizes))
    areas = []
    if decision is not None:
        columns = decision.reshape(len(truth), -1).T
        areas = [_area(truth == label, column) for label, column in zip(classes[-len(columns) :], columns, strict=True)]
    known = [area for area in areas if not np.isnan(area)]
    return {
        "accuracy": float(right.mean()),
        "balanced_accuracy": float((np.bincount(actual, right, len(labels))[sizes > 0] / sizes[sizes > 0]).mean()),
        "auc": float(np.mean(known)) if known else np.nan,
        "mcc": float((right.sum() * count - sizes @ calls) / spread) if spread else 0.0,
    }


def _area(positive: Array, scores: Array) -> float:
    """The chance that a positive row outscores a negative one, with ties as half."""
    negatives, positives = np.sort(scores[~positive]), np.sort(scores[positive])
    if not len(negatives) or not len(positives):
        return np.nan
    beaten = np.searchsorted(negatives, positives, "left").sum() + np.searchsorted(negatives, positives, "right").sum()
    return float(beaten / (2 * len(positives) * len(negatives)))
