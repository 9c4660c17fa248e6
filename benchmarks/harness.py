"""What every benchmark shares: the command line, the thread limit, timing and printing."""

import argparse
import os
import platform
import subprocess
import sys
import time

import scipy.linalg  # noqa: F401  (its BLAS must be loaded for the limit to reach it)
from threadpoolctl import threadpool_limits

from kernsift.compute.threads import thread_count
from kernsift.experiments.limits import run_limited


def main(*cases):
    named = {case.__name__: case for case in cases}
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(named)} (default: all)")
    parser.add_argument("--threads", type=int, default=1, help="for kernsift and every peer (default: 1)")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(named):
        parser.error(f"no case named {min(unknown)}")
    with threadpool_limits(arguments.threads):
        print(f"# {platform.platform()}, {thread_count()} thread(s)", file=sys.stderr)
        for name in arguments.cases or named:
            named[name]()


def timed(function, repeats=1):
    """(the best time in seconds, the last result)"""
    best = float("inf")
    for _ in range(repeats):
        began = time.perf_counter()
        result = function()
        best = min(best, time.perf_counter() - began)
    return best, result


def limited(function, seconds):
    """As `timed`, in a process of its own. In place of a result there may be the reason that there is none."""

    def work():
        yield None
        yield dict(zip(("seconds", "result"), timed(function), strict=True))

    outcome = run_limited(work, (), seconds)
    return tuple(outcome.rows[0].values()) if outcome.rows else (seconds, outcome.status)


def row(label, **figures):
    cells = (
        f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}" for name, value in figures.items()
    )
    print(f"{label:<44}", *cells, sep="  ", flush=True)


def command(*words, folder=None, **environment):
    """The seconds that a command takes."""
    environment = {"OMP_NUM_THREADS": str(thread_count()), "PYTHONDONTWRITEBYTECODE": "", **environment}
    line = [sys.executable, *map(str, words)]
    return timed(
        lambda: subprocess.run(line, cwd=folder, env=os.environ | environment, capture_output=True, check=True)
    )[0]
