import os
import pickle

import pytest

from kernsift.compute import budget, threads

MB = 1 << 20


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A machine of 64 processors, whose control groups and environment a test sets."""

    def set_up(own_groups="", files=(), **environment):
        (tmp_path / "own").write_text(own_groups)
        for name, text in dict(files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        return budget.memory_limit_mb.__wrapped__(), budget.processor_limit.__wrapped__()

    monkeypatch.setattr(budget, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(budget, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.delattr(os, "sched_getaffinity", raising=False)
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)
    return set_up


def test_a_limit_on_a_parent_group_holds(machine):
    files = {"job/memory.max": 300 * MB, "job/step/memory.max": "max", "job/cpu.max": "250000 100000"}
    assert machine("0::/job/step\n", files | {"job/step/cpu.max": "max 100000"}) == (300, 3)


def test_a_container_with_the_first_version_of_control_groups(machine):
    files = {
        "memory/memory.limit_in_bytes": 200 * MB,
        "cpu,cpuacct/cpu.cfs_quota_us": 400000,
        "cpu,cpuacct/cpu.cfs_period_us": 100000,
    }
    assert machine("5:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n", files) == (200, 4)


def test_a_slurm_job_without_control_groups(machine):
    assert machine(SLURM_MEM_PER_CPU="50", SLURM_CPUS_ON_NODE="8", SLURM_CPUS_PER_TASK="4") == (400, 4)
    assert machine(SLURM_MEM_PER_NODE="100")[0] == 100


def test_a_default_budget_is_cut_to_the_limit_and_a_given_one_is_not(monkeypatch):
    monkeypatch.setattr(budget, "memory_limit_mb", lambda: 1000)
    assert [budget.memory_budget(None, 2048), budget.memory_budget(None, 512), budget.memory_budget(4096)] == [
        700,
        512,
        4096,
    ]


def test_threads_where_the_blas_cannot_be_seen(monkeypatch):
    monkeypatch.setattr(threads, "_current", list)
    monkeypatch.setattr(threads, "processor_limit", lambda: 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert threads.thread_count() == 8
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert threads.thread_count() == 3


def test_a_refusal_crosses_to_another_process_and_asks_for_enough():
    with pytest.raises(MemoryError) as caught:
        budget.require_memory("the {file}", 100.2, 64, "lower {max_objects}")
    error = pickle.loads(pickle.dumps(caught.value))
    assert str(error).endswith("raise memory_mb to 101, or lower max_objects")
    budget.require_memory("the file", 100.2, error.needed_mb)
