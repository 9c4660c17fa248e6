"""A good model with no settings: the kind of model is chosen on held-out rows."""

from typing import Any, Self

from sklearn.base import is_classifier

from kernsift.compare.robust import Robust
from kernsift.compute.budget import OverBudget
from kernsift.estimators.base import Classifier, Learner, Regressor
from kernsift.estimators.relevance import RelevanceClassifier, RelevanceRegressor
from kernsift.estimators.streaming import (
    StreamedLearner,
    StreamingRelevanceClassifier,
    StreamingRelevanceRegressor,
    can_learn_function,
)
from kernsift.estimators.svc import SVC
from kernsift.fitting.training import Training
from kernsift.model.predictor import Model
from kernsift.selection.assessment import choose, is_better
from kernsift.selection.candidates import Candidate, judge_all, local_candidates, small_candidates, svm_candidates

RELEVANCE_UP_TO = 2000  # rows; its time and memory grow with their square
SVM_UP_TO = 100_000
WORTH_THE_SIZE = 1.0  # standard errors, by which a model of most of the rows must beat the learned function


class AutoMachine(StreamedLearner):
    """The base of `AutoClassifier` and `AutoRegressor`."""

    max_objects: int | None
    functions: Any

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Compare a few kinds of model on held-out rows, and train the best on all the rows.

        Parameters
        ----------
        X : array, sparse matrix, data frame, list of objects or row source
        y : array-like of shape (n_rows,), default=None
            The labels or values. A row source brings its own.
        sample_weight : array-like of shape (n_rows,), default=None
        groups : array-like of shape (n_rows,), default=None
            Rows of one group are held out together.

        Returns
        -------
        self
        """
        self._require("max_objects", 1, whole=True, also=(None,))
        data = self._training(X, y, sample_weight, groups, precomputed=self._precomputed)
        is_small = data.n_usable <= RELEVANCE_UP_TO
        has_columns = data.inputs.kind in ("vectors", "table") and self.functions is None
        wants_svm = is_classifier(self) and has_columns and self.max_objects is None and len(data) <= SVM_UP_TO
        if self.functions is not None or not can_learn_function(data):
            plain = self._svm() if wants_svm else self._machine(in_memory=is_small or data.inputs.kind == "stack")
            self._adopt(plain.fit(X, y, sample_weight, groups).model_)
            return self

        job, metric = self._job(data, self.max_objects), self._metric(data)
        learn = local_candidates if self.max_objects is None else small_candidates
        folds, candidates = learn(job, self._head(data))
        try:
            if wants_svm:
                candidates += svm_candidates(job, folds, candidates, metric)
            elif is_small:
                machine = self._machine(in_memory=True).set_params(cv=folds)
                candidates.append(self._as_candidate(machine.fit(X, y, sample_weight, groups), data))
        except OverBudget:  # the learned function fits any budget, so the others are only a chance to do better
            pass

        verdicts, held_out = judge_all(data, candidates, metric)
        best = choose(verdicts)
        if not is_small and not is_better(verdicts[best], verdicts[0], WORTH_THE_SIZE):
            best = 0
        expansion, about = candidates[best].finish()
        self._finish(data, expansion, candidates[best].head, held_out[best], device=job.backend.name, **about)
        return self

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        self.relevant_objects_ = model.expansion.relevant_objects

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._precomputed
        return tags

    @property
    def _precomputed(self) -> bool:
        return isinstance(self.functions, str) and self.functions == "precomputed"

    def _machine(self, in_memory: bool) -> Learner:
        """A relevance machine or a streaming one, with this estimator's settings."""
        kind: type[Learner]
        if is_classifier(self):
            kind = RelevanceClassifier if in_memory else StreamingRelevanceClassifier
        else:
            kind = RelevanceRegressor if in_memory else StreamingRelevanceRegressor
        return kind(**self.get_params(deep=False))

    def _svm(self) -> Learner:
        """A tuned SVM, with this estimator's settings."""
        settings = {name: value for name, value in self.get_params(deep=False).items() if value is not None}
        svm = SVC(C="cv", gamma="cv", probability=True, embedding=Robust(), **settings)
        svm.most_probable = True
        return svm

    def _as_candidate(self, machine: Learner, data: Training) -> Candidate:
        about = {name: machine.model_.about[name] for name in ("selectivity", "beta")}
        assert machine.held_out_scores_ is not None
        return Candidate(machine.held_out_scores_, self._head(data), lambda: (machine.model_.expansion, about))


class AutoClassifier(Classifier, AutoMachine):
    """The classifier that `kernsift fit` runs. It needs no settings, and no preparation of the data.

    It learns a comparison function from the labels, and compares it on held-out rows with plain ones, which can win
    on small or homogeneous data. With `max_objects`, the rival is a relevance machine. Without it, the rivals are a
    local model and a tuned SVM. Those keep most of the training rows, so above 2,000 rows they must be clearly
    better to be chosen.

    Parameters
    ----------
    max_objects : int, default=None
        The most objects that the model may keep. None asks for the most accurate model, of any size.
    metric : str, default="auto"
        What the candidates are compared by: "log_loss" (which "auto" means), "auc", "average_precision", "accuracy",
        "balanced_accuracy" or "mcc". A metric that needs a threshold saves one.
    random_state : int, default=None
        A fit is repeatable without one too, and does not depend on the number of threads.
    class_weight : dict or "balanced", default=None
    functions : list of comparison functions or callables, or "precomputed", default=None
        Use these in place of a learned function: in a relevance machine up to 2,000 rows, and above that in a
        streaming one.
    memory_mb : float, default=None
        None means 2,048, or less where the process may not use that much.
    device : {"auto", "cpu", "opencl"}, default="auto"

    Attributes
    ----------
    held_out_ : HeldOutScore
        The score to expect on new rows. The choice among candidates does not flatter it.
    relevant_objects_ : ndarray
        The training rows that the model keeps, or that are nearest to its objects.
    model_ : Model
        Its ``expansion.functions`` names the functions that won.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> model = AutoClassifier(max_objects=10).fit(X[::2], y[::2])
    >>> len(model.relevant_objects_) <= 10, model.score(X[1::2], y[1::2]) > 0.93
    (True, True)
    """

    def __init__(
        self,
        max_objects: int | None = None,
        metric: str = "auto",
        random_state: Any = None,
        *,
        class_weight: Any = None,
        functions: Any = None,
        memory_mb: float | None = None,
        device: str = "auto",
    ) -> None:
        self.max_objects = max_objects
        self.metric = metric
        self.random_state = random_state
        self.class_weight = class_weight
        self.functions = functions
        self.memory_mb = memory_mb
        self.device = device


class AutoRegressor(Regressor, AutoMachine):
    """The regressor that `kernsift fit` runs. It needs no settings, and no preparation of the data.

    It learns a comparison function from the targets. Its rivals on held-out rows are a relevance machine on plain
    functions, up to 2,000 rows, and a local model if there is no `max_objects`. A local model keeps most of the
    training rows, so above 2,000 rows it must be clearly better to be chosen.

    Parameters
    ----------
    max_objects : int, default=None
        The most objects that the model may keep. None asks for the most accurate model, of any size.
    metric : str, default="auto"
        What the candidates are compared by: "squared_error" (which "auto" means) or "absolute_error".
    random_state : int, default=None
    functions : list of comparison functions or callables, or "precomputed", default=None
        Use these in place of a learned function, as in `AutoClassifier`.
    memory_mb : float, default=None
        None means 2,048, or less where the process may not use that much.
    device : {"auto", "cpu", "opencl"}, default="auto"

    Attributes
    ----------
    held_out_, relevant_objects_, model_
        As for `AutoClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> AutoRegressor().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.35
    True
    """

    def __init__(
        self,
        max_objects: int | None = None,
        metric: str = "auto",
        random_state: Any = None,
        *,
        functions: Any = None,
        memory_mb: float | None = None,
        device: str = "auto",
    ) -> None:
        self.max_objects = max_objects
        self.metric = metric
        self.random_state = random_state
        self.functions = functions
        self.memory_mb = memory_mb
        self.device = device
