"""From the settings to jobs. Each job is told only what it depends on, so that nothing else reruns it."""

import fcntl
import hashlib
import json
import re
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from typing import IO, Any, NamedTuple

from kernsift import config as settings
from kernsift.config import Config, ConfigError, validate
from kernsift.data.catalogue import CATALOGUE
from kernsift.experiments.dispatch import made_by


class Kind(NamedTuple):
    module: str  # in this package; it has the kind's jobs, and `collect_<kind>`
    tables: tuple[str, ...]
    figures: tuple[str, ...]
    models: tuple[str, ...] = ()

    @property
    def files(self) -> list[str]:
        return [*(f"{table}.tsv" for table in self.tables), "settings.json", *(f"{f}.png" for f in self.figures)]

    @property
    def other_files(self) -> list[str]:
        return [f"{table}.tsv" for table in self.tables if table != "summary"] + list(self.models)


KINDS = {
    "sweep": Kind(
        "sweep",
        ("summary", "scores", "path", "cross_validation", "objects", "functions", "fit"),
        ("sweep", "explanation", "fit"),
        ("model.npz",),
    ),
    "large_scale": Kind("large_scale", ("summary", "scores"), ("accuracy_by_time", "accuracy_by_size")),
    "scaling": Kind("large_scale", ("summary", "scores"), ("scaling",)),
    "baselines": Kind(
        "baselines",
        ("summary", "scores", "variates", "separability", "near_duplicates"),
        ("ranking", "cost", "geometry"),
    ),
    "learning_curve": Kind("baselines", ("summary", "scores"), ("curves",)),
    "matrix_steps": Kind("matrix_steps", ("summary",), ("matrix_steps",)),
}
READING = ("data", "compute/arrays.py", "experiments/datasets.py", "experiments/prepare.py")
TRAINING = (
    *READING,
    "compute",
    "solvers",
    "compare",
    "model",
    "parallel.py",
    "fitting",
    "selection",
    "estimators",
    "baselines",
    "experiments/functions.py",
    "experiments/limits.py",
    "experiments/measure.py",
)


@cache
def source_hash(*parts: str) -> str:
    """Snakemake does not notice edits to imported modules, so jobs take this as a parameter."""
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    for part in parts:
        for path in sorted((package / part).rglob("*")) if (package / part).is_dir() else [package / part]:
            if path.suffix in (".py", ".cl", ".html"):
                digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _short(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:10]


class Job(NamedTuple):
    settings: str
    inputs: list[str]
    timed: bool = False  # it runs alone, on every core


def _told(step: str, code: tuple[str, ...], files: Sequence[str] = (), after: Iterable[Job] = (), **given: Any) -> str:
    """A user's `files` are watched by size and time: as inputs, braces in their names would be wildcards.

    So are the settings of the jobs that it comes `after`, whose outputs may have been deleted.
    """
    stamps = [[(status := Path(file).stat()).st_size, status.st_mtime_ns] for file in files]
    watched = [source_hash(*code), _short([job.settings for job in after]), *stamps]
    return json.dumps({"step": step, "watched": watched, **given}, sort_keys=True)


class Plan:
    def __init__(self, given: dict[str, Any]) -> None:
        try:
            self.config: Config = validate(Config, given)
            self.experiments = {experiment.name: experiment for experiment in self.config.experiments}
            self.results = str(Path(self.config.results).expanduser())
            self.work, self.logs = f"{self.results}/.work", f"{self.results}/logs"
            self.datasets: dict[str, Job] = {}
            self.jobs = {name: self._jobs(experiment) for name, experiment in self.experiments.items()}
        except ConfigError as error:
            sys.exit(f"kernsift: config: {error}")
        self._lock: IO[str] | None = None

    def names(self, kind: str) -> str:
        """A pattern for the experiments of a kind."""
        return "|".join(re.escape(name) for name, e in self.experiments.items() if e.kind == kind) or "(?!)"

    def files(self, name: str, figures: bool = True) -> list[str]:
        files = KINDS[self.experiments[name].kind].files
        return [f"{self.results}/{name}/{file}" for file in files if figures or not file.endswith(".png")]

    def renewed(self, forced: set[str]) -> list[str]:
        """The report's inputs. Outputs that other settings made are added to the files that Snakemake must redo.

        Snakemake notices that itself only while its own folder, which is easily left behind, stays beside them.
        """
        made = {f"{self.work}/data/{key}": job.settings for key, job in self.datasets.items()}
        for name, jobs in self.jobs.items():
            tables, figures = self.collect(name), KINDS[self.experiments[name].kind].figures
            made |= {folder: job.settings for folder, job in zip(tables.inputs, jobs.values(), strict=True)}
            made[f"{self.results}/{name}/settings.json"] = tables.settings
            made[f"{self.results}/{name}/{figures[0]}.png"] = self.draw(name)
        made[f"{self.results}/report.html"] = self.report().settings
        forced.update(path for path, told in made.items() if Path(path).exists() and not made_by(Path(path), told))
        return self.report().inputs

    def job(self, wildcards: Any) -> Job:
        return self.jobs[wildcards.experiment][wildcards.job]

    def download(self, file: str) -> str:
        return _told("prepare.download", ("data/download.py",), file=file)

    def collect(self, name: str) -> Job:
        experiment = self.experiments[name]
        module = KINDS[experiment.kind].module
        run = self.config.model_dump(include={"seed", "device"})
        told = _told(
            "collect.collect",
            ("experiments/collect.py", "experiments/tables.py", f"experiments/{module}.py"),
            after=self.jobs[name].values(),
            experiment=experiment.model_dump(),
            run=run,
        )
        return Job(
            told,
            [f"{self.work}/{'timed' if job.timed else 'jobs'}/{name}/{key}" for key, job in self.jobs[name].items()],
        )

    def draw(self, name: str) -> str:
        return _told("collect.draw", ("figures",), kind=self.experiments[name].kind)

    def report(self, step: str = "report") -> Job:
        told = _told(
            f"report.{step}",
            ("experiments/report.py", "experiments/report.html"),
            results=self.results,
            names=list(self.experiments),
        )
        return Job(told, [file for name in self.experiments for file in self.files(name)])

    @property
    def gpus(self) -> int:
        """For each training job. With `device: auto` the jobs large enough to take a GPU run alone anyway."""
        return int(self.config.device == "opencl")

    def lock(self) -> None:
        """One run at a time in a results folder. Unlike Snakemake's lock, this one ends with a killed run."""
        Path(self.work).mkdir(parents=True, exist_ok=True)
        self._lock = open(Path(self.work) / "lock", "w")  # noqa: SIM115  (held until the process ends)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            sys.exit(f"kernsift: another run is writing to {self.results}")

    def _jobs(self, experiment: Any) -> dict[str, Job]:
        module, whole = KINDS[experiment.kind].module, experiment.model_dump()
        run = self.config.model_dump(include={"seed", "device"})
        if isinstance(experiment, settings.Svm):
            run |= self.config.model_dump(include={"scheduler", "workers", "jobqueue"})
        inputs = [self._dataset(experiment.data)] if isinstance(experiment, settings.OnData) else []

        def job(function: str, number: int = 0, timed: bool = True, **changed: Any) -> Job:
            part = whole | changed
            told = _told(
                f"{module}.{function}",
                (*TRAINING, f"experiments/{module}.py"),
                _own_modules(part),
                [self.datasets[Path(folder).name] for folder in inputs],
                experiment=part,
                run=run,
                number=number,
            )
            return Job(told, inputs, timed)

        match experiment.kind:
            case "sweep":
                return {f"split-{k}": job("sweep_split", k, False, splits=1) for k in range(experiment.splits)}
            case "large_scale":
                repeats = [(method, k) for method in whole["methods"] for k in range(experiment.seeds)]
                return {
                    f"{m['method']}-{_short(m)}-{k}": job("large_method", k, methods=[m], seeds=1) for m, k in repeats
                }
            case "scaling":
                grid = [
                    (w, t, k) for t in experiment.threads for w in experiment.workers for k in range(experiment.seeds)
                ]
                return {f"{w}x{t}-{k}": job("scaling_point", k, workers=[w], threads=[t], seeds=1) for w, t, k in grid}
            case "matrix_steps":
                return {"times": job("time_steps")}
        jobs = {f"{m['method']}-{_short(m)}": job("compare_method", timed=False, methods=[m]) for m in whole["methods"]}
        if experiment.kind == "baselines":
            jobs["data"] = job(
                "describe_data", timed=False, methods=[{"method": "majority"}], splits=1, time_limit=1, folds=2
            )
        return jobs

    def _dataset(self, data: Any) -> str:
        if isinstance(data, str):
            key, inputs = data, [f"{self.work}/downloads/{file}.checked" for file in CATALOGUE[data].downloads]
            files = []
        else:
            data = data.model_dump()
            key, inputs = f"own-{_short(data)}", []
            files = [*data["train"], *data["test"], *filter(None, (data["labels"], data["test_labels"]))]
        self.datasets[key] = Job(_told("prepare.prepare", READING, files, data=data), inputs)
        return f"{self.work}/data/{key}"


def _own_modules(experiment: dict[str, Any]) -> list[str]:
    """The files of the user's functions, so that editing one reruns what uses it."""
    files = []
    for holder in (experiment, *experiment.get("methods", ())):
        for function in holder["functions"] if isinstance(holder.get("functions"), list) else ():
            if isinstance(function, str):
                places, found = [".", *sys.path], None
                for name in function.partition(":")[0].split("."):
                    if (found := PathFinder.find_spec(name, places)) is None:
                        raise ConfigError(
                            f"{experiment['name']}.functions: there is no module for {function!r} here or installed"
                        )
                    places = list(found.submodule_search_locations or ())
                files += [found.origin] if found and found.origin else []
    return files
