"""Tables with numbers, dates, categories, text and gaps, as vectors."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from kernsift.compare.embeddings import Embedding, column_scales
from kernsift.compare.encoding import Encoding
from kernsift.compute.arrays import Array, Matrix
from kernsift.compute.records import record
from kernsift.data.sources import Objects

DENSE_BELOW = 256  # columns of categories and terms


@record("table_embedding")
@dataclass(frozen=True)
class Table(Embedding):
    """Numbers and dates standardised, categories one-hot, and text and sequences as TF-IDF.

    Columns are matched by name. A missing number becomes its column's training mean. A missing category is a category
    of its own, and one that training saw at most once matches none. A column that only counts or names the rows is
    set aside, with a warning.

    Parameters
    ----------
    categorical, text : str or sequence of str, default=()
        Columns to read in that way, whatever they look like. The data frame's `attrs` may list them too.
    keep : str or sequence of str, default=()
        Columns to use though they seem only to count or name the rows.

    Attributes
    ----------
    encoding : Encoding
        How the columns become numbers, codes and sparse vectors.
    centre, factors : ndarray of shape (len(encoding.numeric),)
        Each number becomes ``(number - centre) * factor``.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"size": [1.0, 3.0, 1.0, 3.0], "colour": ["red", "red", "blue", "blue"]})
    >>> Table().fit(frame).transform(frame[:2]).tolist()
    [[-1.0, 0.0, 1.0], [1.0, 0.0, 1.0]]
    """

    categorical: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    encoding: Any = field(default=None, compare=False, repr=False)
    centre: Any = field(default=None, compare=False, repr=False)
    factors: Any = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        for name in ("categorical", "text", "keep"):
            names = getattr(self, name)
            object.__setattr__(self, name, (names,) if isinstance(names, str) else tuple(names))

    def fit(self, objects: Objects) -> Self:
        if not hasattr(objects, "iloc"):
            raise ValueError("the embedding Table() needs a data frame; for arrays use Standardised()")
        encoding = Encoding.fit(objects, self.categorical, self.text, self.keep)
        numbers = encoding.transform(objects).numbers
        known = ~np.isnan(numbers)
        means = np.nansum(numbers, axis=0) / np.maximum(known.sum(axis=0), 1)
        centre, spread = column_scales(np.where(known, numbers, means))
        factors = np.divide(1, spread, out=np.zeros(len(spread)), where=spread > 0)
        return replace(self, encoding=encoding, centre=centre, factors=factors)

    def transform(self, objects: Objects) -> Matrix:
        numbers, codes, blocks = self.encoding.transform(objects)
        numbers = np.nan_to_num((numbers - self.centre) * self.factors, copy=False)
        return join_blocks(numbers, codes, blocks, self.encoding)


def join_blocks(numbers: Array, codes: Array, blocks: list[Matrix], encoding: Encoding) -> Matrix:
    """Return scaled numbers, the sparse blocks and one-hot categories side by side: dense, unless they are wide."""
    sizes = [len(categories.values) for categories in encoding.categories]
    blocks = [*blocks, *map(_one_hot, codes.T, sizes)]
    if sum(block.shape[1] for block in blocks) < DENSE_BELOW:
        return np.hstack([numbers, *(block.toarray() for block in blocks)])
    return sparse.hstack([sparse.csr_array(numbers), *blocks], format="csr")


def _one_hot(codes: Array, width: int) -> Matrix:
    """A row of zeros for the code -1."""
    known = codes >= 0
    starts = np.append(0, np.cumsum(known)).astype(np.int32)
    return sparse.csr_array((np.ones(starts[-1]), codes[known], starts), (len(codes), width))
