"""Running one job of the workflow."""

import json
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from kernsift.config import KINDS, Config, validate
from kernsift.data.files import digest


class Context(NamedTuple):
    inputs: list[Path]
    output: Path  # the rule's first
    threads: int
    run: Config  # its top-level settings
    number: int  # of the split or the seed


def step(settings: str, outputs: list[str], inputs: list[str], threads: int, log: str | None) -> None:
    given = json.loads(settings)
    module, function = given.pop("step").split(".")
    del given["watched"]
    if "experiment" in given:
        given["experiment"] = validate(KINDS[given["experiment"]["kind"]], given["experiment"])
    run = Config.model_construct(**given.pop("run", {}))
    context = Context(list(map(Path, inputs)), Path(*outputs[:1]), threads, run, given.pop("number", 0))
    if outputs:
        _receipt(context.output).unlink(missing_ok=True)
    with _logging_to(log):
        getattr(import_module(f"kernsift.experiments.{module}"), function)(context, **given)
    if outputs:
        _receipt(context.output).write_text(digest(settings))


def made_by(output: Path, settings: str) -> bool:
    """Whether a job's first output was made with these settings."""
    return _receipt(output).exists() and _receipt(output).read_text() == digest(settings)


def _receipt(output: Path) -> Path:
    return output.with_name(f".{output.name}.made")


@contextmanager
def _logging_to(path: str | None) -> Iterator[Any]:
    """Send this process's output, and its children's, to the log. An error still reaches the terminal."""
    if path is None:
        yield
        return
    saved = os.dup(1), os.dup(2)
    with open(path, "w") as log:
        for descriptor in (1, 2):
            os.dup2(log.fileno(), descriptor)
    try:
        yield
    except BaseException:
        traceback.print_exc()
        raise
    finally:
        for descriptor, stream, original in zip((1, 2), (sys.stdout, sys.stderr), saved, strict=True):
            stream.flush()
            os.dup2(original, descriptor)
