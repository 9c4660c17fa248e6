"""Razin's Relevance Object Machine, for classification and regression."""

from typing import Any

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.estimators.base import POSITIVE, Classifier, Regressor
from kernsift.estimators.relevance_machine import RelevanceMachine
from kernsift.solvers.losses import Loss


class RelevanceClassifier(Classifier, RelevanceMachine):
    """Keeps the few training objects and comparison functions that a classification needs. It minimises

        sum_i (beta a_i^2 + mu |a_i|) + nu sum_k ||a[function k]||_2 + sum_j C w_j max(0, 1 - y_j (a.x_j + b))

    on standardised comparisons x. Several classes are each set against the rest, on shared objects.

    Parameters
    ----------
    functions : a list of comparison functions or callables, "precomputed", or None for a family that suits X.
    selectivity : mu / mu_max, from 0 (keep everything) to 1 (keep nothing), or "cv".
    max_objects, max_functions : budgets that are never exceeded.
    cv : a number of folds, or any scikit-learn splitter; `fit` takes `groups`. A number keeps copies together.
    beta : the ridge term, or "cv". "auto" means "cv" when the selectivity is, and otherwise a small default.
    function_selectivity : nu / nu_max, from 0 to 1, or "cv" to drop the functions that held-out rows do not
        need. "auto" means "cv" when the selectivity is, and otherwise 0.
    rule : "best", or "one_se" for the sparsest model within one standard error of the best.
    candidates : the training row numbers that may become relevant objects; None means all.
    tol : the relative duality gap.
    memory_mb : larger problems are refused. None means 70% of the machine's memory.
    device : "auto", "cpu" or "opencl".

    Attributes
    ----------
    relevant_objects_ : training row numbers.
    relevant_functions_ : positions in `functions_`, the list that was used.
    selectivity_, beta_, mu_max_, gap_ : what was used, and reached.
    cv_results_, function_frequency_ : every setting tried, and the share of folds that kept each function.
    """

    _grid = np.geomspace(1, 1e-5, 25)
    _betas = (1e-8, 0.1, 1.0, 10.0, 100.0)
    _plain_beta = 1.0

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
        self.C = C
        self.beta = beta
        self.function_selectivity = function_selectivity
        self.rule = rule
        self.candidates = candidates
        self.tol = tol
        self.memory_mb = memory_mb
        self.device = device

    def _loss(self, targets: Array, weights: Array) -> Loss:
        self._require("C", POSITIVE)
        return Loss.hinge(targets, self.C * weights)


class RelevanceRegressor(Regressor, RelevanceMachine):
    """As `RelevanceClassifier`, with the loss sum_j w_j (y_j - a.x_j - b)^2.

    `leave_one_out_` is the thesis's mean squared error without refitting. It is optimistic, and chooses nothing.
    """

    _grid = np.geomspace(1, 1e-8, 33)
    _betas = (1e-8, 1e-5, 1e-3, 0.1, 10.0)
    _plain_beta = 1e-3

    def __init__(
        self,
        functions: Any = None,
        selectivity: float | str = "cv",
        max_objects: int | None = None,
        max_functions: int | None = None,
        cv: Any = 5,
        random_state: Any = None,
        *,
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
        self.beta = beta
        self.function_selectivity = function_selectivity
        self.rule = rule
        self.candidates = candidates
        self.tol = tol
        self.memory_mb = memory_mb
        self.device = device

    def _loss(self, targets: Array, weights: Array) -> Loss:
        return Loss.squares(targets, weights)
