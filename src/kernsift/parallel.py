"""The one place that knows Dask.

Tasks go to the current `distributed.Client` if there is one, and otherwise to threads in this process.
Results come back in order and each task uses one thread, so the number of workers never changes an answer.
"""

import logging
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from kernsift.compute.progress import progress
from kernsift.compute.threads import as_task, in_task, map_threads

Result = TypeVar("Result")

LOOPBACK = "127.0.0.1"
BLAS_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
THREADS_ABOVE = 2e8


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


@contextmanager
def cluster(
    scheduler: str, workers: int, threads: int = 1, job_options: dict[str, Any] | None = None
) -> Iterator[None]:
    """Make tasks run on "threads", a "local" cluster, "slurm" jobs, or the scheduler at an address."""
    if scheduler == "threads":
        from threadpoolctl import threadpool_limits

        with threadpool_limits(workers * threads):
            yield
        return
    import dask
    from distributed import Client, LocalCluster

    # Dask's defaults serve dashboards on every interface.
    private = {"dashboard_address": f"{LOOPBACK}:0", "dashboard": False}
    with ExitStack() as stack:
        target: Any = scheduler
        if scheduler == "local":
            # Dask's usual MALLOC_TRIM_THRESHOLD_ makes every temporary array fault its pages in anew.
            stack.enter_context(
                dask.config.set({"distributed.nanny.pre-spawn-environ": dict.fromkeys(BLAS_THREADS, 1)})
            )
            target = stack.enter_context(
                LocalCluster(
                    n_workers=workers,
                    threads_per_worker=threads,
                    host=LOOPBACK,
                    protocol="tcp://",
                    dashboard_address=None,
                    scheduler_kwargs=private,
                    worker_dashboard_address=f"{LOOPBACK}:0",
                    memory_limit=0,
                    silence_logs=logging.ERROR,
                )
            )
        elif scheduler == "slurm":
            from dask_jobqueue import SLURMCluster

            options = {"cores": threads, "processes": 1, "memory": "4GB", "nanny": False, **(job_options or {})}
            listen = {} if "interface" in options else {"host": LOOPBACK}
            options["scheduler_options"] = private | listen | options.get("scheduler_options", {})
            options["worker_extra_args"] = [
                "--no-dashboard",
                "--dashboard-address",
                f"{LOOPBACK}:0",
                *options.get("worker_extra_args", []),
            ]
            target = stack.enter_context(SLURMCluster(n_workers=workers, **options))
        client = stack.enter_context(Client(target))
        client.wait_for_workers(workers if scheduler == "local" else 1)
        yield
