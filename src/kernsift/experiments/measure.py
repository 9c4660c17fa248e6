"""Fitting, timing and scoring any estimator in the same way."""

import time
from typing import Any

import numpy as np
from scipy import sparse

from kernsift.compute.arrays import with_width
from kernsift.compute.points import SPARSE_BELOW
from kernsift.data.sources import RowSource
from kernsift.model.predictor import Model
from kernsift.model.scoring import score


def assess(estimator: Any, X: Any, test: RowSource) -> dict[str, Any]:
    """A fitted estimator's quality, size and prediction time. X is `test`, in the form that it takes."""
    assert test.labels is not None
    model, began = getattr(estimator, "model_", None), time.perf_counter()
    if isinstance(model, Model):
        blocks = model.stream(X, lambda scores: (model.head.labels(scores), model.head.decision(scores)))
        labels, decision = map(np.concatenate, zip(*blocks, strict=True))
        seconds = time.perf_counter() - began
    else:
        labels = estimator.predict(X)
        seconds, decision = time.perf_counter() - began, _decision(estimator, X)
    row: dict[str, Any] = score(test.labels, labels, decision, getattr(estimator, "classes_", None))
    row |= {"objects": count_objects(estimator), "predict_microseconds": 1e6 * seconds / len(test)}
    return row | ({"device": model.about["device"]} if isinstance(model, Model) else {})


def _decision(estimator: Any, X: Any) -> Any:
    if hasattr(estimator, "decision_function"):
        return estimator.decision_function(X)
    if hasattr(estimator, "predict_proba"):
        chances = estimator.predict_proba(X)
        return chances[:, 1] if chances.shape[1] == 2 else chances
    return None


def count_objects(estimator: Any) -> float:
    """The training objects that prediction needs; NaN for a model that is not made of them."""
    if hasattr(estimator, "model_"):
        return len(estimator.model_.expansion.relevant_objects)
    for name in ("support_", "components_", "points_"):
        if hasattr(estimator, name):
            return len(getattr(estimator, name))
    inner = [step for _, step in getattr(estimator, "steps", ())] + list(getattr(estimator, "estimators_", ()))
    inner += [
        getattr(estimator, name) for name in ("best_estimator_", "regressor_", "svm_") if hasattr(estimator, name)
    ]
    counts = [count for count in map(count_objects, inner) if not np.isnan(count)]
    return sum(counts) if counts else np.nan


def in_memory(source: RowSource, like: RowSource | None = None) -> Any:
    """All the rows, as scikit-learn takes them: as wide as the training rows, and dense unless they are thin."""
    X = source.read()[0]
    if sparse.issparse(X):
        width = (like or source).width
        thin = (like or source).row_bytes < 12 * SPARSE_BELOW * width
        return with_width(X, width) if thin else with_width(X, width).toarray()
    return X.reshape(len(X), -1) if X.ndim == 3 else X
