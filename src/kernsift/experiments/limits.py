"""Running a method in a process of its own, so that its failure, time or memory cannot sink the others."""

import multiprocessing
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import psutil

from kernsift.compute.arrays import MEGABYTE

Row = dict[str, Any]


class Outcome(NamedTuple):
    rows: list[Row]
    status: str
    peak_mb: float


def run_limited(
    work: Callable[..., Iterator[Row | None]],
    arguments: tuple[Any, ...],
    seconds: float,
    memory_mb: float | None = None,
) -> Outcome:
    """Collect the rows that `work` yields. It yields None once it has warmed up, which starts the clock.

    An error before that is the experiment's and not the method's, so it is raised.
    """
    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.Process(target=_serve, args=(work, arguments, sender))
    process.start()
    sender.close()
    child = psutil.Process(process.pid)
    rows, status, peak, deadline = [], None, 0.0, float("inf")
    try:
        while status is None:
            peak = max(peak, anonymous_mb(child))
            if receiver.poll(0.05):
                match receiver.recv():
                    case None:
                        deadline = time.monotonic() + seconds
                    case str() as message:
                        status = message
                    case row:
                        rows.append(row)
            elif time.monotonic() > deadline:
                status = f"over the limit of {seconds:g} s"
            elif memory_mb is not None and peak > memory_mb:
                status = f"over the limit of {memory_mb:g} MB"
    except EOFError:
        status = "failed: the process died, perhaps for lack of memory"
    finally:
        with suppress(psutil.Error):
            for member in [*child.children(recursive=True), child]:
                with suppress(psutil.Error):
                    member.kill()
        process.join()
    if deadline == float("inf") and status.startswith("failed"):
        raise ValueError(status.removeprefix("failed: "))
    return Outcome(rows, status, peak)


def anonymous_mb(process: psutil.Process) -> float:
    """Of a process and its descendants: the memory that is not a cached file."""
    total = 0
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            memory = member.memory_info()
            total += memory.rss - getattr(memory, "shared", 0)
    return total / MEGABYTE


def _serve(work: Callable[..., Iterator[Row | None]], arguments: tuple[Any, ...], sender: Any) -> None:
    try:
        for row in work(*arguments):
            sender.send(row)
        sender.send("done")
    except ModuleNotFoundError as error:
        sender.send(f"not installed: {error.name}")
    except Exception as error:
        traceback.print_exc()
        lines = [line.strip() for line in str(error).strip().splitlines()] or [type(error).__name__]
        sender.send(f"failed: {lines[-1] if 'fits failed' in lines[0] else lines[0]}"[:300])
