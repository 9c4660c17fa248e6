"""What every learner shares: taking the training data, and predicting from the model."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import check_array, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from kernsift.compare.functions import Custom, Function, as_functions
from kernsift.compute.arrays import Array
from kernsift.data.labels import like_classes
from kernsift.data.sources import RowSource
from kernsift.estimators.validation import check_training
from kernsift.fitting.training import Training
from kernsift.model.examples import BACKGROUND_ROWS, Examples
from kernsift.model.expansion import Expansion
from kernsift.model.heads import Head
from kernsift.model.inputs import Inputs
from kernsift.model.metrics import Metric, get_metric
from kernsift.model.predictor import Model
from kernsift.selection.assessment import HeldOut, assess, unassessed_head
from kernsift.selection.thresholds import needs_threshold

if TYPE_CHECKING:  # they import pandas, which training on arrays does not need
    from kernsift.model.explanations.inspection import Inspection
    from kernsift.model.explanations.predictions import Explanation

POSITIVE = 1e-300  # the lower limit of a setting that must be above zero


class Learner(BaseEstimator):
    """The base of all of kernsift's estimators.

    A subclass's ``fit`` calls ``_training`` to check its arguments, trains an expansion, and hands it to ``_finish``.

    Attributes
    ----------
    model_ : Model
        What prediction uses, and what `save` writes.
    held_out_ : HeldOutScore or None
        The model's score on held-out rows, if training held any out.
    held_out_scores_ : HeldOut or None
        Those rows, and their scores before calibration.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Present if the training columns had strings as names.
    """

    device: str
    model_: Model
    most_probable = False  # set it on an SVM, as `kernsift fit` does, to label rows as the other classifiers do

    def predict(self, X: Any) -> Array:
        """Predict a label or a value for each row.

        Parameters
        ----------
        X : array, sparse matrix, data frame, list of objects or row source
            Rows like those of training. A row source is read a block at a time.

        Returns
        -------
        ndarray of shape (n_rows,)

        Examples
        --------
        >>> from kernsift import ExactSVC
        >>> ExactSVC().fit([[0.0], [1.0]], ["low", "high"]).predict([[0.9]]).tolist()
        ['high']
        """
        return self._model().predict(X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the accuracy of a classifier, or the R2 of a regressor.

        Parameters
        ----------
        X : array, sparse matrix, data frame, list of objects or row source
        y : array-like of shape (n_rows,), default=None
            The true labels or values. A row source brings its own.
        sample_weight : array-like of shape (n_rows,), default=None

        Returns
        -------
        float

        Examples
        --------
        >>> from kernsift import ExactSVC
        >>> ExactSVC().fit([[0.0], [1.0]], ["low", "high"]).score([[0.2], [0.3]], ["low", "high"])
        0.5
        """
        from sklearn.metrics import accuracy_score, r2_score  # slow to import, and seldom needed

        if y is None:
            classes = self._model().classes_
            y = like_classes(X.labels_for(classes), classes)
        metric = accuracy_score if is_classifier(self) else r2_score
        return float(metric(y, self.predict(X), sample_weight=sample_weight))

    def explain(self, identifiers: Any = None) -> Any:
        """List the model's weights.

        Parameters
        ----------
        identifiers : array-like of shape (n_training_rows,), default=None
            The names of the training rows, in their order.

        Returns
        -------
        pandas.DataFrame
            A row for each weight, with its object, training row, function and class, and the object's name and label.

        Examples
        --------
        >>> from kernsift import ExactSVC
        >>> ExactSVC().fit([[0.0], [1.0]], ["low", "high"]).explain(["first", "second"])["object"].tolist()
        ['first', 'second']
        """
        return self._model().explain(identifiers)

    def inspect(self, background: Any = None) -> "Inspection":
        """Describe the whole model: the columns that matter, their effects, and the heaviest objects.

        Parameters
        ----------
        background : rows like those of training, default=None
            Typical rows, of which up to 100 are used. By default they are the ones that the model keeps.

        Returns
        -------
        Inspection
            Its tables are data frames, and `kernsift.figures.explanations` draws them.

        Examples
        --------
        >>> from kernsift import ExactSVC
        >>> model = ExactSVC().fit([[5.0, 0.0], [5.0, 1.0]], ["low", "high"])
        >>> model.inspect().importance["column"].tolist()
        ['x1', 'x0']
        """
        from kernsift.model.explanations.inspection import Inspection

        return Inspection(self._model(), background)

    def explain_predictions(self, X: Any, background: Any = None, n_objects: int = 5) -> "Explanation":
        """Explain each row's prediction by the contributions of its columns, and by the objects that decide it.

        Parameters
        ----------
        X : array, sparse matrix, data frame, list of objects or row source
            The rows to explain.
        background : rows like those of training, default=None
            Typical rows to compare with, of which up to 100 are used. By default they are the ones that the model
            keeps.
        n_objects : int, default=5
            The number of objects that are listed for each row.

        Returns
        -------
        Explanation
            Its tables are data frames, and `kernsift.figures.explanations` draws them. The contributions are Shapley
            values, and add up to the row's score less the mean score of the background.

        Examples
        --------
        >>> from kernsift import ExactSVC
        >>> model = ExactSVC(kernel="linear", C=10).fit([[5.0, 0.0], [5.0, 1.0]], [0, 1])
        >>> model.explain_predictions([[5.0, 0.75]]).contributions.round(2)
           row column value  contribution
        0    0     x1  0.75           0.5
        1    0     x0   5.0           0.0
        """
        from kernsift.model.explanations.predictions import explain_predictions

        return explain_predictions(self._model(), X, background, n_objects)

    def save(self, path: str | os.PathLike[str], examples: bool = True) -> None:
        """Write the model to one file, whole or not at all.

        The file holds training rows, so treat it as you treat the data.

        Parameters
        ----------
        path : str or path
            The file, which `kernsift.load_model` and the commands read.
        examples : bool, default=True
            Whether to keep the names, labels and values of the rows that explanations show. Without them the file
            still holds its objects in the form that is compared, from which their values may be worked out.
        """
        self._model().save(path, examples)

    def export_onnx(self, path: str | os.PathLike[str]) -> None:
        """Write the model in ONNX's standard operators, so that it runs without kernsift.

        Parameters
        ----------
        path : str or path

        Raises
        ------
        ValueError
            If ONNX cannot express the model, as with a function of your own. The message gives the reason.
        """
        self._model().export_onnx(path)

    def export_libsvm(self, path: str | os.PathLike[str]) -> None:
        """Write the model in LIBSVM's format.

        Parameters
        ----------
        path : str or path

        Raises
        ------
        ValueError
            Unless it is one of LIBSVM's kernels on unscaled features, with whole numbers as any labels.
        """
        self._model().export_libsvm(path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _model(self) -> Model:
        check_is_fitted(self, "model_")
        return replace(self.model_, device=self.device)

    def _training(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, precomputed: bool = False, opaque: bool = False
    ) -> Training:
        """Check the arguments of ``fit``. `opaque` says that only the user's own code will look at the objects."""
        functions = getattr(self, "functions", None)
        if functions is not None and not precomputed:
            opaque = all(isinstance(function, Custom) for function in as_functions(functions))
        inputs = Inputs.describe(X, precomputed, opaque=opaque, labels=y)
        if inputs.kind == "vectors" and not isinstance(X, RowSource):
            X = check_array(X, accept_sparse="csr", ensure_all_finite=False, estimator=self, input_name="X")
        name = type(self).__name__
        source = inputs.source(X, name)
        y = source.labels if y is None else y
        if y is None:
            raise ValueError(f"{name} requires y to be passed, but the target y is None: the data has no labels")
        groups = source.groups if groups is None else groups
        class_weight = getattr(self, "class_weight", None)
        data = check_training(source, inputs, y, sample_weight, groups, is_classifier(self), class_weight)
        self._metric(data)  # a mistyped name is refused before the work
        return data

    def _metric(self, data: Training) -> Metric:
        return get_metric(getattr(self, "metric", "auto"), data.classes)

    def _finish(
        self, data: Training, expansion: Expansion, head: Head, held_out: HeldOut | None = None, **about: Any
    ) -> None:
        """Make the model. Held-out scores calibrate its head, set any thresholds, and give the score that it reports.

        `head` says what the outputs are: `Number`, `Vote` for margins, or `Probabilities` for logits. `about` is
        what the learner chose, as plain values.
        """
        score = None
        if held_out is None or not len(held_out.rows):
            head = unassessed_head(data, head)
        else:
            metric = self._metric(data)
            calibrated, score = assess(data, held_out, metric, head, self._keeps_vote())
            if getattr(self, "probability", True) or needs_threshold(metric):
                head = calibrated
        about = {"learner": type(self).__name__, "n_rows": len(data), "version": _own_version(), **about}
        sample = data.sample(10 * BACKGROUND_ROWS, np.random.default_rng(0))
        examples = Examples.collect(expansion, data.source, data.inputs, data.targets, sample)
        self.held_out_scores_ = held_out and HeldOut(held_out.rows, held_out.scores)
        self._adopt(Model(expansion, head, data.inputs, about, score, examples))

    def _keeps_vote(self) -> bool:
        """As in scikit-learn, an SVM's labels are those of its vote, even where another class is more probable."""
        return hasattr(self, "probability") and not self.most_probable

    def _adopt(self, model: Model) -> None:
        """Set the fitted attributes from a finished model."""
        self.model_ = model
        self.held_out_ = model.held_out
        if model.classes_ is not None:
            self.classes_ = model.classes_
        for stale in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(stale, None)
        if model.inputs.shape:
            self.n_features_in_ = model.inputs.shape[0]
        if model.inputs.names and all(isinstance(name, str) for name in model.inputs.names):
            self.feature_names_in_ = np.array(model.inputs.names, object)

    def _finish_relevance(
        self,
        data: Training,
        expansion: Expansion,
        functions: Sequence[Function],
        head: Head,
        held_out: HeldOut | None = None,
        **about: Any,
    ) -> None:
        """`_finish`, for a learner that chooses among comparison functions and objects."""
        self.functions_ = list(functions)
        self.relevant_objects_ = expansion.relevant_objects
        self.relevant_functions_ = expansion.relevant_functions
        own = [position for position, function in enumerate(functions) if isinstance(function, Custom)]
        self._finish(data, expansion, head, held_out, custom_functions=own, **about)

    def _seed(self) -> int:
        """A seed from ``random_state``. Without one, a fit is still repeatable."""
        state = getattr(self, "random_state", None)
        if isinstance(state, np.random.Generator):
            return int(state.integers(2**31))
        return int(check_random_state(0 if state is None else state).randint(2**31 - 1))

    def _require(
        self, name: str, least: float, most: float = np.inf, *, whole: bool = False, also: tuple[Any, ...] = ()
    ) -> None:
        """Check a numeric setting. `also` lists the other values that it may take: strings or None."""
        value: Any = getattr(self, name)
        is_number = isinstance(value, Integral if whole else Real)
        if is_number and least <= value <= most and value < np.inf:
            return
        if isinstance(value, str | None) and value in also:
            return
        if least == POSITIVE:
            bounds = "above 0" if most == np.inf else f"above 0 and at most {most:g}"
        else:
            bounds = f"from {least:g} up" if most == np.inf else f"from {least:g} to {most:g}"
        kind = "whole number" if whole else "number"
        others = "".join(f" or {other!r}" for other in also)
        raise ValueError(f"{name} must be a {kind} {bounds}{others}, not {value!r}")

    def _require_one_of(self, name: str, *choices: Any) -> None:
        value = getattr(self, name)
        if value not in choices:
            raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


@cache
def _own_version() -> str:
    return version("kernsift")


def _has_probabilities(classifier: "Classifier") -> bool:
    if not getattr(classifier, "probability", True):
        raise AttributeError("an SVM has probabilities only with probability=True")
    return True


class Classifier(ClassifierMixin, Learner):
    """The base of the classifiers.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    """

    score = Learner.score

    def decision_function(self, X: Any) -> Array:
        """Return the values from which the labels are chosen.

        Parameters
        ----------
        X : array, sparse matrix, data frame, list of objects or row source

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
            With two classes, a positive value means the second. With more, the largest value is the label's.

        Examples
        --------
        >>> from kernsift import ExactSVC
        >>> values = ExactSVC().fit([[0.0], [1.0]], [0, 1]).decision_function([[0.2], [0.9]])
        >>> (values > 0).tolist()
        [False, True]
        """
        return self._model().decision_function(X)

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each class. The SVMs have this method only with ``probability=True``.

        Class weights and the metric change which label `predict` gives, but not the probabilities.

        Parameters
        ----------
        X : array, sparse matrix, data frame, list of objects or row source

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The columns are in the order of ``classes_``.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from kernsift import ExactSVC
        >>> X, y = load_iris(return_X_y=True)
        >>> ExactSVC(probability=True).fit(X, y).predict_proba(X[:1]).round().tolist()
        [[1.0, 0.0, 0.0]]
        """
        return self._model().predict_proba(X)

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> Array:
        """Return the natural logarithm of `predict_proba`.

        Parameters
        ----------
        X : array, sparse matrix, data frame, list of objects or row source

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))


class Regressor(RegressorMixin, Learner):
    """The base of the regressors."""

    score = Learner.score
