"""A column of text as its distinct words, so that each word is looked at once."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kernsift.compute.arrays import Array
from kernsift.data.columns.column import GAP_WORDS, CellError, arrow_strings

# These are gaps among numbers and dates, but may well be categories.
GAPS_AMONG_NUMBERS = GAP_WORDS | {".", "..", "--", "\\n", "-nan", "nat", "<na>", "missing", "unknown"}


@dataclass(frozen=True)
class Cells:
    """The cells of one column.

    Attributes
    ----------
    words : pyarrow.Array of str
        The distinct cells, without surrounding blanks and without gaps.
    codes : ndarray of shape (n_rows,)
        Each row's position in `words`, or -1 for a gap.
    """

    words: Any
    codes: Array

    @staticmethod
    def of(values: Any, gaps: Collection[str] = GAP_WORDS) -> "Cells":
        """Read a pandas Series of any type as text. Empty cells and the lower-case words in `gaps` are gaps."""
        if values.dtype == "category":
            codes, words = values.array.codes, _strings(values.array.categories)
        elif (strings := arrow_strings(values)) is not None:  # pandas would add a third to the time
            encoded = strings.dictionary_encode().combine_chunks()
            codes, words = encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary.cast(pa.large_string())
        else:
            codes, distinct = values.factorize()
            words = _strings(distinct)
        trimmed = pc.utf8_trim_whitespace(words)
        return Cells(trimmed, codes).without({"", *gaps}, merge=not trimmed.equals(words))

    def without(self, gaps: Collection[str], merge: bool = False) -> "Cells":
        """Return these cells with the lower-case words in `gaps` turned into gaps. `merge` joins equal words."""
        is_gap = self.among(gaps)
        if not merge and not is_gap.any():
            return self
        merged = pc.if_else(is_gap, None, self.words).dictionary_encode()
        return Cells(merged.dictionary, self.by_row(merged.indices.fill_null(-1).to_numpy(), -1))

    def among(self, choices: Collection[str]) -> Array:
        """Return whether each word is one of some lower-case words, in any case."""
        found = pc.binary_length(self.words).to_numpy() <= max(map(len, choices))
        short = pc.ascii_lower(self.words.filter(found))
        found[found] = pc.is_in(short, pa.array(list(choices), short.type)).to_numpy(zero_copy_only=False)
        return found

    @cached_property
    def counts(self) -> Array:
        """The number of rows that hold each word."""
        return np.bincount(np.add(self.codes, 1, dtype=np.intp), minlength=len(self.words) + 1)[1:]

    def share(self, chosen: Array) -> float:
        """Return the share of the filled rows that hold one of the words in a mask."""
        return self.counts[chosen].sum() / max(self.counts.sum(), 1)

    def by_row(self, values: Array, gap: Any) -> Array:
        """Return each row's value, given one for each word and one for gaps."""
        return np.append(values, np.array([gap], values.dtype))[self.codes]

    def refuse(self, wrong: Array, cause: str) -> None:
        """Raise a `CellError` for the first row that holds a word of the mask `wrong`. `cause` follows the word."""
        if wrong.any() and (rows := self.by_row(wrong, False)).any():
            row = int(rows.argmax())
            raise CellError(row, f"{self.words[self.codes[row]].as_py()[:60]!r} {cause}")


def _strings(index: Any) -> Any:
    words = pa.array(index.astype("string"), pa.large_string())
    return words.combine_chunks() if isinstance(words, pa.ChunkedArray) else words


def matches(words: Any, pattern: str) -> Array:
    """Return whether a regular expression is found in each word."""
    return pc.match_substring_regex(words, pattern).fill_null(False).to_numpy(zero_copy_only=False)
