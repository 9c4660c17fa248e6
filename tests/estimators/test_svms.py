import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import balanced_accuracy_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from kernsift import ExactSVC, MeanRuleSVC, open_libsvm
from kernsift.estimators import mean_rule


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
    with pytest.raises(MemoryError, match=r"memory_mb.*MeanRuleSVC"):
        ExactSVC(memory_mb=0.2).fit(random.normal(size=(6000, 4)), random.integers(2, size=6000))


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


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_the_mean_rule_is_the_mean_of_true_svms(rings, monkeypatch, kernel):
    from kernsift.solvers import mean_rule as solver

    X, y = rings(3000)
    X[:, 3] += 2 * y
    samples, draw = [], solver._smart_sample
    monkeypatch.setattr(solver, "_smart_sample", lambda *arguments: samples.append(draw(*arguments)) or samples[-1])
    model = MeanRuleSVC(2, kernel, 0.3, n_estimators=3, sample_size=400, subsample_size=100).fit(X, y)
    assert [len(set(rows)) for rows, _ in samples] == [400] * 3
    members = [SVC(C=2, kernel=kernel, gamma=0.3).fit(X[rows], y[rows]).decision_function(X) for rows, _ in samples]
    np.testing.assert_allclose(model.decision_function(X), np.mean(members, axis=0), atol=0.01)
    assert len(model.model_.expansion.relevant_objects) == (1 if kernel == "linear" else len(model.support_))
    if kernel == "linear":
        np.testing.assert_allclose(X @ model.coef_[0] + model.intercept_, model.decision_function(X), atol=1e-9)


def test_smart_samples_beat_plain_ones(random):
    X = random.random((60_000, 2))
    y = (np.floor(4 * X).sum(axis=1) % 2).astype(int)
    errors = [
        1
        - MeanRuleSVC(100, gamma=30, n_estimators=2, sample_size=1000, sampling=way)
        .fit(X[:50_000], y[:50_000])
        .score(X[50_000:], y[50_000:])
        for way in ("smart", "random")
    ]
    assert errors[0] < 0.8 * errors[1]


@pytest.mark.parametrize("positives", [200, 3])
def test_rare_positives_in_a_sorted_file(random, svm_file, on_disk, positives):
    y = np.arange(20_000) < positives
    X = random.normal(size=(20_000, 3)) + 4 * y[:, None]
    model = MeanRuleSVC(10, n_estimators=2, sample_size=500, subsample_size=100).fit(open_libsvm(svm_file(X, y)))
    assert balanced_accuracy_score(y, model.predict(X)) > 0.98


def test_data_smaller_than_a_sample_gets_the_exact_svm(rings):
    X, y = rings(200, 3)
    np.testing.assert_allclose(
        MeanRuleSVC().fit(X, y).decision_function(X), SVC().fit(X, y).decision_function(X), atol=5e-3
    )


@pytest.mark.parametrize("scheme", ["ovo", "ovr"])
def test_several_classes(rings, scheme):
    X, y = rings(4000, 3, width=2)
    assert (
        MeanRuleSVC(10, n_estimators=2, sample_size=600, multiclass=scheme)
        .fit(X[:3000], y[:3000])
        .score(X[3000:], y[3000:])
        > 0.88
    )


def test_class_weights_move_the_boundary(rings):
    X, y = rings(3000)
    shares = [
        MeanRuleSVC(n_estimators=2, sample_size=500, class_weight={1: w}).fit(X, y).predict(X).mean() for w in (0.1, 10)
    ]
    assert shares[0] < y.mean() - 0.03 < y.mean() + 0.03 < shares[1]


def test_the_time_budget_keeps_the_samples_begun_in_time(rings, monkeypatch):
    X, y = rings(2000)
    clock = iter(range(100))
    monkeypatch.setattr(mean_rule, "time", type("Clock", (), {"time": lambda: next(clock)}))
    timed = MeanRuleSVC(n_estimators=9, sample_size=300, max_seconds=2.5).fit(X, y)
    assert timed.n_estimators_ == 3
    assert np.array_equal(
        timed.decision_function(X), MeanRuleSVC(n_estimators=3, sample_size=300).fit(X, y).decision_function(X)
    )


def test_labels_that_are_numbers_as_objects(rings):
    X, y = rings(60)
    assert np.array_equal(ExactSVC().fit(X, y.astype(object)).predict(X), SVC().fit(X, y).predict(X))
