"""Threads in one process.

The thread count is the BLAS's, so `OMP_NUM_THREADS` and `threadpoolctl` govern everything. Work is cut
into pieces that do not depend on that count, and each piece runs on one BLAS thread, so neither do results.
"""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy  # noqa: F401  (loads the BLAS that is inspected below)
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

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
    # From 3.8, threadpoolctl ignores every thread but the first that set a limit. Here any may be first or last.
    getattr(library, "_real_set_num_threads", library.set_num_threads)(count)


def in_task() -> bool:
    return getattr(_local, "in_task", False)


def thread_count() -> int:
    """How many threads the caller may use: one inside a task."""
    if in_task():
        return 1
    with _lock:
        # Other packages may bring a BLAS that was built for one thread.
        return max((count for _, count in (_saved if _holders else _current())), default=1)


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
    count = min(thread_count(), len(pieces), most or len(pieces)) if len(pieces) > 1 else 1
    with one_blas_thread():
        if count == 1:
            yield from map(function, pieces)
            return
        pending: deque[Future[Result]] = deque()
        pool = ThreadPoolExecutor(count)
        try:
            for piece in pieces:
                pending.append(pool.submit(as_task, function, piece))
                if len(pending) > 4 * count:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
