"""Pieces of a libsvm file as arrays, and its faults as messages."""

import re
import threading
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.data.files import DataError
from kernsift.data.formats.libsvm_parser import NEWLINE, PADDING, Fault, gather, parse

LINE_END = re.compile(rb"[\r\n]")
LONGEST_LINE = 1 << 24  # bytes, or a million features. Training on such a line takes half a gigabyte
KEEP_ROOM_BELOW = 1 << 22  # bytes of text; the outputs for a longer one are not kept for the next
_local = threading.local()


class Parsed(NamedTuple):
    """The last four are views that this thread's next parse overwrites."""

    offsets: Array
    labels: Array
    groups: Array
    starts: Array
    indices: Array
    values: Array


class TextFile(NamedTuple):
    """A libsvm file that is not compressed."""

    path: Path
    name: str  # as the user gave it; `path` may be an unpacked copy

    def lines_from(self, span: slice) -> Parsed:
        """The lines that start within a span of bytes."""
        with open(self.path, "rb") as file:
            start = file.seek(max(span.start - 1, 0))
            text = bytearray(span.stop - start)
            del text[file.readinto(text) :]
            first = 0
            if span.start:
                found = LINE_END.search(text)
                first = found.end() if found else len(text)
            while first < len(text) and text[-1] not in b"\r\n" and (more := file.read(1 << 16)):
                text += more[: found.end()] if (found := LINE_END.search(more)) else more
                if len(text) - (span.stop - start) > LONGEST_LINE:
                    raise self.error(span.stop, f"the line is longer than {LONGEST_LINE >> 20} MB")
        text += b"\n" * PADDING
        return self._parse(np.frombuffer(text, np.uint8)[first:], start + first)

    def ranges(self, starts: Array, stops: Array) -> Parsed:
        """Whole lines by byte range. Neighbouring ranges are read together."""
        breaks = starts[1:] != stops[:-1]
        if len(starts):
            starts, stops = starts[np.append(True, breaks)], stops[np.append(breaks, True)]
        text = np.empty((stops - starts).sum() + len(starts) + PADDING, np.uint8)
        text[-PADDING:] = NEWLINE
        with open(self.path, "rb", buffering=0) as file:
            if not gather(file.fileno(), starts, stops, text):
                raise DataError(f"{self.name}: the file could not be read to its end")
        return self._parse(text, 0)

    def _parse(self, text: Array, origin: int) -> Parsed:
        offsets, labels, groups, starts, indices, values = _room(len(text))
        rows, fault, where, index = parse(text, offsets, labels, groups, starts, indices, values)
        if fault:
            raise self.error(origin + where, _describe(Fault(fault), text[where : where + 60].tobytes(), index))
        pairs = starts[rows]
        return Parsed(
            offsets[:rows] + origin,
            labels[:rows].copy(),
            groups[:rows],
            starts[: rows + 1],
            indices[:pairs],
            values[:pairs],
        )

    def error(self, offset: int, cause: str) -> DataError:
        """Return an error that names the line on which a byte lies."""
        line = 1
        with open(self.path, "rb") as file:
            while offset > 0 and (chunk := file.read(min(offset, 1 << 24))):
                offset -= len(chunk)
                line += chunk.count(b"\n") + chunk.count(b"\r") - chunk.count(b"\r\n")
                if offset > 0 and chunk.endswith(b"\r") and file.peek(1).startswith(b"\n"):
                    line -= 1  # the two halves of one line end
        return DataError(f"{self.name}, line {line}: {cause}")


def _room(length: int) -> Parsed:
    """Outputs for any text of this length: the shortest row is two bytes, and the shortest pair four.

    Each thread reuses its own, since fresh pages cost a third as much as the parsing.
    """
    room = getattr(_local, "room", None)
    if room is None or 4 * len(room.values) < length:
        ample = length + length // 4  # so that a slightly longer text fits too
        rows, pairs = ample // 2 + 2, ample // 4 + 1
        room = Parsed(
            offsets=np.empty(rows, np.int64),
            labels=np.empty(rows),
            groups=np.empty(rows, np.int64),
            starts=np.empty(rows, np.int64),
            indices=np.empty(pairs, np.int64),
            values=np.empty(pairs),
        )
        _local.room = room if length < KEEP_ROOM_BELOW else None
    return room


def _describe(fault: Fault, text: bytes, index: int) -> str:
    token = repr(re.split(rb"[ \t\r\n]", text)[0][:40].decode(errors="replace"))
    if fault == Fault.REPEAT:
        return f"index {index} appears twice"
    if b"\0" in text:
        return "the file is binary or UTF-16; save it as UTF-8 text, or give an archive its .gz, .bz2 or .xz ending"
    if fault == Fault.LABEL:
        several = " (several labels on a row, decimal commas and CSV are not libsvm format)" if "," in token else ""
        return f"the label {token} is not a finite number{several}"
    if fault == Fault.VALUE:
        return f"the value in {token} is not a finite number" + (" (use a decimal point)" if "," in token else "")
    return f"{token} is not an index:value pair"
