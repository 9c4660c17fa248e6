"""A sheet of an Excel or OpenDocument workbook."""

import datetime
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from kernsift.data.files import DataError, unpacked
from kernsift.data.formats.grid import TOP_ROWS, Dialect, Record, TextGrid
from kernsift.data.formats.header import find_header


class Sheet(TextGrid):
    size = 0  # a workbook is read whole

    def __init__(self, path: Path, dialect: Dialect, expected: set[str]) -> None:
        super().__init__(path)
        try:
            with open(unpacked(path), "rb") as file:
                workbook = CalamineWorkbook.from_filelike(file)
            sheets = {name: workbook.get_sheet_by_name(name) for name in workbook.sheet_names}
        except CalamineError as error:
            raise DataError(f"{path}: not a workbook, or damaged or locked by a password ({error})") from None
        filled = [name for name, sheet in sheets.items() if sheet.height > 1] or list(sheets)
        name = dialect.sheet or filled[0]
        if name not in sheets:
            raise DataError(f"{path}: no sheet {name!r}; its sheets are {', '.join(map(repr, sheets))}")
        if dialect.sheet is None and len(filled) > 1:
            self.notices = [f"read the sheet {name!r}; set sheet (--sheet) for another, such as {filled[1]!r}"]
        numbered = enumerate(sheets[name].to_python(skip_empty_area=False), 1)
        rows = [(number, list(map(_text, cells))) for number, cells in numbered if number > (dialect.skip or 0)]
        self.names, first = find_header(path, rows[:TOP_ROWS], dialect, expected)
        self.rows, self.decimal = rows[first:], dialect.decimal or "."
        self.top = [cells for _, cells in self.rows[:TOP_ROWS]]

    def records(self) -> Iterator[Record]:
        return iter(self.rows)

    def place(self, row: int) -> str:
        return f"row {self.rows[row][0]}"


def _text(cell: Any) -> str:
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


open_grid = Sheet
