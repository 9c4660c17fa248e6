"""Jobs, whose names hold a hash of everything that their results depend on.

That is a job's settings, the names of the jobs that it reads, the contents of the user's files and the code that it
runs. A result that exists is therefore current, and Snakemake needs no record to know it.
"""

import hashlib
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from kernsift.data.files import atomic, cached, stamp
from kernsift.experiments import PACKAGE

RECORD = "job.json"  # in a job's folder; written last, so it marks the job as done
MARK = ".made-by-"  # before a job's name, its record among files whose own names hold no hash
HASH_LENGTH = 16  # hexadecimal digits: a million jobs collide with a chance of 3e-8
SOURCE_SUFFIXES = (".py", ".cl", ".html")
IMPORT = re.compile(r"^\s*from kernsift\.(\w+)(?:\.(\w+))?[\w.]* import ", re.MULTILINE)


class Job:
    """One run of a stage.

    Parameters
    ----------
    stage : str
        The module of this package whose ``run`` does the work.
    label : str
        The readable part of its name. Jobs that differ in nothing else must have the same label.
    settings : dict
        All that the stage is told. Other jobs may stand anywhere in it, and the stage gets their folders.
    files : iterable of str, default=()
        The user's files that it reads.
    processors : int, optional
        How many it keeps busy, if its settings decide that.

    Attributes
    ----------
    name : str
        The label and the hash.
    folder : str
        Where its results go, under the work folder.
    inputs : list of Job
        The jobs that it reads.
    instructions : str
        The JSON that its rule passes to ``kernsift step``.

    Examples
    --------
    >>> first, second = (Job("matrix_steps", "times", {"sizes": [size]}) for size in (8, 16))
    >>> first.name == second.name
    False
    """

    def __init__(
        self,
        stage: str,
        label: str,
        settings: dict[str, Any],
        files: Iterable[str] = (),
        processors: int | None = None,
    ) -> None:
        self.stage = stage
        self.processors = processors
        self.inputs: list[Job] = []
        contents = {
            "settings": settings,
            "files": {file: content_hash(file) for file in files},
            "code": code_hash(stage),
        }
        self.instructions = json.dumps(contents, default=self._folder_of_input)
        readable = re.sub(r"[^\w.-]+", "_", label)[:60]
        self.name = f"{readable}-{_hash(self.instructions.encode())}"
        self.folder = f"{stage}/{self.name}"

    def _folder_of_input(self, value: Any) -> str:
        if not isinstance(value, Job):
            return str(value)  # such as a date, which YAML makes of 2020-01-01
        self.inputs.append(value)
        return value.folder


def own_functions(settings: dict[str, Any]) -> list[str]:
    """Return the ``module:function`` names among a training job's comparison functions."""
    functions = settings.get("functions") or settings.get("own", {}).get("functions")
    return [function for function in functions if isinstance(function, str)] if isinstance(functions, list) else []


def _hash(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()[:HASH_LENGTH]


def content_hash(file: str) -> str:
    """Return the hash of a file's contents. It is kept in the cache, so a large file is read once after a change."""
    return _content_hash(file, stamp(Path(file)))


@cache
def _content_hash(file: str, file_stamp: tuple[int, ...]) -> str:
    with suppress(OSError):
        return cached("hashes", Path(file), ".sha256").read_text()
    with open(file, "rb") as contents:
        found = hashlib.file_digest(contents, "sha256").hexdigest()
    with suppress(OSError), atomic(cached("hashes", Path(file), ".sha256")) as scratch:  # a full cache costs only time
        scratch.write_text(found)
    return found


@cache
def code_hash(stage: str) -> str:
    """Return the hash of the code that a stage runs. Snakemake does not notice edits to imported modules."""
    return _hash(b"".join(_contents(path) for path in sources(stage)))


def sources(stage: str) -> list[Path]:
    """Return a stage's own file and all that it imports, directly or not.

    Modules of this package count one by one. Any other package counts whole, since it may load its parts by name.
    """
    parts = {f"experiments/{stage}"}
    waiting = list(parts)
    while waiting:
        for path in _files(waiting.pop()):
            for package, module in IMPORT.findall(_contents(path).decode()):
                part = f"experiments/{module or '__init__'}" if package == "experiments" else package
                if part not in parts:
                    parts.add(part)
                    waiting.append(part)
    return sorted(path for part in parts for path in _files(part))


@cache
def _files(part: str) -> list[Path]:
    """A package's source files, or a module with any template of the same name."""
    place = PACKAGE / part
    paths = place.rglob("*") if place.is_dir() else place.parent.glob(f"{place.name}.*")
    return [path for path in paths if path.suffix in SOURCE_SUFFIXES]


@cache
def _contents(path: Path) -> bytes:
    return path.read_bytes()
