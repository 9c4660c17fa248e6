"""The kinds of experiment: the jobs that each has for one cell, and the files that it writes.

A job is told only what its result depends on, so cells and experiments that agree on that share the job.
"""

import sys
from collections.abc import Callable, Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, NamedTuple

from kernsift.baselines.large import SVM_KEYS, large_method
from kernsift.baselines.references import is_reference
from kernsift.baselines.table import TRIVIAL, baseline_method
from kernsift.config.kinds import Baselines, Compared, LargeScale, MatrixSteps, OnData, Scaling, Sweep, Timed
from kernsift.config.methods import LargeMethod
from kernsift.config.run import Config, ConfigError
from kernsift.config.studies import describe_value
from kernsift.data.catalogue import CATALOGUE
from kernsift.experiments.jobs import Job, own_functions

SPLIT_KEYS = {"positive", "metric", "class_weight", "split_by", "test_share", "train_size"}


class Trial(NamedTuple):
    """What one cell runs for one method.

    Attributes
    ----------
    method : str
        What tables call the method.
    tests : list of Job
        The jobs that train it and score it on test rows.
    validations : list of Job
        The same inside the training rows. They run only if there is a choice of model to make.
    priority : int
        Only the trials of the highest priority can be recommended: 2 for kernsift's learners, 1 for other methods,
        and 0 for the trivial answer and for trials that make no model.
    """

    method: str
    tests: list[Job]
    validations: list[Job] = []  # noqa: RUF012
    priority: int = 0


def features_job(data: Any) -> Job:
    """Return the job that prepares a catalogue entry, or checks the user's files."""
    if isinstance(data, str):
        downloads = [Job("download", file, {"file": file}) for file in CATALOGUE[data].downloads]
        return Job("features", data, {"data": data, "downloads": downloads})
    files = [*data.train, *data.test, *filter(None, (data.labels, data.test_labels))]
    return Job("features", data.train[0].rpartition("/")[2], {"data": data.model_dump()}, files)


def _common(cell: OnData, config: Config) -> dict[str, Any]:
    """The settings of every job that trains."""
    keys = sorted(SPLIT_KEYS)
    chosen = {key: getattr(cell, key) for key in keys}
    return {"features": features_job(cell.data), **chosen, "seed": config.seed, "device": config.device}


def _trial(
    stage: str,
    method: str,
    runs: list[dict[str, Any]],
    priority: int,
    processors: int | None = None,
) -> Trial:
    """A trial with a test job for each of `runs`, and a validation job for each but the repeats of a measurement."""
    files = _own_modules(runs[0])
    label = runs[0].get("method", stage)
    tests = [Job(stage, label, run | {"part": "test"}, files, processors) for run in runs]
    validations = [
        Job(stage, f"{label}-validation", run | {"part": "validation", "test_job": test}, files, processors)
        for run, test in zip(runs, tests, strict=True)
        if not run.get("repeat")
    ]
    return Trial(method, tests, validations, priority)


def sweep_trials(cell: Sweep, config: Config) -> Iterator[Trial]:
    """Yield the one trial of a sweep, with a job for each split."""
    own = cell.model_dump(exclude={*OnData.model_fields, "splits"})
    runs = [_common(cell, config) | own | {"split": split} for split in range(cell.splits)]
    yield _trial("sweep", "relevance machine", runs, priority=2)


def large_scale_trials(cell: LargeScale, config: Config) -> Iterator[Trial]:
    """Yield a trial for each method, with a job for each seed."""
    for method in cell.methods:
        about = large_method(method.method)
        own = method.given_settings() | method.settings
        inherited = {key: value for key, value in cell.given_settings().items() if key in about.settings}
        pool = {"scheduler": config.scheduler, "workers": config.workers, "threads": 1}
        yield _timed_trial("large_scale", _title(about.title, own), cell, config, method, inherited | own, pool)


def scaling_trials(cell: Scaling, config: Config) -> Iterator[Trial]:
    """Yield a trial of the mean rule for each number of workers and threads."""
    method = LargeMethod(method="mean_rule")
    own = {"n_estimators": cell.n_estimators, "sample_size": cell.sample_size, "subsample_size": cell.subsample_size}
    scheduler = "slurm" if config.scheduler == "slurm" else "local"  # the others have no worker count to vary
    for threads in cell.threads:
        for workers in cell.workers:
            pool = {"scheduler": scheduler, "workers": workers, "threads": threads}
            trial = _timed_trial("scaling", f"mean rule on {workers} x {threads}", cell, config, method, own, pool)
            # Every point trains the same model, so the first stands for them all.
            is_first = (workers, threads) == (cell.workers[0], cell.threads[0])
            yield trial if is_first else trial._replace(priority=0)


def _timed_trial(
    stage: str,
    title: str,
    cell: Timed,
    config: Config,
    method: LargeMethod,
    own: dict[str, Any],
    pool: dict[str, Any],
) -> Trial:
    about = large_method(method.method)
    settings = _common(cell, config) | {
        "method": method.method,
        "own": dict(sorted(own.items())),
        "svm": {key: getattr(cell, key) for key in SVM_KEYS if key in about.svm_keys},
        "standardise": cell.standardise,
        "time_limit": cell.time_limit,
        "memory_limit_mb": cell.memory_limit_mb,
    }
    processors = None
    if about.ours:
        settings["pool"] = pool | {"jobqueue": config.jobqueue}
        if pool["workers"] and pool["scheduler"] in ("local", "threads"):
            processors = pool["workers"] * pool["threads"]
    runs = [settings | {"repeat": repeat} for repeat in range(cell.seeds)]
    return _trial(stage, title, runs, 2 if about.ours else 1, processors)


def compared_trials(cell: Compared, config: Config) -> Iterator[Trial]:
    """Yield a trial for each method, with one job for all its splits, which are usually too small to run apart."""
    for method in cell.methods:
        about = baseline_method(method.method)
        inherited = {key: value for key, value in cell.given_settings().items() if key in about.shared}
        settings = _common(cell, config) | {
            "method": method.method,
            "own": dict(sorted((inherited | method.settings).items())),
            "grid": method.grid,
            **cell.model_dump(include={"splits", "time_limit", "folds", "sizes"}),
        }
        priority = 2 if about.ours else 1
        if method.method in TRIVIAL:
            priority = 0
        yield _trial(cell.kind, _title(method.method, method.settings | (method.grid or {})), [settings], priority)


def baselines_trials(cell: Baselines, config: Config) -> Iterator[Trial]:
    """Yield the methods' trials, and a job that describes the data."""
    yield from compared_trials(cell, config)
    settings = _common(cell, config) | {"metric": "auto", "class_weight": None, "part": "test"}
    yield Trial("", [Job("geometry", "data", settings)])


def matrix_steps_trials(cell: MatrixSteps, config: Config) -> Iterator[Trial]:
    """Yield the one job that times every size."""
    yield Trial("", [Job("matrix_steps", "times", {"sizes": cell.sizes})])


class Kind(NamedTuple):
    """A kind of experiment.

    Attributes
    ----------
    trials : callable
        Yields the trials of a cell, given the cell's settings and the config.
    tables, figures : tuple of str
        Its files besides ``summary.tsv``, without their endings.
    compared_on : str
        The summary's column that a study's figure shows.
    """

    trials: Callable[[Any, Config], Iterator[Trial]]
    tables: tuple[str, ...]
    figures: tuple[str, ...]
    compared_on: str = "score"


KINDS = {
    "sweep": Kind(
        sweep_trials,
        ("scores", "path", "cross_validation", "objects", "functions", "fit"),
        ("sweep", "explanation", "fit"),
    ),
    "large_scale": Kind(large_scale_trials, ("scores",), ("accuracy_by_time", "accuracy_by_size")),
    "scaling": Kind(scaling_trials, ("scores",), ("scaling",), compared_on="fit_seconds"),
    "baselines": Kind(
        baselines_trials,
        ("scores", "variates", "separability", "near_duplicates"),
        ("ranking", "cost", "geometry"),
    ),
    "learning_curve": Kind(compared_trials, ("scores",), ("curves",)),
    "matrix_steps": Kind(matrix_steps_trials, (), ("matrix_steps",), compared_on="seconds"),
}


def _title(name: str, settings: dict[str, Any]) -> str:
    return f"{name} ({describe_value(settings)})" if settings else name


def _own_modules(settings: dict[str, Any]) -> list[str]:
    """The files of the user's functions and estimator, so that editing one reruns what uses it."""
    references = own_functions(settings)
    if is_reference(settings.get("method", "")):
        references.append(settings["method"])
    return [file for reference in references if (file := _module_file(reference))]


def _module_file(reference: str) -> str | None:
    """Find a module without running it. One in the working folder gets a relative path, so the folder can move."""
    places = [str(Path.cwd()), *sys.path]
    for name in reference.partition(":")[0].split("."):
        found = PathFinder.find_spec(name, places)
        if found is None:
            raise ConfigError(f"there is no module for {reference!r} here or installed")
        places = list(found.submodule_search_locations or ())
    if found is None or found.origin is None:
        return None
    file = Path(found.origin)
    return str(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file)
