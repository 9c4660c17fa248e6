import tracemalloc

import numpy as np
import pytest
import sklearn.svm
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV

from kernsift import MeanRuleSVC
from kernsift.svm import SVC, SVR

GRID = {"C": [1, 10, 100], "gamma": [0.3, 3, 30]}


def chequers(random, rows, classes=2):
    X = random.random((rows, 2))
    return X, np.floor(4 * X).sum(axis=1).astype(int) % classes


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", [SVC, MeanRuleSVC])
def test_a_classifier_is_tuned_as_well_as_by_a_grid(random, kind, classes):
    X, y = chequers(random, 3400, classes)
    ours = kind(C="cv", gamma="cv").fit(X[:400], y[:400])
    theirs = GridSearchCV(sklearn.svm.SVC(), GRID, cv=3).fit(X[:400], y[:400])
    assert ours.score(X[400:], y[400:]) > theirs.score(X[400:], y[400:]) - 0.02
    plain = sklearn.svm.SVC(C=ours.C_, gamma=ours.gamma_).fit(X[:400], y[:400])
    assert np.mean(plain.predict(X) == ours.predict(X)) > 0.995


def test_a_regression_is_tuned_whatever_the_scale_of_its_targets(random):
    X = random.random((1300, 2))
    y = 1000 * (np.sin(9 * X[:, 0]) * X[:, 1] + 0.05 * random.normal(size=1300))
    assert SVR(C="cv", gamma="cv").fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.97


def test_only_what_is_cv_is_tuned(random):
    X, y = chequers(random, 200)
    assert SVC(C=7, gamma="cv").fit(X, y).C_ == 7
    direct = SVC(C="cv", gamma=20).fit(X, y)
    assert direct.gamma_ == 20
    assert SVC(C="cv", kernel="precomputed").fit(rbf_kernel(X, gamma=20), y).C_ == direct.C_


def test_a_rare_class_is_ranked_well_and_still_predicted_rarely(random):
    y = random.random(14_000) < 0.015
    X = random.normal(size=(14_000, 4))
    X[:, 0] += 1.5 * y  # the best possible AUC is 0.856
    model = SVC(C="cv", gamma="cv").fit(X[:3000], y[:3000])
    assert roc_auc_score(y[3000:], model.decision_function(X[3000:])) > 0.82
    assert model.score(X[3000:], y[3000:]) > 0.98


def test_the_search_keeps_to_the_memory_budget(rings):
    X, y = rings(2500, width=30)
    SVC(C="cv", gamma="cv").fit(X[:300], y[:300])  # so that compiling is not counted
    tracemalloc.start()
    SVC(C="cv", gamma="cv", memory_mb=16).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 16 << 20


@pytest.mark.parametrize("labels", [[0, 1], [0, 0, 0, 0, 0, 0, 1], [0, 0, 0, 1, 1, 1, 2]])
def test_folds_may_lack_a_class(labels):
    X = np.array(labels, float)[:, None] + np.linspace(0, 0.1, len(labels))[:, None]
    model = SVC(C="cv", gamma="cv", probability=True).fit(X, labels)
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_the_held_out_score_is_not_flattered_on_noise(random):
    scores = []
    for _ in range(12):
        X, y = random.normal(size=(60, 5)), np.arange(60) % 2
        scores.append(SVC(C="cv", gamma="cv", metric="accuracy").fit(X, y).held_out_.estimates[0].value)
    assert np.mean(scores) < 0.55
