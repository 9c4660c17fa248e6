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
    """Return strings, from an array of them or from one column of a table. A missing cell is the empty string."""
    if hasattr(objects, "iloc"):
        if column is None and objects.shape[1] != 1:
            raise ValueError("the table has several columns: name the one with the text")
        if column is not None and column not in objects.columns:
            raise ValueError(f"the table has no column {column!r}")
        cells = objects.iloc[:, 0] if column is None else objects[column]
        return cells.astype("string").fillna("").tolist()
    strings = [item.decode() if isinstance(item, bytes) else item for item in objects.tolist()]
    if not all(isinstance(item, str) for item in strings):
        raise ValueError("this function compares strings, and some objects are not strings")
    return strings


@record("tf_idf")
@dataclass(frozen=True)
class TfIdf(Embedding):
    """Documents as vectors of unit length, so that their dot products are cosines.

    Each term's count is multiplied by its inverse document frequency, ln((1 + N) / (1 + documents with the term)) + 1,
    as in scikit-learn. Letter case is ignored.

    Parameters
    ----------
    column : str, default=None
        The column of a table that holds the documents.
    letters : int, default=None
        The terms are all runs of this many characters. With None they are the words of two letters or more.

    Attributes
    ----------
    terms : list of str
        The terms of the training documents, in sorted order.
    idf : ndarray of shape (n_terms,)
        Their inverse document frequencies.

    Examples
    --------
    >>> TfIdf(letters=3).fit(np.array(["GATTA", "TTAC"])).terms
    ['att', 'gat', 'tac', 'tta']
    """

    column: str | None = None
    letters: int | None = None
    terms: Any = field(default=None, compare=False, repr=False)
    idf: Any = field(default=None, compare=False, repr=False)

    def fit(self, objects: Objects) -> Self:
        documents_with = Counter(chain.from_iterable(map(set, self._split(objects))))
        terms = sorted(documents_with)
        frequencies = np.array([documents_with[term] for term in terms])
        return replace(self, terms=terms, idf=np.log((1 + len(objects)) / (1 + frequencies)) + 1)

    def transform(self, objects: Objects) -> Matrix:
        # Each document's terms become numbers at once: as strings, a long sequence's would take 15 times the room.
        documents = [
            np.fromiter(map(self._column_of.get, terms, repeat(-1)), np.int32) for terms in self._split(objects)
        ]
        columns = np.concatenate([np.zeros(0, np.int32), *documents])
        rows = np.repeat(np.arange(len(documents), dtype=np.int32), list(map(len, documents)))
        known = columns >= 0
        shape = len(documents), max(len(self.terms), 1)
        vectors = sparse.csr_array((self.idf[columns[known]], (rows[known], columns[known])), shape)
        lengths = np.sqrt(vectors.power(2).sum(axis=1))
        vectors.data /= np.repeat(lengths, np.diff(vectors.indptr))
        return vectors

    @cached_property
    def _column_of(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.terms)}

    def _split(self, objects: Objects) -> Iterator[list[str]]:
        for text in map(str.lower, as_strings(objects, self.column)):
            if self.letters:
                yield [text[at : at + self.letters] for at in range(len(text) - self.letters + 1)]
            else:
                yield WORD.findall(text)
