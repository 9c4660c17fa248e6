"""A sheet of an Excel or OpenDocument workbook."""

import datetime
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from kernsift.data.columns.numbers import proven_decimal
from kernsift.data.files import DataError, unpacked
from kernsift.data.formats.grid import TOP_ROWS, Dialect, Record, TextGrid
from kernsift.data.formats.header import find_header


class Sheet(TextGrid):
    """The sheet that the user named, or the first that holds a table. Its cells are read as the text of a CSV file."""

    size = 0  # a workbook is read whole

    def __init__(self, path: Path, dialect: Dialect, expected: set[str]) -> None:
        super().__init__(path)
        try:
            with open(unpacked(path), "rb") as file:
                workbook = CalamineWorkbook.from_filelike(file)
            sheets = {name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names}
        except CalamineError as error:
            raise DataError(f"{path}: not a workbook, or damaged or locked by a password ({error})") from None
        filled = [name for name, sheet in sheets.items() if min(sheet.height, sheet.width) > 1] or list(sheets)
        name = dialect.sheet or filled[0]
        if name not in sheets:
            raise DataError(f"{path}: no sheet {name!r}; its sheets are {', '.join(map(repr, sheets))}")
        if dialect.sheet is None and len(filled) > 1:
            self.notices = [f"read the sheet {name!r}; set sheet (--sheet) for another, such as {filled[1]!r}"]
        typed = sheets[name].to_python(skip_empty_area=False)
        # Numbers may be stored as text, and then the true numbers are written with the same mark.
        texts = [cell for cells in typed[:TOP_ROWS] for cell in cells if isinstance(cell, str)]
        self.decimal = decimal = dialect.decimal or proven_decimal(pa.array(texts, pa.string())) or "."
        rows = [(number, [_text(cell, decimal) for cell in cells]) for number, cells in enumerate(typed, 1)]
        rows = rows[dialect.skip :]
        self.names, first = find_header(path, rows[:TOP_ROWS], dialect, expected)
        self.rows = rows[first:]
        self.top = [cells for _, cells in self.rows[:TOP_ROWS]]

    def records(self) -> Iterator[Record]:
        return iter(self.rows)

    def place(self, row: int) -> str:
        return f"row {self.rows[row][0]}"


def _text(cell: Any, decimal: str) -> str:
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    return str(cell).removesuffix(".0").replace(".", decimal) if isinstance(cell, float) else str(cell)


open_grid = Sheet
