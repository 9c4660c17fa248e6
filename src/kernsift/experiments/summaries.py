"""An experiment's summary, with a row for each cell and method."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from kernsift.experiments.intervals import Runs
from kernsift.experiments.job_tables import Tables
from kernsift.model.metrics import METRICS

KEYS = ["cell", "method"]
LEADING = ["metric", "score", "low", "high", "score_sd", "trivial"]
COSTS = ["fit_seconds", "predict_microseconds", "model_bytes"]
PLAIN_METRICS = ("accuracy", "mse")  # whichever applies is always shown with its spread


def final_runs(scores: pd.DataFrame) -> pd.DataFrame:
    """Return the runs that stand for one method in one cell: none if any failed, and of a curve the largest."""
    if (scores["status"] != "done").any():
        return scores.iloc[:0]
    return scores if "seed" in scores else scores.groupby("split").tail(1)


def summarise(kind: str, tables: Tables) -> pd.DataFrame:
    """Return the summary of an experiment, from its jobs' tables."""
    if kind == "matrix_steps":
        return tables["times"]
    groups = tables["scores"].groupby(KEYS, sort=False)
    summary = pd.DataFrame([dict(zip(KEYS, keys, strict=True)) | _means(runs) for keys, runs in groups])
    needed = [*KEYS, *LEADING, *summary.columns.drop("status"), "objects", "fit_seconds", "predict_microseconds"]
    summary = summary.reindex(columns=[*dict.fromkeys(needed), "status"])
    return ADDITIONS[kind](summary, tables["scores"]) if kind in ADDITIONS else summary


def _means(scores: pd.DataFrame) -> dict[str, Any]:
    """Means over the runs. One run that did not finish marks them all."""
    runs = final_runs(scores)
    if runs.empty:
        return {"status": scores.loc[scores["status"] != "done", "status"].iloc[0]}
    measured = runs.select_dtypes("number").drop(columns=["cell", "split", "seed"], errors="ignore")
    low, high = Runs.of(runs).interval()
    row = {"metric": runs["metric"].iloc[0], "low": low, "high": high, "score_sd": runs["score"].std()}
    for name, mean in measured.mean().items():
        row[name] = mean
        if name in PLAIN_METRICS:
            row[f"{name}_sd"] = runs[name].std()
    if "weighted" in runs:
        row["weighted"] = runs["weighted"].iloc[0]
    return row | {"repeats": len(runs), "status": "done"}


def ranks(summary: pd.DataFrame, within: Any, ties: str = "min") -> pd.Series:
    """Return each row's rank by its score, among the rows that agree in `within`. The best is 1."""
    signs = summary["metric"].map({name: -1 if metric.greater_is_better else 1 for name, metric in METRICS.items()})
    return (summary["score"] * signs).groupby(within).rank(method=ties)


def _with_medians(summary: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    medians = scores.groupby(KEYS)[scores.columns.intersection(PLAIN_METRICS)].median()
    return summary.join(medians.add_suffix("_median"), on=KEYS)


def _ranked(summary: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    summary.insert(1, "rank", ranks(summary, summary["cell"]).astype("Int64"))
    return summary.sort_values(["cell", "rank"], kind="stable")


def _with_exponents(summary: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    """Each cost's slope against the rows, on logarithmic axes. A method that was stopped keeps what it finished."""
    finished = scores[scores["status"] == "done"]
    for cost in COSTS:
        slopes = {
            keys: np.polyfit(np.log(runs["rows"]), np.log(runs[cost]), 1)[0]
            for keys, runs in finished.groupby(KEYS)
            if runs.groupby("split").size().max() > 1
        }
        summary[f"{cost}_exponent"] = [slopes.get(keys, np.nan) for keys in summary[KEYS].itertuples(index=False)]
    return summary


def _with_speed_ups(summary: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    """Speed-up and efficiency against the fewest workers, and those of sampling against the fewest threads."""
    points = ["threads", "workers"]
    asked = scores.groupby(KEYS)[points].first()
    summary = summary.drop(columns=points, errors="ignore").join(asked, on=KEYS).sort_values(["cell", *points])
    timings = summary.reindex(columns=["sampling_seconds", "training_seconds", "workers_used"])
    # Sampling and training alternate within the tasks, so each gets its share of the time that passed.
    sampling_share = timings["sampling_seconds"] / (timings["sampling_seconds"] + timings["training_seconds"])
    summary["sampling_seconds"] = sampling_share * summary["fit_seconds"]
    summary["training_seconds"] = (1 - sampling_share) * summary["fit_seconds"]

    # A point that lost a worker on the way says nothing about its number of workers.
    seconds = summary["fit_seconds"].where(timings["workers_used"] == summary["workers"])
    by_threads = [summary["cell"], summary["threads"]]
    fewest_workers = summary["workers"].where(seconds.notna()).groupby(by_threads).transform("first")
    summary["speed_up"] = seconds.groupby(by_threads).transform("first") / seconds
    summary["efficiency"] = summary["speed_up"] * fewest_workers / summary["workers"]

    fewest_threads = summary.groupby(["cell", "workers"])[["sampling_seconds", "threads"]].transform("first")
    speed_up = fewest_threads["sampling_seconds"] / summary["sampling_seconds"]
    summary["sampling_speed_up_by_threads"] = speed_up
    summary["sampling_efficiency_by_threads"] = speed_up * fewest_threads["threads"] / summary["threads"]
    return summary


ADDITIONS: dict[str, Callable[[pd.DataFrame, pd.DataFrame], pd.DataFrame]] = {
    "sweep": _with_medians,
    "baselines": _ranked,
    "learning_curve": _with_exponents,
    "scaling": _with_speed_ups,
}
