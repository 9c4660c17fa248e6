"""Running a method in a process of its own, so that its failure, time or memory cannot sink the others."""

import errno
import multiprocessing
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import psutil

from kernsift.compute.arrays import MEGABYTE

Row = dict[str, Any]
POLL_SECONDS = 0.05
MAX_STATUS_LENGTH = 300


class Outcome(NamedTuple):
    """What became of some work.

    Attributes
    ----------
    rows : list of dict
        The rows that it yielded before it ended.
    status : str
        "done", or why it is not.
    peak_mb : float
        The most anonymous memory that its processes held.
    """

    rows: list[Row]
    status: str
    peak_mb: float


def run_limited(
    work: Callable[..., Iterator[Row | None]],
    arguments: tuple[Any, ...],
    seconds: float,
    memory_mb: float | None = None,
) -> Outcome:
    """Run some work in a process of its own, and end it if it passes a limit.

    Parameters
    ----------
    work : generator function
        It yields None once it has warmed up, which starts the clock, and then rows.
    arguments : tuple
        What it is called with.
    seconds, memory_mb : float
        The limits of time, and of the anonymous memory of all its processes.

    Raises
    ------
    ValueError
        If it fails before the clock starts. That is the experiment's fault, and not the method's.
    OSError
        If the disk fills. As the method's status, that would outlast its cause.
    """
    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.Process(target=_serve, args=(work, arguments, sender))
    process.start()
    sender.close()
    child = psutil.Process(process.pid)
    rows: list[Row] = []
    status = None
    peak = 0.0
    deadline = None
    try:
        while status is None:
            peak = max(peak, anonymous_mb(child))
            if memory_mb is not None and peak > memory_mb:
                status = f"over the limit of {memory_mb:g} MB"
            elif receiver.poll(POLL_SECONDS):
                match receiver.recv():
                    case None:
                        deadline = time.monotonic() + seconds
                    case str() as message:
                        status = message
                    case OSError() as full_disk:
                        raise full_disk
                    case row:
                        rows.append(row)
            elif deadline is not None and time.monotonic() > deadline:
                status = f"over the limit of {seconds:g} s"
    except EOFError:
        status = "failed: the process died, perhaps for lack of memory"
    finally:
        _kill_with_descendants(child)
        process.join()
    if deadline is None and status.startswith("failed"):
        raise ValueError(status.removeprefix("failed: "))
    return Outcome(rows, status, peak)


def _kill_with_descendants(process: psutil.Process) -> None:
    with suppress(psutil.Error):
        for member in [*process.children(recursive=True), process]:
            with suppress(psutil.Error):
                member.kill()


def anonymous_mb(process: psutil.Process) -> float:
    """Return the memory of a process and its descendants that is not a cached file."""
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
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            sender.send(error)
            return
        lines = [line.strip() for line in str(error).strip().splitlines()] or [type(error).__name__]
        cause = lines[-1] if "fits failed" in lines[0] else lines[0]  # scikit-learn's search ends with the first cause
        sender.send(f"failed: {cause}"[:MAX_STATUS_LENGTH])
