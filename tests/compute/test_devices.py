import numpy as np
import pytest

import kernsift
from kernsift.compare import RBF
from kernsift.compute import devices
from kernsift.compute.cpu import CPU


@pytest.fixture
def opencl():
    if not devices.find_devices():
        pytest.skip("there is no OpenCL device")


@pytest.mark.parametrize(
    ("name", "settings", "rows"),
    [
        ("ExactSVC", {"tol": 1e-4}, 6000),
        ("MeanRuleSVC", {"sample_size": 600, "n_estimators": 2, "sampling": "random", "tol": 1e-4}, 2000),
        ("RelevanceClassifier", {"functions": [RBF()], "selectivity": 0.01, "tol": 1e-9}, 200),
        ("RelevanceRegressor", {"functions": [RBF()], "selectivity": 0.01, "tol": 1e-9}, 200),
        ("StreamingRelevanceClassifier", {"functions": [RBF()], "max_objects": 16, "tol": 1e-8}, 70_000),
        ("StreamingRelevanceRegressor", {"functions": [RBF()], "max_objects": 16, "tol": 1e-8}, 70_000),
    ],
)
def test_every_learner_agrees_with_numpy(opencl, rings, name, settings, rows):
    X, y = rings(rows)
    models = [getattr(kernsift, name)(**settings, device=device).fit(X, y) for device in ("cpu", "opencl")]
    scores = [getattr(model, "decision_function", model.predict)(X[:500]) for model in models]
    np.testing.assert_allclose(*scores, atol=2e-3)
    assert [model.model_.about["device"][:3] for model in models] == ["cpu", "ope"]


def test_auto_costs_no_import_on_small_work(python):
    code = (
        "import sys; from kernsift.compute.devices import *; "
        "print(choose_backend('auto', 1e9).name, 'pyopencl' in sys.modules)"
    )
    assert python(code).stdout.split() == ["cpu", "False"]


def test_auto_takes_only_a_working_gpu_that_has_the_precision(monkeypatch):
    gpu = devices.Found(0, 1, "card", True, False, 8000, "")
    monkeypatch.setattr(devices, "_may_have_gpu", lambda: True)
    monkeypatch.setattr(devices, "open_opencl", lambda: "device")
    for found, exact, wanted in [
        (gpu, False, "device"),
        (gpu, True, CPU),
        (gpu._replace(gpu=False), False, CPU),
        (gpu._replace(problem="x"), False, CPU),
    ]:
        monkeypatch.setattr(devices, "find_devices", lambda found=found: [found])
        assert devices.choose_backend("auto", 1e15, exact) == wanted


def test_a_driver_that_aborts_gives_advice_and_not_a_crash(opencl, python, tmp_path):
    if any(device.gpu for device in devices.find_devices()):
        pytest.skip("only PoCL needs a linker")
    code = "from kernsift.compute.devices import *; choose_backend('opencl', 0)"
    result = python(code, PATH=str(tmp_path), POCL_CACHE_DIR=str(tmp_path), XDG_CACHE_HOME=str(tmp_path))
    assert result.returncode == 1
    assert "needs a working OpenCL device" in result.stderr


def test_use_after_a_fork_is_refused_rather_than_hanging(opencl, monkeypatch):
    devices.open_opencl()
    monkeypatch.setitem(devices._opened, "process", -1)
    with pytest.raises(RuntimeError, match="forked"):
        devices.open_opencl()


def test_the_listing(opencl, command):
    assert "float64), works" in command("devices")[1]


def test_a_wrong_name():
    with pytest.raises(ValueError, match="device must be one of"):
        devices.choose_backend("cuda", 0)
