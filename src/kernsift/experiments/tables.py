"""The stage that joins an experiment's jobs into its tables, and records its answers, settings and provenance."""

from pathlib import Path
from typing import Any

import pandas as pd

from kernsift.experiments.answers import answer
from kernsift.experiments.dispatch import Context, read_json, read_record, write_json
from kernsift.experiments.job_tables import Tables, load_tables, save_tables
from kernsift.experiments.notes import notes
from kernsift.experiments.save import copy_file
from kernsift.experiments.summaries import ranks, summarise
from kernsift.experiments.tsv import write_tsv

WORKING_COLUMNS = ["job", "given_test", "jackknife", "trivial_jackknife"]  # the answers need them, and users do not


def run(context: Context) -> None:
    """Write the tables, the models and ``settings.json``, and keep the tables as they are for the figures."""
    settings = context.settings
    tables = _joined(settings, context.work)
    tables["summary"] = summarise(settings["experiment"]["kind"], tables)
    if len(settings["problems"]) > 1:
        tables["summary"]["mean_rank"] = _mean_ranks(tables["summary"], settings)
    answers = [answer(problem, tables["scores"], settings, context.work) for problem in settings["problems"]]
    for problem, found in zip(settings["problems"], answers, strict=True):
        if model := found.get("model"):
            copy_file(context.work / problem["recommend"] / f"model{Path(model).suffix}", context.folder / model)

    tables = {name: tables[name].drop(columns=WORKING_COLUMNS, errors="ignore") for name in settings["tables"]}
    save_tables(context.folder, tables)
    for name, table in tables.items():
        write_tsv(context.folder / f"{name}.tsv", _with_varied_keys(table, settings["cells"]))

    first_job = read_record(context.work / settings["trials"][0]["jobs"][0])
    sentences = notes(settings, tables)
    record = {
        "headline": " ".join([*map(_headline, answers), *sentences]),
        "answers": answers,
        "notes": sentences,
        "experiment": settings["experiment"],
        "cells": settings["cells"],
        "seed": settings["seed"],
        "data": answers[0]["facts"] if answers else None,
        "tables": settings["tables"],
        "figures": settings["figures"],
        "devices": sorted(
            {name for table in tables.values() if "device" in table for name in table["device"].dropna()}
        ),
        "versions": settings["versions"] | first_job["versions"],
        "hardware": first_job["hardware"],
    }
    write_json(context.folder / "settings.json", record)


def _joined(settings: dict[str, Any], work: Path) -> Tables:
    """Each table, across all the jobs that have it, with a column for the cell's number."""
    has_test_rows = {
        cell: read_json(work / problem["features"] / "facts.json")["test_rows"] is not None
        for problem in settings["problems"]
        for cell in problem["cells"]
    }
    parts: dict[str, list[pd.DataFrame]] = {}
    for trial in settings["trials"]:
        for job in trial["jobs"]:
            for name, table in load_tables(work / job).items():
                if name == "scores":
                    methods = table.pop("method") if "method" in table else trial["method"]
                    table.insert(0, "method", methods)
                    table = table.assign(job=job, given_test=has_test_rows[trial["cell"]])
                table.insert(0, "cell", trial["cell"])
                parts.setdefault(name, []).append(table)
    return {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}


def _mean_ranks(summary: pd.DataFrame, settings: dict[str, Any]) -> pd.Series:
    """The rank of each method with its settings, averaged over the problems. One that did not finish comes last."""
    problem_of_cell = {cell: number for number, problem in enumerate(settings["problems"]) for cell in problem["cells"]}
    problems = summary["cell"].map(problem_of_cell)
    in_problem = ranks(summary, problems, ties="average").fillna(problems.map(problems.value_counts()))
    values = summary["cell"].map(lambda cell: repr([settings["cells"][cell][key] for key in settings["setting_keys"]]))
    return in_problem.groupby([summary["method"], values]).transform("mean")


def _with_varied_keys(table: pd.DataFrame, cells: list[dict[str, Any]]) -> pd.DataFrame:
    """Put a column for each varied key in place of the cell's number. A measurement of the same name gets "_used"."""
    values = pd.DataFrame(cells).iloc[table["cell"]].reset_index(drop=True)
    measured = table.drop(columns="cell").rename(columns={key: f"{key}_used" for key in values})
    return pd.concat([values, measured.reset_index(drop=True)], axis=1)


def _headline(found: dict[str, Any]) -> str:
    if found["recommended"] is None:
        return found["verdict"]
    return (
        f"On {found['data']}, the recommended model is “{found['recommended']}”, with {found['metric_title']} "
        f"{found['score']:.4g} ({found['low']:.4g} to {found['high']:.4g}). {found['verdict']}"
    )
