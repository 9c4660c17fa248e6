"""Deciding what each column of a table holds, from all its cells."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.data.columns.cells import GAPS_AMONG_NUMBERS, Cells, matches
from kernsift.data.columns.column import MATCHING, CellError, Column, Schema
from kernsift.data.columns.counters import is_reserved, numbering
from kernsift.data.columns.dates import compact_seconds, iso_seconds, seconds_by_order
from kernsift.data.columns.numbers import plain_numbers, proven_decimal, split_amounts, to_numbers
from kernsift.data.columns.parsing import refuse_unread, settle_order
from kernsift.data.columns.words import FEW_VALUES, PROBE, category_column, text_column, worded_column

DIGIT_OR_TRUTH = re.compile(r"(?i)[0-9]|^(true|false)$")
SIGN_OF_DATE = r"\d[-/:_年qQ]|\d[. ]+\w+[., ]+\d|[A-Za-z]{3}[-., ]*\d|\d{6}T"  # quick to find, and in every date
SIGN_OF_MEASURE = r"^[-+]?\d*[.,]\d+ ?\D*$|^\d+ ?\D\D+$|^\d{4}-\d\d-"  # a fraction, a unit or a date: not a code


@dataclass(frozen=True)
class Hints:
    """What the user has said about a table's columns, and what its file shows."""

    categorical: Collection[Any] = ()
    text: Collection[Any] = ()
    keep: Collection[Any] = ()
    decimal: str | None = None
    date_order: str | None = None
    labels: Array | None = None

    def allow(self, column: Column) -> bool:
        """Tell whether an earlier decision agrees with these hints."""
        if column.name in self.text:
            return column.kind in ("text", "sequence")
        if column.name in self.categorical:
            return column.kind == "category"
        return not (column.name in self.keep and column.is_set_aside)


def read_column(name: Any, values: Any, hints: Hints) -> tuple[Column, Array | Cells]:
    """Decide what a column holds, and read it.

    Parameters
    ----------
    name : str
        The column's name.
    values : pandas.Series
        All its cells, typed or as text.
    hints : Hints
        What is known beforehand.

    Returns
    -------
    column : Column
        The rules by which it is read.
    content : ndarray or Cells
        Its numbers, or its words.

    Raises
    ------
    CellError
        If the column is mostly numbers or dates but one cell is not, or if a cell can be read in two ways.

    Examples
    --------
    >>> import pandas as pd
    >>> column, seconds = read_column("when", pd.Series(["01/31/2024", "02/01/2024"]), Hints())
    >>> column.date_order, np.diff(seconds).tolist()
    ('mdy', [86400.0])
    """
    if values.dtype == object:
        values = values.infer_objects()
    reserved = is_reserved(name) and name not in hints.keep
    if values.dtype.kind in "biufmM" and name not in hints.text and name not in hints.categorical:
        column = Column(name, "date" if values.dtype.kind == "M" else "number")
        numbers = column.numbers(values)
        return (_counter(name), numbers) if reserved and column.kind == "number" else _measured(column, numbers, hints)
    cells = Cells.of(values)
    if name in hints.text:
        return text_column(name, cells), cells
    if name in hints.categorical:
        return category_column(name, cells), cells
    if reserved:
        return Column(name, "names", note=f"set aside {name!r}, which only names the rows"), cells
    filled = cells.without(GAPS_AMONG_NUMBERS)
    if found := _as_numbers(name, filled, hints):
        column, numbers = found
        if not _are_codes(filled, numbers):
            refuse_unread(column, filled, np.isnan(numbers))
            return _measured(column, filled.by_row(numbers, np.nan), hints)
    return worded_column(name, cells, name in hints.keep), cells


def infer_frame(frame: Any, hints: Hints, strict: bool = True) -> Schema:
    """Decide what the columns of a data frame hold.

    Parameters
    ----------
    frame : pandas.DataFrame
        Its `attrs` may list columns as "categorical", "text" or "keep", or hold earlier decisions as "columns". A
        column whose dtype is "category" is categorical.
    hints : Hints
        These come before the frame's own.
    strict : bool, default=True
        If False, a column that cannot be read is left out, for the user's own function may yet understand it.

    Returns
    -------
    Schema
    """
    typed = [name for name, dtype in frame.dtypes.items() if dtype.name == "category"]
    hints = replace(
        hints,
        categorical={*hints.categorical, *frame.attrs.get("categorical", ()), *typed},
        text={*hints.text, *frame.attrs.get("text", ())},
        keep={*hints.keep, *frame.attrs.get("keep", ())},
    )
    earlier = frame.attrs.get("columns")
    known = {}
    if isinstance(earlier, Schema):
        known = {name: column for name, column in earlier.items() if hints.allow(column)}
        if all(name in known for name in frame.columns):
            return earlier
    schema = Schema()
    for name, values in frame.items():
        try:
            schema[name] = known.get(name) or read_column(name, values, hints)[0]
        except (CellError, TypeError) as error:  # a TypeError comes of cells such as lists
            if strict:
                raise ValueError(f"the column {name!r} cannot be read: {error}") from None
    if schema and len(schema) == frame.shape[1] and all(column.is_set_aside for column in schema.values()):
        return infer_frame(frame, replace(hints, keep=[frame.columns[-1]]))  # never the only feature
    return schema


def _as_numbers(name: Any, cells: Cells, hints: Hints) -> tuple[Column, Array] | None:
    """The rules that read most of the cells, and each word's number by them or NaN. The quickest tests come first."""
    if not len(cells.words):
        return Column(name, "number"), np.zeros(0)
    if not any(map(DIGIT_OR_TRUTH.search, cells.words[:PROBE].to_pylist())):
        return None
    if hints.decimal != "," and (numbers := plain_numbers(cells.words)) is not None:
        return Column(name, "number"), numbers
    if cells.share(matches(cells.words, DIGIT_OR_TRUTH.pattern)) <= 1 / 2:
        return None
    return _dates(name, cells, hints) or _amounts(name, cells, hints)


def _dates(name: Any, cells: Cells, hints: Hints) -> tuple[Column, Array] | None:
    if not matches(cells.words[:PROBE], SIGN_OF_DATE).any():
        return None
    if (seconds := iso_seconds(cells.words)) is not None:
        return Column(name, "date"), seconds
    if np.isnan(list(seconds_by_order(cells.words[:PROBE]).values())).all():
        return None
    readings = seconds_by_order(cells.words)
    if max(cells.share(~np.isnan(seconds)) for seconds in readings.values()) <= 1 / 2:
        return None
    order = hints.date_order or settle_order(cells, readings, name)
    says_nothing = np.array_equal(readings["dmy"], readings["ymd"], equal_nan=True) and order == "ymd"
    return Column(name, "date", date_order=None if says_nothing else order), readings[order]


def _amounts(name: Any, cells: Cells, hints: Hints) -> tuple[Column, Array] | None:
    if split_amounts(cells.words[:PROBE])[0].null_count == len(cells.words[:PROBE]):
        return None
    digits, units = split_amounts(cells.words)
    if cells.share(digits.is_valid().to_numpy(zero_copy_only=False)) <= 1 / 2:
        return None
    decimal = proven_decimal(digits) or hints.decimal
    numbers = to_numbers(cells, digits, decimal, name)
    kinds = units.dictionary_encode()
    codes = kinds.indices.fill_null(-1).to_numpy()
    commonest = np.bincount(codes[codes >= 0], cells.counts[codes >= 0]).argmax()
    if cells.share(codes == commonest) <= 1 / 2 and cells.share(matches(units, " ")) > 1 / 4:
        return None  # addresses or phrases that start with a number
    numbers[(codes != commonest) & (numbers != 0)] = np.nan
    return Column(name, "number", unit=kinds.dictionary[commonest].as_py(), decimal=decimal), numbers


def _are_codes(cells: Cells, numbers: Array) -> bool:
    """Whether words that are mostly numbers or dates are better read as categories. Otherwise a stray is an error."""
    unread = np.isnan(numbers)
    few = len(numbers) <= FEW_VALUES and cells.counts.sum() >= 2 * len(numbers)
    if not unread.any():
        if np.abs(numbers).max(initial=0) > 2**53 and matches(cells.words, r"^\d+$").all():
            return True  # floats would round such long codes together
        # 1.1 and 1.10, or 07 and 7, may be two codes. A spelling that is used once is no more than a slip.
        spellings = {MATCHING["exact"](word) for word in cells.words.to_pylist()} if few else ()
        return len(np.unique(numbers)) < len(spellings) and cells.counts.min() > 1
    if few and cells.counts[unread].min() > 1:  # 2, 3, 4 and "more"
        return True
    return unread.sum() > FEW_VALUES and not matches(cells.words, SIGN_OF_MEASURE).any()  # ticket or seat numbers


def _measured(column: Column, numbers: Array, hints: Hints) -> tuple[Column, Array]:
    """Complete a column of numbers or dates from its values."""
    seen = float(np.fmin.reduce(numbers, initial=np.nan)), float(np.fmax.reduce(numbers, initial=np.nan))
    if column.kind == "number":
        if not column.unit and 1900_00_00 < seen[0] < seen[1] < 2100_00_00:
            seconds = compact_seconds(numbers)
            if np.array_equal(np.isnan(seconds), np.isnan(numbers)):
                return _measured(replace(column, kind="date", date_order="compact"), seconds, hints)
        if column.name not in hints.keep:
            role = numbering(column.name, numbers, hints.labels)
            if role == "counter":
                return _counter(column.name), numbers
            if role == "position":
                column = replace(column, note=f"{column.name!r} may be a time or a position, or only number the rows")
    return replace(column, seen=None if np.isnan(seen[0]) else seen), numbers


def _counter(name: Any) -> Column:
    return Column(name, "counter", note=f"set aside {name!r}, which only numbers the rows")
