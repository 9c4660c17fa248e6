"""The options that say how a data file is read."""

import argparse
from typing import Any

KINDS = ["table", "libsvm", "chains", "sequences", "matrices"]


def _add_reading(parser: argparse.ArgumentParser) -> Any:
    group = parser.add_argument_group("reading DATA", argument_default=argparse.SUPPRESS)
    add = group.add_argument
    add("--format", choices=KINDS, help="default: by the file's ending, or else by its content")
    add("--label", metavar="COLUMN", help="default: label, target, class, outcome or y, or else the last column")
    add("--labels", metavar="FILE", help="FASTA of structure states, or a label for each sequence or row of a matrix")
    add("--matrix", metavar="FILE", action="append", help="a further precomputed matrix; repeatable")
    add("--delimiter", metavar="CHARACTER", help="what separates cells; a space stands for any run of blanks")
    add("--quote", metavar="CHARACTER", help="what encloses a cell; empty for nothing")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, a point or a comma")
    add("--date-order", choices=["dmy", "mdy", "ymd"], help="how to read a date such as 01/02/03")
    add("--skip", type=int, metavar="LINES", help="the number of lines above the header")
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row names the columns")
    add("--encoding", help="such as cp1252 or utf-16; default: utf-8")
    add("--sheet", metavar="NAME", help="the sheet of a workbook; default: the first")
    add("--zero-based", action=argparse.BooleanOptionalAction, help="whether libsvm indices start at 0")
    return group


def add_training_data(parser: argparse.ArgumentParser) -> None:
    """Add the options for a file that a model learns from."""
    add = _add_reading(parser).add_argument
    add("--task", choices=["classification", "regression"], help="default: by the labels")
    add("--group", metavar="COLUMN", help="rows with one value here stay together in cross-validation")
    add("--identifier", metavar="COLUMN", help="a column that only names the rows")
    add("--keep", metavar="COLUMN", action="append", help="use a column that seems only to count or name the rows")
    add("--categorical", metavar="COLUMN", action="append", help="read a column as categories; repeatable")
    add("--text", metavar="COLUMN", action="append", help="read a column as free text; repeatable")
    add("--label-case", choices=["keep", "ignore"], help="for labels that differ only in case")
    add("--states", type=int, choices=[2, 3], help="for proteins: strand or other (2), or helix, strand and coil (3)")


def add_new_data(parser: argparse.ArgumentParser) -> None:
    """Add the options for a file that a saved model is applied to."""
    _add_reading(parser).add_argument("--identifier", metavar="COLUMN", help="the column for --names")
