import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from kernsift.compute.threads import as_task, map_threads, raise_if_cancelled, thread_count


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["prefix"] == "libscipy_openblas"}


@pytest.mark.skipif(not blas_threads(), reason="NumPy does not use its wheel's OpenBLAS")
def test_a_task_on_any_thread_holds_the_blas_at_one_and_gives_it_back():
    with threadpool_limits(2), ThreadPoolExecutor(1) as pool:
        assert pool.submit(as_task, blas_threads).result() == {1}
        assert blas_threads() == {2}


def test_results_keep_their_order_and_tasks_start_no_threads():
    with threadpool_limits(2):
        assert list(map_threads(lambda k: (k, thread_count()), range(30))) == [(k, 1) for k in range(30)]


def test_a_failure_ends_the_tasks_that_are_running(monkeypatch):
    monkeypatch.setattr("kernsift.compute.threads.thread_count", lambda: 2)
    started, ended = Event(), []

    def task(number):
        if number == 0:
            started.wait(30)
            raise KeyboardInterrupt
        started.set()
        for _ in range(3000):
            raise_if_cancelled()
            time.sleep(0.01)
        ended.append(number)

    with pytest.raises(KeyboardInterrupt):
        list(map_threads(task, range(2)))
    assert not ended
    raise_if_cancelled()
