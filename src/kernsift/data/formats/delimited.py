"""Text with a row on each line: CSV, TSV, R's write.table, and columns aligned by spaces.

Arrow reads a regular file, and fast. Whatever it refuses goes to Python's csv module, which is slower but takes more,
and knows the line of each row.
"""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from kernsift.compute.threads import thread_count
from kernsift.data.columns.cells import Cells
from kernsift.data.columns.column import CellError
from kernsift.data.columns.numbers import proven_decimal
from kernsift.data.columns.words import FEW_VALUES
from kernsift.data.files import DataError, text_lines, unpacked
from kernsift.data.formats.grid import TOP_ROWS, Dialect, Record, TextGrid
from kernsift.data.formats.header import find_header, usual_width

TOP_BYTES = 1 << 20  # beyond which fewer lines must do to show the layout
LEAST_BLOCK_BYTES, MOST_BLOCK_BYTES = 1 << 20, 8 << 20
BLOCK_ROWS = 2000  # at least, because each block costs a little for every column
NO_DELIMITER = "\x1f"  # a control character, which leaves each line as one cell
USUAL_GAPS = [space + word for word in ("", "NA", "N/A", "NaN", "nan", "null", "NULL", "?") for space in ("", " ")]


class Marks(NamedTuple):
    """How cells are set apart. The delimiter " " stands for any run of spaces and tabs."""

    delimiter: str
    quote: str = '"'
    escape: str = ""

    def split(self, lines: Iterable[str], skipped: int = 0, strict: bool = False) -> Iterator[Record]:
        """Yield the rows of the lines that follow the first `skipped`, with no blank lines."""
        line = ""

        def cleaned() -> Iterator[str]:
            nonlocal line
            for line in islice(lines, skipped, None):
                yield line.strip().replace("\t", " ") + "\n" if self.delimiter == " " else line

        quoting: Any = csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE
        marks: Any = {"delimiter": self.delimiter, "quotechar": self.quote or None, "escapechar": self.escape or None}
        reader = csv.reader(cleaned(), quoting=quoting, skipinitialspace=True, strict=strict, **marks)
        start = skipped + 1
        for cells in reader:
            if len(cells) > 1 or line.strip():
                yield start, cells
            start = skipped + reader.line_num + 1


class Delimited(TextGrid):
    """A table in a text file. Any lower-case name in `expected` marks a row as the header."""

    def __init__(self, path: Path, dialect: Dialect, expected: set[str]) -> None:
        super().__init__(path)
        csv.field_size_limit(2**31 - 1)
        self.file, self.dialect = unpacked(path), dialect
        self.size = self.file.stat().st_size
        skip, lines, length = dialect.skip or 0, [], 0
        for line in islice(self._lines(), skip, skip + TOP_ROWS):
            lines.append(line)
            length += len(line)
            if length > TOP_BYTES and len(lines) > TOP_ROWS / 4:
                break
        self.marks, self.sample = find_marks(lines, dialect, expected), "".join(lines)
        self.block_bytes = int(np.clip(BLOCK_ROWS * length // max(len(lines), 1), LEAST_BLOCK_BYTES, MOST_BLOCK_BYTES))
        top = list(islice(self.marks.split(self._lines(), skip), len(lines)))
        self.names, first = find_header(path, top, dialect, expected)
        if first == len(top):
            raise DataError(f"{path}: the table has no rows")
        self.skipped = top[first][0] - 1
        self.top = [cells for _, cells in top[first:] if len(cells) == len(self.names)]
        self.decimal = dialect.decimal or self._decimal()

    def records(self) -> Iterator[Record]:
        return self.marks.split(self._lines(), self.skipped)

    def load(self, as_text: Collection[int], scratch: Path | None) -> int:
        """Try the quickest reader that may suit the file first, and Python's last."""
        delimiter, quote, _ = self.marks
        aligned = delimiter == " " and re.search(r"(?m)^ | \r?$|  |\t", self.sample)
        if aligned and not (quote and quote in self.sample):
            with suppress(pa.ArrowInvalid):
                return self.collect(self._split_at_blanks(), scratch)
        elif not aligned and not (quote and f"{delimiter} {quote}" in self.sample) and len(self.names) > 1:
            plain = self._plain_columns() - set(as_text)
            with suppress(pa.ArrowInvalid):
                rows = self.collect(self._arrow(plain, scratch), scratch)
                # As numbers, a last row of NA, which gets a prediction, is no different from an empty one.
                ends = (self.fetch([position])[0][-1].as_py() for position in plain)
                if not rows or not plain or any(end is not None for end in ends):
                    return rows
            with suppress(pa.ArrowInvalid):
                return self.collect(self._arrow((), scratch), scratch)
        return super().load(as_text, scratch)

    def check(self, cells: Cells, position: int) -> None:
        long = pc.match_substring(cells.words, "\n").to_numpy(zero_copy_only=False)
        if self.dialect.quote is None and long.any():
            words = cells.words.filter(long).to_pylist()
            if all(self._holds_rows(word, position) for word in words):
                cause = "a quote seems to swallow the next rows; remove it, or set quote to '\"' if it is meant"
                raise CellError(int(cells.by_row(long, False).argmax()), cause)

    def _holds_rows(self, cell: str, position: int) -> bool:
        """Whether a cell of several lines is just what a stray quote would make of whole rows."""
        delimiter, full = self.marks.delimiter, len(self.names) - 1
        first, *inner, last = (line.count(delimiter) for line in cell.splitlines())
        too_few_to_tell = cell.count(delimiter) < (4 if delimiter in ", " else 1)  # prose has commas
        return not too_few_to_tell and {first + position, *inner} == {full} and last in (position, full)

    def _lines(self) -> Iterator[str]:
        return text_lines(self.path, self.dialect.encoding)

    def _decimal(self) -> str | None:
        if self.marks.delimiter == "," and not ('"' in self.sample and re.search(r',\d+"', self.sample)):
            return "."
        words = pa.array([cell.strip() for row in self.top for cell in row], pa.string())
        decimal = proven_decimal(words)
        if decimal is None and self.marks.delimiter == ";" and re.search(r"\d,\d", self.sample):
            return ","
        return decimal

    def _plain_columns(self) -> set[int]:
        """The columns whose first rows are numbers with no spelling to keep, unlike 007, or 1.1 beside 1.10."""
        mark = re.escape(self.decimal or ".")
        number = re.compile(rf" *[-+]?(?:0|[1-9]\d{{0,14}})?(?:{mark}\d*)?(?:[eE][-+]?\d+)? *")
        plain = set()
        for position, column in enumerate(zip(*self.top, strict=True)):
            words = set(column).difference(USUAL_GAPS)
            with suppress(ValueError):
                values = {float(word.replace(",", ".")) for word in words}
                if (len(values) == len(words) or len(words) > FEW_VALUES) and all(map(number.fullmatch, words)):
                    plain.add(position)
        return plain

    def _arrow(self, plain: Collection[int], scratch: Path | None, marks: Marks | None = None) -> Iterable[Any]:
        """Record batches, with the `plain` columns as numbers. Other `marks` make each line one cell."""
        names = [str(position) for position in range(1 if marks else len(self.names))]
        delimiter, quote, escape = marks or self.marks
        reading = pyarrow.csv.ReadOptions(
            column_names=names,
            skip_rows=self.skipped,
            encoding=self.dialect.encoding,
            block_size=self.block_bytes,
            use_threads=thread_count() > 1,
        )
        parsing = pyarrow.csv.ParseOptions(
            delimiter=delimiter, quote_char=quote or False, escape_char=escape or False, newlines_in_values=True
        )
        converting = pyarrow.csv.ConvertOptions(
            column_types={name: pa.float64() if k in plain else pa.string() for k, name in enumerate(names)},
            null_values=USUAL_GAPS,
            decimal_point=self.decimal or ".",
        )
        options = {"read_options": reading, "parse_options": parsing, "convert_options": converting}
        stream = pa.input_stream(self.file, compression=None)
        if scratch is None:
            return pyarrow.csv.read_csv(stream, **options).to_batches()
        return pyarrow.csv.open_csv(stream, **options)

    def _split_at_blanks(self) -> Iterator[Any]:
        width = len(self.names)
        for batch in self._arrow((), self.file, Marks(NO_DELIMITER, "")):
            lines = pc.ascii_trim_whitespace(batch.column(0))
            rows = pc.ascii_split_whitespace(lines.filter(pc.not_equal(lines, "")))
            cells = rows.flatten()
            if (rows.value_lengths().to_numpy() != width).any():
                raise pa.ArrowInvalid("the rows have unequal numbers of cells")
            yield pa.record_batch({str(k): cells.take(np.arange(k, len(cells), width)) for k in range(width)})


def find_marks(lines: list[str], dialect: Dialect, expected: set[str]) -> Marks:
    """Return the marks that split most of a file's first lines into equally many cells."""
    if dialect.delimiter is not None:
        if len(delimiter := dialect.delimiter.replace("\\t", "\t")) != 1:
            raise DataError(f"the delimiter must be one character, not {dialect.delimiter!r}")
        return _quoting(lines, delimiter, dialect.quote)
    if lines and lines[0].strip().strip('"').casefold() in expected:
        return _quoting(lines, NO_DELIMITER, dialect.quote)
    text = "".join(lines)
    # Of two that do equally well the first wins, since decimal commas come between semicolons and not the reverse.
    aligned = "," not in text and ";" not in text and re.search(r"\d  +[-\d]", text)
    delimiters = " \t|" if aligned else "\t;|, "

    def score(marks: Marks) -> int:
        rows = list(marks.split(lines))
        _, agreeing = usual_width(rows)
        return agreeing if marks.delimiter != " " or 2 * agreeing > len(rows) else -1

    blanks = text.replace("\t", " ") if "\t\t" in text else text  # tabs may be there only to align the columns
    common = [mark for mark in delimiters if 4 * (blanks if mark == " " else text).count(mark) >= len(lines)]
    candidates = [_quoting(lines, mark, dialect.quote) for mark in common]
    if len(candidates) == 1 and candidates[0].delimiter != " ":
        return candidates[0]
    return max([*candidates, Marks(NO_DELIMITER)], key=score)


def _quoting(lines: list[str], delimiter: str, quote: str | None) -> Marks:
    text, edge = "".join(lines), re.escape(delimiter)

    def is_used(mark: str) -> bool:
        return mark in text and bool(re.search(rf"(?m)(?:^|{edge}) *{mark}[^{mark}]*{mark}+ *(?:{edge}|\r?$)", text))

    def is_well_formed(marks: Marks) -> bool:
        try:
            list(marks.split(lines, strict=True))
        except csv.Error as error:
            return "unexpected end" in str(error)  # these are only the first lines
        return True

    if quote is None:
        quote = "'" if '"' not in text and is_used("'") and is_well_formed(Marks(delimiter, "'")) else '"'
        # Text between tabs often has stray quotes, which set nothing apart.
        if delimiter == "\t" and not (is_used(quote) and is_well_formed(Marks(delimiter, quote))):
            quote = ""
    escaped = quote and f"\\{quote}" in text and not is_well_formed(Marks(delimiter, quote))
    return Marks(delimiter, quote, "\\" if escaped else "")


open_grid = Delimited
