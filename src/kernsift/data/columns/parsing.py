"""Cells as numbers, by the rules of their column."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from kernsift.compute.arrays import Array
from kernsift.data.columns.cells import GAPS_AMONG_NUMBERS, Cells
from kernsift.data.columns.column import CellError, Column, arrow_strings
from kernsift.data.columns.dates import compact_seconds, iso_seconds, seconds_by_order
from kernsift.data.columns.numbers import plain_numbers, proven_decimal, split_amounts, to_numbers


def read_numbers(column: Column, values: Any) -> Array:
    """Return a pandas Series as floats: see `Column.numbers`."""
    if values.dtype == object:
        values = values.infer_objects()
    if values.dtype.kind in "mM":
        return _seconds(values, column.whole_seconds)
    strings = arrow_strings(values) if column.kind == "date" else None
    if strings is not None and (seconds := iso_seconds(strings)) is not None:
        return seconds
    if values.dtype.kind not in "biuf":
        cells = Cells.of(values, GAPS_AMONG_NUMBERS)
        numbers = parse_words(column, cells)
        refuse_unread(column, cells, np.isnan(numbers))
        return cells.by_row(numbers, np.nan)
    numbers = values.to_numpy(np.float64, na_value=np.nan)
    if (infinite := np.isinf(numbers)).any():
        raise CellError(int(infinite.argmax()), f"the column {column.name!r} holds infinity")
    if column.date_order == "compact":
        # Dates that are seconds already pass through: midnight's seconds end in 00, and no day does.
        seconds = compact_seconds(numbers)
        return np.where(np.isnan(seconds), numbers, seconds)
    return numbers


def parse_words(column: Column, cells: Cells) -> Array:
    """Return the number for each distinct word, or NaN if it does not follow the column's rules."""
    if column.kind == "date":
        return _dates(column, cells)
    numbers = _amounts(column, cells)
    if column.date_order and np.isnan(numbers).any():
        return np.where(np.isnan(numbers), _dates(column, cells), numbers)
    return numbers


def refuse_unread(column: Column, cells: Cells, unread: Array) -> None:
    """Raise a `CellError` for the first of the words in a mask."""
    if column.kind == "date":
        wanted = "a date" + {"dmy": " with the day first", "mdy": " with the month first"}.get(
            column.date_order or "", ""
        )
    elif column.unit:
        wanted = f"a number of {column.unit}"
    else:
        wanted = f"a plain number with the decimal mark {column.decimal or '.'!r}"
    advice = "correct it, or train with the column listed as categorical (--categorical)"
    cells.refuse(unread, f"in the column {column.name!r} is not {wanted}; {advice}")


def settle_order(cells: Cells, readings: dict[str, Array], name: Any) -> str:
    """Return the order of day, month and year that reads most of the words, or refuse if day and month could swap."""
    read = {order: np.sum(~np.isnan(seconds)) for order, seconds in readings.items()}
    if read["ymd"] > max(read["dmy"], read["mdy"]):
        return "ymd"
    if read["dmy"] != read["mdy"]:
        return "dmy" if read["dmy"] > read["mdy"] else "mdy"
    cause = "may have the day or the month first; set date_order (--date-order dmy or mdy), or write it as 2024-01-31"
    cells.refuse(np.nan_to_num(readings["dmy"]) != np.nan_to_num(readings["mdy"]), f"in the column {name!r} {cause}")
    return "ymd" if np.array_equal(readings["ymd"], readings["dmy"], equal_nan=True) else "dmy"


def _amounts(column: Column, cells: Cells) -> Array:
    words = cells.words
    if column.digit_separator:
        words = pc.replace_substring(words, column.digit_separator, "")
    if column.decimal != "," and (numbers := plain_numbers(words)) is not None:
        return numbers
    digits, units = split_amounts(words)
    digits = pc.if_else(pc.or_(pc.equal(units, column.unit), pc.equal(units, "")), digits, None)
    return to_numbers(cells, digits, proven_decimal(digits) or column.decimal, column.name)


def _dates(column: Column, cells: Cells) -> Array:
    if column.apply_offsets and (seconds := iso_seconds(cells.words)) is not None:
        return seconds
    readings = seconds_by_order(cells.words, column.apply_offsets)
    if column.date_order in ("dmy", "mdy") or (column.date_order == "ymd" and not np.isnan(readings["ymd"]).any()):
        return readings[column.date_order]
    return readings[settle_order(cells, readings, column.name)]


def _seconds(values: Any, whole: bool) -> Array:
    """Times or durations of any resolution and zone."""
    times = pd.to_datetime(values, utc=True).dt.tz_localize(None) if values.dtype.kind == "M" else values
    ticks = times.to_numpy()
    elapsed = ticks - np.zeros(1, ticks.dtype) if ticks.dtype.kind == "M" else ticks
    seconds = elapsed / np.timedelta64(1, "s")
    return np.floor(seconds) if whole else seconds
