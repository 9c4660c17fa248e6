"""What each column of a table is for, and whether it holds numbers."""

import difflib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.data.files import DataError
from kernsift.data.table_cells import Grade, Way, census, convert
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


def plan_columns(table: TextTable, roles: Roles) -> tuple[Schema, Any]:
    """Decide each column's type from all its cells. Returns the result of a query that streams the matrix, flat.

    A column that is mostly numbers must be all numbers: read as categories, it would fail in silence.
    """
    counts = census(table)
    filled, numbers = counts[:, Grade.WORD :].sum(axis=1), counts[:, Grade.COMMA :].sum(axis=1)
    features, (label, group, identifier) = _assign(table, roles, filled)
    if roles.unlabelled and label is not None and not filled[label]:
        label = None
    words = {_find(table, name, "categorical") for name in (*roles.categorical, *roles.text)}
    numeric = [k for k in features if k not in words and (2 * counts[k, Grade.WORD] < filled[k] or not filled[k])]
    decimal = table.dialect.decimal or ("," if table.delimiter == ";" and counts[numeric, Grade.COMMA].any() else ".")
    wrong = [Grade.WORD, Grade.MARKED, Grade.POINT if decimal == "," else Grade.COMMA]
    if (k := next((column for column in numeric if counts[column, wrong].any()), None)) is not None:
        mend = "correct it, or list the column as categorical"
        hint = "set decimal if that is the wrong mark" if numbers[k] == filled[k] else mend
        cause = f"{{cell}} in the column {table.names[k]!r} is not a plain number with the decimal mark {decimal!r}"
        raise table.error(f"grade(line[{k + 1}]) IN {tuple(map(int, wrong))}", f"{cause}; {hint}", k)
    columns = list(zip(features, np.where(np.isin(features, numeric), Way.NUMBER, Way.CATEGORY).tolist(), strict=True))
    names, positions = list(roles.features or [table.names[k] for k in features]), []
    for role, k in (("label", label), ("grouping", group), ("identifier", identifier)):
        positions.append(None if k is None else len(columns))
        if k is None:
            continue
        measured = role == "label" and numbers[k] == filled[k] > 0
        gap = f"{'known' if measured else 'tidy'}(line[{k + 1}]) IS NULL"
        if role != "identifier" and counts[k, Grade.MISSING] and table.has(gap):
            raise table.error(gap, f"no value in the column {table.names[k]!r}; fill it in or remove the row", k)
        with_commas = measured and (decimal == "," or table.delimiter == ";")
        columns.append((k, Way.POINTED if with_commas else Way.WRITTEN))
        names.append(table.names[k])
    text = [table.names[_find(table, name, "text")] for name in roles.text]
    values, result = convert(table, columns)
    return Schema(names, values, list(range(len(features))), text, *positions), result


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


def _assign(table: TextTable, roles: Roles, filled: Array) -> tuple[list[int], list[int | None]]:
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
