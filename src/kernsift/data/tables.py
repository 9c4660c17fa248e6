"""A table as a row source. It is converted once into a matrix of numbers, on disk if it is large."""

import json
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.data.files import atomic, cached, digest, stamp
from kernsift.data.sources import RowSource
from kernsift.data.table_cells import MISSING
from kernsift.data.table_columns import Roles, Schema, read_columns
from kernsift.data.table_text import Dialect, text_table

HOLD_BELOW = 32 << 20  # bytes of file


class TableSource(RowSource):
    """Rows are data frames. `labels` are as they were written."""

    def __init__(self, path: Path, schema: Schema, matrix: Array | Path, key: object) -> None:
        self.path, self.schema, self.store, self.key = path, schema, matrix, key
        self.width, self.count = len(schema.features), len(self.matrix)
        self.labels = None if schema.label is None else self._column(schema.label)
        self.groups = None if schema.group is None else np.array(self.matrix[:, schema.group], np.int64)

    @property
    def matrix(self) -> Array:
        if isinstance(self.store, Path):
            return np.memmap(self.store, np.float64, "r").reshape(-1, len(self.schema.names))
        return self.store

    def __len__(self) -> int:
        return self.count

    def rows(self, numbers: Array | slice) -> Any:
        import pandas as pd

        block, (names, values, features, *_) = np.asarray(self.matrix[numbers]), self.schema
        words = {k: pd.array(self._words[k][_codes(block[:, k])], "string") for k in features if values[k] is not None}
        if words:
            table = pd.DataFrame({names[k]: words.get(k, block[:, k]) for k in features})
        else:
            table = pd.DataFrame(block[:, features], columns=[names[k] for k in features], copy=False)
        table.attrs.update(text=self.schema.text, categorical=self.layout["categorical"])
        return table

    @cached_property
    def _words(self) -> list[Array]:
        """Each feature's categories, and then None, which also stands in for the words for a missing value."""
        features = self.schema.values[: self.width]
        return [np.array([*(None if w.lower() in MISSING else w for w in c or ()), None], object) for c in features]

    def names(self, numbers: Array) -> list[str]:
        if self.schema.identifier is None:
            return super().names(numbers)
        return self._column(self.schema.identifier, numbers).tolist()

    @property
    def layout(self) -> dict[str, Any]:
        return self.schema.layout

    def fingerprint(self) -> object:
        return self.key

    def _column(self, position: int, numbers: Array | slice = slice(None)) -> Array:
        return np.array([*(self.schema.values[position] or []), ""])[_codes(self.matrix[numbers, position])]


def _codes(column: Array) -> Array:
    return np.nan_to_num(column, nan=-1).astype(np.intp)


def open_table(
    path: str | os.PathLike[str],
    label: str | None = None,
    *,
    group: str | None = None,
    identifier: str | None = None,
    categorical: Sequence[str] = (),
    text: Sequence[str] = (),
    features: Sequence[str] | None = None,
    unlabelled: bool = False,
    trained_width: int | None = None,
    **dialect: Any,
) -> TableSource:
    """Open a CSV, TSV or Parquet file. Column names are matched without regard to case.

    With no `label`, it is the column called label, target, class, y or outcome, or else the last one; without
    a header, the first or last, whichever has fewer distinct values. `unlabelled` lets it be absent. A column
    called id, or a first one with no name, is no feature, and by default the `identifier`. `features` defaults
    to all the others. `dialect` may set `delimiter`, `quote`, `decimal`, `skip`, `header` and `encoding`.
    A file with no header and one column fewer than `trained_width` lacks the label.
    """
    file, roles = (
        Path(path),
        Roles(label, group, identifier, list(categorical), list(text), features, unlabelled, trained_width),
    )
    key = digest(str(file.resolve()), stamp(file), roles, Dialect(**dialect))
    store = cached("tables", file, f"-{key}.f64") if file.stat().st_size >= HOLD_BELOW else None
    if store is not None and store.exists():
        with suppress(OSError, ValueError, TypeError):
            return TableSource(file, Schema(*json.loads(store.with_suffix(".json").read_text())), store, key)
    expected = {name.casefold() for name in (*([label] if label else ()), *(features or ()))}
    parts: list[Array] = []
    with text_table(file, Dialect(**dialect), expected) as table, ExitStack() as stack:
        out = None if store is None else stack.enter_context(open(stack.enter_context(atomic(store)), "wb"))

        def start() -> Callable[[Array], object]:
            parts.clear()
            if out is None:
                return parts.append
            out.seek(0)
            return lambda values: out.write(values.data)

        schema = read_columns(table, roles, start)
    if store is not None:
        with atomic(store.with_suffix(".json")) as scratch:
            scratch.write_text(json.dumps(schema))
    return TableSource(file, schema, store or np.concatenate(parts).reshape(-1, len(schema.names)), key)
