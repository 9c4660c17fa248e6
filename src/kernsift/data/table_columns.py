"""What each column of a table is for, and the query that turns its cells into numbers."""

import difflib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kernsift.data.files import DataError
from kernsift.data.table_text import TextTable

LABEL_NAMES = ("label", "target", "class", "y", "outcome")
MISSING = "('na', 'n/a', 'nan', 'null', 'none', '?', '-', '#n/a')"
MARKS = ",. \xa0''%$€£\u2212"  # that people put in numbers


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


class Census(NamedTuple):
    """For each column, how many cells are not missing, and how many of those are numbers."""

    rows: int
    filled: Sequence[int]
    pointed: Sequence[int]  # with a decimal point
    either: Sequence[int]  # with a point or a comma
    numberlike: Sequence[int]  # once every mark is removed


def plan_columns(table: TextTable, roles: Roles) -> tuple[Schema, str]:
    """Decide each column's type from all its cells. Returns the query that gives the matrix.

    A column that is mostly numbers must be all numbers: read as categories, it would fail in silence.
    """
    census = _count(table)
    features, (label, group, identifier) = _assign(table, roles, census.filled)
    if roles.unlabelled and label is not None and not census.filled[label]:
        label = None
    words = {_find(table, name, "categorical") for name in (*roles.categorical, *roles.text)}
    numeric = [
        k
        for k in features
        if k not in words
        and (2 * max(census.numberlike[k], census.either[k]) > census.filled[k] or not census.filled[k])
    ]
    commas = any(census.either[k] > census.pointed[k] for k in numeric)
    decimal = table.dialect.decimal or ("," if commas and table.delimiter == ";" else ".")
    columns = [
        (_numbers(table, k, decimal, census), None) if k in numeric else _codes(table, _known(k), f"f{k}")
        for k in features
    ]
    names, positions = list(roles.features or [table.names[k] for k in features]), []
    for role, k in (("label", label), ("grouping", group), ("identifier", identifier)):
        positions.append(None if k is None else len(columns))
        if k is None:
            continue
        measured = role == "label" and census.either[k] == census.filled[k] > 0
        gap = f"{_known(k) if measured else f'c{k}'} IS NULL"
        if role != "identifier" and census.filled[k] < census.rows and table.has(gap):
            raise table.error(gap, f"no value in the column {table.names[k]!r}; fill it in or remove the row", k)
        with_commas = measured and (decimal == "," or table.delimiter == ";")
        columns.append(_codes(table, f"replace(c{k}, ',', '.')" if with_commas else f"c{k}", f"r{role}"))
        names.append(table.names[k])
    text = [table.names[_find(table, name, "text")] for name in roles.text]
    schema = Schema(names, [values for _, values in columns], list(range(len(features))), text, *positions)
    return schema, f"SELECT {', '.join(f'{sql} AS v{k}' for k, (sql, _) in enumerate(columns))} FROM cells"


def _known(k: int) -> str:
    return f"(CASE WHEN lower(c{k}) NOT IN {MISSING} THEN c{k} END)"


def _count(table: TextTable) -> Census:
    spellings = ("{}", "replace({}, ',', '.')", f"translate({{}}, '{MARKS}', '')")
    counted = []
    for cell in map(_known, range(len(table.names))):
        counted += [
            f"count({cell})",
            *(f"count_if(isfinite(try_cast({way.format(cell)} AS DOUBLE)))" for way in spellings),
        ]
    rows, *counts = table.one(f"SELECT count(*), {', '.join(counted)} FROM cells")
    if not rows:
        raise DataError(f"{table.path}: the table has no rows")
    return Census(rows, *np.reshape([count or 0 for count in counts], (-1, 4)).T)


def _numbers(table: TextTable, k: int, decimal: str, census: Census) -> str:
    cell = f"translate({_known(k)}, ',.', '.,')" if decimal == "," else _known(k)
    number = f"try_cast({cell} AS DOUBLE)"
    bad = f"{_known(k)} IS NOT NULL AND NOT coalesce(isfinite({number}), false)"
    if (decimal == "," or census.pointed[k] < census.filled[k]) and table.has(bad):
        hint = (
            "set decimal if that is the wrong mark"
            if census.either[k] == census.filled[k]
            else "correct it, or list the column as categorical"
        )
        raise table.error(
            bad,
            f"{{cell}} in the column {table.names[k]!r} is not a plain number "
            f"with the decimal mark {decimal!r}; {hint}",
            k,
        )
    return number


def _codes(table: TextTable, cell: str, name: str) -> tuple[str, list[str] | None]:
    table.one(f"CREATE TYPE {name} AS ENUM (SELECT DISTINCT {cell} AS v FROM cells WHERE v IS NOT NULL ORDER BY v)")
    return f"enum_code({cell}::{name})::DOUBLE", table.one(f"SELECT enum_range(NULL::{name})")[0]


def _find(table: TextTable, name: str, role: str) -> int:
    for spell in (str, lambda text: text.strip().casefold()):
        spelt = [spell(other) for other in table.names]
        if spelt.count(spell(name)) > 1:
            raise DataError(f"{table.path}: two columns are named {name!r}")
        if spell(name) in spelt:
            return spelt.index(spell(name))
    near = difflib.get_close_matches(name, table.names, 1)
    hint = (
        f"did you mean {near[0]!r}?"
        if near
        else f"the header found is {table.names[:8]}; see skip, delimiter and header"
    )
    raise DataError(f"{table.path}: no {role} column {name!r}; {hint}")


def _assign(table: TextTable, roles: Roles, filled: Sequence[int]) -> tuple[list[int], list[int | None]]:
    """The features' positions, and the label's, the group's and the identifier's."""
    folded = [name.casefold() for name in table.names]
    present = [k for k, name in enumerate(folded) if (name and table.named) or filled[k]]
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
        first, last = table.one(f"SELECT count(DISTINCT c0), count(DISTINCT c{present[-1]}) FROM cells")
        label = 0 if first < last else present[-1]
    elif present:
        label = next((folded.index(name) for name in LABEL_NAMES if name in folded), present[-1])
    for k in present:
        table.names[k] = table.names[k] or f"column{k + 1}"
    wanted = [table.names[k] for k in present if k != label] if roles.features is None else roles.features
    if not wanted:
        raise DataError(
            f"{table.path}: found only one column, {table.names[0]!r}; "
            "check that all lines, even those of only spaces, have equally many cells, or set delimiter"
        )
    return [_find(table, name, "feature") for name in wanted], [label, group, identifier]
