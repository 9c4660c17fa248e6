"""What every learner shares: taking the training data, and predicting from the model."""

import os
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import check_array, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from kernsift.compare.functions import Custom, Function, as_functions
from kernsift.compute.arrays import Array
from kernsift.data.labels import like_classes
from kernsift.data.sources import RowSource
from kernsift.fitting.training import Training
from kernsift.model.expansion import Expansion
from kernsift.model.heads import Head, plain_head
from kernsift.model.inputs import Inputs
from kernsift.model.predictor import Model

MOST_CLASSES = 1000
POSITIVE = 1e-300  # the lower limit of a setting that must be above zero


class Learner(BaseEstimator):
    device: str
    model_: Model

    def predict(self, X: Any) -> Array:
        return self._model().predict(X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Accuracy, or R^2 for regression. A row source brings its own labels."""
        from sklearn.metrics import accuracy_score, r2_score

        metric = accuracy_score if is_classifier(self) else r2_score
        y = like_classes(X.labels, self._model().classes_) if y is None else y
        return float(metric(y, self.predict(X), sample_weight=sample_weight))

    def explain(self, identifiers: Any = None) -> Any:
        """A data frame of the model's objects, functions and weights. `identifiers` names the training rows."""
        return self._model().explain(identifiers)

    def save(self, path: str | os.PathLike[str]) -> None:
        self._model().save(path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _model(self) -> Model:
        check_is_fitted(self, "model_")
        return replace(self.model_, device=self.device)

    def _training(self, X: Any, y: Any, sample_weight: Any, groups: Any, precomputed: bool = False) -> Training:
        functions = getattr(self, "functions", None)
        own = not precomputed and functions is not None and all(isinstance(f, Custom) for f in as_functions(functions))
        inputs = Inputs.describe(X, precomputed, opaque=own, labels=y)
        if inputs.kind == "vectors" and not isinstance(X, RowSource):
            X = check_array(X, accept_sparse="csr", ensure_all_finite=False, estimator=self, input_name="X")
        source = inputs.source(X, type(self).__name__)
        y, groups = source.labels if y is None else y, source.groups if groups is None else groups
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None: the data has no labels"
            )
        y = column_or_1d(y, warn=True)
        weights = np.broadcast_to(1.0, y.shape) if sample_weight is None else np.asarray(sample_weight, np.float64)
        groups = None if groups is None else np.asarray(groups)
        for name, values in (("y", y), ("sample_weight", weights), ("groups", groups)):
            if values is not None and values.shape != (len(source),):
                raise ValueError(
                    f"X has {len(source)} rows, but {name} has shape {values.shape}: inconsistent numbers of samples"
                )
        if len(source) < 2:
            raise ValueError(f"training needs at least two rows, and there is {len(source)} sample(s)")
        if sample_weight is not None and not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
            raise ValueError("sample_weight must be finite and not negative, with at least one non-zero weight")
        classes = None
        if is_classifier(self):
            classes, y, weights = _encode(y, weights, getattr(self, "class_weight", None))
        else:
            y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        return Training(source, inputs, y, weights, groups, classes)

    def _finish(self, data: Training, expansion: Expansion, head: Head, **about: Any) -> None:
        self.model_ = Model(expansion, head, data.inputs, {"learner": type(self).__name__, **about})
        if data.classes is not None:
            self.classes_ = data.classes
        for stale in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(stale, None)
        if data.inputs.shape:
            self.n_features_in_ = data.inputs.shape[0]
        if data.inputs.names and all(isinstance(name, str) for name in data.inputs.names):
            self.feature_names_in_ = np.array(data.inputs.names, object)

    def _finish_relevance(
        self, data: Training, expansion: Expansion, functions: Sequence[Function], **about: Any
    ) -> None:
        self.functions_ = list(functions)
        self.relevant_objects_, self.relevant_functions_ = (expansion.relevant_objects, expansion.relevant_functions)
        own = [position for position, function in enumerate(functions) if isinstance(function, Custom)]
        self._finish(data, expansion, plain_head(data.classes), custom_functions=own, **about)

    def _seed(self) -> int:
        """With no `random_state` a fit is still repeatable."""
        state = getattr(self, "random_state", None)
        state = 0 if state is None else state
        if isinstance(state, np.random.Generator):
            return int(state.integers(2**31))
        return int(check_random_state(state).randint(2**31 - 1))

    def _require(
        self, name: str, least: float, most: float = np.inf, *, whole: bool = False, also: tuple[Any, ...] = ()
    ) -> None:
        """Check a numeric setting; `also` lists other values that it may take."""
        value = getattr(self, name)
        if isinstance(value, Integral if whole else Real) and least <= value <= most and value < np.inf:  # type: ignore[operator]
            return
        if (value is None or isinstance(value, str)) and value in also:
            return
        bounds = "above 0" if least == POSITIVE else f"from {least:g}" + (f" to {most:g}" if most < np.inf else " up")
        others = "".join(f" or {other!r}" for other in also)
        raise ValueError(f"{name} must be a {'whole ' * whole}number {bounds}{others}, not {value!r}")

    def _require_one_of(self, name: str, *choices: Any) -> None:
        if not any(getattr(self, name) is c or getattr(self, name) == c for c in choices):
            raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {getattr(self, name)!r}")


class Classifier(ClassifierMixin, Learner):
    score = Learner.score

    def decision_function(self, X: Any) -> Array:
        return self._model().decision_function(X)


class Regressor(RegressorMixin, Learner):
    score = Learner.score


def _encode(y: Array, weights: Array, class_weight: Any) -> tuple[Array, Array, Array]:
    """Classes in sorted order, each row's class number, and weights. A class with no weight is left out."""
    if y.dtype.kind == "O" and not all(isinstance(label, str) for label in y):
        if not all(isinstance(label, Real | np.bool_) for label in y):
            raise ValueError("Unknown label type: y mixes kinds of label, or has missing ones")
        y = np.array(y.tolist())
    classes = np.unique(y)
    if classes.dtype.kind == "f":
        check_array(classes, ensure_2d=False, input_name="y")
    if classes.dtype.kind not in "biuSUO":
        check_classification_targets(classes[:20] if not (classes % 1).any() else classes)
    if len(classes) > MOST_CLASSES:
        raise ValueError(f"y has {len(classes):,} classes, and the limit is {MOST_CLASSES:,}; is this regression?")
    codes = np.searchsorted(classes, y).astype(np.int16)
    if class_weight is not None:
        if isinstance(class_weight, dict):
            # As in scikit-learn, a class that a fold happens to lack is no error if all the others are named.
            unknown = [label for label in class_weight if label not in classes.tolist()]
            if unknown and len(class_weight) - len(unknown) < len(classes):
                raise ValueError(
                    f"class_weight names {unknown[0]!r}, which is not among the classes {classes.tolist()}"
                )
            factors = np.array([class_weight.get(label, 1.0) for label in classes.tolist()], float)
        elif class_weight == "balanced":
            totals = np.bincount(codes, weights)
            factors = np.divide(
                totals.sum() / np.count_nonzero(totals), totals, out=np.zeros(len(totals)), where=totals > 0
            )
        else:
            raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}")
        if not (np.isfinite(factors).all() and factors.min() >= 0):
            raise ValueError("class weights must be finite and not negative")
        weights = weights * factors[codes]
    if not weights.all():
        present = np.bincount(codes, weights) > 0
        classes, codes = classes[present], np.maximum(np.cumsum(present) - 1, 0).astype(np.int16)[codes]
    if len(classes) < 2:
        raise ValueError(f"training needs two classes with some weight, and there is {len(classes)} class")
    return classes, codes, weights
