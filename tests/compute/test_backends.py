"""Both back ends against the formulas. OpenCL runs its real kernels, with a processor's and a GPU's tiling."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from kernsift.compute.backend import Term
from kernsift.compute.cpu import CPU
from kernsift.compute.devices import find_devices, open_opencl
from kernsift.compute.forms import Form, Kind
from kernsift.compute.points import Frame

FORMULAS = {
    Form(Kind.LINEAR): lambda p, d: p,
    Form(Kind.POLYNOMIAL, 0.3, 1.5, 3): lambda p, d: (0.3 * p + 1.5) ** 3,
    Form(Kind.SIGMOID, 0.2, -0.5): lambda p, d: np.tanh(0.2 * p - 0.5),
    Form(Kind.RBF, 0.4): lambda p, d: np.exp(-0.4 * d**2),
    Form(Kind.SQUARED_DISTANCE): lambda p, d: -(d**2),
    Form(Kind.DISTANCE): lambda p, d: -d,
    Form(Kind.EXPONENTIAL, 0.7): lambda p, d: np.exp(-0.7 * d),
    Form(Kind.INVERSE_POWER, 0.5, 0, 1.5): lambda p, d: (1 + 0.5 * d**2) ** -1.5,
}
RBF = Form(Kind.RBF, 0.4)


@pytest.fixture(params=["numpy", "opencl", "opencl with a GPU's tiles"])
def backend(request, monkeypatch):
    if request.param == "numpy":
        return CPU
    if not find_devices():
        pytest.skip("there is no OpenCL device")
    backend = open_opencl()
    if "GPU" in request.param:
        monkeypatch.setattr(backend.device, "gpu", True)
    return backend


def place(forms, rows, objects, single=False):
    frame = Frame.around(objects, forms, allowance=1e9 * single)
    return frame.place(rows), frame.place(objects)


def expected(forms, rows, objects):
    return np.array([FORMULAS[form](rows @ objects.T, cdist(rows, objects)) for form in forms])


def close(found, wanted, single):
    tolerance = 2e-5 if single else 1e-11
    np.testing.assert_allclose(found, wanted, rtol=0, atol=tolerance * max(1, np.abs(wanted).max(initial=0)))


@pytest.mark.parametrize("single", [False, True])
def test_every_form_from_one_product(backend, random, single):
    rows, objects = random.normal(size=(37, 5)) + 1, random.normal(size=(21, 5)) + 1
    forms = [RBF, Form(Kind.LINEAR)] if getattr(getattr(backend, "device", None), "gpu", False) else list(FORMULAS)
    found = backend.compare(forms, *place(forms, rows, objects, single))
    assert found.dtype == (np.float32 if single else np.float64)
    close(found, expected(forms, rows, objects), single)


@pytest.mark.parametrize(("rows", "objects", "width"), [(0, 3, 2), (3, 0, 2), (1, 1, 1), (129, 65, 9), (450, 901, 17)])
def test_sizes_off_the_tile(backend, random, rows, objects, width):
    X, Z, weights = (
        random.normal(size=(rows, width)),
        random.normal(size=(objects, width)),
        random.normal(size=(1, objects, 5)),
    )
    points, matrix = place([RBF], X, Z, single=True), expected([RBF], X, Z)
    close(backend.compare([RBF], *points), matrix, True)
    close(backend.apply(Term([RBF], *points, weights)), matrix[0] @ weights[0], True)
    close(backend.product(X, Z), X @ Z.T, False)
    factors = random.random(width)
    close(np.tril(backend.gram(X, factors)), np.tril(X * factors @ X.T), False)


def test_a_large_offset_costs_no_digits_in_single_precision(backend, random):
    X = random.normal(size=(50, 3))
    close(backend.compare([RBF], *place([RBF], X + 1e7, X + 1e7, single=True)), expected([RBF], X, X), True)


def test_round_trip_is_the_transposed_product(backend, random):
    X, Z, weights, y = (random.normal(size=shape) for shape in [(1000, 3), (40, 3), (1, 40, 1), (1000, 1)])
    term, matrix = Term([RBF], *place([RBF], X, Z), weights), expected([RBF], X, Z)[0]
    totals = backend.round_trip([term, term], lambda span, scores: y[span] - scores)
    close(totals[1][0], matrix.T @ (y - 2 * matrix @ weights[0]), False)


@pytest.mark.parametrize("width", [300, 5_000_000_000])
def test_sparse_rows_stay_sparse_at_any_width(backend, random, width):
    X = random.normal(size=(500, 300)) * (random.random((500, 300)) < 0.03)
    X[7] = 0
    narrow = sparse.csr_array(X)
    wide = sparse.csr_array(
        (narrow.data, narrow.indices.astype(np.int64) * (width // 300), narrow.indptr), (500, width)
    )
    points = place([RBF], wide, wide[:130])
    assert sparse.issparse(points[0].values)
    close(backend.compare([RBF], *points), expected([RBF], X, X[:130]), False)


def test_columns_that_training_never_had_count_towards_distance(random):
    X = random.normal(size=(9, 5))
    close(CPU.compare([RBF], *place([RBF], X, X[:, :3])), expected([RBF], X, X * [1, 1, 1, 0, 0]), False)


def test_threads_change_no_bit(random):
    points, results = place([RBF], *random.normal(size=(2, 2000, 80)), single=True), []
    for threads in (1, 2):
        with threadpool_limits(threads):
            results.append(CPU.apply(Term([RBF], *points, np.ones((1, 2000, 1)))))
    assert np.array_equal(*results)


@pytest.mark.parametrize("backend", ["opencl"], indirect=True)
class TestDevice:
    def test_work_larger_than_its_memory_is_tiled(self, backend, random, monkeypatch):
        monkeypatch.setattr(backend.device, "buffer_bytes", 40_000)
        X, weights = random.normal(size=(700, 6)), random.random((1, 700, 1))
        points, matrix = place([RBF], X, X), expected([RBF], X, X)
        close(backend.compare([RBF], *points), matrix, False)
        close(backend.apply(Term([RBF], *points, weights)), matrix[0] @ weights[0], False)
        close(np.tril(backend.gram(X, weights[0, :6, 0])), np.tril(X * weights[0, :6, 0] @ X.T), False)

    def test_without_float64_the_host_keeps_the_precision(self, backend, random, monkeypatch):
        monkeypatch.setattr(backend.device, "has_float64", False)
        monkeypatch.setattr(backend.device, "run", None)
        X = random.normal(size=(20, 6))
        close(np.tril(backend.gram(X, np.ones(6))), np.tril(X @ X.T), False)
        close(backend.compare([RBF], *place([RBF], X, X)), expected([RBF], X, X), False)

    def test_points_stay_on_it_but_are_pickled_without_it(self, backend, random):
        rows, objects = place([RBF], *random.normal(size=(2, 9, 2)))
        backend.compare([RBF], rows, objects)
        assert objects.resident and not pickle.loads(pickle.dumps(objects)).resident
        assert pickle.loads(pickle.dumps(backend)) is backend
