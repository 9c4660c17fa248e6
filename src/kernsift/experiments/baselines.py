"""The experiment kinds `baselines` and `learning_curve`."""

import pickle
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kernsift.baselines import METHODS, make_baseline, tuned
from kernsift.config import Baselines, Compared, LearningCurve
from kernsift.experiments.dispatch import Context
from kernsift.experiments.limits import Row, run_limited
from kernsift.experiments.tables import Collected, Tables, describe, main_metric, save_job, summarise

SHOWN_ROWS = 2000
SIMULATED_DIMENSIONS = 10
COSTS = ("fit_seconds", "predict_microseconds", "model_bytes")


def compare_method(context: Context, experiment: Compared) -> None:
    (method,) = experiment.methods
    details = ", ".join(f"{key} {value}" for key, value in (method.settings | (method.grid or {})).items())
    name = method.method + (f" ({details})" if details else "")
    outcome = run_limited(_runs, (context, experiment), experiment.time_limit)
    rows = [row | {"status": "done"} for row in outcome.rows] + [{"status": outcome.status}] * (
        outcome.status != "done"
    )
    save_job(context.output, {"scores": [{"method": name} | row for row in rows]}, context.inputs[0])


def _runs(context: Context, experiment: Compared) -> Iterator[Row | None]:
    from kernsift.data.sources import Subset
    from kernsift.experiments.datasets import mixed, open_dataset, split
    from kernsift.experiments.functions import make_functions
    from kernsift.experiments.measure import assess, in_memory
    from kernsift.selection.splits import make_folds

    dataset, (method,), seed = (
        open_dataset(experiment.data, context.inputs[0], experiment.positive),
        experiment.methods,
        context.run.seed,
    )
    splits, about = ([split(dataset, experiment, seed, k) for k in range(experiment.splits)], METHODS[method.method])
    yield None
    if about.regression != dataset.regression:
        raise ValueError(f"this method is for {'regression' if about.regression else 'classification'}")
    ours, settings = about.takes == "objects", method.settings
    if about.path.count(".") == 1:  # one of kernsift's learners
        settings = (
            {"device": context.run.device}
            | ({"functions": make_functions(None, splits[0][0])} if ours else {})
            | settings
        )
    runs = [(number, train, test) for number, (train, test) in enumerate(splits)]
    if isinstance(experiment, LearningCurve):
        if dataset.format == "matrices":
            raise ValueError("learning curves need objects, not precomputed matrices")
        most = min(len(train) for train, _ in splits)
        sizes = sorted(size for size in experiment.sizes or [most >> k for k in range(5)] if 4 <= size <= most)
        if not sizes:
            raise ValueError(f"no size is from 4 to {most:,}, the number of training rows")
        orders = [mixed(train, dataset.regression, np.random.default_rng([seed, k])) for k, train, _ in runs]
        runs = [(k, Subset(train, np.sort(orders[k][:size])), test) for size in sizes for k, train, test in runs]

    def fitted(estimator: Any, train: Subset) -> Any:
        return estimator.fit(train) if ours else estimator.fit(in_memory(train), train.labels)

    with suppress(ValueError):  # untimed, so that imports and compiled code are loaded
        few = Subset(runs[0][1], np.unique(np.linspace(0, len(runs[0][1]) - 1, 40).astype(int)))
        fitted(make_baseline(method.method, seed, **settings), few).predict(few if ours else in_memory(few))
    for number, train, test in runs:
        estimator = make_baseline(method.method, seed + number, **settings)
        if isinstance(experiment, Baselines):
            folds = make_folds(
                experiment.folds, np.asarray(train.labels), train.groups, seed + number, not dataset.regression
            )
            estimator = tuned(method.method, folds, seed + number, method.grid, **settings)
        began = time.perf_counter()
        fitted(estimator, train)
        seconds = time.perf_counter() - began
        row = {"split": number, "rows": len(train), **assess(estimator, test if ours else in_memory(test, train), test)}
        if dataset.test is not None and isinstance(experiment, Baselines):
            predicted = estimator.predict(test if ours else in_memory(test, train))
            by_row = (predicted - test.labels) ** 2 if dataset.regression else predicted == test.labels
            row["test_error"] = np.std(by_row) / np.sqrt(len(test))
        chosen = ", ".join(
            f"{key.rpartition('__')[2]} {value}" for key, value in getattr(estimator, "best_params_", {}).items()
        )
        kept = estimator.model_ if ours else getattr(estimator, "best_estimator_", estimator)
        yield row | {
            "fit_seconds": seconds,
            "model_bytes": len(pickle.dumps(kept)),
            "test_rows": len(test),
            "chosen": chosen,
        }


def describe_data(context: Context, experiment: Baselines) -> None:
    """Fisher's canonical variates, Cover's probability for data of this size, and near-duplicate texts."""
    from kernsift.baselines.separability import cover_probability, simulated_probability
    from kernsift.baselines.vectors import Vectors
    from kernsift.data.sources import Subset
    from kernsift.experiments.datasets import open_dataset, split
    from kernsift.experiments.measure import in_memory

    dataset = open_dataset(experiment.data, context.inputs[0], experiment.positive)
    train, random = (split(dataset, experiment, context.run.seed, 0)[0], np.random.default_rng(context.run.seed))
    shown = Subset(train, np.sort(random.permutation(len(train))[:SHOWN_ROWS]))
    objects = in_memory(shown)
    width = Vectors().fit(in_memory(train)).transform(objects).shape[1]
    sizes = [
        (SIMULATED_DIMENSIONS, rows, simulated_probability(rows, SIMULATED_DIMENSIONS, 60, random))
        for rows in range(10, 45, 6)
    ]
    separability = pd.DataFrame([(width, len(train), np.nan), *sizes], columns=["dimensions", "rows", "simulated"])
    separability["probability"] = [
        cover_probability(n, p) for p, n in zip(separability["dimensions"], separability["rows"], strict=True)
    ]
    duplicates = pd.DataFrame(columns=["group", "object", "label", "text"])
    if dataset.texts:
        groups = dataset.duplicate_groups
        rows = np.flatnonzero(np.bincount(groups)[groups] > 1)
        columns = (
            groups[rows],
            dataset.train.names(rows),
            np.asarray(dataset.train.labels)[rows],
            [dataset.texts[k] for k in rows],
        )
        duplicates = pd.DataFrame(dict(zip(duplicates, columns, strict=True))).sort_values("group", kind="stable")
    variates = _variates(Vectors("few").fit_transform(objects), np.asarray(shown.labels), dataset.regression)
    save_job(context.output, {"variates": variates, "separability": separability, "near_duplicates": duplicates})


def _variates(vectors: Any, labels: Any, regression: bool) -> pd.DataFrame:
    """Two classes have one canonical variate, and regression none; principal components of the rest fill in."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    axes, rest = {}, vectors - vectors.mean(axis=0)
    if not regression and 1 < len(np.unique(labels)) < len(labels):
        variates = LinearDiscriminantAnalysis().fit_transform(vectors, labels)[:, :2]
        axes = {f"canonical variate {k + 1}": column for k, column in enumerate(variates.T)}
        rest = rest - variates @ np.linalg.lstsq(variates, rest)[0]
    left, lengths, _ = np.linalg.svd(np.pad(rest, ((0, 0), (0, 2))), full_matrices=False)
    axes |= {f"principal component {k + 1}": left[:, k] * lengths[k] for k in range(2 - len(axes))}
    return pd.DataFrame({**axes, "value" if regression else "label": labels})


def _complete(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.assign(
        **{name: np.nan for name in (main_metric(scores), "rows", "test_rows", *COSTS) if name not in scores}
    )


def collect_baselines(experiment: Baselines, jobs: Tables, folders: list[Path]) -> Collected:
    from scipy.stats import t

    scores = _complete(jobs["scores"])
    metric, summary = main_metric(scores), summarise(scores, ["method"])
    # Splits share training rows, so the plain standard error is too small; this is Nadeau and Bengio's.
    error = summary[f"{metric}_sd"] * np.sqrt(1 / summary["repeats"] + summary["test_rows"] / summary["rows"])
    half = t.ppf(0.975, summary["repeats"] - 1) * error
    if fixed := "test_error" in summary:  # every split has the same test rows, so their spread hides this part
        half = np.hypot(half.fillna(0), 1.96 * summary.pop("test_error"))
    summary.insert(3, "low", (summary[metric] - half).clip(lower=0))
    summary.insert(4, "high", (summary[metric] + half).clip(upper=None if metric == "mse" else 1))
    summary = summary.drop(columns=["rows", "test_rows"]).sort_values(metric, ascending=metric == "mse", kind="stable")
    summary.insert(0, "rank", summary[metric].rank(method="min", ascending=metric == "mse").astype("Int64"))
    done, duplicates = summary[summary["status"] == "done"], jobs["near_duplicates"]
    headline = f"{len(done)} of {len(summary)} methods finished."
    if len(done):
        headline = f"Best: {done.iloc[0]['method']}, {describe(done.iloc[0])}. {headline}"
    if len(duplicates):
        apart = (
            (
                "kept whole in training, though the test rows given may repeat them"
                if fixed
                else "and no group straddles a split"
            )
            if experiment.split_by == "near_duplicates"
            else "which split_by: near_duplicates would keep whole"
        )
        headline += (
            f" {len(duplicates):,} texts are near-duplicates in {duplicates['group'].nunique():,} groups, {apart}."
        )
    return Collected(jobs | {"summary": summary, "scores": scores}, headline)


def collect_learning_curve(experiment: LearningCurve, jobs: Tables, folders: list[Path]) -> Collected:
    scores, rows = _complete(jobs["scores"]), []
    metric = main_metric(scores)
    for name, runs in scores.groupby("method", sort=False):
        means = runs[runs["status"] == "done"].groupby("rows")[[metric, *COSTS]].mean()
        row = {"method": name, "rows": means.index.max(), metric: means[metric].iloc[-1] if len(means) else np.nan}
        for cost in COSTS:
            slope = np.polyfit(np.log(means.index), np.log(means[cost]), 1)[0] if len(means) > 1 else np.nan
            row[f"{cost}_exponent"] = slope
        rows.append(row | {"status": runs["status"].iloc[-1]})
    summary = pd.DataFrame(rows)
    growth = ", ".join(f"{row['method']} {row['fit_seconds_exponent']:.2f}" for row in rows)
    return Collected({"summary": summary, "scores": scores}, f"Fit time grows as this power of the rows: {growth}.")
