"""The stage that fits a relevance machine on one split, with its path and some simple rivals."""

import time
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from kernsift.compute.arrays import Array, dense
from kernsift.data.sources import Subset
from kernsift.estimators.relevance import RelevanceClassifier, RelevanceRegressor
from kernsift.experiments.datasets import Dataset, job_dataset
from kernsift.experiments.dispatch import Context
from kernsift.experiments.fitter import Fitter
from kernsift.experiments.functions import make_functions
from kernsift.experiments.job_tables import save_tables
from kernsift.experiments.measure import assess, experiment_metric
from kernsift.experiments.splitting import Splitter
from kernsift.model.heads import Probabilities
from kernsift.model.scoring import score

MACHINE_KEYS = ("selectivity", "function_selectivity", "beta", "max_objects", "max_functions", "rule", "memory_mb")
RIVAL_FOLDS = 3
# Every split takes the same steps, five to a decade, so that their points can be averaged.
PATH_STEPS = 10.0 ** (-np.arange(45) / 5)
SHORTEST_PATH = 0.1  # the path goes at least this far down
PAST_CHOSEN = 5  # and to this many times below the chosen selectivity
# Below these selectivities the models are dense, and would take most of the job's time.
CLASSIFICATION_FLOOR = 1e-3
REGRESSION_FLOOR = 1e-6
PARTS = 10  # of the test rows, for the thesis's mean and spread
SHOWN_ROWS = 2000
CURVE_POINTS = 300


def run(context: Context) -> None:
    """Fit the machine. On a split with test rows, also follow its path, explain it, and fit the rivals."""
    settings = context.settings
    dataset = job_dataset(context)
    metric = experiment_metric(settings["metric"], dataset)
    train, test = Splitter(dataset, settings).split(settings["split"])
    machine = _machine(settings, dataset, train)
    row = {"method": "relevance machine", **_fit(machine, train)}
    row |= {
        "functions": len(machine.relevant_functions_),
        "terms": len(machine.explain()),
        "selectivity": machine.selectivity_,
        "beta": machine.beta_,
        "gap": machine.gap_,
    }
    if test is not None:
        row = assess(machine, test, train, test, metric, context.folder) | row
    tables: dict[str, Any] = {"scores": [row]}
    if settings["part"] != "validation":
        machine.save(context.folder / "model.npz")
    if test is not None and settings["part"] == "test":
        tables["scores"] += _rivals(machine, dataset, settings, train, test)
        tables["path"] = _path(machine, settings, train, test)
        tables |= _explanations(machine, train)
        if settings["split"] == 0:
            tables["fit"] = _curve(machine, train, test) if _is_curve(dataset) else _predictions(machine, test)
    tables["scores"] = [scores | {"status": "done"} for scores in tables["scores"]]
    frames = {name: pd.DataFrame(table) for name, table in tables.items()}
    for frame in frames.values():
        frame.insert(0, "split", settings["split"])
    save_tables(context.folder, frames)


def _machine(settings: dict[str, Any], dataset: Dataset, train: Subset) -> Any:
    arguments = {key: settings[key] for key in MACHINE_KEYS}
    arguments |= {
        "functions": make_functions(settings["functions"], train),
        "cv": settings["folds"],
        "metric": settings["metric"],
        "random_state": settings["seed"] + settings["split"],
        "device": settings["device"],
    }
    if dataset.regression:
        return RelevanceRegressor(**arguments)
    loss = settings["loss"] or ("logistic" if settings["mu"] is None else "hinge")  # mu is the thesis's parameter
    return RelevanceClassifier(**arguments, loss=loss, C=settings["C"], class_weight=settings["class_weight"])


def _fit(machine: Any, train: Subset) -> dict[str, Any]:
    began = time.perf_counter()
    machine.fit(train)
    return {"fit_seconds": time.perf_counter() - began, "rows": len(train), "objects": len(machine.relevant_objects_)}


def _rivals(
    machine: Any,
    dataset: Dataset,
    settings: dict[str, Any],
    train: Subset,
    test: Subset,
) -> list[dict[str, Any]]:
    """The scores of the trivial answer, a linear model, and the same machine on as many random objects."""
    seed = machine.random_state
    methods = (
        {"mean": "mean", "linear": "ridge"} if dataset.regression else {"majority": "majority", "linear": "logistic"}
    )
    rows = []
    for title, method in methods.items():
        fitter = Fitter(method, dataset, settings)
        estimator, fitted = fitter.fit(train, seed, RIVAL_FOLDS)
        scores = assess(estimator, fitter.rows_for(test, train), train, test, fitter.metric)
        rows.append(scores | {"method": title, "fit_seconds": fitted["fit_seconds"]})

    on_random_objects = clone(machine).set_params(
        functions=[machine.functions_[k] for k in machine.relevant_functions_] or machine.functions_,
        candidates=np.random.default_rng(seed).permutation(len(train))[: len(machine.relevant_objects_)],
        beta=machine.beta_,
        function_selectivity=0,
    )
    fitted = _fit(on_random_objects, train)
    rows.append(assess(on_random_objects, test, train, test, fitter.metric) | fitted | {"method": "random objects"})
    return rows


def _path(machine: Any, settings: dict[str, Any], train: Subset, test: Subset) -> pd.DataFrame:
    """The test scores of the plain path, which has no budget and no cross-validation."""
    if settings["mu"] is not None:
        sweep = machine.sweep(train, mu=settings["mu"], beta=1 - np.array(settings["mu"]))
    else:
        floor = CLASSIFICATION_FLOOR if hasattr(machine, "classes_") else REGRESSION_FLOOR
        lowest = max(min(machine.selectivity_, SHORTEST_PATH) / PAST_CHOSEN, floor)
        sweep = machine.sweep(train, selectivity=settings["path"] or PATH_STEPS[lowest < PATH_STEPS])
    head = sweep.model.head
    truth = np.asarray(test.labels)
    parts = np.array_split(np.random.default_rng(0).permutation(len(truth)), min(PARTS, len(truth)))
    rows = []
    for scores in sweep.scores(test):
        labels = head.labels(scores)
        by_row = (labels - truth) ** 2 if head.classes is None else labels == truth
        spread = pd.Series([by_row[part].mean() for part in parts]).std()
        probabilities = head.probabilities(scores) if isinstance(head, Probabilities) else None
        rows.append(
            score(truth, labels, head.decision(scores), head.classes, probabilities) | {"sd_over_parts": spread}
        )
    return pd.concat([sweep.table, pd.DataFrame(rows)], axis=1).rename_axis("point").reset_index()


def _explanations(machine: Any, train: Subset) -> dict[str, Any]:
    names = [function.label for function in machine.functions_]
    functions = {
        "function": names,
        "kept": np.isin(range(len(names)), machine.relevant_functions_),
        "share_of_folds": getattr(machine, "function_frequency_", np.nan),
    }
    return {
        "cross_validation": getattr(machine, "cv_results_", pd.DataFrame(columns=["selectivity", "loss"])),
        "objects": machine.explain(train.names(np.arange(len(train)))).drop(columns="row"),
        "functions": functions,
    }


def _shown(test: Subset) -> Subset:
    return Subset(test, np.unique(np.linspace(0, len(test) - 1, SHOWN_ROWS).astype(int)))


def _predictions(machine: Any, test: Subset) -> pd.DataFrame:
    """Some test rows with their predictions."""
    shown = _shown(test)
    predicted = machine.predict(shown)
    if not hasattr(machine, "classes_"):
        return pd.DataFrame({"role": "test", "observed": shown.labels, "predicted": predicted})
    margins = machine.decision_function(shown)
    if margins.ndim == 2:
        ordered = np.sort(margins, axis=1)
        margins = ordered[:, -1] - ordered[:, -2]
    labels = np.asarray(shown.labels)
    return pd.DataFrame({"label": labels.astype(str), "right": predicted == labels, "score": margins})


def _is_curve(dataset: Dataset) -> bool:
    """Whether the task is to predict a number from one number."""
    if not dataset.regression or dataset.train.width != 1 or dataset.format == "matrices":
        return False
    return np.asarray(dense(dataset.train.rows(slice(0, 1)))).dtype.kind in "iuf"


def _curve(machine: Any, train: Subset, test: Subset) -> pd.DataFrame:
    """The test rows, the training rows and the fitted line."""
    inputs = _only_column(train)
    is_relevant = np.isin(np.arange(len(train)), machine.relevant_objects_)
    trained = {
        "role": np.where(is_relevant, "relevant", "train"),
        "x": inputs,
        "observed": train.labels,
        "predicted": machine.predict(train),
    }
    line = np.linspace(np.nanmin(inputs), np.nanmax(inputs), CURVE_POINTS)
    fitted = {"role": "curve", "x": line, "predicted": machine.predict(line[:, None])}
    tested = _predictions(machine, test).assign(x=_only_column(_shown(test)))
    return pd.concat([tested, pd.DataFrame(trained), pd.DataFrame(fitted)])


def _only_column(source: Subset) -> Array:
    return np.asarray(dense(source.read()[0]), float)[:, 0]
