"""Telling a table's title and header from its data, by its first rows."""

import operator
import re
from collections import Counter

import numpy as np

LABEL_NAMES = ("label", "target", "class", "y", "outcome")
NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")
PLAIN = re.compile(r"-?\d+([.,]\d+)?")

Row = list[str | None]


def title_rows(top: list[Row]) -> int:
    """A spreadsheet pads its title with empty cells, so that it looks like a row."""
    filled = [sum(cell is not None for cell in row) for row in top]
    return next(k for k, count in enumerate(filled) if 2 * count > max(filled) or all(top[k][1:] or [None]))


def is_header(top: list[Row], expected: set[str]) -> bool | None:
    """Whether the first row names the columns; None if it may. Any lower-case name in `expected` settles it."""
    first, second = top[0], top[:2][-1]
    above, below = ([bool(cell and NUMBER.fullmatch(cell)) for cell in row] for row in (first, second))
    # One bad cell in a first row of numbers must not turn that row into a header.
    heads = [not number for cell, number, under in zip(first, above, below, strict=True) if cell and under]
    # A name seldom comes again in its own column, as y does among y and n.
    again = [any(row[k] == cell for row in top[1:]) for k, cell in enumerate(first)]
    fresh = [cell for cell, repeated in zip(first, again, strict=True) if cell and not repeated]
    known = {str(cell).casefold() for cell in first} & expected or {cell.casefold() for cell in fresh} & {*LABEL_NAMES}
    if 2 * sum(heads) > len(heads) or known:
        return True
    if not any(above):
        mixing = any(row != first and any(map(operator.eq, row, first)) for row in top)  # unlike a repeated header
        return len(fresh) == sum(map(bool, first)) or (False if mixing and not fresh else None)
    if len(first) > 2 and first == [None, *map(str, range(len(first) - 1))]:  # as pandas numbers columns
        return True
    counted = len(first) > 2 and first == list(map(str, range(len(first))))
    lone = any(_heads_a_category([row[k] for row in top]) for k, number in enumerate(above) if not number)
    return None if counted or lone or _numbers_the_columns(first, second) else False


def _heads_a_category(column: Row) -> bool:
    """A word that never comes again, above a few that do."""
    counts = Counter(column)
    return column[0] is not None and counts[column[0]] == 1 and 4 * len(counts) < len(column)


def _numbers_the_columns(first: Row, second: Row) -> bool:
    """Rising numbers, such as wavelengths, that are evenly spaced or whole where the next row's are not."""
    pairs = [(a, b) for a, b in zip(first, second, strict=True) if a and b and PLAIN.fullmatch(a)]
    if len(pairs) < 3:
        return False
    whole = all(a.isdigit() for a, _ in pairs) and not any(b.lstrip("-").isdigit() for _, b in pairs)
    steps = np.diff([float(a.replace(",", ".")) for a, _ in pairs])
    return bool(steps.min() > 0) and (whole or (_evenly_spaced(first) and not _evenly_spaced(second)))


def _evenly_spaced(row: Row) -> bool:
    steps = np.diff([float(cell.replace(",", ".")) for cell in row if cell and PLAIN.fullmatch(cell)])
    return len(steps) > 4 and bool(np.ptp(steps) < 1e-6 * steps[0])
