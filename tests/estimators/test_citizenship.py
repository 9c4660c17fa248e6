import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from kernsift import (
    AutoClassifier,
    AutoRegressor,
    ExactSVC,
    LocalClassifier,
    MeanRuleSVC,
    RelevanceClassifier,
    RelevanceRegressor,
    StreamingRelevanceClassifier,
    StreamingRelevanceRegressor,
)
from kernsift.compare import RBF, Standardised

REPEATS = "a repeated row also changes the scaling, the samples and the candidate objects, and a weight does not"
EXCEPTIONS = {f"check_sample_weight_equivalence_on_{kind}_data": REPEATS for kind in ("dense", "sparse")}
ESTIMATORS = [
    ExactSVC(),
    MeanRuleSVC(),
    RelevanceClassifier(selectivity=0.05),
    RelevanceRegressor(selectivity=0.05),
    StreamingRelevanceClassifier([RBF(embedding=Standardised())], 16),
    StreamingRelevanceRegressor([RBF(embedding=Standardised())], 16),
    AutoClassifier(),
    AutoRegressor(max_objects=16),
    LocalClassifier(),
]


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=lambda estimator: EXCEPTIONS)
def test_estimator_checks(estimator, check, monkeypatch):
    monkeypatch.setattr("kernsift.solvers.stochastic.stopping.STEPS", 200)  # the checks fit hundreds of times
    check(estimator)


@pytest.mark.parametrize("estimator", [ESTIMATORS[k] for k in (0, 1, 2, 4)], ids=lambda e: type(e).__name__)
def test_inside_other_estimators(rings, estimator):
    X, y = rings(200, width=2)
    pipeline = make_pipeline(StandardScaler(), clone(estimator))
    search = GridSearchCV(pipeline, {f"{pipeline.steps[1][0]}__class_weight": [None, {0: 1e-4}]}, cv=2).fit(X, y)
    assert search.best_score_ > 0.85
    chances = pickle.loads(pickle.dumps(CalibratedClassifierCV(estimator, cv=2).fit(X, y))).predict_proba(X)
    assert np.mean(chances[np.arange(200), y]) > 0.75


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)
def test_defaults_on_awkward_data(estimator):
    default = type(estimator)()
    assert len(default.fit([[0.0], [1.0]], [0, 1]).predict([[0.5]])) == 1
    assert len(set(default.fit(np.ones((12, 2)), [0, 0, 1] * 4).predict([[1, 1], [1, 1]]))) == 1


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (ExactSVC(C=0), "C must be a number above 0"),
        (ExactSVC(kernel="laplacian"), "kernel must be one of"),
        (MeanRuleSVC(n_estimators=2.5), "whole number"),
        (RelevanceClassifier(selectivity=2), "from 0 to 1 or 'cv'"),
        (RelevanceClassifier(functions=[RBF]), "functions must be"),
        (RelevanceClassifier(class_weight={"cat": 2}), "not among the classes"),
    ],
)
def test_bad_settings(rings, estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(*rings(20))
