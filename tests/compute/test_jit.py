"""A process that compiles must give the same bits as one that loads what was compiled."""

import importlib
import pkgutil

from numba.extending import is_jitted

import kernsift

FITS = """
import hashlib
import numpy as np
import kernsift

random = np.random.default_rng(0)
X = random.normal(size=(3000, 3)).astype(np.float32)
radius = np.hypot(X[:, 0], X[:, 1]) + 0.2 * random.normal(size=len(X))
for model, rows, y in [
    (kernsift.MeanRuleSVC(n_estimators=2, sample_size=600), 3000, radius > 1),
    (kernsift.ExactSVC(10), 300, np.digitize(radius, [0.8, 1.4])),
    (kernsift.ExactSVC(1e4), 300, radius > 1),
    (kernsift.RelevanceClassifier(selectivity=0.01, function_selectivity=0.01), 150, radius > 1),
    (kernsift.RelevanceRegressor(), 60, radius),
    (kernsift.StreamingRelevanceClassifier(max_objects=20), 500, radius > 1),
]:
    model.fit(X[:rows], y[:rows])
    scores = getattr(model, "decision_function", model.predict)(X)
    print(model, hashlib.sha256(scores.tobytes()).hexdigest())
"""


def test_the_first_run_gives_the_bits_of_later_ones(python, tmp_path):
    first, second = (python(FITS, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert first.returncode == 0, first.stderr
    assert list(tmp_path.rglob("*.nbc"))
    assert first.stdout.splitlines() == second.stdout.splitlines()


def test_only_python_calls_a_loop_whose_sums_may_be_reordered():
    names = [found.name for found in pkgutil.walk_packages(kernsift.__path__, "kernsift.")]
    modules = [importlib.import_module(name) for name in names if not name.endswith("__main__")]
    loops = {loop for module in modules for loop in vars(module).values() if is_jitted(loop)}
    calls = [(loop, loop.py_func.__globals__.get(name)) for loop in loops for name in loop.py_func.__code__.co_names]
    called = {callee for _, callee in calls if is_jitted(callee)}
    assert len(called) > 10
    assert [loop.__name__ for loop in called if loop.targetoptions["fastmath"]] == []


def test_a_full_disk_only_loses_the_cache(python, tmp_path):
    (tmp_path / "loops.py").write_text(
        "from kernsift.compute.jit import compiled\n"
        "@compiled()\ndef inner(x): return x + 1\n"
        "@compiled()\ndef outer(x): return 2 * inner(x)\n"
    )
    code = (
        f"import resource, sys; sys.path.append({str(tmp_path)!r}); import loops\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)); print(loops.outer(1))"
    )
    finished = python(code, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
    assert finished.stdout == "4\n", finished.stderr
    assert not list(tmp_path.rglob("*.nbc"))
