"""The command line. It only parses arguments, and imports nothing heavy until one has been chosen."""

import argparse
import atexit
import gc
import os
import sys
from importlib import import_module
from typing import Any

from kernsift.cli import libsvm, models, workflow

COMMANDS = {
    "run": "commands.project",
    "init": "commands.project",
    "devices": "commands.project",
    "fit": "commands.fit",
    "predict": "commands.predict",
    "inspect": "commands.inspect",
    "explain": "commands.explain",
    "export": "commands.export",
    "svm-train": "commands.svm_train",
    "svm-predict": "commands.svm_predict",
    "step": "experiments.dispatch",
}
# What bad input, a full disk or a missing device raises. Anything else is a bug, and shows its traceback.
EXPECTED = ValueError, OSError, MemoryError, RuntimeError


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "kernsift", description="Small exact models from pairwise comparisons, and kernel SVMs on large files."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    models.add_commands(commands)
    libsvm.add_commands(commands)
    workflow.add_commands(commands)
    return parser


def main(argv: list[str] | None = None) -> None:
    words = sys.argv[1:] if argv is None else argv
    extra = {}
    if words[:1] == ["run"] and "--" in words:
        words, extra = words[: words.index("--")], {"options": words[words.index("--") + 1 :]}
    arguments: dict[str, Any] = vars(build_parser().parse_args(words)) | extra
    command = arguments.pop("command")
    # A short command is mostly imports, whose many objects the collector would search again and again.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        getattr(import_module(f"kernsift.{COMMANDS[command]}"), command.replace("-", "_"))(**arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as head, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        sys.exit(130)
    except EXPECTED as error:
        sys.exit(f"kernsift: {' '.join(_cause(error).splitlines()) or type(error).__name__}")


def _cause(error: Exception) -> str:
    """An error's message in the words of the command line."""
    from kernsift.compute.budget import OverBudget

    if isinstance(error, OverBudget):
        return error.worded(lambda setting: "--" + setting.replace("_", "-"))
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)
