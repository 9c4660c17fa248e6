import numpy as np
import pytest
from sklearn.datasets import make_classification, make_friedman1
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF as Smooth
from sklearn.gaussian_process.kernels import ConstantKernel, WhiteKernel
from sklearn.model_selection import GroupKFold, LeaveOneGroupOut

from kernsift import RelevanceClassifier, RelevanceRegressor
from kernsift.compare import RBF, Learned
from kernsift.selection.relevance import Search


def test_a_smooth_target_gets_one_wide_function_and_nears_a_gaussian_process():
    (X, y), (X_test, truth) = make_friedman1(300, 5, noise=1, random_state=0), make_friedman1(1000, 5, random_state=1)
    ours = RelevanceRegressor().fit(X, y)
    process = GaussianProcessRegressor(ConstantKernel() * Smooth() + WhiteKernel(), normalize_y=True).fit(X, y)
    assert len(ours.relevant_functions_) == 1
    assert 1 - ours.score(X_test, truth) < 2 * (1 - process.score(X_test, truth))


def test_many_small_classes_do_not_get_the_empty_model():
    X, y = make_classification(1100, 18, n_informative=12, n_classes=10, class_sep=2, random_state=0)
    assert RelevanceClassifier().fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.45


def test_one_far_row_does_not_decide_the_model(random):
    x = np.append(random.random(60), 3.0)
    y = np.sin(6 * x) + 0.02 * random.normal(size=61) + 50 * (x > 2)
    line = np.linspace(0.05, 0.95, 200)
    model = RelevanceRegressor().fit(x[:, None], y)
    assert np.mean((model.predict(line[:, None]) - np.sin(6 * line)) ** 2) < 0.002


@pytest.mark.parametrize("selectivity", ["cv", 0.05])
@pytest.mark.parametrize("cv", [3, GroupKFold(3), LeaveOneGroupOut()])
def test_a_held_out_group_is_neither_row_nor_object(rings, monkeypatch, cv, selectivity):
    X, y = rings(60)
    groups, searches, run = np.arange(60) % 3, [], Search.run
    monkeypatch.setattr(Search, "run", lambda search, *rest: searches.append(search) or run(search, *rest))
    for spoiled in (y, y + 100 * (groups == 0)):
        RelevanceRegressor([RBF()], selectivity, cv=cv, beta=0.1, function_selectivity="cv").fit(
            X, spoiled, None, groups
        )
    folds = searches[0].folds.folds
    for trial in searches[0].trials:
        for fit, fold in zip(trial.fits, folds, strict=True):
            assert len(set(groups[fold.held_out])) == 1 and not set(fit.objects) & set(fold.held_out)
    if selectivity == "cv":  # a given selectivity is relative to the mu_max of all the rows
        blind_weights = [
            fit.coef
            for search in searches
            for fit, fold in zip(search.trials[3].fits, search.folds.folds, strict=True)
            if 0 in fold.held_out
        ]
        np.testing.assert_array_equal(*blind_weights)


def test_the_held_out_score_of_noise_is_not_flattered(random):
    X, y = random.normal(size=(200, 5)), random.integers(2, size=200)
    model = RelevanceClassifier(metric="auc").fit(X, y)
    assert model.held_out_.warning
    assert model.held_out_.estimates[0].value < -model.cv_results_["loss"].min()


def test_the_ridge_term_is_searched_at_a_given_selectivity(random):
    X = random.normal(size=(150, 30))
    y = X.sum(axis=1) + 8 * random.normal(size=150)
    model = RelevanceRegressor([RBF()], 0.001, beta="cv").fit(X, y)
    assert model.beta_ > 1 and model.selectivity_ == 0.001 and model.cv_results_["beta"].nunique() > 1


def test_a_learned_embedding_does_not_see_the_held_out_rows(random):
    X, y = random.normal(size=(150, 30)), random.integers(2, size=150)
    model = RelevanceClassifier([RBF(embedding=Learned())], max_objects=5, cv=2, metric="auc").fit(X, y)
    assert model.held_out_.estimates[0].value < 0.62
