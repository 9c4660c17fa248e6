"""The five SVMs, against LIBSVM as scikit-learn calls it."""

import sys
import tracemalloc

import numpy as np
import pytest
import sklearn.svm
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import kernsift.svm
from kernsift import ExactSVC, load_model, open_libsvm
from kernsift.solvers import ConvergenceWarning


def outputs(model, X):
    return model.decision_function(X) if hasattr(model, "decision_function") else model.predict(X)


def assert_optimal(model, X, y, gamma, tol=2e-3):
    """The optimality conditions of a two-class RBF SVM, in float64."""
    coef = np.zeros(len(y))
    coef[model.support_] = np.abs(model.dual_coef_[0])
    scores = [rbf_kernel(part, X[model.support_], gamma) @ model.dual_coef_[0] for part in np.array_split(X, 20)]
    margins = (2 * y - 1) * (np.concatenate(scores) + model.intercept_)
    assert margins[coef < model.C].min() > 1 - tol and margins[coef > 0].max() < 1 + tol
    assert coef.max() <= model.C and abs(model.dual_coef_.sum()) < 1e-6


def expected_failures(estimator):
    """scikit-learn expects the same of its own classes."""
    failures = {f"check_sample_weight_equivalence_on_{kind}_data": "gamma sees repeats" for kind in ("dense", "sparse")}
    if isinstance(estimator, kernsift.svm.NuSVC):
        failures["check_class_weight_classifiers"] = "class weights have no effect"
    return failures


@pytest.mark.filterwarnings("ignore:class_weight has no effect")
@parametrize_with_checks(
    [kernsift.svm.NuSVC(), kernsift.svm.SVR(), kernsift.svm.NuSVR(), kernsift.svm.OneClassSVM()],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("rows", [200, 2600])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("NuSVC", {"nu": 0.4}),
        ("SVR", {"C": 3, "epsilon": 0.2}),
        ("NuSVR", {"C": 3, "nu": 0.3}),
        ("OneClassSVM", {"nu": 0.2, "gamma": 1.0}),
    ],
)
def test_the_other_problems_have_libsvms_solution(rings, random, name, settings, rows):
    X, y = rings(rows, 3)
    if name.endswith("SVR"):
        y = np.sin(X[:, 0]) + X[:, 1] + 0.3 * random.normal(size=rows)
    weights = random.uniform(0.5, 2, rows)
    ours, theirs = (getattr(m, name)(tol=1e-6, **settings).fit(X, y, weights) for m in (kernsift.svm, sklearn.svm))
    np.testing.assert_allclose(outputs(ours, X + 0.1), outputs(theirs, X + 0.1), atol=1e-3)
    assert len(np.setxor1d(ours.support_, theirs.support_)) <= rows // 500
    assert ours.dual_coef_.shape[0] == theirs.dual_coef_.shape[0]
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-3)


@pytest.mark.parametrize(("name", "rows"), [("SVC", 150), ("SVC", 2500), ("SVR", 900)])
def test_given_and_callable_kernels(rings, tmp_path, name, rows):
    X, y = rings(rows, 3)
    new = X[:50] + 0.1
    wanted = outputs(getattr(sklearn.svm, name)(kernel=laplacian_kernel, tol=1e-6).fit(X, y), new)
    kind = getattr(kernsift.svm, name)
    given = kind(kernel="precomputed", tol=1e-6).fit(laplacian_kernel(X), y)
    np.testing.assert_allclose(outputs(given, laplacian_kernel(new, X)), wanted, atol=1e-4)
    kind(kernel=laplacian_kernel, tol=1e-6, memory_mb=8).fit(X, y).save(tmp_path / "model")
    np.testing.assert_allclose(outputs(load_model(tmp_path / "model", [laplacian_kernel]), new), wanted, atol=1e-4)


def test_the_sigmoid_kernel(rings):
    X, y = rings(300)
    X[:, 3] += y
    ours, theirs = (kind(kernel="sigmoid", gamma=0.02, coef0=-0.5, tol=1e-6).fit(X, y) for kind in (ExactSVC, SVC))
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)


def test_cross_validation_slices_a_precomputed_kernel(rings):
    X, y = rings(150)
    scores = [cross_val_score(kind(kernel="precomputed"), rbf_kernel(X), y) for kind in (ExactSVC, SVC)]
    np.testing.assert_allclose(*scores)


def test_a_local_kernel_at_a_high_cost_is_solved_exactly(random):
    """Far clusters let sums leave values out, and float32 steps need their float64 correction."""
    cluster = random.integers(12, size=9000)
    X = np.column_stack([random.random((9000, 5)), 2 * np.eye(12)[cluster]])
    y = (np.sin(5 * X[:, 0] + cluster) + random.normal(size=9000) > 0).astype(int)
    assert_optimal(ExactSVC(30, gamma=10).fit(X, y), X, y, 10)


def test_a_linear_kernel_on_unscaled_features_closes_its_duality_gap():
    X, y = load_breast_cancer(return_X_y=True)
    model = ExactSVC(1000, "linear").fit(X, y)
    half_norm = model.coef_[0] @ model.coef_[0] / 2
    primal = half_norm + 1000 * np.maximum(0, 1 - (2 * y - 1) * model.decision_function(X)).sum()
    assert primal == pytest.approx(np.abs(model.dual_coef_).sum() - half_norm, rel=1e-3)


def test_a_polynomial_whose_values_reach_1e70_converges():
    X, y = load_breast_cancer(return_X_y=True)
    margins = (2 * y - 1) * ExactSVC(kernel="poly", degree=10, gamma=1).fit(X, y).decision_function(X)
    assert margins.min() == pytest.approx(1, abs=0.01)


def test_many_classes_keep_libsvms_layout(random, tmp_path):
    y = np.arange(1800) % 120
    X = 3 * random.normal(size=(120, 5))[y] + random.normal(size=(1800, 5))
    ours, theirs = (kind(tol=1e-6, decision_function_shape="ovo").fit(X, y) for kind in (ExactSVC, SVC))
    np.testing.assert_allclose(ours.decision_function(X[:30]), theirs.decision_function(X[:30]), atol=1e-4)
    ours.save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 1.2 * theirs.dual_coef_.nbytes


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGINT to send")
@pytest.mark.parametrize("classes", [2, 6])
def test_ctrl_c_stops_a_long_fit(python, classes):
    """Each fit would take minutes, and with six classes it runs on two threads."""
    code = f"""
import os, signal, threading
import numpy as np
from kernsift.svm import SVC
from kernsift.solvers.smo import decomposition
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits an ignored SIGINT

smo, calls = decomposition.smo, []

def interrupted_smo(*arguments):
    calls.append(1)
    if len(calls) == 5:
        os.kill(os.getpid(), signal.SIGINT)
    return smo(*arguments)

decomposition.smo = interrupted_smo
rng = np.random.default_rng(0)
try:
    SVC(C=1e6, tol=1e-9).fit(rng.normal(size=(12_000, 4)), rng.integers({classes}, size=12_000))
except KeyboardInterrupt:
    print(len(calls), threading.active_count())
"""
    calls, threads = map(int, python(code, OMP_NUM_THREADS="2").stdout.split())
    assert calls < 12 and threads <= 2  # the main one, and perhaps the progress bar's


def test_a_step_limit_warns(rings):
    with pytest.warns(ConvergenceWarning, match="max_iter=3"):
        model = ExactSVC(max_iter=3).fit(*rings(100, 3))
    assert model.n_iter_.tolist() == [3, 3, 3] and model.fit_status_ == 1


@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_are_as_good_as_scikit_learns_calibration(rings, classes):
    X, y = rings(1600, classes)
    ours = ExactSVC(probability=True).fit(X[:600], y[:600])
    theirs = CalibratedClassifierCV(SVC(), ensemble=False).fit(X[:600], y[:600])
    assert log_loss(y[600:], ours.predict_proba(X[600:])) < 1.05 * log_loss(y[600:], theirs.predict_proba(X[600:]))
    assert np.array_equal(ours.predict(X), ExactSVC().fit(X[:600], y[:600]).predict(X))
    assert not hasattr(ExactSVC(), "predict_proba")


@pytest.mark.parametrize(("rows", "classes"), [(300, 2), (300, 4), (3200, 3)])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"kernel": "poly", "degree": 2, "coef0": 1, "gamma": "auto"},
        {"kernel": "linear", "decision_function_shape": "ovo"},
    ],
)
def test_everything_means_what_it_does_in_scikit_learn(rings, random, rows, classes, settings):
    X, y = rings(rows, classes)
    X[:, 3] += 2 * y
    y, weights = np.array(list("dcba"))[y], random.uniform(0.5, 2, rows)
    ours, theirs = (
        kind(C=2, tol=1e-6, class_weight={"d": 3}, **settings).fit(X, y, weights) for kind in (ExactSVC, SVC)
    )
    assert np.array_equal(ours.support_, theirs.support_) and np.array_equal(ours.n_support_, theirs.n_support_)
    assert np.array_equal(ours.support_vectors_, theirs.support_vectors_)
    np.testing.assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=2e-2)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-3)
    np.testing.assert_allclose(ours.decision_function(X + 0.1), theirs.decision_function(X + 0.1), atol=1e-3)
    assert np.array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_a_sorted_file_that_exceeds_the_memory_budget(rings, svm_file, on_disk, kernel):
    X, y = rings(12_000, width=2)
    order = np.argsort(y)
    settings = {"C": 3, "kernel": kernel, "degree": 2}
    ours = ExactSVC(**settings, memory_mb=1.5).fit(open_libsvm(svm_file(X[order], y[order])))
    np.testing.assert_allclose(
        ours.decision_function(X[:500]), SVC(**settings).fit(X, y).decision_function(X[:500]), atol=0.01, rtol=0.01
    )


def test_no_row_violates_the_margin_and_memory_is_bounded(rings):
    X, y = rings(30_000, width=3)
    tracemalloc.start()
    model, peak = ExactSVC(10, gamma=1, memory_mb=16).fit(X, y), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    margins = (2 * y - 1) * (rbf_kernel(X, model.support_vectors_, 1) @ model.dual_coef_[0] + model.intercept_)
    assert np.delete(margins, model.support_).min() > 1 - 2e-3 and margins[model.support_].max() < 1 + 2e-3
    assert peak < 16 << 20


def test_too_many_support_vectors_are_refused_with_advice(random):
    X, y = random.normal(size=(1500, 200)), random.integers(2, size=1500)
    with pytest.raises(MemoryError, match=r"memory_mb.*mean rule") as refusal:
        ExactSVC(memory_mb=0.5).fit(X, y)
    ExactSVC(memory_mb=refusal.value.needed_mb).fit(X, y)


def test_zero_weights_sparse_rows_offsets_and_duplicates(rings):
    X, y = rings(400)
    X, y = np.vstack([X, X[:50]]), np.append(y, 1 - y[:50])
    weights = 1.0 * (np.arange(450) % 4 > 0)
    wanted = SVC(gamma=0.5).fit(X[weights > 0], y[weights > 0]).decision_function(X)
    for rows in (X + 1e8, sparse.csr_array(np.pad(X, ((0, 0), (0, 60))))):
        model = ExactSVC(gamma=0.5).fit(rows, y, weights)
        np.testing.assert_allclose(model.decision_function(rows), wanted, atol=5e-3)
        assert weights[model.support_].all()


def test_an_overflowing_kernel_is_an_error(rings):
    X, y = rings(50)
    with pytest.raises(ValueError, match="overflows"):
        ExactSVC(kernel="poly", degree=200, gamma=1e3).fit(X, y)


def test_labels_that_are_numbers_as_objects(rings):
    X, y = rings(60)
    assert np.array_equal(ExactSVC().fit(X, y.astype(object)).predict(X), SVC().fit(X, y).predict(X))
