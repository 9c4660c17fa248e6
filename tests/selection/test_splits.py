import numpy as np
import pandas as pd
import pytest
from scipy import signal, sparse
from sklearn.linear_model import RidgeCV

from kernsift import RelevanceRegressor, StreamingRelevanceRegressor
from kernsift.data.sources import ArraySource
from kernsift.fitting.copies import find_copies
from kernsift.fitting.training import Training
from kernsift.model.inputs import Inputs
from kernsift.selection.splits import hold_out, make_folds, training_folds

FORMS = [np.asarray, sparse.csr_array, pd.DataFrame, lambda X: np.array(list(map(str, X)), object)]


@pytest.mark.parametrize("form", FORMS)
def test_copies_stay_on_one_side(random, form):
    origins = random.integers(100, size=200)
    X, y = random.normal(size=(100, 3))[origins], origins % 2
    for kept, held_out in make_folds(5, y, None, 0, True, form(X)):
        assert len(kept) + len(held_out) == 200 and not set(origins[kept]) & set(origins[held_out])


def test_copies_are_found_among_many_coarse_features(random):
    X = np.tile(random.integers(2, size=(100, 30)), (2, 1))
    assert find_copies(X, X[:, 0]).tolist() == list(range(100)) * 2
    assert find_copies(pd.DataFrame({"tags": X.tolist()}), X[:, 0]) is None


def test_rows_that_repeat_by_chance_are_not_copies(random):
    X = random.integers(3, size=(500, 4)).astype(float)
    assert find_copies(X, X.sum(axis=1) % 2) is None
    assert find_copies(random.integers(50, size=(500, 1)), random.integers(2, size=500)) is None


@pytest.mark.parametrize(("learner", "rows"), [(RelevanceRegressor, 150), (StreamingRelevanceRegressor, 600)])
def test_a_file_written_twice_is_not_learned_by_heart(random, learner, rows):
    X = random.normal(size=(rows + 2000, 5))
    y = X[:, 0] + X[:, 1] + random.normal(size=len(X))
    twice = np.tile(np.arange(rows), 2)
    ours, ridge = (model.fit(X[twice], y[twice]).score(X[rows:], y[rows:]) for model in (learner(), RidgeCV()))
    assert ours > ridge - 0.05


def training(X, y, groups=None, classes=True, weights=None):
    weights = np.ones(len(y)) if weights is None else weights
    return Training(ArraySource(X), Inputs.describe(X), y, weights, groups, np.unique(y) if classes else None)


def test_copies_are_found_in_a_source_too_large_to_read_for_nothing(random):
    X = random.normal(size=(30_000, 2))
    assert find_copies(X, np.zeros(30_000)) is None
    assert np.array_equal(find_copies(np.tile(X, (2, 1)), np.zeros(60_000)), np.tile(np.arange(30_000), 2))


def test_one_split_has_each_class_in_proportion_and_trains_on_all(random):
    y = np.repeat([0, 1, 2], [900, 99, 1])
    for seed in range(20):
        kept, held_out = hold_out(training(random.normal(size=(1000, 2)), y), 0.1, seed)
        assert sorted([*kept, *held_out]) == list(range(1000))
        assert np.abs(np.bincount(y[held_out], minlength=3) - [90, 10, 0]).max() <= 1 and 2 in y[kept]


def test_groups_stay_whole_and_rows_of_no_weight_stay_out(random):
    groups = np.append(np.zeros(600, int), random.integers(1, 30, 400))
    data = training(random.normal(size=(1000, 2)), random.normal(size=1000), groups, False, np.arange(1000) % 7 * 1.0)
    splits = [hold_out(data, 0.2, seed) for seed in range(20)]
    assert all(0 not in groups[held_out] for _, held_out in splits)
    for kept, held_out in splits + training_folds(data, 5, 0):
        assert len(held_out) and not set(groups[kept]) & set(groups[held_out])
        assert sorted([*kept, *held_out]) == data.usable().tolist()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_a_drifting_signal_is_held_out_in_stretches(random, form):
    X = signal.lfilter([1], [1, -0.95], random.normal(size=(3000, 4)), axis=0)
    y = (X[:, 0] > 0).astype(int)
    _, held_out = hold_out(training(form(X), y), 0.1, 0)
    assert len(held_out) == 300 and np.mean(np.diff(held_out) == 1) > 0.95
    shuffled = random.permutation(3000)
    assert training(form(X[shuffled]), y[shuffled]).units.kind == "rows"


def test_rows_that_follow_a_date_are_held_out_in_stretches(random):
    table = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=500), "x": random.normal(size=500)})
    assert training(table, random.normal(size=500), classes=False).units.kind == "stretches"


@pytest.mark.parametrize("key", ["two classes", "many classes", "target", "column", "curve"])
def test_a_sorted_file_is_not_taken_for_time(random, key):
    X, y = random.normal(size=(3000, 6)), random.integers(300 if key == "many classes" else 2, size=3000)
    X += 3 * random.normal(size=(300, 6))[y]
    if key in ("target", "column", "curve"):
        X = X[:, :1] if key == "curve" else X + 3 * X[:, :1]
        y = X[:, 0] if key != "target" else X.sum(axis=1)
    order = np.argsort(y, kind="stable")
    assert training(X[order], y[order], classes="classes" in key).units.kind == "rows"
