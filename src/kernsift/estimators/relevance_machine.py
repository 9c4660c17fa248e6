"""What the two relevance machines share: checking the settings, and running the search and the final fit."""

from typing import Any, NamedTuple, Self

import numpy as np

from kernsift.compare.families import MAX_DEFAULT_FUNCTIONS, default_functions
from kernsift.compare.functions import Function, Precomputed, as_functions
from kernsift.compute.arrays import Array
from kernsift.compute.budget import memory_budget, require_memory
from kernsift.compute.devices import choose_backend
from kernsift.estimators.base import POSITIVE, Learner
from kernsift.fitting.growth import MAX_SIZE, Growth
from kernsift.fitting.relevance import Method, Problem, side_by_side, smoothed
from kernsift.fitting.relevance_memory import needed_mb
from kernsift.fitting.secondary import SecondaryFeatures, any_supervised
from kernsift.fitting.selectivity import AtSelectivity, Criterion
from kernsift.fitting.training import Training
from kernsift.model.heads import Head
from kernsift.model.predictor import Model
from kernsift.objectives.loss import Loss
from kernsift.selection.assessment import unassessed_head
from kernsift.selection.relevance import Search, Space
from kernsift.selection.relevance_folds import Folds
from kernsift.selection.splits import training_folds
from kernsift.selection.thresholds import needs_threshold
from kernsift.solvers.convergence import warn_unconverged
from kernsift.solvers.forward_selection import sizes_between


class Sweep(NamedTuple):
    """The models along a path. They share one expansion, so new objects are compared once for all of them.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each point, with its selectivity, mu, beta, objects, functions, terms and gap.
    model : Model
        Has the outputs of all the points. Its head turns one point's scores into answers.
    """

    table: Any
    model: Model

    def scores(self, X: Any) -> Array:
        """Return every point's scores for these objects, of shape (points, rows, outputs)."""
        scores = np.concatenate(list(self.model.stream(X, lambda block: block)))
        return scores.reshape(len(scores), len(self.table), -1).transpose(1, 0, 2)


class RelevanceMachine(Learner):
    """The base of `RelevanceClassifier` and `RelevanceRegressor`, which give the loss and the head."""

    functions: Any
    selectivity: float | str
    max_objects: int | None
    max_functions: int | None
    cv: Any
    beta: float | str
    function_selectivity: float | str
    rule: str
    candidates: Any
    tol: float
    memory_mb: float | None

    # Ridge terms, for rows whose mean weight is 1: those that the search may try, and the one used without a search.
    _beta_grid: Array
    _default_beta: float

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the functions and the objects, and fit their weights.

        Parameters
        ----------
        X : array, sparse matrix, data frame, list of objects or row source
            With ``functions="precomputed"``, the comparisons of the training objects with each other.
        y : array-like of shape (n_rows,), default=None
            The labels or values. A row source brings its own.
        sample_weight : array-like of shape (n_rows,), default=None
        groups : array-like of shape (n_rows,), default=None
            Rows of one group are held out together.

        Returns
        -------
        self
        """
        data = self._checked_training(X, y, sample_weight, groups)
        head = self._head(data)
        seed = self._seed()
        searches = "cv" in (self.selectivity, self.beta, self.function_selectivity)
        needs_folds = searches or self._keeps_vote() or needs_threshold(self._metric(data))
        splits = training_folds(data, self.cv, seed) if needs_folds else []
        functions, problem = self._problem(data, len(splits), self._grows)
        method = self._method(problem, len(functions), seed)
        for stale in ("cv_results_", "function_frequency_"):
            self.__dict__.pop(stale, None)

        allowed, beta, size, held_out = problem, self._fixed_beta(problem), method.sizes[-1], None
        if needs_folds:
            folds = Folds.of(data, problem, splits, self._metric(data))
            search = Search(folds, method, head, charge_for_size=self._grows and self.max_objects is None)
            best = search.run(self._space(problem, len(functions)), seed)
            chosen = search.sparsest_near(best) if self.rule == "one_se" else best
            self.cv_results_ = search.table(best, selectivity=np.nan if self._grows else self.selectivity)
            self.function_frequency_ = chosen.function_frequency(len(functions))
            allowed, beta, size = problem.with_functions(chosen.functions), chosen.beta, chosen.size
            held_out = search.held_out(chosen)
        fit = method.exact_fit(allowed, beta, size, self.tol)
        if fit.gap > self.tol:
            warn_unconverged(type(self).__name__, fit.gap, self.tol)

        self.selectivity_ = method.selectivity_of(allowed, fit)
        self.mu_max_ = method.mu_max(allowed)
        self.beta_ = beta
        self.gap_ = fit.gap
        if data.classes is None:
            self.leave_one_out_ = fit.leave_one_out_error(problem.loss, beta)
        about = {"selectivity": self.selectivity_, "beta": beta, "rows": len(problem.loss)}
        device = problem.features.backend.name
        self._finish_relevance(data, fit.expansion(), functions, head, held_out, device=device, **about)
        return self

    def sweep(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        selectivity: Any = None,
        mu: Any = None,
        beta: Any = None,
    ) -> Sweep:
        """Solve the criterion along a path, with no budget and no cross-validation. It does not fit the estimator.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.
        selectivity, mu : array-like of shape (n_points,), default=None
            The points, as one or the other.
        beta : float or array-like of shape (n_points,), default=None
            The ridge term. None means the estimator's number, or else its default.

        Returns
        -------
        Sweep

        Examples
        --------
        >>> from kernsift import RelevanceRegressor
        >>> X = np.linspace(0, 3, 30)[:, None]
        >>> sweep = RelevanceRegressor().sweep(X, np.sin(X[:, 0]), selectivity=[1, 0.1])
        >>> (sweep.table["objects"] > 0).tolist()
        [False, True]
        """
        if (selectivity is None) == (mu is None):
            raise ValueError("give either selectivity or mu")
        data = self._checked_training(X, y, sample_weight, None)
        _, problem = self._problem(data, n_folds=0, grows=False)
        criterion = Criterion.of(problem, self._group_selectivity)
        mu_max = criterion.mu_max(problem)
        if mu is not None:
            if len(criterion.unit_mu_max) > 1:
                raise ValueError("with this loss, each class has its own mu_max: give selectivity, not mu")
            selectivity = np.divide(mu, max(mu_max[0], POSITIVE))
        selectivities = np.atleast_1d(np.asarray(selectivity, float))
        betas = np.broadcast_to(self._fixed_beta(problem) if beta is None else beta, selectivities.shape)
        if not ((selectivities >= 0) & (betas >= 0) & (selectivities + betas > 0)).all():
            raise ValueError("selectivity, mu and beta cannot be negative, and mu and beta cannot both be zero")
        fits = criterion.path(problem, selectivities, betas, self.tol)
        together = side_by_side(fits)
        if together.gap > self.tol:
            warn_unconverged("a point of the sweep", together.gap, self.tol)

        import pandas as pd  # slow to import

        table = pd.DataFrame({"selectivity": selectivities, "mu": selectivities * mu_max.max(), "beta": betas})
        table["objects"] = [len(fit.objects) for fit in fits]
        table["functions"] = [len(fit.functions) for fit in fits]
        table["terms"] = [np.count_nonzero(fit.coef) for fit in fits]
        table["gap"] = [fit.gap for fit in fits]
        if data.classes is None:
            errors = [fit.leave_one_out_error(problem.loss, each) for fit, each in zip(fits, betas, strict=True)]
            table["leave_one_out"] = errors
        head = unassessed_head(data, self._head(data))
        return Sweep(table, Model(together.expansion(), head, data.inputs, device=self.device))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._precomputed
        return tags

    def _loss(self, data: Training, rows: Array) -> Loss:
        raise NotImplementedError

    def _head(self, data: Training) -> Head:
        raise NotImplementedError

    @property
    def _grows(self) -> bool:
        return self.selectivity == "cv"

    @property
    def _precomputed(self) -> bool:
        listed = self.functions if isinstance(self.functions, list | tuple) else [self.functions]
        return any(isinstance(f, Precomputed) or (isinstance(f, str) and f == "precomputed") for f in listed)

    @property
    def _group_selectivity(self) -> float:
        return 0.0 if isinstance(self.function_selectivity, str) else self.function_selectivity

    def _is_searched(self, setting: float | str) -> bool:
        return setting == "cv" or (setting == "auto" and self._grows)

    def _checked_training(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Training:
        self._require("selectivity", 0, 1, also=("cv",))
        self._require("function_selectivity", 0, 1, also=("auto", "cv"))
        self._require("beta", 0, also=("auto", "cv"))
        self._require("tol", POSITIVE)
        self._require("memory_mb", POSITIVE, also=(None,))
        self._require("max_objects", 1, whole=True, also=(None,))
        self._require("max_functions", 1, whole=True, also=(None,))
        self._require_one_of("rule", "best", "one_se")
        if self.selectivity == 0 and self.beta == 0:
            raise ValueError("selectivity and beta cannot both be zero")
        data = self._training(X, y, sample_weight, groups, self._precomputed)
        if self._precomputed and data.inputs.shape[0] != len(data):
            raise ValueError(f"a precomputed X must be square in training, not {len(data)} by {data.inputs.shape[0]}")
        return data

    def _problem(self, data: Training, n_folds: int, grows: bool) -> tuple[list[Function], Problem]:
        """Compare the training objects, if the memory allows it."""
        rows = data.usable()
        loss = self._loss(data, rows)
        functions: list[Function] = []
        if self._precomputed and isinstance(self.functions, str):
            functions = [Precomputed(layer) for layer in range(data.inputs.shape[1])]
        elif self.functions is not None:
            functions = as_functions(self.functions)
        n_candidates = len(rows) if self.candidates is None else int(np.isin(rows, self.candidates).sum())
        n_functions = len(functions) or MAX_DEFAULT_FUNCTIONS
        max_size = self._max_size(len(rows)) if grows else None
        needed = needed_mb(len(rows), n_candidates, n_functions, loss.n_outputs, n_folds, max_size)
        if any_supervised(functions):  # then each fold has comparisons of its own
            needed *= 1 + n_folds
        work = f"comparing {len(rows):,} rows with each other"
        require_memory(work, needed, memory_budget(self.memory_mb), f"use Streaming{type(self).__name__}")

        objects = data.objects(rows)
        functions = functions or default_functions(objects)
        backend = choose_backend(self.device, len(functions) * n_candidates * len(rows) ** 2, exact=True)
        features = SecondaryFeatures(functions, objects, rows, self.candidates, backend, smoothed(loss))
        return functions, Problem(features, loss, np.arange(len(features.columns)))

    def _max_size(self, n_rows: int) -> int:
        return min(self.max_objects or MAX_SIZE, n_rows)

    def _method(self, problem: Problem, n_functions: int, seed: int) -> Method:
        n_rows = len(problem.loss)
        if isinstance(self.selectivity, str):
            # Fewer columns than outputs cannot tell all the classes apart.
            sizes = sizes_between(problem.loss.n_outputs, self._max_size(n_rows))
            return Growth(sizes, self._group_selectivity, seed)
        criterion = Criterion.of(problem, self._group_selectivity)
        return AtSelectivity(criterion, self.selectivity, self.max_objects or n_rows, self.max_functions or n_functions)

    def _fixed_beta(self, problem: Problem) -> float:
        if isinstance(self.beta, str):
            return self._default_beta * float(problem.loss.weights.mean())
        return self.beta

    def _space(self, problem: Problem, n_functions: int) -> Space:
        """What the search may vary."""
        betas = self._beta_grid * problem.loss.weights.mean()
        if self._grows and self.beta == 0:  # with neither an L1 term nor a ridge term, no gap could be certified
            betas = betas[:1]
        elif not self._is_searched(self.beta):
            betas = np.array([self._fixed_beta(problem)])
        max_functions = min(self.max_functions or n_functions, n_functions)
        drops_functions = self._is_searched(self.function_selectivity) or (self._grows and max_functions < n_functions)
        return Space(n_functions, max_functions if drops_functions else None, betas)
