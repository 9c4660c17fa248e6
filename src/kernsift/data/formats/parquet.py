"""Apache Parquet. Its columns are typed, and can be read one at a time."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from kernsift.data.files import DataError, unpacked
from kernsift.data.formats.grid import TOP_ROWS, Dialect, Grid


class Parquet(Grid):
    """A Parquet file. A column that pandas saved with the dtype category is one of categories."""

    def __init__(self, path: Path, dialect: Dialect, expected: set[str]) -> None:
        super().__init__(path)
        self.decimal = dialect.decimal
        try:
            self.file = pyarrow.parquet.ParquetFile(unpacked(path), buffer_size=1 << 20, pre_buffer=False)
            first = next(self.file.iter_batches(TOP_ROWS), None)
        except (pa.ArrowException, OSError) as error:
            raise self._damaged(error) from None
        schema = self.file.schema_arrow
        self.names = [name.strip() for name in schema.names]
        self.categorical = [field.name.strip() for field in schema if pa.types.is_dictionary(field.type)]
        self.size = 8 * self.file.metadata.num_rows * len(self.names)
        columns = [] if first is None else [column.to_pylist() for column in first.columns]
        self.top = [["" if cell is None else str(cell) for cell in row] for row in zip(*columns, strict=True)]

    def load(self, as_text: Collection[int], scratch: Path | None) -> int:
        return self.file.metadata.num_rows

    def fetch(self, positions: list[int]) -> list[Any]:
        stored = self.file.schema_arrow.names
        names = [stored[position] for position in positions]
        try:
            table = self.file.read(list(dict.fromkeys(names)), use_threads=False)
        except (pa.ArrowException, OSError) as error:
            raise self._damaged(error) from None
        return [table.column(name) for name in names]

    def _damaged(self, error: Exception) -> DataError:
        return DataError(f"{self.path}: not a Parquet file, or truncated or damaged ({str(error)[:100]})")


open_grid = Parquet
