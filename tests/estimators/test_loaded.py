import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier, is_regressor
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.metrics import get_scorer
from sklearn.model_selection import cross_val_score

from kernsift import ExactSVC, RelevanceRegressor, load_model
from kernsift.model.heads import Probabilities


@pytest.mark.parametrize("regression", [False, True])
def test_a_loaded_model_works_in_scikit_learns_tools(random, tmp_path, regression):
    X = pd.DataFrame(random.normal(size=(100, 3)), columns=["noise", "signal", "more noise"])
    y = X["signal"] if regression else np.where(X["signal"] > 0, "up", "down")
    model = (RelevanceRegressor(selectivity=0.01) if regression else ExactSVC()).fit(X, y).model_
    (model if regression else replace(model, head=Probabilities(model.classes_, slope=3.0))).save(tmp_path / "model")

    loaded = pickle.loads(pickle.dumps(load_model(tmp_path / "model")))
    assert (is_regressor(loaded), is_classifier(loaded)) == (regression, not regression)
    assert loaded.score(X, y) > 0.9 and list(loaded.feature_names_in_) == list(X.columns)
    scoring = "r2" if regression else "neg_log_loss"
    assert permutation_importance(loaded, X, y, scoring=scoring, n_repeats=1).importances_mean.argmax() == 1
    assert (np.diff(partial_dependence(loaded, X, ["signal"], grid_resolution=3)["average"][0]) > 0).all()
    with pytest.raises(TypeError, match="cannot be fitted again"):
        cross_val_score(loaded, X, y, error_score="raise")


def test_an_old_model_refuses_probabilities_with_the_reason_and_still_ranks():
    loaded = load_model(Path(__file__).parents[1] / "model/version1/empty.npz")
    with pytest.raises(ValueError, match=r"saved by kernsift 0\.1"):
        loaded.predict_proba(np.eye(3))
    assert not hasattr(loaded, "predict_proba")
    assert get_scorer("roc_auc")(loaded, np.eye(3), [True, False, True]) == 0.5
