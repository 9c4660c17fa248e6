"""The rules by which one column is read. A model saves them, and reads new rows by them."""

import re
import unicodedata
import warnings
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal, Self

from kernsift.compute.arrays import Array
from kernsift.compute.records import record

Kind = Literal["number", "date", "category", "text", "sequence", "counter", "names"]

GAP_WORDS = frozenset({"na", "n/a", "nan", "null", "none", "?", "-", "#n/a"})
WHOLE_WITH_POINT = re.compile(r"-?\d+\.0")


class CellError(ValueError):
    """A cell cannot be read. `row` counts from 0, so that a file's reader can turn it into a line."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(row, cause)
        self.row, self.cause = row, cause

    def __str__(self) -> str:
        return self.cause


@lru_cache(maxsize=1 << 14)  # each block of rows brings the same words again
def _exact(word: str) -> str:
    word = unicodedata.normalize("NFKC", word).replace("\0", "").strip()
    if word.lower() in GAP_WORDS:
        return ""
    if word.lower() in ("true", "false"):
        return word.lower()
    # A column of whole numbers turns into floats when it has a gap, and must still name the same categories.
    return word.removesuffix(".0") if WHOLE_WITH_POINT.fullmatch(word) else word


def _folded(word: str) -> str:
    return word.replace("\xa0", " ").strip().casefold().removesuffix(".0")


MATCHING: dict[str, Callable[[str], str]] = {"exact": _exact, "folded": _folded}


def arrow_strings(values: Any) -> Any:
    """Return the Arrow array behind a pandas Series of strings, or None if it is stored in another way."""
    if getattr(values.dtype, "storage", None) == "pyarrow" and values.dtype.type is str:
        return values.array.__arrow_array__()
    return None


def fingerprints(categories: Iterable[str]) -> list[int]:
    """Return a number for each category, by which a model can tell it from new ones without holding its text."""
    return [zlib.crc32(category.encode(errors="replace")) for category in categories]


@record("column")
@dataclass(frozen=True)
class Column:
    """What a column holds, and how its cells are written.

    Parameters
    ----------
    name : str or any other label of a data frame's column
    kind : {"number", "date", "category", "text", "sequence", "counter", "names"}
        The last two only count or name the rows, and are set aside.
    unit : str, default=""
        The unit or currency that follows or precedes the numbers.
    decimal : {".", ","}, default=None
        The decimal mark, if the training cells showed one.
    date_order : {"ymd", "dmy", "mdy", "compact"}, default=None
        How dates are written, where "compact" is 20240131. A column of numbers with an order takes dates too.
    letters : int, default=None
        Text and sequences are compared by runs of this many letters, or with None by their words.
    seen : tuple of float, or list of int, default=None
        The least and greatest number in training, or its categories' `fingerprints`. New rows are checked against them.
    matching : {"exact", "folded"}, default="exact"
        With "folded", categories that differ in case are one, and words such as NA are not gaps.
    digit_separator : str, default=""
        A mark that is ignored between digits.
    apply_offsets : bool, default=True
        Whether a time zone that is written moves the time to UTC.
    whole_seconds : bool, default=False
        Whether a data frame's times are rounded down to the second.
    note : str, default=""
        What the user should be told about the column. It is not saved.

    Examples
    --------
    >>> import pandas as pd
    >>> Column("mass", "number", unit="kg").numbers(pd.Series(["70.5 kg", "NA", "1,200.0 kg"])).tolist()
    [70.5, nan, 1200.0]
    """

    name: Any
    kind: Kind
    unit: str = ""
    decimal: str | None = None
    date_order: str | None = None
    letters: int | None = None
    seen: Any = field(default=None, compare=False)
    matching: Literal["exact", "folded"] = "exact"
    digit_separator: str = ""
    apply_offsets: bool = True
    whole_seconds: bool = False
    note: str = field(default="", compare=False, metadata={"saved": False})

    @property
    def is_numeric(self) -> bool:
        """Whether the cells are read as numbers, as dates are."""
        return self.kind in ("number", "date", "counter")

    @property
    def is_set_aside(self) -> bool:
        """Whether the column only counts or names the rows."""
        return self.kind in ("counter", "names")

    def numbers(self, values: Any) -> Array:
        """Return a pandas Series as floats, with NaN for gaps and dates as seconds since 1970 in UTC.

        Raises
        ------
        CellError
            For the first cell that does not follow the rules.
        """
        from kernsift.data.columns.parsing import read_numbers  # imports pyarrow, which most models do not need

        return read_numbers(self, values)

    def categories(self, values: Any) -> tuple[list[str], Array]:
        """Return the categories of a pandas Series, and each row's position among them. A gap is the category ""."""
        if (strings := arrow_strings(values)) is not None and len(strings):  # the quickest way, for prediction
            encoded = strings.dictionary_encode("encode").combine_chunks()
            words, positions = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
        else:
            positions, distinct = values.factorize()
            words = [*distinct.astype("string").tolist(), None]
            positions[positions < 0] = len(distinct)
        tidy = MATCHING[self.matching]
        return [tidy(word or "") for word in words], positions


class Schema(dict[Any, Column]):
    """A table's columns by name, as decided on all its rows.

    It travels with every batch of rows as ``frame.attrs["columns"]``, so that a sample or a fold is read as the
    whole table is.
    """

    announced = False

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # pandas copies `attrs` at every step, which would cost time by the square of the width

    def announce(self) -> None:
        """Warn of the columns that have a note, unless that was done before."""
        if self.announced:
            return
        self.announced = True
        for column in self.values():
            advice = f'; to use it, set attrs["keep"] = [{column.name!r}] on the data frame'
            if column.note:
                warnings.warn(column.note + (advice if column.is_set_aside else ""), stacklevel=2)
