import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.svm import SVC

from kernsift import MeanRuleSVC, open_libsvm
from kernsift.estimators import mean_rule as estimator_module
from kernsift.fitting.svm import mean_rule


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_the_mean_rule_is_the_mean_of_true_svms(rings, monkeypatch, kernel):
    X, y = rings(3000)
    X[:, 3] += 2 * y
    samples, draw = [], mean_rule._smart_sample
    monkeypatch.setattr(mean_rule, "_smart_sample", lambda *arguments: samples.append(draw(*arguments)) or samples[-1])
    model = MeanRuleSVC(2, kernel, 0.3, n_estimators=3, sample_size=400, subsample_size=100).fit(X, y)
    assert [len(set(rows)) for rows, _ in samples] == [400] * 3
    members = [SVC(C=2, kernel=kernel, gamma=0.3).fit(X[rows], y[rows]).decision_function(X) for rows, _ in samples]
    np.testing.assert_allclose(model.decision_function(X), np.mean(members, axis=0), atol=0.01)
    assert len(model.model_.expansion.parts[0].stored) == (1 if kernel == "linear" else len(model.support_))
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
    clock = iter(range(1000))
    fake = type("Clock", (), {"time": lambda: next(clock), "perf_counter": lambda: 0.0})
    monkeypatch.setattr(mean_rule, "time", fake)
    monkeypatch.setattr(estimator_module, "time", fake)
    timed = MeanRuleSVC(n_estimators=9, sample_size=300, max_seconds=2.5).fit(X, y)
    assert timed.n_estimators_ == 3
    assert np.array_equal(
        timed.decision_function(X), MeanRuleSVC(n_estimators=3, sample_size=300).fit(X, y).decision_function(X)
    )


def test_the_budget_does_not_limit_the_size_of_the_average(random):
    X, y = random.normal(size=(3000, 100)), random.integers(2, size=3000)
    model = MeanRuleSVC(n_estimators=6, sample_size=300, sampling="random", memory_mb=0.3).fit(X, y)
    assert 4 * X[model.support_].size > 0.3 * 2**20
