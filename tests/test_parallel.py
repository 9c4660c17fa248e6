"""Dask, with every process on loopback."""

import json
import subprocess
import sys
import threading
import time

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster
from threadpoolctl import threadpool_limits

from kernsift import ExactSVC, MeanRuleSVC, StreamingRelevanceClassifier, open_libsvm
from kernsift.compare import RBF
from kernsift.compute.devices import find_devices
from kernsift.parallel import PRIVATE_DASHBOARD, cluster


@pytest.fixture
def source(rings, svm_file):
    return open_libsvm(svm_file(*rings(64_000, width=2)))


def scores(source, device="cpu"):
    models = (MeanRuleSVC(n_estimators=3, sample_size=600), ExactSVC(10), StreamingRelevanceClassifier([RBF()], 12))
    return [
        model.set_params(device=device).fit(source).decision_function(np.eye(2))
        for model in models[:: 1 if device == "cpu" else 2]
    ]


def test_the_workers_change_no_bit_and_listen_only_on_loopback(source, monkeypatch):
    monkeypatch.setattr("kernsift.fitting.svm.kernels.CLUSTER_ABOVE", 0)  # so that even small scans are tasks
    wanted = scores(source)
    with threadpool_limits(2):
        assert np.array_equal(scores(source), wanted)
    with cluster("local", 2):
        assert np.array_equal(scores(source), wanted)
        assert sum(Client.current().run(lambda dask_worker: dask_worker.state.executed_count).values()) > 20
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        assert {c.laddr.ip for process in family for c in process.net_connections() if c.status == "LISTEN"} == {
            "127.0.0.1"
        }
        if find_devices():
            np.testing.assert_allclose(scores(source, "opencl"), wanted[::2], atol=0.05)


def test_a_killed_worker_costs_only_its_task(source, tmp_path):
    def start(*words):
        command = [
            sys.executable,
            "-m",
            "dask",
            *words,
            "--host",
            "127.0.0.1",
            "--scheduler-file",
            tmp_path / "at.json",
        ]
        return subprocess.Popen(
            [*command, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"], stderr=subprocess.DEVNULL
        )

    model = MeanRuleSVC(n_estimators=40, sample_size=2000)
    wanted = model.fit(source).decision_function(np.eye(2))
    processes = [
        start("scheduler", "--port", "0"),
        *(start("worker", "--no-nanny", "--nthreads", "1") for _ in range(2)),
    ]
    try:
        with Client(scheduler_file=str(tmp_path / "at.json"), set_as_default=False) as watcher:
            watcher.wait_for_workers(2, timeout=90)

            def kill_one_at_work():
                for _ in range(6000):
                    if min(map(len, watcher.processing().values())) > 1:
                        return processes[1].kill()
                    time.sleep(0.01)

            (killer := threading.Thread(target=kill_one_at_work)).start()
            with cluster(json.loads((tmp_path / "at.json").read_text())["address"], 2):
                found = model.fit(source).decision_function(np.eye(2))
            killer.join()
        assert processes[1].wait(5) == -9
        assert np.array_equal(found, wanted)
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_scheduler_without_workers_does_not_hang():
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": dict(PRIVATE_DASHBOARD)}
    with (
        LocalCluster(n_workers=0, protocol="tcp://", **options) as empty,
        pytest.raises(TimeoutError, match="only 0 of 1 Dask workers arrived"),
        cluster(empty.scheduler_address, 1, wait_seconds=0.2),
    ):
        pass
