"""The arguments of the commands that train and use a model."""

import argparse
from typing import Any

from kernsift.cli.reading import add_new_data, add_training_data


def add_commands(commands: Any) -> None:
    fit = commands.add_parser("fit", help="train a model, choosing its settings on held-out rows")
    fit.add_argument("data", metavar="DATA", help="a table, a libsvm file, FASTA or a matrix")
    fit.add_argument("model", metavar="MODEL", help="the file to write")
    fit.add_argument("--learner", choices=["auto", "relevance", "streaming", "exact", "mean_rule"], default="auto")
    fit.add_argument("--max-objects", type=int, metavar="N", help="keep at most this many training objects")
    fit.add_argument("--class-weight", choices=["balanced"])
    fit.add_argument("--seed", type=int, default=0)
    fit.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler; default: threads")
    _add_computing(fit)
    add_training_data(fit)

    predict = commands.add_parser("predict", help="print a prediction for each row; metrics go to standard error")
    predict.add_argument("model", metavar="MODEL")
    predict.add_argument("data", metavar="DATA")
    predict.add_argument("--scores", action="store_true", help="follow each label with its decision values")
    predict.add_argument("--names", action="store_true", help="start each line with the row's name")
    _add_computing(predict)
    add_new_data(predict)


def _add_computing(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--function",
        dest="functions",
        metavar="MODULE:FUNCTION",
        action="append",
        help="your own comparison; repeatable",
    )
    parser.add_argument("--device", choices=["auto", "cpu", "opencl"], default="auto")
    parser.add_argument("--memory-mb", type=float, metavar="MB", help="the memory budget")
