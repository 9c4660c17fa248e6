"""Threads in one process.

The thread count is the BLAS's, so `OMP_NUM_THREADS` and `threadpoolctl` govern everything, within the processors that
the container or Slurm job has. Work is cut into pieces that do not depend on that count, and each piece runs on one
BLAS thread, so neither do results.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy  # noqa: F401  (loads the BLAS that is inspected below)
from threadpoolctl import ThreadpoolController

from kernsift.compute.budget import processor_limit

Item = TypeVar("Item")
Result = TypeVar("Result")

QUEUED_PER_THREAD = 4  # pieces; enough to keep threads busy, and few enough to bound the memory of their results

_lock = threading.Lock()
_local = threading.local()
_holders = 0
_saved: list[tuple[Any, int]] = []


@cache
def _libraries(with_scipy: bool) -> list[Any]:
    """The loaded BLAS libraries. SciPy brings its own, so the list is made again once it is imported."""
    return ThreadpoolController().select(user_api="blas").lib_controllers


def _current() -> list[tuple[Any, int]]:
    return [(library, library.num_threads) for library in _libraries("scipy.linalg" in sys.modules)]


def _set(library: Any, count: int) -> None:
    if not hasattr(library, "clear_controlling_thread"):
        library.set_num_threads(count)
        return
    # From version 3.8, threadpoolctl obeys only the first thread that set a limit, until that claim is cleared. Here
    # any thread may be the first or the last, and afterwards the user's own thread must be obeyed again.
    library.clear_controlling_thread(force=True)
    library.set_num_threads(count)
    library.clear_controlling_thread()


def in_task() -> bool:
    """Return whether the caller is one of many tasks that share the processors."""
    return getattr(_local, "in_task", False)


def raise_if_cancelled() -> None:
    """End a long task whose `map_threads` has been interrupted or has failed. Anywhere else, do nothing."""
    cancelled = getattr(_local, "cancelled", None)
    if cancelled is not None and cancelled.is_set():
        raise CancelledError


def thread_count() -> int:
    """How many threads the caller may use: one inside a task."""
    if in_task():
        return 1
    with _lock:
        counts = [count for _, count in (_saved if _holders else _current())]
    if not counts:  # threadpoolctl cannot see Accelerate, the BLAS of macOS
        asked = os.environ.get("OMP_NUM_THREADS", "")
        counts = [max(int(asked), 1) if asked.isdecimal() else processor_limit()]
    # The largest count is the user's wish, since other packages may bring a BLAS that was built for one thread.
    return min(max(counts), processor_limit())


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold the BLAS at one thread. The setting is global, so the last holder to leave restores it."""
    global _holders, _saved
    with _lock:
        if not _holders:
            _saved = _current()
            for library, _ in _saved:
                _set(library, 1)
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                for library, count in _saved:
                    _set(library, count)


def as_task(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call `function` as one of many tasks that share the cores: it starts no threads of its own."""
    before = in_task()
    _local.in_task = True
    try:
        with one_blas_thread():
            return function(*arguments)
    finally:
        _local.in_task = before


def map_threads(function: Callable[[Item], Result], items: Iterable[Item], most: int | None = None) -> Iterator[Result]:
    """Yield results in order, from at most `most` threads, with only a few pieces in flight."""
    pieces = list(items)
    count = 1
    if len(pieces) > 1:
        count = min(thread_count(), len(pieces), most or len(pieces))
    with one_blas_thread():
        if count == 1:
            yield from map(function, pieces)
            return
        pending: deque[Future[Result]] = deque()
        cancelled = threading.Event()
        pool = ThreadPoolExecutor(count, initializer=setattr, initargs=(_local, "cancelled", cancelled))
        try:
            for piece in pieces:
                pending.append(pool.submit(as_task, function, piece))
                if len(pending) > QUEUED_PER_THREAD * count:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)
