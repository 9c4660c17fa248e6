"""Writing files whole or not at all, and keeping what is made from them in the cache."""

import atexit
import bz2
import gzip
import hashlib
import lzma
import os
import secrets
import shutil
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from kernsift.compute.cache import cache_folder

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
ABANDONED_AFTER = 7 * 86400  # seconds, for scratch files in the cache


class DataError(ValueError):
    """A file cannot be used. The message is one line: the file, where in it, and why."""


@contextmanager
def atomic(path: str | os.PathLike[str], durable: bool = True) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block finishes; `durable` waits for the disk."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".partial-{secrets.token_hex(4)}-{target.name[-100:]}")
    try:
        yield scratch
        if durable:
            with open(scratch, "rb+") as written:
                os.fsync(written.fileno())
        os.replace(scratch, target)
    finally:
        scratch.unlink(missing_ok=True)


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def stamp(path: Path) -> tuple[int, ...]:
    """Changes whenever the file does, even if its modification time is put back."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def cached(folder: str, origin: Path, suffix: str) -> Path:
    """Where to keep something made from a file. What was made from its earlier contents is deleted."""
    owner = digest(str(origin.resolve()))
    current = f"{owner}-{digest(stamp(origin))}"
    for entry in cache_folder(folder).glob(f"{owner}-*"):
        if not entry.name.startswith(current):
            with suppress(OSError):
                entry.unlink()
    for entry in cache_folder(folder).glob(".partial-*"):  # left by a killed process
        with suppress(OSError):
            if time.time() - entry.stat().st_mtime > ABANDONED_AFTER:
                entry.unlink()
    return cache_folder(folder) / f"{current}{suffix}"


def unpacked(path: Path) -> Path:
    """The file itself, or for gz, bz2 and xz its contents, unpacked once into the cache."""
    if path.exists() and not path.is_file():
        raise DataError(f"{path}: not a regular file; rows are read by position, so a pipe or folder will not do")
    if path.suffix.lower() not in OPENERS:
        return path
    ending = Path(path.stem).suffix + ".unpacked"
    try:
        return _unpack(path, cached("unpacked", path, ending))
    except OSError:  # a cache that is full or cannot be written costs only time
        return _unpack(path, _own_temporary_folder() / f"{digest(str(path.resolve()), stamp(path))}{ending}")


def _unpack(path: Path, target: Path) -> Path:
    if not target.exists():
        with atomic(target) as scratch, OPENERS[path.suffix.lower()](path) as packed, open(scratch, "wb") as plain:
            try:
                shutil.copyfileobj(packed, plain, 1 << 20)
            except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
                if getattr(error, "errno", None):  # the disk's fault, not the archive's
                    raise
                raise DataError(f"{path}: the archive is truncated or damaged ({error})") from None
    return target


@cache
def _own_temporary_folder() -> Path:
    """A private folder that is deleted when this process ends."""
    folder = tempfile.mkdtemp(prefix="kernsift-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def text_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """Yield the lines of a text file or of its archive, each with its own line end and with no byte-order mark."""
    try:
        with open(unpacked(path), encoding="utf-8-sig" if encoding == "utf-8" else encoding, newline="") as file:
            yield from file
    except (UnicodeError, LookupError):
        advice = "save it as UTF-8, or for a table set encoding (--encoding), such as to cp1252 (Excel's) or utf-16"
        raise DataError(f"{path}: not {encoding} text; {advice}") from None
