"""Scoring any fitted estimator in the same way, and saving it."""

import pickle
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from kernsift.compute.arrays import Array, with_width
from kernsift.compute.points import SPARSE_BELOW
from kernsift.data.files import atomic
from kernsift.data.sources import RowSource
from kernsift.experiments.datasets import Dataset
from kernsift.model.heads import Probabilities
from kernsift.model.metrics import BLOCKS, Answers, Metric, deal_blocks, get_metric, leave_each_out
from kernsift.model.predictor import Model
from kernsift.model.scoring import as_answers, score

UNEQUAL_SHARE = 2 / 3  # where one class has this share of the rows, accuracy says little: always naming it does well
JACKKNIFE_WORK = 500_000  # rows times blocks; test sets of up to 700 rows get a block for each row
SHOWN_ROWS = 20_000  # enough for smooth curves in a figure
SPARSE_VALUE_BYTES = 12  # a value and its index


class Predictions(NamedTuple):
    """What an estimator says about some rows, in the order of `kernsift.model.scoring.score`'s arguments."""

    labels: Array
    decision: Array | None
    classes: Array | None
    probabilities: Array | None


def experiment_metric(name: str, dataset: Dataset) -> Metric:
    """Return the metric that an experiment compares methods on.

    "auto" must suit every method, so it needs no probabilities: it is squared error for numbers, AUC where one
    class has two thirds of the rows, and otherwise accuracy.
    """
    if dataset.regression:
        return get_metric(name, None)
    classes, counts = np.unique(dataset.labels, return_counts=True)
    if name == "auto":
        name = "auc" if counts.max() >= UNEQUAL_SHARE * counts.sum() else "accuracy"
    return get_metric(name, classes)


def predict(estimator: Any, X: Any) -> tuple[Predictions, float]:
    """Return an estimator's predictions, and the seconds that its labels took."""
    model = getattr(estimator, "model_", None)
    classes = getattr(estimator, "classes_", None)
    began = time.perf_counter()
    if isinstance(model, Model):
        scores = np.concatenate(list(model.stream(X, lambda block: block)))
        labels = model.head.labels(scores)
        seconds = time.perf_counter() - began
        probabilities = model.head.probabilities(scores) if isinstance(model.head, Probabilities) else None
        return Predictions(labels, model.head.decision(scores), classes, probabilities), seconds
    labels = np.asarray(estimator.predict(X))
    seconds = time.perf_counter() - began
    if hasattr(estimator, "predict_proba"):
        return Predictions(labels, None, classes, estimator.predict_proba(X)), seconds
    decision = estimator.decision_function(X) if hasattr(estimator, "decision_function") else None
    return Predictions(labels, decision, classes, None), seconds


def assess(
    estimator: Any,
    X: Any,
    train: RowSource,
    test: RowSource,
    metric: Metric,
    keep_in: Path | None = None,
) -> dict[str, Any]:
    """Return a row of the table ``scores`` for a fitted estimator.

    Parameters
    ----------
    estimator : estimator
    X : row source or matrix
        The rows of `test`, in the form that the estimator takes.
    train, test : RowSource
        The rows that it learned from, and those to score it on.
    metric : Metric
        The experiment's metric.
    keep_in : Path, optional
        A folder to write some of the predictions to, for the figures.

    Returns
    -------
    dict
        Every metric, the size and the prediction time. `score` and `trivial` are the experiment's metric for the
        estimator and for the trivial answer. `jackknife` and `trivial_jackknife` list them with each block of the
        test rows left out, which gives the standard error of either, or of a difference from another method.
    """
    truth = np.asarray(test.labels)
    predictions, seconds = predict(estimator, X)
    if (predictions.classes is None) != (metric.needs == "values"):
        raise ValueError(f"this method is for {'regression' if predictions.classes is None else 'classification'}")
    blocks = _blocks(test)
    row: dict[str, Any] = {"metric": metric.name}
    row["score"], row["jackknife"] = _jackknife(metric, truth, predictions, blocks)
    row["trivial"], row["trivial_jackknife"] = _jackknife(metric, truth, _trivial(train, len(test), metric), blocks)
    row |= score(truth, *predictions)
    row |= {
        "objects": count_objects(estimator),
        "predict_microseconds": 1e6 * seconds / len(test),
        "rows": len(train),
        "test_rows": len(test),
    }
    if isinstance(getattr(estimator, "model_", None), Model):
        row["device"] = estimator.model_.about.get("device")
    if keep_in is not None:
        _keep_predictions(keep_in, truth, predictions)
    return row


def _blocks(test: RowSource) -> Array:
    """The block of each test row. Groups are dealt out whole, and alike for every method."""
    groups = np.arange(len(test)) if test.groups is None else test.groups
    return deal_blocks(groups, max(BLOCKS, JACKKNIFE_WORK // len(test)))


def _jackknife(metric: Metric, truth: Array, predictions: Predictions, blocks: Array) -> tuple[float, list[float]]:
    weighted = metric.weighted(*as_answers(truth, *predictions))
    weights = np.ones(len(truth))
    return weighted(weights), leave_each_out(weighted, blocks, weights).tolist()


def _trivial(train: RowSource, n_rows: int, metric: Metric) -> Predictions:
    """The best answer that ignores the columns: the commonest class with the classes' shares, the mean or median."""
    labels = np.asarray(train.labels)
    if metric.needs == "values":
        centre = np.median(labels) if metric.name == "mae" else labels.mean()
        return Predictions(np.full(n_rows, centre), None, None, None)
    classes, counts = np.unique(labels, return_counts=True)
    shares = np.broadcast_to(counts / len(labels), (n_rows, len(classes)))
    return Predictions(np.full(n_rows, classes[counts.argmax()]), None, classes, shares)


def _keep_predictions(folder: Path, truth: Array, predictions: Predictions) -> None:
    codes, answers = as_answers(truth, *predictions)
    rows = np.sort(np.random.default_rng(0).permutation(len(truth))[:SHOWN_ROWS])
    arrays: dict[str, Any] = {"truth": codes[rows], **_rows_of(answers, rows)}
    if predictions.classes is not None:
        arrays["classes"] = np.asarray(predictions.classes).astype(str)
    with atomic(folder / "predictions.npz") as scratch:
        np.savez(scratch, **arrays)


def _rows_of(answers: Answers, rows: Array) -> dict[str, Array]:
    return {name: values[rows] for name, values in vars(answers).items() if values is not None}


def save_model(estimator: Any, folder: Path, ours: bool) -> None:
    """Write one of kernsift's learners as ``model.npz``, and any other estimator as ``model.pkl``."""
    if ours:
        estimator.save(folder / "model.npz")
        return
    with atomic(folder / "model.pkl") as scratch:
        scratch.write_bytes(pickle.dumps(estimator))


def target_spread(source: RowSource) -> float:
    """Return the standard deviation of the targets, or 1 if they are all equal."""
    return float(np.std(np.asarray(source.labels))) or 1.0


def is_weighted(estimator: Any) -> bool:
    """Return whether an estimator, or any part of it, has class weights."""
    return any(value for name, value in estimator.get_params().items() if name.endswith("class_weight"))


def count_objects(estimator: Any) -> float:
    """Return the number of training objects that prediction needs, or NaN for a model that is not made of them."""
    if isinstance(getattr(estimator, "model_", None), Model):
        return len(estimator.model_.expansion.relevant_objects)
    for name in ("support_", "components_", "points_"):
        if hasattr(estimator, name):
            return len(getattr(estimator, name))
    inner = [step for _, step in getattr(estimator, "steps", ())]
    inner += list(getattr(estimator, "estimators_", ()))
    inner += [getattr(estimator, name) for name in ("regressor_", "svm_") if hasattr(estimator, name)]
    counts = [count for count in map(count_objects, inner) if not np.isnan(count)]
    return sum(counts) if counts else np.nan


def in_memory(source: RowSource, like: RowSource | None = None) -> Any:
    """Return all the rows as scikit-learn takes them: as wide as those of `like`, and dense unless mostly zeros."""
    X = source.read()[0]
    like = source if like is None else like
    if sparse.issparse(X):
        X = with_width(X, like.width)
        mostly_zeros = like.row_bytes < SPARSE_VALUE_BYTES * SPARSE_BELOW * like.width
        return X if mostly_zeros else X.toarray()
    return X.reshape(len(X), -1) if X.ndim == 3 else X
