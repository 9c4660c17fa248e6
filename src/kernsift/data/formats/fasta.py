"""The records of a FASTA file. Both protein chains and whole sequences come in them."""

import re
from pathlib import Path
from typing import NamedTuple

from kernsift.data.files import DataError, text_lines


class Entry(NamedTuple):
    """A record: the first word of its header, the line of that header, and the lines below it in upper case."""

    path: Path
    name: str
    line: int
    lines: list[str]

    @property
    def filled(self) -> list[str]:
        """The lines that are not blank, without their spaces."""
        return [letters for line in self.lines if (letters := "".join(line.split()))]

    def error(self, cause: str) -> DataError:
        """Return an error that names the file and this record's line."""
        return DataError(f"{self.path}, line {self.line}: {cause}")

    def residues(self, lines: list[str], also: str = "") -> str:
        """Join some of its lines into a checked sequence, which may hold the characters of `also`."""
        residues = "".join(lines).removesuffix("*")
        if found := re.search(f"[^A-Z{also}]", residues):
            raise self.error(f"{found[0]!r} in {self.name!r} is not a residue")
        if not residues:
            raise self.error(f"{self.name!r} has no residues")
        return residues


def numbered_lines(path: Path) -> list[tuple[int, str]]:
    """Return the lines that are not comments, with their numbers."""
    lines = enumerate(text_lines(path), 1)
    return [(number, line.rstrip("\r\n")) for number, line in lines if not line.lstrip().startswith((";", "#"))]


def read_entries(path: Path) -> dict[str, Entry]:
    """Return the records of a file by name. A file with no header has none."""
    lines = numbered_lines(path)
    entries: dict[str, Entry] = {}
    if not any(line.lstrip().startswith(">") for _, line in lines):
        return entries
    entry = None
    for number, line in lines:
        if line.lstrip().startswith(">"):
            name = (line.lstrip()[1:].split() or [f"chain{len(entries) + 1}"])[0]
            if name in entries:
                raise DataError(f"{path}, line {number}: a second record is named {name!r}")
            entry = entries[name] = Entry(path, name, number, [])
        elif entry is not None:
            entry.lines.append(line.upper())
        elif line.strip():
            raise DataError(f"{path}, line {number}: text before the first '>' header")
    return entries
