"""Telling a table's title and header from its data, by its first rows."""

import re
from collections import Counter
from pathlib import Path

import numpy as np

from kernsift.data.files import DataError
from kernsift.data.formats.grid import Dialect, Record

LABEL_NAMES = ("label", "target", "class", "y", "outcome")
NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")
VALUE = re.compile(r"[-+(]?[$€£]?[.,]?\d")  # how a number, an amount or a date starts
PLAIN = re.compile(r"-?\d+([.,]\d+)?")


def usual_width(top: list[Record]) -> tuple[int, int]:
    """Return the commonest number of cells above one, and how many rows have it."""
    counts = Counter(len(cells) for _, cells in top if len(cells) > 1)
    return max(counts.items(), key=lambda pair: pair[::-1], default=(1, 0))


def find_header(path: Path, top: list[Record], dialect: Dialect, expected: set[str]) -> tuple[list[str], int]:
    """Find the names of the columns.

    Parameters
    ----------
    path : Path
        The file, for messages.
    top : list of (int, list of str)
        Its first rows with their lines, less those that the user asked to skip.
    dialect : Dialect
        Its `skip` says that there is no further title, and its `header` whether there is a header.
    expected : set of str
        Lower-case names, any of which marks a row as the header.

    Returns
    -------
    names : list of str
        With "" for each column that has none.
    first : int
        The position in `top` of the first row of data.
    """
    width, _ = usual_width(top)
    rows = [_uncommented([cell.strip() for cell in cells], width) for _, cells in top]
    if not any(map(any, rows)):
        raise DataError(f"{path}: the table is empty")
    full = [k for k, row in enumerate(rows) if len(row) == width and any(row)]
    start = _below_title(rows, full) if dialect.skip is None else 0
    table = [rows[k] for k in full if k >= start]
    short = start if len(rows[start]) == width - 1 else start - 1
    if short >= 0 and dialect.header is not False and (names := _short_header(rows[short], table, expected)):
        return names, short + 1
    named = dialect.header
    if named is None and start in full:
        named = _is_header(table, expected)
        if named is False and full[0] < start and _is_header([rows[k] for k in full], expected):
            named, start = True, full[0]  # a header that leaves most columns without a name
    # Only a header shows that what lies above it is a title, and not data or a header with a fault.
    for k in [start] if named else range(start + 1):
        if any(rows[k]) and len(rows[k]) != width:
            raise DataError(
                f"{path}, line {top[k][0]}: {len(rows[k])} cells, where other rows have {width}; "
                "give every row as many, or set skip (--skip) to the number of lines in a title"
            )
    if named is None:
        raise DataError(f"{path}: the first row may be names or data; set header (--header or --no-header)")
    if named:
        return rows[start], start + 1
    return [""] * width, next((k for k, row in enumerate(rows) if len(row) == width), 0)


def _uncommented(row: list[str], width: int) -> list[str]:
    """No cells for a comment. NumPy writes a header as a comment too, and that is kept."""
    if row[0] == "#" and len(row) == width + 1:
        return row[1:]
    if row[0].startswith(("#", "%")) and (len(row) != width or ": " in row[0]):
        return []
    return [row[0].removeprefix("# "), *row[1:]]


def _below_title(rows: list[list[str]], full: list[int]) -> int:
    """The first row of the table. A spreadsheet pads its title with empty cells, so that it looks like a row."""
    filled = {k: sum(map(bool, rows[k])) for k in full}
    most = max(filled.values(), default=0)
    return next((k for k in full if 2 * filled[k] > most or all(rows[k][1:])), 0)


def _short_header(names: list[str], table: list[list[str]], expected: set[str]) -> list[str] | None:
    """A header that lacks the cell for the rows' names, as R writes it, or for a separator at the end of each row."""
    if not table or len(names) != len(table[0]) - 1 or not all(names) or any(map(NUMBER.fullmatch, names)):
        return None
    if not any(row[-1] for row in table):
        padded = [*names, ""]
    elif len({row[0] for row in table}) == len(table) and not any(re.fullmatch(r"-?\d*[.,]\d+", r[0]) for r in table):
        padded = ["", *names]
    else:
        return None
    # A title of as many words is followed by the true header.
    has_own_header = any(map(NUMBER.fullmatch, table[-1])) and not any(map(NUMBER.fullmatch, table[0]))
    return None if has_own_header or {cell.casefold() for cell in table[0]} & expected or len(names) < 2 else padded


def _is_header(table: list[list[str]], expected: set[str]) -> bool | None:
    """Whether the first row names the columns, or None if it may."""
    first, second = table[0], table[:2][-1]
    above, below = ([bool(VALUE.match(cell)) for cell in row] for row in (first, second))
    # One bad cell in a first row of numbers must not turn that row into a header, so most must be words.
    heads = [not number for cell, number, under in zip(first, above, below, strict=True) if cell and under]
    # A name seldom comes again in its own column, as y does among y and n.
    columns = list(zip(*table, strict=True))
    fresh = [column[0] for column in columns if column[0] and column.count(column[0]) == 1]
    known = {cell.casefold() for cell in first} & expected or {cell.casefold() for cell in fresh} & {*LABEL_NAMES}
    if known or 2 * sum(heads) > len(heads):
        return True
    if not any(above):
        return _is_header_of_words(table, fresh)
    counting = [str(k) for k in range(len(first))]
    if len(first) > 2 and first == ["", *counting[:-1]]:  # as pandas numbers columns
        return True
    # A word that never comes again, above a few that do.
    lone = any(
        c[0] in fresh and 4 * len(set(c)) < len(c) for c, number in zip(columns, above, strict=True) if not number
    )
    return None if lone or (len(first) > 2 and first == counting) or _numbers_the_columns(first, second) else False


def _is_header_of_words(table: list[list[str]], fresh: list[str]) -> bool | None:
    first = table[0]
    if len(fresh) == sum(map(bool, first)):
        return True
    # A header that is repeated comes again whole. The cells of a row of data come again among others.
    mixes = any(row != first and any(a == b for a, b in zip(row, first, strict=True)) for row in table)
    return False if mixes and not fresh else None


def _numbers_the_columns(first: list[str], second: list[str]) -> bool:
    """Rising numbers, such as wavelengths, that are evenly spaced or whole where the next row's are not."""
    pairs = [(a, b) for a, b in zip(first, second, strict=True) if b and PLAIN.fullmatch(a)]
    if len(pairs) < 3 or _steps([a for a, _ in pairs]).min() <= 0:
        return False
    whole = all(a.isdigit() for a, _ in pairs) and not any(b.lstrip("-").isdigit() for _, b in pairs)
    return whole or (_evenly_spaced(first) and not _evenly_spaced(second))


def _evenly_spaced(row: list[str]) -> bool:
    steps = _steps(row)
    return len(steps) > 4 and bool(np.ptp(steps) < 1e-6 * steps[0])


def _steps(row: list[str]) -> np.ndarray:
    return np.diff([float(cell.replace(",", ".")) for cell in row if PLAIN.fullmatch(cell)])
