"""Razin's Relevance Object Machine, for classification and regression."""

from typing import Any

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.estimators.base import POSITIVE, Classifier, Regressor
from kernsift.estimators.relevance_machine import RelevanceMachine
from kernsift.fitting.training import Training
from kernsift.model.heads import Head, Number, Probabilities, Vote
from kernsift.objectives.hinge import Hinge
from kernsift.objectives.loss import Loss
from kernsift.objectives.softmax import log_loss
from kernsift.objectives.squared_hinge import SquaredHinge
from kernsift.objectives.squares import Squares

# Losses whose scores are not log-odds. They set each class against the rest, and held-out rows calibrate them.
MARGIN_LOSSES: dict[str, type[Loss]] = {"hinge": Hinge, "squared_hinge": SquaredHinge}


class RelevanceClassifier(Classifier, RelevanceMachine):
    """A classifier made of a few training objects and comparison functions.

    The features of an object are its comparisons with the training objects, by every function, each standardised.
    The weights a on these columns minimise

        sum_j C w_j loss(y_j, a.x_j + b) + beta ||a||^2 + mu ||a||_1 + nu sum_k ||a[function k]||_2

    With a number for `selectivity`, the L1 term chooses the columns. By default the model is grown instead, column by
    column and with mu = 0, and cross-validation chooses its functions, its ridge term and its size.

    Parameters
    ----------
    functions : list of comparison functions or callables, or "precomputed", default=None
        None chooses a family that suits X.
    selectivity : float or "cv", default="cv"
        mu / mu_max, from 0, which keeps every column, to 1, which keeps none. "cv" grows the model.
    max_objects, max_functions : int, default=None
        Budgets that the model never exceeds. Without `max_objects`, a grown model must repay its size.
    cv : int or scikit-learn splitter, default=5
        A number of folds keeps groups, copies and stretches of ordered rows together.
    random_state : int, Generator or RandomState, default=None
        Decides the folds and the sampled candidates. With None a fit is still repeatable.
    class_weight : dict or "balanced", default=None
    loss : {"logistic", "hinge", "squared_hinge"}, default="logistic"
        With more than two classes, "logistic" is the softmax loss. The others set each class against the rest, and
        always need the folds, to calibrate their probabilities. The hinge is the thesis's.
    metric : str, default="auto"
        What cross-validation chooses by: "log_loss", which "auto" means, "auc", "average_precision", "accuracy",
        "balanced_accuracy" or "mcc". The last two also set a threshold for `predict`.
    C : float, default=1.0
        The weight of the loss.
    beta : float, "cv" or "auto", default="auto"
        The weight of the ridge term. "auto" means "cv" when the selectivity is, and otherwise the mean of C w.
    function_selectivity : float, "cv" or "auto", default="auto"
        nu / nu_max, from 0 to 1. "cv" has no group term, and drops the functions that held-out rows do not need.
        "auto" means "cv" when the selectivity is, and otherwise 0.
    rule : {"best", "one_se"}, default="best"
        "one_se" takes the smallest model that is within a standard error of the best.
    candidates : array-like of int, default=None
        The training rows that may become objects. None means all.
    tol : float, default=1e-6
        The relative duality gap of the final fit.
    memory_mb : float, default=None
        A problem that needs more is refused. None means 70% of the memory that the process may use.
    device : {"auto", "cpu", "opencl"}, default="auto"

    Attributes
    ----------
    relevant_objects_ : ndarray of int
        The training rows that the model keeps.
    relevant_functions_ : ndarray of int
        The functions that it keeps, as positions in `functions_`.
    functions_ : list
        The functions that it chose from.
    beta_ : float
    selectivity_ : float
        The one given. For a grown model, the least at which no column that it left out would enter.
    mu_max_ : ndarray of shape (n_outputs,)
        The least mu that empties the model. For a grown hinge, this and `selectivity_` refer to the logistic loss.
    gap_ : float
        No weights on the columns of the final fit have a criterion that is lower by more than this share. Those are
        all the columns only if `selectivity` is a number and no budget or search has dropped any. The gap does not
        say that the choice of columns is the best one.
    held_out_ : HeldOutScore or None
        The score on held-out rows, if there were folds.
    cv_results_ : pandas.DataFrame
        Every setting that was cross-validated. Its `loss` is the metric, negated if greater is better, and its
        `selectivity` is NaN for grown models.
    function_frequency_ : ndarray of shape (n_functions,)
        The share of the folds whose model used each function.

    References
    ----------
    Razin's thesis of 2013 on the Relevance Object Machine. docs/methods.md gives the criterion and the search.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = RelevanceClassifier(max_objects=6).fit(X, y)
    >>> len(model.relevant_objects_) <= 6 and model.score(X, y) > 0.9
    True
    """

    # Log-odds have a natural scale. With a smaller ridge term, a grown model separates its training rows by heart.
    _beta_grid = np.geomspace(0.003, 3000, 13)
    _default_beta = 1.0

    def __init__(
        self,
        functions: Any = None,
        selectivity: float | str = "cv",
        max_objects: int | None = None,
        max_functions: int | None = None,
        cv: Any = 5,
        random_state: Any = None,
        class_weight: Any = None,
        *,
        loss: str = "logistic",
        metric: str = "auto",
        C: float = 1.0,
        beta: float | str = "auto",
        function_selectivity: float | str = "auto",
        rule: str = "best",
        candidates: Any = None,
        tol: float = 1e-6,
        memory_mb: float | None = None,
        device: str = "auto",
    ) -> None:
        self.functions = functions
        self.selectivity = selectivity
        self.max_objects = max_objects
        self.max_functions = max_functions
        self.cv = cv
        self.random_state = random_state
        self.class_weight = class_weight
        self.loss = loss
        self.metric = metric
        self.C = C
        self.beta = beta
        self.function_selectivity = function_selectivity
        self.rule = rule
        self.candidates = candidates
        self.tol = tol
        self.memory_mb = memory_mb
        self.device = device

    def _loss(self, data: Training, rows: Array) -> Loss:
        self._require("C", POSITIVE)
        self._require_one_of("loss", "logistic", *MARGIN_LOSSES)
        assert data.classes is not None
        logistic = log_loss(data.targets[rows], self.C * data.weights[rows], len(data.classes))
        if self.loss == "logistic":
            return logistic
        return MARGIN_LOSSES[self.loss](logistic.targets, logistic.weights, logistic.n_outputs)

    def _head(self, data: Training) -> Head:
        assert data.classes is not None
        return Probabilities(data.classes) if self.loss == "logistic" else Vote(data.classes)

    def _keeps_vote(self) -> bool:
        return self.loss != "logistic"


class RelevanceRegressor(Regressor, RelevanceMachine):
    """A regression made of a few training objects and comparison functions.

    It is `RelevanceClassifier` with the loss sum_j w_j (y_j - a.x_j - b)^2.

    Parameters
    ----------
    functions, selectivity, max_objects, max_functions, cv, random_state
        As for `RelevanceClassifier`.
    metric : {"auto", "squared_error", "absolute_error", "r2"}, default="auto"
        What cross-validation chooses by. "auto" means the squared error.
    beta : float, "cv" or "auto", default="auto"
        The weight of the ridge term. "auto" means "cv" when the selectivity is, and otherwise 0.001 of the mean w.
    function_selectivity, rule, candidates, tol, memory_mb, device
        As for `RelevanceClassifier`.

    Attributes
    ----------
    relevant_objects_, relevant_functions_, functions_, beta_, selectivity_, mu_max_, gap_
        As for `RelevanceClassifier`.
    held_out_, cv_results_, function_frequency_
        As for `RelevanceClassifier`.
    leave_one_out_ : float
        The thesis's mean squared error without refitting. It is optimistic, and chooses nothing.

    Examples
    --------
    >>> X = np.linspace(0, 6, 80)[:, None]
    >>> model = RelevanceRegressor(max_objects=8).fit(X, np.sin(X[:, 0]))
    >>> model.predict([[np.pi / 2]]).round(2).tolist()
    [1.0]
    """

    # A wide function needs large weights that nearly cancel. Below this grid, they swing wildly between far rows.
    _beta_grid = np.geomspace(1e-6, 1000, 19)
    _default_beta = 1e-3

    def __init__(
        self,
        functions: Any = None,
        selectivity: float | str = "cv",
        max_objects: int | None = None,
        max_functions: int | None = None,
        cv: Any = 5,
        random_state: Any = None,
        *,
        metric: str = "auto",
        beta: float | str = "auto",
        function_selectivity: float | str = "auto",
        rule: str = "best",
        candidates: Any = None,
        tol: float = 1e-6,
        memory_mb: float | None = None,
        device: str = "auto",
    ) -> None:
        self.functions = functions
        self.selectivity = selectivity
        self.max_objects = max_objects
        self.max_functions = max_functions
        self.cv = cv
        self.random_state = random_state
        self.metric = metric
        self.beta = beta
        self.function_selectivity = function_selectivity
        self.rule = rule
        self.candidates = candidates
        self.tol = tol
        self.memory_mb = memory_mb
        self.device = device

    def _loss(self, data: Training, rows: Array) -> Loss:
        return Squares(data.targets[rows], data.weights[rows])

    def _head(self, data: Training) -> Head:
        return Number()
