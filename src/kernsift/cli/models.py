"""The arguments of the commands that train and use a model."""

import argparse
from collections.abc import Callable
from typing import Any

from kernsift.cli.reading import add_new_data, add_training_data

LEARNERS = ["auto", "relevance", "streaming", "local", "exact", "mean_rule"]


def add_commands(commands: Any) -> None:
    """Add fit, predict, inspect, explain and export."""
    _add_fit(commands.add_parser("fit", help="train a model, choosing its settings on held-out rows"))
    _add_predict(commands.add_parser("predict", help="print a prediction for each row; metrics go to standard error"))
    _add_inspect(commands.add_parser("inspect", help="show what a model predicts, how well, and from what"))
    _add_explain(commands.add_parser("explain", help="show the columns and objects that decide each row"))
    _add_export(commands.add_parser("export", help="write a model for ONNX Runtime or LIBSVM"))


def _add_fit(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a table, a libsvm file, FASTA or a matrix")
    parser.add_argument("model", metavar="MODEL", help="the file to write")
    parser.add_argument("--learner", choices=LEARNERS, default="auto", help="default: chosen on held-out rows")
    parser.add_argument(
        "--metric",
        help="what the choices optimise: log_loss (the default), auc, average_precision, accuracy, balanced_accuracy "
        "or mcc for classes; mse (the default), r2 or mae for numbers",
    )
    parser.add_argument("--max-objects", type=int, metavar="N", help="keep at most this many training objects")
    parser.add_argument("--class-weight", choices=["balanced"], help="let every class count equally")
    parser.add_argument(
        "--no-examples", action="store_true", help="leave the names and raw values of training rows out of the model"
    )
    parser.add_argument("--seed", dest="random_state", metavar="N", type=int, default=0)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler; default: threads")
    _add_functions(parser)
    _add_computing(parser)
    svm = parser.add_argument_group("an SVM", "With any of these, the learner is exact unless it is mean_rule.")
    svm.add_argument("--C", type=_number_or("cv"), metavar="X", help="the cost of a violation; default: tuned")
    svm.add_argument("--gamma", type=_number_or("cv", "scale", "auto"), metavar="X", help="default: tuned")
    svm.add_argument("--kernel", choices=["rbf", "linear", "poly", "sigmoid"], help="default: rbf")
    add_training_data(parser)


def _number_or(*words: str) -> Callable[[str], float | str]:
    def number(text: str) -> float | str:
        return text if text in words else float(text)

    return number


def _add_predict(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("data", metavar="DATA")
    parser.add_argument(
        "--probabilities", action="store_true", help="follow each label with a probability for each class, in order"
    )
    parser.add_argument("--scores", action="store_true", help="end each line with the decision values")
    parser.add_argument("--names", action="store_true", help="start each line with the row's name")
    parser.add_argument(
        "--output-format",
        choices=["labels", "fasta", "ss2"],
        default="labels",
        help="for protein chains, fasta gives a string of states for each, and ss2 is PSIPRED's format",
    )
    _add_functions(parser)
    _add_computing(parser)
    add_new_data(parser)


def _add_inspect(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("--html", metavar="FILE", help="also write a page with each column's effect and a map")
    _add_background(parser)
    _add_functions(parser)


def _add_explain(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("data", metavar="DATA")
    parser.add_argument(
        "--row", dest="rows", type=int, action="append", metavar="N", help="explain only this row, from 1; repeatable"
    )
    parser.add_argument("--objects", type=int, default=5, metavar="N", help="objects to list for each row; default: 5")
    parser.add_argument("--json", dest="as_json", action="store_true", help="print a line of JSON for each row")
    parser.add_argument("--figure", metavar="FILE", help="draw one row's contributions, as PNG, SVG or PDF")
    _add_background(parser)
    _add_functions(parser)
    add_new_data(parser)


def _add_export(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("file", metavar="FILE", help="the file to write: .onnx, or .model for LIBSVM")
    parser.add_argument("--format", choices=["onnx", "libsvm"], help="default: by the file's ending")


def _add_background(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--background", metavar="FILE", help="typical rows; default: those that the model keeps")


def _add_functions(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--function",
        dest="functions",
        metavar="MODULE:FUNCTION",
        action="append",
        help="your own comparison; repeatable",
    )


def _add_computing(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", choices=["auto", "cpu", "opencl"], default="auto")
    parser.add_argument("--memory-mb", type=float, metavar="MB", help="the memory budget")
