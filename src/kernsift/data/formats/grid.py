"""What every format of table gives: named columns of cells, whose meaning is not yet known."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from kernsift.compute.arrays import spans
from kernsift.data.columns.cells import Cells
from kernsift.data.files import DataError

TOP_ROWS = 100  # that show a table's layout
BATCH_CELLS = 1 << 19  # that are held as Python strings at once
GROUP_BYTES = 16 << 20  # of columns that are fetched from a file together

Record = tuple[int, list[str]]  # a row's line, from 1, and its cells


@dataclass(frozen=True)
class Dialect:
    """What the reader finds for itself unless it is told. `open_table` describes each."""

    delimiter: str | None = None
    quote: str | None = None
    decimal: str | None = None
    skip: int | None = None
    header: bool | None = None
    encoding: str = "utf-8"
    sheet: str | None = None


class Grid(ABC):
    """The cells of a table in a file.

    Attributes
    ----------
    names : list of str
        The header, with "" for a column that has no name. All are "" if there is no header.
    top : list of list of str
        The first rows of data.
    size : int
        About how many bytes the cells take.
    decimal : str or None
        The decimal mark, if the file shows one.
    categorical : collection of str
        The columns that the file itself declares to be categories.
    notices : sequence of str
        What the user should know of how it was read.
    """

    names: list[str]
    top: list[list[str]]
    size: int
    decimal: str | None = None
    categorical: Collection[str] = ()
    notices: Sequence[str] = ()

    def __init__(self, path: Path) -> None:
        self.path = path

    @abstractmethod
    def load(self, as_text: Collection[int], scratch: Path | None) -> int:
        """Get ready for `columns`, and return the number of rows.

        The columns in `as_text` must keep their spelling. A large table gets a `scratch` file to hold its cells.
        """

    @abstractmethod
    def fetch(self, positions: list[int]) -> list[Any]:
        """Return these columns as Arrow arrays."""

    def groups(self, positions: Sequence[int], rows: int) -> Iterator[list[tuple[int, Any]]]:
        """Yield these columns with their positions, a few at a time, so that they need not fit in memory together."""
        for span in spans(len(positions), max(1, GROUP_BYTES // (8 * max(rows, 1)))):
            group = list(positions[span])
            yield list(zip(group, self.fetch(group), strict=True))

    def place(self, row: int) -> str:
        """Return where the user finds a row, which counts from 0."""
        return f"row {row + 1}"

    def check(self, cells: Cells, position: int) -> None:  # noqa: B027
        """Raise a `CellError` if a column of text shows that the file was split wrongly."""


class TextGrid(Grid):
    """A table that is stored row after row, and so has to be read whole before any column is known."""

    @abstractmethod
    def records(self) -> Iterator[Record]:
        """Yield the rows of data, with no blank lines."""

    def load(self, as_text: Collection[int], scratch: Path | None) -> int:
        return self.collect(self._batches(), scratch)

    def collect(self, batches: Iterable[Any], scratch: Path | None) -> int:
        """Keep the columns of Arrow record batches, in memory or in `scratch`, and return their number of rows."""
        self.scratch, self.types, rows = scratch, [], 0
        self.pieces: list[list[Any]] = [[] for _ in self.names]  # of each column, or where they are in the file
        with nullcontext() if scratch is None else open(scratch, "wb") as file:
            for batch in batches:
                self.types, rows = batch.schema.types, rows + batch.num_rows
                for pieces, column in zip(self.pieces, batch.columns, strict=True):
                    if file is None:
                        pieces.append(column)
                    else:
                        pieces.append((file.tell(), file.write(pa.record_batch([column], [""]).serialize())))
        return rows

    def fetch(self, positions: list[int]) -> list[Any]:
        return [pa.chunked_array(self._pieces(position), self.types[position]) for position in positions]

    def _pieces(self, position: int) -> list[Any]:
        if self.scratch is None:
            return self.pieces[position]
        schema, pieces = pa.schema({"": self.types[position]}), []
        with pa.OSFile(str(self.scratch)) as file:
            for start, length in self.pieces[position]:
                file.seek(start)
                pieces.append(pa.ipc.read_record_batch(file.read_buffer(length), schema).column(0))
        return pieces

    def place(self, row: int) -> str:
        line, _ = next(islice(self.records(), row, None))
        return f"line {line}"

    def _batches(self) -> Iterator[Any]:
        width, records = len(self.names), self.records()
        while batch := list(islice(records, max(TOP_ROWS, BATCH_CELLS // width))):
            for line, cells in batch:
                if len(cells) != width:
                    raise DataError(f"{self.path}, line {line}: {len(cells)} cells, where other rows have {width}")
            columns = zip(*(cells for _, cells in batch), strict=True)
            yield pa.record_batch({str(k): pa.array(column, pa.string()) for k, column in enumerate(columns)})
