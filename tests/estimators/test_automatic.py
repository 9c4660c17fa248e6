"""The automatic learners on the kinds of table that ruin a distance on standardised columns."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_digits, make_moons
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

from kernsift import AutoClassifier, AutoRegressor, RelevanceClassifier, load_model, open_libsvm, open_table
from kernsift.compare import Robust


@pytest.mark.parametrize("learner", [AutoClassifier(max_objects=20), RelevanceClassifier()], ids=["auto", "relevance"])
def test_one_glitch_does_no_harm(learner):
    X, y = make_moons(800, noise=0.15, random_state=1)
    clean = learner.fit(X[:300], y[:300]).score(X[300:], y[300:])
    X[7, 1] = -5e6
    assert learner.fit(X[:300], y[:300]).score(X[300:], y[300:]) > max(clean - 0.015, 0.96)


def test_heavy_tails_and_telling_gaps(random):
    logs = random.normal(size=(1500, 3))
    is_gap = random.random(1500) < 0.3
    y = 2 * logs[:, 0] + 3 * is_gap + 0.3 * random.normal(size=1500)
    X = pd.DataFrame(np.exp(2.5 * logs)).assign(gappy=np.where(is_gap, np.nan, random.normal(size=1500)))
    assert AutoRegressor().fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.96


def test_two_useful_columns_among_sixty(random):
    X = random.normal(size=(3500, 60))
    y = X[:, 5] ** 2 + X[:, 40] ** 2 > 1.4
    assert AutoClassifier(max_objects=30).fit(X[:2100], y[:2100]).score(X[2100:], y[2100:]) > 0.95


def test_each_value_of_a_code_can_have_its_own_effect(random):
    codes, effects = random.integers(200, size=6000), random.normal(size=200)
    X = np.column_stack([codes, random.normal(size=6000)])
    y = effects[codes] + X[:, 1] + 0.2 * random.normal(size=6000)
    assert AutoRegressor(max_objects=20).fit(X[:5000], y[:5000]).score(X[5000:], y[5000:]) > 0.95


def test_text_works_beside_numbers(random):
    words = np.array([f"word{number}" for number in range(300)])
    is_urgent, size = random.random(2600) < 0.5, random.normal(size=2600)
    notes = [" ".join([*random.choice(words, 6), "urgent" if flag else "calm"]) for flag in is_urgent]
    X, y = pd.DataFrame({"note": notes, "size": size}), size + 2 * is_urgent > 1
    assert AutoClassifier(max_objects=20).fit(X[:2100], y[:2100]).score(X[2100:], y[2100:]) > 0.95


def test_predictions_stay_near_the_data_beyond_its_range(random):
    x = np.linspace(0, 10, 2200)
    y = np.sin(2 * x) + 0.1 * random.normal(size=2200)
    beyond = AutoRegressor(max_objects=30).fit(x[:, None], y).predict(np.array([[-1.0], [11], [1e6]]))
    assert np.abs(beyond).max() < 1.5


def test_a_plain_function_wins_on_homogeneous_columns():
    X, y = load_digits(return_X_y=True)
    model = AutoClassifier().fit(X[::3], y[::3])
    assert model.score(X[1::3], y[1::3]) > 0.97
    assert not model.model_.expansion.functions[-1].startswith("learned")


def test_the_same_numbers_give_the_same_model(rings, tmp_path):
    X, y = rings(2100)
    X = X.round(1)  # so that some are zeros, which a libsvm file leaves out
    frame = pd.DataFrame(X).add_prefix("x")
    frame.assign(label=y).to_csv(tmp_path / "rows.csv", index=False)
    dump_svmlight_file(X, y, str(tmp_path / "rows.svm"), zero_based=False)
    expected = AutoClassifier(max_objects=10).fit(frame, y).predict_proba(frame)
    for source in (X, open_table(tmp_path / "rows.csv"), open_libsvm(tmp_path / "rows.svm")):
        found = AutoClassifier(max_objects=10).fit(source, y).predict_proba(source)
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_threads_and_saving_change_nothing(rings, tmp_path, monkeypatch):
    monkeypatch.setattr("kernsift.solvers.stochastic.stopping.LARGE", 100)  # so that a batch has several chunks
    X, y = rings(400, 3)
    one = AutoClassifier().fit(X, y)
    with threadpool_limits(2):
        AutoClassifier().fit(X, y).save(tmp_path / "model")
    assert np.array_equal(load_model(tmp_path / "model").predict_proba(X), one.predict_proba(X))


def test_an_object_reports_the_nearest_row_that_has_weight(rings):
    X, y = rings(2400)
    weights = np.arange(2400) % 10 > 0
    model = AutoClassifier(max_objects=8).fit(X, np.where(weights, y, 1 - y), weights)
    part = model.model_.expansion.parts[0]
    distances = np.linalg.norm(part.comparer.prepare(X)[:, None] - part.stored[:8], axis=2)
    assert weights[part.numbers[:8]].all()
    np.testing.assert_allclose(distances[part.numbers[:8], np.arange(8)], distances[weights].min(axis=0), atol=0.01)
    assert model.score(X, y) > 0.9


@pytest.mark.parametrize("max_objects", [None, 50])
def test_a_weak_signal_gives_modest_probabilities_and_an_honest_score(random, max_objects):
    X = random.normal(size=(8000, 40))
    y = random.random(8000) < 1 / (1 + np.exp(2 - 0.6 * X[:, 0]))
    model = AutoClassifier(max_objects).fit(X[:2200], y[:2200])
    fresh, promised = log_loss(y[2200:], model.predict_proba(X[2200:])), model.held_out_.estimates[0]
    assert fresh < promised.trivial
    assert abs(fresh - promised.value) < 3 * promised.error


def test_many_rare_columns_of_noise_do_not_flatter_the_score(random):
    X = (random.random((150, 5000)) < 0.02).astype(float)
    assert AutoClassifier(max_objects=20).fit(X, random.integers(2, size=150)).held_out_.warning


def test_groups_are_held_out_whole(random):
    groups = np.repeat(np.arange(60), 10)
    X = random.normal(size=(60, 3))[groups] + 0.01 * random.normal(size=(600, 3))
    order = random.permutation(600)
    model = AutoRegressor().fit(X[order], random.normal(size=60)[groups][order], groups=groups[order])
    assert model.held_out_.warning


def test_rows_too_full_for_a_learned_function_get_a_plain_one(random):
    y = np.arange(120) % 2
    X = random.normal(size=(120, 1500)) + 0.4 * y[:, None]
    assert AutoClassifier().fit(X[:80], y[:80]).score(X[80:], y[80:]) > 0.95


def test_robust_scaling_keeps_sparse_rows_sparse_and_equal_to_dense_ones(random, monkeypatch):
    monkeypatch.setattr("kernsift.compare.robust.DENSE_AT_ONCE", 4000)
    X = random.lognormal(sigma=3, size=(500, 40)) * (random.random((500, 40)) < 0.1)
    found = Robust().fit(sparse.csr_array(X)).transform(sparse.csr_array(X))
    assert found.nnz == np.count_nonzero(X)
    np.testing.assert_allclose(found.toarray(), Robust().fit(X).transform(X))


def test_robust_scaling_only_standardises_ordinary_columns(random):
    X = np.column_stack([random.normal(5, 2, 300), random.uniform(size=300)])
    np.testing.assert_allclose(Robust().fit(X).transform(X), (X - X.mean(axis=0)) / X.std(axis=0), atol=1e-12)
