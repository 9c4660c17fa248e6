"""The rows of a table's file that count, as pandas Series, and the line on which a fault lies."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kernsift.compute.arrays import Array
from kernsift.compute.threads import map_threads
from kernsift.data.columns.cells import Cells
from kernsift.data.columns.column import CellError
from kernsift.data.files import DataError
from kernsift.data.formats.grid import Grid, TextGrid

Result = TypeVar("Result")

SUMMARY_WORDS = ("total", "totals", "grand total", "sum", "average")


class Rows:
    """Loads a grid, and leaves out its empty rows.

    With `aligned`, only those at the end of a text are left out, so that each prediction stays beside its row.
    `as_text` and `scratch` are as for `Grid.load`.
    """

    def __init__(self, grid: Grid, as_text: Collection[int], scratch: Path | None, aligned: bool) -> None:
        self.grid, self.total = grid, grid.load(as_text, scratch)
        empty = np.ones(self.total, bool)
        if self.total and (empty := _is_empty(grid.fetch([0])[0])).any():  # the first column mostly settles it
            for group in grid.groups(range(1, len(grid.names)), self.total):
                empty = np.logical_and.reduce([empty, *(_is_empty(column) for _, column in group)])
                if not empty.any():
                    break
        if aligned:
            empty = np.logical_and.accumulate(empty[::-1])[::-1] & isinstance(grid, TextGrid)
        if empty.all():
            raise DataError(f"{grid.path}: the table has no rows")
        self.kept = np.flatnonzero(~empty) if empty.any() else None

    def map(self, function: Callable[[int, Any], Result], positions: Sequence[int]) -> Iterator[Result]:
        """Yield ``function(position, series)`` for these columns. It is called on several threads."""
        for group in self.grid.groups(positions, self.total):
            yield from map_threads(lambda each: function(each[0], self._series(*each)), group)

    def series(self, position: int) -> Any:
        """Return one column."""
        return self._series(position, self.grid.fetch([position])[0])

    def cells(self, position: int, gaps: Collection[str] = ()) -> Cells:
        """Return one column as text."""
        cells = Cells.of(self.series(position), gaps)
        with self.locating():
            self.grid.check(cells, position)
        return cells

    def refuse_summary(self) -> None:
        """A last row of totals would be learned as if it were data."""
        first = self.series(0)
        word = str(first.iloc[-1]).strip()
        if word.lower().rstrip(":") in SUMMARY_WORDS and (first == first.iloc[-1]).sum() == 1:
            with self.locating():
                raise CellError(len(first) - 1, f"the row {word!r} seems to sum up the others; remove it")

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Turn a `CellError` into a `DataError` that names the file and the line."""
        try:
            yield
        except CellError as error:
            row = error.row if self.kept is None else int(self.kept[error.row])
            raise DataError(f"{self.grid.path}, {self.grid.place(row)}: {error.cause}") from None

    def _series(self, position: int, column: Any) -> Any:
        if pa.types.is_nested(column.type):
            name = self.grid.names[position]
            raise DataError(f"{self.grid.path}: the column {name!r} is nested; give each of its parts a column")
        return _as_series(column if self.kept is None else column.take(self.kept))


def _is_empty(column: Any) -> Array:
    if column.type == pa.string():
        return pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True).to_numpy()
    return column.is_null().to_numpy()


def _as_series(column: Any) -> Any:
    kind = column.type
    if pa.types.is_decimal(kind):
        return _as_series(column.cast(pa.string()))  # a direct cast to float may be off in the last digit
    if pa.types.is_floating(kind):
        return pd.Series(column.to_numpy(), copy=False)
    if pa.types.is_time(kind) or pa.types.is_null(kind):
        return _as_series(column.cast(pa.string()))
    if pa.types.is_temporal(kind) or pa.types.is_dictionary(kind):
        return column.to_pandas(date_as_object=False)
    return pd.Series(pd.arrays.ArrowExtensionArray(column), copy=False)
