"""Fitting a relevance machine, whatever its loss: the search, the budgets and the final solve."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import psutil

from kernsift.compare.families import default_functions
from kernsift.compare.functions import Function, Precomputed, as_functions
from kernsift.compute.arrays import MEGABYTE, Array
from kernsift.compute.devices import choose_backend
from kernsift.data.sources import Objects, take
from kernsift.estimators.base import POSITIVE, Learner
from kernsift.fitting.secondary import SecondaryFeatures
from kernsift.fitting.track import FUNCTIONS, OBJECTS, Cut, Fit, Fold, Scale, Track, fewer
from kernsift.fitting.training import Training
from kernsift.model.heads import plain_head
from kernsift.model.predictor import Model
from kernsift.selection.relevance import Search, Setting, Trial, follow
from kernsift.selection.splits import make_folds
from kernsift.solvers.convergence import warn_unconverged
from kernsift.solvers.losses import Loss
from kernsift.solvers.paths import leave_one_out

SEARCH_TOL = 1e-2  # folds only rank settings


class Sweep(NamedTuple):
    """Models along a path. They share one expansion, so new objects are compared once for all of them."""

    table: Any  # a data frame with a row for each point
    model: Model

    def scores(self, X: Any) -> Array:
        """(points, rows, outputs); `model.head` turns one point's scores into labels."""
        scores = np.concatenate(list(self.model.stream(X, lambda block: block)))
        return scores.reshape(len(scores), len(self.table), -1).transpose(1, 0, 2)


class RelevanceMachine(Learner):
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

    _grid: Array  # of selectivities
    _betas: Sequence[float]
    _plain_beta: float

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        data = self._checked_training(X, y, sample_weight, groups)
        searching = "cv" in (self.selectivity, self.beta, self.function_selectivity)
        rows = data.usable()
        folds = []
        if searching:
            self._refuse_past_memory(len(rows), 1, 1)
            objects = data.objects(slice(0, len(data)))
            folds = make_folds(self.cv, data.targets, data.groups, self._seed(), data.classes is not None, objects)
        functions, track = self._start(data, len(folds))
        unit = float(track.solvers[0].loss.weights.mean())
        beta = self._plain_beta * unit if isinstance(self.beta, str) else self.beta
        for stale in ("cv_results_", "function_frequency_"):
            self.__dict__.pop(stale, None)
        budgets = {axis: most for axis, most in ((FUNCTIONS, self.max_functions), (OBJECTS, self.max_objects)) if most}
        setting = Setting(1.0 if isinstance(self.selectivity, str) else self.selectivity, beta)
        promised = np.inf
        if searching:
            trial = self._search(data, objects, functions, track, folds, setting, unit, budgets)
            setting, promised = trial.setting, trial.loss
        track, (selectivity, beta, *_) = follow(track, setting, self._grid, promised, budgets)
        fit = track.solve(selectivity, beta)
        for axis, most in (*budgets.items(), *budgets.items()):  # a cut in objects can revive a function
            while fit.count(axis) > most:
                track = track.narrowed(Cut(axis, max(most, fewer(fit.count(axis))), selectivity, beta))
                fit = track.solve(selectivity, beta)
        if fit.gap > self.tol:
            warn_unconverged(type(self).__name__, fit.gap, self.tol)
        self.selectivity_, self.beta_, self.gap_, self.mu_max_ = (selectivity, beta, fit.gap, track.scale.mu_max)
        if data.classes is None:
            self.leave_one_out_ = _leave_one_out(track, fit, beta)
        expansion = track.features.expansion(fit.coef.reshape(len(fit.coef), -1), fit.intercept)
        device = track.features.backend.name
        self._finish_relevance(
            data, expansion, functions, selectivity=selectivity, beta=beta, rows=len(rows), device=device
        )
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
        """The plain path, with no budget and no cross-validation, at these selectivities or these values of mu."""
        import pandas as pd

        if (selectivity is None) == (mu is None):
            raise ValueError("give either selectivity or mu")
        data = self._checked_training(X, y, sample_weight, None)
        _, track = self._start(data, 0)
        mu_max = track.scale.mu_max
        if mu is not None and len(mu_max) > 1:
            raise ValueError("with several classes each has its own mu_max: give selectivity, not mu")
        levels = np.atleast_1d(selectivity) if mu is None else np.atleast_1d(mu) / max(mu_max[0], 1e-300)
        if beta is None:
            beta = self._plain_beta * track.solvers[0].loss.weights.mean() if isinstance(self.beta, str) else self.beta
        betas = np.broadcast_to(beta, levels.shape)
        if not ((levels >= 0) & (betas >= 0) & (levels + betas > 0)).all():
            raise ValueError("selectivity, mu and beta cannot be negative, and mu and beta cannot both be zero")
        solved = {point: track.solve(levels[point], betas[point]) for point in np.argsort(-levels, kind="stable")}
        fits = [solved[point] for point in range(len(levels))]
        table = pd.DataFrame({"selectivity": levels, "mu": levels * mu_max.max(), "beta": betas})
        table["objects"], table["functions"] = (
            [fit.count(OBJECTS) for fit in fits],
            [fit.count(FUNCTIONS) for fit in fits],
        )
        table["terms"], table["gap"] = [np.count_nonzero(fit.coef) for fit in fits], [fit.gap for fit in fits]
        if data.classes is None:
            table["leave_one_out"] = [_leave_one_out(track, fit, b) for fit, b in zip(fits, betas, strict=True)]
        if table["gap"].max() > self.tol:
            warn_unconverged("a point of the sweep", table["gap"].max(), self.tol)
        coef = np.concatenate([fit.coef.reshape(len(fit.coef), -1) for fit in fits])
        expansion = track.features.expansion(coef, np.concatenate([fit.intercept for fit in fits]))
        return Sweep(table, Model(expansion, plain_head(data.classes), data.inputs, device=self.device))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._precomputed
        return tags

    @property
    def _precomputed(self) -> bool:
        listed = self.functions if isinstance(self.functions, list | tuple) else [self.functions]
        return any(isinstance(f, Precomputed) or (isinstance(f, str) and f == "precomputed") for f in listed)

    def _loss(self, targets: Array, weights: Array) -> Loss:
        raise NotImplementedError

    def _losses(self, data: Training, rows: Array) -> list[Loss]:
        return [
            self._loss(column.copy(), data.weights[rows])
            for column in plain_head(data.classes).targets(data.targets[rows]).T
        ]

    def _checked_training(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Training:
        self._require("selectivity", 0, 1, also=("cv",))
        self._require("function_selectivity", 0, 1, also=("auto", "cv"))
        self._require("beta", 0, also=("auto", "cv"))
        self._require("tol", POSITIVE)
        self._require("memory_mb", POSITIVE, also=(None,))
        self._require_one_of("rule", "best", "one_se")
        for budget in ("max_objects", "max_functions"):
            self._require(budget, 1, whole=True, also=(None,))
        if self.selectivity == 0 and self.beta == 0:
            raise ValueError("selectivity and beta cannot both be zero")
        data = self._training(X, y, sample_weight, groups, self._precomputed)
        if self._precomputed and data.inputs.shape[0] != len(data):
            raise ValueError(f"a precomputed X must be square in training, not {len(data)} by {data.inputs.shape[0]}")
        return data

    def _start(self, data: Training, folds: int) -> tuple[list[Function], Track]:
        rows = data.usable()
        self._refuse_past_memory(len(rows), 1, folds)
        objects = data.objects(rows)
        if self._precomputed and isinstance(self.functions, str):
            functions: list[Function] = [Precomputed(layer) for layer in range(data.inputs.shape[1])]
        else:
            functions = default_functions(objects) if self.functions is None else as_functions(self.functions)
        self._refuse_past_memory(len(rows), len(functions), folds)
        backend = choose_backend(self.device, len(functions) * len(rows) ** 3, exact=True)
        features, losses = (
            SecondaryFeatures(functions, objects, rows, self.candidates, backend),
            self._losses(data, rows),
        )
        grouping = 0.0 if isinstance(self.function_selectivity, str) else self.function_selectivity
        return functions, Track.start(features, losses, Scale.of(features, losses, grouping > 0), grouping, self.tol)

    def _refuse_past_memory(self, rows: int, functions: int, folds: int) -> None:
        # The comparisons of the whole and of each fold, and what each fold's solver holds.
        needed = 8 * rows**2 * (functions + (functions + 3) * max(folds, 1)) / MEGABYTE
        budget = self.memory_mb or 0.7 * psutil.virtual_memory().total / MEGABYTE
        if needed > budget:
            other = type(self).__name__
            raise MemoryError(
                f"{rows:,} rows need about {needed:,.0f} MB, over memory_mb={budget:,.0f}, since memory grows "
                f"with their square: raise memory_mb, or use Streaming{other}"
            )

    def _search(
        self,
        data: Training,
        objects: Objects,
        functions: list[Function],
        whole: Track,
        splits: list[tuple[Array, Array]],
        start: Setting,
        unit: float,
        budgets: dict[int, int],
    ) -> Trial:
        import pandas as pd

        folds = []
        for split in splits:
            kept, held_out = (rows[data.weights[rows] > 0] for rows in split)
            if len(kept) and len(held_out):
                features = SecondaryFeatures(
                    functions, take(objects, kept), kept, self.candidates, whole.features.backend
                )
                losses = self._losses(data, kept)
                track = Track.start(features, losses, whole.scale, whole.function_selectivity, SEARCH_TOL)
                folds.append(Fold(track, features.of(take(objects, held_out)), self._losses(data, held_out)))
        if not folds:
            raise ValueError("no fold has rows with weight on both sides")
        cv = self.selectivity == "cv"
        search = Search(folds, self._grid if cv else np.array([self.selectivity]))
        betas = [b * unit for b in self._betas] if self.beta == "cv" or (cv and self.beta == "auto") else [start.beta]
        # A user who gives a budget for objects has said what is small enough, so accuracy decides within it.
        prune = [OBJECTS] * (cv and self.max_objects is None)
        prune += [FUNCTIONS] * (self.function_selectivity == "cv" or (cv and self.function_selectivity == "auto"))
        best = search.run(start._replace(beta=betas[0]), betas[1:], prune, budgets)
        sparsest = search.sparsest_near(best, budgets)
        chosen = sparsest if self.rule == "one_se" else best
        self.cv_results_ = pd.DataFrame(
            {
                "selectivity": trial.setting.selectivity,
                "beta": trial.setting.beta,
                "functions_allowed": trial.setting.allowed(FUNCTIONS, len(functions)),
                "objects_allowed": trial.setting.allowed(OBJECTS, len(data)),
                "loss": trial.loss,
                "standard_error": trial.standard_error,
                "objects": trial.objects.mean(),
                "functions": trial.kept.sum(axis=1).mean(),
                "best": trial is best,
                "one_se": trial is sparsest,
            }
            for trial in search.trials
        )
        self.function_frequency_ = chosen.kept.mean(axis=0)
        return chosen


def _leave_one_out(track: Track, fit: Fit, beta: float) -> float:
    X, loss = track.features.design.X, track.solvers[0].loss
    return leave_one_out(X, loss.targets - fit.scores(X.T)[0], fit.coef.ravel(), beta, loss.weights)
