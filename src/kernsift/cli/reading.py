"""The options that say how a data file is read."""

import argparse
from typing import Any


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
    return group


def add_training_data(parser: argparse.ArgumentParser) -> None:
    """Add the options for a file that a model learns from."""
    reading = _add_reading(parser)
    reading.add_argument("--task", choices=["classification", "regression"], help="default: by the labels")
    reading.add_argument("--group", metavar="COLUMN", help="rows to keep together in cross-validation")
    reading.add_argument("--identifier", metavar="COLUMN", help="a column that only names the rows")
    reading.add_argument("--categorical", metavar="COLUMN", action="append", help="repeatable")
    reading.add_argument("--text", metavar="COLUMN", action="append", help="repeatable")
    reading.add_argument("--label-case", choices=["keep", "ignore"], help="for labels that differ only in case")


def add_new_data(parser: argparse.ArgumentParser) -> None:
    """Add the options for a file that a saved model is applied to."""
    _add_reading(parser).add_argument("--identifier", metavar="COLUMN", help="the column for --names")
