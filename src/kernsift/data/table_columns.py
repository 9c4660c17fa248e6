"""What each column of a table is for, and whether it holds numbers."""

import difflib
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.data.files import DataError
from kernsift.data.table_cells import MISSING, Cells, Grade
from kernsift.data.table_header import LABEL_NAMES
from kernsift.data.table_text import TextTable

IDENTIFIER_NAMES = ("id", "unnamed: 0", "__index_level_0__")
NO_LABEL = MISSING - {"none", "-"}  # those two often name a class


class Roles(NamedTuple):
    label: str | None
    group: str | None
    identifier: str | None
    categorical: Sequence[str]
    text: Sequence[str]
    features: Sequence[str] | None
    unlabelled: bool  # new data: it may lack labels and identifiers
    trained_width: int | None


class Schema(NamedTuple):
    """The matrix has a column for each name. One with `values` holds positions in them, and NaN if missing."""

    names: list[str]
    values: list[list[str] | None]
    features: list[int]
    text: list[str]
    label: int | None
    group: int | None
    identifier: int | None
    layout: dict[str, Any]  # how to read new data in the same way


def read_columns(table: TextTable, roles: Roles, start: Callable[[], Callable[[Array], object]]) -> Schema:
    """Read the matrix, and decide each column's type from all its cells.

    `start` returns what takes the matrix, flat and in pieces. It is called again if a second pass is needed.
    """
    features, others = _assign(table, roles)
    columns = [*features, *(k for k in others if k is not None)]
    absent = roles.label if others[0] is None else None
    listed = {_find(table, name, "categorical") for name in (*roles.categorical, *roles.text) if name != absent}
    written = np.isin(columns, list(listed)) | (np.arange(len(columns)) >= len(features))
    cells = Cells(table, columns, written, start())
    if not cells.done:
        raise DataError(f"{table.path}: the table has no rows")
    _check_quotes(table, columns, cells)
    filled, numbers = cells.counts[:, Grade.WORD :].sum(axis=1), cells.counts[:, Grade.COMMA :].sum(axis=1)
    numeric = ~written & ((2 * cells.counts[:, Grade.WORD] < filled) | (filled == 0))
    _check_numbers(table, columns, cells, numeric)
    label, group, identifier = (None if k is None else columns.index(k, len(features)) for k in others)
    if roles.unlabelled and label is not None and not filled[label]:
        label = None
    measured = label is not None and numbers[label] == filled[label] > 0
    gaps = () if label is None or columns[label] in listed else MISSING if measured else NO_LABEL
    if label is not None and not roles.unlabelled:
        _check_filled(table, columns[label], gaps, cells, label)
    if group is not None:
        _check_filled(table, columns[group], (), cells, group)
    if numbers[~numeric & ~written].any():  # categories such as 3, 4 and "more", of which the numbers lack their text
        cells = Cells(table, columns, ~numeric, start())
    values = [None if plain else list(words) for plain, words in zip(numeric, cells.words, strict=True)]
    if label is not None:
        comma = "." if measured and table.may_have_decimal_commas else ","
        values[label] = ["" if word.lower() in gaps else word.replace(",", comma) for word in cells.words[label]]
    names = [table.names[k] for k in columns]
    names[: len(features)] = roles.features or names[: len(features)]
    text = [table.names[_find(table, name, "text")] for name in roles.text]
    worded = [names[k] for k in range(len(features)) if not numeric[k]]
    layout = {
        "format": "table",
        "label": None if label is None else names[label],
        "identifier": None if identifier is None else names[identifier],
        "categorical": worded + [table.names[k] for k in others[:1] if k is not None and k in listed],
        "width": len(table.names),
        "header": None if table.named else False,
    }
    return Schema(names, values, list(range(len(features))), text, label, group, identifier, layout)


def _check_quotes(table: TextTable, columns: list[int], cells: Cells) -> None:
    for column, words in zip(columns, cells.words, strict=True):
        long = [word for word in words if "\n" in word]
        if long and all(table.holds_rows(word, column) for word in long):
            cause = "a quote seems to swallow the next rows; remove it, or set quote to '\"' if it is meant"
            raise table.error(table.first_with(column, [long[0].lower()]), column, cause)


def _check_filled(table: TextTable, column: int, gaps: Collection[str], cells: Cells, place: int) -> None:
    """`gaps` are the words that count as no value."""
    cause = f"no value in the column {table.names[column]!r}; fill it in or remove the row"
    if (row := cells.first_row(place, [Grade.EMPTY])) is not None:
        raise table.error(row, column, cause)
    if cells.counts[place, Grade.MISSING] and any(word.lower() in gaps for word in cells.words[place]):
        hint = ", or list the column as categorical if {cell} is a class"
        raise table.error(table.first_with(column, gaps), column, cause + hint)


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
    if not table.named and roles.trained_width == len(table.names) + 1:  # training's columns, less its label
        names = [*table.names, f"column{roles.trained_width}"]
        table.names = [name for name in names if name != roles.label][: len(table.names)]
        table.name_columns([])
    folded, present = [name.casefold() for name in table.names], table.present()

    def given(name: str | None, role: str) -> int | None:
        return (
            None if name is None or (roles.unlabelled and name.casefold() not in folded) else _find(table, name, role)
        )

    label, group, identifier = (
        given(roles.label, "label"),
        given(roles.group, "group"),
        given(roles.identifier, "identifier"),
    )
    # Row numbers give the class away in a sorted file, so none is a feature unless it is asked for.
    asked = {name.casefold() for name in (*(roles.features or ()), *roles.categorical, *roles.text)}
    numbering = [k for k in present if folded[k] in IDENTIFIER_NAMES] + [k for k in present[:1] if not folded[k]]
    numbering = [k for k in numbering if k not in (label, group) and folded[k] not in asked]
    identifier = numbering[0] if identifier is None and numbering else identifier
    present = [k for k in present if k not in (group, identifier, *numbering)]
    if label is None and not roles.unlabelled and present:
        label = _likely_label(table, present)
    table.name_columns(present)
    wanted = [table.names[k] for k in present if k != label] if roles.features is None else roles.features
    if not wanted:
        raise DataError(
            f"{table.path}: found only one column, {table.names[0][:60]!r}; "
            "check that all lines, even those of only spaces, have equally many cells, or set delimiter"
        )
    features = [_find(table, name, "feature") for name in wanted]
    if nested := [table.names[k] for k in features if k in table.nested]:
        raise DataError(f"{table.path}: the column {nested[0]!r} is nested; give each of its parts a column")
    if label is not None and label in features:
        raise DataError(
            f"{table.path}: the label column {table.names[label]!r} is among the features; remove it, or set label"
        )
    return features, [label, group, identifier]


def _likely_label(table: TextTable, present: list[int]) -> int:
    if table.named:
        return next((table.loosely[name][0] for name in LABEL_NAMES if name in table.loosely), present[-1])
    distinct = ", ".join(f"count(DISTINCT tidy(line[{k + 1}]))" for k in (present[0], present[-1]))
    first, last = table.one(f"SELECT {distinct} FROM lines")
    return present[0] if first < last else present[-1]
