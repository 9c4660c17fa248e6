import os
import tracemalloc
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from kernsift import StreamingRelevanceClassifier, StreamingRelevanceRegressor, open_libsvm
from kernsift.compare import RBF, Linear, Standardised
from kernsift.data.formats.libsvm_text import TextFile
from kernsift.fitting import passes, weights
from kernsift.selection import streaming


@pytest.fixture
def small_sample(monkeypatch):
    """Stream even a few thousand rows."""
    monkeypatch.setattr(streaming, "_sample_size", lambda job, n_objects, n_rows: 500)
    monkeypatch.setattr(weights, "BLOCK_BYTES", 50_000)


LOSSES = {
    "logistic": lambda y, scores: cp.logistic(-cp.multiply(2 * y - 1, scores)),
    "squared_hinge": lambda y, scores: cp.square(cp.pos(1 - cp.multiply(2 * y - 1, scores))),
    "squares": lambda y, scores: cp.square(y - scores),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_reaches_the_optimum_for_its_objects(rings, random, small_sample, loss):
    X, y = rings(1500, width=2)
    row_weights, own = random.uniform(0.5, 2, 1500), lambda a, b: -cdist(a, b, "cityblock")
    model = StreamingRelevanceRegressor() if loss == "squares" else StreamingRelevanceClassifier(loss=loss)
    model.set_params(functions=[RBF(0.7), own], max_objects=15, tol=1e-10).fit(X, y, row_weights)
    functions, rows, _, _ = model.model_.expansion.terms()
    columns = np.where(functions == 0, np.exp(-0.7 * cdist(X, X[rows]) ** 2), own(X, X[rows]))
    a, b = cp.Variable(len(rows)), cp.Variable()
    penalty = model.penalties_[functions] @ cp.square(a)
    best = cp.Problem(cp.Minimize(row_weights @ LOSSES[loss](y, columns @ a + b) + penalty))
    assert model.objective_ == pytest.approx(best.solve(cp.CLARABEL), rel=1e-6)
    scores = np.concatenate(list(model.model_.stream(X, np.ravel)))
    np.testing.assert_allclose(scores, columns @ a.value + b.value, atol=5e-3)


def test_chosen_objects_beat_random_ones_and_useless_functions_go(random):
    X = random.normal(size=(9000, 4))
    y = np.sin(2 * X[:, 0]) * X[:, 1] + 0.05 * random.normal(size=9000)
    ours = StreamingRelevanceRegressor([RBF(1, columns=[2, 3]), RBF(1, columns=[0, 1])], 25).fit(X[:6000], y[:6000])
    rival = make_pipeline(Nystroem(gamma=1, n_components=25, random_state=0), Ridge(1e-3)).fit(X[:6000, :2], y[:6000])
    assert ours.relevant_functions_.tolist() == [1] and len(ours.relevant_objects_) <= 25
    assert 1 - ours.score(X[6000:], y[6000:]) < (1 - rival.score(X[6000:, :2], y[6000:])) / 2


def test_defaults_cope_with_units_noise_columns_and_several_classes(rings, random):
    X, y = rings(5000, 3, width=8)
    X *= 10 ** random.uniform(-3, 3, 8)
    assert StreamingRelevanceClassifier(max_objects=40).fit(X[:4000], y[:4000]).score(X[4000:], y[4000:]) > 0.87


def test_defaults_learn_which_features_matter(random):
    X = random.normal(size=(8000, 10))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] > 0
    model = StreamingRelevanceClassifier(max_objects=100).fit(X[:6000], y[:6000])
    embedding = model.functions_[0].embedding
    moves = [np.linalg.norm(np.subtract(*embedding.transform(np.outer([-1, 1], axis)))) for axis in np.eye(10)]
    assert min(moves[:3]) > 5 * max(moves[3:])
    assert model.score(X[6000:], y[6000:]) > 0.975


def test_a_rare_class_is_found_with_class_weights(random, small_sample):
    y = np.arange(20_000) < 20
    X = random.normal(size=(20_000, 2)) + 4 * y[:, None]
    predicted = StreamingRelevanceClassifier([RBF()], 10, "balanced").fit(X, y).predict(X)
    assert predicted[y].mean() > 0.9 and predicted[~y].mean() < 0.01


def test_groups_are_held_out_whole(rings, random, monkeypatch):
    groups, sides, pursue = random.integers(20, size=600), [], streaming.search_terms

    def spy(pursuit, *arguments, **options):
        sides.extend(map(set, np.split(pursuit.loss.targets.ravel(), [pursuit.n_fitted])))
        return pursue(pursuit, *arguments, **options)

    monkeypatch.setattr(streaming, "search_terms", spy)
    StreamingRelevanceRegressor([RBF()], 5).fit(rings(600)[0], groups, groups=groups)
    assert all(sides) and not sides[0] & sides[1]


def test_text_is_parsed_once_and_a_killed_run_resumes(rings, svm_file, on_disk, small_sample, monkeypatch):
    X, y = rings(4000)
    source, parsed, computed, fatal = open_libsvm(svm_file(X, y)), [], [], [np.inf]
    ranges, block = TextFile.ranges, passes._block

    def counted(job, weights, span):
        computed.extend([weights] * (span.start == 0))
        if len(computed) > fatal[0]:
            raise KeyboardInterrupt
        return block(job, weights, span)

    monkeypatch.setattr(
        TextFile, "ranges", lambda self, starts, stops: parsed.append(len(starts)) or ranges(self, starts, stops)
    )
    monkeypatch.setattr(passes, "_block", counted)
    model = StreamingRelevanceClassifier([RBF(0.3)], 20, tol=1e-7)
    wanted = model.fit(source).decision_function(X)
    assert model.n_passes_ == len(computed) > 6
    assert sum(parsed) < 3 * len(y)  # to find copies, for the binary copy, and the samples

    computed.clear()
    fatal[0] = 2
    with pytest.raises(KeyboardInterrupt):
        model.fit(source)
    computed.clear()
    fatal[0] = np.inf
    assert np.array_equal(model.fit(source).decision_function(X), wanted)
    assert len(computed) == model.n_passes_ - 2
    assert not list((Path(os.environ["KERNSIFT_CACHE"]) / "passes").iterdir())


def test_memory_follows_the_budget_and_not_the_rows(rings):
    X, y = rings(400_000)
    tracemalloc.start()
    StreamingRelevanceClassifier([RBF(0.3)], 100, memory_mb=20).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * 2**20 + 20 * len(y)
    with pytest.raises(MemoryError, match=r"20,000 objects needs .* lower max_objects"):
        StreamingRelevanceClassifier(max_objects=50_000).fit(X, y)


def test_skewed_features_keep_their_trend_and_need_few_passes():
    random = np.random.default_rng(0)
    X = random.lognormal(sigma=1.5, size=(80_000, 5))
    y = X[:, 0] + X[:, 1] + random.normal(size=len(X))
    functions = [RBF(embedding=Standardised()), Linear(embedding=Standardised())]
    model = StreamingRelevanceRegressor(functions, max_objects=100).fit(X[:70_000], y[:70_000])
    assert 0 < model.n_passes_ < 16 and np.mean((model.predict(X[70_000:]) - y[70_000:]) ** 2) < 1.2
