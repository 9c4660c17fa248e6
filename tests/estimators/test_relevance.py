import tracemalloc

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV

from kernsift import RelevanceClassifier, RelevanceRegressor, open_chains
from kernsift.compare import RBF, Distance, EditDistance, Linear, protein_functions
from kernsift.compute.cpu import CPU


def test_the_hinge_model_is_the_optimum_on_standardised_comparisons(rings):
    X, y = rings(60)
    model = RelevanceClassifier([RBF(0.5), Distance()], 0.1, loss="hinge", C=2, beta=0.7, tol=1e-9).fit(X, y)
    raw = np.hstack([np.exp(-0.5 * cdist(X, X) ** 2), -cdist(X, X)])
    columns, a, b = (raw - raw.mean(axis=0)) / raw.std(axis=0), cp.Variable(120), cp.Variable()
    loss = 2 * cp.sum(cp.pos(1 - cp.multiply(2 * y - 1, columns @ a + b)))
    cp.Problem(cp.Minimize(0.7 * cp.sum_squares(a) + 0.1 * model.mu_max_[0] * cp.norm1(a) + loss)).solve(cp.CLARABEL)
    np.testing.assert_allclose(model.decision_function(X), columns @ a.value + b.value, atol=1e-3)
    assert model.relevant_objects_.tolist() == np.unique(np.flatnonzero(np.abs(a.value) > 1e-5) % 60).tolist()


@pytest.mark.parametrize("kind", [RelevanceClassifier, RelevanceRegressor])
@pytest.mark.parametrize("name", ["selectivity", "function_selectivity"])
def test_selectivity_runs_from_everything_to_nothing(rings, kind, name):
    X, y = rings(60, 3)
    models = [kind([RBF(), Distance()], **{"selectivity": 0, name: level}).fit(X, y > 0) for level in (0, 0.97, 1)]
    assert [len(model.relevant_functions_) for model in models][::2] == [2, 0]
    assert len(models[0].relevant_objects_) == 60 and len(models[1].relevant_objects_) > 0
    assert len(set(models[2].predict(X))) == 1


@pytest.mark.parametrize("selectivity", ["cv", 0.001])
@pytest.mark.parametrize(("objects", "functions"), [(1, 1), (6, 2)])
@pytest.mark.parametrize("kind", [RelevanceClassifier, RelevanceRegressor])
def test_budgets_hold_with_duplicates_and_several_classes(rings, kind, objects, functions, selectivity):
    X, y = rings(50, 3, width=2)
    family = [RBF(1), RBF(1), RBF(0.2), Distance(), RBF(0)]
    model = kind(family, selectivity, objects, functions, cv=2).fit(np.vstack([X, X]), np.tile(y, 2))
    assert 0 < len(model.relevant_objects_) <= objects and 0 < len(model.relevant_functions_) <= functions


def test_defaults_find_the_informative_functions(random):
    X = random.normal(size=(250, 20))
    y = np.sin(X[:, 0]) * np.cos(X[:, 1]) + np.tanh(X[:, 6] + X[:, 7]) + 0.3 * random.normal(size=250)
    model = RelevanceRegressor([RBF(0.5, columns=[2 * k, 2 * k + 1]) for k in range(10)]).fit(X, y)
    assert model.relevant_functions_.tolist() == [0, 3]
    assert model.function_frequency_[[0, 3]].tolist() == [1, 1]


def test_defaults_fit_a_peak_in_any_units(random):
    X = random.random((150, 1))
    curve = lambda x: np.exp(-(((x[:, 0] - 0.3) / 0.04) ** 2))  # noqa: E731
    y = curve(X) + 0.05 * random.normal(size=150)
    best, sparsest = (RelevanceRegressor(rule=rule).fit(1e6 * X + 1e9, 1e-4 * y) for rule in ("best", "one_se"))
    grid = np.linspace(0, 1, 200)[:, None]
    assert np.mean((1e4 * best.predict(1e6 * grid + 1e9) - curve(grid)) ** 2) < 0.05**2 / 2
    assert len(sparsest.relevant_objects_) <= len(best.relevant_objects_) < 20


def test_prediction_calls_a_function_only_on_its_relevant_objects(rings):
    X, y = rings(80)
    calls = []

    def useful(rows, stored):
        calls.append(np.array(stored))
        return cdist(rows[:, :2], stored[:, :2])

    def useless(rows, stored):
        calls.append(None)
        return np.ones((len(rows), len(stored)))

    model = RelevanceClassifier([useless, useful], 0.2).fit(X, y)
    calls.clear()
    assert model.score(X, y) > 0.85
    assert len(calls) == 1 and np.array_equal(calls[0], X[model.relevant_objects_]) and len(calls[0]) < 20


def test_a_precomputed_stack_equals_the_same_asymmetric_functions(rings):
    X, y = rings(90)
    functions = [lambda a, b: np.maximum(a[:, None, :2] - b[:, :2], 0).sum(axis=2), lambda a, b: np.sin(a @ b.T)]
    stack = np.dstack([function(X, X[:70]) for function in functions])
    direct, stacked = (
        RelevanceClassifier(functions, cv=3).fit(X[:70], y[:70]),
        RelevanceClassifier("precomputed", cv=3).fit(stack[:70], y[:70]),
    )
    np.testing.assert_allclose(stacked.decision_function(stack[70:]), direct.decision_function(X[70:]), atol=1e-6)
    assert GridSearchCV(RelevanceClassifier("precomputed"), {"selectivity": [0.05, 1]}, cv=2).fit(
        stack[:70], y[:70]
    ).best_params_ == {"selectivity": 0.05}


def test_weights(rings):
    X, y = rings(90, 3)
    labels, weights = np.where(y == 0, "in", "out"), 1.0 * (np.arange(90) >= 20)
    fit = lambda *data, **settings: RelevanceClassifier([RBF(0.5)], 0.05, **settings).fit(*data)  # noqa: E731
    np.testing.assert_allclose(
        fit(X, labels, weights).decision_function(X), fit(X[20:], labels[20:]).decision_function(X), atol=1e-6
    )
    np.testing.assert_allclose(
        fit(X, labels, class_weight={"in": 3}).decision_function(X),
        fit(X, labels, 1 + 2 * (y == 0)).decision_function(X),
        atol=1e-6,
    )


def test_strings_and_explanations(random):
    stems = {"cats": "meow purr whisker", "dogs": "bark growl fetch", "fish": "swim gill bubble"}
    y = np.array(list(stems) * 20)
    texts = [" ".join([*random.choice(stems[label].split(), 2), f"note{k}"]) for k, label in enumerate(y)]
    for functions in (None, [EditDistance()]):
        model = RelevanceClassifier(functions, 0.05).fit(texts, y)
        assert model.predict(["purr meow", "fetch bark", "gill swim"]).tolist() == list(stems)
    table = model.explain([f"doc{k}" for k in range(60)])
    assert set(table["object"]) == {f"doc{k}" for k in model.relevant_objects_} and set(table["for_class"]) == set(
        stems
    )


def test_table_columns_are_matched_by_name(rings):
    X, y = rings(80)
    table = pd.DataFrame(X, columns=list("abcd"))
    model = RelevanceClassifier([RBF(columns=["a", "b"])], 0.05).fit(table, y)
    assert np.array_equal(model.predict(table[list("dbca")].assign(extra="x")), model.predict(table))
    with pytest.raises(ValueError, match="lacks the column 'b'"):
        model.predict(table[["a"]])


def test_a_sweep_equals_separate_fits(rings):
    X, y = rings(70)
    sweep = RelevanceRegressor([RBF(), Linear()], tol=1e-10).sweep(X, y, selectivity=[0.01, 1, 0.2])
    for level, scores in zip(sweep.table["selectivity"], sweep.scores(X), strict=True):
        np.testing.assert_allclose(
            scores[:, 0], RelevanceRegressor([RBF(), Linear()], level, tol=1e-10).fit(X, y).predict(X), atol=1e-4
        )


def test_leave_one_out_equals_refitting_with_fixed_signs(rings):
    X, y = rings(40)
    model = RelevanceRegressor([RBF(0.5)], 0.05, beta=0.3, tol=1e-12).fit(X, y)
    raw = np.exp(-0.5 * cdist(X, X[model.relevant_objects_]) ** 2)
    columns = np.column_stack([raw / raw.std(axis=0), np.ones(40)])
    signs = np.append(np.sign(model.explain().sort_values("row")["weight"]), 0)
    errors = []
    for row in range(40):
        rest = np.arange(40) != row
        hessian = columns[rest].T @ columns[rest] + np.diag(0.3 * np.abs(signs))
        coef = np.linalg.solve(hessian, columns[rest].T @ y[rest] - 0.05 * model.mu_max_[0] / 2 * signs)
        errors.append(y[row] - columns[row] @ coef)
    assert model.leave_one_out_ == pytest.approx(np.mean(np.square(errors)), rel=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_grown_model_is_the_optimum_on_its_own_columns(rings, n_classes):
    X, y = rings(90, n_classes)
    model = RelevanceClassifier([RBF(0.5)], max_objects=9, tol=1e-10).fit(X, y)
    raw = np.exp(-0.5 * cdist(X, X[model.relevant_objects_]) ** 2)
    columns = raw / raw.std(axis=0)
    peer = LogisticRegression(C=1 / (2 * model.beta_), solver="newton-cg", tol=1e-10).fit(columns, y)
    scores = model.model_.expansion.scores(X, CPU)
    logits = scores if n_classes > 2 else np.column_stack([np.zeros(90), scores])
    assert model.gap_ <= 1e-10 and 0 < model.selectivity_ < 1
    np.testing.assert_allclose(softmax(logits, axis=1), peer.predict_proba(columns), atol=1e-4)


@pytest.mark.parametrize("selectivity", ["cv", 0.05])
@pytest.mark.parametrize(("loss", "share"), [("logistic", 0.1), ("hinge", 0.5), ("squared_hinge", 0.5)])
def test_ranks_and_probabilities_are_near_the_true_ones(random, loss, share, selectivity):
    y = random.random(4400) < share
    X = random.normal(size=(4400, 3))
    X[:, 0] += 2 * y
    truth = expit(2 * X[400:, 0] - 2 + np.log(share / (1 - share)))
    model = RelevanceClassifier([Linear(), RBF()], selectivity, cv=3, loss=loss).fit(X[:400], y[:400])
    probabilities = model.predict_proba(X[400:])[:, 1]
    assert roc_auc_score(y[400:], probabilities) > roc_auc_score(y[400:], truth) - 0.06
    assert log_loss(y[400:], probabilities) < 1.2 * log_loss(y[400:], truth)


@pytest.mark.parametrize("selectivity", ["cv", 0.05])
def test_a_metric_sets_the_threshold(random, selectivity):
    y = random.random(2400) < 0.1
    X = random.normal(size=(2400, 3)) + y[:, None] * [1, 0, 0]
    recalls = {}
    for metric in ("auto", "balanced_accuracy"):
        model = RelevanceClassifier([Linear()], selectivity, metric=metric).fit(X[:400], y[:400])
        recalls[metric] = model.predict(X[400:][y[400:]]).mean()
        assert model.predict_proba(X[400:])[:, 1].mean() == pytest.approx(0.1, abs=0.04)
    assert recalls["auto"] < 0.25 and recalls["balanced_accuracy"] > 0.45


@pytest.mark.parametrize(("n_classes", "selectivity"), [(2, "cv"), (3, "cv"), (2, 0), (3, 0.001)])
def test_the_memory_that_a_refusal_asks_for_is_enough(rings, n_classes, selectivity):
    X, y = rings(300, n_classes)
    model = RelevanceClassifier(selectivity=selectivity, memory_mb=1, tol=1e-3)
    with pytest.raises(MemoryError, match="raise memory_mb") as refusal:
        model.fit(X, y)
    clone(model).set_params(memory_mb=None).fit(X[:30], y[:30])  # imports and compiles
    tracemalloc.start()
    model.set_params(memory_mb=refusal.value.needed_mb).fit(X, y)
    peak_mb = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    assert refusal.value.needed_mb / 8 < peak_mb < refusal.value.needed_mb


def test_work_past_the_memory_budget_is_refused_at_once():
    with pytest.raises(MemoryError, match="StreamingRelevanceClassifier"):
        RelevanceClassifier().fit(np.zeros((1_000_000, 1)), np.arange(1_000_000) % 2)


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda a, b: np.ones((2, 2)), "returned shape"), (lambda a, b: np.nan * (a @ b.T), "NaN")],
)
def test_a_faulty_function_is_named(rings, function, message):
    with pytest.raises(ValueError, match=f"<lambda>.*{message}"):
        RelevanceClassifier([function]).fit(*rings(20))


def test_strands_of_other_chains(real_data):
    source = open_chains(real_data / "protein/rs_126.data")
    windows, y = source.read()
    train, test = np.flatnonzero(source.groups % 2)[::8], source.groups % 2 == 0
    model = RelevanceClassifier(protein_functions(), 0.08, class_weight="balanced").fit(
        windows[train].astype(str).tolist(), y[train]
    )
    assert roc_auc_score(y[test], model.decision_function(windows[test])) > 0.76


@pytest.mark.parametrize(
    "wrap", [list, np.array, lambda ids: np.array(ids)[:, None], lambda ids: [(k, 0) for k in ids]]
)
def test_own_functions_get_the_objects_unconverted(rings, wrap):
    X, y = rings(60, width=2)

    def look_up(rows, stored):
        first, second = (np.reshape(ids, (len(ids), -1))[:, 0] for ids in (rows, stored))
        return cdist(X[first], X[second])

    ids = list(range(60))
    model, wanted = (
        RelevanceClassifier([look_up], 0.1).fit(wrap(ids), y),
        RelevanceClassifier([Distance()], 0.1).fit(X, y),
    )
    assert np.array_equal(model.predict(wrap(ids[:9])), wanted.predict(X[:9]))


def test_a_constant_target_is_solved_exactly(random):
    model = RelevanceRegressor().fit(random.normal(size=(150, 3)), np.full(150, 0.1))
    assert model.gap_ == 0 and model.predict(np.zeros((1, 3))).tolist() == [0.1]
