"""The passes over a table's cells: what kinds they are, and their values as numbers."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.data.files import DataError
from kernsift.data.table_text import TextTable

MISSING = "('na', 'n/a', 'nan', 'null', 'none', '?', '-', '#n/a')"
MARKS = ",. \xa0''%$€£\u2212"  # that people put in numbers


class Grade(IntEnum):
    MISSING = 0
    WORD = 1
    MARKED = 2  # a number once every mark is removed
    COMMA = 3  # a number with a decimal comma
    POINT = 4
    WHOLE = 5  # with neither


class Way(IntEnum):
    """How a column is read."""

    NUMBER = 0
    CATEGORY = 1  # words for a missing value are missing
    WRITTEN = 2
    POINTED = 3  # as written, with points for commas


# Functions of text are slow, so the census grades one specimen for all the cells that are alike.
MACROS = f"""
CREATE MACRO known(cell) AS CASE WHEN lower(tidy(cell)) NOT IN {MISSING} THEN tidy(cell) END;
CREATE MACRO plain(cell) AS try_cast(cell AS DOUBLE);
CREATE MACRO number(cell) AS
    plain(CASE WHEN ',' IN cell OR '\xa0' IN cell THEN replace(replace(cell, ',', '.'), '\xa0', ' ') ELSE cell END);
CREATE MACRO specimen(cell) AS CASE WHEN isfinite(number(cell))
    THEN CASE WHEN '.' IN cell THEN '0.5' WHEN ',' IN cell THEN '0,5' ELSE '0' END ELSE cell END;
CREATE MACRO grade(cell) AS CASE
    WHEN specimen(cell) = '0.5' THEN {Grade.POINT}
    WHEN specimen(cell) = '0,5' THEN {Grade.COMMA}
    WHEN specimen(cell) = '0' THEN {Grade.WHOLE}
    WHEN known(cell) IS NULL THEN {Grade.MISSING}
    WHEN isfinite(plain(translate(tidy(cell), '{MARKS}', ''))) THEN {Grade.MARKED}
    ELSE {Grade.WORD} END;
CREATE MACRO spelt(cell, way) AS CASE way
    WHEN {Way.CATEGORY} THEN known(cell) WHEN {Way.POINTED} THEN replace(tidy(cell), ',', '.') ELSE tidy(cell) END;
"""


def census(table: TextTable) -> Array:
    """How many cells there are of each grade, as (columns, grades). It also defines the macros."""
    cells = f"SELECT unnest(line) AS cell, unnest(range({len(table.names)})) AS k FROM lines"
    alike = f"SELECT k, specimen(cell) AS cell, count(*) AS size FROM ({cells}) GROUP BY 1, 2"
    table.database.execute(MACROS)
    found = table.database.execute(f"SELECT k, grade(cell), sum(size) FROM ({alike}) GROUP BY 1, 2").fetchall()
    if not found:
        raise DataError(f"{table.path}: the table has no rows")
    counts, (columns, grades, sizes) = np.zeros((len(table.names), len(Grade)), int), np.transpose(found)
    counts[columns, grades] = sizes
    return counts


def convert(table: TextTable, columns: Sequence[tuple[int, Way]]) -> tuple[list[list[str] | None], Any]:
    """Each column's distinct values unless it is numbers, and a result that streams the matrix, row after row.

    The matrix holds numbers, or positions among those values.
    """
    database, ways = table.database, np.array([way for _, way in columns])
    given = {"sources": np.array([k + 1 for k, _ in columns]), "way": ways, "place": np.arange(len(ways))}

    def cells(chosen: Array | slice, **more: Array) -> Any:
        lists = {name: values[chosen].tolist() for name, values in (given | more).items()}
        others = "".join(f", unnest(${name}::INTEGER[]) AS {name}" for name in lists if name != "sources")
        return f"SELECT unnest(list_select(line, $sources::INTEGER[])) AS cell{others} FROM lines", lists

    values: list[list[str] | None] = [None if way == Way.NUMBER else [] for way in ways]
    code = "NULL"
    if ways.any():
        query, lists = cells(ways != Way.NUMBER)
        words = f"SELECT DISTINCT place, spelt(cell, way) AS word FROM (SELECT DISTINCT * FROM ({query}))"
        database.execute(f"CREATE TABLE words AS {words} WHERE word IS NOT NULL", lists)
        database.execute("CREATE TYPE entry AS ENUM (SELECT place || ' ' || word FROM words ORDER BY place, word)")
        listed = database.execute("SELECT place, list(word ORDER BY word) FROM words GROUP BY place")
        for place, distinct in listed.fetchall():
            values[place] = distinct
        code = "enum_code((place || ' ' || spelt(cell, way))::entry)::DOUBLE - earlier"
    query, lists = cells(slice(None), earlier=np.cumsum([0, *(len(each or ()) for each in values[:-1])]))
    entry = f"CASE way WHEN {Way.NUMBER} THEN number(cell) ELSE {code} END"
    return values, database.execute(f"SELECT {entry} FROM ({query})", lists)
