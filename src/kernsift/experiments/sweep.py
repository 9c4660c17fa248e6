"""The experiment kind `sweep`."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kernsift.compute.arrays import Array, dense
from kernsift.config import Sweep
from kernsift.data.sources import Subset
from kernsift.experiments.dispatch import Context
from kernsift.experiments.tables import Collected, Tables, describe, main_metric, save_job, summarise
from kernsift.model.scoring import score

PARTS = 10  # of the test rows, for the thesis's mean and spread
SHOWN_ROWS = 2000
OURS = "relevance machine"


def sweep_split(context: Context, experiment: Sweep) -> None:
    from kernsift.estimators.relevance import RelevanceClassifier, RelevanceRegressor
    from kernsift.experiments.datasets import open_dataset, split
    from kernsift.experiments.functions import make_functions

    dataset = open_dataset(experiment.data, context.inputs[0], experiment.positive)
    train, test = split(dataset, experiment, context.run.seed, context.number)
    keys = {"selectivity", "function_selectivity", "beta", "max_objects", "max_functions", "rule", "memory_mb"}
    estimator = (RelevanceRegressor if dataset.regression else RelevanceClassifier)(
        make_functions(experiment.functions, train),
        cv=experiment.folds,
        random_state=context.run.seed + context.number,
        device=context.run.device,
        **experiment.model_dump(include=keys if dataset.regression else keys | {"C", "class_weight"}),
    )
    scores = [_fitted(OURS, estimator, train, test)]
    scores[0] |= {"functions": len(estimator.relevant_functions_), "terms": len(estimator.explain())}
    scores[0] |= {"selectivity": estimator.selectivity_, "beta": estimator.beta_, "gap": estimator.gap_}
    estimator.save(context.output / "model.npz")
    names = [function.label for function in estimator.functions_]
    functions: dict[str, Any] = {"function": names, "kept": np.isin(range(len(names)), estimator.relevant_functions_)}
    tables = {
        "scores": scores + _trivial(estimator, train, test, dataset.regression),
        "path": _path(estimator, experiment, train, test),
        "cross_validation": getattr(estimator, "cv_results_", pd.DataFrame(columns=["selectivity", "loss"])),
        "objects": estimator.explain(train.names(np.arange(len(train)))).drop(columns="row"),
        "functions": functions
        | {"share_of_folds": getattr(estimator, "function_frequency_", functions["kept"] * np.nan)},
    }
    if context.number == 0:
        tables["fit"] = _fit(estimator, train, test)
    save_job(context.output, tables, context.inputs[0])


def _fitted(name: str, estimator: Any, train: Subset, test: Subset) -> dict[str, Any]:
    from kernsift.experiments.measure import assess, in_memory

    ours = hasattr(estimator, "functions")
    data = (train,) if ours else (in_memory(train), train.labels)
    began = time.perf_counter()
    estimator.fit(*data)
    seconds = time.perf_counter() - began
    return {"method": name, **assess(estimator, test if ours else in_memory(test, train), test), "fit_seconds": seconds}


def _trivial(ours: Any, train: Subset, test: Subset, regression: bool) -> list[dict[str, Any]]:
    from sklearn.base import clone

    from kernsift.baselines import make_baseline, tuned
    from kernsift.selection.splits import make_folds

    folds = make_folds(3, np.asarray(train.labels), train.groups, ours.random_state, not regression)
    weights = {} if regression else {"class_weight": ours.class_weight}
    drawn = np.random.default_rng(ours.random_state).permutation(len(train))[: len(ours.relevant_objects_)]
    kept = [ours.functions_[k] for k in ours.relevant_functions_] or ours.functions_
    rivals = {
        "mean" if regression else "majority": make_baseline("mean" if regression else "majority"),
        "linear": tuned("ridge" if regression else "logistic", folds, **weights),
        "random objects": clone(ours).set_params(
            functions=kept, candidates=drawn, beta=ours.beta_, function_selectivity=0
        ),
    }
    return [_fitted(name, estimator, train, test) for name, estimator in rivals.items()]


def _path(estimator: Any, experiment: Sweep, train: Subset, test: Subset) -> pd.DataFrame:
    if experiment.mu is not None:
        sweep = estimator.sweep(train, mu=experiment.mu, beta=1 - np.array(experiment.mu))
    else:
        # Every split takes the same steps, so that their points can be averaged.
        steps, lowest = 10.0 ** (-np.arange(45) / 5), estimator.selectivity_
        if hasattr(estimator, "cv_results_"):
            plain = estimator.cv_results_.query("beta == beta.min() and objects_allowed == objects_allowed.max()")
            lowest = plain["selectivity"][plain["loss"].idxmin()]
        sweep = estimator.sweep(train, selectivity=experiment.path or steps[steps > np.clip(lowest, 1e-8, 0.1) / 5])
    head, truth, rows = sweep.model.head, np.asarray(test.labels), []
    parts = np.array_split(np.random.default_rng(0).permutation(len(truth)), min(PARTS, len(truth)))
    for scores in sweep.scores(test):
        labels = head.labels(scores)
        by_row = (labels - truth) ** 2 if head.classes is None else labels == truth
        spread = np.std([by_row[part].mean() for part in parts], ddof=len(parts) > 1)
        rows.append(score(truth, labels, head.decision(scores), head.classes) | {"sd_over_parts": spread})
    return pd.concat([sweep.table, pd.DataFrame(rows)], axis=1).rename_axis("point").reset_index()


def _fit(estimator: Any, train: Subset, test: Subset) -> pd.DataFrame:
    """Some test rows with their predictions. For a curve, also the training rows and the fitted line."""
    shown = Subset(test, np.unique(np.linspace(0, len(test) - 1, SHOWN_ROWS).astype(int)))
    if hasattr(estimator, "classes_"):
        decision = estimator.decision_function(shown)
        predicted = estimator.predict(shown)
        margins = decision if decision.ndim == 1 else decision.max(axis=1) - np.sort(decision, axis=1)[:, -2]
        return pd.DataFrame(
            {"label": np.asarray(shown.labels).astype(str), "right": predicted == shown.labels, "score": margins}
        )
    table = pd.DataFrame({"role": "test", "observed": shown.labels, "predicted": estimator.predict(shown)})
    if train.width != 1 or train.layout.get("categorical") or train.layout["format"] == "matrices":
        return table

    def inputs(source: Subset) -> Array:
        return np.asarray(dense(source.read()[0]), float)[:, 0]

    roles = np.where(np.isin(np.arange(len(train)), estimator.relevant_objects_), "relevant", "train")
    line = np.linspace(np.nanmin(inputs(train)), np.nanmax(inputs(train)), 300)
    seen = pd.DataFrame(
        {"role": roles, "x": inputs(train), "observed": train.labels, "predicted": estimator.predict(train)}
    )
    return pd.concat(
        [
            table.assign(x=inputs(shown)),
            seen,
            pd.DataFrame({"role": "curve", "x": line, "predicted": estimator.predict(line[:, None])}),
        ]
    )


def collect_sweep(experiment: Sweep, jobs: Tables, folders: list[Path]) -> Collected:
    tables = {name: table.rename(columns={"job": "split"}) for name, table in jobs.items()}
    tables = {name: table[["split", *table.columns.drop("split")]] for name, table in tables.items()}
    summary = summarise(tables["scores"], ["method"])
    metric = main_metric(summary)
    summary.insert(3, f"{metric}_median", tables["scores"].groupby("method", sort=False)[metric].median().to_numpy())
    ours, *others = (row for _, row in summary.iterrows())
    rivals = "; ".join(f"{row['method']}: {describe(row.drop('objects'))}" for row in others)
    headline = (
        f"The {OURS} reaches {describe(ours)} and {ours['functions']:.2g} functions, "
        f"over {len(folders)} split(s). For comparison, {rivals}."
    )
    return Collected(tables | {"summary": summary}, headline, folders[0] / "model.npz")
