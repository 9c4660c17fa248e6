"""A CSV, TSV or Parquet file as named columns of text, through DuckDB, which finds the dialect."""

import csv
import glob
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

from kernsift.compute.cache import cache_folder
from kernsift.compute.threads import thread_count
from kernsift.data.files import DataError, unpacked
from kernsift.data.table_header import Row, is_header, title_rows

MOST_TITLE_LINES = 20
CUT_DECIMAL = re.compile(r"\d+(?:[eE][-+]?\d+)?([;\t])")  # what follows the comma of 1,5;2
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

    def __init__(self, path: Path, file: Path, database: Any, dialect: Dialect, expected: set[str]) -> None:
        """`file` has the contents of `path`, unpacked and as UTF-8."""
        self.path, self.file, self.database, self.dialect = path, file, database, dialect
        self.nested: set[int] = set()
        self.delimiter, self.skipped, self.leading = "", 0, 0
        location = glob.escape(str(file.absolute()))
        self.parquet = path.suffix.lower() in (".parquet", ".pq")
        database.execute(f"CREATE MACRO tidy(cell) AS nullif(trim(cell, '{BLANKS}'), '')")
        if self.parquet:
            raw = database.read_parquet(location, hive_partitioning=False)
            rows, names = self._rows(raw), raw.columns
            self.nested = {k for k, kind in enumerate(raw.types) if re.search(r"\]$|^STRUCT|^MAP", str(kind))}
        else:
            rows = self._rows(self._read_csv(location, dialect.delimiter))
            # The sniffer favours more columns, so decimal commas in every column outvote the true separator.
            if dialect.delimiter is None and (other := self._hidden_delimiter()):
                rows = self._rows(self._read_csv(location, other))
            names = self._header(expected)
        self.named = any(names)
        self.names: list[str] = [name or ("" if self.named else f"column{k + 1}") for k, name in enumerate(names)]
        self.name_columns([])
        rows.limit(2**60, offset=self.leading).create_view("lines")

    def _rows(self, raw: Any) -> Any:
        rows = raw.project(f"[{', '.join(f'#{k + 1}::VARCHAR' for k in range(len(raw.columns)))}] AS line")
        rows = rows.filter("coalesce(tidy(line[1]), tidy(array_to_string(line, ''))) IS NOT NULL")
        self.top = [[(cell or "").strip(BLANKS) or None for cell in line] for (line,) in rows.limit(50).fetchall()]
        return rows

    def _read_csv(self, location: str, delimiter: str | None) -> Any:
        """The dialect is found once, and then stated, since every query would otherwise look for it again."""
        given = {"delim": delimiter, "quote": self.dialect.quote, "skip": self.dialect.skip}
        options = {name: value for name, value in given.items() if value is not None}
        options |= {"header": False, "comment": ""}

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

    def _hidden_delimiter(self) -> str | None:
        marks = [{found[1] for cell in row if cell and (found := CUT_DECIMAL.match(cell))} for row in self.top]
        return min(set.intersection(*marks), default=None) if marks and self.delimiter == "," else None

    def _header(self, expected: set[str]) -> Row:
        if not self.top:
            raise DataError(f"{self.path}: the table is empty")
        first = title_rows(self.top) if self.dialect.skip is None else 0
        named = is_header(self.top[first:], expected) if self.dialect.header is None else self.dialect.header
        # The sniffer takes all the lines above the last change in the number of cells for a title.
        if self.dialect.skip is None and self.skipped > (MOST_TITLE_LINES if named else 0):
            with self._open() as file:
                if "".join(islice(file, self.skipped)).strip():
                    raise DataError(
                        f"{self.path}, line {self.skipped + 1}: {len(self.top[0])} cells, unlike the lines above; "
                        f"give every row as many, or set skip to {self.skipped} if those lines are a title"
                    )
        if named is None:
            raise DataError(f"{self.path}: the first row may be names or data; set header (--header or --no-header)")
        self.leading = first + 1 if named else 0
        return list(self.top[first]) if named else [None] * len(self.top[0])

    def _open(self) -> IO[str]:
        return open(self.file, encoding="utf-8-sig", errors="replace", newline="")

    def holds_rows(self, cell: str, column: int) -> bool:
        """Whether a cell of several lines is just what two stray quotes would make of whole rows."""
        if (
            self.parquet
            or self.dialect.quote is not None
            or cell.count(self.delimiter) < 1 + 3 * (self.delimiter == ",")
        ):
            return False
        first, *inner, last = (line.count(self.delimiter) for line in cell.split("\n"))
        return last == column and {first + last, *inner} == {len(self.names) - 1}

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

    def first_with(self, column: int, words: Collection[str]) -> int:
        """The first row, from 0, whose cell is one of these lower-case words."""
        cells = f"SELECT row_number() OVER () - 1 AS n, lower(tidy(line[{column + 1}])) AS cell FROM lines"
        found = self.database.execute(f"SELECT min(n) FROM ({cells}) WHERE cell IN $1", [list(words)])
        return found.fetchall()[0][0] or 0

    def error(self, row: int, column: int, cause: str) -> DataError:
        """An error in a row of `lines`, counted from 0. `cause` may mention its cell as {cell}."""
        (cell,) = self.one(f"SELECT tidy(line[{column + 1}]) FROM lines LIMIT 1 OFFSET {row}")
        place = f"row {row + 1}"
        if not self.parquet:
            with self._open() as file:
                reader = csv.reader(file, delimiter=self.delimiter[0])
                filled = (reader.line_num for cells in islice(reader, self.skipped, None) if "".join(cells).strip())
                place = f"line {next(islice(filled, self.leading + row, None), row + 1)}"
        return DataError(f"{self.path}, {place}: {cause.replace('{cell}', repr(cell))}")


@contextmanager
def _as_utf8(path: Path, encoding: str) -> Iterator[Path]:
    if encoding == "utf-8":
        yield unpacked(path)
        return
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=cache_folder("unpacked")) as copy:
        try:
            with open(unpacked(path), encoding=encoding) as text:
                shutil.copyfileobj(text, copy)
        except (UnicodeError, LookupError) as error:
            raise DataError(f"{path}: not {encoding} text, so set another encoding ({error})") from None
        copy.flush()
        yield Path(copy.name)


@contextmanager
def text_table(path: Path, dialect: Dialect, expected: set[str]) -> Iterator[TextTable]:
    """`expected` holds lower-case column names, any of which marks a row as the header."""
    import duckdb

    settings: Any = {"autoinstall_known_extensions": False, "temp_directory": "", "threads": thread_count()}
    try:
        with _as_utf8(path, dialect.encoding) as file, duckdb.connect(config=settings) as database:
            database.execute("SET enable_progress_bar = false")
            yield TextTable(path, file, database, dialect, expected)
    except duckdb.Error as error:
        message = str(error)
        line = re.search(r"on Line: (\d+)", message)
        place = f"{path}, line {line[1]}" if line else str(path)
        if "unicode" in message.lower() or "byte order mark" in message.lower():
            cause = "not UTF-8 text; save it as UTF-8, or set encoding, such as to cp1252 (Excel's) or utf-16"
        elif counts := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", message):
            cause = f"{counts[2]} cells, where other rows have {counts[1]}"
        elif "sniffing" in message:
            cause = "its rows have no common layout; check quotes and line ends, or set delimiter, quote or encoding"
        else:
            cause = message.splitlines()[0]
        raise DataError(f"{place}: {cause}") from None
