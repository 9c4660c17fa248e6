"""Progress of long work, with an estimate of the time left, on standard error.

Work that ends within a few seconds shows nothing, nor does a task among many. ``TQDM_DISABLE=1`` silences the rest.
"""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TypeVar

from kernsift.compute.threads import in_task

Item = TypeVar("Item")

QUIET_SECONDS = 3.0
BAR_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {remaining} left"


@contextmanager
def meter(label: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share of the work that is done, from 0 to 1."""
    began = time.monotonic()
    silent = in_task()
    bar = None

    with ExitStack() as stack:

        def report(done: float) -> None:
            nonlocal bar
            if bar is not None:
                bar.update(min(done, 1.0) - bar.n)
            elif not silent and done < 1 and time.monotonic() - began > QUIET_SECONDS:
                from tqdm import tqdm

                interval = 0.5 if sys.stderr.isatty() else 10.0  # a log file needs few lines
                options = {"leave": False, "mininterval": interval, "miniters": 0, "delay": interval / 10}
                bar = stack.enter_context(tqdm(desc=label, total=1, initial=done, bar_format=BAR_FORMAT, **options))

        yield report


def progress(items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
    """Yield the items, of which there are `total`, and show how many are done."""
    with meter(label) as report:
        for done, item in enumerate(items, 1):
            yield item
            report(done / total)
