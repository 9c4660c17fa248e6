"""The stage that trains one method on a large file, and times it."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

from sklearn.pipeline import make_pipeline

from kernsift.baselines.large import large_method, make_large
from kernsift.baselines.making import in_target_units
from kernsift.baselines.vectors import Vectors
from kernsift.compare.families import default_embedding
from kernsift.compute.budget import processor_limit
from kernsift.compute.devices import choose_backend
from kernsift.data.sources import Subset
from kernsift.experiments.datasets import Dataset, job_dataset
from kernsift.experiments.dispatch import Context
from kernsift.experiments.functions import make_functions
from kernsift.experiments.job_tables import failure_of, save_tables
from kernsift.experiments.limits import Row, run_limited
from kernsift.experiments.measure import (
    assess,
    count_objects,
    experiment_metric,
    in_memory,
    is_weighted,
    save_model,
    target_spread,
)
from kernsift.experiments.splitting import Splitter, sample_rows
from kernsift.parallel import cluster, current_workers

WARM_UP_ROWS = 2000  # fewer do not reach the code for large problems, which would then compile on the clock
TUNING_ROWS = 10_000  # on which the exact SVM takes seconds
WARM_UP_TASKS = 4  # for each thread of the cluster, so that every one gets some


def run(context: Context) -> None:
    """Measure the method in a process of its own, within its limits of time and memory."""
    settings = context.settings
    if settings["part"] == "validation" and (failure := failure_of(context.work / settings["test_job"])):
        save_tables(context.folder, {"scores": [{"status": failure}]})  # it cannot win, so spare another time limit
        return
    outcome = run_limited(_train, (context,), settings["time_limit"], settings["memory_limit_mb"])
    row = {"seed": settings["repeat"], "split": 0}
    for measured in outcome.rows:
        row |= measured
    save_tables(context.folder, {"scores": [row | {"peak_mb": outcome.peak_mb, "status": outcome.status}]})


def _train(context: Context) -> Iterator[Row | None]:
    settings = context.settings
    about = large_method(settings["method"])
    dataset = job_dataset(context)
    if dataset.format == "matrices":
        raise ValueError("large-scale methods learn from rows; for matrices use a sweep, or kernsift fit")
    metric = experiment_metric(settings["metric"], dataset)
    choose_backend(settings["device"], 0)  # a missing device is the run's fault, not this method's
    train, test = Splitter(dataset, settings).split(0)

    with _cluster(context):
        if about.ours and settings["part"] == "test":  # no other part's time is reported
            _warm_up(context, dataset, train)
        yield None
        estimator, row = _timed_fit(settings, dataset, train)

    is_first = settings["part"] == "test" and settings["repeat"] == 0
    if test is None or (is_first and about.ours):
        save_model(estimator, context.folder, about.ours)
    if test is not None:
        X = test if about.takes == "source" else in_memory(test, train)
        row = assess(estimator, X, train, test, metric, context.folder if is_first else None) | row
    yield row


def _timed_fit(settings: dict[str, Any], dataset: Dataset, train: Subset) -> tuple[Any, Row]:
    """The fitted estimator, and what it cost. Its time includes reading the rows and any tuning."""
    about = large_method(settings["method"])
    began = time.perf_counter()
    chosen = {}
    if "cv" in settings["svm"].values() and not about.ours:
        chosen = _tuned_for_peer(settings, dataset, train)
    seconds = time.perf_counter() - began

    estimator = _estimator(settings | {"svm": settings["svm"] | chosen}, dataset, train)
    workers_at_start = current_workers()
    began = time.perf_counter()
    if about.takes == "source":
        estimator.fit(train)
    else:
        estimator.fit(in_memory(train), train.labels)
    seconds += time.perf_counter() - began

    row: Row = {"fit_seconds": seconds, "rows": len(train), "objects": count_objects(estimator)}
    if about.ours:
        chosen = _chosen(estimator, settings)
        if settings["pool"]["scheduler"] in ("local", "threads"):
            row["processors"] = processor_limit()
    if settings["class_weight"] and not dataset.regression:
        row["weighted"] = is_weighted(estimator)
    if workers_at_start:
        row["workers_used"] = len(workers_at_start & current_workers())
    for name in ("sampling_seconds", "training_seconds"):
        if hasattr(estimator, f"{name}_"):
            row[name] = getattr(estimator, f"{name}_")
    return estimator, row | {f"chosen_{key}": value for key, value in chosen.items()}


def _cluster(context: Context) -> AbstractContextManager[None]:
    """Only kernsift's learners run on a cluster."""
    pool = context.settings.get("pool")
    if pool is None:
        return nullcontext()
    return cluster(
        pool["scheduler"],
        pool["workers"] or context.threads,
        pool["threads"],
        pool["jobqueue"],
        context.wait_seconds,
        context.settings["time_limit"],
    )


def _warm_up(context: Context, dataset: Dataset, train: Subset) -> None:
    """Fit a few rows before the clock starts, so that imports and compiled code are in every worker."""
    settings = context.settings
    few = Subset(train, sample_rows(train, WARM_UP_ROWS, dataset.regression, seed=0))
    n_threads = (settings["pool"]["workers"] or context.threads) * settings["pool"]["threads"]
    small = {"sample_size": WARM_UP_ROWS // 4, "n_estimators": WARM_UP_TASKS * n_threads, "max_objects": 8}
    taken = {key: value for key, value in small.items() if key in large_method(settings["method"]).settings}
    with suppress(ValueError):  # the real fit will meet the same error, or else a few rows were too few
        _estimator(settings | {"own": settings["own"] | taken}, dataset, few).fit(few).predict(few)


def _standardises(settings: dict[str, Any], dataset: Dataset) -> bool:
    return dataset.format != "libsvm" if settings["standardise"] is None else settings["standardise"]


def _estimator(settings: dict[str, Any], dataset: Dataset, train: Subset) -> Any:
    about = large_method(settings["method"])
    standardise = _standardises(settings, dataset)
    arguments = settings["svm"] | settings["own"]
    if "functions" in about.settings and "functions" in arguments:
        arguments["functions"] = make_functions(arguments["functions"], train)
    if "epsilon" in about.settings and not dataset.regression:
        arguments.pop("epsilon", None)
    elif "epsilon" in about.settings and standardise:
        arguments = in_target_units(arguments, target_spread(train))

    offered = {"random_state": settings["seed"] + settings["repeat"], "n_rows": len(train)}
    if settings["class_weight"] and not dataset.regression:
        offered["class_weight"] = settings["class_weight"]
    if settings["metric"] == "log_loss":
        offered["probability"] = True
    if about.takes == "source":
        offered |= {"metric": settings["metric"], "device": settings["device"]}
        if standardise and about.svm_keys:
            offered["embedding"] = default_embedding(train.rows(slice(0, 1)))
    estimator = make_large(settings["method"], dataset.regression, arguments, offered)
    if about.takes == "dense" or (about.takes == "sparse" and standardise):
        return make_pipeline(Vectors(about.takes), estimator)
    return estimator


def _tuned_for_peer(settings: dict[str, Any], dataset: Dataset, train: Subset) -> dict[str, float]:
    """Numbers for the settings that are "cv", for a method that cannot tune them: kernsift's SVM does, on a sample."""
    sample = Subset(train, sample_rows(train, TUNING_ROWS, dataset.regression, settings["seed"]))
    svm = {"kernel": "linear"} | settings["svm"]  # a method that takes no kernel is linear
    tuner = _estimator(settings | {"method": "exact", "svm": svm, "own": {}}, dataset, sample).fit(sample)
    chosen = _chosen(tuner, settings)
    if "C" in chosen and dataset.regression and _standardises(settings, dataset):
        chosen["C"] /= target_spread(sample)  # as a config gives it, for a standardised target
    return chosen


def _chosen(svm: Any, settings: dict[str, Any]) -> dict[str, float]:
    """What a fitted SVM chose for the settings that are "cv". A linear one has no gamma."""
    tuned = [key for key, value in settings["svm"].items() if value == "cv"]
    return {key: getattr(svm, f"{key}_", 1.0) for key in tuned}
