"""Weka's ARFF, with dense or sparse rows."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from kernsift.data.files import DataError, text_lines
from kernsift.data.formats.grid import TOP_ROWS, Dialect, Record, TextGrid

QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
VALUE = re.compile(rf"(?:^|[,\t])\s*((?:\d+\s+)?(?:{QUOTED})|[^,\t]*)")


class Arff(TextGrid):
    """An ARFF file. Its nominal attributes are categories, even if they are written as numbers."""

    decimal = "."

    def __init__(self, path: Path, dialect: Dialect, expected: set[str]) -> None:
        super().__init__(path)
        self.encoding, self.size = dialect.encoding, path.stat().st_size
        self.names, self.categorical = [], []
        self.defaults: list[str] = []  # what a sparse row leaves out: zero, or the first category
        for number, line in self._lines():
            if line.lower().startswith("@data"):
                self.data_line = number
                break
            if not line.lower().startswith("@relation"):
                self._declare(line, number)
        else:
            raise DataError(f"{path}: an ARFF file needs a line @data above its rows")
        if not self.names:
            raise DataError(f"{path}: an ARFF file needs a line @attribute for each column")
        self.top = [cells for _, cells in islice(self.records(), TOP_ROWS) if len(cells) == len(self.names)]

    def records(self) -> Iterator[Record]:
        for number, line in self._lines():
            if number > self.data_line:
                yield number, self._sparse(line, number) if line[0] == "{" else list(map(_bare, VALUE.findall(line)))

    def _lines(self) -> Iterator[tuple[int, str]]:
        numbered = enumerate(map(str.strip, text_lines(self.path, self.encoding)), 1)
        return ((number, line) for number, line in numbered if line and line[0] != "%")

    def _declare(self, line: str, number: int) -> None:
        found = ATTRIBUTE.fullmatch(line)
        if not found or found[2].lower().startswith("relational"):
            raise DataError(f"{self.path}, line {number}: expected @attribute with a name and a plain type, or @data")
        self.names.append(_bare(found[1]))
        self.defaults.append("0")
        if found[2].startswith("{"):
            self.categorical = [*self.categorical, self.names[-1]]
            self.defaults[-1] = _bare(VALUE.findall(found[2].strip("{}"))[0])

    def _sparse(self, line: str, number: int) -> list[str]:
        cells = self.defaults.copy()
        for pair in filter(str.strip, VALUE.findall(line[1:].removesuffix("}"))):
            index, _, value = pair.partition(" ")
            if not index.isdecimal() or int(index) >= len(cells):
                raise DataError(f"{self.path}, line {number}: {pair!r} is not an attribute's number and a value")
            cells[int(index)] = _bare(value)
        return cells


def _bare(value: str) -> str:
    """A value without its quotes. ? is a gap."""
    value = value.strip()
    if re.fullmatch(QUOTED, value):
        return re.sub(r"\\(.)", lambda found: " " if found[1] in "nrt" else found[1], value[1:-1])
    return "" if value == "?" else value


open_grid = Arff
