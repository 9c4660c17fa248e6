"""Progress of long work, with an estimate of the time left, on standard error."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

QUIET_SECONDS = 3.0


def progress(items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
    """Work that ends within a few seconds shows nothing. `TQDM_DISABLE=1` silences the rest."""
    began, iterator = time.monotonic(), iter(items)
    for done, item in enumerate(iterator, 1):
        yield item
        if time.monotonic() - began > QUIET_SECONDS and done < total:
            from tqdm import tqdm

            interval = 0.5 if sys.stderr.isatty() else 10.0  # a log file needs few lines
            bar = tqdm(iterator, label, total, leave=False, mininterval=interval, initial=done, delay=interval / 10)
            yield from bar
