"""The registry of file formats. A new format is one module of this package and one entry in `FORMATS`.

A format of the kind "table" has ``open_grid(path, dialect, expected)``, which returns a `grid.Grid` of cells; all that
follows is shared. Any other has ``open_source(paths, options, like)``, which returns a row source. A module is
imported only when a file needs it.
"""

import re
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from kernsift.data.files import OPENERS, DataError, unpacked

HEAD_BYTES = 1 << 16
# Pieces of the signatures. Their repeats never give characters back (*+), so no file makes a match slow.
PREAMBLE = rb"^(?:\xef\xbb\xbf)?(?:[ \t]*+(?:[#;%][^\r\n]*+)?[\r\n])*+[ \t]*+"  # a byte-order mark, and comments
LIBSVM_LABEL = rb"(?:[-+.\d]++[ \t]*+[\r\n]\s*+)*+(?:[-+]?[\d.,]++(?:[eE][-+]?\d++)?[ \t]++)?(?:qid:\d++[ \t]++)?"
FAULTY_LIBSVM = rb"[-+]?[\w.]++[ \t]++\d++:\S++[ \t]++\d++:"  # so that its reader names the fault
LIBSVM = LIBSVM_LABEL + rb"\d++:[ \t]*+[-+.\w?]++[ \t]*+(?:\d++:|[#\r\n]|$)|" + FAULTY_LIBSVM
WORKBOOK = rb"(?s:PK\x03\x04.{26}(?:xl/|_rels/|docProps/|\[Content_Types|mimetype))|\xd0\xcf\x11\xe0"
FASTA = rb">[^\r\n]*+\s*+[^,\r\n]*+(?:[\r\n]|$)"
SEPARATED_LINES = rb"(?:[^\r\n:,;\t\0]*+[,;\t][^\r\n\0]*+[\r\n]++){2}"  # too weak a sign to decide a format
RESIDUES_AND_STATES = rb"(?i:(?:[a-z]{1,19}+\s++\S{1,19}+\s++)*+[a-z]{20,}+\*?\s++[hgiebtsclp.~_-]{20,}+(?:\s|$))"


@dataclass(frozen=True)
class Format:
    """One way to store rows.

    Attributes
    ----------
    module : str
        The module of this package that reads it.
    kind : str
        What its rows are. The option `format` takes this name.
    endings : tuple of str
        The file endings that stand for it.
    signature : bytes or None
        A regular expression that matches the start of such a file, below any comments, and of no other format.
    """

    module: str
    kind: str
    endings: tuple[str, ...] = ()
    signature: bytes | None = None

    def load(self) -> Any:
        """Import the format's module."""
        return import_module(f"{__name__}.{self.module}")


# The first format of a kind reads those of its files that show no sign of another.
FORMATS = (
    Format("delimited", "table", (".csv", ".tsv", ".tab")),
    Format("parquet", "table", (".parquet", ".pq"), rb"PAR1\x15"),
    Format("workbook", "table", (".xlsx", ".xlsm", ".xls", ".ods"), WORKBOOK),
    Format("arff", "table", (".arff",), rb"(?i:@relation)\s"),
    Format("libsvm", "libsvm", (".svm", ".libsvm", ".svmlight"), LIBSVM),
    Format("chains", "chains", (".fasta", ".fa", ".faa", ".fna", ".fas", ".pro"), FASTA + b"|" + RESIDUES_AND_STATES),
    Format("sequences", "sequences"),
    Format("matrices", "matrices", (".npy", ".npz"), rb"\x93NUMPY|(?s:PK\x03\x04.{26}[^\0]{1,255}\.npy)"),
    Format("libsvm_kernel", "matrices", (), LIBSVM_LABEL + rb"0:"),
)
UNREADABLE = {
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ": "an archive; give it its .gz, .bz2 or .xz ending",
    rb"PK\x03\x04": "a zip archive; unpack it",
    rb'(?:\{\s*"|\[\s*[\[{])': "JSON; save the table as CSV or Parquet",
    rb"<(?:[!?]|html|table)": "a web page or XML; save the table as CSV or Parquet",
    rb"\x89HDF|MATLAB|SQLite format|ARROW1|\x80[\x02-\x05]": "another program's own file; save it as CSV or Parquet",
    rb"@\S[^\r\n]*\s+[ACGTN]+\s+\+": "FASTQ; convert it to FASTA",
}


def find_format(path: Path, kind: str | None = None) -> Format:
    """Return the format of a file.

    Parameters
    ----------
    path : Path
        The file.
    kind : str, default=None
        What its rows must be. With None the ending decides, or the content if no format has that ending.

    Raises
    ------
    DataError
        If the ending and the content disagree about the kind, or the file is of a type that cannot be read.
    """
    ending = (path.with_suffix("") if path.suffix.lower() in OPENERS else path).suffix.lower()
    by_ending = [each for each in FORMATS if ending in each.endings]
    head = _head(path)
    by_content = _by_content(head)
    for signature, what in UNREADABLE.items():
        if not by_content and re.match(signature, head):
            raise DataError(f"{path}: this looks like {what}")
    if kind is None and by_ending and by_content and by_ending[0].kind not in [each.kind for each in by_content]:
        raise DataError(f"{path}: its ending means {by_ending[0].kind}{suggestion(path, by_ending[0].kind)}")
    kind = kind or [*by_ending, *by_content, FORMATS[0]][0].kind
    for each in (*by_content, *by_ending, *FORMATS):
        if each.kind == kind:
            return each
    raise DataError(f"{path}: there is no format {kind!r}")


def likely_kind(path: Path) -> str | None:
    """Return the kind that a file's content shows, if it shows one."""
    head = _head(path)
    if by_content := _by_content(head):
        return by_content[0].kind
    return "table" if re.match(SEPARATED_LINES, head) else None


def suggestion(path: Path, kind: str) -> str:
    """Return the end of a message that names the file's likely kind, or nothing if that may be `kind`."""
    likely = likely_kind(path)
    return "" if likely in (None, kind) else f"; the file looks like the format {likely} (--format {likely})"


def _by_content(head: bytes) -> list[Format]:
    return [each for each in FORMATS if each.signature and re.match(each.signature, head)]


def _head(path: Path) -> bytes:
    """The start of a file, below any comments."""
    with open(unpacked(path), "rb") as file:
        return re.sub(PREAMBLE, b"", file.read(HEAD_BYTES), count=1)
