"""Local models: their cells, their blend, and their worth beside the global model."""

import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge

from kernsift import LocalClassifier, LocalRegressor, StreamingRelevanceRegressor, load_model
from kernsift.compute.neighbours import two_nearest
from kernsift.fitting.cells import CellProblem, fit_cells
from kernsift.objectives.squares import Squares
from kernsift.parallel import cluster
from kernsift.selection.blend import blend


@pytest.fixture
def patches(random):
    """Classes that change every few dozen rows, in no pattern that a few objects could hold."""
    X = random.random((7000, 2))
    return X, random.integers(3, size=250)[cdist(X, random.random((250, 2))).argmin(axis=1)]


def test_the_two_nearest_points(random):
    queries, points = 1000 + random.normal(size=(200, 3)), 1000 + random.normal(size=(30, 3))
    squares = cdist(queries, points, "sqeuclidean")
    first, second, margins = two_nearest(queries, points)
    assert np.array_equal(np.column_stack([first, second]), squares.argsort(axis=1)[:, :2])
    np.testing.assert_allclose(margins, np.diff(np.sort(squares)[:, :2]).ravel(), atol=1e-8)


def test_a_cell_is_kernel_ridge_regression(random):
    X, queries = random.normal(size=(2, 80, 3)).astype(np.float32)
    targets, weights = random.normal(size=(80, 2)), random.uniform(0.5, 2, 80)
    (fit,) = fit_cells([CellProblem(X, weights, [0.1], [targets], queries)])
    peer = KernelRidge(alpha=0.1, kernel="precomputed").fit(np.exp(-fit.gamma * cdist(X, X)), targets, weights)
    np.testing.assert_allclose(fit.scores[0], peer.predict(np.exp(-fit.gamma * cdist(queries, X))), atol=2e-3)


def test_a_blend_finds_its_factors_and_keeps_them_from_going_negative(random):
    candidates = 100 * random.normal(size=(3, 900, 1))
    targets = 7 + np.tensordot([0.5, 2, -0.1], candidates, 1)[:, 0]
    found = blend(Squares(targets, np.ones(900)), np.array([7.0]), candidates, np.arange(900))
    np.testing.assert_allclose(found.factors, [0.5, 2, 0], atol=0.02)


def test_cells_resolve_detail_and_are_saved(patches, tmp_path):
    X, y = patches
    model = LocalClassifier().fit(X[:5000], y[:5000])
    assert model.n_cells_ > 5
    assert model.score(X[5000:], y[5000:]) > 0.87
    model.save(tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert np.array_equal(loaded.predict_proba(X[5000:]), model.predict_proba(X[5000:]))
    np.testing.assert_allclose(loaded.predict_proba(X[-1:]), model.predict_proba(X[5000:])[-1:], atol=1e-6)


def test_noise_does_not_make_it_worse_than_the_global_model(random):
    X = random.normal(size=(9000, 5))
    y = np.sin(X[:, 0]) + 2 * random.normal(size=9000)
    local, small = (kind().fit(X[:3000], y[:3000]) for kind in (LocalRegressor, StreamingRelevanceRegressor))
    assert local.score(X[3000:], y[3000:]) > small.score(X[3000:], y[3000:]) - 0.005


def test_dask_workers_give_the_same_model(patches):
    X, y = patches
    expected = LocalRegressor().fit(X[:2200], y[:2200])
    with cluster("local", 2):
        found = LocalRegressor().fit(X[:2200], y[:2200])
    assert found.n_cells_ > 1
    assert np.array_equal(found.predict(X[2200:]), expected.predict(X[2200:]))


def test_memory_follows_the_budget(random, monkeypatch):
    monkeypatch.setattr("kernsift.solvers.stochastic.stopping.STEPS", 40)
    X = random.random((300_000, 8))
    y = np.sin(40 * X[:, 0]) * np.sin(40 * X[:, 1])
    LocalRegressor().fit(X[:100], y[:100])  # imports and compiled code are no part of the budget
    tracemalloc.start()
    LocalRegressor(memory_mb=64).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 64 * 2**20 + 40 * len(y)
