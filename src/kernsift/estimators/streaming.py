"""Small models from more rows than memory holds."""

from typing import Any, Self

import numpy as np
from scipy import sparse

from kernsift.compare.families import default_functions
from kernsift.compare.functions import as_functions
from kernsift.compare.proteins import are_windows
from kernsift.compute.budget import memory_budget
from kernsift.compute.devices import choose_backend
from kernsift.estimators.base import POSITIVE, Classifier, Learner, Regressor
from kernsift.fitting.training import Training
from kernsift.model.heads import Head, Number, Probabilities, Vote
from kernsift.objectives.loss import SmoothLoss
from kernsift.objectives.squared_hinge import SquaredHinge
from kernsift.selection.streaming import (
    USUAL_MAX_OBJECTS,
    Streaming,
    learn_folds,
    with_given_functions,
    with_learned_function,
)
from kernsift.solvers.convergence import warn_unconverged

USUAL_MEMORY_MB = 2048
USUAL_TOL = 2e-4
MAX_VALUES_A_ROW = 1024  # that are not zero; a step of descent costs each of them a look-up
PROBE_ROWS = 100
PASSES_WORK = 1000  # multiplications for each pair of a row and an object, over a whole fit


class StreamedLearner(Learner):
    """The base of the learners that choose their terms on a sample, and then fit the weights on every row."""

    memory_mb: float | None

    def _job(self, data: Training, max_objects: int | None, tol: float = USUAL_TOL) -> Streaming:
        self._require("memory_mb", POSITIVE, also=(None,))
        work = PASSES_WORK * len(data) * min(max_objects or USUAL_MAX_OBJECTS, len(data))
        memory_mb = memory_budget(self.memory_mb, USUAL_MEMORY_MB)
        return Streaming(
            data, self._loss(data), max_objects, tol, memory_mb, choose_backend(self.device, work), self._seed()
        )

    def _loss(self, data: Training) -> SmoothLoss:
        return data.smooth_loss()

    def _head(self, data: Training) -> Head:
        return Number() if data.classes is None else Probabilities(data.classes)

    def _check_gap(self, gap: float, tol: float) -> None:
        if gap > tol:
            warn_unconverged(type(self).__name__, gap, tol)


def can_learn_function(data: Training) -> bool:
    """Return whether the objects are protein windows, or vectors or rows of a table that are not too full."""
    objects = data.objects(data.sample(PROBE_ROWS, np.random.default_rng(0)))
    if objects.ndim != 2:
        return objects.ndim == 1 and are_windows(objects)
    if hasattr(objects, "iloc"):
        return objects.shape[1] <= MAX_VALUES_A_ROW
    n_values = objects.count_nonzero() if sparse.issparse(objects) else np.count_nonzero(objects)
    return n_values <= MAX_VALUES_A_ROW * objects.shape[0]


class StreamingMachine(StreamedLearner):
    """The base of `StreamingRelevanceClassifier` and `StreamingRelevanceRegressor`."""

    functions: Any
    max_objects: int | None
    tol: float

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the function and the objects on a sample, and fit the weights on every row.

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
        self._require("tol", POSITIVE)
        data = self._training(X, y, sample_weight, groups)
        job = self._job(data, self.max_objects, self.tol)
        if self.functions is not None:
            found = with_given_functions(job, as_functions(self.functions))
        elif can_learn_function(data):
            folds = learn_folds(job)
            found = with_learned_function(job, folds, [folds.on_all_rows()])
        else:
            found = with_given_functions(
                job, default_functions(data.objects(data.sample(10 * PROBE_ROWS, np.random.default_rng(0))))
            )
        self._check_gap(found.fitted.gap, self.tol)
        _, self.objective_, self.gap_, self.n_passes_ = found.fitted
        self.beta_, self.penalties_ = found.beta, found.penalties
        about = {"beta": self.beta_, "passes": self.n_passes_, "device": job.backend.name}
        self._finish_relevance(data, found.expansion, found.functions, self._head(data), found.held_out, **about)
        return self


class StreamingRelevanceClassifier(Classifier, StreamingMachine):
    """A classifier of at most `max_objects` objects, learned from every row of a source of any size.

    By default it learns its comparison function, and lets the objects move off their training rows to better places.
    Each then reports the training row nearest to it. With given functions, the objects are training rows, and each
    gets one of the functions. Either way the last step is a convex fit of the weights on all the rows. It minimises

        sum_j w_j loss(y_j, f(x_j))  +  sum_i penalties_[function of term i] * (a_i - start_i)^2

    where the start is zero for given functions, and for a learned one the weights that it was learned with. A run on
    a file that is killed replays its finished passes when it is repeated.

    Parameters
    ----------
    functions : list of comparison functions or callables, default=None
        None learns the function. For a list of texts, or rows of more than 1,024 values that are not zero, it
        means the plain functions of a relevance machine.
    max_objects : int, default=None
        None means as many as the rows can support and the memory can hold, and at most 1,000.
    class_weight : dict or "balanced", default=None
    random_state : int, default=None
        A fit is repeatable without one too, and does not depend on the number of threads.
    loss : {"logistic", "squared_hinge"}, default="logistic"
        With several classes, "logistic" is the softmax loss, and "squared_hinge" sets each against the rest.
    metric : str, default="auto"
        For the held-out score. A metric that needs a threshold saves one.
    tol : float, default=2e-4
        Passes stop when a Newton step would remove less than this share of the objective.
    memory_mb : float, default=None
        None means 2,048, or less where the process may not use that much.
    device : {"auto", "cpu", "opencl"}, default="auto"

    Attributes
    ----------
    relevant_objects_ : ndarray
        Training row numbers.
    functions_ : list
        The functions that were offered or learned.
    relevant_functions_ : ndarray
        The positions in `functions_` of those in use.
    penalties_ : ndarray of shape (n_functions,)
        For each function, `beta_` times the variance of its comparisons.
    objective_, gap_ : float
        What the last step reached. The gap is an estimate, as `tol` defines it.
    n_passes_ : int
        The passes over all the rows.
    held_out_ : HeldOutScore

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> X, y = make_moons(1500, noise=0.15, random_state=0)
    >>> model = StreamingRelevanceClassifier(max_objects=10).fit(X[:1000], y[:1000])
    >>> len(model.relevant_objects_) <= 10, model.score(X[1000:], y[1000:]) > 0.97
    (True, True)
    """

    def __init__(
        self,
        functions: Any = None,
        max_objects: int | None = None,
        class_weight: Any = None,
        random_state: Any = None,
        *,
        loss: str = "logistic",
        metric: str = "auto",
        tol: float = USUAL_TOL,
        memory_mb: float | None = None,
        device: str = "auto",
    ) -> None:
        self.functions = functions
        self.max_objects = max_objects
        self.class_weight = class_weight
        self.random_state = random_state
        self.loss = loss
        self.metric = metric
        self.tol = tol
        self.memory_mb = memory_mb
        self.device = device

    def _loss(self, data: Training) -> SmoothLoss:
        self._require_one_of("loss", "logistic", "squared_hinge")
        loss = data.smooth_loss()
        return loss if self.loss == "logistic" else SquaredHinge(loss.targets, loss.weights, loss.n_outputs)

    def _head(self, data: Training) -> Head:
        assert data.classes is not None
        return Probabilities(data.classes) if self.loss == "logistic" else Vote(data.classes)


class StreamingRelevanceRegressor(Regressor, StreamingMachine):
    """A regressor of at most `max_objects` objects, learned from every row of a source of any size.

    It works as `StreamingRelevanceClassifier` does, with the loss sum_j w_j (y_j - f(x_j))^2.

    Parameters
    ----------
    functions : list of comparison functions or callables, default=None
        None learns the function.
    max_objects : int, default=None
        None means as many as the rows can support and the memory can hold, and at most 1,000.
    random_state : int, default=None
    metric : str, default="auto"
        For the held-out score.
    tol : float, default=2e-4
        Passes stop when a Newton step would remove less than this share of the objective.
    memory_mb : float, default=None
        None means 2,048, or less where the process may not use that much.
    device : {"auto", "cpu", "opencl"}, default="auto"

    Attributes
    ----------
    relevant_objects_, functions_, relevant_functions_, penalties_, objective_, gap_, n_passes_, held_out_
        As for `StreamingRelevanceClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(1500, random_state=0)
    >>> StreamingRelevanceRegressor(max_objects=30).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.95
    True
    """

    def __init__(
        self,
        functions: Any = None,
        max_objects: int | None = None,
        random_state: Any = None,
        *,
        metric: str = "auto",
        tol: float = USUAL_TOL,
        memory_mb: float | None = None,
        device: str = "auto",
    ) -> None:
        self.functions = functions
        self.max_objects = max_objects
        self.random_state = random_state
        self.metric = metric
        self.tol = tol
        self.memory_mb = memory_mb
        self.device = device
