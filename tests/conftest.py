import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from kernsift.cli import main


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["KERNSIFT_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["TQDM_DISABLE"] = "1"
    import scipy.linalg  # noqa: F401

    with threadpool_limits(1):  # the tests already run on every core
        yield


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def real_data():
    if not os.environ.get("KERNSIFT_DATA"):
        pytest.skip("KERNSIFT_DATA is not set, so the public data files are not at hand")
    return Path(os.environ["KERNSIFT_DATA"])


@pytest.fixture
def rings(random):
    """(X, y) with a curved boundary and a little noise."""

    def make(rows, classes=2, width=4):
        X = random.normal(size=(rows, width))
        radius = np.hypot(X[:, 0], X[:, 1]) + 0.1 * random.normal(size=rows)
        return X, np.digitize(radius, np.sqrt(-2 * np.log(1 - np.arange(1, classes) / classes)))

    return make


@pytest.fixture
def svm_file(tmp_path):
    from sklearn.datasets import dump_svmlight_file

    def write(X, y, name="data.svm", zero_based=False):
        dump_svmlight_file(X, y, str(tmp_path / name), zero_based=zero_based)
        return tmp_path / name

    return write


@pytest.fixture
def on_disk(monkeypatch):
    """Treat even small files as too large to hold."""
    monkeypatch.setattr("kernsift.data.formats.libsvm.HOLD_BELOW", 0)
    monkeypatch.setattr("kernsift.data.tables.HOLD_BELOW", 0)


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run the command line in a scratch folder. Returns (the error line or None, standard output, standard error)."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        capsys.readouterr()
        try:
            main(list(map(str, words)))
        except SystemExit as stop:
            return stop.code, *capsys.readouterr()
        return None, *capsys.readouterr()

    return run


@pytest.fixture
def python():
    def run(code, **environment):
        return subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | environment, timeout=200
        )

    return run
