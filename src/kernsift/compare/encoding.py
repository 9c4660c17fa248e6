"""A data frame as numbers, category codes and sparse vectors. Every embedding of tables builds on this."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from kernsift.compare.text import TfIdf
from kernsift.compute.arrays import Array, Matrix
from kernsift.compute.records import record
from kernsift.data.columns.column import Column

DAY = 86_400
# The parts of a date, from its seconds since 1970 in UTC. That year began on a Thursday, and Monday is 0.
CALENDAR = {
    "month": lambda seconds: np.floor(seconds / DAY).astype("M8[D]").astype("M8[M]").view(np.int64) % 12 + 1,
    "weekday": lambda seconds: (np.floor(seconds / DAY) + 3) % 7,
    "time of day": lambda seconds: seconds % DAY / 3600,
}


@record("numeric")
@dataclass(frozen=True)
class Numeric:
    """One column of the matrix of numbers: a source column's "value", or a part of its dates named in `CALENDAR`."""

    column: Column
    part: str = "value"

    @property
    def name(self) -> Any:
        """The name of the source column."""
        return self.column.name


@record("categories")
@dataclass(frozen=True)
class Categories:
    """One column of codes: the categories that training saw more than once, in sorted order, and how often."""

    column: Column
    values: list[str]
    counts: list[int]

    @property
    def name(self) -> Any:
        """The name of the source column."""
        return self.column.name

    @staticmethod
    def fit(column: Column, cells: Any) -> "Categories":
        """Count the categories in a pandas Series. A gap is the category ""."""
        words, positions = column.categories(cells)
        totals: dict[str, int] = {}
        for word, count in zip(words, np.bincount(positions, minlength=len(words)).tolist(), strict=True):
            totals[word] = totals.get(word, 0) + count
        values = sorted(word for word, count in totals.items() if count > 1)
        return Categories(column, values, [totals[word] for word in values])

    def codes(self, cells: Any) -> Array:
        """Return each cell's position in `values`, or -1."""
        words, positions = self.column.categories(cells)
        return np.array([self._code_of.get(word, -1) for word in words], np.int32)[positions]

    @cached_property
    def _code_of(self) -> dict[str, int]:
        return {value: code for code, value in enumerate(self.values)}


class Encoded(NamedTuple):
    """Encoded rows.

    Attributes
    ----------
    numbers : ndarray of shape (n_rows, len(encoding.numeric))
        Unscaled, with NaN for gaps.
    codes : ndarray of shape (n_rows, len(encoding.categories))
        -1 stands for a category that training saw at most once.
    blocks : list of sparse arrays
        TF-IDF vectors of unit length, one array for each of ``encoding.texts``.
    """

    numbers: Array
    codes: Array
    blocks: list[Matrix]


@record("encoding")
@dataclass(frozen=True)
class Encoding:
    """The fitted way from a data frame to numbers. Columns are found by name.

    Attributes
    ----------
    numeric : list of Numeric
        The columns of numbers. A date gives its seconds, followed by those calendar parts that varied in training.
    categories : list of Categories
        The columns of categories.
    texts : list of TfIdf
        The columns of text and of sequences.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"mass": ["70 kg", "NA", "65 kg", "80 kg"], "sex": ["f", "m", "f", "m"]})
    >>> numbers, codes, blocks = Encoding.fit(frame).transform(frame)
    >>> numbers[:, 0].tolist(), codes[:, 0].tolist()
    ([70.0, nan, 65.0, 80.0], [0, 1, 0, 1])
    """

    numeric: list[Numeric]
    categories: list[Categories]
    texts: list[TfIdf]

    @staticmethod
    def fit(
        frame: Any, categorical: Collection[Any] = (), text: Collection[Any] = (), keep: Collection[Any] = ()
    ) -> "Encoding":
        """Learn the encoding of training rows. A warning names each column that is set aside.

        Parameters
        ----------
        frame : pandas.DataFrame
            The rows, or a sample of them.
        categorical, text : collection of column names, default=()
            Columns to read in that way, whatever they look like.
        keep : collection of column names, default=()
            Columns to use though they seem only to count or name the rows.

        Returns
        -------
        Encoding
        """
        from kernsift.data.columns.inference import Hints, infer_frame  # imports pandas

        if missing := {*categorical, *text, *keep} - set(frame.columns):
            raise ValueError(f"the table has no column {min(missing)!r}")
        schema = infer_frame(frame, Hints(categorical, text, keep))
        schema.announce()
        encoding = Encoding([], [], [])
        for name in frame.columns:
            column = replace(schema[name], seen=None)
            if column.kind == "number":
                encoding.numeric.append(Numeric(column))
            elif column.kind == "date":
                encoding.numeric.append(Numeric(column))
                encoding.numeric.extend(Numeric(column, part) for part in _varying_parts(column.numbers(frame[name])))
            elif column.kind == "category":
                encoding.categories.append(Categories.fit(column, frame[name]))
            elif not column.is_set_aside:
                encoding.texts.append(TfIdf(name, column.letters).fit(frame))
        return encoding

    def transform(self, frame: Any) -> Encoded:
        """Encode the rows of a data frame."""
        codes = np.empty((len(frame), len(self.categories)), np.int32, order="F")
        for position, categories in enumerate(self.categories):
            codes[:, position] = categories.codes(frame[categories.name])
        return Encoded(self._numbers(frame), codes, [text.transform(frame) for text in self.texts])

    def _numbers(self, frame: Any) -> Array:
        names = [numeric.name for numeric in self.numeric]
        if all(numeric.column.kind == "number" for numeric in self.numeric):
            # Taking the columns all at once saves most of the time for a wide table or a few rows.
            chosen = frame if frame.columns.tolist() == names else frame[names]
            if all(dtype.kind in "biuf" for dtype in set(chosen.dtypes)):
                numbers = chosen.to_numpy(np.float64, copy=True, na_value=np.nan)
                if not np.isinf(numbers).any():
                    return numbers
        numbers = np.empty((len(frame), len(names)), order="F")
        for position, numeric in enumerate(self.numeric):
            if numeric.part == "value":
                values = numbers[:, position] = numeric.column.numbers(frame[numeric.name])
            else:
                numbers[:, position] = _calendar_part(values, numeric.part)
        return numbers


def _calendar_part(seconds: Array, part: str) -> Array:
    return np.where(np.isnan(seconds), np.nan, CALENDAR[part](seconds))


def _varying_parts(seconds: Array) -> list[str]:
    """Times with no date all fall on one day, and their time of day would only repeat them."""
    known = seconds[~np.isnan(seconds)]
    if not len(known) or np.ptp(known) < DAY:
        return []
    return [part for part, function in CALENDAR.items() if np.ptp(function(known)) > 0]
