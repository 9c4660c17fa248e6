"""kernsift step: running one job of the workflow."""

import json
import math
import os
import platform
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from kernsift.data.files import DataError, atomic
from kernsift.experiments.jobs import RECORD, content_hash

PACKAGES = ("numpy", "scipy", "numba", "scikit-learn", "distributed")


class Context(NamedTuple):
    """What a stage's ``run`` is given.

    Attributes
    ----------
    settings : dict
        The job's settings.
    folder : Path
        Where to write its results.
    work : Path
        The work folder. The settings name other jobs by their folders under it.
    threads : int
        The threads that Snakemake gave it.
    wait_seconds : float
        How long it may wait for Dask workers. Like the threads, this is no part of its hash.
    """

    settings: dict[str, Any]
    folder: Path
    work: Path
    threads: int = 1
    wait_seconds: float = math.inf


def step(stage: str, record: str, work: str, log: str, **resources: Any) -> None:
    """Run the job whose instructions are on standard input, with its output in the log."""
    with _logging_to(log):
        run_job(stage, json.load(sys.stdin), Path(record), Path(work), **resources)


def run_job(stage: str, instructions: dict[str, Any], record: Path, work: Path, **resources: Any) -> None:
    """Run a stage, and then write the record that marks it as done."""
    context = Context(instructions["settings"], record.parent, work, **resources)
    import_module(f"kernsift.experiments.{stage}").run(context)
    for file, planned in instructions["files"].items():
        if content_hash(file) != planned:
            raise DataError(f"{file} changed during the run; start it again")
    write_json(record, instructions | {"versions": _versions(), "hardware": _hardware()})


def write_json(path: Path, contents: Any) -> None:
    """Write a JSON file, whole or not at all."""
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(contents, indent=1) + "\n")


def read_json(path: Path) -> Any:
    """Return the contents of a JSON file."""
    return json.loads(path.read_text())


def read_record(folder: Path) -> dict[str, Any]:
    """Return a finished job's settings, and the versions and hardware that it ran on."""
    return read_json(folder / RECORD)


def _versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in PACKAGES}}


def _hardware() -> dict[str, Any]:
    processor = platform.processor()
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        processor = next(line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "processor": processor,
        "cores": psutil.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
    }


@contextmanager
def _logging_to(path: str) -> Iterator[None]:
    """Send this process's output, and its children's, to the log. An error still reaches the terminal."""
    streams = (sys.stdout, sys.stderr)
    originals = [os.dup(stream.fileno()) for stream in streams]
    with open(path, "w") as log:
        for stream in streams:
            os.dup2(log.fileno(), stream.fileno())
    try:
        yield
    except BaseException:
        traceback.print_exc()
        raise
    finally:
        for stream, original in zip(streams, originals, strict=True):
            stream.flush()
            os.dup2(original, stream.fileno())
