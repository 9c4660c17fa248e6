"""The stage that chooses among an experiment's methods and cells, and refits the winner on all the training rows.

It sees only validation scores, which come from rows held out of each split's training rows. So the test scores that
are reported for its choice are not flattered by it.
"""

import traceback
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from kernsift.experiments.dispatch import Context, read_json, read_record, write_json
from kernsift.experiments.job_tables import failure_of, load_tables
from kernsift.experiments.save import copy_file
from kernsift.model.metrics import METRICS

MODEL_FILES = ("model.npz", "model.pkl")
REFIT_TIME_FACTOR = 2  # times a trial's time limit: a third more rows nearly double the work of a quadratic method


def run(context: Context) -> None:
    """Write ``choice.json``, and the model of the winner if any candidate finished."""
    candidates = context.settings["candidates"]
    facts = read_json(context.work / context.settings["features"] / "facts.json")
    finished = [number for number, candidate in enumerate(candidates) if _finished(context.work, candidate["tests"])]
    losses = pd.DataFrame({number: _losses(context.work, candidates[number]["validations"]) for number in finished})
    losses = losses.dropna(axis=1, how="all")
    choice: dict[str, Any] = {"winner": None, "by_split": {}}
    if not losses.empty:
        choice["winner"] = int(losses.mean().idxmin())  # a tie goes to the first listed
        if facts["test_rows"] is None:  # one split's test rows validate in the others, so each chooses for itself
            winners = losses.fillna(float("inf")).idxmin(axis=1)
            choice["by_split"] = {int(split): int(number) for split, number in winners.items()}
    elif finished:
        choice["winner"] = finished[0]
    if choice["winner"] is not None:
        choice |= _final_model(context, context.work / candidates[choice["winner"]]["tests"][0], facts["rows"])
    write_json(context.folder / "choice.json", choice)


def _scores(folder: Path) -> pd.DataFrame:
    """A job's scores for its own method. A sweep lists some rivals after it."""
    scores = load_tables(folder)["scores"]
    return scores.head(1) if "method" in scores else scores


def _finished(work: Path, jobs: list[str]) -> bool:
    return not any(failure_of(work / job) for job in jobs)


def _losses(work: Path, jobs: list[str]) -> pd.Series:
    """A candidate's validation score in each split, signed so that lower is better. Empty if it has none."""
    if not jobs or not _finished(work, jobs):
        return pd.Series(dtype=float)
    scores = pd.concat([_scores(work / job) for job in jobs]).set_index("split")
    return -scores["score"] if METRICS[scores["metric"].iloc[0]].greater_is_better else scores["score"]


def _final_model(context: Context, trial: Path, n_rows: int) -> dict[str, Any]:
    """Put the winner's model in this job's folder, and describe it. `trial` is the folder of its first test job."""
    settings = read_record(trial)["settings"]
    tested = _scores(trial).query("split == 0").iloc[-1]
    wanted_rows = min(settings["train_size"] or n_rows, max(settings.get("sizes") or [n_rows]))
    failure = None
    if _model_in(trial) is None or tested["rows"] < wanted_rows:
        failure = _refit(context, trial.parent.name, settings)
        if failure is None:
            final = _scores(context.folder).iloc[-1]
            return _describe(_model_in(context.folder), final, None)
    model = _model_in(trial)
    if model is not None:
        copy_file(model, context.folder / model.name)
    return _describe(model, tested, failure)


def _refit(context: Context, stage: str, settings: dict[str, Any]) -> str | None:
    """Run the trial's stage on all the rows. Return why that failed, or None."""
    settings = settings | {"part": "all"}
    if "time_limit" in settings:
        settings["time_limit"] *= REFIT_TIME_FACTOR
    try:
        import_module(f"kernsift.experiments.{stage}").run(context._replace(settings=settings))
    except (ValueError, MemoryError) as error:
        traceback.print_exc()
        return str(error)
    return failure_of(context.folder)


def _model_in(folder: Path) -> Path | None:
    return next((folder / name for name in MODEL_FILES if (folder / name).exists()), None)


def _describe(model: Path | None, scores: pd.Series, failure: str | None) -> dict[str, Any]:
    return {
        "file": model and model.name,
        "bytes": model and model.stat().st_size,
        "rows": int(scores["rows"]),
        "objects": None if pd.isna(scores["objects"]) else int(scores["objects"]),
        "refit_failure": failure,
    }
