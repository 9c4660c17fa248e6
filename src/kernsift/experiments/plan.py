"""From a config to the jobs of the workflow."""

import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from kernsift.config.kinds import OnData
from kernsift.config.run import ConfigError, validate
from kernsift.config.studies import Cell, Experiment, describe_value
from kernsift.experiments import WORKFLOW
from kernsift.experiments.jobs import MARK, RECORD, Job
from kernsift.experiments.kinds import KINDS, Trial, features_job

# Cells that differ in one of these answer different questions, so each such group gets a recommendation of its own.
PROBLEM_KEYS = ("data", "positive", "metric", "split_by", "test_share")


class Saved(NamedTuple):
    """Files under their usual names, and the job that writes them.

    Attributes
    ----------
    job : Job
        The job.
    folder : str
        Where they are.
    files : list of str
        Their paths.
    """

    job: Job
    folder: str
    files: list[str]

    @property
    def mark(self) -> str:
        """The one output whose name holds the job's hash. It is missing whenever the others are out of date."""
        return f"{self.folder}/{MARK}{self.job.name}"

    @property
    def outputs(self) -> list[str]:
        """The files and the mark."""
        return [*self.files, self.mark]


class Plan:
    """Every job of a run.

    Parameters
    ----------
    given : dict
        The config. If it has a mistake, the process ends with a message.

    Attributes
    ----------
    results, work, logs : str
        The folders of the results, of the jobs' own files, and of the logs.
    experiments : dict of str to Saved
        Each experiment's files.
    report : Saved
        The report and the overview.
    """

    def __init__(self, given: dict[str, Any]) -> None:
        try:
            self.config = validate(given)
            self.results = str(Path(self.config.results).expanduser())
            self.experiments = {each.name: self._experiment(each) for each in self.config.experiments}
        except ConfigError as error:
            sys.exit(f"kernsift: config: {error}")
        self.work = f"{self.results}/.work"
        self.logs = f"{self.results}/logs"
        marks = {name: Path(saved.mark).name for name, saved in self.experiments.items()}
        pages = [f"{self.results}/report.html", f"{self.results}/overview.tsv"]
        self.report = Saved(
            Job("report", "report", {"experiments": marks, "captions": _captions(), "files": []}), self.results, pages
        )
        self.publish = Job("publish", "publish", {"results": self.results, "experiments": list(marks)})
        self._jobs: dict[str, Job] = {}
        for saved in self.experiments.values():
            self._register(saved.job)

    @property
    def targets(self) -> list[str]:
        """Every file that a run delivers, with the marks that say whether they are current."""
        return [file for saved in (*self.experiments.values(), self.report) for file in saved.outputs]

    @property
    def gpus(self) -> int:
        """The cards that a training job takes. With `device: auto`, jobs large enough for a GPU run alone anyway."""
        return 1 if self.config.device == "opencl" else 0

    def job(self, wildcards: Any) -> Job:
        """Return the job that a rule's wildcard ``job`` names."""
        return self._jobs[wildcards.job]

    def records(self, job: Job) -> list[str]:
        """Return the files that mark a job's inputs as done."""
        return list(dict.fromkeys(f"{self.work}/{other.folder}/{RECORD}" for other in job.inputs))

    def _register(self, job: Job) -> None:
        if job.name not in self._jobs:
            self._jobs[job.name] = job
            for other in job.inputs:
                self._register(other)

    def _experiment(self, experiment: Experiment) -> Saved:
        kind = KINDS[experiment.kind]
        cells = experiment.cells()
        trials = [{trial.method: trial for trial in kind.trials(cell.experiment, self.config)} for cell in cells]
        problems = [
            _problem(position, cells, numbers, [list(trials[number].values()) for number in numbers])
            for position, numbers in enumerate(_group_by_problem(cells))
        ]
        folder = f"{self.results}/{experiment.name}"
        tables = ["summary", *kind.tables]
        figures = list(kind.figures)
        if experiment.vary:
            figures.insert(0, "study")
        figures += [problem["figure"] for problem in problems]
        table_settings = {
            "experiment": experiment.model_dump(),
            "seed": self.config.seed,
            "versions": {name: version(name) for name in ("kernsift", "snakemake")},
            "folder": folder,
            "tables": tables,
            "figures": figures,
            "compared_on": kind.compared_on,
            "setting_keys": [key for key in experiment.vary if not _defines_problem(key)],
            "cells": [cell.values for cell in cells],
            "trials": [
                {"cell": number, "method": trial.method, "jobs": trial.tests}
                for number, by_method in enumerate(trials)
                for trial in by_method.values()
            ],
            "problems": problems,
        }
        tables_job = Job("tables", experiment.name, table_settings)
        figures_job = Job("figures", experiment.name, {"tables": tables_job})
        files = [*(f"{name}.tsv" for name in tables), "settings.json", *(f"{name}.png" for name in figures)]
        models = [f"{problem['model']}.{ending}" for problem in problems for ending in ("npz", "pkl")]
        save_job = Job("save", experiment.name, {"tables": tables_job, "figures": figures_job, "files": files + models})
        if experiment.kind == "sweep":  # another kind has no model if its methods fail, so it cannot promise one
            files.append("model.npz")
        return Saved(save_job, folder, [f"{folder}/{file}" for file in files])


def _captions() -> dict[str, str]:
    """The figures' captions, which Snakemake's own report shows too."""
    files = sorted((WORKFLOW / "workflow" / "report").glob("*.rst"))
    return {file.stem: file.read_text(encoding="utf-8").strip() for file in files}


def _group_by_problem(cells: list[Cell]) -> list[list[int]]:
    """The numbers of the cells whose scores can be compared with each other."""
    groups: dict[str, list[int]] = {}
    for number, cell in enumerate(cells):
        if isinstance(cell.experiment, OnData):
            groups.setdefault(repr(_problem_values(cell)), []).append(number)
    return list(groups.values())


def _problem_values(cell: Cell) -> dict[str, Any]:
    return {key: value for key, value in cell.values.items() if _defines_problem(key)}


def _defines_problem(key: str) -> bool:
    return key.partition(".")[0] in PROBLEM_KEYS


def _problem(position: int, cells: list[Cell], numbers: list[int], trials: list[list[Trial]]) -> dict[str, Any]:
    """A group of comparable cells, with the job that chooses among their methods and refits the winner."""
    first = cells[numbers[0]]
    highest = max(trial.priority for in_cell in trials for trial in in_cell)
    candidates: dict[str, tuple[int, Trial]] = {}
    for number, in_cell in zip(numbers, trials, strict=True):
        for trial in in_cell:
            if trial.priority == highest and trial.validations:
                candidates.setdefault(trial.tests[0].name, (number, trial))  # cells may share a job
    contenders = [
        {"tests": trial.tests, "validations": trial.validations if len(candidates) > 1 else []}
        for _, trial in candidates.values()
    ]
    features = features_job(first.experiment.data)
    processors = max(job.processors or 0 for _, trial in candidates.values() for job in trial.tests)
    values = _problem_values(first)
    data = first.experiment.data
    data_name = values.get("data") or describe_value(data if isinstance(data, str) else data.train)
    suffix = f"-{position + 1}" if position else ""
    return {
        "values": values,
        "data": ", ".join([data_name, *(f"{key} {value}" for key, value in values.items() if key != "data")]),
        "cells": numbers,
        "features": features,
        "candidates": [{"cell": number, "method": trial.method} for number, trial in candidates.values()],
        "recommend": Job(
            "recommend", "model", {"features": features, "candidates": contenders}, (), processors or None
        ),
        "model": f"model{suffix}",
        "figure": f"diagnostics{suffix}",
    }
