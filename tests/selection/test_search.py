import numpy as np
from sklearn.datasets import make_classification, make_friedman1
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF as Smooth
from sklearn.gaussian_process.kernels import ConstantKernel, WhiteKernel

from kernsift import RelevanceClassifier, RelevanceRegressor
from kernsift.compare import RBF
from kernsift.fitting.track import OBJECTS, Cut
from kernsift.selection.relevance import Setting, follow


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


def test_a_cut_that_ruins_the_final_model_is_undone_unless_a_budget_needs_it(random):
    X = random.random((100, 1))
    learner = RelevanceRegressor([RBF(100)])
    _, track = learner._start(learner._checked_training(X, np.sin(20 * X[:, 0]), None, None), 0)
    setting = Setting(1e-4, 1e-8, (Cut(OBJECTS, 20, 1e-3, 1e-8), Cut(OBJECTS, 2, 1e-4, 1e-8)))
    assert follow(track, setting, learner._grid, 0.01, {})[1].allowed(OBJECTS, 100) == 20
    assert follow(track, setting, learner._grid, 0.01, {OBJECTS: 2})[1] == setting
