from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from kernsift.compute.threads import as_task, map_threads, thread_count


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
