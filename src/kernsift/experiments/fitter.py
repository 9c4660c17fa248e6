"""Fitting a method from the table of baselines, as the comparison and the learning curve both do."""

import inspect
import pickle
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV, ParameterGrid

from kernsift.baselines.making import in_target_units, make_baseline, tuning_grid
from kernsift.baselines.references import is_learner, resolve
from kernsift.baselines.table import TRIVIAL, baseline_method, name_for_task
from kernsift.compare.families import default_embedding
from kernsift.data.sources import Subset
from kernsift.experiments.datasets import Dataset, job_dataset
from kernsift.experiments.dispatch import Context
from kernsift.experiments.functions import make_functions
from kernsift.experiments.job_tables import save_tables
from kernsift.experiments.limits import Row, run_limited
from kernsift.experiments.measure import (
    assess,
    count_objects,
    experiment_metric,
    in_memory,
    is_weighted,
    predict,
    save_model,
    target_spread,
)
from kernsift.experiments.splitting import Splitter, sample_rows
from kernsift.model.metrics import Metric
from kernsift.model.scoring import as_answers
from kernsift.selection.splits import make_folds

WARM_UP_ROWS = 40
# Given a split's training rows and a seed, the sets of rows to fit. The last is the one that stands for the split.
TrainingSets = Callable[[Context, Dataset, Subset, int], list[Subset]]


class Fitter:
    """Fits one method, with the settings of an experiment.

    Parameters
    ----------
    name : str
        A name from the table of baselines, or ``module:Class``.
    dataset : Dataset
    settings : dict
        The job's `metric`, `class_weight` and `device`.
    own : dict, optional
        The method's arguments. One whose value is "cv" is tuned on the method's grid.
    grid : dict, optional
        Arguments to tune, in place of the method's own grid.

    Attributes
    ----------
    ours : bool
        Whether the estimator is one of kernsift's learners, which take row sources and save model files.
    """

    def __init__(
        self,
        name: str,
        dataset: Dataset,
        settings: dict[str, Any],
        own: dict[str, Any] | None = None,
        grid: dict[str, list[Any]] | None = None,
    ) -> None:
        self.name = name_for_task(name, dataset.regression)
        self.method = baseline_method(self.name)
        self.dataset = dataset
        self.settings = settings
        self.own = {key: value for key, value in (own or {}).items() if value != "cv" or key not in self.method.grid}
        self.grid = grid
        self.metric = experiment_metric(settings["metric"], dataset)
        self.ours = self.method.ours and (self.method.takes == "objects" or dataset.format != "matrices")

    def rows_for(self, source: Subset, train: Subset) -> Any:
        """Return rows in the form that the estimator takes."""
        return source if self.ours else in_memory(source, train)

    def fit(self, train: Subset, seed: int, n_folds: int | None) -> tuple[Any, Row]:
        """Return the fitted estimator, and its time and chosen settings. With `n_folds` it is tuned on its grid."""
        if self.method.regression not in (None, self.dataset.regression):
            raise ValueError(f"this method is for {'regression' if self.method.regression else 'classification'}")
        arguments = self._arguments(train)
        grid = tuning_grid(self.name, arguments, self.grid) if n_folds else {}
        candidates = list(ParameterGrid(grid))
        settings = candidates
        if self.ours and self.name == "svr":
            settings = [in_target_units(arguments | each, target_spread(train)) for each in candidates]
        estimator = make_baseline(self.name, seed, **arguments)
        began = time.perf_counter()
        best = self._search(estimator, settings, train, seed, n_folds) if len(settings) > 1 else 0
        estimator.set_params(**settings[best])
        if self.ours:
            estimator.fit(train)
        else:
            estimator.fit(in_memory(train), train.labels)
        row = {
            "fit_seconds": time.perf_counter() - began,
            "model_bytes": len(pickle.dumps(estimator.model_ if self.ours else estimator)),
            "chosen": ", ".join(f"{key.rpartition('__')[2]} {value}" for key, value in candidates[best].items()),
        }
        if self.settings["class_weight"] and not self.dataset.regression and self.name not in TRIVIAL:
            row["weighted"] = is_weighted(estimator)
        return estimator, row

    def warm_up(self, train: Subset) -> None:
        """Fit a few rows, so that imports and compiled code are loaded before anything is timed."""
        few = Subset(train, sample_rows(train, WARM_UP_ROWS, self.dataset.regression, seed=0))
        with suppress(ValueError):  # the real fit will meet the same error, or else a few rows were too few
            self.fit(few, 0, None)[0].predict(self.rows_for(few, few))

    def _search(self, estimator: Any, settings: list[dict[str, Any]], train: Subset, seed: int, n_folds: Any) -> int:
        """The position of the settings that do best in a cross-validation."""
        labels = np.asarray(train.labels)
        folds = make_folds(n_folds, labels, train.groups, seed, not self.dataset.regression)
        # A fold with one class on a side cannot be fitted or ranked, and would leave every candidate without a score.
        folds = [fold for fold in folds if all(len(np.unique(labels[rows])) > 1 for rows in fold)] or folds
        grids = [{key: [value] for key, value in each.items()} for each in settings]
        search = GridSearchCV(estimator, grids, cv=folds, scoring=_scorer(self.metric), refit=False)
        return search.fit(in_memory(train), labels).best_index_

    def _arguments(self, train: Subset) -> dict[str, Any]:
        """The method's own arguments, and those of the experiment's settings that its class has a parameter for."""
        offered: dict[str, Any] = {}
        if self.settings["class_weight"] and not self.dataset.regression:
            offered["class_weight"] = self.settings["class_weight"]
        if self.metric.needs == "probabilities":
            offered["probability"] = True
        if is_learner(self.method.reference):
            offered["device"] = self.settings["device"]
        if self.ours:
            offered["metric"] = self.settings["metric"]
        if self.method.takes == "objects":
            offered |= {"functions": make_functions(None, train), "cv": self.settings.get("folds")}
        elif self.ours:
            offered["embedding"] = default_embedding(train.rows(slice(0, 1)))
        parameters = inspect.signature(resolve(self.method.reference)).parameters
        tuned = self.grid or {}
        taken = {key: value for key, value in offered.items() if key in parameters and key not in tuned}
        return {key: value for key, value in taken.items() if value is not None} | self.own


def _scorer(metric: Metric) -> Callable[[Any, Any, Any], float]:
    """The metric as scikit-learn's searches take it, where larger is better."""

    def scorer(estimator: Any, X: Any, y: Any) -> float:
        value = metric(*as_answers(y, *predict(estimator, X)[0]))
        return value if metric.greater_is_better else -value

    return scorer


def run_splits(context: Context, training_sets: TrainingSets) -> None:
    """Fit a job's method on every split, in a process of its own and within its time limit, and save the scores."""
    outcome = run_limited(_fits, (context, training_sets), context.settings["time_limit"])
    rows = [row | {"status": "done"} for row in outcome.rows]
    if outcome.status != "done":
        rows.append({"status": outcome.status})
    save_tables(context.folder, {"scores": rows})


def _fits(context: Context, training_sets: TrainingSets) -> Iterator[Row | None]:
    settings = context.settings
    dataset = job_dataset(context)
    splitter = Splitter(dataset, settings)
    n_splits = 1 if settings["part"] == "all" else settings["splits"]
    splits = [splitter.split(number) for number in range(n_splits)]
    fitter = Fitter(settings["method"], dataset, settings, settings["own"], settings["grid"])
    yield None

    if settings["part"] == "test":  # no other part's time is reported
        fitter.warm_up(splits[0][0])
    for number, (whole, test) in enumerate(splits):
        seed = settings["seed"] + number
        sets = training_sets(context, dataset, whole, seed)
        for train in sets if settings["part"] == "test" else sets[-1:]:
            estimator, row = fitter.fit(train, seed, settings.get("folds"))
            is_first = settings["part"] == "test" and number == 0 and train is sets[-1]
            if test is None or (is_first and fitter.ours):
                save_model(estimator, context.folder, fitter.ours)
            if test is not None:
                X = fitter.rows_for(test, train)
                row = assess(estimator, X, train, test, fitter.metric, context.folder if is_first else None) | row
            yield {"split": number} | row | {"rows": len(train), "objects": count_objects(estimator)}
