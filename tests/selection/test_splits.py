import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import RidgeCV

from kernsift import RelevanceRegressor, StreamingRelevanceRegressor
from kernsift.selection.splits import find_copies, make_folds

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
