from itertools import combinations, product

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_diabetes, load_wine
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LinearRegression
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC, LinearSVC

from kernsift.baselines import METHODS, make_baseline, tuning_grid
from kernsift.baselines.anyboost import LOSSES, AnyBoost
from kernsift.baselines.bayes import NaiveBayes
from kernsift.baselines.block_minimisation import BlockMinimisation
from kernsift.baselines.hard_margin import HardMarginSVM
from kernsift.baselines.listbb import ListBB
from kernsift.baselines.near_duplicates import closed_sets, duplicate_groups, sketch
from kernsift.baselines.parzen import ParzenRegressor
from kernsift.baselines.separability import cover_probability, separating_weights, simulated_probability
from kernsift.baselines.stepwise import StepwiseRegressor
from kernsift.baselines.surgeon import PrunedMLP
from kernsift.data.sources import ArraySource
from kernsift.solvers.greedy import cheapest_removals, without

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize("name", [name for name in METHODS if name not in ("majority", "mean")])
def test_every_method_learns_from_unscaled_features(name):
    regression = METHODS[name].regression
    X, y = load_diabetes(return_X_y=True, scaled=False) if regression else load_wine(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X, y, random_state=1)
    grid = tuning_grid(name, {})
    estimator = GridSearchCV(make_baseline(name), grid, cv=2) if grid else make_baseline(name)
    predicted = estimator.fit(X, y).predict(X_test)
    assert (r2_score if regression else accuracy_score)(y_test, predicted) > (0.2 if regression else 0.82)


def test_text_needs_no_preparation():
    texts, y = (
        ["win cash now", "free cash prize", "see you at lunch", "lunch at noon"] * 3,
        ["spam", "spam", "ham", "ham"] * 3,
    )
    for name in ("tfidf", "naive_bayes", "svm"):
        assert make_baseline(name).fit(texts, y).predict(["cash prize", "noon lunch"]).tolist() == ["spam", "ham"]


def test_exponential_loss_is_adaboost(rings):
    X, y = rings(300)
    ours, theirs = (
        AnyBoost(n_estimators=25, random_state=0).fit(X, y),
        AdaBoostClassifier(n_estimators=25, random_state=0).fit(X, y),
    )
    np.testing.assert_allclose(ours.steps_, theirs.estimator_weights_ / 2, rtol=1e-6)
    assert np.array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_boosts(rings, loss):
    X, y = rings(1000)
    assert AnyBoost(loss).fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.85


def test_class_losses_act_as_priors(rings):
    X, y = rings(300)
    priors = np.bincount(y) * [1, 3]
    assert np.array_equal(
        NaiveBayes({1: 3}, 1e-9).fit(X, y).predict(X), GaussianNB(priors=priors / priors.sum()).fit(X, y).predict(X)
    )


def test_stepwise_deletes_a_proxy_and_finds_the_best_subset(random):
    X = random.normal(size=(300, 6))
    X[:, 2] = X[:, 0] + X[:, 1] + 0.5 * X[:, 2]  # the best single feature, and useless in the end
    y = X[:, 0] + X[:, 1] + 0.1 * random.normal(size=300)
    model, exact = StepwiseRegressor().fit(X, y), LinearRegression().fit(X[:, :2], y)
    np.testing.assert_allclose(
        [*model.coef_, model.intercept_], [*exact.coef_, 0, 0, 0, 0, exact.intercept_], atol=1e-10
    )


def test_listbb_splits_by_its_three_rules(random):
    def merit(y, left):
        pure = [side.sum() for side in (left, ~left) if len(set(y[side])) == 1]
        return (
            -len(set(y[left]) & set(y[~left])),
            max(pure, default=0),
            sum(a != b for a, b in product(y[left], y[~left])),
        )

    for _ in range(30):
        X, y = random.integers(4, size=(14, 3)).astype(float), random.integers(4, size=14)
        feature, threshold = ListBB().fit(X, y).nodes_[0, :2]
        assert merit(y, X[:, int(feature)] <= threshold) == max(
            merit(y, x <= cut) for x in X.T for cut in np.unique(x)[:-1]
        )
    X, y = random.normal(size=(200, 3)), random.integers(3, size=200)
    assert ListBB().fit(X, y).score(X, y) == 1


def test_parzen_is_the_weighted_mean(random):
    X, y, new = random.normal(size=(50, 2)), random.normal(size=50), random.normal(size=(5, 2))
    weights, model = (
        np.exp(-cdist(new, X, "sqeuclidean") / (2 * 0.09 * X.var(axis=0).sum())),
        ParzenRegressor(0.3).fit(X, y),
    )
    np.testing.assert_allclose(model.predict(new), weights @ y / weights.sum(axis=1))
    assert model.predict(new + 1e6) == pytest.approx(y.mean())


def test_the_surgeon_removes_what_refitting_would(random):
    X, y = random.normal(size=(40, 7)) @ random.normal(size=(7, 7)), random.normal(size=(40, 1))
    kept, inverse, weights = list(range(7)), np.linalg.inv(X.T @ X), np.linalg.lstsq(X, y)[0]
    for _ in range(3):
        kept = min(
            map(list, combinations(kept, len(kept) - 1)), key=lambda columns: np.linalg.lstsq(X[:, columns], y)[1][0]
        )
    gone = cheapest_removals(inverse, weights, 3, np.zeros(7, bool))
    assert np.flatnonzero(~gone).tolist() == kept
    np.testing.assert_allclose(without(inverse, weights, gone)[kept], np.linalg.lstsq(X[:, kept], y)[0])


def test_a_pruned_network_keeps_its_accuracy(rings):
    X, y = rings(1500, width=8)
    model = PrunedMLP(share=0.7, random_state=0).fit(X[:1000], y[:1000])
    assert (model.weights_ == 0).sum() == int(0.7 * (8 * 12 + 12))
    assert model.score(X[1000:], y[1000:]) > 0.9


def test_the_hard_margin(rings):
    X, y = rings(900)
    with pytest.raises(ValueError, match="0 and 1 are not linearly separable"):
        HardMarginSVM().fit(X, y)
    X[:, 3] += 7 * y
    np.testing.assert_allclose(
        HardMarginSVM().fit(X, y).decision_function(X),
        SVC(C=1e8, kernel="linear", tol=1e-6).fit(X, y).decision_function(X),
        atol=0.01,
    )


def test_covers_probability_by_counting_and_by_simulation(random):
    X = random.normal(size=(7, 2))
    assert np.mean(
        [separating_weights(X, np.array(signs)) is not None for signs in product([-1.0, 1.0], repeat=7)]
    ) == pytest.approx(cover_probability(7, 2))
    assert simulated_probability(12, 5, 200, random) == pytest.approx(0.5, abs=0.1)


def test_block_minimisation_converges_to_the_linear_svm(rings):
    X, y = rings(600)
    X[:, 3] += 2 * y
    ours, theirs = (
        BlockMinimisation(0.1, 4, 60, 0).fit(ArraySource(X, y)),
        LinearSVC(C=0.1, loss="hinge", tol=1e-8, max_iter=10**6).fit(X, y),
    )
    np.testing.assert_allclose(ours.decision_function(ArraySource(X)), theirs.decision_function(X), atol=0.03)


def test_closed_sets_equal_brute_force(random):
    sketches = random.integers(2, size=(8, 6)) + 10 * np.arange(6)
    sets, wanted = [set(row) for row in sketches.tolist()], set()
    for size in range(2, 9):
        for rows in combinations(range(8), size):
            if len(common := set.intersection(*(sets[k] for k in rows))) >= 3:
                wanted.add(tuple(k for k in range(8) if common <= sets[k]))
    assert set(map(tuple, closed_sets(sketches, 3))) == wanted


def test_near_duplicates():
    base = "You have won a guaranteed cash prize of 1000 pounds. To claim it, call our office before Friday on 0906"
    groups = duplicate_groups(sketch([base + "1", "ok", base.upper() + "2", "Are we still on for lunch?", " OK", ""]))
    assert groups[0] == groups[2] and groups[1] == groups[4] and len(set(groups)) == 4
