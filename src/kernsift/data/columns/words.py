"""Columns of words: categories, free text, sequences, or names that each row has to itself."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from kernsift.data.columns.cells import Cells, matches
from kernsift.data.columns.column import MATCHING, Column, fingerprints

FEW_VALUES = 20  # as categories, this many lose little
MOST_REMEMBERED = 2000  # categories of a column that a model can tell from new ones
PROBE = 200  # distinct words that show what the others are like
# A category that is seen once teaches nothing. From these shares of such rows, a column is named, and set aside.
NOTED_ONCE, SET_ASIDE_ONCE = 0.25, 0.9
LEAST_SEQUENCE_LENGTH = 8  # the shortest peptides that are studied in bulk
LEAST_IN_ALPHABET = 0.98  # of a sequence's letters, which leaves room for a few odd residues
# A sequence's letters, and the length of k-mer that gives a few thousand kinds: 4^6 and 20^3.
ALPHABETS = {"(?i)[ACGTUN-]": 6, "[ACDEFGHIKLMNPQRSTVWYX*-]": 3}


def worded_column(name: Any, cells: Cells, keep: bool) -> Column:
    """Tell what a column of words holds. With `keep`, names are compared by their letters and not set aside."""
    rows, distinct = cells.counts.sum(), np.count_nonzero(cells.counts)
    mostly_distinct = 2 * distinct > rows
    if (mostly_distinct or distinct > FEW_VALUES) and _k_mer_length(cells.words[:PROBE]):
        return text_column(name, cells)
    if (mostly_distinct or distinct > MOST_REMEMBERED) and _is_wordy(cells):
        return text_column(name, cells)
    once = cells.share(cells.counts == 1) if rows > FEW_VALUES else 0
    if once > SET_ASIDE_ONCE and keep:
        return text_column(name, cells)
    if once > SET_ASIDE_ONCE:
        return Column(name, "names", note=f"set aside {name!r}, because nearly all its values are seen only once")
    column = category_column(name, cells)
    if once > NOTED_ONCE:
        return replace(column, note=f"{once:.0%} of the values in {name!r} are seen only once, and so teach nothing")
    if distinct > FEW_VALUES and cells.share(matches(cells.words, r"\d[./]\d")) > 1 / 2:
        example = cells.words[0].as_py()
        return replace(column, note=f"{name!r} is read as categories, though cells such as {example!r} hold numbers")
    return column


def category_column(name: Any, cells: Cells) -> Column:
    """Describe a column of categories, with a note if two of them may be one that was typed in two ways."""
    if len(cells.words) > MOST_REMEMBERED:
        return Column(name, "category")
    categories = sorted(set(map(MATCHING["exact"], cells.words.filter(cells.counts > 0).to_pylist())))
    column = Column(name, "category", seen=fingerprints(categories))
    first_spelling: dict[str, str] = {}
    for word in categories:
        if (twin := first_spelling.setdefault(word.casefold().rstrip("."), word)) != word:
            return replace(column, note=f"{twin!r} and {word!r} in {name!r} are two categories")
    return column


def text_column(name: Any, cells: Cells) -> Column:
    """Describe a column of sequences or text. Single words, such as names or formulas, share only their letters."""
    if letters := _k_mer_length(cells.words[:PROBE]):
        return Column(name, "sequence", letters=letters)
    has_phrases = 4 * matches(cells.words[:PROBE], r"\s").sum() >= len(cells.words[:PROBE])
    return Column(name, "text", letters=None if has_phrases else 3)


def _is_wordy(cells: Cells) -> bool:
    """Whether the cells have more than three words on average."""
    return bool(pc.count_substring(cells.words, " ").to_numpy() @ cells.counts > 2 * cells.counts.sum())


def _k_mer_length(words: Any) -> int | None:
    """The length of the runs by which these words are compared, if they are DNA, RNA or protein sequences."""
    lengths = pc.utf8_length(words).to_numpy()
    if not len(words) or np.median(lengths) < LEAST_SEQUENCE_LENGTH:
        return None
    for alphabet, length in ALPHABETS.items():
        if pc.count_substring_regex(words, alphabet).to_numpy().sum() >= LEAST_IN_ALPHABET * lengths.sum():
            return min(length, int(np.median(lengths)) // 4)  # short sequences share no long runs
    return None
