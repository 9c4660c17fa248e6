"""Tables with numbers, categories, text and gaps, as vectors."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from kernsift.compare.embeddings import Embedding, column_scales
from kernsift.compare.text import TfIdf, as_strings
from kernsift.compute.arrays import Array, Matrix
from kernsift.compute.records import record
from kernsift.data.sources import Objects

DENSE_BELOW = 256  # columns of categories and terms


@record("table_embedding")
@dataclass(frozen=True)
class Table(Embedding):
    """Numbers standardised, categories one-hot, and text as TF-IDF, all matched by column name.

    A missing number becomes its column's training mean. A missing category is a category of its own, and one
    that training saw at most once matches none. Letter case and surrounding spaces do not tell categories apart.
    A column of strings is text if `text` or the frame's attrs["text"] names it, or if it is mostly distinct
    values of several words. One of mostly numbers is numeric, whatever its dtype, unless that is "category".
    """

    categorical: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    numeric: Any = field(default=None, compare=False, repr=False)
    centre: Any = field(default=None, compare=False, repr=False)
    factors: Any = field(default=None, compare=False, repr=False)
    categories: Any = field(default=None, compare=False, repr=False)  # [name, values] for each categorical column
    documents: Any = field(default=None, compare=False, repr=False)  # a TfIdf for each text column

    def __post_init__(self) -> None:
        for name in ("categorical", "text"):
            names = getattr(self, name)
            object.__setattr__(self, name, (names,) if isinstance(names, str) else tuple(names))

    def fit(self, objects: Objects) -> Self:
        if not hasattr(objects, "iloc"):
            raise ValueError("the embedding Table() needs a data frame; for arrays use Standardised()")
        if missing := {*self.categorical, *self.text} - set(objects.columns):
            raise ValueError(f"the table has no column {min(missing)!r}")
        numeric, categories, documents = [], [], []
        listed = {*self.categorical, *self.text, *objects.attrs.get("categorical", ())}
        for name, dtype in objects.dtypes.items():
            if name not in listed and (dtype.kind in "biufmM" or _holds_numbers(objects[name])):
                numeric.append(name)
                continue
            values = _categories(objects, name)
            counts = Counter(values)
            wordy = 2 * len(counts) > len(values) and sum(value.count(" ") for value in values) > 2 * len(values)
            if name in (*self.text, *objects.attrs.get("text", ())) or (wordy and name not in self.categorical):
                documents.append(TfIdf(name).fit(objects))
            else:
                categories.append([name, sorted(value for value, count in counts.items() if count > 1)])
        numbers = _numbers(objects, numeric)
        known = ~np.isnan(numbers)
        means = np.nansum(numbers, axis=0) / np.maximum(known.sum(axis=0), 1)
        centre, spread = column_scales(np.where(known, numbers, means))
        factors = np.divide(1, spread, out=np.zeros(len(spread)), where=spread > 0)
        return replace(
            self, numeric=numeric, centre=centre, factors=factors, categories=categories, documents=documents
        )

    def transform(self, objects: Objects) -> Matrix:
        numbers = np.nan_to_num((_numbers(objects, self.numeric) - self.centre) * self.factors, copy=False)
        parts = [documents.transform(objects) for documents in self.documents]
        for name, distinct in self.categories:
            position = {value: number for number, value in enumerate(distinct)}
            columns = np.array([position.get(value, -1) for value in _categories(objects, name)], np.int32)
            starts = np.append(0, np.cumsum(columns >= 0)).astype(np.int32)
            parts.append(
                sparse.csr_array((np.ones(starts[-1]), columns[columns >= 0], starts), (len(objects), len(distinct)))
            )
        if sum(part.shape[1] for part in parts) < DENSE_BELOW:
            return np.hstack([numbers, *(part.toarray() for part in parts)])
        return sparse.hstack([sparse.csr_array(numbers), *parts], format="csr")


def _holds_numbers(column: Any) -> bool:
    """Numbers as objects or as text. Among text, few distinct numbers are codes, and so are any beside many words."""
    import pandas as pd

    values = column.dropna().infer_objects()
    if values.dtype == "category" or values.dtype.kind != "O":
        return values.dtype.kind in "biuf"
    numbers = pd.to_numeric(values, errors="coerce")
    words, distinct = values[numbers.isna()].nunique(), numbers.nunique()
    return (distinct > 10 * words and words < 3) and ((numbers.dropna() % 1).any() or 2 * distinct > len(values))


def _categories(table: Any, name: str) -> list[str]:
    # A column of whole numbers turns into floats when it has a gap, and must still name the same categories.
    return [value.replace("\xa0", " ").strip().casefold().removesuffix(".0") for value in as_strings(table, name)]


def _numbers(table: Any, names: list[str]) -> Array:
    numbers = np.empty((len(table), len(names)), order="F")
    for position, name in enumerate(names):
        column = table[name]
        if column.dtype.kind in "mM":
            column = column.dt.as_unit("s").astype("int64").where(column.notna())
        try:
            numbers[:, position] = column.to_numpy(np.float64, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"column {name!r} is for numbers, unless its dtype is category in training: {error}"
            ) from None
        if np.isinf(numbers[:, position]).any():
            raise ValueError(f"column {name!r} holds infinity")
    return numbers
