"""A CSV, TSV or Parquet file as named columns of text, through DuckDB, which finds the dialect."""

import csv
import glob
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from kernsift.compute.threads import thread_count
from kernsift.data.files import DataError, unpacked

NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")
BLANKS = " \t\xa0"


@dataclass(frozen=True)
class Dialect:
    """What the reader finds for itself unless it is told."""

    delimiter: str | None = None
    quote: str | None = None
    decimal: str | None = None
    skip: int | None = None
    header: bool | None = None
    encoding: str = "utf-8"


class TextTable:
    """The view `lines`, without the title, header and empty rows. Its column `line` is a list of cells as text.

    One list stands for all the columns, because DuckDB takes long to plan a query that names thousands.
    """

    def __init__(self, path: Path, database: Any, dialect: Dialect, expected: set[str]) -> None:
        self.path, self.database, self.dialect = path, database, dialect
        self.delimiter, self.skipped, self.leading = "", 0, 0
        location = glob.escape(str(unpacked(path).absolute()))
        self.parquet = path.suffix.lower() in (".parquet", ".pq")
        raw = database.read_parquet(location, hive_partitioning=False) if self.parquet else self._read_csv(location)
        database.execute(f"CREATE MACRO tidy(cell) AS nullif(trim(cell, '{BLANKS}'), '')")
        rows = raw.project(f"[{', '.join(f'#{k + 1}::VARCHAR' for k in range(len(raw.columns)))}] AS line")
        rows = rows.filter("coalesce(tidy(line[1]), tidy(array_to_string(line, ''))) IS NOT NULL")
        self.top = [[(cell or "").strip(BLANKS) or None for cell in line] for (line,) in rows.limit(50).fetchall()]
        names = raw.columns if self.parquet else self._header(expected)
        self.named = any(names)
        self.names: list[str] = [name or ("" if self.named else f"column{k + 1}") for k, name in enumerate(names)]
        self.name_columns([])
        rows.limit(2**60, offset=self.leading).create_view("lines")

    def _read_csv(self, location: str) -> Any:
        """The dialect is found once, and then stated, since every query would otherwise look for it again."""
        given = {"delim": self.dialect.delimiter, "quote": self.dialect.quote, "skip": self.dialect.skip}
        options = {name: value for name, value in given.items() if value is not None}
        options |= {"encoding": self.dialect.encoding, "header": False, "comment": ""}

        def call(function: str, **more: Any) -> Any:
            settings = "".join(f", {name} = ${name}" for name in options | more)
            return self.database.sql(f"FROM {function}($path{settings})", params={"path": location, **options, **more})

        found = call("sniff_csv", all_varchar=True).project("Delimiter, Quote, Escape, SkipRows, len(Columns)")
        self.delimiter, quote, escape, self.skipped, width = found.fetchall()[0]
        quote, escape = ("" if mark == "(empty)" else mark for mark in (quote, escape))
        # Only the top is sniffed, and a spreadsheet quotes only where it must. Tab-separated text has stray quotes.
        quote = options.get("quote", quote or ("" if self.delimiter == "\t" else '"'))
        options |= {"delim": self.delimiter, "quote": quote, "escape": escape or quote, "skip": self.skipped}
        columns = {f"column{k}": "VARCHAR" for k in range(width)}
        return call("read_csv", auto_detect=False, columns=columns, hive_partitioning=False)

    def _header(self, expected: set[str]) -> list[str | None]:
        if not (top := self.top):
            raise DataError(f"{self.path}: the table is empty")
        # A spreadsheet pads its title with empty cells, so that it looks like a row.
        filled = [sum(cell is not None for cell in row) for row in top]
        first = next(k for k, count in enumerate(filled) if 2 * count > max(filled) or self.dialect.skip is not None)
        numeric = [[bool(cell and NUMBER.fullmatch(cell)) for cell in row] for row in top[first : first + 2]]
        named = self.dialect.header
        if named is None:
            # One bad cell in a first row of numbers must not turn that row into a header.
            heads = [
                not above
                for cell, above, below in zip(top[first], numeric[0], numeric[-1], strict=True)
                if cell and below
            ]
            known = any(str(cell).casefold() in expected for cell in top[first])
            named = 2 * sum(heads) > len(heads) or not any(numeric[0]) or known
        self.leading = first + 1 if named else 0
        return list(top[first]) if named else [None] * len(top[0])

    @property
    def may_have_decimal_commas(self) -> bool:
        return self.dialect.decimal == "," or self.delimiter == ";"

    def present(self) -> list[int]:
        """The columns that have a name in the header, or a value in some row."""
        nameless = [k for k, name in enumerate(self.names) if not (name and self.named)]
        empty = [k for k in nameless if not any(row[k] for row in self.top[self.leading :])]
        if empty:
            counts = self.one(f"SELECT [{', '.join(f'count(tidy(line[{k + 1}]))' for k in empty)}] FROM lines")[0]
            empty = [k for k, count in zip(empty, counts, strict=True) if not count]
        return sorted(set(range(len(self.names))).difference(empty))

    def name_columns(self, positions: list[int]) -> None:
        """Number those of these columns that have no name, and index all names."""
        for k in positions:
            self.names[k] = self.names[k] or f"column{k + 1}"
        self.exactly: dict[str, list[int]] = {}
        self.loosely: dict[str, list[int]] = {}
        for k, name in enumerate(self.names):
            self.exactly.setdefault(name, []).append(k)
            self.loosely.setdefault(name.strip().casefold(), []).append(k)

    def one(self, query: str) -> Any:
        """The first row of the answer, if there is one."""
        return next(iter(self.database.execute(query).fetchall()), None)

    def error(self, row: int, column: int, cause: str) -> DataError:
        """An error in a row of `lines`, counted from 0. `cause` may mention its cell as {cell}."""
        (cell,) = self.one(f"SELECT tidy(line[{column + 1}]) FROM lines LIMIT 1 OFFSET {row}")
        place = f"row {row + 1}"
        if not self.parquet:
            with open(unpacked(self.path), encoding=self.dialect.encoding, errors="replace", newline="") as file:
                reader = csv.reader(file, delimiter=self.delimiter[0])
                filled = (reader.line_num for cells in islice(reader, self.skipped, None) if "".join(cells).strip())
                place = f"line {next(islice(filled, self.leading + row, None), row + 1)}"
        return DataError(f"{self.path}, {place}: {cause.replace('{cell}', repr(cell))}")


@contextmanager
def text_table(path: Path, dialect: Dialect, expected: set[str]) -> Iterator[TextTable]:
    """`expected` holds lower-case column names, any of which marks a row as the header."""
    import duckdb

    settings: Any = {"autoinstall_known_extensions": False, "temp_directory": "", "threads": thread_count()}
    try:
        with duckdb.connect(config=settings) as database:
            database.execute("SET enable_progress_bar = false")
            yield TextTable(path, database, dialect, expected)
    except duckdb.Error as error:
        message = str(error)
        line = re.search(r"on Line: (\d+)", message)
        place = f"{path}, line {line[1]}" if line else str(path)
        if "unicode" in message.lower() or "byte order mark" in message.lower():
            cause = f"not {dialect.encoding} text; save it as UTF-8, or set encoding to latin-1 or utf-16"
        elif counts := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", message):
            cause = f"{counts[2]} cells, where other rows have {counts[1]}"
        elif "sniffing" in message:
            cause = "its rows have no common layout; check quotes and line ends, or set delimiter, quote or encoding"
        else:
            cause = message.splitlines()[0]
        raise DataError(f"{place}: {cause}") from None
