"""The experiment kinds `large_scale` and `scaling`."""

import time
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kernsift.baselines.large import LARGE_METHODS, make_large
from kernsift.config import LargeMethod, LargeScale, Scaling, Svm
from kernsift.experiments.dispatch import Context
from kernsift.experiments.limits import Row, run_limited
from kernsift.experiments.tables import Collected, Tables, describe, save_job, summarise

WARM_UP_ROWS = 200
MEASURED = ["accuracy", "auc", "objects", "fit_seconds", "sampling_seconds", "training_seconds"]


def large_method(context: Context, experiment: LargeScale) -> None:
    method, run = experiment.methods[0], context.run
    details = [f"{key} {value}" if key != "functions" else "given functions" for key, value in method.own.items()]
    name = LARGE_METHODS[method.method].title + (f" ({', '.join(details)})" if details else "")
    _measure(context, experiment, method, (run.scheduler, run.workers or context.threads, 1), {"method": name})


def scaling_point(context: Context, experiment: Scaling) -> None:
    method = LargeMethod(
        method="mean_rule", **experiment.model_dump(include={"n_estimators", "sample_size", "subsample_size"})
    )
    (workers,), (threads,) = experiment.workers, experiment.threads
    scheduler = "slurm" if context.run.scheduler == "slurm" else "local"  # the others have no worker count to vary
    _measure(context, experiment, method, (scheduler, workers, threads), {"workers": workers, "threads": threads})


def _measure(context: Context, experiment: Svm, method: LargeMethod, pool: tuple[str, int, int], key: Row) -> None:
    outcome = run_limited(
        _train, (context, experiment, method, pool), experiment.time_limit, experiment.memory_limit_mb
    )
    row = (
        key
        | {"seed": context.number}
        | (outcome.rows[0] if outcome.rows else {})
        | {"peak_mb": outcome.peak_mb, "status": outcome.status}
    )
    save_job(context.output, {"scores": [row]}, context.inputs[0])


def _train(context: Context, experiment: Svm, method: LargeMethod, pool: tuple[str, int, int]) -> Iterator[Row | None]:
    from sklearn.pipeline import make_pipeline

    from kernsift.baselines.vectors import Vectors
    from kernsift.compare.families import default_embedding
    from kernsift.compute.devices import choose_backend
    from kernsift.data.sources import Subset
    from kernsift.experiments.datasets import open_dataset, split
    from kernsift.experiments.functions import make_functions
    from kernsift.experiments.measure import assess, in_memory
    from kernsift.parallel import cluster

    dataset, about = (
        open_dataset(experiment.data, context.inputs[0], experiment.positive),
        LARGE_METHODS[method.method],
    )
    if dataset.regression or dataset.format == "matrices":
        raise ValueError(
            f"{experiment.kind} compares classifiers of rows; for regression or matrices use a sweep, or kernsift fit"
        )
    choose_backend(context.run.device, 0)  # a missing device is the run's fault, not this method's
    train, test = split(dataset, experiment, context.run.seed, 0)
    scaled = dataset.format != "libsvm" if experiment.standardise is None else experiment.standardise
    shared = {"device": context.run.device, "embedding": default_embedding(train.rows(slice(0, 1))) if scaled else None}
    svm = experiment.model_dump(include={"C", "kernel", "gamma", "degree", "coef0", "class_weight"})
    own = method.own | ({"functions": make_functions(method.functions, train)} if method.functions else {})

    def make(**changed: Any) -> Any:
        estimator = make_large(method.method, svm, len(train), context.run.seed + context.number, own | changed, shared)
        return make_pipeline(Vectors(), estimator) if scaled and about.in_memory else estimator

    with cluster(*pool, context.run.jobqueue) if about.ours else nullcontext():
        if about.ours:  # untimed, so that imports and compiled code are in every worker
            few = Subset(train, np.unique(np.linspace(0, len(train) - 1, WARM_UP_ROWS).astype(int)))
            small = {"sample_size": 64, "n_estimators": 4 * pool[1] * pool[2]} if method.method == "mean_rule" else {}
            with suppress(ValueError):
                make(**small, **({"max_objects": 8} if method.method == "streaming" else {})).fit(few).predict(few)
        yield None
        estimator, began = make(), time.perf_counter()
        estimator.fit(*((in_memory(train), train.labels) if about.in_memory else (train,)))
        row = {"fit_seconds": time.perf_counter() - began}
    if hasattr(estimator, "sampling_seconds_"):
        row |= {"sampling_seconds": estimator.sampling_seconds_, "training_seconds": estimator.training_seconds_}
    if about.ours and context.number == 0 and isinstance(experiment, LargeScale):
        estimator.save(context.output / "model.npz")
    yield assess(estimator, in_memory(test, train) if about.in_memory else test, test) | row


def _complete(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.assign(**{name: np.nan for name in MEASURED if name not in scores})


def collect_large_scale(experiment: LargeScale, jobs: Tables, folders: list[Path]) -> Collected:
    scores = _complete(jobs["scores"])
    summary = summarise(scores, ["method"])
    done = summary[summary["status"] == "done"]
    if done.empty:
        return Collected({"summary": summary, "scores": scores}, "No method finished.")
    rows = {"Most accurate": done.loc[done["accuracy"].idxmax()], "Fastest": done.loc[done["fit_seconds"].idxmin()]}
    if rows["Fastest"].name == rows["Most accurate"].name:
        rows = {"Most accurate and fastest" if len(done) > 1 else "The result": rows["Fastest"]}
    headline = " ".join(
        f"{title}: {row['method']}, {describe(row)}, in {row['fit_seconds']:.3g} s." for title, row in rows.items()
    )
    # The first one listed is saved, since picking the best would be choosing on the test data.
    models = (path for folder in folders if (path := folder / "model.npz").exists())
    return Collected({"summary": summary, "scores": scores}, headline, next(models, None))


def collect_scaling(experiment: Scaling, jobs: Tables, folders: list[Path]) -> Collected:
    scores = _complete(jobs["scores"])
    summary = summarise(scores, ["threads", "workers"]).sort_values(["threads", "workers"])
    fewest = summary.groupby("threads")[["fit_seconds", "workers"]].transform("first")
    summary["speed_up"] = fewest["fit_seconds"] / summary["fit_seconds"]
    summary["efficiency"] = summary["speed_up"] * fewest["workers"] / summary["workers"]
    # Sampling and training alternate within the tasks, so each gets its share of the time that passed.
    share = summary["sampling_seconds"] / (summary["sampling_seconds"] + summary["training_seconds"])
    summary["sampling_seconds"], summary["training_seconds"] = (
        share * summary["fit_seconds"],
        (1 - share) * summary["fit_seconds"],
    )
    first = summary.groupby("workers")[["sampling_seconds", "threads"]].transform("first")
    summary["sampling_speed_up_by_threads"] = first["sampling_seconds"] / summary["sampling_seconds"]
    summary["sampling_efficiency_by_threads"] = (
        summary["sampling_speed_up_by_threads"] * first["threads"] / summary["threads"]
    )
    last = summary[summary["threads"] == summary["threads"].min()].iloc[-1]
    headline = (
        f"{last['workers']} worker(s): speed-up {last['speed_up']:.2f}, "
        f"efficiency {last['efficiency']:.2f}, {last['fit_seconds']:.3g} s."
    )
    return Collected({"summary": summary, "scores": scores}, headline)
