"""The one place that knows Dask.

Tasks go to the current `distributed.Client` if there is one, and otherwise to threads in this process.
Results come back in order and each task uses one thread, so the number of workers never changes an answer.
"""

import logging
import math
import subprocess
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from kernsift.compute.progress import progress
from kernsift.compute.threads import as_task, in_task, map_threads

Result = TypeVar("Result")

LOOPBACK = "127.0.0.1"
BLAS_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
THREADS_ABOVE = 2e8
PRIVATE_DASHBOARD = {"dashboard_address": f"{LOOPBACK}:0", "dashboard": False}  # Dask's serves on every interface
WAIT_SECONDS = 600  # for the workers to arrive, unless the caller says otherwise
POLL_SECONDS = 5  # between questions to Slurm, whose controller serves a whole site


class _Sealed:
    """Keeps Dask from searching a value for tasks, or hashing it."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _keep(sealed: _Sealed) -> _Sealed:
    return sealed


def _run(function: Callable[..., Result], *arguments: Any) -> Result:
    return as_task(function, *(a.value if isinstance(a, _Sealed) else a for a in arguments))


def _current_client() -> Any:
    if "distributed" not in sys.modules or in_task():  # Dask takes 0.4 s to import
        return None
    from distributed import default_client, get_worker

    try:
        get_worker()  # a worker that waited for tasks of its own could wait for ever
        return None
    except ValueError:
        pass
    try:
        return default_client()
    except ValueError:
        return None


class Tasks:
    def __init__(self, work: float = float("inf")) -> None:
        """`work` is a rough count of multiplications. Little of it is mostly Python, which threads slow."""
        self.client = _current_client()
        self.most = None if work > THREADS_ABOVE else 1

    def share(self, value: Any) -> Any:
        """A handle that sends `value` once to each worker. The scheduler keeps a copy, so any worker may die."""
        if self.client is None:
            return value
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(_keep, _Sealed(value), pure=False)

    def map(
        self, function: Callable[..., Result], items: Sequence[Any], *shared: Any, label: str = ""
    ) -> Iterator[Result]:
        """Yield `function(*shared, item)` for each item. With a label, long work shows its progress."""
        if self.client is None:
            results = map_threads(lambda item: function(*shared, item), items, self.most)
        else:
            results = self._on_cluster(function, items, shared)
        return progress(results, len(items), label) if label else results

    def _on_cluster(
        self, function: Callable[..., Result], items: Sequence[Any], shared: Sequence[Any]
    ) -> Iterator[Result]:
        window = max(64, 4 * sum(self.client.nthreads().values()))
        pending: deque[Any] = deque()
        try:
            for item in items:
                pending.append(self.client.submit(_run, function, *shared, _Sealed(item), pure=False))
                if len(pending) > window:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            if pending:
                self.client.cancel(list(pending))


def current_workers() -> set[str]:
    """Return the addresses of the workers that would take tasks now. On threads there are none."""
    client = _current_client()
    return set() if client is None else set(client.nthreads())


@contextmanager
def cluster(
    scheduler: str,
    workers: int,
    threads: int = 1,
    job_options: dict[str, Any] | None = None,
    wait_seconds: float = WAIT_SECONDS,
    work_seconds: float | None = None,
) -> Iterator[None]:
    """Make tasks run on a cluster. The block starts once all the workers that were asked for have arrived.

    Parameters
    ----------
    scheduler : str
        "threads", "local" for processes, "slurm" for workers that are Slurm jobs, or a scheduler's address.
    workers, threads : int
        The number of workers, and of threads in each. A scheduler at an address needs only one worker of its own.
    job_options : dict, optional
        Arguments of dask-jobqueue's ``SLURMCluster``.
    wait_seconds : float, default=600
        How long to wait for the workers.
    work_seconds : float, optional
        The longest that the block may take, from which Slurm jobs get their wall time.

    Raises
    ------
    TimeoutError
        If the workers do not all arrive in time.
    ConnectionError
        If a Slurm job ends before its worker has reached the scheduler.

    Examples
    --------
    >>> with cluster("threads", 2):
    ...     list(Tasks().map(abs, [-1, 2]))
    [1, 2]
    """
    if scheduler == "threads":
        from threadpoolctl import threadpool_limits

        with threadpool_limits(workers * threads):
            yield
        return
    from distributed import Client

    if scheduler == "local":
        with _local_cluster(workers, threads) as processes, Client(processes) as client:
            _wait_for_workers(client, workers, wait_seconds)
            yield
    elif scheduler == "slurm":
        options = dict(job_options or {})
        if work_seconds is not None:
            options.setdefault("walltime", str(math.ceil((wait_seconds + work_seconds) / 60)))  # in minutes
        with _slurm_cluster(workers, threads, options) as jobs, Client(jobs) as client:
            _wait_for_workers(client, workers, wait_seconds, lambda: _check_slurm_jobs(jobs))
            with _replacing_workers(jobs, workers):
                yield
    else:
        with Client(scheduler) as client:
            _wait_for_workers(client, 1, wait_seconds)
            yield


@contextmanager
def _local_cluster(workers: int, threads: int) -> Iterator[Any]:
    import dask
    from distributed import LocalCluster

    # This replaces Dask's usual MALLOC_TRIM_THRESHOLD_, which makes every temporary array fault its pages in anew.
    environment = {"distributed.nanny.pre-spawn-environ": dict.fromkeys(BLAS_THREADS, 1)}
    with (
        dask.config.set(environment),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=threads,
            host=LOOPBACK,
            protocol="tcp://",
            dashboard_address=None,
            scheduler_kwargs=dict(PRIVATE_DASHBOARD),
            worker_dashboard_address=f"{LOOPBACK}:0",
            memory_limit=0,
            silence_logs=logging.ERROR,
        ) as processes,
    ):
        yield processes


def _slurm_cluster(workers: int, threads: int, job_options: dict[str, Any]) -> Any:
    from dask_jobqueue import SLURMCluster

    options = {"cores": threads, "processes": 1, "memory": "4GB", "nanny": False, **job_options}
    listen = {} if "interface" in options else {"host": LOOPBACK}
    options["scheduler_options"] = PRIVATE_DASHBOARD | listen | options.get("scheduler_options", {})
    no_dashboard = ["--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"]
    options["worker_extra_args"] = [*no_dashboard, *options.get("worker_extra_args", [])]
    return SLURMCluster(n_workers=workers, **options)


def _wait_for_workers(client: Any, count: int, seconds: float, check: Callable[[], None] | None = None) -> None:
    """Wait for `count` workers, calling `check` now and then so that it can raise if they will never come."""
    from distributed.exceptions import WorkerStartTimeoutError

    deadline = time.monotonic() + seconds
    while True:
        try:
            client.wait_for_workers(count, timeout=min(seconds, POLL_SECONDS))
            return
        except WorkerStartTimeoutError:
            if check is not None:
                check()
        if time.monotonic() >= deadline:
            raise TimeoutError(
                f"only {len(client.nthreads())} of {count} Dask workers arrived in {seconds:g} s; "
                "if their jobs are still queued, ask for fewer workers or raise wait_seconds"
            )


def _check_slurm_jobs(jobs: Any) -> None:
    """Raise if a job has left the queue. A worker that cannot reach the scheduler gives up after a minute."""
    listing = subprocess.run(["squeue", "--me", "--noheader", "--format=%A"], capture_output=True, text=True)
    if listing.returncode != 0:  # a busy controller; the next call may get an answer
        return
    ended = {job.job_id for job in jobs.workers.values()} - set(listing.stdout.split())
    if ended:
        raise ConnectionError(
            f"Slurm job {min(ended)} ended before all the Dask workers had reached {jobs.scheduler_address}; "
            "workers on other nodes need jobqueue: {interface: NAME}, and the job's log may give another cause"
        )


@contextmanager
def _replacing_workers(jobs: Any, workers: int) -> Iterator[None]:
    """Submit a new job for each worker that ends, as one does at its wall time."""
    finished = threading.Event()

    def replace() -> None:
        while not finished.wait(POLL_SECONDS):
            jobs.scale(workers)

    thread = threading.Thread(target=replace, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
