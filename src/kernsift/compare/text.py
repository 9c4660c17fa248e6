"""Documents as TF-IDF vectors."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, repeat
from typing import Any, Self

import numpy as np
from scipy import sparse

from kernsift.compare.embeddings import Embedding
from kernsift.compute.arrays import Matrix
from kernsift.compute.records import record
from kernsift.data.sources import Objects

WORD = re.compile(r"\w\w+")


def as_strings(objects: Objects, column: str | None = None) -> list[str]:
    """Strings, from a list or from one column of a table. A missing cell is the empty string."""
    if hasattr(objects, "iloc"):
        if column is None and objects.shape[1] != 1:
            raise ValueError("the table has several columns: name the one with the text")
        if column is not None and column not in objects.columns:
            raise ValueError(f"the table has no column {column!r}")
        return objects[objects.columns[0] if column is None else column].astype("string").fillna("").tolist()
    strings = [item.decode() if isinstance(item, bytes) else item for item in objects.tolist()]
    if not all(isinstance(item, str) for item in strings):
        raise ValueError("this function compares strings, and some objects are not strings")
    return strings


@record("tf_idf")
@dataclass(frozen=True)
class TfIdf(Embedding):
    """Counts times ln((1 + N) / (1 + documents with the term)) + 1, at unit length: dot products are cosines.

    Terms are lower-case words, or with `letters` every run of that many characters.
    """

    column: str | None = None
    letters: int | None = None
    terms: Any = field(default=None, compare=False, repr=False)
    rarity: Any = field(default=None, compare=False, repr=False)

    def fit(self, objects: Objects) -> Self:
        documents = Counter(chain.from_iterable(map(set, self._split(objects))))
        terms = sorted(documents)
        rarity = np.log((1 + len(objects)) / (1 + np.array([documents[term] for term in terms]))) + 1
        return replace(self, terms=terms, rarity=rarity)

    def transform(self, objects: Objects) -> Matrix:
        split = list(self._split(objects))
        columns = np.fromiter(map(self._numbers.get, chain.from_iterable(split), repeat(-1)), np.int32)
        rows = np.repeat(np.arange(len(split), dtype=np.int32), [len(terms) for terms in split])
        rows, columns = rows[columns >= 0], columns[columns >= 0]
        vectors = sparse.csr_array((self.rarity[columns], (rows, columns)), (len(split), max(len(self.terms), 1)))
        lengths = np.sqrt(vectors.power(2).sum(axis=1))
        vectors.data /= np.repeat(lengths, np.diff(vectors.indptr))
        return vectors

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {term: number for number, term in enumerate(self.terms)}

    def _split(self, objects: Objects) -> Iterator[list[str]]:
        for text in map(str.lower, as_strings(objects, self.column)):
            if self.letters:
                yield [text[at : at + self.letters] for at in range(len(text) - self.letters + 1)]
            else:
                yield WORD.findall(text)
