"""One pass over a table's cells, which both turns them into a matrix and counts what kinds they are."""

import math
from collections.abc import Callable, Sequence
from enum import IntEnum

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.data.table_text import BLANKS, TextTable

MISSING = frozenset({"na", "n/a", "nan", "null", "none", "?", "-", "#n/a"})
UNMARKED = str.maketrans("", "", ",. \xa0'%$€£()\u2212")  # what people put in numbers
VECTORS = 128  # of 2,048 cells, fetched at once


class Grade(IntEnum):
    EMPTY = 0
    MISSING = 1  # a word for a missing value
    WORD = 2
    MARKED = 3  # a number once every mark is removed
    COMMA = 4  # a number with a decimal comma
    POINT = 5  # with a point, in a table where that may be the wrong mark
    NUMBER = 6


class Cells:
    """The chosen columns, row after row, as numbers or as positions in each column's `words`.

    Words get positions in any column. In those of the mask `written`, so do numbers and words for a missing value.
    """

    def __init__(
        self, table: TextTable, columns: Sequence[int], written: Array, keep: Callable[[Array], object]
    ) -> None:
        self.width, self.done = len(columns), 0
        self.written = written
        self.words: list[dict[str, int]] = [{} for _ in columns]
        self.counts = np.zeros((self.width, len(Grade)), np.int64)
        self.first_rows = np.full_like(self.counts, 2**62)
        result = table.database.execute(_query(table, columns, self.written))
        while len(chunk := result.fetch_df_chunk(VECTORS)):
            values, grades = chunk["number"].to_numpy(np.float64, True), chunk["grade"].to_numpy(np.intp, True)
            places = np.tile(np.arange(self.width), len(chunk) // self.width + 2)[self.done % self.width :]
            places = places[: len(chunk)]
            if len(at := np.flatnonzero((grades == Grade.WORD) | (self.written[places] & (grades != Grade.EMPTY)))):
                values[at], grades[at] = self._coded(places[at], np.asarray(chunk["text"].array[at]), grades[at])
            self._count(places * len(Grade) + grades)
            keep(values)

    def first_row(self, place: int, grades: Sequence[Grade]) -> int | None:
        """The first row, from 0, in which a column has a cell of one of these grades."""
        return min((int(self.first_rows[place, grade]) for grade in grades if self.counts[place, grade]), default=None)

    def _coded(self, places: Array, texts: Array, grades: Array) -> tuple[Array, Array]:
        """The values and grades of cells that came as text. Each distinct one in a column is looked at once."""
        import pandas as pd

        spellings, distinct = pd.factorize(texts)
        which, pairs = pd.factorize(spellings * self.width + places)
        words = [text.strip(BLANKS) for text in distinct]
        known = np.empty(len(words), np.intp)
        known[spellings] = grades
        unknown = np.flatnonzero(known == Grade.WORD)
        known[unknown] = [_grade(words[k]) for k in unknown.tolist()]
        spelling, place = np.divmod(pairs, self.width)
        coded = known[spelling] > np.where(self.written[place], Grade.EMPTY, Grade.MISSING)
        codes = np.full(len(pairs), np.nan)
        codes[coded] = [
            self.words[k].setdefault(words[s], len(self.words[k]))
            for s, k in zip(spelling[coded].tolist(), place[coded].tolist(), strict=True)
        ]
        return codes[which], known[spellings]

    def _count(self, kinds: Array) -> None:
        counts = np.bincount(kinds, minlength=self.counts.size).reshape(self.counts.shape)
        fresh = np.flatnonzero(((counts > 0) & (self.counts == 0)).ravel()[kinds])
        np.minimum.at(self.first_rows.reshape(-1), kinds[fresh], (self.done + fresh) // self.width)
        self.counts += counts
        self.done += len(kinds)


def _query(table: TextTable, columns: Sequence[int], written: Array) -> str:
    chosen = f"list_select(line, {[k + 1 for k in columns]})"
    cells = f"SELECT unnest({chosen}) AS cell, unnest({written.tolist()}) AS written FROM lines"
    plain = f"SELECT *, try_cast(cell AS DOUBLE) AS plain FROM ({cells})"
    mended = "try_cast(replace(replace(cell, ',', '.'), '\xa0', ' ') AS DOUBLE)"
    numbers = f"""SELECT *, CASE WHEN plain IS NOT NULL THEN plain WHEN ',' IN cell OR '\xa0' IN cell THEN {mended}
        WHEN cell LIKE '____-__-__%' THEN epoch(try_cast(cell AS TIMESTAMP)) END"""
    return f"""SELECT number, CASE WHEN written OR isfinite(number) IS NOT TRUE THEN cell END AS text, (CASE
        WHEN cell IS NULL THEN {Grade.EMPTY}
        WHEN isfinite(number) IS NOT TRUE THEN {Grade.WORD}
        WHEN plain IS NULL AND ',' IN cell THEN {Grade.COMMA}
        WHEN {table.may_have_decimal_commas} AND '.' IN cell THEN {Grade.POINT}
        ELSE {Grade.NUMBER} END)::TINYINT AS grade FROM ({numbers} AS number FROM ({plain}))"""


def _grade(word: str) -> Grade:
    if not word:
        return Grade.EMPTY
    if word.lower() in MISSING:
        return Grade.MISSING
    try:
        # Accountants write negatives as (1.5) or 1.5-, but 2- is a grade.
        bare = word.translate(UNMARKED).removesuffix("" if word[:-1].isdigit() else "-")
        return Grade.MARKED if math.isfinite(float(bare)) else Grade.WORD
    except ValueError:
        return Grade.WORD
