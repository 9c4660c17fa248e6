"""What an experiment answers: its recommended model, how good that is, and whether anything is better."""

import shlex
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from kernsift.baselines.table import TRIVIAL
from kernsift.experiments.dispatch import read_json, read_record
from kernsift.experiments.intervals import Runs
from kernsift.experiments.jobs import own_functions
from kernsift.experiments.summaries import final_runs
from kernsift.model.metrics import METRICS

NAMED_RIVALS = 3  # a sentence counts the others


class Entrant(NamedTuple):
    """A method with one set of settings, which several cells may share."""

    title: str
    cell: int
    method: str
    scores: pd.DataFrame  # its final runs; empty if it did not finish


def answer(problem: dict[str, Any], scores: pd.DataFrame, settings: dict[str, Any], work: Path) -> dict[str, Any]:
    """Return the answer for one group of comparable cells.

    Parameters
    ----------
    problem : dict
        The group, as the plan describes it.
    scores : DataFrame
        The experiment's table of runs.
    settings : dict
        The settings of the stage `tables`.
    work : Path
        The work folder.
    """
    found = {
        "cells": problem["cells"],
        "data": problem["data"],
        "facts": read_json(work / problem["features"] / "facts.json"),
        "figure": problem["figure"],
    }
    entrants = _entrants(scores[scores["cell"].isin(problem["cells"])], settings["cells"], problem)
    choice = read_json(work / problem["recommend"] / "choice.json")
    candidates = [entrants[candidate["cell"], candidate["method"]] for candidate in problem["candidates"]]
    if choice["winner"] is None:
        return found | {"recommended": None, "verdict": "None of the methods that could be recommended finished."}

    winner = candidates[choice["winner"]]
    reported = _reported_scores(winner, candidates, choice["by_split"])
    runs = Runs.of(reported)
    rivals = [
        entrant
        for entrant in entrants.values()
        if entrant is not winner and not entrant.scores.empty and entrant.method not in TRIVIAL
    ]
    baselines = rivals
    if choice["file"] == "model.npz":  # then the other candidates are kernsift's learners too
        baselines = [rival for rival in rivals if not any(rival is candidate for candidate in candidates)]
    pick_best = max if METRICS[runs.metric].greater_is_better else min
    baseline = pick_best(baselines, key=lambda entrant: entrant.scores["score"].mean(), default=None)
    low, high = runs.interval()
    job = winner.scores["job"].iloc[0]
    model = choice["file"] and problem["model"] + Path(choice["file"]).suffix
    return found | {
        "recommended": winner.title,
        "cell": winner.cell,
        "job": job,
        "metric": runs.metric,
        "metric_title": METRICS[runs.metric].title,
        "score": runs.mean,
        "low": low,
        "high": high,
        "trivial": Runs.of(reported, trivial=True).mean,
        "baseline": baseline and baseline.title,
        "baseline_score": baseline and float(baseline.scores["score"].mean()),
        "objects": choice["objects"],
        "bytes": choice["bytes"],
        "rows": choice["rows"],
        "model": model,
        "command": model and _command(f"{settings['folder']}/{model}", read_record(work / job)["settings"]),
        "verdict": _verdict(winner, reported, rivals, choice),
    }


def _entrants(
    scores: pd.DataFrame,
    cells: list[dict[str, Any]],
    problem: dict[str, Any],
) -> dict[tuple[int, str], Entrant]:
    """The distinct entrants, by their first cell and method. A title gives the varied values that matter to it."""
    sharing: dict[tuple[str, ...], list[pd.DataFrame]] = {}
    for (_, method), runs in scores.groupby(["cell", "method"], sort=False):
        sharing.setdefault((method, *runs["job"]), []).append(runs)
    entrants = {}
    for (method, *_), copies in sharing.items():
        numbers = [int(runs["cell"].iloc[0]) for runs in copies]
        details = [
            f"{key} {value}"
            for key, value in cells[numbers[0]].items()
            if key not in (*problem["values"], "methods") and all(cells[number][key] == value for number in numbers)
        ]
        entrants[numbers[0], method] = Entrant(", ".join([method, *details]), numbers[0], method, final_runs(copies[0]))
    return entrants


def _reported_scores(winner: Entrant, candidates: list[Entrant], by_split: dict[str, int]) -> pd.DataFrame:
    """Each split's test scores, for the candidate that its own training rows chose: nested cross-validation."""
    if not by_split:
        return winner.scores
    chosen = [(int(split), candidates[number].scores) for split, number in by_split.items()]
    return pd.concat([scores[scores["split"] == split] for split, scores in chosen])


def _command(model: str, job_settings: dict[str, Any]) -> str:
    if model.endswith(".pkl"):
        return f"pickle.load(open({model!r}, 'rb')).predict(X)"
    functions = [word for reference in own_functions(job_settings) for word in ("--function", reference)]
    return shlex.join(["kernsift", "predict", model, "DATA", *functions])


def _verdict(winner: Entrant, reported: pd.DataFrame, rivals: list[Entrant], choice: dict[str, Any]) -> str:
    """Plain sentences on how the recommended model stands against the trivial answer and the other methods."""
    sentences = []
    if not _beats_trivial(reported):
        if any(_beats_trivial(rival.scores) for rival in rivals):
            sentences.append("It does not clearly beat the trivial answer.")
        else:
            return "Nothing clearly beats the trivial answer."
    runs = Runs.of(winner.scores)
    better = [rival for rival in rivals if Runs.of(rival.scores).clearly_beats(runs)]
    worse = [rival for rival in rivals if runs.clearly_beats(Runs.of(rival.scores))]
    level = [rival for rival in rivals if not any(rival is other for other in better + worse)]
    if better:
        sentences.append(f"It is clearly beaten by {_listed(better, runs.metric)}.")
    if level:
        sentences.append(f"It cannot be told apart from {_listed(level, runs.metric)}.")
    if not sentences:
        sentences.append(f"It clearly beats {'every other method' if rivals else 'the trivial answer'}.")
    if choice["refit_failure"]:
        kept = "so this is the model of the first split" if choice["file"] else "so there is no model file"
        sentences.append(f"Refitting it on all the rows failed ({choice['refit_failure']}), {kept}.")
    return " ".join(sentences)


def _beats_trivial(scores: pd.DataFrame) -> bool:
    return Runs.of(scores).clearly_beats(Runs.of(scores, trivial=True))


def _listed(entrants: list[Entrant], metric: str) -> str:
    """The best few by name."""
    best_first = sorted(
        entrants,
        key=lambda entrant: entrant.scores["score"].mean(),
        reverse=METRICS[metric].greater_is_better,
    )
    names = [f"“{entrant.title}”" for entrant in best_first[:NAMED_RIVALS]]
    if len(entrants) > NAMED_RIVALS:
        names.append(f"{len(entrants) - NAMED_RIVALS} more")
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
