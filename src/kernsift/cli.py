"""The command line. It only parses arguments, and imports nothing heavy until one has been chosen."""

import argparse
import atexit
import gc
import os
import sys
from importlib import import_module
from typing import Any

COMMANDS = {
    "run": "steps.project",
    "init": "steps.project",
    "devices": "steps.project",
    "fit": "steps.fit",
    "predict": "steps.predict",
    "step": "steps.dispatch",
}
# What bad input, a full disk or a missing device raises. Anything else is a bug, and shows its traceback.
EXPECTED = ValueError, OSError, MemoryError, RuntimeError


def _add_reading(parser: argparse.ArgumentParser) -> Any:
    group = parser.add_argument_group("reading DATA", argument_default=argparse.SUPPRESS)
    group.add_argument(
        "--format", choices=["libsvm", "table", "chains", "matrices"], help="default: by the file's ending"
    )
    group.add_argument(
        "--label", metavar="COLUMN", help="default: label, target, class, y or outcome, or else the last column"
    )
    group.add_argument("--labels", metavar="FILE", help="FASTA of structure states, or a label a line for matrices")
    group.add_argument("--matrix", metavar="FILE", action="append", help="a further precomputed matrix; repeatable")
    group.add_argument("--delimiter", metavar="CHARACTER")
    group.add_argument("--quote", metavar="CHARACTER")
    group.add_argument("--decimal", choices=[".", ","], metavar="MARK")
    group.add_argument("--skip", type=int, metavar="LINES", help="above the header")
    group.add_argument("--header", action=argparse.BooleanOptionalAction)
    group.add_argument("--encoding", help="such as cp1252 or utf-16; default: utf-8")
    group.add_argument("--zero-based", action=argparse.BooleanOptionalAction, help="whether libsvm indices start at 0")
    parser.add_argument(
        "--function",
        dest="functions",
        metavar="MODULE:FUNCTION",
        action="append",
        help="your own comparison; repeatable",
    )
    parser.add_argument("--device", choices=["auto", "cpu", "opencl"], default="auto")
    parser.add_argument("--memory-mb", type=float, metavar="MB", help="the memory budget")
    return group


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "kernsift", description="Small exact models from pairwise comparisons, and kernel SVMs on large files."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    run = commands.add_parser("run", help="run the workflow here", usage="kernsift run [CONFIG] [-- snakemake options]")
    run.add_argument("config", nargs="?", metavar="CONFIG", help="default: the demonstration")

    init = commands.add_parser("init", help="write a config to start from")
    init.add_argument("config", nargs="?", metavar="CONFIG", default="kernsift.yaml", help="default: kernsift.yaml")

    fit = commands.add_parser("fit", help="train a model, choosing its settings on held-out rows")
    fit.add_argument("data", metavar="DATA", help="a table, a libsvm file, FASTA or a matrix")
    fit.add_argument("model", metavar="MODEL", help="the file to write")
    fit.add_argument("--learner", choices=["auto", "relevance", "streaming", "exact", "mean_rule"], default="auto")
    fit.add_argument("--max-objects", type=int, metavar="N", help="keep at most this many training objects")
    fit.add_argument("--class-weight", choices=["balanced"])
    fit.add_argument("--seed", type=int, default=0)
    fit.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler; default: threads")
    reading = _add_reading(fit)
    reading.add_argument("--task", choices=["classification", "regression"], help="default: by the labels")
    reading.add_argument("--group", metavar="COLUMN", help="rows to keep together in cross-validation")
    reading.add_argument("--identifier", metavar="COLUMN", help="a column that only names the rows")
    reading.add_argument("--categorical", metavar="COLUMN", action="append", help="repeatable")
    reading.add_argument("--text", metavar="COLUMN", action="append", help="repeatable")
    reading.add_argument("--label-case", choices=["keep", "ignore"], help="for labels that differ only in case")

    predict = commands.add_parser("predict", help="print a prediction for each row; metrics go to standard error")
    predict.add_argument("model", metavar="MODEL")
    predict.add_argument("data", metavar="DATA")
    predict.add_argument("--scores", action="store_true", help="follow each label with its decision values")
    predict.add_argument("--names", action="store_true", help="start each line with the row's name")
    _add_reading(predict).add_argument("--identifier", metavar="COLUMN", help="the column for --names")

    commands.add_parser("devices", help="list the OpenCL devices, and whether they work")

    step = commands.add_parser("step")  # what a rule runs
    step.add_argument("settings")
    step.add_argument("--outputs", nargs="*", default=[])
    step.add_argument("--inputs", nargs="*", default=[])
    step.add_argument("--threads", type=int, default=1)
    step.add_argument("--log")
    return parser


def main(argv: list[str] | None = None) -> None:
    words = sys.argv[1:] if argv is None else argv
    extra = {}
    if words[:1] == ["run"] and "--" in words:
        words, extra = words[: words.index("--")], {"options": words[words.index("--") + 1 :]}
    arguments: dict[str, Any] = vars(build_parser().parse_args(words)) | extra
    command = arguments.pop("command")
    if command == "predict":  # it is mostly imports, whose many objects the collector would search again and again
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    try:
        getattr(import_module(f"kernsift.{COMMANDS[command]}"), command)(**arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as head, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        sys.exit(130)
    except EXPECTED as error:
        named = isinstance(error, OSError) and error.filename
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and named else str(error)
        sys.exit(f"kernsift: {' '.join(cause.splitlines()) or type(error).__name__}")
