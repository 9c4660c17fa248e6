"""What each column of a table is for, and whether it holds numbers."""

import difflib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.data.files import DataError
from kernsift.data.table_cells import Cells, Grade
from kernsift.data.table_text import TextTable

LABEL_NAMES = ("label", "target", "class", "y", "outcome")


class Roles(NamedTuple):
    label: str | None
    group: str | None
    identifier: str | None
    categorical: Sequence[str]
    text: Sequence[str]
    features: Sequence[str] | None
    unlabelled: bool


class Schema(NamedTuple):
    """The matrix has a column for each name. One with `values` holds positions in them, and NaN if missing."""

    names: list[str]
    values: list[list[str] | None]
    features: list[int]
    text: list[str]
    label: int | None
    group: int | None
    identifier: int | None


def read_columns(table: TextTable, roles: Roles, start: Callable[[], Callable[[Array], object]]) -> Schema:
    """Read the matrix, and decide each column's type from all its cells.

    `start` returns what takes the matrix, flat and in pieces. It is called again if a second pass is needed.
    """
    features, others = _assign(table, roles)
    columns = [*features, *(k for k in others if k is not None)]
    listed = {_find(table, name, "categorical") for name in (*roles.categorical, *roles.text)}
    written = np.isin(columns, list(listed)) | (np.arange(len(columns)) >= len(features))
    cells = Cells(table, columns, written, start())
    if not cells.done:
        raise DataError(f"{table.path}: the table has no rows")
    filled, numbers = cells.counts[:, Grade.WORD :].sum(axis=1), cells.counts[:, Grade.COMMA :].sum(axis=1)
    numeric = ~written & ((2 * cells.counts[:, Grade.WORD] < filled) | (filled == 0))
    _check_numbers(table, columns, cells, numeric)
    label, group, identifier = (None if k is None else columns.index(k, len(features)) for k in others)
    if roles.unlabelled and label is not None and not filled[label]:
        label = None
    measured = label is not None and numbers[label] == filled[label] > 0
    for k, gaps in ((label, [Grade.EMPTY, Grade.MISSING] if measured else [Grade.EMPTY]), (group, [Grade.EMPTY])):
        if k is not None and (row := cells.first_row(k, gaps)) is not None:
            cause = f"no value in the column {table.names[columns[k]]!r}; fill it in or remove the row"
            raise table.error(row, columns[k], cause)
    if numbers[~numeric & ~written].any():  # categories such as 3, 4 and "more", of which the numbers lack their text
        cells = Cells(table, columns, ~numeric, start())
    values = [None if plain else list(words) for plain, words in zip(numeric, cells.words, strict=True)]
    if label is not None and measured and table.may_have_decimal_commas:
        values[label] = [word.replace(",", ".") for word in cells.words[label]]
    names = [table.names[k] for k in columns]
    names[: len(features)] = roles.features or names[: len(features)]
    text = [table.names[_find(table, name, "text")] for name in roles.text]
    return Schema(names, values, list(range(len(features))), text, label, group, identifier)


def _check_numbers(table: TextTable, columns: list[int], cells: Cells, numeric: Array) -> None:
    """A column that is mostly numbers must be all numbers: read as categories, it would fail in silence."""
    commas = table.may_have_decimal_commas and cells.counts[numeric, Grade.COMMA].any()
    decimal = table.dialect.decimal or ("," if commas else ".")
    wrong = [Grade.WORD, Grade.MARKED, Grade.POINT if decimal == "," else Grade.COMMA]
    for k in np.flatnonzero(numeric).tolist():
        if (row := cells.first_row(k, wrong)) is not None:
            words = cells.counts[k, [Grade.WORD, Grade.MARKED]].any()
            hint = "correct it, or list the column as categorical" if words else "set decimal if that is the wrong mark"
            name = table.names[columns[k]]
            cause = f"{{cell}} in the column {name!r} is not a plain number with the decimal mark {decimal!r}; {hint}"
            raise table.error(row, columns[k], cause)


def _find(table: TextTable, name: str, role: str) -> int:
    for found in (table.exactly.get(name), table.loosely.get(name.strip().casefold())):
        if found and len(found) > 1:
            raise DataError(f"{table.path}: two columns are named {name!r}")
        if found:
            return found[0]
    near = difflib.get_close_matches(name, table.names, 1)
    hint = (
        f"did you mean {near[0]!r}?"
        if near
        else f"the header found is {table.names[:8]}; see skip, delimiter and header"
    )
    raise DataError(f"{table.path}: no {role} column {name!r}; {hint}")


def _assign(table: TextTable, roles: Roles) -> tuple[list[int], list[int | None]]:
    """The features' positions, and the label's, the group's and the identifier's."""
    folded = [name.casefold() for name in table.names]
    present = table.present()
    group, identifier = (
        None if name is None else _find(table, name, role)
        for role, name in (("group", roles.group), ("identifier", roles.identifier))
    )
    if identifier is None and roles.features is None and roles.label != "id":
        likely = [k for k in present if k != group and (folded[k] == "id" or (k == present[0] and not folded[k]))]
        identifier = likely[0] if likely else None
    present = [k for k in present if k not in (group, identifier)]
    label: int | None = None
    if roles.unlabelled:
        if roles.label is not None and roles.label.casefold() in folded:
            label = _find(table, roles.label, "label")
    elif roles.label is not None:
        label = _find(table, roles.label, "label")
    elif not table.named:
        distinct = ", ".join(f"count(DISTINCT tidy(line[{k + 1}]))" for k in (0, present[-1]))
        first, last = table.one(f"SELECT {distinct} FROM lines")
        label = 0 if first < last else present[-1]
    elif present:
        label = next((folded.index(name) for name in LABEL_NAMES if name in folded), present[-1])
    table.name_columns(present)
    wanted = [table.names[k] for k in present if k != label] if roles.features is None else roles.features
    if not wanted:
        raise DataError(
            f"{table.path}: found only one column, {table.names[0]!r}; "
            "check that all lines, even those of only spaces, have equally many cells, or set delimiter"
        )
    return [_find(table, name, "feature") for name in wanted], [label, group, identifier]
